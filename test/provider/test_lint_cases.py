"""vso.lint against each provider's subset and limits."""

import json

import pytest

STRING = {"type": "string"}


def closed(properties, required=None, **more):
    required = list(properties) if required is None else required
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
        **more,
    }


def nested(levels):
    return closed({"a": nested(levels - 1)}) if levels else STRING


def names(count, width=1):
    return [str(i).rjust(width, "é") for i in range(count)]


def errors(db, schema, provider):
    return db.execute(
        "SELECT path, keyword, message FROM vso.lint(%s::text, %s) WHERE severity = 'error'",
        [json.dumps(schema), provider],
    ).fetchall()


def test_subset_cases(db, data):
    for line in (data / "subset-cases.jsonl").read_text().splitlines():
        case = json.loads(line)
        found = errors(db, case["schema"], case["profile"])
        assert (not found) == case["accepted"], (case["id"], found)


def test_each_limit_is_exact(db):
    nullable = {"type": ["string", "null"]}
    limits = [
        ("openai", 5000, lambda n: closed(dict.fromkeys(names(n), STRING))),
        ("openai", 10, nested),
        ("openai", 120000, lambda n: closed({"a": {"const": "é" * (n - 1)}})),
        ("openai", 1000, lambda n: closed({"a": {"enum": [0]}, "b": {"enum": names(n - 1)}})),
        ("openai", 250, lambda n: closed({"a": {"enum": names(n, 70)}})),
        ("openai", 15000, lambda n: closed({"a": {"enum": [*names(250, 4), "x" * (n - 1000)]}})),
        ("anthropic", 24, lambda n: closed(dict.fromkeys(names(n), STRING), [])),
        ("anthropic", 16, lambda n: closed(dict.fromkeys(names(n), nullable))),
        (
            "anthropic",
            1,
            lambda n: closed({"a": {"type": "array", "items": STRING, "minItems": n}}),
        ),
    ]
    for provider, limit, make in limits:
        assert errors(db, make(limit), provider) == [], (provider, limit)
        assert len(errors(db, make(limit + 1), provider)) == 1, (provider, limit)


SELF = {"$ref": "#"}
CASES = [
    # A property's schema, and who refuses it: OpenAI, fine-tuned, Anthropic, Gemini.
    (STRING, ""),
    ({"type": "string", "format": "uuid"}, "f"),
    ({"type": "string", "format": "uri"}, "of"),
    ({"type": "string", "format": "iri"}, "ofa"),
    ({"type": "string", "minLength": 1}, "fa"),
    ({"type": "string", "pattern": "^a$"}, "f"),
    ({"type": "string", "pattern": "(?<=a)b"}, "ofa"),
    ({"type": "string", "pattern": "[(?=]a"}, "f"),
    ({"type": "string", "pattern": r"\ba"}, "fa"),
    ({"type": "string", "pattern": r"[\b]\\b"}, "f"),
    ({"type": "string", "default": "a"}, ""),
    ({"type": "string", "contentEncoding": "base64"}, "of"),
    ({"type": "number", "multipleOf": 2}, "fa"),
    ({"type": "string", "if": {"const": "a"}, "then": {"const": "a"}}, "ofa"),
    ({"type": "string", "anyOf": [{"const": "a"}]}, "a"),
    ({"allOf": [STRING]}, "of"),
    ({"allOf": [STRING, {"type": "string", "format": "date"}]}, "of"),
    ({"const": [1]}, "a"),
    ({}, "of"),
    (True, "of"),
    ({"type": "array", "items": {}}, "of"),
    ({"type": "array", "items": STRING, "contains": STRING}, "ofa"),
    ({"type": ["object", "null"], "properties": {}}, "ofa"),
    (closed({"a": STRING}, []), "of"),
    (closed({"a": STRING}, minProperties=1), "ofa"),
    (closed({"minimum": STRING, "oneOf": STRING, "$ref": STRING}), ""),
    (closed({"a": SELF}, []), "ofa"),
    ({"type": "array", "items": SELF}, "ag"),
    ({"anyOf": [SELF, {"type": "null"}]}, "a"),
    ({"$ref": "https://example.com/schema"}, "ofag"),
    ({"type": "text"}, "ofag"),
]


@pytest.mark.parametrize("provider", ["openai", "openai-finetuned", "anthropic", "gemini"])
def test_who_refuses_what(db, provider):
    letter = provider.removeprefix("openai-")[0]
    for schema, refusers in CASES:
        found = errors(db, closed({"v": schema}), provider)
        assert bool(found) == (letter in refusers), (schema, found)
