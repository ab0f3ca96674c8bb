"""Responses through the gates and the trigger, and what errors and cancels leave behind."""

import json
import os
from pathlib import Path

import psycopg
import pytest

SCHEMA = """{"type": "object", "required": ["amount"],
             "properties": {"amount": {"type": "number"}, "note": {"type": "string"}}}"""
BODY = '{"amount": 1.10}'


def chat(content=BODY, finish="stop", tools=()):
    calls = [{"id": "c", "function": {"name": name, "arguments": content}} for name in tools]
    message = {"content": content, "tool_calls": calls}
    choice = {"finish_reason": finish, "message": message}
    return json.dumps({"object": "chat.completion", "model": "gpt-x", "choices": [choice]})


def tool_use(arguments):
    block = f'{{"type": "tool_use", "name": "refund", "input": {arguments}}}'
    return f'{{"type": "message", "stop_reason": "tool_use", "content": [{block}]}}'


def batch_line(key, body):
    return f'{{"custom_id": "{key}", "response": {{"status_code": 200, "body": {body}}}}}'


@pytest.fixture
def refund(db):
    db.execute("SELECT vso.register('refund', %s::text)", [SCHEMA])
    return db


def verdicts(db, response, gate="admit"):
    return db.execute(
        f"SELECT v.gate, v.failure, v.next FROM vso.outputs(%s::text) o, vso.{gate}('refund', o) v",
        [response],
    ).fetchall()


REJECTED = [
    (chat(finish="length"), "provider", "truncated", "retry"),
    (chat(finish="content_filter"), "provider", "safety_stop", "stop"),
    (chat(finish="abort"), "provider", "incomplete", "resend"),
    (chat(finish="STOP "), "provider", "provider_error", "resend"),
    (chat(""), "provider", "no_output", "retry"),
    (None, "provider", "no_output", "retry"),
    (BODY, "provider", "provider_error", "resend"),
    ("<html>Bad Gateway</html>", "provider", "provider_error", "resend"),
    ('{"error": {"type": "timeout_error"}}', "provider", "timeout", "resend"),
    (chat(tools=["transfer"]), "execution", "unauthorized_tool", "stop"),
    (chat("Sure! " + BODY), "parse", "malformed_json", "retry"),
    (chat('{"amount": 1, "amount": 2}'), "parse", "duplicate_property", "retry"),
    (tool_use('{"amount": 1, "\\u0061mount": 2}'), "parse", "duplicate_property", "retry"),
    (tool_use('{"amount": 1, "note": "\\u0000"}'), "parse", "unstorable", "retry"),
    (tool_use('{"amount": 1e999999}'), "parse", "unstorable", "retry"),
    (chat('{"amount": 1, "note": "\ud800"}'), "parse", "unstorable", "retry"),
    (tool_use(json.dumps(BODY)), "schema", "schema_violation", "retry"),
]


@pytest.mark.parametrize("gate", ["admit", "validate"])
def test_a_bad_response_is_a_verdict(refund, gate):
    for response, *expected in REJECTED:
        assert verdicts(refund, response, gate) == [tuple(expected)], response


def test_each_tool_call_is_judged_by_its_name(refund):
    both = chat(tools=["refund", "pay_back"])
    assert [v[1] for v in verdicts(refund, both)] == [None, "unauthorized_tool"]
    assert [v[1] for v in verdicts(refund, chat())] == [None]
    refund.execute("SELECT vso.configure('refund', tool => 'pay_back')")
    assert [v[1] for v in verdicts(refund, both)] == ["unauthorized_tool", None]
    assert [v[1] for v in verdicts(refund, chat())] == ["no_output"]


def test_an_output_built_by_hand_needs_its_status(refund):
    for status, failure in [("ok", None), (None, "provider_error"), ("fine", "provider_error")]:
        row = json.dumps({"status": status, "body": BODY})
        assert refund.execute(
            "SELECT failure FROM vso.admit('refund', json_populate_record(NULL::vso.output, %s))",
            [row],
        ).fetchall() == [(failure,)]


def test_the_audit_names_the_origin(refund):
    refund.execute("SELECT vso.configure('refund', exported => true)")
    assert refund.execute(
        "SELECT vso.enforce('refund', o)::text FROM vso.outputs(%s::text) o",
        [chat('{"amount": 1.10, "note": null}')],
    ).fetchall() == [(BODY,)]
    assert refund.execute(
        "SELECT provider, model, api, profile_revision FROM vso.audit"
    ).fetchall() == [("openai", "gpt-x", "openai-chat", "openai@2027-01-02")]


@pytest.mark.parametrize("column", ["text", "json", "jsonb"])
def test_a_guard_reads_batch_lines(refund, column):
    refund.execute(f"CREATE TABLE lines (line {column}, doc jsonb)")
    refund.execute("SELECT vso.configure('refund', exported => true)")
    refund.execute(
        "SELECT vso.attach('lines', 'line', 'refund', mode => 'quarantine', response => true,"
        " doc_column => 'doc')"
    )
    filled = '{"amount": 1.10, "note": null}'
    with refund.cursor().copy("COPY lines (line) FROM STDIN") as copy:
        for key, body in [
            ("a", chat(filled)),
            ("a", chat(filled)),
            ("b", chat(filled, "length")),
            ("c", chat(filled, tools=["refund", "refund"])),
            ("d", chat('{"amount": "1", "note": null}')),
        ]:
            copy.write_row([batch_line(key, body)])
    assert refund.execute("SELECT doc::text FROM lines").fetchall() == [(BODY,)]
    assert refund.execute("SELECT key, failure FROM vso.quarantine ORDER BY key").fetchall() == [
        ("b", "truncated"),
        ("c", "ambiguous_output"),
        ("d", "provider_drift"),
    ]


def test_a_profile_reaches_other_backends_at_commit(refund, connect):
    refund.execute("SELECT vso.configure('refund', exported => true)")
    assert verdicts(refund, chat())[0][1] == "provider_drift"
    other = connect(autocommit=False)
    other.execute("""SELECT vso.add_profile('lax', '2030-01-01', '{"models": ["gpt-x"]}')""")
    assert verdicts(refund, chat())[0][1] == "provider_drift"
    other.commit()
    assert verdicts(refund, chat())[0][1] is None
    other.execute("SELECT vso.drop_profile('lax', '2030-01-01')")
    other.commit()
    assert verdicts(refund, chat())[0][1] == "provider_drift"


def test_a_cancel_logs_no_value(db):
    db.execute("SET log_parameter_max_length_on_error = 200")
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute(
            "SELECT vso.outputs(CASE WHEN pg_cancel_backend(pg_backend_pid()) THEN %s END)",
            [chat('"canceled-secret"')],
        )
    assert "canceled-secret" not in Path(os.environ["VSO_SERVER_LOG"]).read_text()


@pytest.mark.keeps_caches
def test_errors_and_changes_leave_no_memory_behind(refund):
    refund.execute("SELECT vso.configure('refund', exported => true)")
    refund.execute("""SELECT vso.register('free', '{"type": "object"}')""")

    def used_after(rounds):
        for i in range(rounds):
            with pytest.raises(psycopg.errors.FeatureNotSupported):
                refund.execute("SELECT vso.provider_schema('free', 'openai')")
            definition = json.dumps({"limits": {"depth": i + 1}})
            refund.execute("SELECT vso.add_profile('mine', '2030-01-01', %s)", [definition])
            refund.execute("SELECT vso.validate('refund', '[]')")
        return refund.execute("SELECT sum(used_bytes) FROM pg_backend_memory_contexts").fetchone()[
            0
        ]

    used_after(20)
    before = used_after(20)
    assert used_after(200) - before < 20_000
