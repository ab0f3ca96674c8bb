"""Reads JSON without rounding its numbers, and asks vso about it."""

import json
from decimal import Decimal

import psycopg

DRAFTS = {
    "draft4": "http://json-schema.org/draft-04/schema#",
    "draft6": "http://json-schema.org/draft-06/schema#",
    "draft7": "http://json-schema.org/draft-07/schema#",
    "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}


def loads(text):
    return json.loads(text, parse_float=Decimal)


def dumps(value):
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(k)}:{dumps(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dumps, value)) + "]"
    return json.dumps(value)


def read_lines(path):
    with path.open(encoding="utf-8") as lines:
        return [loads(line) for line in lines]


def is_storable(value):
    """jsonb cannot hold U+0000 or half of a surrogate pair."""
    if isinstance(value, dict):
        return all(is_storable(k) and is_storable(v) for k, v in value.items())
    if isinstance(value, list):
        return all(map(is_storable, value))
    return not isinstance(value, str) or not any(
        c == "\0" or "\ud800" <= c <= "\udfff" for c in value
    )


def verdicts(db, schema, docs, formats=True, refs="'{}'"):
    """What vso.matches says of each document, or the error; vso.errors must agree.

    `refs` is an SQL expression.
    """
    query = f"""
        SELECT vso.matches(%(schema)s, doc, %(formats)s, {refs}),
               NOT EXISTS (SELECT FROM vso.errors(%(schema)s, doc, %(formats)s, {refs}))
        FROM unnest(%(docs)s::jsonb[]) AS doc"""
    arguments = {"schema": dumps(schema), "docs": [dumps(d) for d in docs], "formats": formats}
    try:
        rows = db.execute(query, arguments).fetchall()
    except (psycopg.errors.InternalError_, psycopg.errors.ConnectionException):
        raise
    except psycopg.DatabaseError as error:
        return [error.diag.message_primary or str(error)] * len(docs)
    assert all(matches == no_errors for matches, no_errors in rows), arguments
    return [matches for matches, _ in rows]
