"""What is stored was checked, what is admitted is stored, and no row is lost."""

import psycopg
import pytest
from psycopg import errors

ONE, TWO, BAD = """'{"n": 1}'""", """'{"n": 2}'""", """'{"n": 0}'"""
UNIQUE_ID = "id int PRIMARY KEY, k text, body jsonb, memo text"
ENFORCING = ["", "on_duplicate => 'skip'", "mode => 'quarantine'"]


def test_one_bad_row_fails_the_statement_and_only_its_rejection_is_kept(shop):
    shop.guard()
    with pytest.raises(errors.CheckViolation, match="^schema_violation"):
        shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE}), (2, 'b', {BAD})")
    with pytest.raises(errors.CheckViolation, match="^rule_violation"):
        shop.copy([(1, "a", '{"n": 1}'), (2, "c", '{"n": 1000}')])
    shop.assert_balanced()
    assert shop.column("SELECT key FROM vso.audit ORDER BY at") == ["b", "c"]
    shop.copy([(1, "a", '{"n": 1}'), (2, "b", '{"n": 2}')])
    shop.assert_balanced("a", "b")


@pytest.mark.parametrize("options", ENFORCING)
def test_update_is_free_unless_it_changes_a_guarded_column(shop, options):
    shop.guard(options)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE})")
    shop.run("UPDATE t SET memo = 'x', body = body, k = k")
    shop.assert_balanced("a")
    with pytest.raises(errors.UniqueViolation, match="^key_conflict"):
        shop.run(f"UPDATE t SET body = {TWO}")
    with pytest.raises(errors.CheckViolation):
        shop.run(f"UPDATE t SET k = 'b', body = {BAD}")
    with pytest.raises(errors.CheckViolation, match="^no_output"):
        shop.run("UPDATE t SET k = 'b', body = NULL")
    shop.run(f"UPDATE t SET k = 'b', body = {TWO}")
    assert shop.books() == (["b"], ["a", "b"], ["a", "b"])


def test_update_of_a_toasted_row_is_free(shop):
    shop.guard(columns="id int, k text, body text, memo text")
    shop.run("ALTER TABLE t ALTER body SET STORAGE EXTERNAL")
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE} || repeat(' ', 100000))")
    shop.run("UPDATE t SET memo = 'x'")
    shop.run("UPDATE t SET body = body || ''")
    shop.assert_balanced("a")


@pytest.mark.parametrize("options", ENFORCING)
def test_do_nothing_cannot_use_up_a_key(shop, options):
    shop.guard(options, UNIQUE_ID)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE}) ON CONFLICT DO NOTHING")
    with pytest.raises(errors.TriggeredDataChangeViolation, match="was not written"):
        shop.run(f"INSERT INTO t VALUES (1, 'b', {TWO}) ON CONFLICT DO NOTHING")
    shop.assert_balanced("a")


def test_replays_are_skipped_on_request(shop):
    shop.guard("on_duplicate => 'skip'", UNIQUE_ID)
    insert = (
        f"INSERT INTO t VALUES (1, 'a', {ONE}), (1, 'a', '{{\"n\": 1.0}}') ON CONFLICT DO NOTHING"
    )
    assert [shop.run(insert).rowcount for _ in range(2)] == [1, 0]
    with pytest.raises(errors.UniqueViolation, match="^key_conflict"):
        shop.run(f"INSERT INTO t VALUES (2, 'a', {TWO})")
    shop.assert_balanced("a")


@pytest.mark.parametrize("partitioned", [False, True])
@pytest.mark.parametrize("options", [*ENFORCING, "doc_column => 'doc'"])
def test_upsert_admits_once(shop, options, partitioned):
    shop.guard(options, UNIQUE_ID + ", doc jsonb", partitioned)
    shop.run(f"INSERT INTO t VALUES (101, 'a', {ONE})")
    upsert = (
        f"INSERT INTO t VALUES (101, 'b', {TWO}), (2, 'c', {TWO}) ON CONFLICT (id) DO UPDATE SET "
    )
    for partial in ["memo = 'x'", "k = 'z', body = excluded.body"]:
        with pytest.raises(errors.TriggeredDataChangeViolation):
            shop.run(upsert + partial)
    with pytest.raises(errors.TriggeredDataChangeViolation):
        shop.run(upsert + "k = excluded.k, body = excluded.body WHERE false")
    shop.assert_balanced("a")
    shop.run(upsert + "k = excluded.k, body = excluded.body")
    assert shop.books() == (["b", "c"], ["a", "b", "c"], ["a", "b", "c"])
    if "doc_column" in options:
        assert shop.column("SELECT doc FROM t") == [{"n": 2}] * 2


def test_merge(shop):
    shop.guard(columns=UNIQUE_ID)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE}), (2, 'b', {ONE})")
    merge = """MERGE INTO t USING (VALUES {}) s (id, k, body) ON t.id = s.id
               WHEN MATCHED AND s.k IS NULL THEN UPDATE SET memo = 'touched'
               WHEN MATCHED THEN UPDATE SET k = s.k, body = s.body::jsonb
               WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.k, s.body::jsonb)"""
    with pytest.raises((errors.UniqueViolation, errors.TriggeredDataChangeViolation)):
        shop.run(merge.format(f"(3, 'c', {TWO}), (1, 'c', {TWO})"))
    with pytest.raises(errors.CheckViolation):
        shop.run(merge.format(f"(1, 'c', {BAD})"))
    shop.run(merge.format(f"(3, 'c', {TWO}), (1, 'd', {TWO}), (2, NULL, NULL)"))
    assert shop.books() == (["b", "c", "d"], list("abcd"), list("abcd"))


@pytest.mark.parametrize("options", [*ENFORCING, "doc_column => 'doc'"])
def test_rows_move_between_partitions(shop, options):
    shop.guard(options, "id int, k text, body jsonb, doc jsonb", partitioned=True)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE}), (2, 'b', {ONE})")
    shop.run(f"INSERT INTO t_high (id, k, body) VALUES (103, 'c', {ONE})")
    shop.run("UPDATE t SET id = (id + 100) % 200")
    shop.assert_balanced("a", "b", "c")
    with pytest.raises(errors.CheckViolation):
        shop.run(f"UPDATE t SET id = 1, k = 'd', body = {BAD} WHERE k = 'a'")
    shop.run(f"UPDATE t SET id = 1, k = 'd', body = {TWO} WHERE k = 'a'")
    assert shop.books() == (["b", "c", "d"], list("abcd"), list("abcd"))
    assert shop.value("SELECT count(*) FROM vso.quarantine") == 0


def test_a_moving_row_that_a_trigger_spoils_is_not_quarantined(shop):
    shop.guard("mode => 'quarantine'", partitioned=True)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE})")
    shop.add_trigger("spoil", f"NEW.body = {BAD}; RETURN NEW;", "BEFORE INSERT", "t_high")
    with pytest.raises(errors.CheckViolation):
        shop.run("UPDATE t SET id = 101")
    shop.assert_balanced("a")


def test_a_row_that_moves_into_a_guarded_partition_is_judged(shop):
    shop.guard(partitioned=True)
    shop.run("SELECT vso.detach('t', 'body')")
    with pytest.raises(errors.FeatureNotSupported):
        shop.run("SELECT vso.attach('t_high', 'body', 'note', 'quarantine', key_column => 'k')")
    shop.run("SELECT vso.attach('t_high', 'body', 'note', key_column => 'k')")
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE}), (2, 'b', {BAD})")
    with pytest.raises(errors.CheckViolation):
        shop.run("UPDATE t SET id = id + 100")
    shop.run("UPDATE t SET id = id + 100 WHERE k = 'a'")
    assert shop.books() == (["a", "b"], ["a"], ["a"])


def test_savepoints_and_exception_blocks(shop):
    shop.guard(columns=UNIQUE_ID)
    with shop.db.transaction():
        shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE})")
        with shop.db.transaction(force_rollback=True):
            shop.run(f"INSERT INTO t VALUES (2, 'b', {ONE})")
        shop.run(f"""DO $$ BEGIN
            FOR i IN 1..3 LOOP
                BEGIN
                    INSERT INTO t VALUES (i, 'c' || i, {ONE});
                EXCEPTION WHEN unique_violation THEN
                    BEGIN
                        INSERT INTO t VALUES (i, 'd', {ONE}) ON CONFLICT DO NOTHING;
                    EXCEPTION WHEN triggered_data_change_violation THEN NULL;
                    END;
                END;
            END LOOP; END $$""")
        shop.run(f"INSERT INTO t VALUES (4, 'b', {TWO})")
    shop.assert_balanced("a", "b", "c2", "c3")


@pytest.mark.parametrize(("ending", "keys"), [("COMMIT", ["a"]), ("ROLLBACK", [])])
def test_prepared_transaction(shop, ending, keys):
    shop.guard()
    name = shop.value("SELECT current_database()")
    shop.run(f"BEGIN; INSERT INTO t VALUES (1, 'a', {ONE}); PREPARE TRANSACTION '{name}'")
    shop.assert_balanced()
    shop.run(f"{ending} PREPARED '{name}'")
    shop.assert_balanced(*keys)


def test_an_earlier_trigger_is_checked(shop):
    shop.guard()
    shop.add_trigger("zzz", f"IF NEW.memo = 'spoil' THEN NEW.body = {BAD}; END IF; RETURN NEW;")
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE})")
    with pytest.raises(errors.CheckViolation):
        shop.run("UPDATE t SET memo = 'spoil'")
    shop.assert_balanced("a")


@pytest.mark.parametrize("partitioned", [False, True])
@pytest.mark.parametrize("body", [f"NEW.body = {BAD}; RETURN NEW;", "NEW.k = 'z'; RETURN NEW;"])
def test_a_later_trigger_cannot_change_the_row(shop, body, partitioned):
    shop.guard(partitioned=partitioned)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE})")
    shop.add_trigger("~~late", body)
    table = "t_low" if partitioned else "t"
    for sql in [f"INSERT INTO {table} VALUES (2, 'b', {ONE})", f"UPDATE {table} SET memo = 'x'"]:
        with pytest.raises(errors.TriggeredDataChangeViolation, match="did not check"):
            shop.run(sql)
    with pytest.raises(errors.TriggeredDataChangeViolation):
        shop.copy([(2, "b", '{"n": 1}')])
    shop.assert_balanced("a")


def test_a_later_trigger_cannot_drop_the_row_even_in_a_new_backend(shop, connect):
    shop.guard()
    shop.add_trigger("~~late", "RETURN NULL;")
    with pytest.raises(errors.TriggeredDataChangeViolation, match="was not written"):
        connect().execute(f"INSERT INTO t VALUES (1, 'a', {ONE})")
    copying = connect().cursor().copy("COPY t (k, body) FROM STDIN")
    with pytest.raises(errors.TriggeredDataChangeViolation), copying as copy:
        copy.write_row(("a", '{"n": 1}'))
    shop.assert_balanced()


def test_nested_statements_and_cascades(shop):
    shop.run("CREATE TABLE parent (k text PRIMARY KEY); INSERT INTO parent VALUES ('a'), ('a+')")
    shop.guard(columns="id int, k text REFERENCES parent ON UPDATE CASCADE, body jsonb")
    echo = (
        "IF NEW.id = 1 THEN INSERT INTO t VALUES (2, NEW.k || '+', NEW.body); END IF; RETURN NULL;"
    )
    shop.add_trigger("echo", echo, "AFTER INSERT")
    shop.run(f"WITH w AS (INSERT INTO t VALUES (1, 'a', {ONE})) SELECT 1")
    shop.assert_balanced("a", "a+")
    shop.run("UPDATE parent SET k = 'b' || k")
    assert shop.books()[:2] == (["ba", "ba+"], ["a", "a+", "ba", "ba+"])


def test_row_security_refusal_uses_no_key(shop):
    shop.guard()
    shop.run("""CREATE ROLE promise_writer; GRANT INSERT ON t TO promise_writer;
                ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t WITH CHECK (id < 10);
                SELECT vso.grant('note', 'promise_writer', 'admit'); SET ROLE promise_writer""")
    with pytest.raises(errors.InsufficientPrivilege, match="row-level"):
        shop.run(f"INSERT INTO t VALUES (10, 'a', {ONE})")
    shop.run(f"INSERT INTO t VALUES (1, 'a', {TWO}); RESET ROLE")
    shop.assert_balanced("a")
    assert shop.value("SELECT role FROM vso.audit") == "promise_writer"


def test_columns_can_be_renamed_but_not_dropped_or_retyped(shop):
    shop.run("SELECT vso.add_rule('note', 'm', $$ctx->>'memo' = 'hi'$$, kind => 'authorize')")
    shop.guard("context_columns => '{memo}'", partitioned=True)
    shop.run("ALTER TABLE t RENAME body TO payload; ALTER TABLE t RENAME memo TO body")
    shop.run(f"INSERT INTO t VALUES (101, 'a', {ONE}, 'hi')")
    with pytest.raises(errors.CheckViolation):
        shop.run(f"INSERT INTO t VALUES (101, 'b', {BAD}, 'hi')")
    assert shop.rows("SELECT column_name, context_columns, in_force FROM vso.guards") == [
        ("payload", ["body"], True)
    ]
    for change in ["DROP payload", "DROP k", "ALTER payload TYPE text"]:
        with pytest.raises(psycopg.Error, match="depend|trigger"):
            shop.run(f"ALTER TABLE t {change}")

    shop.run("ALTER TABLE t DROP body CASCADE")
    assert shop.value("SELECT in_force FROM vso.guards") is False
    with pytest.raises(errors.InvalidObjectDefinition):
        shop.run(f"INSERT INTO t VALUES (1, 'b', {ONE})")


def test_moves_across_levels_with_foreign_keys_and_transition_tables(shop):
    shop.run("""
        CREATE TABLE t (id int PRIMARY KEY, k text, body text, doc jsonb) PARTITION BY RANGE (id);
        CREATE TABLE t_low PARTITION OF t FOR VALUES FROM (0) TO (100);
        CREATE TABLE t_rest PARTITION OF t DEFAULT PARTITION BY HASH (id);
        CREATE TABLE t_0 PARTITION OF t_rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE t_1 PARTITION OF t_rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        CREATE TABLE child (id int REFERENCES t ON UPDATE CASCADE DEFERRABLE INITIALLY DEFERRED);
        CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM FROM changed; RETURN NULL; END';
        CREATE TRIGGER look AFTER UPDATE ON t REFERENCING NEW TABLE changed EXECUTE FUNCTION look();
        SELECT vso.attach('t', 'body', 'note', 'quarantine', key_column => 'k',
                          doc_column => 'doc')""")
    shop.run(f"""INSERT INTO t SELECT i, i, {ONE} || repeat(' ', 9000) FROM generate_series(1, 9) i;
                 INSERT INTO child SELECT id FROM t""")
    shop.run("UPDATE t SET id = id + 100")
    shop.run("UPDATE t SET id = id + 1000")
    shop.assert_balanced(*"123456789")
    shop.run(f"""MERGE INTO t USING generate_series(1105, 1110) i ON id = i
                 WHEN MATCHED AND i < 1108 THEN UPDATE SET id = i - 1100
                 WHEN MATCHED THEN UPDATE SET id = i - 1100, k = i, body = {TWO}
                 WHEN NOT MATCHED THEN INSERT VALUES (i, i, {BAD})""")
    assert shop.column("SELECT doc->'n' FROM t JOIN child USING (id) ORDER BY id") == [
        *(1, 1, 1, 2, 2),
        *(1, 1, 1, 1),
    ]
    assert (shop.acceptances(), shop.column("SELECT key FROM vso.quarantine")) == (11, ["1110"])


def test_a_move_that_a_delete_trigger_stops_uses_no_key(shop):
    shop.guard("mode => 'quarantine'", partitioned=True)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE})")
    shop.add_trigger("keep", "RETURN NULL;", "BEFORE DELETE")
    assert shop.run("UPDATE t SET id = 101").rowcount == 0
    with pytest.raises(errors.TriggeredDataChangeViolation, match="was not written"):
        shop.run("UPDATE t SET id = 101, k = 'b'")
    shop.assert_balanced("a")


@pytest.mark.parametrize("options", ENFORCING[1:])
@pytest.mark.parametrize("change", ["", ", k = 'b', body = '0'"])
def test_a_row_that_moves_out_of_an_unguarded_partition_is_not_lost(shop, options, change):
    shop.guard(options, partitioned=True)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE}); ALTER TABLE t_low DISABLE TRIGGER USER")
    with pytest.raises(errors.IntegrityError):
        shop.run(f"UPDATE t SET id = 101 {change}")
    shop.assert_balanced("a")


def test_rules_see_the_statements_earlier_rows(shop):
    shop.guard("mode => 'quarantine'", partitioned=True)
    shop.run("""SELECT vso.add_rule('note', 'budget',
                    $$doc.n + (SELECT coalesce(sum((body->'n')::int), 0) FROM t) <= 5$$)""")
    shop.run(f"INSERT INTO t SELECT i * 50, i, {TWO} FROM generate_series(1, 3) i")
    shop.copy([(1, "a", '{"n": 1}'), (101, "b", '{"n": 1}')])
    shop.assert_balanced("1", "2", "a")


def test_a_procedure_that_commits(shop):
    shop.guard("mode => 'quarantine'")
    shop.run(f"""DO $$ DECLARE r record; BEGIN
        FOR r IN SELECT i FROM generate_series(1, 4) i LOOP
            INSERT INTO t VALUES (r.i, r.i, {ONE}), (r.i, 'bad', {BAD});
            IF r.i % 2 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
        END LOOP; END $$""")
    shop.assert_balanced("2", "4")
    assert shop.value("SELECT count(*) FROM vso.quarantine") == 2


def test_a_statement_that_failed_in_a_function_does_not_put_off_later_checks(shop):
    shop.guard(columns=UNIQUE_ID)
    shop.run("""CREATE FUNCTION put(id int, k text, body jsonb) RETURNS int LANGUAGE sql
                AS 'INSERT INTO t VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING 1'""")
    shop.run(f"""DO $$ DECLARE x int; BEGIN
        x := put(1, 'a', {ONE});
        BEGIN x := put(2, 'b', {BAD}); EXCEPTION WHEN check_violation THEN NULL; END;
        BEGIN x := put(1, 'c', {ONE});
        EXCEPTION WHEN triggered_data_change_violation THEN NULL; END;
        x := put(4, 'd', {ONE});
        END $$""")
    shop.assert_balanced("a", "d")


def test_each_copy_gives_its_own_notice_as_it_ends(shop):
    shop.guard("mode => 'quarantine'")
    shop.run("CREATE TABLE bad (LIKE t); INSERT INTO bad VALUES (1, 'b', '0')")
    path = shop.value("SELECT current_setting('data_directory') || '/' || current_database()")
    shop.run(f"COPY bad TO '{path}'")
    shop.run(f"BEGIN; INSERT INTO t VALUES (1, 'a', {ONE})")
    shop.db.execute(f"COPY t FROM '{path}'", prepare=True)
    assert shop.notices == ["rows quarantined: 1, duplicates skipped: 0"]
    shop.run("COMMIT")
