"""A guard in warn mode audits what it would have done, and fails no write."""

import pytest
from psycopg import errors

from under import sized

ONE, TWO, BAD = """'{"n": 1}'""", """'{"n": 2}'""", """'{"n": 0}'"""
UNIQUE_ID = "id int PRIMARY KEY, k text, body jsonb, memo text"


def test_warn_writes_every_row_and_claims_nothing(shop):
    shop.guard("mode => 'warn'", UNIQUE_ID)
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE}), (2, 'b', {BAD}), (3, 'c', '{{\"n\": 100}}')")
    shop.run(f"INSERT INTO t VALUES (1, 'd', {ONE}) ON CONFLICT DO NOTHING")
    shop.run(f"UPDATE t SET body = {BAD} WHERE id = 1")
    assert shop.books() == (["a", "b", "c"], [], ["a"])
    assert shop.rows("SELECT key, failure FROM vso.audit WHERE NOT ok ORDER BY at") == [
        ("b", "schema_violation"),
        ("c", "confirmation_required"),
        ("a", "schema_violation"),
    ]
    assert shop.value("SELECT count(*) FROM vso.confirmations") == 0


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("SELECT vso.revoke('note', 'trial_writer', 'admit')", "permission denied"),
        ("SELECT vso.revoke('note', 'trial_writer', 'delegate')", "permission denied"),
        ("SELECT vso.drop_contract('note')", "does not exist"),
        ("DROP TABLE limits CASCADE", "rule"),
        ('DROP TRIGGER "~vso1_body_after" ON t', "no AFTER trigger"),
        ('DROP TRIGGER "~vso1_body_before" ON t', "no BEFORE trigger"),
    ],
)
def test_a_trial_that_cannot_run_warns_once_and_writes_the_rows(shop, change, reason):
    shop.guard("mode => 'warn', principal_column => 'memo'")
    shop.run("""CREATE ROLE trial_writer; GRANT ALL ON t TO trial_writer; CREATE TABLE limits ();
                SELECT vso.grant('note', 'trial_writer', 'admit, delegate');
                SELECT vso.add_rule('note', 'free', 'NOT EXISTS (TABLE limits)')""")
    shop.run(f"{change}; SET ROLE trial_writer")
    shop.notices.clear()
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE}, 'ada'), (2, 'b', {BAD}, 'ada')")
    assert [reason in notice for notice in shop.notices] == [True]
    shop.run(f"UPDATE t SET body = {TWO}; RESET ROLE")
    assert shop.column("SELECT body FROM t") == [{"n": 2}] * 2
    assert shop.acceptances() == 0


def test_a_trial_can_be_cancelled(shop):
    shop.guard("mode => 'warn'")
    shop.run("SELECT vso.add_rule('note', 'slow', 'pg_sleep(60) IS NOT NULL')")
    with pytest.raises(errors.QueryCanceled):
        shop.run(f"SET statement_timeout = 50; INSERT INTO t VALUES (1, 'a', {ONE})")


def test_a_trial_uses_no_subtransaction_ids(shop):
    shop.guard("mode => 'warn'")
    first = shop.value("SELECT txid_current()")
    rows = sized(1000, slow=200)
    shop.run(f"INSERT INTO t SELECT i, i, {ONE} FROM generate_series(1, {rows}) i")
    assert shop.value("SELECT txid_current()") - first < 100
    assert shop.acceptances() == rows


def test_a_trial_leaves_the_doc_column_to_the_enforcing_guard(shop):
    shop.guard("doc_column => 'doc'", UNIQUE_ID + ", doc jsonb NOT NULL")
    shop.run("""SELECT vso.register('strict', '{"required": ["other"]}')""")
    trial = """SELECT vso.attach('t', 'body', %s, 'warn', context_columns => '{memo}',
                                 key_column => 'k', doc_column => 'doc')"""
    shop.run(trial, ["strict"])
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE})")
    shop.run("UPDATE t SET memo = 'x'")
    assert shop.column("SELECT doc FROM t") == [{"n": 1}]

    # In place of that guard, it would have nothing to put there for a rejected row.
    with pytest.raises(errors.InvalidParameterValue, match="NOT NULL"):
        shop.run(trial, ["note"])


def test_a_trial_sees_the_statements_earlier_rows(shop):
    shop.guard("mode => 'warn'")
    shop.run("SELECT vso.add_rule('note', 'once', 'NOT EXISTS (SELECT FROM t WHERE body = doc)')")
    shop.run(f"INSERT INTO t VALUES (1, 'a', {ONE}), (2, 'b', {ONE})")
    assert shop.column("SELECT failure FROM vso.audit ORDER BY at") == [None, "rule_violation"]
