"""vso.parse accepts what a cast to jsonb does, less repeated properties, with the same result."""

import random

from property.generate import document

CAST_OR_NULL = """
    CREATE FUNCTION cast_or_null(source text) RETURNS jsonb LANGUAGE plpgsql AS $$
    BEGIN
        RETURN source::jsonb;
    EXCEPTION WHEN data_exception THEN
        RETURN NULL;
    END $$"""

COMPARE = """
    SELECT count(doc), array_agg(source) FILTER (
        WHERE failure IS DISTINCT FROM 'duplicate_property'
          AND (doc, doc::text, pg_column_size(doc), jsonb_hash(doc)) IS DISTINCT FROM
              (same, same::text, pg_column_size(same), jsonb_hash(same)))
    FROM unnest(%s::text[]) source, vso.parse(source), cast_or_null(source) same"""


def compare(db, sources):
    """Gives how many of the sources are JSON."""
    db.execute(CAST_OR_NULL)
    count, different = db.execute(COMPARE, [sources]).fetchone()
    assert different is None
    return count


def test_documents(db):
    rng = random.Random(1)
    assert compare(db, [document(rng) for _ in range(1500)]) == 1500


def test_damaged_documents(db):
    rng = random.Random(2)
    sources = []
    for _ in range(8000):
        text = document(rng, rng.choice([0, 2]))[:300]
        at = rng.randrange(len(text))
        patch = rng.choice(["", *'{}[]:,"\\-+.eE0 \n\x0bu', "\\u0000", "\\ud800", "\\udc00"])
        sources.append(" " + text[:at] + patch + text[at + rng.randrange(2) :])
    assert 1000 < compare(db, sources) < 7000


def test_numbers_at_the_edge_of_numeric(db):
    sources = [
        f"{mantissa}e{exponent + step}"
        for mantissa in ("0", "-0.00", "1", "9999", "-1.50", "0.0001", "10000")
        for exponent in (-16383, -256, -63, 255, 131071)
        for step in range(-5, 6)
    ]
    assert 250 < compare(db, sources) < len(sources)
