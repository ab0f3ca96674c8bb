"""After 16 clients have fought over 20 orders, the books balance."""

import subprocess
from pathlib import Path

import pytest

from under import sized

# No table has a constraint that could do vso's work for it.
SETUP = """
    CREATE TABLE orders (id integer PRIMARY KEY, total numeric, refunded numeric, version integer);
    INSERT INTO orders SELECT i, 10 * i, 0, 1 FROM generate_series(1, 20) i;
    CREATE TABLE inbox (key text, doc jsonb);
    CREATE TABLE refunds (key text, doc jsonb, transaction xid8 DEFAULT pg_current_xact_id(),
                          at timestamptz DEFAULT clock_timestamp());
    CREATE FUNCTION pay() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        UPDATE orders SET refunded = refunded + (NEW.doc->'amount')::numeric
        WHERE id = (NEW.doc->'id')::integer;
        RETURN NULL;
    END $$;
    CREATE FUNCTION forward() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO refunds VALUES (NEW.key, NEW.doc); RETURN NULL; END';
    CREATE TRIGGER pay AFTER INSERT ON refunds FOR EACH ROW EXECUTE FUNCTION pay();
    CREATE TRIGGER forward AFTER INSERT ON inbox FOR EACH ROW EXECUTE FUNCTION forward();

    SELECT vso.register('refund', '{"properties": {"id": {"type": "integer"},
        "version": {"type": "integer"}, "amount": {"type": "number"}}}');
    SELECT vso.add_rule('refund', 'positive', 'doc.amount > 0');
    SELECT vso.attach('inbox', 'doc', 'refund', mode => 'quarantine', key_column => 'key')"""

BOOKS = {
    "each key once": "SELECT key FROM refunds GROUP BY 1 HAVING count(*) > 1",
    "each version once": """
        SELECT doc->'id', doc->'version' FROM refunds GROUP BY 1, 2 HAVING count(*) > 1""",
    "no order overdrawn": "SELECT id FROM orders WHERE refunded > total",
    "each order shows its refunds": """
        SELECT id FROM orders, LATERAL (
            SELECT count(*) AS n, coalesce(sum((doc->'amount')::numeric), 0) AS paid
            FROM refunds WHERE (doc->'id')::integer = id) r
        WHERE (version, refunded) <> (1 + n, paid)""",
    "an acceptance for each effect, and no other": """
        SELECT key FROM refunds
        FULL JOIN (SELECT * FROM vso.audit WHERE ok) a USING (key, transaction)
        WHERE doc IS NULL OR a.fingerprint IS DISTINCT FROM vso.fingerprint(doc)""",
    "a key for each effect, and no other": """
        SELECT key FROM refunds r FULL JOIN vso.keys k USING (key)
        WHERE r.doc IS NULL OR k.state IS NULL""",
}


@pytest.mark.parametrize("lock", ["update", "none"])
def test_the_books_balance(db, lock):
    db.execute(SETUP)
    db.execute(
        """SELECT vso.add_resource('refund', 'ord', 'orders', key => '{"id": "doc.id"}', lock => %s,
                                   version_column => 'version', expected => 'doc.version')""",
        [lock],
    )
    db.execute("SELECT vso.add_rule('refund', 'balance', 'doc.amount <= ord.total - ord.refunded')")
    db.execute("""INSERT INTO inbox VALUES ('first', '{"id": 1, "version": 1, "amount": 1}')""")

    script = Path(__file__).with_name("storm.pgbench")
    each = sized(500, slow=15)
    options = ["-n", "-c16", f"-t{each}", f"-Dkeys={8 * each}", "-Mprepared", "--max-tries=1000"]
    run = subprocess.run(
        ["pgbench", *options, f"-f{script}", db.info.dbname],
        capture_output=True,
        text=True,
        check=False,
    )
    assert f"actually processed: {16 * each}/{16 * each}" in run.stdout, run.stderr[-2000:]

    faults = {promise: db.execute(query).fetchall() for promise, query in BOOKS.items()}
    assert faults == {promise: [] for promise in BOOKS}
    seen = {failure for (failure,) in db.execute("SELECT DISTINCT failure FROM vso.audit")}
    assert seen >= {None, "duplicate", "key_conflict", "stale_version", "rule_violation"}
