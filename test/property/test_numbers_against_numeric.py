"""vso compares and divides numbers from their digits; PostgreSQL's numeric must agree."""

import random
from decimal import Context, Decimal

import pytest

from property.generate import number

EXACT = Context(prec=2000)

# Each is a schema, a document, and what numeric says about "a" and "b".
KEYWORDS = {
    "minimum": ("jsonb_build_object('minimum', b)", "to_jsonb(a)", "a >= b"),
    "maximum": ("jsonb_build_object('maximum', b)", "to_jsonb(a)", "a <= b"),
    "exclusiveMinimum": ("jsonb_build_object('exclusiveMinimum', b)", "to_jsonb(a)", "a > b"),
    "exclusiveMaximum": ("jsonb_build_object('exclusiveMaximum', b)", "to_jsonb(a)", "a < b"),
    "multipleOf": ("jsonb_build_object('multipleOf', abs(b))", "to_jsonb(a)", "mod(a, b) = 0"),
    "const": ("jsonb_build_object('const', b)", "to_jsonb(a)", "a = b"),
    "enum": (
        """jsonb_build_object('enum', '[1, 2, 3, 4, 5, 6, 7, 8, 9, "a"]' || to_jsonb(b))""",
        "to_jsonb(a)",
        "a IN (1, 2, 3, 4, 5, 6, 7, 8, 9, b)",
    ),
    "integer": ("""'{"type": "integer"}'""", "to_jsonb(a)", "a = trunc(a)"),
    "integer range": (
        "jsonb_build_object('type', 'integer', 'minimum', -abs(b), 'maximum', abs(b))",
        "to_jsonb(a)",
        "a = trunc(a) AND abs(a) <= abs(b)",
    ),
    "uniqueItems": ("""'{"uniqueItems": true}'""", "jsonb_build_array(a, b)", "a <> b"),
    "many uniqueItems": (
        """'{"uniqueItems": true}'""",
        "(SELECT jsonb_agg(n::text) FROM generate_series(1, 50) n) || jsonb_build_array(a, b)",
        "a <> b",
    ),
}


def pair(rng):
    """Two numbers, the first often a multiple of the second, equal to it, or nearly either."""
    edge = rng.choice([2**31, 2**53, 2**63, 2**64, 10**4, 10**8, 10**12, 10**16, 10**18])
    b = Decimal(rng.choice([number(rng), number(rng), edge - rng.randrange(3), "0.01"])) or 1
    factor = rng.choice([1, Decimal("1.000"), -1, rng.randrange(10 ** rng.randint(1, 25))])
    error = rng.choice([0, 0, 1, Decimal(rng.choice([1, -1])).scaleb(rng.randint(-30, 5))])
    return rng.choice([Decimal(number(rng))] + [EXACT.fma(b, factor, error)] * 4), Decimal(b)


@pytest.mark.parametrize("keyword", KEYWORDS)
def test_keyword(db, keyword):
    rng = random.Random(keyword)
    schema, doc, truth = KEYWORDS[keyword]
    pairs = [pair(rng) for _ in range(2500)]
    rows = db.execute(
        f"""SELECT a, b, {truth}, vso.matches({schema}, {doc})
            FROM unnest(%s::numeric[], %s::numeric[]) pair(a, b)""",
        [list(column) for column in zip(*pairs, strict=True)],
    ).fetchall()
    assert [row for row in rows if row[2] != row[3]] == []
    assert 200 < sum(row[2] for row in rows) < 2300
