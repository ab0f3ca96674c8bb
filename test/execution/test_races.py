"""Keys and confirmations under real concurrency."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from under import patience, sized

ASK = """SELECT failure, confirmation FROM vso.admit('c', '{"n": 900}', %s)"""


@pytest.fixture(autouse=True)
def contract(db):
    db.execute("""SELECT vso.register('c', '{"properties": {"n": {"type": "number"}}}')""")
    db.execute("SELECT vso.add_rule('c', 'large', 'doc.n > 500', kind => 'confirm')")


def test_different_keys_do_not_conflict_when_serializable(connect):
    sessions = [connect(), connect()]
    for session in sessions:
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
    for step in ["""vso.admit('c', '{"n": 1}', %s)""", "vso.record_result('c', %s, '1')"]:
        for key, session in zip("ab", sessions, strict=True):
            session.execute(f"SELECT {step}", [key])
    for session in sessions:
        assert session.execute("COMMIT").statusmessage == "COMMIT"


def test_pruning_does_not_block_admissions(db, connect):
    db.execute("""SELECT vso.admit('c', '{"n": 1}', 'old')""")
    pruner = connect()
    pruner.execute("BEGIN")
    pruner.execute("SELECT vso.prune('c', 'infinity', 'infinity', 'infinity')")
    db.execute("SET lock_timeout = '5s'")
    assert db.execute("""SELECT ok FROM vso.admit('c', '{"n": 1}', 'new')""").fetchone() == (True,)
    assert db.execute(ASK, ["asks"]).fetchone()[0] == "confirmation_required"


def test_a_crowd_gets_each_key_and_approval_once(db, connect):
    sessions = [connect() for _ in range(6)]
    keys = [str(i) for i in range(sized(100, slow=10))]

    def race():
        start = threading.Barrier(len(sessions))

        def run(session):
            verdicts = []
            for key in keys:
                start.wait(patience(30))
                verdicts.append(session.execute(ASK, [key]).fetchone())
            return verdicts

        with ThreadPoolExecutor(len(sessions)) as pool:
            return list(pool.map(run, sessions))

    asked = race()
    assert all(verdicts == asked[0] for verdicts in asked)
    db.execute("SELECT vso.confirm(id, 'bob') FROM vso.confirmations")

    outcomes = Counter(failure for verdicts in race() for failure, _ in verdicts)
    assert outcomes == {None: len(keys), "duplicate": 5 * len(keys)}
    states = db.execute("SELECT state, count(*) FROM vso.confirmations GROUP BY 1").fetchall()
    assert states == [("used", len(keys))]
