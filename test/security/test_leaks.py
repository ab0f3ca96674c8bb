"""No value or undeclared property name reaches the server log, an error or the audit."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

MARK = "zq7marker"
NUMBER = 7351902846
LEAK = re.compile(f"{MARK}|{NUMBER}", re.IGNORECASE)
CONTEXT = json.dumps({MARK: MARK})

SETUP = """
    CREATE TABLE account (id bigint PRIMARY KEY, version bigint);
    INSERT INTO account VALUES (1, 1);
    SELECT vso.register(name, '{
        "type": "object", "required": ["do"], "additionalProperties": {"type": "array"},
        "properties": {"do": {"enum": ["pass", "violate", "own", "raise", "forbid", "early",
                                       "ask"]},
                       "note": {"type": "string"}, "amount": {"type": "number"},
                       "id": {"type": "integer"}, "version": {"type": "integer"}}}')
    FROM unnest(ARRAY['c', 'old', 'ext', 'versioned', 'drifts']) name;
    SELECT vso.add_rule('c', 'r1', $$doc.do <> 'violate'$$, message => '{doc.note} {doc.amount}');
    SELECT vso.add_rule('c', 'r2', $$doc.do <> 'own'$$, failure => 'own_class');
    SELECT vso.add_rule('c', 'r3', 'doc.note::integer > 0', only_if => $$doc.do = 'raise'$$);
    SELECT vso.add_rule('c', 'r4', $$doc.do <> 'forbid' AND ctx IS NOT NULL$$, kind => 'authorize');
    SELECT vso.add_rule('c', 'r5', $$doc.do <> 'early'$$, kind => 'precondition',
                        message => '{ctx}');
    SELECT vso.add_rule('c', 'r6', $$doc.do = 'ask'$$, kind => 'confirm', message => '{doc.note}');
    SELECT vso.add_rule('c', 'r7', 'doc.amount < 0', severity => 'warning',
                        message => '{doc.note}');
    SELECT vso.add_resource('versioned', 'acc', 'account', key => '{"id": "doc.id"}',
                            version_column => 'version', expected => 'doc.version');
    SELECT vso.register('old', '{}', activate => true, allow => 'breaking, meaning');
    SELECT vso.retire('old', 1);
    SELECT vso.configure('ext', external => true);
    SELECT vso.register('drifts', '{"type": "object", "additionalProperties": false,
                                    "required": ["do"], "properties": {"do": {"type": "string"}}}',
                        activate => true, allow => 'breaking, meaning');
    SELECT vso.configure('drifts', exported => true)"""


def document(do="pass", **more):
    return json.dumps({"do": do, "note": MARK, "amount": NUMBER, MARK: [MARK], **more})


def chat(*contents, finish="stop", **message):
    choices = [
        {"index": i, "finish_reason": finish, "message": {"content": content, **message}}
        for i, content in enumerate(contents)
    ]
    return json.dumps({"object": "chat.completion", "model": "m", "choices": choices})


def tool_call(name):
    call = {"id": MARK, "type": "function", "function": {"name": name, "arguments": document()}}
    return chat(None, finish="tool_calls", tool_calls=[call])


# (class, contract, key, output)
OUTPUTS = [
    ("malformed_json", "c", "k", f'{{"{MARK}": {MARK}}}'),
    ("malformed_json", "c", "k", f'{{"{MARK}": "\\{MARK}"}} {MARK}'),
    ("duplicate_property", "c", "k", f'{{"{MARK}": {{"{MARK}": 1, "{MARK}": 2}}}}'),
    ("unstorable", "c", "k", f'{{"{MARK}": "{MARK}\\u0000"}}'),
    ("unstorable", "c", "k", f'{{"{MARK}": {NUMBER}e999999}}'),
    ("limit_exceeded", "c", "k", f'{{"{MARK}": ' * 300 + "1" + "}" * 300),
    ("schema_violation", "c", "k", document(MARK)),
    ("schema_violation", "c", "k", document(**{MARK: {MARK: NUMBER}, "id": MARK})),
    ("schema_version_mismatch", "old@1", "k", document()),
    ("rule_violation", "c", "k", document("violate")),
    ("own_class", "c", "k", document("own")),
    ("rule_error", "c", "k", document("raise")),
    ("not_found", "versioned", "k", document(id=NUMBER, version=1)),
    ("unauthorized", "c", "k", document("forbid")),
    ("missing_key", "c", None, document()),
    ("duplicate", "c", "taken", document()),
    ("key_conflict", "c", "taken", document(id=1)),
    ("in_progress", "ext", "taken", document()),
    ("stale_version", "versioned", "k", document(id=1, version=NUMBER)),
    ("precondition_failed", "c", "k", document("early")),
    ("confirmation_required", "c", "k", document("ask")),
    ("confirmation_denied", "c", "denied", document("ask")),
]
RESPONSES = [
    ("refusal", "c", "k", chat(None, refusal=MARK)),
    ("safety_stop", "c", "k", chat(document(), finish="content_filter")),
    ("truncated", "c", "k", chat(document(), finish="length")),
    ("incomplete", "c", "k", chat(document(), finish="abort")),
    (
        "timeout",
        "c",
        "k",
        json.dumps({"error": {"code": 504, "status": "DEADLINE_EXCEEDED", "message": MARK}}),
    ),
    ("provider_error", "c", "k", json.dumps({"error": {"type": MARK, "message": MARK}})),
    ("provider_error", "c", "k", f"<html>{MARK}</html>"),
    ("no_output", "c", "k", chat(None, reasoning=MARK)),
    (
        "ambiguous_output",
        "c",
        "k",
        chat(
            None,
            finish="tool_calls",
            tool_calls=[
                {"id": i, "type": "function", "function": {"name": "c", "arguments": document()}}
                for i in "ab"
            ],
        ),
    ),
    ("provider_drift", "drifts", "k", chat(document())),
    ("unauthorized_tool", "c", "k", tool_call(MARK)),
]


class Session:
    """Runs statements, and keeps each error and notice that comes back."""

    def __init__(self, connection):
        self.connection = connection
        self.reports = []
        connection.add_notice_handler(self.note)

    def note(self, report):
        self.reports += [report.message_primary, report.message_detail, report.message_hint]

    def run(self, how, *arguments):
        try:
            how(*arguments)
        except psycopg.Error as error:
            self.note(error.diag)

    def simple(self, query, parameters):
        psycopg.ClientCursor(self.connection).execute(query, parameters)

    def extended(self, query, parameters):
        self.connection.execute(query, parameters)

    def copy(self, row):
        with self.connection.cursor().copy("COPY inbox FROM STDIN") as copy:
            copy.write_row(row)


@pytest.fixture
def session(db):
    """A session with the contracts set up, after which every place is searched for the markers."""
    db.execute(SETUP)
    db.execute(
        "SELECT vso.enforce(c, %s::text, 'taken') FROM unnest('{c,ext}'::text[]) c", [document()]
    )
    db.execute(
        "SELECT vso.deny(confirmation, 'no', 'bob') FROM vso.admit('c', %s::text, 'denied')",
        [document("ask")],
    )
    session = Session(db)
    with Path(os.environ["VSO_SERVER_LOG"]).open() as log:
        log.seek(0, os.SEEK_END)
        yield session
        db.execute("DO $$BEGIN RAISE LOG 'end of leak test'; END$$")
        logged = log.read().splitlines()

    assert any("end of leak test" in line for line in logged)
    stored = db.execute(
        "SELECT a::text FROM vso_store.audit a UNION ALL SELECT c::text FROM vso.changes c"
    )
    places = logged + session.reports + [row for (row,) in stored]
    assert [text for text in places if text and LEAK.search(text)] == []


def last_failure(db):
    """The class of the last attempt audited since the previous call, which labelled the others."""
    failures = db.execute(
        "SELECT failure, vso.label(id, true) FROM vso.audit WHERE labelled_at IS NULL ORDER BY id"
    ).fetchall()
    return failures[-1][0] if failures else "not audited"


@pytest.mark.parametrize("protocol", ["simple", "extended"])
def test_functions(db, session, protocol):
    send = getattr(session, protocol)
    several = "ambiguous_output"  # only a guard sees all of a response's outputs at once
    for cases, output in [
        (OUTPUTS, "%s::text"),
        (
            [case for case in RESPONSES if case[0] != several],
            "(SELECT o FROM vso.outputs(%s::text) o)",
        ),
    ]:
        for failure, contract, key, text in cases:
            query = f"SELECT vso.validate(%s, {output}, %s::jsonb)"
            session.run(send, query, [contract, text, CONTEXT])
            for function in ["admit", "enforce"]:
                query = f"SELECT vso.{function}(%s, {output}, %s::text, %s::jsonb)"
                session.run(send, query, [contract, text, key, CONTEXT])
                assert last_failure(db) == failure


@pytest.mark.parametrize("mode", ["reject", "quarantine", "warn"])
def test_guards(db, session, mode):
    insert = "INSERT INTO inbox VALUES (%s, %s, %s, %s)"
    for cases, response in [(OUTPUTS, False), (RESPONSES, True)]:
        for failure, contract, key, text in cases:
            name, _, version = contract.partition("@")
            db.execute("DROP TABLE IF EXISTS inbox")
            db.execute("CREATE TABLE inbox (k text, payload text, who text, v int)")
            db.execute(
                """SELECT vso.attach('inbox', 'payload', %s, mode => %s, key_column => 'k',
                       context_columns => '{who}', response => %s,
                       contract_version_column => %s)""",
                [name, mode, response, "v" if version else None],
            )
            row = [key, text, MARK, version or None]
            for way in [
                (session.simple, insert, row),
                (session.extended, insert, row),
                (session.copy, row),
            ]:
                session.run(*way)
                assert last_failure(db) == failure


@pytest.mark.parametrize("protocol", ["simple", "extended"])
def test_misuse(db, session, protocol):
    """Calls that raise before there is a verdict."""
    db.execute("SELECT vso.record_result('c', 'taken', '1')")
    for query in [
        "SELECT vso.admit('unknown', %s::text)",
        "SELECT vso.admit(%s::text, 'c')",
        "SELECT vso.admit('c', %s::text, key => '')",
        "SELECT vso.admit('c', '{}', key => repeat(%s::text, 9))",
        "SELECT vso.admit('c', '{}', principal => repeat(%s::text, 9))",
        "SELECT vso.admit('c', %s::text, attempt => 0)",
        "SELECT vso.record_result('c', 'unknown', %s::jsonb)",
        "SELECT vso.record_result('c', 'taken', %s::jsonb)",
        "SELECT vso.release_key('c', 'taken', %s::text)",
        "SELECT vso.deny(gen_random_uuid(), %s::text)",
        "SELECT vso.release(gen_random_uuid(), %s::text)",
        """SELECT vso.matches('{"type": 1}', %s::jsonb)""",
        """SELECT vso.errors('{"type": 1}', %s::jsonb)""",
    ]:
        before = len(session.reports)
        session.run(getattr(session, protocol), query, [document()])
        assert len(session.reports) > before, query


def test_a_deadlock(db, connect, session):
    """PostgreSQL logs the statements of all who took part."""
    sessions = {"a": session, "b": Session(connect())}
    admit = "SELECT vso.admit('c', %s::text, %s)"
    for key, each in sessions.items():
        each.connection.execute("BEGIN; SET LOCAL deadlock_timeout = '100ms'")
        each.simple(admit, [document(), key])
    with ThreadPoolExecutor() as pool:
        for key, each in zip("ba", sessions.values(), strict=True):
            pool.submit(each.run, each.simple, admit, [document(), key])
    for each in sessions.values():
        each.connection.execute("ROLLBACK")
    session.reports += sessions["b"].reports
    assert "deadlock detected" in session.reports


@pytest.mark.parametrize("setting", ["lock_timeout", "statement_timeout"])
def test_a_wait_that_is_cancelled(db, connect, session, setting):
    admit = "SELECT vso.admit('c', %s::text, 'k')"
    holder = connect(autocommit=False)
    holder.execute(admit, [document()])
    db.execute(f"SET {setting} = '200ms'")
    session.run(session.simple, admit, [document()])
    db.execute(f"RESET {setting}")
    assert session.reports[0].startswith("canceling statement")


def test_an_advance_that_fails_at_commit(db, session):
    db.execute(f"""
        ALTER TABLE account ADD note text DEFAULT '{MARK}', ADD CHECK (version = 1);
        CREATE TABLE inbox (k text, payload text);
        SELECT vso.attach('inbox', 'payload', 'versioned', key_column => 'k')""")
    row = ["k", document(id=1, version=1)]
    session.run(session.simple, "INSERT INTO inbox VALUES (%s, %s)", row)
    session.run(session.copy, row)
    assert sum("violates check constraint" in (text or "") for text in session.reports) == 2
