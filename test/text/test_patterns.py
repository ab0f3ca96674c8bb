"""Patterns beyond the official suite: foreign spellings, refusals, large subjects and memory."""

import json
import re
from pathlib import Path

import psycopg
import pytest

from under import HOLDS_FREED_MEMORY

# A pattern, subjects that match, and subjects that do not.
MEANINGS = [
    (r"^(?P<n>\d)\:(?P=n)$", ["1:1"], ["1:2"]),
    (r"(?i)^é[a-c]\Z", ["ÉB"], ["éd", "éb\n"]),
    (r"^a(?i:b)c$", ["aBc"], ["aBC", "Abc"]),
    (r"(?m)^b$", ["a\nb\r\nc"], ["ab\n"]),
    (r"(?s)\Aa.b\z", ["a\nb"], ["a\nb\n"]),
    (r"^{a}]{$", ["{a}]{"], ["a"]),
    (r"^[\w-.]+$", ["a-b.c"], ["a,b"]),
    (r"^\pL\x{1F600}$", ["é😀"], ["1😀"]),
    (r"^\p{General_Category=Uppercase_Letter}\p{sc=Greek}$", ["Aβ"], ["aβ", "Ab"]),
    (r"^(?:(a)|b)\1$", ["aa", "b"], ["a"]),
    (r"\bé", ["aé"], ["é", " é"]),
    (r"^\uD83D", [], ["😀"]),
    (r"^(?:[a-z]|-){1,5000}$", ["a-" * 2500], ["a-" * 2500 + "a"]),
    (r"^(?:ab|c){1,5000}$", ["ab" * 5000], ["c" * 5001]),
    (r"^(\w+\s?)*$", ["word " * 50000], ["word " * 50000 + "!"]),
    (r"^(?!\s)(?:.|\n)*$", ["line\n" * 200000], [" line"]),
    (r"^(?=.)(?:[A-Za-z0-9+/]{4})*={0,2}$", ["QUJD" * 250000], ["QUJD" * 250000 + "!"]),
    (r"a[ab]{20}$", ["ab" * 5000 + "b" * 19], ["ab" * 5000 + "b" * 20]),
    (r"^(?=.{1,253}$)(?:[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?\.){1,127}[a-z]{2,}$", ["a.io"], ["a"]),
]

REFUSED = [
    ("a(", "missing )"),
    ("a)", "unmatched ), at character 2"),
    ("[a", "missing ]"),
    ("*a", "nothing to repeat"),
    ("a++", "nothing to repeat"),
    ("[z-a]", "out of order"),
    ("a{3,2}", "out of order"),
    ("a{,5}", "lower bound"),
    ("[[:alpha:]]", "POSIX"),
    (r"\h", r"unknown escape \h"),
    (r"\p{Nope}", "unknown Unicode property"),
    (r"(a)\2", "does not exist"),
    ("(?>a)", "unknown kind of group"),
    ("(?<=a+)b", "lookbehind"),
    (r"(?:(a)|b)+\1", "not supported"),
]


def matches(db, pattern, subject):
    query = "SELECT vso.matches(%s, to_jsonb(%s::text))"
    return db.execute(query, [json.dumps({"pattern": pattern}), subject]).fetchone()[0]


def test_meanings(db):
    for pattern, matching, others in MEANINGS:
        actual = [matches(db, pattern, subject) for subject in matching + others]
        assert actual == [True] * len(matching) + [False] * len(others), pattern


def test_a_pattern_that_cannot_be_run_makes_the_schema_invalid(db):
    for pattern, reason in REFUSED:
        with pytest.raises(psycopg.DataError, match=re.escape(reason)):
            matches(db, pattern, "")


def resident_kb(db):
    status = Path(f"/proc/{db.info.backend_pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1])


def check_no_growth(db, work):
    """A backend must not grow from the work, once the same work has warmed it up."""
    work()
    before = resident_kb(db)
    work()
    if not HOLDS_FREED_MEMORY:
        assert resident_kb(db) - before < 2000


def test_an_invalid_schema_leaks_no_compiled_pattern(db):
    schema = json.dumps({"allOf": [{"pattern": "(?=(?:ab|c){200})"}] * 5 + [{"$ref": "#/none"}]})

    def work():
        for _ in range(200):
            with pytest.raises(psycopg.DatabaseError, match="none"):
                db.execute("SELECT vso.matches(%s, '1')", [schema])

    check_no_growth(db, work)


def test_a_cancelled_match_leaks_no_stack(db):
    """Each match fills some hundred kilobytes of PCRE2's stack, and would run for long."""
    schema = json.dumps({"pattern": r"^(?=a)(?:a|ab)*(\w+\s?)*$"})
    db.execute("CREATE TABLE docs AS SELECT to_jsonb(repeat('a', 30000) || '!') AS doc")

    def work():
        for _ in range(40):
            with pytest.raises(psycopg.errors.QueryCanceled), db.transaction():
                db.execute("SET LOCAL statement_timeout = 3")
                db.execute("SELECT vso.matches(%s, doc) FROM docs", [schema])

    check_no_growth(db, work)
