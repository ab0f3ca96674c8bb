"""A role without grants sees nothing and changes nothing."""

import psycopg
import pytest

STRANGER = "pg_monitor"

SETUP = """
    CREATE TABLE account (id integer PRIMARY KEY, version integer);
    INSERT INTO account VALUES (1, 1);
    CREATE TABLE inbox (k text, payload jsonb);
    SELECT vso.register('c', '{"properties": {"n": {"type": "integer"}}}');
    SELECT vso.add_resource('c', 'acc', 'account', key => '{"id": "1"}');
    SELECT vso.add_rule('c', 'large', 'doc.n > 5', kind => 'confirm');
    SELECT vso.add_fixture('c', 'f', '{"n": "1"}', expect => 'schema_violation');
    SELECT vso.grant('c', 'pg_signal_backend', 'admit');
    SELECT vso.configure('c', external => true);
    SELECT vso.attach('inbox', 'payload', 'c', mode => 'quarantine', key_column => 'k');
    INSERT INTO inbox VALUES ('taken', '{"n": 1}'), ('asks', '{"n": 9}')"""

CALLS = """
    validate('c', '{}')
    admit('c', '{}', 'k')
    enforce('c', '{}', 'k')
    record_result('c', 'taken', '{}')
    release_key('c', 'taken', 'because')
    confirm(%(request)s)
    deny(%(request)s, 'because')
    resume(%(request)s)
    label(%(audited)s, true)
    prune('c', 'infinity', 'infinity', 'infinity')
    register('c', '{}')
    register('new', '{}')
    activate('c', 1)
    retire('c', 1)
    drop_contract('c')
    configure('c', max_attempts => 9)
    grant('c', 'pg_monitor', 'admit')
    revoke('c', 'pg_signal_backend', 'admit')
    add_rule('c', 'large', 'false', kind => 'confirm')
    drop_rule('c', 'large')
    add_resource('c', 'other', 'account', key => '{"id": "1"}')
    drop_resource('c', 'acc')
    add_fixture('c', 'g', '{}')
    run_fixtures('c')
    provider_schema('c', 'openai')
    attach('inbox', 'payload', 'c', mode => 'warn', key_column => 'k')
    detach('inbox', 'payload')
    release(%(held)s)
    discard(%(held)s)"""


@pytest.fixture(autouse=True)
def contract(db):
    db.execute(SETUP)


def relations(db, schema, kind):
    query = (
        "SELECT oid::regclass FROM pg_class WHERE relnamespace = %s::regnamespace AND relkind = %s"
    )
    return [name for (name,) in db.execute(query, [schema, kind])]


def test_every_view_is_empty(db):
    def with_rows():
        return {view for view in views if db.execute(f"SELECT FROM {view}").rowcount}

    views = relations(db, "vso", "v")
    assert with_rows() == set(views)
    db.execute(f"SET ROLE {STRANGER}")
    assert with_rows() == {"vso.profiles"}
    assert db.execute("SELECT FROM vso.metrics()").rowcount == 0


def test_a_filter_of_its_own_sees_no_hidden_row(db):
    views = set(relations(db, "vso", "v")) - {"vso.profiles"}
    db.execute(f"SET ROLE {STRANGER}")
    db.execute("""
        CREATE FUNCTION pg_temp.peek(text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.0001
        AS $$BEGIN RAISE 'saw %', $1; END$$""")
    for view in views:
        assert db.execute(f"SELECT FROM {view} v WHERE pg_temp.peek(v.contract)").rowcount == 0


def test_every_call_and_table_is_refused(db):
    def contents():
        return {table: db.execute(f"SELECT t::text FROM {table} t").fetchall() for table in tables}

    tables = relations(db, "vso_store", "r")
    before = contents()
    request, audited, held = db.execute(
        "SELECT c.id, c.audit_id, q.id FROM vso.confirmations c, vso.quarantine q"
    ).fetchone()
    statements = [f"SELECT vso.{call.strip()}" for call in CALLS.strip().splitlines()]
    statements += [f"{verb} {table}" for table in tables for verb in ["TABLE", "DELETE FROM"]]

    db.execute(f"SET ROLE {STRANGER}")
    outcomes = {}
    for statement in statements:
        try:
            db.execute(statement, {"request": request, "audited": audited, "held": held})
            outcomes[statement] = "allowed"
        except psycopg.Error as error:
            outcomes[statement] = error.sqlstate
    db.execute("RESET ROLE")

    assert outcomes == dict.fromkeys(statements, "42501")
    assert contents() == before
