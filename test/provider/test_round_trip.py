"""Every export passes lint, and a valid document survives the trip through it."""

import json
import os
import random

import psycopg
import pytest
from jsonschema import Draft202012Validator

from under import sample

PROVIDERS = ["openai", "openai-finetuned", "anthropic", "gemini"]


class Unwritable(Exception):
    """The exported schema has no place for a value."""


def resolve(schema, root):
    while "$ref" in schema:
        name = schema["$ref"].removeprefix("#/$defs/")
        schema = root if name == "#" else root["$defs"][name]
    return schema


def fill(value, schema, root):
    """Writes null for each required property that is absent, as a strict provider would."""
    schema = resolve(schema, root)
    for branch in schema.get("anyOf", []):
        try:
            return fill(value, branch, root)
        except Unwritable:
            continue
    if isinstance(value, dict) and "enum" not in schema and "const" not in schema:
        others = schema.get("additionalProperties") or {}
        absent = schema["required"] if schema.get("additionalProperties") is False else []
        value = {
            name: fill(item, schema.get("properties", {}).get(name, others), root)
            for name, item in (dict.fromkeys(absent) | value).items()
        }
    elif isinstance(value, list):
        prefix = schema.get("prefixItems", [])
        value = [
            fill(item, prefix[i] if i < len(prefix) else schema.get("items", {}), root)
            for i, item in enumerate(value)
        ]
    shallow = {key: schema[key] for key in schema.keys() - {"items", "prefixItems", "pattern"}}
    shallow["properties"] = dict.fromkeys(schema.get("properties", []), True)
    shallow["additionalProperties"] = schema.get("additionalProperties") is not False
    if "anyOf" in schema or not Draft202012Validator(shallow).is_valid(value):
        raise Unwritable
    return value


def exported_form(value, export, original):
    names = list(export.get("properties", []))
    if len(names) == 1 and names[0].startswith("value") and export["required"] == names:
        declared = json.dumps(original).count(f'"{names[0]}": ')
        if not declared or not isinstance(value, dict) or names[0] not in value:
            value = {names[0]: value}
    return fill(value, export, export)


def differs_only_by_nulls(restored, value):
    """An absent property that may be null comes back as null."""
    if isinstance(value, dict) and isinstance(restored, dict):
        return value.keys() <= restored.keys() and all(
            differs_only_by_nulls(item, value.get(name)) for name, item in restored.items()
        )
    if isinstance(value, list) and isinstance(restored, list):
        return len(value) == len(restored) and all(map(differs_only_by_nulls, restored, value))
    return restored == value


def register(db, name, schema, formats=True):
    db.execute(
        "SELECT vso.register(%s, %s::text, formats => %s, allow => 'unknown_keywords')",
        [name, json.dumps(schema), formats],
    )
    db.execute("SELECT vso.configure(%s, exported => true)", [name])


def export(db, name, provider):
    """The export, which must pass lint, or None if it was refused with a reason."""
    try:
        schema, errors = db.execute(
            "SELECT s, ARRAY(SELECT message FROM vso.lint(s, %(p)s) WHERE severity = 'error')"
            " FROM vso.provider_schema(%(c)s, %(p)s) s",
            {"c": name, "p": provider},
        ).fetchone()
    except psycopg.errors.FeatureNotSupported as error:
        assert error.diag.message_primary.startswith(f"cannot export the schema for {provider}: ")
        return None
    assert errors == [], (name, provider)
    return schema


def judge(db, gate, name, provider, value):
    return db.execute(
        f"SELECT failure, doc, errors FROM vso.{gate}(%s, vso.make_output(%s, %s))",
        [name, json.dumps(value), provider],
    ).fetchone()


@pytest.fixture
def cases(data):
    return [json.loads(line) for line in (data / "llm-outputs.jsonl").read_text().splitlines()]


def is_tool_call(case):
    return case["id"].startswith(("Glaiveai2K", "BFCL"))


def test_tool_calls_export_and_are_admitted(db, cases):
    tools = sample(list(filter(is_tool_call, cases)))
    exported = dict.fromkeys(PROVIDERS, 0)
    for number, case in enumerate(tools):
        name = f"c{number}"
        register(db, name, case["schema"])
        for provider in PROVIDERS:
            schema = export(db, name, provider)
            exported[provider] += schema is not None
            for test in case["tests"] if schema else []:
                if test["valid"]:
                    sent = exported_form(test["data"], schema, case["schema"])
                    failure, doc, errors = judge(db, "admit", name, provider, sent)
                    assert (failure, doc) == (None, test["data"]), (case["id"], provider, errors)
    print(f"of {len(tools)} tool-call schemas, exported: {exported}")
    assert min(exported.values()) >= 0.95 * len(tools)


def test_other_schemas_export_or_say_why(db, cases):
    others = sample([case for case in cases if not is_tool_call(case)])
    exported = dict.fromkeys(PROVIDERS, 0)
    for number, case in enumerate(others):
        try:
            register(db, f"c{number}", case["schema"])
        except psycopg.DataError:
            continue
        for provider in PROVIDERS:
            exported[provider] += export(db, f"c{number}", provider) is not None
    print(f"of {len(others)} other schemas, exported: {exported}")
    assert min(exported.values()) > len(others) / 2


def test_every_keyword_of_every_draft(db, data):
    """Gemini needs nothing closed, so its export must accept all that a typed schema does."""
    drafts = {
        "draft4": "http://json-schema.org/draft-04/schema#",
        "draft7": "http://json-schema.org/draft-07/schema#",
        "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
    }
    groups = [
        ({"$schema": dialect} | group["schema"], group["tests"])
        for draft, dialect in drafts.items()
        for path in sorted((data / "json-schema-test-suite" / "tests" / draft).glob("*.json"))
        for group in json.loads(path.read_text())
        if isinstance(group["schema"], dict)
        and not any(text in json.dumps(group) for text in ("localhost:1234", "\\u0000"))
    ]
    assert len(groups) > 500
    for number, (original, tests) in enumerate(sample(groups)):
        name = f"c{number}"
        register(db, name, original, formats=False)
        schema = [export(db, name, provider) for provider in PROVIDERS][-1]
        for test in tests if schema else []:
            failure, doc, errors = judge(db, "validate", name, "gemini", test["data"])
            if failure is None:
                assert test["valid"] and doc == test["data"], (original, test)
            elif test["valid"]:
                assert "type" in {error["keyword"] for error in errors}, (original, test, errors)
                assert "type" not in original or errors[0]["path"], (original, test, errors)


SCALARS = [
    # A schema, values that fit it, and one that does not.
    ({"type": "string", "maxLength": 3}, ["a"], "long"),
    ({"type": "number", "exclusiveMinimum": 0}, [1, 0.5], 0),
    ({"type": ["integer", "null"]}, [1, None], 0.5),
    ({"type": ["string", "null"], "enum": ["a", "b"]}, ["a", "b"], None),
    ({"enum": ["a", 2, None, True]}, ["a", 2, None, True], "b"),
    ({"const": "k"}, ["k"], "K"),
    ({"$ref": "#/$defs/code", "description": "d"}, ["AB"], "ab"),
    ({"allOf": [{"$ref": "#/$defs/code"}, {"minLength": 2}]}, ["AB"], "A"),
    ({"$ref": "#/$defs/pair"}, [{"x": 1}, {"x": 1, "y": 2}], {"y": 3}),
]
DEFINITIONS = {
    "code": {"type": "string", "pattern": "^[A-Z]+$"},
    "pair": {"type": "object", "properties": {"x": {"type": "integer"}, "y": {"const": 2}}},
}


def random_schema(rng, depth):
    """A schema, and a function that makes documents with a given chance of a slip in each value."""
    kind = rng.choice(["object"] * 3 + ["array", "tuple", "anyOf", "oneOf", "allOf", "if", ""])
    if depth == 0 or not kind:
        schema, good, bad = rng.choice(SCALARS)
        return schema, lambda slip: bad if rng.random() < slip else rng.choice(good)

    (a, make_a), (b, make_b) = random_schema(rng, depth - 1), random_schema(rng, depth - 1)
    if kind == "array":
        return {"type": "array", "items": a}, lambda slip: [make_a(slip), make_a(slip)]
    if kind == "tuple":
        return {"type": "array", "prefixItems": [a, b]}, lambda slip: [make_a(slip), make_b(slip)]
    if kind in ("anyOf", "oneOf"):
        return {kind: [a, b]}, lambda slip: rng.choice([make_a, make_b])(slip)

    p, q = (f"{name}{rng.getrandbits(32)}" for name in "pq")
    required = rng.sample([p], rng.randint(0, 1))
    schema = {"type": "object", "required": required}
    if kind == "object":
        schema["properties"] = {p: a, q: b}
    elif kind == "allOf":
        schema["allOf"] = [{"properties": {p: a}}, {"properties": {q: b}}]
    else:
        schema |= {"properties": {p: a}, "if": {"required": [p]}, "then": {"properties": {q: b}}}
    makers = {p: make_a, q: make_b}
    choices = [[p], [p, q]] if required else [[p], [q], [p, q]]
    return schema, lambda slip: {name: makers[name](slip) for name in rng.choice(choices)}


@pytest.mark.parametrize("seed", range(int(os.environ.get("VSO_SEEDS", "1"))))
def test_random_schemas_keep_their_documents(db, seed):
    rng = random.Random(seed)
    admitted = 0
    numbers = sample(range(100))
    for number in numbers:
        name = f"c{number}"
        original, make = random_schema(rng, 3)
        original = original | {"$defs": DEFINITIONS}
        validator = Draft202012Validator(original)
        register(db, name, original)
        for provider in PROVIDERS:
            schema = export(db, name, provider)
            for slip in [0, 0, 0.3] if schema else []:
                value = make(slip)
                must_pass = slip == 0 and validator.is_valid(value)
                try:
                    sent = exported_form(value, schema, original)
                except Unwritable:
                    assert not must_pass, json.dumps([original, provider, value])
                    continue
                failure, doc, errors = judge(db, "validate", name, provider, sent)
                case = json.dumps([original, provider, value, sent, doc, errors])
                if failure is None:
                    admitted += 1
                    assert validator.is_valid(doc), case
                    assert not must_pass or differs_only_by_nulls(doc, value), case
                else:
                    assert not must_pass, case
    assert admitted > 5 * len(numbers)


def test_a_restored_document_has_the_bytes_of_a_parsed_one(db):
    """Objects wide enough to need offsets, with every kind of value at every alignment."""
    values = ["", "a", "ab", "abc", 1.5, 10**40, True, False, [1, "a"], {"k": "v", "n": 1}]
    types = ["string"] * 4 + ["number"] * 2 + ["boolean"] * 2
    schemas = [{"type": name} for name in types]
    schemas += [{"items": {"type": ["integer", "string"]}}]
    schemas += [{"properties": {"k": {"type": "string"}, "n": {"type": "integer"}}}]
    row = {"properties": {f"p{i}": schemas[i % 10] for i in range(100)}}
    register(db, "wide", {"items": row})
    rng = random.Random(0)
    rows = [{f"p{i}": values[i % 10] for i in rng.sample(range(100), n)} for n in range(100)]
    sent = {"value": [dict.fromkeys(row["properties"]) | given for given in rows]}
    assert db.execute(
        "SELECT ROW(doc)::record *= ROW(%s::jsonb)::record"
        " FROM vso.validate('wide', vso.make_output(%s, 'openai'))",
        [json.dumps(rows), json.dumps(sent)],
    ).fetchone() == (True,)


def closed(required=(), **properties):
    return {
        "type": "object",
        "additionalProperties": False,
        "properties": properties,
        "required": list(required),
    }


TEXT, TEXT_OR_NULL = {"type": "string"}, {"type": ["string", "null"]}
EITHER = closed(a=TEXT_OR_NULL, b=TEXT_OR_NULL) | {
    "oneOf": [{"required": ["a"]}, {"required": ["b"]}]
}
OVERLAPPING = {
    "anyOf": [
        closed(a=TEXT, b=TEXT) | {"minProperties": 2},
        closed("b", a=TEXT, b=TEXT_OR_NULL),
    ]
}


@pytest.mark.parametrize(
    ("schema", "written", "meant"),
    [
        (EITHER, {"a": "x", "b": None}, {"a": "x"}),
        (EITHER, {"a": "x", "b": "y"}, None),
        (OVERLAPPING, {"a": "x", "b": None}, {"a": "x", "b": None}),
        (OVERLAPPING, {"a": None, "b": "y"}, {"b": "y"}),
        (
            closed(a=TEXT_OR_NULL, b=TEXT_OR_NULL) | {"dependentRequired": {"a": ["b"]}},
            {"a": None, "b": None},
            {"a": None, "b": None},
        ),
    ],
    ids=["absent", "both", "second-branch", "second-branch-absent", "null-stays"],
)
def test_an_output_that_reads_two_ways_is_read_the_way_that_fits(db, schema, written, meant):
    register(db, "one", closed("x", x=schema))
    register(db, "many", {"type": "array", "items": schema})
    assert judge(db, "validate", "one", "openai", {"x": written})[1] == (meant and {"x": meant})
    many = judge(db, "validate", "many", "openai", {"value": [written] * 1000})
    assert many[:2] == ((None, [meant] * 1000) if meant else ("schema_violation", None))


def test_readings_that_multiply_are_given_up(db):
    branch = closed(next={"$ref": "#/$defs/link"}, note=TEXT) | {"minProperties": 2}
    links = {"link": {"anyOf": [branch, branch | {"minProperties": 3}]}}
    register(db, "chain", closed("first", first={"$ref": "#/$defs/link"}) | {"$defs": links})
    link = None
    for _ in range(12):
        link = {"next": link, "note": None}
    assert judge(db, "validate", "chain", "openai", {"first": link})[0] == "schema_violation"
