"""Random edits to a subschema, and values that may tell the old one from the new."""

import re
from urllib.parse import unquote

BOUNDS = {
    "string": ["minLength", "maxLength"],
    "array": ["minItems", "maxItems"],
    "object": ["minProperties", "maxProperties"],
    "number": ["minimum", "maximum"],
}
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
VALUES = [None, True, False, -1, 0, 1, 2, 7, 1.25, "", "a", "Ab 1", "2027-01-31", [], [1, 1], {}]
SMALL = [True, False, {"type": "string"}, {"type": "integer"}, {"enum": ["a", 1]}, {"minimum": 1}]


def kind(value):
    names = {str: "string", list: "array", dict: "object", int: "number", float: "number"}
    return names.get(type(value))


def places(root, schema, value, path=()):
    """Each subschema that may apply to some part of a document, with that part's path and value."""
    if not isinstance(schema, dict):
        return
    yield schema, path, value

    in_place = [schema.get(word) for word in ("not", "if", "then", "else")]
    in_place += [branch for word in ("allOf", "anyOf", "oneOf") for branch in schema.get(word, [])]
    if re.match("#(/|$)", schema.get("$ref", "")):
        target = root
        for name in unquote(schema["$ref"]).split("/")[1:]:
            name = name.replace("~1", "/").replace("~0", "~")
            target = target[int(name)] if isinstance(target, list) else target.get(name, {})
        in_place.append(target)
    for other in in_place:
        yield from places(root, other, value, path)

    if isinstance(value, list) and value:
        yield from places(root, schema.get("items"), value[0], (*path, 0))
    for name, child in value.items() if isinstance(value, dict) else ():
        rest = [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
        declared = schema.get("properties", {}).get(name)
        for other in rest if declared is None else [declared]:
            yield from places(root, other, child, (*path, name))


# An edit changes the subschema in place, given a value that reaches it; or finds nothing to change.


def add_field(rng, schema, value):
    if "properties" in schema:
        schema["properties"]["added"] = rng.choice(SMALL[2:])
        if rng.random() < 0.5:
            schema["required"] = [*schema.get("required", []), "added"]


def remove_field(rng, schema, value):
    if schema.get("properties"):
        name = rng.choice(list(schema["properties"]))
        del schema["properties"][name]
        if name in schema.get("required", []):
            toggle(schema, "required", name)


def toggle(schema, keyword, member):
    members = schema.pop(keyword, [])
    members = [m for m in members if m != member] if member in members else [*members, member]
    if members:
        schema[keyword] = members


def toggle_required(rng, schema, value):
    if schema.get("properties"):
        toggle(schema, "required", rng.choice(list(schema["properties"])))


def edit_enum(rng, schema, value):
    if "enum" in schema:
        toggle(schema, "enum", rng.choice(["a", rng.choice(schema["enum"])]))


def move_bound(rng, schema, value):
    if kind(value):
        keyword = rng.choice(BOUNDS[kind(value)])
        size = value if kind(value) == "number" else len(value)
        schema[keyword] = max(0, schema.get(keyword, size) + rng.choice([-1, 1]))


def toggle_type(rng, schema, value):
    if isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"]]
    toggle(schema, "type", rng.choice(["null", rng.choice(TYPES)]))


def drop_keyword(rng, schema, value):
    if keywords := [word for word in schema if word not in ("$schema", "$defs", "definitions")]:
        del schema[rng.choice(keywords)]


def add_keyword(rng, schema, value):
    small = rng.choice(SMALL[2:])
    options = {
        "string": [{"pattern": "^[a-z]*$"}, {"format": "date"}, {"enum": [value, "another"]}],
        "number": [{"multipleOf": rng.choice([0.5, 1, 2])}, {"enum": [value]}],
        "array": [{"uniqueItems": True}, {"contains": small}, {"items": small}],
        "object": [
            {"additionalProperties": rng.choice(SMALL)},
            {"unevaluatedProperties": False},
            {"patternProperties": {"^a": small}},
            {"propertyNames": {"maxLength": 5}},
        ],
    }
    schema |= rng.choice([{"not": small}, *options.get(kind(value), [])])


def edit_union(rng, schema, value):
    keyword = next((word for word in ("anyOf", "oneOf", "allOf") if word in schema), None)
    if not keyword:
        branch = {word: schema.pop(word) for word in list(schema) if word in ("type", "$ref")}
        schema[rng.choice(["anyOf", "oneOf"])] = [branch, {"type": rng.choice(TYPES)}]
    elif rng.random() < 0.3:
        schema[rng.choice(["anyOf", "oneOf", "allOf"])] = schema.pop(keyword)
    else:
        toggle(schema, keyword, rng.choice([*schema[keyword], rng.choice(SMALL[2:])]))


EVERYDAY = [add_field, remove_field, toggle_required, edit_enum, move_bound]
EDITS = [*EVERYDAY, toggle_type, drop_keyword, add_keyword, edit_union]


def probes(value, schemas):
    """What to put in the value's place: its neighbours, and those of the subschemas' limits."""
    yield from [value, *VALUES]
    for schema in schemas:
        yield from schema.get("enum", [])[:50]
        for keyword in BOUNDS.get(kind(value), []):
            for size in (schema[keyword] + step for step in (-1, 0, 1) if keyword in schema):
                if kind(value) == "number":
                    yield size
                elif kind(value) != "object" and 0 <= size < 2000:
                    yield (value * size or "a" * size)[:size]
    if isinstance(value, dict):
        yield from ({k: v for k, v in value.items() if k != name} for name in value)
        old, new = (schema.get("properties", {}).keys() for schema in schemas)
        for name in ["another", *sorted(old ^ new)]:
            yield from (value | {name: other} for other in VALUES)


def replaced(doc, path, value):
    if not path:
        return value
    doc = doc.copy()
    doc[path[0]] = replaced(doc[path[0]], path[1:], value)
    return doc
