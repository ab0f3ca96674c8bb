"""A document past a limit is refused, by name, through each interface; one at the limit is not."""

import json

import psycopg
import pytest
from psycopg.errors import CheckViolation, InvalidTextRepresentation, ProgramLimitExceeded

MB = 2**20

# SQL for a document's text, and what a refusal of it says.
TOO_MUCH = {
    "long": (f"""'"' || repeat('x', {16 * MB - 1}) || '"'""", "16 MB"),
    "deep": ("repeat('[', 257) || repeat(']', 257)", "256"),
    "very deep": ("""repeat('{"a":', 1000) || '0' || repeat('}', 1000)""", "256"),
}
JUST_ENOUGH = {
    "long": f"""'"' || repeat('x', {16 * MB - 2}) || '"'""",
    "deep": "repeat('[', 256) || repeat(']', 256)",
}

NESTED = '{"items": {"$ref": "#"}, "additionalProperties": {"$ref": "#"}}'


def register(db, schema):
    db.execute("SELECT vso.register('c', %s::text)", [schema])


def verdicts(db, source):
    """Gives (failure, next, errors) from each function that returns a verdict."""
    outputs = ["t", "t::json", "t::jsonb", "vso.make_output(t, 'openai', 'm', 'stop')"]
    for function in ("validate", "admit"):
        for output in outputs:
            query = f"""SELECT failure, next, errors::text
                        FROM (SELECT {source}) s(t), vso.{function}('c', {output})"""
            yield db.execute(query).fetchone()


def guard(db, kind, mode):
    table = f"{kind}_{mode}"
    db.execute(f"CREATE TABLE {table} (payload {kind})")
    db.execute("SELECT vso.attach(%s, 'payload', 'c', mode => %s)", [table, mode])
    return table


def check_gates_refuse(db, source, cause):
    for failure, next_step, errors in verdicts(db, source):
        assert (failure, next_step) == ("limit_exceeded", "stop")
        assert cause in errors and len(errors) < 1000

    raised = pytest.raises((InvalidTextRepresentation, CheckViolation), match="^limit_exceeded")
    with raised:
        db.execute(f"SELECT vso.enforce('c', {source})")
    for kind in ("text", "jsonb"):
        with raised:
            db.execute(f"INSERT INTO {guard(db, kind, 'reject')} SELECT ({source})::{kind}")
        insert = f"INSERT INTO {guard(db, kind, 'quarantine')} SELECT ({source})::{kind}"
        assert db.execute(insert).rowcount == 0
    assert db.execute("SELECT failure FROM vso.quarantine").fetchall() == [("limit_exceeded",)] * 2


def check_validator_refuses(db, schema, source, cause):
    for function in ("matches", "errors"):
        with pytest.raises(ProgramLimitExceeded, match=f"^limit_exceeded: .*{cause}"):
            db.execute(f"SELECT vso.{function}(%s, ({source})::jsonb)", [schema])


@pytest.mark.parametrize(("source", "cause"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_past_a_limit(db, source, cause):
    failure, message = db.execute(f"SELECT failure, message FROM vso.parse({source})").fetchone()
    assert failure == "limit_exceeded" and cause in message
    check_validator_refuses(db, NESTED, source, cause)
    register(db, NESTED)
    check_gates_refuse(db, source, cause)


@pytest.mark.parametrize("source", JUST_ENOUGH.values(), ids=JUST_ENOUGH)
def test_at_a_limit(db, source):
    register(db, NESTED)
    assert db.execute(f"SELECT vso.matches(%s, doc) FROM vso.parse({source})", [NESTED]).fetchone()[
        0
    ]
    assert [failure for failure, _, _ in verdicts(db, source)] == [None] * 8


@pytest.mark.parametrize(("source", "cause"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_inside_a_response(db, source, cause):
    register(db, NESTED)
    answer = f"jsonb_build_object('role', 'assistant', 'content', {source})"
    chat = f"""jsonb_build_object('object', 'chat.completion', 'choices', jsonb_build_array(
               jsonb_build_object('finish_reason', 'stop', 'message', {answer})))"""
    tool_use = f"""'{{"type": "message", "role": "assistant", "stop_reason": "tool_use", "content":
        [{{"type": "tool_use", "id": "t", "name": "c", "input": ' || {source} || '}}]}}'"""
    for response in (chat, f"{chat}::text", tool_use, f"({tool_use})::jsonb"):
        query = f"SELECT failure FROM vso.outputs({response}) o, vso.admit('c', o)"
        assert db.execute(query).fetchall() == [("limit_exceeded",)], response[:60]


def test_many_values_add_up(db):
    source = f"""'[' || repeat('"{"x" * 200}",', 90000) || '0]'"""
    check_validator_refuses(db, "{}", source, "16 MB")


def test_text_that_no_cast_could_read(db):
    register(db, "{}")
    query = f"""SELECT p.failure, v.failure, o.status FROM repeat('[', {15 * MB}) t,
                vso.parse(t) p, vso.admit('c', t) v, vso.outputs(t) o"""
    assert db.execute(query).fetchone() == ("limit_exceeded",) * 3


def test_the_most_values_that_fit(db):
    register(db, '{"items": {"type": "string"}}')
    source = f"'[' || repeat('1,', {8 * MB - 2}) || '1]'"
    query = f"SELECT failure, jsonb_array_length(errors), feedback FROM vso.admit('c', {source})"
    failure, errors, feedback = db.execute(query).fetchone()
    assert (failure, errors) == ("schema_violation", 100)
    assert len(feedback.encode()) <= 2000


def test_violations_and_feedback_are_capped(db):
    schema = '{"additionalProperties": false}'
    doc = json.dumps({f"{n}{'名' * 500}": n for n in range(1000)})
    assert db.execute("SELECT count(*) FROM vso.errors(%s, %s)", [schema, doc]).fetchone() == (100,)
    register(db, schema)
    errors, feedback = db.execute(
        "SELECT errors, feedback FROM vso.admit('c', %s)", [doc]
    ).fetchone()
    assert len(errors) == 100 and len(feedback.encode()) <= 2000


def test_short_text_for_long_numbers(db):
    """Printed in full, these 200 kB would take 2 GB."""
    source = "'[' || repeat('1e100000,', 20000) || '1]'"
    register(db, '{"items": {"maximum": 5, "multipleOf": 7}}')
    query = f"SELECT failure, length(errors::text) < 50000 FROM vso.admit('c', {source})"
    assert db.execute(query).fetchone() == ("schema_violation", True)
    assert db.execute(f"SELECT length(vso.fingerprint(({source})::jsonb))").fetchone() == (64,)


# The lookahead takes a pattern to PCRE2; without it, nothing backtracks.
WORDS = r"^(?!\s)(\w+\s?)*$"


@pytest.mark.parametrize(
    ("schema", "doc"),
    [
        ({"not": {"pattern": WORDS}}, "a" * 40 + "!"),
        ({"if": {"pattern": WORDS}, "then": False}, "a" * 100000 + "!"),
        ({"patternProperties": {WORDS: False}}, {"a" * 40 + "!": 1}),
        ({"items": {"anyOf": [{"pattern": WORDS}, {"type": "string", "pattern": "!"}],
                    "not": {"pattern": WORDS}}}, ["a" * 40 + "!"] * 5000),
        ({"not": {"pattern": r"(?=\w*\d)x?\s"}}, "a" * 500000 + " "),
    ],
    ids=["not", "if", "name", "many", "quadratic"],
)  # fmt: skip
def test_backtracking_is_refused_and_never_taken_for_an_answer(db, schema, doc):
    source = psycopg.sql.quote(json.dumps(doc)) + "::text"
    check_validator_refuses(db, json.dumps(schema), source, "backtracks")
    register(db, json.dumps(schema))
    check_gates_refuse(db, source, "backtracks")


def test_key_length(db):
    register(db, "{}")
    query = "SELECT failure FROM vso.admit('c', '1', key => repeat('k', %s))"
    assert db.execute(query, [255]).fetchone()[0] is None
    for length in (256, 50 * MB):
        with pytest.raises(psycopg.errors.InvalidParameterValue, match="1 to 255 bytes"):
            db.execute(query, [length])


def test_occurs_in_a_large_source(db):
    for unit in ("1,", "1 ", "1-", "a1", "9", "may ", "\u0301\u0323", "é"):
        query = """SELECT vso.occurs(2, t), vso.occurs(date '2024-05-31', t), vso.occurs('z', t)
                   FROM repeat(%s, 200000) t"""
        assert db.execute(query, [unit]).fetchone() == (False, False, False)
