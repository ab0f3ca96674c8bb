"""Times vso.validate with one rule of each sort, per document and per element of a long array."""

import time

import psycopg

COUNT = 10_000

SETUP = f"""
CREATE TABLE products AS SELECT g AS id, 's' || g AS sku FROM generate_series(1, 200000) g;
ALTER TABLE products ADD PRIMARY KEY (id), ADD UNIQUE (sku);
ANALYZE products;
CREATE FUNCTION is_small(numeric) RETURNS boolean LANGUAGE plpgsql STABLE
    AS 'BEGIN RETURN $1 < 100; END';
CREATE TABLE documents AS
    SELECT jsonb_build_object('id', g, 'sku', 's' || g, 'amount', 5.5, 'parts', '[2, 3.5]'::jsonb,
                              'at', '2020-01-01T00:00:00Z') AS doc
    FROM generate_series(1, {COUNT}) g;
CREATE TABLE one_array AS SELECT jsonb_agg(doc) AS doc FROM documents;
"""

DOCUMENT = """{"type": "object", "properties": {
    "id": {"type": "integer"}, "sku": {"type": "string"}, "amount": {"type": "number"},
    "parts": {"type": "array"}, "at": {"type": "string", "format": "date-time"}}}"""
ARRAY = f'{{"type": "array", "items": {DOCUMENT}}}'

RULES = [
    None,
    "doc.amount * 2 > 0 AND doc.sku <> ''",
    "doc.at::date < current_date + 30",
    "vso.occurs(doc.amount, 'Please refund 5,50 EUR.')",
    "is_small(doc.amount)",
    "doc.amount = (SELECT sum(p::numeric) FROM jsonb_array_elements(doc.parts) p)",
    "EXISTS (SELECT FROM products WHERE id = doc.id)",
    "doc.sku IN (SELECT sku FROM products)",
]


def microseconds(db: psycopg.Connection, table: str, schema: str, rule: str | None) -> float:
    db.execute("SELECT vso.register('timed', %s::text)", [schema])
    if rule is not None and schema == ARRAY:
        item_rule = rule.replace("doc.", "item.")
        db.execute("SELECT vso.add_rule('timed', 'r', %s, for_each => '')", [item_rule])
    elif rule is not None:
        db.execute("SELECT vso.add_rule('timed', 'r', %s)", [rule])

    query = f"SELECT bool_and(ok) FROM {table} t, vso.validate('timed', t.doc)".encode()
    times = []
    for _ in range(3):
        start = time.perf_counter()
        assert db.execute(query).fetchone() == (True,)
        times.append(time.perf_counter() - start)
    db.execute("SELECT vso.drop_contract('timed')")
    return min(times) / COUNT * 1e6


def main() -> None:
    with psycopg.connect(autocommit=True) as db:
        db.execute(SETUP.encode())
        print(f"| Rule | µs a document | µs an element, of {COUNT:,} |")
        print("|---|--:|--:|")
        for rule in RULES:
            alone = microseconds(db, "documents", DOCUMENT, rule)
            in_array = microseconds(db, "one_array", ARRAY, rule)
            print(f"| {f'`{rule}`' if rule else 'none'} | {alone:.2f} | {in_array:.2f} |")


if __name__ == "__main__":
    main()
