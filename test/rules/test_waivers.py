"""A confirm rule that the model can switch off is refused, however it reads the switch."""

import json

import pytest
from psycopg import Error

FLAGS = {"type": "object", "properties": {"confirmed": {"type": "boolean"}}}
SCHEMA = {
    "type": "object",
    "properties": {"amount": {"type": "number"}, "flags": FLAGS, **FLAGS["properties"]},
}


def add(db, expr):
    db.execute("SELECT vso.register('pay', %s::text)", [json.dumps(SCHEMA)])
    return db.execute("SELECT vso.add_rule('pay', 'ask', %s, kind => 'confirm')", [expr]).fetchone()


@pytest.mark.parametrize(
    "expr",
    [
        "NOT doc.confirmed",
        "doc.amount > 500 AND doc.flags.confirmed IS NOT TRUE",
        "doc->>'confirmed' IS DISTINCT FROM 'true'",
        "doc #>> '{flags,confirmed}' <> 'true'",
        "NOT doc['flags']['confirmed']::boolean",
        """doc.amount > 500 AND NOT doc @> '{"confirmed": true}'""",
        """NOT doc @> '{"flags": {"confirmed": true}}'""",
        "doc.amount > 500 AND NOT doc ? 'confirmed'",
        "(SELECT NOT doc.confirmed)",
        "EXISTS (SELECT FROM pg_class WHERE doc.amount > relpages AND NOT doc.confirmed)",
        "doc.amount IN (SELECT relpages FROM pg_class WHERE NOT doc.confirmed)",
        """doc.flags @> '{"confirmed": false}'""",
    ],
)
def test_refused(db, expr):
    with pytest.raises(Error, match="the model can waive"):
        add(db, expr)


@pytest.mark.parametrize(
    "expr",
    [
        "doc.amount > 500 OR NOT doc.confirmed",
        """doc @> '{"confirmed": true}'""",
        """NOT doc @> '{"confirmed": true, "amount": 0}'""",
        "EXISTS (SELECT FROM pg_class WHERE doc.amount > relpages OR NOT doc.confirmed)",
        "EXISTS (SELECT count(*) FROM pg_class WHERE NOT doc.confirmed)",
        "doc.confirmed AND EXISTS (SELECT FROM pg_class UNION SELECT)",
        """NOT ctx @> '{"confirmed": true}'""",
    ],
)
def test_accepted(db, expr):
    assert add(db, expr) == (True,)
