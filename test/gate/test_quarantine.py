"""Rows that are set aside, and what becomes of them."""

import json

import pytest
from psycopg import errors

from under import sized

QUARANTINE = "mode => 'quarantine'"
ONE, BAD, LARGE = """'{"n": 1}'""", """'{"n": 0}'""", """'{"n": 100}'"""
RELEASE = (
    "SELECT v.failure FROM vso.quarantine q, vso.release(q.id, %s::text) v WHERE q.state = 'open'"
)


def states(shop):
    return shop.rows("SELECT key, state FROM vso.quarantine ORDER BY at")


def test_one_bad_row_in_a_large_copy_costs_only_that_row(shop):
    shop.guard(QUARANTINE, "id int, k text, body text")
    count = sized(500_000, slow=100)
    bad = count // 2
    with shop.db.cursor().copy("COPY t FROM STDIN") as copy:
        copy.write("".join(f'{i}\t{i}\t{{"n": {"1" if i != bad else ""}}}\n' for i in range(count)))
    assert shop.value("SELECT count(*) FROM t") == count - 1
    assert shop.rows("SELECT key, failure, next, row_data FROM vso.quarantine") == [
        (str(bad), "malformed_json", "retry", {"id": str(bad), "k": str(bad), "body": '{"n": }'})
    ]
    assert shop.notices == ["rows quarantined: 1, duplicates skipped: 0"]


def test_every_kind_of_bad_row_is_set_aside(shop):
    options = "principal_column => 'p', attempt_column => 'a', contract_version_column => 'v'"
    shop.guard(f"{QUARANTINE}, {options}", "k text, body text, p text, a bigint, v bigint")
    good = '{"n": 1}'
    cases = [
        (("ok", good, None, None, None), None),
        (("ok", good, None, None, None), None),
        (("ok", '{"n": 2}', None, 1, 1), "key_conflict"),
        ((None, good, None, 1, 1), "missing_key"),
        (("", good, None, 1, 1), "missing_key"),
        (("k" * 5000, good, None, 1, 1), "missing_key"),
        (("a", good, "p" * 5000, 1, 1), "unauthorized"),
        (("b", good, None, -1, 2), "schema_version_mismatch"),
        (("c", good, None, 2**40, -(2**40)), "schema_version_mismatch"),
        (("d", None, None, 1, 1), "no_output"),
        (("e", '{"n": "\\u0000"}', None, 1, 1), "unstorable"),
        (("f", '{"n": 1, "n": 1}', None, 1, 1), "duplicate_property"),
        (("g", "[" * 1000, None, 1, 1), "limit_exceeded"),
    ]
    shop.copy([row for row, _ in cases], "k, body, p, a, v")
    assert shop.column("SELECT failure FROM vso.quarantine ORDER BY at") == [
        f for _, f in cases if f
    ]
    assert shop.notices == ["rows quarantined: 11, duplicates skipped: 1"]
    shop.assert_balanced("ok")


def test_quarantine_rolls_back_with_its_transaction(shop):
    shop.guard(QUARANTINE)
    with shop.db.transaction(force_rollback=True):
        shop.run(f"INSERT INTO t VALUES (1, 'a', {BAD})")
    assert states(shop) == []
    assert shop.column("SELECT failure FROM vso.audit") == ["schema_violation"]


def test_release_runs_the_gates_again(shop):
    shop.guard(QUARANTINE)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {BAD}, 'memo')")
    assert shop.value(RELEASE, [None]) == "schema_violation"
    assert shop.value(RELEASE, ['{"n": 1000}']) == "rule_violation"
    assert shop.rows("SELECT state, failure FROM vso.quarantine") == [("open", "schema_violation")]
    assert shop.value("SELECT ok FROM vso.quarantine q, vso.release(q.id, %s::jsonb)", ['{"n": 5}'])
    assert shop.rows("TABLE t") == [(1, "a", {"n": 5}, "memo")]
    assert states(shop) == [("a", "released")]
    with pytest.raises(errors.ObjectNotInPrerequisiteState, match="already released"):
        shop.run("SELECT vso.release(id) FROM vso.quarantine")
    shop.assert_balanced("a")


def test_release_restores_each_column_whatever_the_settings(shop):
    columns = """id int GENERATED ALWAYS AS IDENTITY, k text, body jsonb, j json, nul jsonb,
                 none jsonb, a int[], d date, i interval, f float8, b bytea, m money, r regclass,
                 big jsonb, twice int GENERATED ALWAYS AS (id * 2) STORED"""
    shop.guard(QUARANTINE, columns)
    shop.run("CREATE TABLE expected (LIKE t INCLUDING ALL)")
    shop.run(
        "SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET extra_float_digits = -5"
    )
    for table in ["t", "expected"]:
        shop.run(rf"""INSERT INTO {table} VALUES (DEFAULT, 'a', '{{"n": 1000}}',
                      '{{"x": 1, "x": "\u0000"}}', 'null', NULL, '[2:3]={{1,NULL}}', '2027-02-03',
                      '-1 day -2 hours', 1 / 3.0, '\x00ff', 1.5,
                      'expected', '[1e100000, 0.00, 1.50, -1e-9000, "é\n"]')""")
    shop.run("RESET ALL")
    assert shop.value("SELECT length(row_data->>'big') FROM vso.quarantine") < 100
    shop.run("SELECT vso.drop_rule('note', 'small'), vso.drop_rule('note', 'large')")
    assert shop.value(RELEASE, [None]) is None
    assert shop.rows("SELECT t::text FROM t") == shop.rows("SELECT e::text FROM expected e")


def test_release_follows_changes_to_the_table(shop):
    shop.guard(QUARANTINE, "id int, k text, body jsonb, memo text, old text", partitioned=True)
    shop.run(f"INSERT INTO t VALUES (101, 'a', {BAD}, 'memo', 'old')")
    shop.run("""ALTER TABLE t RENAME body TO payload; ALTER TABLE t RENAME memo TO remark;
                ALTER TABLE t DROP old; ALTER TABLE t ADD new int DEFAULT 7;
                ALTER TABLE t RENAME TO u""")
    assert shop.value(RELEASE, ['{"n": 5}']) is None
    assert shop.rows("TABLE u") == [(101, "a", {"n": 5}, "memo", 7)]


def test_release_follows_columns_that_trade_names_or_are_replaced(shop):
    shop.guard(QUARANTINE, "k text, body jsonb, payer text, payee text, n text")
    shop.run(f"INSERT INTO t VALUES ('a', {BAD}, 'ada', 'bo', '7')")
    shop.run("""ALTER TABLE t RENAME payer TO x; ALTER TABLE t RENAME payee TO payer;
                ALTER TABLE t RENAME x TO payee; ALTER TABLE t DROP n, ADD n int""")
    assert shop.value(RELEASE, ['{"n": 5}']) is None
    assert shop.rows("SELECT payee, payer, n FROM t") == [("ada", "bo", 7)]


@pytest.mark.parametrize(
    "change",
    [
        "SELECT vso.detach('t', 'body')",
        "ALTER TABLE t DISABLE TRIGGER USER",
        "SELECT vso.attach('t', 'body', 'note', 'warn', key_column => 'k')",
    ],
)
def test_release_needs_a_guard(shop, change):
    shop.guard(QUARANTINE)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {BAD}); {change}")
    with pytest.raises(errors.ObjectNotInPrerequisiteState, match="no guard"):
        shop.run(RELEASE, [None])
    assert (shop.rows("TABLE t"), states(shop)) == ([], [("a", "open")])


def test_admitting_a_key_closes_its_earlier_rows_for_good(shop):
    shop.guard(QUARANTINE)
    shop.run(f"""INSERT INTO t VALUES (1, 'a', {BAD}), (2, 'b', {BAD}), (3, 'c', {BAD}),
                                      (1, 'a', {ONE}), (1, 'a', {BAD})""")
    discard = "SELECT vso.discard(id) FROM vso.quarantine WHERE key = 'b'"
    assert [shop.value(discard), shop.value(discard)] == [True, False]
    expected = [("a", "superseded"), ("b", "discarded"), ("c", "open"), ("a", "open")]
    assert states(shop) == expected
    shop.run("SELECT vso.prune('note', keys_before => now())")
    assert states(shop) == expected
    assert shop.value("SELECT quarantine FROM vso.prune('note', closed_before => now())") == 2
    assert states(shop) == expected[2:]

    shop.run("DROP TABLE t")
    assert states(shop) == []
    assert shop.value("SELECT quarantine FROM vso.prune('note', closed_before => now())") == 2


def test_approval_then_release_by_the_tables_owner(shop, connect):
    shop.guard(QUARANTINE)
    shop.run("""CREATE ROLE q_writer; CREATE ROLE q_owner; CREATE ROLE q_boss LOGIN;
                ALTER TABLE t OWNER TO q_owner; GRANT INSERT ON t TO q_writer;
                SELECT vso.grant('note', 'q_writer', 'admit'),
                       vso.grant('note', 'q_owner', 'admit'),
                       vso.grant('note', 'q_boss', 'confirm')""")
    shop.run(f"SET ROLE q_writer; INSERT INTO t VALUES (1, 'a', {LARGE})")
    assert states(shop) == []
    shop.run("SET ROLE q_owner")
    row, request = shop.rows("SELECT id, confirmation FROM vso.quarantine")[0]
    assert shop.value(RELEASE, [None]) == "confirmation_required"

    boss = connect(user="q_boss")
    boss.execute("SELECT vso.confirm(%s)", [request])
    for function in ["release", "discard"]:
        with pytest.raises(errors.InsufficientPrivilege):
            boss.execute(f"SELECT vso.{function}(%s)", [row])

    assert shop.value(RELEASE, ['{"n": 101}']) == "confirmation_required"
    assert shop.value(RELEASE, [None]) is None
    shop.run("RESET ROLE")
    assert shop.rows("SELECT role, principal FROM vso.audit WHERE ok") == [("q_owner", "q_writer")]


@pytest.mark.parametrize("partitioned", [False, True])
def test_a_row_that_row_security_forbids_is_not_quarantined(shop, partitioned):
    shop.guard(QUARANTINE, partitioned=partitioned)
    shop.run("""CREATE ROLE q_tenant; GRANT INSERT ON t TO q_tenant;
                CREATE TABLE mine AS SELECT 'q_tenant' AS who, 'x' AS memo;
                GRANT SELECT ON mine TO PUBLIC;
                ALTER TABLE t ENABLE ROW LEVEL SECURITY;
                CREATE POLICY p ON t
                    USING (memo IN (SELECT memo FROM mine WHERE who = current_user));
                SELECT vso.grant('note', 'q_tenant', 'admit'); SET ROLE q_tenant""")
    with pytest.raises(errors.InsufficientPrivilege, match="row-level security"):
        shop.run(f"INSERT INTO t VALUES (101, 'a', {BAD}, 'x'), (101, 'b', {BAD}, 'y')")
    shop.run(f"INSERT INTO t VALUES (101, 'c', {BAD}, 'x'); RESET ROLE")
    assert states(shop) == [("c", "open")]


def batch_line(custom_id, *contents, finish_reason="stop"):
    choices = [
        {"index": i, "finish_reason": finish_reason, "message": {"role": "assistant", "content": c}}
        for i, c in enumerate(contents)
    ]
    body = {"id": "c", "object": "chat.completion", "model": "m", "choices": choices}
    response = {"status_code": 200, "body": body}
    return json.dumps({"id": "b", "custom_id": custom_id, "response": response, "error": None})


@pytest.mark.parametrize("type_name", ["text", "json", "jsonb"])
def test_batch_lines(shop, type_name):
    options = f"{QUARANTINE}, response => true, doc_column => 'doc'"
    shop.guard(options, f"k text PRIMARY KEY, body {type_name}, doc jsonb")
    lines = [
        batch_line("a", '{"n": 1}'),
        batch_line("b", '{"n": 1}', finish_reason="length"),
        batch_line("c", '{"n": 1}', '{"n": 2}'),
    ]
    shop.copy([(line,) for line in lines], "body")
    assert shop.rows("SELECT k, doc FROM t") == [("a", {"n": 1})]
    assert shop.rows("SELECT key, failure FROM vso.quarantine ORDER BY at") == [
        ("b", "truncated"),
        ("c", "ambiguous_output"),
    ]
    assert shop.column("SELECT DISTINCT model FROM vso.audit") == ["m"]


def test_a_batch_line_is_released_into_a_table_with_a_generated_column(shop):
    columns = "k text, body text, size int GENERATED ALWAYS AS (length(k)) STORED"
    shop.guard(f"{QUARANTINE}, response => true", columns)
    shop.copy([(batch_line("a", "{"),)], "body")
    assert shop.value(RELEASE, [batch_line("a", '{"n": 1}')]) is None
    assert shop.rows("SELECT k, size FROM t") == [("a", 1)]


def test_releasing_several_attempts_at_once_writes_the_first(shop):
    shop.guard(QUARANTINE)
    shop.run("SELECT vso.add_rule('note', 'closed', 'doc.n < 0')")
    shop.run(f"""INSERT INTO t VALUES (1, 'a', {ONE}), (1, 'a', {ONE}), (1, 'a', '{{"n": 2}}')""")
    shop.run("SELECT vso.drop_rule('note', 'closed')")
    assert shop.column(
        "SELECT v.failure FROM (SELECT id FROM vso.quarantine ORDER BY at) q, vso.release(q.id) v"
    ) == [None, "duplicate", "key_conflict"]
    assert shop.rows("SELECT state, failure FROM vso.quarantine ORDER BY at") == [
        ("released", "rule_violation"),
        *[("superseded", "rule_violation")] * 2,
    ]

    # Once the key has been pruned, nothing but the row's state stands against a second write.
    shop.run("SELECT vso.prune('note', keys_before => now())")
    with pytest.raises(errors.ObjectNotInPrerequisiteState, match="already superseded"):
        shop.run("SELECT vso.release(id) FROM vso.quarantine WHERE state = 'superseded'")


def test_an_unusable_principal_is_not_released_as_the_writer(shop):
    shop.guard(f"{QUARANTINE}, principal_column => 'memo'")
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE}, '')")
    assert shop.value(RELEASE, [None]) == "unauthorized"


def test_an_approval_holds_whatever_the_settings_of_the_release(shop, connect):
    columns = "k text, body jsonb, at timestamptz, i interval, f float8[], b bytea, r daterange"
    shop.guard(f"{QUARANTINE}, context_columns => '{{at, i, f, b, r}}'", columns)
    shop.run("CREATE ROLE q_boss LOGIN; SELECT vso.grant('note', 'q_boss', 'confirm')")
    shop.run("""SET TimeZone = 'Asia/Tokyo'; SET IntervalStyle = iso_8601; SET DateStyle = German;
                SET extra_float_digits = -5; SET bytea_output = escape""")
    shop.run(f"""INSERT INTO t VALUES ('a', {LARGE}, now(), '1 day', ARRAY[1 / 3.0], 'x',
                                       '[2027-01-02,)'); RESET ALL""")
    request = shop.value("SELECT confirmation FROM vso.quarantine")
    connect(user="q_boss").execute("SELECT vso.confirm(%s)", [request])
    assert shop.value(RELEASE, [None]) is None


@pytest.mark.parametrize(
    ("kind", "contexts"),
    [
        ("json", ["[1]", '"\\u0000"', "1e999999"]),
        ("json[]", ["{1}", r'{"\"\\u0000\""}', "{1e999999}"]),
    ],
    ids=["json", "array"],
)
def test_a_json_context_that_jsonb_cannot_hold_costs_only_its_row(shop, kind, contexts):
    shop.run("""SELECT vso.add_rule('note', 'mine', $$ctx->'c' = '[1]'$$, kind => 'authorize')""")
    shop.guard(f"{QUARANTINE}, context_columns => '{{c}}'", f"k text, body jsonb, c {kind}")
    shop.copy([(key, '{"n": 1}', c) for key, c in zip("abc", contexts, strict=True)], "k, body, c")
    shop.assert_balanced("a")
    assert shop.column("SELECT failure FROM vso.quarantine") == ["rule_error"] * 2
