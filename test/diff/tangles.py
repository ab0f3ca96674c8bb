"""Small random schemas that mix every keyword, over so few names and values that they interact."""

import copy
import itertools

from diff.mutations import TYPES

NAMES = ["a", "b", "ab"]
SCALARS = [None, True, False, -1, 0, 1, 1.0, 2, 3, 0.5, 1.5, "", "a", "b", "ab", "2027-01-31"]
PARTS = [None, 0, 1, 1.0, 1.5, "a", "ab", [], [1], {}, {"a": 1}, {"b": "a"}, {"a": {"a": "a"}}]
DOCS = [
    *SCALARS,
    *(list(items) for n in (0, 1, 2) for items in itertools.product(PARTS, repeat=n)),
    *(list(items) for items in itertools.product([1, "a"], repeat=3)),
    *({name: part} for name in [*NAMES, "c", "ac", "cb", "acb"] for part in PARTS),
    *({"a": a, name: b} for name in ("b", "c") for a in PARTS for b in PARTS[1::2]),
    *({"a": a, "b": b, "ab": c} for a, b, c in itertools.product([1, "a"], repeat=3)),
    {},
]


def keyword(rng, depth, recursive):
    """One keyword or a few that go together.  "recursive" allows a reference to the root."""

    def child():
        return tangle(rng, depth - 1, True)

    def in_place():
        return tangle(rng, depth - 1, recursive)

    def some(choices):
        return rng.sample(choices, rng.randint(1, 2))

    counts = [end + unit for end in ("min", "max") for unit in ("Length", "Items", "Properties")]
    bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
    plain = [
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": some(TYPES)},
        lambda: {"const": rng.choice(SCALARS + PARTS)},
        lambda: {"enum": some([None, 0, 1, 2, 1.5, "a", "ab"])},
        lambda: {rng.choice(bounds): rng.choice([0, 0.5, 1, 2])},
        lambda: {"type": "integer", "minimum": 0, "maximum": rng.randint(0, 2)},
        lambda: {"multipleOf": rng.choice([0.5, 1, 1.5, 2])},
        lambda: {rng.choice(counts): rng.randint(0, 2)},
        lambda: {"pattern": rng.choice(["^a", "b$"])},
        lambda: {"format": "date"},
        lambda: {"uniqueItems": True},
        lambda: {"required": some(NAMES)},
        lambda: {"dependentRequired": {rng.choice(NAMES): some(NAMES)}},
        lambda: {rng.choice(["additionalProperties", "unevaluatedProperties", "items"]): False},
        lambda: {"$ref": "#"} if recursive else {},
    ]
    singles = ["items", "unevaluatedItems", "contains", "propertyNames"]
    singles += ["additionalProperties", "unevaluatedProperties"]
    nested = [
        lambda: {"properties": {name: child() for name in some(NAMES)}},
        lambda: {"properties": {"a": child()}, "required": ["a"]},
        lambda: {"patternProperties": {pattern: child() for pattern in some(["^a", "b$"])}},
        lambda: {rng.choice(singles): child()},
        lambda: {"prefixItems": [child() for _ in range(rng.randint(1, 2))]},
        lambda: {
            "contains": child(),
            rng.choice(["minContains", "maxContains"]): rng.randint(0, 2),
        },
        lambda: {rng.choice(["allOf", "anyOf"]): [in_place(), in_place()]},
        lambda: {"oneOf": [in_place() for _ in range(rng.randint(2, 3))]},
        lambda: {"not": in_place()},
        lambda: {word: in_place() for word in ["if", *some(["then", "else"])]},
        lambda: {"dependentSchemas": {rng.choice(NAMES): in_place()}},
    ]
    return rng.choice(nested if depth > 0 and rng.random() < 0.7 else plain)()


def tangle(rng, depth, recursive=False):
    schema = {}
    for _ in range(rng.randint(1, 3 if depth else 2)):
        schema |= keyword(rng, depth, recursive)
    return schema


def subschemas(schema):
    if isinstance(schema, dict):
        yield schema
        for word, value in schema.items():
            if word in ("properties", "patternProperties", "dependentSchemas"):
                value = list(value.values())
            if word not in ("const", "dependentRequired"):
                for inner in value if isinstance(value, list) else [value]:
                    yield from subschemas(inner)


def pair(rng):
    """A schema, and the same with a keyword or two removed, added or replaced."""
    old = tangle(rng, rng.randint(1, 3))
    new = copy.deepcopy(old)
    for _ in range(rng.randint(1, 2)):
        target = rng.choice(list(subschemas(new)))
        removing = target and rng.random() < 0.5
        if removing:
            del target[rng.choice(list(target))]
        if not removing or rng.random() < 0.3:
            target |= keyword(rng, rng.randint(0, 1), False)
    return in_draft_4(rng, old), in_draft_4(rng, new)


def in_draft_4(rng, schema):
    """Mostly as it is, but now and then in the one draft for which 1.0 is not an integer."""
    keywords = {word for part in subschemas(schema) for word in part}
    if rng.random() < 0.2 and not keywords & {"exclusiveMinimum", "exclusiveMaximum", "items"}:
        return schema | {"$schema": "http://json-schema.org/draft-04/schema#"}
    return schema
