"""Rules across sessions, isolation levels, a restore and many calls."""

import subprocess

import psycopg
import pytest

SCHEMA = """{"type": "object", "properties": {
    "id": {"type": "integer"}, "amount": {"type": "number"}, "tag": {"type": "string"},
    "at": {"type": "string", "format": "date-time"},
    "items": {"type": "array", "items": {"type": "integer"}}}}"""

DEPLOY = """
SET TimeZone = 'Asia/Tokyo';
SELECT ARRAY[
    vso.add_resource('pay', 'acct', 'accounts', '{"id": "doc.id", "tenant": "ctx->>''tenant''"}'),
    vso.add_rule('pay', 'balance', 'doc.amount <= acct.balance', message => 'over {acct.balance}'),
    vso.add_rule('pay', 'tag', 'doc.tag = ANY (acct.tags) AND acct.tags[1] IN (acct.name, ''a'')'),
    vso.add_rule('pay', 'collation', $$pg_collation_for(acct.name) = '"POSIX"'$$),
    vso.add_rule('pay', 'row', $$to_json(acct)::jsonb ? 'name'$$),
    vso.add_rule('pay', 'day', $$doc.at::date = '2024-02-01'$$),
    vso.add_rule('pay', 'known', 'item IN (SELECT id FROM accounts a WHERE a.tenant = acct.tenant)',
                 for_each => '/items'),
    vso.add_rule('pay', 'grouped', '(SELECT a.name FROM accounts a WHERE a.id = acct.id
                                     GROUP BY a.id LIMIT acct.id) = acct.name')]
"""


@pytest.fixture
def pay(db):
    db.execute("""
        CREATE TABLE accounts (id integer PRIMARY KEY, gone text, tenant integer, balance numeric,
                               name varchar(9) COLLATE "POSIX", tags text[]);
        ALTER TABLE accounts DROP gone;
        INSERT INTO accounts VALUES (1, 1, 100, 'ann', '{a, b}');
        CREATE TABLE spent (amount numeric)""")
    db.execute("SELECT vso.register('pay', %s::text)", [SCHEMA])
    return db


def deploy(db):
    cursor = db.execute(DEPLOY)
    cursor.nextset()
    changed = cursor.fetchone()[0]
    db.execute("RESET TimeZone")
    return changed


def broken(db, doc):
    query = """SELECT errors FROM vso.validate('pay', %s::text, '{"tenant": 1}')"""
    return [error["rule"] for error in db.execute(query, [doc]).fetchone()[0]]


GOOD = '{"id": 1, "amount": 5, "tag": "b", "at": "2024-01-31T20:00:00Z", "items": [1]}'
BAD = '{"id": 1, "amount": 500, "tag": "c", "at": "2024-02-01T20:00:00Z", "items": [2]}'


@pytest.fixture
def copy_of(pay):
    """Restores the database, without its owners, into one where every OID is another."""
    name = pay.info.dbname + "_copy"
    pay.execute(f"CREATE DATABASE {name}")

    def restore():
        dump = subprocess.check_output(["pg_dump", "--no-owner", pay.info.dbname])
        subprocess.run(["psql", "-Xq", "-vON_ERROR_STOP=1", name], input=dump, check=True)
        return psycopg.connect(dbname=name, autocommit=True)

    yield restore
    pay.execute(f"DROP DATABASE {name} (FORCE)")


def test_a_restore_keeps_the_meaning_and_a_deploy_then_changes_nothing(pay, copy_of):
    assert all(deploy(pay))
    with copy_of() as restored:
        for db in (pay, restored):
            assert broken(db, GOOD) == []
            assert broken(db, BAD) == ["balance", "tag", "day", "known"]
            assert not any(deploy(db))
        with pytest.raises(psycopg.errors.DependentObjectsStillExist):
            restored.execute("ALTER TABLE accounts DROP balance")


def test_a_lost_rule_is_missed_by_other_sessions_and_after_a_restore(pay, connect, copy_of):
    deploy(pay)
    other = connect()
    assert broken(other, GOOD) == []
    pay.execute("ALTER TABLE accounts DROP balance CASCADE")
    with copy_of() as restored:
        for db in (other, restored):
            with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match='"balance"'):
                broken(db, GOOD)


@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])
@pytest.mark.parametrize("total", ["(SELECT sum(amount) FROM spent)", "stable()", "volatile()"])
def test_admit_reads_the_latest_data_and_leaves_the_snapshot_alone(pay, connect, level, total):
    for volatility in ("stable", "volatile"):
        pay.execute(f"""CREATE FUNCTION {volatility}() RETURNS numeric LANGUAGE plpgsql {volatility}
                        AS 'BEGIN RETURN sum(amount) FROM spent; END'""")
    pay.execute("SELECT vso.add_rule('pay', 'total', %s)", [f"{total} = doc.amount"])
    writer = connect()
    writer.execute("BEGIN; INSERT INTO spent VALUES (1)")

    pay.execute(f"BEGIN ISOLATION LEVEL {level}; INSERT INTO spent VALUES (10)")
    writer.execute("COMMIT; INSERT INTO spent VALUES (100)")
    assert pay.execute("""SELECT ok FROM vso.admit('pay', '{"amount": 111}')""").fetchone()[0]

    seen = pay.execute("SELECT sum(amount) FROM spent").fetchone()[0]
    assert seen == (111 if level == "READ COMMITTED" else 10)
    assert broken(pay, f'{{"amount": {seen}}}') == []
    pay.execute("ROLLBACK")


def test_a_privilege_that_the_owner_loses_stops_the_rule(own_roles, pay):
    pay.execute("""
        CREATE ROLE rules_lifetime_owner;
        GRANT EXECUTE ON FUNCTION vso.register TO rules_lifetime_owner;
        GRANT SELECT ON spent TO rules_lifetime_owner;
        SET ROLE rules_lifetime_owner;
        SELECT vso.register('own', '{}'), vso.add_rule('own', 'r', 'NOT EXISTS (TABLE spent)');
        RESET ROLE""")
    query = "SELECT ok FROM vso.validate('own', '{}')"
    assert pay.execute(query).fetchone()[0]
    pay.execute("REVOKE SELECT ON spent FROM rules_lifetime_owner")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match='vso rule "r"'):
        pay.execute(query)


@pytest.mark.keeps_caches
def test_many_calls_in_one_transaction_take_no_memory_and_no_transaction_id(pay):
    deploy(pay)
    pay.execute("""
        CREATE FUNCTION half(numeric) RETURNS numeric LANGUAGE plpgsql
            AS 'BEGIN RETURN $1 / 2; END';
        CREATE FUNCTION rows() RETURNS bigint LANGUAGE sql STABLE
            RETURN (SELECT count(*) FROM spent);
        SELECT vso.add_rule('pay', 'calls', 'half(doc.amount) > rows()'),
               vso.add_rule('pay', 'raises', 'half(doc.amount) / (doc.id - 1) > 0')""")
    calls = """SELECT count(*) FROM generate_series(1, 1000) g,
               vso.validate('pay', %s::jsonb || jsonb_build_object('amount', g), '{"tenant": 1}')"""
    used = "SELECT sum(used_bytes) FROM pg_backend_memory_contexts"

    with pay.transaction():
        sizes = []
        for _ in range(3):
            pay.execute(calls, [BAD], prepare=False)
            sizes.append(pay.execute(used, prepare=False).fetchone()[0])
        assert sizes[2] - sizes[1] < 8000
        assert pay.execute("SELECT pg_current_xact_id_if_assigned()").fetchone()[0] is None
