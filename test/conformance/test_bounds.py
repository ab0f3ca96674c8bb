"""Large and hostile inputs, the cache, and stored documents."""

import json
import re
from pathlib import Path

import psycopg
import pytest

from under import HOLDS_FREED_MEMORY, patience

# Far above what these take, and far below what they would if their time were not linear.
TIMEOUT = f"SET statement_timeout = '{patience(60)}s'"


def matches(db, schema, doc):
    db.execute(TIMEOUT)
    query = "SELECT vso.matches(%(s)s, %(d)s), (SELECT count(*) FROM vso.errors(%(s)s, %(d)s))"
    answer, errors = db.execute(query, {"s": json.dumps(schema), "d": json.dumps(doc)}).fetchone()
    assert answer == (errors == 0)
    return answer


def nested(depth, leaf):
    for _ in range(depth):
        leaf = {"a": leaf}
    return leaf


def test_unique_items_on_many_objects(db):
    items = [{"id": i} for i in range(200_000)]
    assert matches(db, {"uniqueItems": True}, items)
    assert not matches(db, {"uniqueItems": True}, [*items, {"id": 7.0}])


@pytest.mark.parametrize(
    "value", [lambda i: f"https://example.com/{i:05}/schema.json", lambda i: [i]]
)
def test_large_enum(db, value):
    values = [value(i) for i in range(10_000)]
    assert matches(db, {"items": {"enum": values}}, values * 5)
    assert not matches(db, {"items": {"enum": values}}, [value(-i) for i in range(200)])


def test_object_of_many_properties(db):
    doc = {f"p{i}": i for i in range(10_000)}
    schema = {
        "properties": {name: {"const": i} for name, i in doc.items()},
        "required": list(doc),
        "unevaluatedProperties": False,
    }
    assert matches(db, schema, doc)
    assert not matches(db, schema, {name.upper(): i for name, i in doc.items()})


def test_union_of_many_tags(db):
    branches = [{"properties": {"op": {"const": f"op{i}"}, "n": {"const": i}}} for i in range(5000)]
    schema = {"items": {"oneOf": branches}}
    assert matches(db, schema, [{"op": f"op{i}", "n": i} for i in range(5000)] * 10)
    assert not matches(db, schema, [{"op": f"op{i}", "n": -1} for i in range(200)])


def test_limits_of_a_document(db):
    size = """SELECT vso.matches('{"minLength": 1}', to_jsonb(repeat('x', %s)))"""
    assert db.execute(size, [2**24 - 2]).fetchone() == (True,)
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="16 MB"):
        db.execute(size, [2**24])

    for text in ["[" * 256 + "]" * 256, '{"":' * 255 + "[1]" + "}" * 255]:
        assert matches(db, {}, json.loads(text))
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="256"):
            matches(db, {}, [0, json.loads(text)])


@pytest.mark.parametrize("keyword", ["allOf", "anyOf", "oneOf"])
def test_fan_out_in_place_is_refused(db, keyword):
    definitions = {str(i): {keyword: [{"$ref": f"#/$defs/{i + 1}"}] * 2} for i in range(60)}
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="fans out"):
        matches(db, {"$ref": "#/$defs/0", "$defs": {**definitions, "60": {"type": "string"}}}, 1)


def test_fan_out_within_the_limit_is_done_once(db):
    definitions = {str(i): {"allOf": [{"$ref": f"#/$defs/{i + 1}"}] * 2} for i in range(15)}
    schema = {"items": {"$ref": "#/$defs/0"}, "$defs": {**definitions, "15": {"maxLength": 0}}}
    assert matches(db, schema, [""] * 20_000)
    assert not matches(db, schema, [""] * 20_000 + ["x"])


def test_deep_schema_on_deep_document_ends_cleanly(db):
    definitions = {str(i): {"not": {"not": {"$ref": f"#/$defs/{i + 1}"}}} for i in range(300)}
    schema = {"$ref": "#/$defs/0", "$defs": {**definitions, "300": CHILD}}
    assert matches(db, schema, nested(2, 1))
    db.execute("SET max_stack_depth = '500kB'")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="nest too deeply"):
        matches(db, schema, nested(255, 1))


def test_long_chain_of_references_is_refused(db):
    definitions = {str(i): {"$ref": f"#/$defs/{i + 1}"} for i in range(20_000)}
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="each within the last"):
        matches(db, {"$ref": "#/$defs/0", "$defs": {**definitions, "20000": True}}, 1)


def test_multiplying_dynamic_scopes_are_refused(db):
    everywhere = {str(i): {"$ref": f"urn:r{i}"} for i in range(30)}
    resources = {
        str(i): {"$id": f"urn:r{i}", "$dynamicAnchor": f"a{i}", "properties": everywhere}
        for i in range(30)
    }
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="dynamic anchors"):
        matches(db, {"$ref": "urn:r0", "$defs": resources}, 1)


CHILD = {"properties": {"a": {"$ref": "#"}}}


@pytest.mark.parametrize(
    "doubling",
    [
        {"allOf": [CHILD, CHILD]},
        {"anyOf": [{**CHILD, "not": {"required": ["a"]}}, CHILD]},
        {"anyOf": [CHILD, CHILD], "unevaluatedProperties": False},
        {"if": CHILD, "then": CHILD, "else": CHILD},
        {"patternProperties": {"a": {"$ref": "#"}, ".": {"$ref": "#"}}},
    ],
)
def test_work_that_doubles_with_each_level_is_done_once(db, doubling):
    schema = {"type": "object", **doubling}
    assert matches(db, schema, nested(200, {}))
    assert not matches(db, schema, nested(200, 1))


def test_a_regex_limit_is_no_answer(db):
    schema = {"not": {"pattern": r"^(?=a)(a+)+\1$"}}
    for function in ["vso.matches", "vso.errors"]:
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="backtracks"):
            db.execute(f"SELECT {function}(%s, %s)", [json.dumps(schema), f'"{"a" * 99}!"'])


@pytest.mark.parametrize(
    ("keyword", "doc"),
    [
        ("minimum", "(SELECT jsonb_agg(i) FROM generate_series(100000, 500000) i)"),
        ("maxLength", "jsonb_build_array(repeat('é', 5000000))"),
    ],
)
def test_a_long_check_can_be_cancelled(db, keyword, doc):
    least = 6_000_000 if keyword == "maxLength" else 80_000
    schema = json.dumps({"items": {"allOf": [{keyword: least + i} for i in range(20_000)]}})
    db.execute(f"CREATE TABLE t AS SELECT {doc} AS doc")
    db.execute("SET statement_timeout = '500ms'")
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute("SELECT vso.matches(%s, doc) FROM t", [schema])
    assert matches(db, json.loads(schema), [None])


def cached(db):
    query = """SELECT count(*), sum(total_bytes) FROM pg_backend_memory_contexts
               WHERE name = 'vso schema'"""
    return db.execute(query).fetchone()


def private_megabytes(db):
    status = Path(f"/proc/{db.info.backend_pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) / 1024


@pytest.mark.parametrize(("count", "pattern"), [(100_000, "^x"), (20_000, "^(?!y)(x|z)+")])
def test_the_cache_is_bounded(db, count, pattern):
    query = """
        SELECT count(*) FILTER (WHERE vso.matches(
            jsonb_build_object('required', jsonb_build_array('p' || i), 'additionalProperties',
                               jsonb_build_object('type', 'string', 'pattern', %s::text || i)),
            jsonb_build_object('p' || i, 'x' || i)))
        FROM (SELECT generate_series(1, %s::int) i) numbers"""
    db.execute(query, [pattern, 1])
    before = private_megabytes(db)
    assert db.execute(query, [pattern, count]).fetchone() == (count,)
    assert cached(db)[1] < 40 * 2**20
    if not HOLDS_FREED_MEMORY:
        assert private_megabytes(db) - before < 64


def test_a_schema_is_compiled_once_however_it_arrives(db):
    db.execute("""
        CREATE TABLE checked (doc jsonb CHECK (vso.matches('{"maximum": 5}', doc)));
        CREATE TABLE schemas AS SELECT '{"maximum": 5}'::jsonb AS schema""")
    for i in range(3):
        db.execute("INSERT INTO checked VALUES (%s)", [str(i)])
        db.execute("SELECT vso.matches(schema, doc) FROM schemas, checked")
        db.execute("SELECT * FROM vso.errors(%s, '9')", ['{"maximum": 5}'])
    assert cached(db)[0] == 1


@pytest.mark.parametrize("storage", ["MAIN", "EXTERNAL", "EXTENDED"])
def test_one_call_site_follows_its_schema(db, storage):
    db.execute(f"""
        CREATE TABLE schemas (n int, schema jsonb);
        ALTER TABLE schemas ALTER schema SET STORAGE {storage};
        INSERT INTO schemas
        SELECT n, jsonb_build_object('const', n, 'title', string_agg(md5(i::text), i::text))
        FROM generate_series(1, 150) n, generate_series(1, 100) i GROUP BY n;
        CREATE FUNCTION fits(schema jsonb, doc jsonb) RETURNS boolean LANGUAGE plpgsql
        AS 'BEGIN RETURN vso.matches(schema, doc); END'""")
    for call in ["vso.matches", "fits"]:
        wrong = f"""SELECT count(*) FROM schemas, generate_series(1, 70) i
                    WHERE {call}(schema, to_jsonb(i)) <> (i = n)"""
        assert db.execute(wrong).fetchone() == (0,)
