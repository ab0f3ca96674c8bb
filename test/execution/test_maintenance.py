"""vso writes its tables without the executor, and must still follow what a DBA does to them."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from under import sized

REGISTER = """SELECT vso.register('c', '{"type": "object"}')"""


def admit(connection, key, output="{}"):
    query = "SELECT failure FROM vso.admit('c', %s::text, %s)"
    return connection.execute(query, [output, key]).fetchone()[0]


def check_indexes(db):
    db.execute("CREATE EXTENSION amcheck")
    db.execute("""
        SELECT bt_index_parent_check(oid, heapallindexed => true) FROM pg_class
        WHERE relnamespace = 'vso_store'::regnamespace AND relam = 403""")


@pytest.fixture(autouse=True)
def contract(db):
    db.execute(REGISTER)


def test_a_session_follows_the_extension_being_made_again(db, connect):
    session = connect()
    assert [admit(session, "k"), admit(session, "k")] == [None, "duplicate"]
    db.execute("DROP EXTENSION vso CASCADE")
    db.execute("CREATE EXTENSION vso")
    db.execute(REGISTER)
    assert [admit(session, "k"), admit(session, "k")] == [None, "duplicate"]


def test_added_indexes_are_maintained(db):
    db.execute("""
        CREATE INDEX ON vso_store.key (role, at);
        CREATE INDEX ON vso_store.key (upper(key)) WHERE state = 'done';
        CREATE INDEX ON vso_store.key USING gin (result);
        CREATE INDEX ON vso_store.audit USING hash (key)""")
    assert [admit(db, "k"), admit(db, "k", "1")] == [None, "schema_violation"]
    db.execute("""SELECT vso.record_result('c', 'k', '{"a": 1}')""")

    db.execute("SET enable_seqscan = off")
    for rows, count in [
        ("key WHERE upper(key) = 'K' AND state = 'done'", 1),
        ("key WHERE result ? 'a'", 1),
        ("audit WHERE key = 'k'", 2),
    ]:
        assert db.execute(f"SELECT count(*) FROM vso_store.{rows}").fetchone() == (count,)
    check_indexes(db)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("ADD COLUMN note text", "is not as this release of vso defines it"),
        ("ADD EXCLUDE (role WITH =)", "cannot enforce exclusion constraint"),
        ("RENAME TO other", '"vso_store.key" of extension vso is missing'),
    ],
)
def test_other_changes_are_refused_clearly(db, change, message):
    assert admit(db, "before") is None
    db.execute(f"ALTER TABLE vso_store.key {change}")
    with pytest.raises(psycopg.Error, match=message):
        admit(db, "after")


def test_concurrent_reindexing_loses_and_doubles_nothing(db, connect):
    old = "SELECT count(*) FROM generate_series(1, %s) i, vso.admit('c', '{}', 'old' || i)"
    db.execute(old, [sized(20_000, slow=20)])
    stop = threading.Event()

    def write(session):
        """Returns the keys that it won, and how many rejections it rolled back."""
        won = []
        for number in itertools.count():
            if stop.is_set():
                return won, number
            if admit(session, str(number)) is None:
                won.append(number)
            with session.transaction(force_rollback=True):
                assert admit(session, None, "1") == "schema_violation"

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, connect()) for _ in range(2)]
        try:
            for table in ["key", "audit"] * 4:
                db.execute(f"REINDEX TABLE CONCURRENTLY vso_store.{table}")
        finally:
            stop.set()
        (won_a, turns_a), (won_b, turns_b) = (writer.result() for writer in writers)

    assert sorted(won_a + won_b) == list(range(max(turns_a, turns_b)))
    kept = db.execute("SELECT count(*) FROM vso.audit WHERE failure = 'schema_violation'")
    assert kept.fetchone() == (turns_a + turns_b,)
    check_indexes(db)
