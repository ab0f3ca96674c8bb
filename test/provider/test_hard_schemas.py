"""Schemas that are huge, deep or tangled get an answer from lint and the export."""

import json

import psycopg
import pytest

from under import sized

STRING = {"type": "string"}
MANY = sized(1000, slow=20)


def chain(count, link, last=STRING):
    """Definitions of which each refers to the next."""
    definitions = {f"d{i}": link({"$ref": f"#/$defs/d{i + 1}"}) for i in range(count)}
    root = {"properties": {"a": {"$ref": "#/$defs/d0"}}, "required": ["a"]}
    return root | {"$defs": definitions | {f"d{count}": last}}


def both(inner):
    return {"properties": {"a": inner, "b": inner}, "required": ["a", "b"]}


SCHEMAS = {
    # A schema, and whether Gemini, which has no limits, can be sent it.
    "wide": ({"properties": {f"p{i}": STRING for i in range(30 * MANY)}}, True),
    "long enum": ({"enum": list(map(str, range(100 * MANY)))}, True),
    "many branches": ({"oneOf": [both({"const": i}) for i in range(3 * MANY)]}, True),
    "many members": ({"allOf": [{"properties": {f"p{i}": STRING}} for i in range(MANY)]}, True),
    "doubling": (chain(100, both), True),
    "doubling cycle": (chain(100, both, {"$ref": "#"}), True),
    "doubling tuples": (chain(100, lambda n: {"prefixItems": [n, n]}, {"$ref": "#"}), True),
    "long chain": (chain(sized(20000, slow=1500), lambda n: {"properties": {"a": n}}), False),
    "meta-schema": ({"$ref": "https://json-schema.org/draft/2020-12/schema"}, True),
    "huge number": ({"type": "number", "maximum": 10**4000}, True),
}


@pytest.mark.parametrize("name", SCHEMAS)
def test_lint_and_export_end(db, name):
    schema, exports = SCHEMAS[name]
    source = json.dumps(schema)
    db.execute("SELECT vso.register('c', %s::text), vso.configure('c', exported => true)", [source])
    for provider in ["openai", "anthropic", "gemini"]:
        found = db.execute("SELECT count(*) FROM vso.lint(%s::text, %s)", [source, provider])
        assert found.fetchone()[0] > 0 or name == "long enum"
        try:
            errors = db.execute(
                "SELECT * FROM vso.lint(vso.provider_schema('c', %(p)s), %(p)s)"
                " WHERE severity = 'error'",
                {"p": provider},
            ).fetchall()
        except psycopg.errors.FeatureNotSupported:
            errors = None
        assert not errors
    assert (errors is not None) == exports
    assert len(db.execute("SELECT ok FROM vso.validate('c', '{}')").fetchall()) == 1
