"""What vso.release does with a correction, and with a row that its table refuses."""

import os
from pathlib import Path

import pytest
from psycopg import errors

RELEASE = "SELECT v.failure FROM vso.quarantine q, vso.release(q.id, %s::{}) v"


def quarantine(shop, columns, memo=None):
    shop.guard("mode => 'quarantine'", columns=f"k text, {columns}")
    shop.run("INSERT INTO t VALUES ('a', '{}', %s)", [memo])


@pytest.mark.parametrize("column", ["text", "json", "jsonb"])
def test_a_correction_is_parsed_whatever_the_column(shop, column):
    quarantine(shop, f"body {column} NOT NULL, memo text")
    for corrected, given_as, failure in [
        ('{"n": 5', "text", "malformed_json"),
        ('{"n": 5000, "n": 5}', "text", "duplicate_property"),
        ('{"n": 5000, "n": 5}', "json", "duplicate_property"),
        ('{"n": "\\u0000"}', "text", "unstorable"),
    ]:
        assert shop.value(RELEASE.format(given_as), [corrected]) == failure
        shop.assert_balanced()
    assert shop.value(RELEASE.format("text"), ['\ufeff```json\r\n{"n": 5}\r\n```\r\n']) is None
    assert shop.value("SELECT doc FROM t, vso.parse(body::text)") == {"n": 5}
    shop.assert_balanced("a")


@pytest.mark.parametrize(
    ("change", "error", "named"),
    [
        ("ADD CHECK (memo = '')", errors.CheckViolation, "t_memo_check"),
        ("ADD more int NOT NULL", errors.NotNullViolation, "more"),
        ("ALTER memo TYPE int USING 0", errors.InvalidTextRepresentation, "memo"),
    ],
)
def test_a_row_that_its_table_refuses_shows_no_value(shop, change, error, named):
    quarantine(shop, "body jsonb, memo text", memo="released-secret")
    shop.run(f"ALTER TABLE t {change}")
    with pytest.raises(error, match=named) as raised:
        shop.run(RELEASE.format("text"), ['{"n": 5}'])
    assert "released-secret" not in str(raised.value)
    assert b"released-secret" not in Path(os.environ["VSO_SERVER_LOG"]).read_bytes()
    assert shop.value("SELECT state FROM vso.quarantine") == "open"
