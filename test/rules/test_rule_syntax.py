"""Any SQL expression means in a rule what it means in a query, before and after a restore."""

import json
import subprocess

import psycopg
import pytest

SETUP = """
CREATE TYPE pair AS (a integer, b text);
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE TABLE t (id positive PRIMARY KEY, name varchar(9), tags text[], p pair, data jsonb,
                span int4range, c char(3));
INSERT INTO t VALUES (1, 'ann', '{x, y}', (4, 'b'), '{"k": [1, 2]}', '[1, 5)', 'a'),
                     (2, 'bob', '{}', NULL, NULL, 'empty', NULL);
CREATE FUNCTION name_of(t) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN $1.name; END';
SELECT vso.register('c', '{"properties": {"n": {"type": "integer"}, "s": {"type": "string"},
                                          "items": {"type": "array"}}}');
SELECT vso.add_resource('c', 'res', 't', '{"id": "doc.n"}');
"""
DOCUMENT = {"n": 1, "s": "ann", "items": [{"q": 2, "w": "x"}, {"q": 3, "w": "y"}]}

EXPRESSIONS = [
    "(res.p).a + res.id",
    "res.tags[1:1] || res.name::text",
    "res.data['k'][doc.n::int]",
    "res.span @> doc.n::int AND res.c = 'a  '",
    "name_of(res) || (res).name || (res IS NULL)",
    "(res.id, res.name) < (doc.n, 'b')",
    "CASE res.name WHEN doc.s THEN res.id IN (SELECT id FROM t) END",
    "(SELECT max(id) FROM t) IN (SELECT id FROM t WHERE name > doc.s)",
    "(doc.n, doc.s) IN (SELECT id, name FROM t)",
    "doc.s = ALL (SELECT name FROM t WHERE id <= res.id)",
    'doc.s COLLATE "C" IN (SELECT name FROM t ORDER BY id DESC)',
    "doc.n IN (VALUES (1), (res.id + 1))",
    "doc.s IN (SELECT w FROM jsonb_to_recordset(doc.items) AS r (q int, w text))",
    "(SELECT sum(q * res.id) FILTER (WHERE w = ANY (res.tags)) "
    "FROM jsonb_to_recordset(doc.items) AS r (q int, w text))",
    "(SELECT string_agg(tag || o, doc.s) FROM unnest(res.tags) WITH ORDINALITY u (tag, o))",
    "(SELECT count(*) FROM t a FULL JOIN t b USING (id) WHERE id >= doc.n)",
    "(SELECT count(*) FROM t a FULL JOIN t b ON a.id = b.id::numeric)",
    "(SELECT x FROM t, LATERAL (SELECT t.id = doc.n AS x OFFSET 0) l ORDER BY id LIMIT res.id)",
    "(WITH RECURSIVE r (i) AS (SELECT res.id::int UNION ALL SELECT i + 1 FROM r "
    "WHERE i < doc.n + 3) SELECT sum(i) FROM r)",
    "ARRAY(SELECT id = doc.n FROM t GROUP BY id = doc.n HAVING count(*) = doc.n ORDER BY 1)",
    "ARRAY(SELECT name || res.name FROM t GROUP BY ROLLUP (name || res.name) ORDER BY 1)",
    "ARRAY(SELECT DISTINCT sum(id) OVER (ORDER BY id ROWS res.id PRECEDING) FROM t ORDER BY 1)",
    "ARRAY(SELECT res.name UNION SELECT name FROM t EXCEPT SELECT doc.s)",
    "(SELECT percentile_disc(0.5 * res.id) WITHIN GROUP (ORDER BY id) FROM t)",
    "jsonb_path_query_array(doc.items, '$[*] ? (@.q > 2).w')",
    "doc.n::positive + greatest(res.id, 5) + coalesce(nullif(doc.n, 1), 7)",
    "doc.s SIMILAR TO 'a%' AND doc.s ~* '^A' AND doc.s LIKE res.name",
    "doc.n IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)",
]


def in_a_query(db, expression):
    query = f"""SELECT ({expression})::text
                FROM t res, jsonb_to_record($d${json.dumps(DOCUMENT)}$d$)
                            AS doc (n numeric, s text, items jsonb)
                WHERE res.id = 1"""
    return db.execute(query).fetchone()[0]


def deploy(db, values):
    query = "SELECT vso.add_rule('c', %s, format('(%%s)::text = %%L', %s::text, %s::text))"
    return [db.execute(query, [e[:100], e, value]).fetchone()[0] for e, value in values.items()]


def errors(db):
    query = "SELECT errors FROM vso.validate('c', %s::text)"
    return db.execute(query, [json.dumps(DOCUMENT)]).fetchone()[0]


@pytest.mark.parametrize("restored", [False, True])
def test_rules_agree_with_queries(db, restored):
    db.execute(SETUP)
    values = {expression: in_a_query(db, expression) for expression in EXPRESSIONS}
    assert all(deploy(db, values))
    if restored:
        dump = subprocess.check_output(["pg_dump", "--clean", db.info.dbname])
        subprocess.run(["psql", "-Xq", "-vON_ERROR_STOP=1", db.info.dbname], input=dump, check=True)
    assert errors(db) == errors(db) == []
    assert not any(deploy(db, values))


@pytest.mark.since(18)
def test_a_whole_row_with_a_virtual_column_is_refused(db):
    db.execute(SETUP + "ALTER TABLE t ADD twice integer GENERATED ALWAYS AS (length(name) * 2)")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="twice"):
        db.execute("SELECT vso.add_rule('c', 'r', 'to_jsonb(res) IS NULL')")
