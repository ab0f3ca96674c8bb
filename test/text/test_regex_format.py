"""A pattern too large to read is neither a valid nor an invalid "regex"."""

import pytest
from psycopg import errors

MATCHES = "SELECT vso.matches(%s::jsonb, to_jsonb(%s::text))"
REGEX, NOT_REGEX = '{"format": "regex"}', '{"not": {"format": "regex"}}'


@pytest.mark.parametrize(
    "pattern",
    ["(" * 101 + ")" * 101, "a" * 300_000, "(a)" + "\\1" * 1001],
    ids=["deep", "long", "references"],
)
def test_a_limit_is_no_answer(db, pattern):
    for schema in (REGEX, NOT_REGEX):
        with pytest.raises(errors.ProgramLimitExceeded):
            db.execute(MATCHES, [schema, pattern])


def test_a_fault_before_the_limit_is_an_answer(db):
    assert db.execute(MATCHES, [NOT_REGEX, "*" + "(" * 200]).fetchone() == (True,)
