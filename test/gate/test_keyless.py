"""An admission that uses nothing up can be taken back, and equal rows are separate requests."""

import pytest
from psycopg import errors

ONE, TWO, BAD = """'{"n": 1}'""", """'{"n": 2}'""", """'{"n": 0}'"""
COLUMNS = "id int PRIMARY KEY, body jsonb, doc jsonb"
MERGE = f"""MERGE INTO t USING unnest('{{2, 1, 3}}'::int[]) i ON id = i
            WHEN MATCHED THEN UPDATE SET body = {TWO}
            WHEN NOT MATCHED THEN INSERT VALUES (i, {TWO})"""
UPSERT = f"""INSERT INTO t SELECT i, {TWO} FROM generate_series(1, 3) i
             ON CONFLICT (id) DO UPDATE SET body = excluded.body"""


@pytest.fixture(params=["reject", "warn"])
def mode(request):
    return f"mode => '{request.param}', doc_column => 'doc'"


@pytest.mark.parametrize("partitioned", [False, True])
def test_only_written_rows_stay_accepted(shop, mode, partitioned):
    shop.guard(mode, COLUMNS, partitioned, keyed=False)
    insert = f"INSERT INTO t VALUES (1, {ONE}), (101, {TWO}), (%d, {ONE}) ON CONFLICT (id) DO "
    for number, (action, accepted) in enumerate(
        [
            ("NOTHING", 3),
            ("NOTHING", 4),
            ("UPDATE SET body = excluded.body WHERE t.body <> excluded.body", 5),
            ("UPDATE SET id = t.id", 8),
            ("""UPDATE SET body = excluded.body || '{"n": 7}'""", 11),
        ]
    ):
        shop.run(insert % (number + 2) + action)
        assert shop.acceptances() == accepted
    assert shop.column("SELECT doc->'n' FROM t ORDER BY id") == [7, 1, 1, 1, 1, 1, 7]


@pytest.mark.parametrize("partitioned", [False, True])
@pytest.mark.parametrize(
    "statement",
    [
        f"DO $$ BEGIN {MERGE}; END $$",
        f"EXPLAIN ANALYZE {MERGE}",
        f"""WITH new AS (INSERT INTO t VALUES (2, {TWO}), (3, {TWO}) RETURNING id)
            UPDATE t SET body = {TWO} WHERE id < (SELECT min(id) FROM new)""",
        f"""CREATE TABLE src (LIKE t); INSERT INTO src VALUES (2, {TWO}), (3, {TWO});
            WITH new AS (INSERT INTO t TABLE src RETURNING id)
            UPDATE t SET body = {TWO} WHERE id < (SELECT * FROM new LIMIT 1)""",
        f"""CREATE TABLE src (LIKE t); INSERT INTO src SELECT generate_series(1, 3), {TWO};
            INSERT INTO t TABLE src ON CONFLICT (id) DO UPDATE SET body = excluded.body""",
        f"""CREATE TABLE src (i int);
            CREATE FUNCTION f() RETURNS int LANGUAGE sql AS $$ {UPSERT} RETURNING 1 $$;
            MERGE INTO src USING f() ON false WHEN NOT MATCHED THEN INSERT VALUES (1)""",
    ],
    ids=["nested merge", "explain", "with", "paused with", "upsert", "upsert in merge"],
)
def test_each_written_row_is_admitted_once(shop, statement, partitioned):
    shop.guard("doc_column => 'doc'", COLUMNS, partitioned, keyed=False)
    shop.run(f"INSERT INTO t VALUES (1, {ONE})")
    shop.run("SET enable_hashjoin = off; SET enable_mergejoin = off")
    shop.run(statement)
    assert shop.column("SELECT doc FROM t") == [{"n": 2}] * 3
    assert shop.acceptances() == 4


def test_savepoints_within_a_statement(shop, mode):
    shop.guard(mode, COLUMNS, keyed=False)
    shop.add_trigger(
        "echo",
        f"""IF NEW.id < 10 THEN
                BEGIN INSERT INTO t VALUES (NEW.id + 10, {ONE}); RAISE 'no';
                EXCEPTION WHEN raise_exception THEN NULL; END;
                BEGIN INSERT INTO t VALUES (20, {ONE}) ON CONFLICT DO NOTHING;
                EXCEPTION WHEN raise_exception THEN NULL; END;
            END IF; RETURN NULL;""",
        "AFTER INSERT",
    )
    shop.run(f"BEGIN; INSERT INTO t VALUES (1, {ONE}), (2, {TWO}), (3, {ONE})")
    assert shop.column("SELECT id FROM t ORDER BY 1") == [1, 2, 3, 20]
    assert shop.acceptances() == 4


def test_an_unchecked_row_still_fails(shop):
    shop.guard(columns=COLUMNS, keyed=False)
    shop.add_trigger("~~late", f"IF NEW.id = 2 THEN NEW.body = {BAD}; END IF; RETURN NEW;")
    with pytest.raises(errors.TriggeredDataChangeViolation, match="did not check"):
        shop.run(f"INSERT INTO t VALUES (1, {ONE}), (2, {ONE}), (3, {ONE})")


def test_a_spent_version_still_needs_its_row(shop):
    shop.run("""CREATE TABLE r (id int PRIMARY KEY, v int); INSERT INTO r VALUES (1, 1), (2, 1);
                SELECT vso.add_resource('note', 'r', 'r', '{"id": "doc.n"}', 'v', '1')""")
    shop.guard(columns=COLUMNS, keyed=False)
    shop.run(f"INSERT INTO t VALUES (1, {ONE})")
    with pytest.raises(errors.TriggeredDataChangeViolation, match="was not written"):
        shop.run(f"INSERT INTO t VALUES (1, {TWO}) ON CONFLICT DO NOTHING")
    assert shop.column("SELECT v FROM r ORDER BY id") == [2, 1]


def test_a_row_that_is_moved_or_released_must_arrive(shop):
    shop.guard("mode => 'quarantine'", COLUMNS, partitioned=True, keyed=False)
    shop.run(f"INSERT INTO t VALUES (1, {ONE}), (2, {BAD})")
    shop.add_trigger("~~late", "RETURN NULL;", "BEFORE INSERT")
    for sql in [
        f"UPDATE t SET id = 101, body = {TWO}",
        f"SELECT vso.release(id, {TWO}) FROM vso.quarantine",
    ]:
        with pytest.raises(errors.TriggeredDataChangeViolation, match="was not written"):
            shop.run(sql)
