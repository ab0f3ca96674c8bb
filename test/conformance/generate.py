"""Random schemas and documents, over so few names and values that they often meet."""

import copy

from conformance.cases import DRAFTS

NAMES = ["a", "b", "kind", "", "a/b~", "é", "seventeen_letters", "seventeen-letters"]
NAMES += ["a name of over 24 bytes, 1 of 2 alike", "a name of over 24 bytes, 2 of 2 alike"]
SCALARS = [
    None,
    True,
    False,
    0,
    1,
    2,
    -3,
    2.5,
    10**20,
    "",
    "a",
    "b",
    "ab",
    "é€",
    "1",
    "seventeen_letters",
]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
PATTERNS = ["^a", "b$", "^.$", "^[a-z_]+$", "e.*e", "^(a|b)+$"]
DEFINITIONS = 3


def name(rng):
    return rng.choice(NAMES[:3] if rng.random() < 0.75 else NAMES)


def names(rng):
    return list(dict.fromkeys(name(rng) for _ in range(rng.randint(1, 3))))


def document(rng, depth=3):
    roll = rng.random()
    if depth == 0 or roll < 0.6 - 0.13 * depth:
        return rng.choice(SCALARS)
    size = rng.randint(0, 4)
    if roll < 0.62:
        return [document(rng, depth - 1) for _ in range(size)]
    members = {name(rng): document(rng, depth - 1) for _ in range(size)}
    if rng.random() < 0.05:  # Large objects are read by other code than small ones.
        members |= {f"a{i}": rng.choice(SCALARS) for i in range(rng.randint(12, 40))}
    return members


class SchemaMaker:
    """`first` is the first definition that may be applied in place, which rules out cycles."""

    def __init__(self, rng, draft):
        self.rng = rng
        self.level = list(DRAFTS).index(draft)
        self.uri = DRAFTS[draft]

    def root(self):
        definitions = {str(i): self.schema(2, i + 1) for i in range(DEFINITIONS)}
        schema = {"allOf": [self.schema(3, 0)], "definitions": definitions}
        return {"$schema": self.uri, **schema}

    def schema(self, depth, first):
        rng = self.rng
        if self.level > 0 and rng.random() < 0.08:
            return rng.random() < 0.6
        schema = {}
        for _ in range(rng.randint(1, 3)):
            nested = depth > 0 and rng.random() < 0.7
            schema |= self.applicator(depth - 1, first) if nested else self.assertion(first)
        return schema

    def pick(self, choices):
        """Each choice is the first and last draft that has it, and a function that makes it."""
        return self.rng.choice([make for a, b, make in choices if a <= self.level <= b])()

    def assertion(self, first):
        rng = self.rng
        counted = rng.choice(["min", "max"]) + rng.choice(["Length", "Items", "Properties"])
        side = rng.choice(["inimum", "aximum"])
        bound = rng.choice([0, 1, 2.5, -3])
        reference = f"#/definitions/{rng.randint(first, DEFINITIONS)}"
        return self.pick([
            (0, 4, lambda: {"type": rng.choice(TYPES)}),
            (0, 4, lambda: {"type": rng.sample(TYPES, rng.randint(2, 5))}),
            (0, 4, lambda: {"enum": [*rng.sample(SCALARS, rng.randint(1, 14)), [1], {"a": 1}]}),
            (1, 4, lambda: {"const": document(rng, 1)}),
            (0, 4, lambda: {counted: rng.randint(0, 3)}),
            (0, 4, lambda: {"m" + side: bound}),
            (0, 0, lambda: {"m" + side: bound, "exclusiveM" + side: rng.random() < 0.5}),
            (1, 4, lambda: {"exclusiveM" + side: bound}),
            (0, 4, lambda: {"multipleOf": rng.choice([2, 3, 0.5])}),
            (0, 4, lambda: {"pattern": rng.choice(PATTERNS)}),
            (0, 4, lambda: {"uniqueItems": True}),
            (0, 4, lambda: {"required": names(rng)}),
            (0, 2, lambda: {"dependencies": {name(rng): names(rng)}}),
            (3, 4, lambda: {"dependentRequired": {name(rng): names(rng)}}),
            (0, 4, lambda: {} if reference.endswith(str(DEFINITIONS)) else {"$ref": reference}),
        ])  # fmt: skip

    def applicator(self, depth, first):
        rng = self.rng

        def here():
            return self.schema(depth, first)

        def below():
            return self.schema(depth, 0)

        def several(make):
            return [make() for _ in range(rng.randint(1, 3))]

        def closing():
            return False if rng.random() < 0.5 else below()

        def an_object():
            more = rng.choice(
                [{}, {}, {"required": names(rng)}, {"additionalProperties": closing()}]
            )
            return {"properties": {key: below() for key in names(rng)}, **more}

        def tagged():
            branch = an_object()
            if rng.random() < 0.8:
                tags = rng.sample(["a", "b", "ab", 1], rng.randint(1, 2))
                branch["properties"]["kind"] = {"enum": tags}
            return (
                branch if rng.random() < 0.8 else {rng.choice(["anyOf", "oneOf"]): several(tagged)}
            )

        return self.pick([
            (0, 4, an_object),
            (0, 4, lambda: {"allOf": several(an_object)}),
            (0, 4, lambda: {rng.choice(["anyOf", "oneOf"]): several(tagged)}),
            (0, 4, lambda: {rng.choice(["allOf", "anyOf", "oneOf"]): several(here)}),
            (0, 4, lambda: {"patternProperties": {rng.choice(PATTERNS): below()}}),
            (0, 4, lambda: {"additionalProperties": closing()}),
            (1, 4, lambda: {"propertyNames": below()}),
            (0, 4, lambda: {"not": here()}),
            (2, 4, lambda: {key: here() for key in rng.sample(["if", "then", "else"], 2)}),
            (2, 4, lambda: {"if": here(), "then": here(), "else": here()}),
            (0, 2, lambda: {"dependencies": {name(rng): here()}}),
            (3, 4, lambda: {"dependentSchemas": {name(rng): here()}}),
            (0, 4, lambda: {"items": {"allOf": [below()]}}),
            (0, 3, lambda: {"items": several(below), "additionalItems": closing()}),
            (4, 4, lambda: {"prefixItems": several(below)}),
            (1, 4, lambda: {"contains": below()}),
            (3, 4, lambda: {"contains": below(), "minContains": rng.randint(0, 2)}),
            (3, 4, lambda: {"contains": below(), "maxContains": rng.randint(0, 2)}),
            # Python's jsonschema departs from draft 2019-09 on these two.
            (4, 4, lambda: {"unevaluatedProperties": closing(), **self.applicator(depth, first)}),
            (4, 4, lambda: {"unevaluatedItems": closing(), **self.applicator(depth, first)}),
        ])  # fmt: skip


def mutated(rng, value):
    """A copy with one value replaced, removed or added."""
    holder = [copy.deepcopy(value)]
    parent, key = holder, 0
    while isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.9:
        parent = parent[key]
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    roll = rng.random()
    if roll < 0.2 and parent is not holder:
        del parent[key]
    elif roll < 0.35 and isinstance(parent, dict):
        parent[name(rng)] = document(rng, 1)
    else:
        parent[key] = document(rng, 1)
    return holder[0]
