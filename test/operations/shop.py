"""The database of shop.sql: giving it a history, and checking that a copy has lost none of it."""

import json
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg.rows import namedtuple_row

from operations.servers import column, value

INSERT = "INSERT INTO {} (id, customer, payload) VALUES (%s, 'ada', %s)"


def refund(order, version=1, amount=10, currency="USD"):
    fields = {"order_id": order, "order_version": version, "amount": amount, "currency": currency}
    return json.dumps(fields)


def verdict(db, call, *parameters):
    cursor = db.cursor(row_factory=namedtuple_row)
    return cursor.execute(f"SELECT * FROM vso.{call}", parameters).fetchone()


def admit(db, key, output, contract="refund", customer="ada"):
    context = json.dumps({"customer": customer})
    return verdict(db, "admit(%s, %s, key => %s, context => %s)", contract, output, key, context)


def validate(db, output):
    return verdict(db, """validate('refund', %s, context => '{"customer": "ada"}')""", output)


def insert(db, table, key, output):
    db.execute(INSERT.format(table), (key, output))


@contextmanager
def role(db, name):
    db.execute(f"SET ROLE {name}")
    yield
    db.execute("RESET ROLE")


def create(db):
    db.execute(Path(__file__).with_name("shop.sql").read_text())


def make_history(db):
    """Uses orders 1 to 9."""
    with role(db, "agent"):
        paid = admit(db, "paid", refund(1))
        db.execute("""SELECT vso.record_result('refund', 'paid', '{"receipt": 7}')""")
        insert(db, "requests", "inserted", refund(2))
        insert(db, "inbox", "received", refund(3))
        insert(db, "inbox", "set aside", refund(4, currency="EUR"))
        with db.transaction(force_rollback=True):
            assert admit(db, "rolled back", "{").failure == "malformed_json"
        admit(db, "pending", refund(5, amount=600))
        approved = admit(db, "approved", refund(6, amount=600)).confirmation
        denied = admit(db, "denied", refund(7, amount=600)).confirmation
    with role(db, "manager"):
        db.execute("SELECT vso.confirm(%s), vso.deny(%s, 'too much')", (approved, denied))
    assert admit(db, "posted", refund(8), contract="letter").ok
    db.execute("SELECT vso.label(%s, true)", (paid.id,))


def contents(db, roles=True):
    """All that vso's views show, or all that does not depend on owners and grants."""
    views = column(db, "SELECT viewname FROM pg_views WHERE schemaname = 'vso'")
    query = "SELECT to_json(v)::jsonb - %s::text[] FROM vso.{} v ORDER BY 1"
    return {
        view: column(db, query.format(view), [] if roles else ["owner"])
        for view in [*views, "metrics()"]
        if roles or view != "grants"
    }


def check_guards(db):
    assert value(db, "SELECT bool_and(in_force) FROM vso.guards")
    with pytest.raises(psycopg.errors.CheckViolation, match="wrong_currency"):
        insert(db, "requests", "bad", refund(10, currency="EUR"))
    insert(db, "inbox", "bad", refund(10, currency="EUR"))
    assert value(db, "SELECT count(*) FROM inbox WHERE id = 'bad'") == 0


def check_history_holds(db):
    """Every promise that make_history left is kept, and new work goes on. Uses orders to 19."""
    replay = admit(db, "paid", refund(1))
    assert (replay.failure, replay.result) == ("duplicate", {"receipt": 7})
    assert admit(db, "inserted", refund(2)).failure == "duplicate"
    assert admit(db, "paid", refund(1, amount=11)).failure == "key_conflict"
    assert admit(db, "late", refund(1)).failure == "stale_version"
    assert admit(db, "denied", refund(7, amount=600)).failure == "confirmation_denied"
    assert admit(db, "posted", refund(8), contract="letter").failure == "in_progress"
    assert admit(db, "posted anew", refund(8), contract="letter").failure == "stale_version"
    assert admit(db, "old", refund(11), contract="refund@1").failure == "schema_version_mismatch"
    assert value(db, "SELECT failure FROM vso.audit WHERE key = 'rolled back'") == "malformed_json"

    requests = dict(db.execute("SELECT key, id FROM vso.confirmations").fetchall())
    assert verdict(db, "resume(%s)", requests["pending"]).failure == "confirmation_required"
    assert verdict(db, "resume(%s)", requests["approved"]).ok
    assert verdict(db, "resume(%s)", requests["approved"]).failure == "duplicate"

    row = value(db, "SELECT id FROM vso.quarantine WHERE key = 'set aside'")
    assert verdict(db, "release(%s, %s)", row, refund(4)).ok
    assert value(db, "SELECT customer FROM inbox WHERE id = 'set aside'") == "ada"

    assert admit(db, "new", refund(11), customer="bob").failure == "unauthorized"
    assert admit(db, "new", refund(11, amount=0.001)).failure == "schema_violation"
    assert admit(db, "new", refund(11, amount=1001)).errors[0]["message"] == "at most 1000"
    with db.transaction(force_rollback=True):
        db.execute("INSERT INTO blocked VALUES ('ada')")
        assert admit(db, "new", refund(11)).failure == "precondition_failed"
    accepted = admit(db, "new", refund(11, amount=100))
    assert (accepted.ok, accepted.warnings[0]["rule"]) == (True, "not_round")
    assert value(db, "SELECT version FROM orders WHERE id = 11") == 2
    check_guards(db)

    assert column(db, "SELECT body FROM notes") == [{"text": "kept"}]
    with pytest.raises(psycopg.errors.CheckViolation):
        db.execute("INSERT INTO notes VALUES ('{}')")
    with pytest.raises(psycopg.errors.DependentObjectsStillExist):
        db.execute("DROP TABLE blocked")

    # Sequences have gone on from where they were.
    assert value(db, "SELECT vso.register('another', '{}')") == 1
    db.execute("SELECT vso.add_rule('refund', 'another', 'doc.amount > 1')")
    assert validate(db, refund(12, amount=1)).failure == "rule_violation"
    assert column(db, "SELECT passed FROM vso.run_fixtures('refund')") == [True]


def check_grants_hold(db):
    with role(db, "agent"):
        assert admit(db, "granted", refund(13)).ok
    with role(db, "manager"), pytest.raises(psycopg.errors.InsufficientPrivilege):
        admit(db, "not granted", refund(14))


def check_storage(db):
    """amcheck finds nothing wrong in vso's tables, and no row that an index lacks."""
    db.execute("CREATE EXTENSION IF NOT EXISTS amcheck")
    stored = "FROM pg_class c{} WHERE relnamespace = 'vso_store'::regnamespace AND relkind = %s"
    assert (
        column(db, "SELECT msg " + stored.format(", verify_heapam(c.oid, false, true)"), "r") == []
    )
    checked = "SELECT relname, bt_index_parent_check(oid, heapallindexed => true) "
    assert "audit_pkey" in column(db, checked + stored.format(""), "i")
