"""Schemas and outputs as people save them give the same results as clean ones."""

import json
import subprocess

import pytest

SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "required": ["städte", "名前"],
    "properties": {
        "städte": {"type": "array", "items": {"enum": ["Köln", "Zürich", "東京"]}},
        "名前": {"type": "string", "maxLength": 4, "pattern": "^[一-龯ぁ-ん]+$"},
        "größe": {"$ref": "#/$defs/maß"},
        "url": {"type": "string", "format": "iri"},
    },
    "$defs": {"maß": {"type": "number", "multipleOf": 0.01}},
}
GOOD = {"städte": ["Köln", "東京"], "名前": "表示能力", "größe": 1.85, "url": "https://例.jp/é"}
BAD = {"städte": ["Koln"], "名前": "山田太郎様", "größe": 1.855, "備考": ""}


def raw(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


SAVED = {
    "compact": lambda value: raw(value, separators=(",", ":")),
    "BOM": lambda value: "\ufeff" + raw(value),
    "tabs": lambda value: raw(value, indent="\t") + "\n\n",
    "CR": lambda value: raw(value, indent=2).replace("\n", "\r"),
    "Notepad": lambda value: "\ufeff" + (raw(value, indent=4) + "\n").replace("\n", "\r\n"),
    "escapes": json.dumps,
    "escaped slashes": lambda value: json.dumps(value).replace("/", "\\/"),
    "sorted": lambda value: raw(value, sort_keys=True),
}


def results(db, contract, save):
    """All that vso says about the schema and the two outputs, saved in one way."""
    db.execute("SELECT vso.register(%s, %s::text)", [contract, save(SCHEMA)])
    db.execute("SELECT vso.add_rule(%s, 'r', $$doc.名前 <> '匿名' AND doc.größe < 3$$)", [contract])
    lint = "SELECT * FROM vso.lint(%s::text, 'openai') ORDER BY 1, 2, 4"
    found = [db.execute(lint, [save(SCHEMA)]).fetchall()]
    for doc in (GOOD, BAD):
        choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": save(doc)}}
        response = save({"object": "chat.completion", "choices": [choice]})
        for source in (
            "vso.validate(%(c)s, %(doc)s::text)",
            "vso.outputs(%(response)s::text) o, vso.admit(%(c)s, o)",
        ):
            query = f"SELECT failure, doc, errors, warnings, feedback, schema_hash FROM {source}"
            arguments = {"c": contract, "doc": save(doc), "response": response}
            found += db.execute(query, arguments).fetchall()
    return found


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_same_results(db, save):
    clean = results(db, "clean", raw)
    assert [row[0] for row in clean[1:]] == [None, None, "schema_violation", "schema_violation"]
    assert clean[1][1] == GOOD and len(clean[3][2]) == 4
    assert results(db, "saved", save) == clean


def test_saving_again_makes_no_new_version_and_no_new_action(db):
    query = "SELECT vso.register('c', %s::text)"
    assert {db.execute(query, [save(SCHEMA)]).fetchone() for save in SAVED.values()} == {(1,)}
    query = "SELECT failure FROM vso.admit('c', %s::text, key => '鍵')"
    failures = [db.execute(query, [save(GOOD)]).fetchone()[0] for save in SAVED.values()]
    assert failures == [None] + ["duplicate"] * (len(SAVED) - 1)


@pytest.mark.parametrize(
    ("expected", "written", "shown"),
    [
        ("Köln", "Ko\u0308ln", r"Ko\u0308ln"),
        ("ガ", "カ\u3099", r"カ\u3099"),
        ("a b", "a\xa0b", r"a\u00a0b"),
    ],
)
def test_a_difference_that_cannot_be_seen_is_shown(db, expected, written, shown):
    arguments = [raw({"const": expected}), raw(written)]
    [(message,)] = db.execute("SELECT message FROM vso.errors(%s, %s)", arguments)
    assert expected in message and shown in message


# In Shift JIS, the second byte of 表 and 能 is a backslash.
@pytest.mark.parametrize(
    ("encoding", "name", "value"),
    [("SJIS", "名前", "表示能力"), ("EUC_JP", "名前", "表示能力"), ("WIN1252", "größe", "Köln")],
)
def test_another_client_encoding(connect, encoding, name, value):
    client = connect(client_encoding=encoding)
    schema = {"properties": {name: {"enum": [value], "maxLength": 4, "pattern": f"^{value}$"}}}
    client.execute("SELECT vso.register('c', %s::text)", [raw(schema)])
    query = "SELECT failure, doc::text, feedback FROM vso.admit('c', %s::text, key => %s)"

    _, _, feedback = client.execute(query, [raw({name: value * 50}), name]).fetchone()
    assert name in feedback and value in feedback
    good = raw({name: value})
    assert client.execute(query, [good, name]).fetchone() == (None, good, None)
    assert connect().execute(query, [json.dumps({name: value}), name]).fetchone()[0] == "duplicate"


def test_files_loaded_by_psql(db, tmp_path):
    (tmp_path / "schema.json").write_bytes(SAVED["Notepad"](SCHEMA).encode())
    lines = f"\ufeff{raw(GOOD)}\r\n{json.dumps(BAD)}\r\n{json.dumps(GOOD)}\r\n"
    (tmp_path / "outputs.jsonl").write_bytes(lines.encode())
    script = r"""
        \set schema `cat schema.json`
        SELECT vso.register('c', :'schema');
        CREATE TABLE outputs (output text, doc jsonb);
        SELECT vso.attach('outputs', 'output', 'c', mode => 'quarantine', doc_column => 'doc');
        \copy outputs (output) FROM outputs.jsonl (FORMAT csv, QUOTE E'\x01', DELIMITER E'\x02')
    """
    command = [
        "psql",
        "-Xq",
        "-v",
        "ON_ERROR_STOP=1",
        f"dbname={db.info.dbname} client_encoding=UTF8",
    ]
    subprocess.run(command, input=script.encode(), cwd=tmp_path, check=True, capture_output=True)
    assert db.execute("SELECT doc FROM outputs").fetchall() == [(GOOD,), (GOOD,)]
    assert db.execute("SELECT failure FROM vso.quarantine").fetchall() == [("schema_violation",)]
