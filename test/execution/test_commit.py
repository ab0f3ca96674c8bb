"""The advance of versions, where a commit has more to do than usual."""

import psycopg
import pytest
from psycopg import sql

from under import sized

ADMIT = """SELECT count(*) FILTER (WHERE ok) FROM generate_series(1, %s) i,
           vso.admit('c', jsonb_build_object('id', i), i::text)"""


@pytest.fixture(autouse=True)
def contract(db):
    db.execute("""
        CREATE TABLE orders (id bigint PRIMARY KEY, version integer DEFAULT 1);
        INSERT INTO orders VALUES (1);
        SELECT vso.register('c', '{"properties": {"id": {"type": "integer"}}}');
        SELECT vso.add_resource('c', 'ord', 'orders', key => '{"id": "doc.id"}',
                                version_column => 'version', expected => '1')""")


def on_update(db, statement):
    db.execute(f"""
        CREATE FUNCTION react() RETURNS trigger LANGUAGE plpgsql
        AS $$BEGIN {statement}; RETURN NULL; END$$;
        CREATE TRIGGER react AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION react()""")


def test_a_trigger_may_write_to_a_foreign_table(db):
    db.execute(
        sql.SQL("""
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host {}, port {}, dbname {});
        CREATE USER MAPPING FOR CURRENT_USER SERVER self;
        CREATE TABLE log (version integer);
        CREATE FOREIGN TABLE far (version integer) SERVER self
        OPTIONS (table_name 'log')""").format(db.info.host, str(db.info.port), db.info.dbname)
    )
    on_update(db, "INSERT INTO far VALUES (NEW.version)")
    with db.transaction():
        db.execute(ADMIT, [1])
        db.execute("INSERT INTO far VALUES (0)")
    assert db.execute("SELECT version FROM log ORDER BY 1").fetchall() == [(0,), (2,)]


def test_a_prepared_transaction_keeps_its_key_and_version(db, connect):
    db.execute("BEGIN")
    db.execute(ADMIT, [1])
    db.execute("PREPARE TRANSACTION 'spent'")
    admit = """SELECT failure FROM vso.admit('c', '{"id": 1}', %s)"""
    try:
        with pytest.raises(psycopg.errors.LockNotAvailable):
            connect(options="-c lock_timeout=50").execute(admit, ["other"])
    finally:
        db.execute("COMMIT PREPARED 'spent'")
    assert db.execute(admit, ["1"]).fetchone() == ("duplicate",)
    assert db.execute(admit, ["other"]).fetchone() == ("stale_version",)


def test_what_a_trigger_admits_is_advanced_too(db):
    db.execute("INSERT INTO orders VALUES (2), (3)")
    on_update(db, "PERFORM vso.admit('c', jsonb_build_object('id', NEW.id + 1), 'after' || NEW.id)")
    db.execute(ADMIT, [1])
    assert db.execute("SELECT array_agg(version) FROM orders").fetchone() == ([2, 2, 2],)


def test_a_failed_advance_takes_the_admission_with_it(db):
    on_update(db, "RAISE 'not today'")
    with pytest.raises(psycopg.Error, match="not today"):
        db.execute(ADMIT, [1])
    assert db.execute("SELECT FROM vso.keys UNION ALL SELECT FROM vso.audit").rowcount == 0

    db.execute("DROP FUNCTION react CASCADE")
    assert db.execute(ADMIT, [1]).fetchone() == (1,)
    assert db.execute("SELECT version FROM orders").fetchone() == (2,)


@pytest.mark.parametrize(
    ("change", "versions"),
    [
        ("ALTER TABLE orders ADD note text DEFAULT random()", [2]),
        ("ALTER TABLE orders RENAME TO o; CREATE VIEW orders AS TABLE o", [2]),
        ("TRUNCATE orders; INSERT INTO orders VALUES (2)", [1]),
        ("SELECT vso.drop_contract('c')", [2]),
        ("SELECT vso.drop_contract('c'); DROP TABLE orders; SELECT 1 AS version INTO orders", [1]),
        ("DROP EXTENSION vso CASCADE", [2]),
    ],
)
def test_a_migration_in_the_same_transaction(db, change, versions):
    with db.transaction():
        db.execute(ADMIT, [1])
        db.execute(change)
    assert db.execute("SELECT array_agg(version) FROM orders").fetchone() == (versions,)


@pytest.mark.keeps_caches
def test_a_spent_version_takes_few_bytes_and_no_lock_of_its_own(db):
    """At this rate, 2 million of them take 140 MB."""
    rows = 30_000
    usage = """SELECT (SELECT sum(total_bytes) FROM pg_backend_memory_contexts),
                      (SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid())"""
    db.execute("INSERT INTO orders SELECT generate_series(2, %s)", [rows])
    with db.transaction():
        db.execute(ADMIT, [1])
        bytes_before, locks_before = db.execute(usage).fetchone()
        assert db.execute(ADMIT, [rows]).fetchone() == (rows - 1,)
        bytes_after, locks_after = db.execute(usage).fetchone()
    assert bytes_after - bytes_before < 70 * rows
    assert locks_after - locks_before < 10
    assert db.execute("SELECT DISTINCT version FROM orders").fetchall() == [(2,)]


def test_a_table_that_is_emptied_in_place(db):
    rows = sized(1000, slow=300)
    with db.transaction():
        db.execute("TRUNCATE orders; INSERT INTO orders SELECT generate_series(1, 1000)")
        assert db.execute(ADMIT, [rows]).fetchone() == (rows,)
        db.execute("TRUNCATE orders; INSERT INTO orders VALUES (2000)")
    assert db.execute("TABLE orders").fetchall() == [(2000, 1)]
