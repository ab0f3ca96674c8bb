"""vso.parse: what it accepts, and what it says about the rest."""

import pytest

BOM = "\ufeff"


def parse(db, output):
    rows = db.execute("SELECT doc::text, failure, message FROM vso.parse(%s)", [output]).fetchall()
    assert len(rows) == 1
    return rows[0]


def test_wrappings_that_are_accepted(db):
    for output in [
        ' \t\r\n{"a": "```"}\n',
        BOM + '{"a":"```"}',
        '```json\n{"a": "```"}\n```',
        BOM + '\r\n```JSON \r\n{"a": "```"}\r\n```\r\n',
        '```\n\n  {"a": "```"}\n  `````',
        '~~~ json\n{"\\u0061": "```"}\n~~~',
    ]:
        assert parse(db, output) == ('{"a": "```"}', None, None), output


MALFORMED = [
    ("", "1, column 1", "is empty"),
    (BOM + " \n", "2, column 1", "is empty"),
    ('Here it is: {"a": 1}', "1, column 1", "no text before it"),
    ('{"a": 1} Hope that helps!', "1, column 10", "text after the JSON"),
    ('{"a": 1}\n{"a": 2}', "2, column 1", "second JSON document"),
    ('{"a": 1}}', "1, column 9", "bracket too many"),
    ('{"a": [1, 2', "1, column 12", "cut off"),
    ('{"a": "te', "1, column 10", "cut off"),
    ('{"a": "\\u00', "1, column 12", "cut off"),
    ('{"a": tru', "1, column 7", "cut off"),
    ('{"a": 1,}', "1, column 9", "comma stands before"),
    ("[1,\r\n2,\r3,\n]", "4, column 1", "comma stands before"),
    ("{'a': 1}", "1, column 2", "plain double quotes"),
    ("{“a”: 1}", "1, column 2", "plain double quotes"),
    ("{a: 1}", "1, column 2", "property name in double quotes"),
    ('{"a" 1}', "1, column 6", "colon"),
    ('{"a": yes}', "1, column 7", "string needs double quotes"),
    ('{"日本語": None}', "1, column 9", "Python"),
    ("[NaN]", "1, column 2", "no NaN"),
    ("[-Infinity]", "1, column 3", "no NaN or Infinity"),
    ("[1, // one\n2]", "1, column 5", "no comments"),
    ("[1, ...]", "1, column 5", "in full"),
    ("[007]", "1, column 3", "needless zero"),
    ("[.5]", "1, column 2", "starts with a digit"),
    ("[1.]", "1, column 4", "lacks a digit"),
    ("[1 2]", "1, column 4", "comma or ]"),
    ("[1,\u00a02]", "1, column 4", "U+00A0"),
    ('["a\nb"]', "1, column 4", "line break"),
    ('["a\tb"]', "1, column 4", "control character"),
    ('["C:\\Users"]', "1, column 5", "invalid escape"),
    ('["a "b" c"]', "1, column 6", "double quote inside a string"),
    ("```json\n[1]", "2, column 4", "never closed"),
    ("```json\n[1\n```", "3, column 1", "stops short"),
    ("```json\n```", "2, column 1", "fence is empty"),
    ("```json [1] ```", "1, column 9", "line of its own"),
    ("````\n[1]\n```", "3, column 1", "closing code fence"),
    ("```\n[1]\n~~~", "3, column 1", "closing code fence"),
    ("```\n[1]\n```\n```\n[2]\n```", "4, column 1", "text after the JSON"),
    ("Sure!\n```json\n[1]\n```", "1, column 1", "no text before it"),
    ('{"a": 1, "a": "\\u0000"', "1, column 23", "cut off"),
]

REFUSED = [
    *(("malformed_json", *case) for case in MALFORMED),
    ("duplicate_property", '{"a": 1, "b": 2, "a": 1}', "1, column 18", '"a" appears twice'),
    ("duplicate_property", '[{"é": 1,\n "\\u00e9": 2}]', "2, column 2", '"é" appears twice'),
    ("unstorable", '["a\\u0000"]', "1, column 4", "\\u0000"),
    ("unstorable", '{"\\ud83d": 1}', "1, column 3", "surrogate"),
    ("unstorable", '"\\ude00\\ud83d"', "1, column 2", "surrogate"),
    ("unstorable", "[1e131072]", "1, column 2", "digits"),
    ("unstorable", "1e-16384", "1, column 1", "digits"),
    ("unstorable", "0e99999999999999999999", "1, column 1", "digits"),
]


def test_refusals_give_the_place_and_the_cause(db):
    for failure, output, place, cause in REFUSED:
        doc, actual, message = parse(db, output)
        assert (doc, actual) == (None, failure), output
        assert message.startswith(f"line {place}: ") and cause in message, (output, message)


def test_null_is_no_output(db):
    assert parse(db, None)[:2] == (None, "no_output")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT (vso.parse(n::text)).doc FROM generate_series(1, 3) n",
        "SELECT doc FROM generate_series(1, 3) n, vso.parse(n::text)",
    ],
)
def test_one_row_a_call(db, query):
    assert db.execute(query).fetchall() == [(1,), (2,), (3,)]
