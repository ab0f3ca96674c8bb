"""The per-backend cache loads what is used, follows transactions, and stays bounded."""

import psycopg
import pytest

CACHED = "SELECT ident FROM pg_backend_memory_contexts WHERE name = 'vso contract' ORDER BY 1"


def cached(db):
    return [row[0] for row in db.execute(CACHED)]


def passes(db, number, contract="limit"):
    query = "SELECT ok FROM vso.validate(%s, %s::text)"
    return db.execute(query, [contract, str(number)]).fetchone()[0]


def set_limit(db, maximum):
    schema = f'{{"maximum": {maximum}}}'
    db.execute("SELECT vso.register('limit', %s, activate => true, allow => 'breaking')", [schema])


@pytest.mark.keeps_caches
def test_a_backend_loads_only_what_it_calls_and_keeps_a_bounded_number(db, connect):
    db.execute("SELECT vso.register('c' || i, '{}') FROM generate_series(1, 1500) i")
    caller = connect()
    assert passes(caller, 1, "c700")
    assert cached(caller) == ["c700"]

    every = "SELECT bool_and(ok) FROM generate_series(1, 1500) i, vso.validate('c' || i, '1')"
    assert caller.execute(every).fetchone() == (True,)
    assert passes(caller, 1, "c1500")
    assert len(cached(caller)) == 1024
    assert "c1" not in cached(caller)
    assert passes(caller, 1, "c1")


@pytest.mark.keeps_caches
def test_large_schemas_are_bounded_by_their_size(db):
    db.execute("""SELECT vso.register('c' || i, json_build_object('const', repeat('x', 10000000)))
                  FROM generate_series(1, 8) i""")
    for i in [*range(1, 9), 8]:
        assert not passes(db, 1, f"c{i}")
    assert 1 < len(cached(db)) <= 64 // 10
    assert "c8" in cached(db)


@pytest.mark.keeps_caches
def test_changes_do_not_make_the_cache_grow(db):
    for maximum in range(50):
        set_limit(db, maximum)
        assert passes(db, maximum)
        assert not passes(db, maximum + 1)
    assert cached(db) == ["limit"]


@pytest.mark.keeps_caches
def test_only_a_change_to_its_own_rules_reloads_a_contract(db, connect):
    set_limit(db, 9)
    define = "CREATE OR REPLACE FUNCTION {}() RETURNS integer IMMUTABLE RETURN {}"
    db.execute(define.format("lowest", 1))
    db.execute("SELECT vso.add_rule('limit', 'enough', 'doc::numeric >= lowest()')")
    caller = connect()
    with caller.transaction():
        for i in range(5):
            assert passes(caller, 1)
            db.execute(define.format(f"unrelated_{i}", 1))
        assert cached(caller) == ["limit"]
        db.execute(define.format("lowest", 2))
        assert not passes(caller, 1)

    db.execute("DROP FUNCTION lowest CASCADE")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
        passes(caller, 5)


@pytest.mark.keeps_caches
def test_rows_that_name_missing_versions_share_an_entry(db):
    set_limit(db, 1)
    db.execute("CREATE TABLE t (payload text, version integer)")
    db.execute("""SELECT vso.attach('t', 'payload', 'limit', mode => 'warn',
                                    contract_version_column => 'version')""")
    db.execute("INSERT INTO t SELECT '1', i FROM generate_series(500, 1, -1) i")
    assert len(cached(db)) <= 3
    audit = db.execute("SELECT version, failure FROM vso.audit ORDER BY 1").fetchall()
    assert audit == [(1, None)] + [(i, "schema_version_mismatch") for i in range(2, 501)]

    set_limit(db, 2)
    db.execute("INSERT INTO t VALUES ('2', 2)")
    assert db.execute("SELECT count(*) FROM vso.audit WHERE ok").fetchone() == (2,)


def test_a_backend_follows_its_own_savepoints_and_rollbacks(db):
    set_limit(db, 1)
    with db.transaction(force_rollback=True):
        set_limit(db, 2)
        with db.transaction(force_rollback=True):
            set_limit(db, 3)
            assert passes(db, 3)
        assert passes(db, 2)
        assert not passes(db, 3)
        db.execute("SELECT vso.register('fleeting', '{}')")
        assert passes(db, 1, "fleeting")
    assert not passes(db, 2)
    with pytest.raises(psycopg.errors.UndefinedObject):
        passes(db, 1, "fleeting")


@pytest.mark.parametrize(("ending", "changed"), [("COMMIT", True), ("ROLLBACK", False)])
def test_a_prepared_deploy_counts_from_its_commit(db, connect, ending, changed):
    set_limit(db, 1)
    other = connect()
    db.execute("BEGIN")
    set_limit(db, 2)
    assert passes(db, 2)
    db.execute("PREPARE TRANSACTION 'deploy'")
    waiting = [passes(db, 2), passes(other, 2)]
    db.execute(f"{ending} PREPARED 'deploy'")
    assert waiting == [False, False]
    assert [passes(db, 2), passes(other, 2)] == [changed, changed]


def test_a_revocation_reaches_an_open_transaction(own_roles, db, connect):
    set_limit(db, 1)
    db.execute("CREATE ROLE cache_caller; SELECT vso.grant('limit', 'cache_caller', 'validate')")
    caller = connect()
    caller.execute("SET ROLE cache_caller; BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert passes(caller, 1)
    db.execute("SELECT vso.revoke('limit', 'cache_caller', 'validate')")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        passes(caller, 1)


def test_a_session_outlives_the_extension(db):
    set_limit(db, 1)
    assert passes(db, 1)
    db.execute("DROP EXTENSION vso CASCADE; CREATE EXTENSION vso")
    set_limit(db, 0)
    assert not passes(db, 1)
