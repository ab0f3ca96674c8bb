"""A $ref is resolved against its $id as RFC 3986 says."""

import json

import psycopg
import pytest

BASE = "http://a/b/c/d;p?q"

# From section 5.4, and then spellings that section 6.2.2 makes equivalent.
TARGETS = {
    "g:h": "g:h",
    "./g": "http://a/b/c/g",
    "//g": "http://g",
    "?y": "http://a/b/c/d;p?y",
    ";x": "http://a/b/c/;x",
    ".": "http://a/b/c/",
    "../..": "http://a/",
    "../../../g": "http://a/g",
    "..g": "http://a/b/c/..g",
    "g;x=1/../y": "http://a/b/c/y",
    "g?y/../x": "http://a/b/c/g?y/../x",
    "HTTP://A/%7eg%2f": "http://a/~g%2F",
}


def refers_to(db, base, reference, target):
    schema = {"$id": base, "$ref": reference, "$defs": {"it": {"$id": target, "const": 1}}}
    query = "SELECT vso.matches(%(schema)s, '1') AND NOT vso.matches(%(schema)s, '2')"
    return db.execute(query, {"schema": json.dumps(schema)}).fetchone()[0]


def test_resolution(db):
    for reference, target in TARGETS.items():
        assert refers_to(db, BASE, reference, target), reference


def test_a_path_never_becomes_a_host(db):
    assert refers_to(db, "x:/a", "/.//b", "x:/a/..//b")
    with pytest.raises(psycopg.DatabaseError, match="invalid schema"):
        refers_to(db, "x:/a", "/.//b", "x://b")
