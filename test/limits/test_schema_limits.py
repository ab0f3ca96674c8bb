"""A schema past a limit is refused, with the limit, by everything that takes a schema."""

import json

import psycopg
import pytest


def chain(length, link):
    """Definitions that each lead to the next."""
    definitions = {f"d{n}": link({"$ref": f"#/$defs/d{n + 1}"}) for n in range(length)}
    return json.dumps({"$ref": "#/$defs/d0", "$defs": {**definitions, f"d{length}": {}}})


def pattern(source):
    return json.dumps({"pattern": source})


SCHEMAS = {
    "long": (lambda: json.dumps({"description": "x" * 2**24}), "16 MB"),
    "deep": (lambda: '{"not":' * 256 + "{}" + "}" * 256, "256"),
    "very deep": (lambda: '{"not":' * 5000 + "{}" + "}" * 5000, "256"),
    "many subschemas": (lambda: json.dumps({"anyOf": [{}] * 200001}), "200000"),
    "chain": (lambda: chain(5000, lambda ref: ref), "1000"),
    "fan": (lambda: chain(60, lambda ref: {"allOf": [ref, ref]}), "200000"),
    "long pattern": (lambda: pattern("a" * 2**20), "256 kB"),
    "deep pattern": (lambda: pattern("(" * 50000 + ")" * 50000), "nested"),
    "repeats": (lambda: pattern("((ab{1000}){1000}){1000}"), "too large"),
    "backreferences": (lambda: pattern("()" * 50000 + r"\1" * 50000), "backreferences"),
    "many repeats": (lambda: json.dumps({"anyOf": [{"pattern": "(ab){9999}"}] * 9999}), "256 MB"),
}

CALLS = [
    "vso.matches(%s::jsonb, '1')",
    "vso.errors(%s::jsonb, '1')",
    """vso.matches('{"$ref": "urn:s"}', '1', refs => jsonb_build_object('urn:s', %s::jsonb))""",
    "vso.register('c', %s::text)",
    "vso.register('c', %s::jsonb)",
    "vso.diff('{}', %s::jsonb)",
]


@pytest.mark.parametrize(("make", "cause"), SCHEMAS.values(), ids=SCHEMAS)
def test_past_a_limit(db, make, cause):
    schema = make()
    for call in CALLS:
        with pytest.raises((psycopg.DataError, psycopg.errors.ProgramLimitExceeded)) as raised:
            db.execute(f"SELECT {call}", [schema])
        assert cause in str(raised.value) and len(str(raised.value)) < 2000, call

    for kind in ("text", "jsonb"):
        query = f"SELECT message FROM vso.lint(%s::{kind}) WHERE severity = 'error'"
        [(message,)] = db.execute(query, [schema]).fetchall()
        assert cause in message


def test_at_the_limit_of_depth(db):
    schema = '{"not":' * 255 + "{}" + "}" * 255
    db.execute("SELECT vso.register('c', %s::text)", [schema])
    query = "SELECT vso.matches(%s, '1'), failure FROM vso.validate('c', '1')"
    assert db.execute(query, [schema]).fetchone() == (False, "schema_violation")
