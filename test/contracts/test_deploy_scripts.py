"""Deploy scripts and schema files, as people write, save and rerun them."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

TOP = Path(__file__).resolve().parents[2]
SCHEMA = """{
  "type": "object",
  "properties": {"zürich": {"type": "string", "pattern": "^\\\\d+$"}, "a": {"type": "integer"}}
}"""


def psql(db, *arguments):
    command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", db.info.dbname, *arguments]
    done = subprocess.run(command, cwd=TOP, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def stored_rows(db):
    """Every row that vso keeps, with the transaction that last wrote it."""
    tables = db.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'vso_store'").fetchall()
    rows = {
        name: db.execute(
            f"SELECT xmin::text, t::text FROM vso_store.{name} t ORDER BY 2"
        ).fetchall()
        for (name,) in tables
    }
    made = "SELECT oid, xmin::text FROM pg_proc WHERE pronamespace = 'vso_contracts'::regnamespace"
    return rows, sorted(db.execute(made))


def test_the_fixture_pack_passes_and_can_be_rerun(db):
    printed = psql(db, "-f", "examples/shop.sql", "-f", "examples/fixtures.sql")
    results = db.execute("SELECT name, expected, actual FROM vso.run_fixtures('refund')").fetchall()
    assert [row for row in results if row[1] != row[2]] == []
    assert len(results) == 21 * 5 + 4 + 5 + 1 + 5
    assert re.search(r"\| not +\| error ", printed)
    assert re.search(r"^ error +\| .*(nest|deep|level)", printed, re.M)

    before = stored_rows(db)
    assert psql(db, "-f", "examples/fixtures.sql") == printed
    assert stored_rows(db) == before


DEPLOY = """
    SELECT vso.register('job', '{"properties": {"n": {"type": "integer"}}, "type": "object"}');
    SELECT vso.configure('job', max_attempts => 2, confirmation_ttl => '1 hour');
    SELECT vso.add_rule('job', 'positive', 'doc.n > 0', versions => '1');
    SELECT vso.add_fixture('job', 'one', '{"n": 1}', versions => '1');
    SELECT vso.grant('job', 'public', 'validate, admit');
    SELECT vso.register('job', '{"properties": {"count": {"type": "integer"}}, "type": "object"}',
                        allow => 'breaking');
    SELECT vso.add_rule('job', 'positive', 'doc.count > 0', versions => '[2,)');
    SELECT vso.activate('job', 2);
    SELECT vso.retire('job', 1)"""


def test_a_script_that_has_grown_over_versions_can_be_rerun(db):
    db.execute(DEPLOY)
    before = stored_rows(db)
    db.execute(DEPLOY)
    assert stored_rows(db) == before


def test_a_script_runs_where_backslashes_are_escapes(db):
    db.execute("SET standard_conforming_strings = off")
    db.execute(DEPLOY.replace("job", "sales"))
    assert db.execute("SELECT active_version FROM vso.contracts").fetchone() == (2,)


@pytest.mark.parametrize("one_transaction", [True, False])
def test_replicas_that_all_deploy_at_start_leave_one_history(connect, one_transaction):
    def deploy(db):
        for statement in [DEPLOY] if one_transaction else DEPLOY.split(";"):
            db.execute(statement)

    replicas = [connect() for _ in range(6)]
    with ThreadPoolExecutor(len(replicas)) as pool:
        list(pool.map(deploy, replicas))
    actions = [row[0] for row in replicas[0].execute("SELECT action FROM vso.changes ORDER BY id")]
    assert actions == ["register", "activate", *re.findall(r"vso\.(\w+)", DEPLOY)[1:]]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SCHEMA,
        SCHEMA.replace("\n", "\r\n") + "\r\n",
        "\ufeff" + SCHEMA.replace("\n", "\r\n").replace("  ", "\t"),
        "\n\n" + SCHEMA.replace("ü", "\\u00fc") + "\n\n",
    ],
    ids=["bom", "crlf", "bom-crlf-tabs", "escapes"],
)
def test_a_schema_is_the_same_however_its_file_was_saved(db, tmp_path, saved):
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    (tmp_path / "schema.json").write_bytes(saved.encode())
    (tmp_path / "deploy.sql").write_text(
        f"\\set schema `cat {tmp_path}/schema.json`\nSELECT vso.register('saved', :'schema');"
    )
    psql(db, "-f", tmp_path / "deploy.sql")

    for contract in ("clean", "saved"):
        assert db.execute("SELECT vso.register(%s, %s)", [contract, SCHEMA]).fetchone() == (1,)
    assert db.execute("SELECT vso.register('clean', %s)", [saved]).fetchone() == (1,)
    assert notices == []
    distinct = """SELECT count(DISTINCT schema_hash), count(DISTINCT source::json::jsonb),
                         count(DISTINCT vso.provider_schema(contract, 'openai')::text)
                  FROM vso.versions"""
    assert db.execute(distinct).fetchone() == (1, 1, 1)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("", "empty"),
        ('{\r\n  // the amount\r\n  "type": "number"\r\n}', "line 2"),
        ("type: object", "line 1"),
        ("{'type': 'object'}", "quote"),
        ('"{\\"type\\": \\"object\\"}"', "string"),
    ],
    ids=["empty", "comment", "yaml", "python", "encoded-twice"],
)
def test_a_file_that_is_not_a_schema_is_refused_with_the_cause(db, saved, cause):
    with pytest.raises(psycopg.DataError, match=cause):
        db.execute("SELECT vso.register('saved', %s)", [saved])


GROWN = """
    SELECT vso.register('job', '{"type": "object", "properties": {"n": {"type": "integer"}}}',
                        version => 1, activate => true);
    SELECT vso.add_resource('job', 'queue', 'queues', key => '{"id": "1"}');
    SELECT vso.add_rule('job', 'size', 'doc.n < 100');
    SELECT vso.add_fixture('job', 'fifty', '{"n": 50}');
    SELECT vso.register('job', '{"type":"object", "properties": {"n": {"type":"integer"}, "m":{}}}',
                        version => 2);
    SELECT vso.add_resource('job', 'queue', 'queues', key => '{"id": "2"}', versions => '[2,)');
    SELECT vso.add_rule('job', 'size', 'doc.n < 10', versions => '[2,)');
    SELECT vso.add_fixture('job', 'fifty', '{"n": 50}', 'rule_violation', versions => '[2,)');
    SELECT vso.activate('job', 2)"""


def test_a_repeated_call_does_not_undo_a_later_one(db):
    def failure(version):
        query = "SELECT failure FROM vso.validate(%s, '{\"n\": 50}')"
        return db.execute(query, [f"job@{version}"]).fetchone()[0]

    db.execute("CREATE TABLE queues (id int PRIMARY KEY); INSERT INTO queues VALUES (1), (2)")
    db.execute(GROWN)
    before = stored_rows(db)
    for statement in GROWN.split(";"):
        db.execute(statement)
        assert stored_rows(db) == before, statement
    assert (failure(1), failure(2)) == (None, "rule_violation")

    # Naming the versions takes them back, and so does a new definition for all.
    db.execute("SELECT vso.add_rule('job', 'size', 'doc.n < 100', versions => '[2,)')")
    assert (failure(1), failure(2)) == (None, None)
    db.execute("SELECT vso.add_rule('job', 'size', 'doc.n < 5')")
    assert (failure(1), failure(2)) == ("rule_violation", "rule_violation")

    # A version that is left without the rule gets it again.
    db.execute("SELECT vso.add_rule('job', 'size', 'true', versions => '2')")
    db.execute("SELECT vso.drop_rule('job', 'size', versions => '2')")
    db.execute("SELECT vso.add_rule('job', 'size', 'doc.n < 5')")
    assert failure(2) == "rule_violation"
