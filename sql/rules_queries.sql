-- Subqueries and functions in rules.
\pset format unaligned
\set SHOW_CONTEXT never
CREATE SCHEMA rules_queries;
SET search_path = rules_queries;

CREATE TABLE products (id integer PRIMARY KEY, big bigint UNIQUE, sku text UNIQUE);
INSERT INTO products SELECT g, g, 's' || g FROM generate_series(1, 5000) g;
ANALYZE products;
SELECT vso.register('queries', '{"type": "object", "properties": {
  "n": {"type": ["number", "null"]}, "m": {"type": "integer"}, "sku": {"type": "string"}}}');

-- A rule's verdict, and how many times it read the whole table.
CREATE FUNCTION scans(expr text, doc text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before bigint;
    result text;
BEGIN
    PERFORM vso.add_rule('queries', 'r', expr);
    before := pg_stat_get_xact_numscans('products'::regclass);
    SELECT coalesce(failure, 'ok') INTO result FROM vso.validate('queries', doc);
    RETURN result || ' ' || pg_stat_get_xact_numscans('products'::regclass) - before;
END
$$;
SELECT expr, scans(expr, '{"m": 4999, "n": 7, "sku": "s9"}') FROM unnest(ARRAY[
    'EXISTS (SELECT FROM products WHERE id = doc.m)',
    'EXISTS (SELECT FROM products WHERE doc.m + 1 = big)',
    '(SELECT count(*) FROM products WHERE id BETWEEN doc.m AND doc.m + 5) = 2',
    '(SELECT count(*) FROM products WHERE id IN (doc.m, doc.n)) = 2',
    'doc.m IN (SELECT id FROM products)',
    'doc.sku IN (SELECT sku FROM products WHERE id < 100)',
    '-doc.m NOT IN (SELECT big FROM products)',
    'EXISTS (SELECT FROM products WHERE id + 0 = doc.m)']) expr;

-- Using an index changes no result: a rule is TRUE, FALSE or NULL just when plain SQL is.
CREATE TABLE edges (i bigint);
CREATE TABLE with_null (i smallint);
CREATE TABLE empty (i integer);
INSERT INTO edges VALUES (-9223372036854775808), (-8), (0), (7), (8), (9223372036854775807);
INSERT INTO with_null VALUES (7), (NULL);
CREATE FUNCTION disagreements(expr text) RETURNS SETOF numeric LANGUAGE plpgsql AS $$
DECLARE
    n numeric;
    expected text;
BEGIN
    PERFORM vso.add_rule('queries', 'r', 'false', message => '{' || expr || '}');
    FOREACH n IN ARRAY '{NULL, 0, 7, 7.0, 7.4, 7.5, -7.5, 9, 1e30, -1e30, 9223372036854775807,
                         9223372036854775807.5, 9223372036854775808, -9223372036854775809}'::numeric[] LOOP
        EXECUTE format('SELECT coalesce((%s)::text, ''null'')', replace(expr, 'doc.n', '$1')) INTO expected USING n;
        RETURN QUERY SELECT n FROM vso.validate('queries', jsonb_build_object('n', n))
                     WHERE errors->0->>'message' IS DISTINCT FROM expected;
    END LOOP;
END
$$;
SELECT count(*) AS expressions, count(d) AS disagreements
FROM unnest('{edges, with_null, empty}'::text[]) t, unnest(ARRAY[
    '(SELECT array_agg(i = doc.n ORDER BY i) FROM %s)', '(SELECT array_agg(i < doc.n ORDER BY i) FROM %s)',
    '(SELECT array_agg(doc.n < i ORDER BY i) FROM %s)', '(SELECT array_agg(i >= doc.n ORDER BY i) FROM %s)',
    '(SELECT array_agg(i IN (doc.n, 8.5) ORDER BY i) FROM %s)', '(SELECT count(*) FROM %s WHERE NOT i <= doc.n)',
    'doc.n IN (SELECT i FROM %s)', 'doc.n NOT IN (SELECT i FROM %s)', 'doc.n > ANY (SELECT i FROM %s)',
    'doc.n IN (SELECT i FROM %s ORDER BY -i::numeric LIMIT 2)', 'doc.n IN (SELECT i FROM %s UNION SELECT 9)',
    'doc.n IN (WITH w AS MATERIALIZED (SELECT i FROM %s) SELECT i FROM w GROUP BY i)']) e
LEFT JOIN disagreements(format(e, t)) d ON true;

-- A rule follows changes to the functions and views that it uses.
CREATE FUNCTION ceiling_for() RETURNS numeric LANGUAGE sql IMMUTABLE RETURN 10;
CREATE VIEW allowed AS SELECT 5 AS m;
SELECT vso.add_rule('queries', 'r', 'doc.m < ceiling_for()'),
       vso.add_rule('queries', 'view', 'doc.m IN (SELECT m FROM allowed)');
SELECT ok FROM vso.validate('queries', '{"m": 5}');
CREATE OR REPLACE FUNCTION ceiling_for() RETURNS numeric LANGUAGE sql IMMUTABLE RETURN 3;
CREATE OR REPLACE VIEW allowed AS SELECT 6 AS m;
SELECT jsonb_path_query_array(errors, '$.rule') FROM vso.validate('queries', '{"m": 5}');
SELECT vso.drop_rule('queries', 'view');

-- So it does when they have been inlined into it.
CREATE FUNCTION inner_test(m numeric) RETURNS boolean LANGUAGE sql RETURN m < 10;
CREATE FUNCTION outer_test(m numeric) RETURNS boolean LANGUAGE sql RETURN inner_test(m);
SELECT vso.add_rule('queries', 'r', 'outer_test(doc.m)');
SELECT ok FROM vso.validate('queries', '{"m": 5}');
CREATE OR REPLACE FUNCTION inner_test(m numeric) RETURNS boolean LANGUAGE sql RETURN m < 3;
SELECT ok FROM vso.validate('queries', '{"m": 5}');

-- A function may validate under the very rule that called it, and may raise.
CREATE FUNCTION below(m numeric) RETURNS numeric LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF m = 13 THEN
        RAISE 'unlucky %', m;
    END IF;
    RETURN CASE WHEN m = 0 THEN 0 ELSE (SELECT m FROM vso.validate('queries', jsonb_build_object('m', m - 1)) WHERE ok) END;
END
$$;
SELECT vso.add_rule('queries', 'r', 'doc.m + 1 = below(doc.m) + 1');
SELECT m, failure, errors FROM unnest('{5, 13, 15, 3}'::int[]) m, vso.validate('queries', jsonb_build_object('m', m));

-- What calls for running the transaction again is raised, and its handler finds all in order.
CREATE FUNCTION fail(state text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'failed' USING ERRCODE = state;
END
$$;
CREATE FUNCTION outcome(state text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN failure FROM vso.admit('queries', jsonb_build_object('sku', state));
EXCEPTION WHEN OTHERS OR query_canceled THEN
    RETURN 'raised ' || SQLSTATE || ', read-only ' || current_setting('transaction_read_only');
END
$$;
SELECT vso.add_rule('queries', 'r', 'fail(doc.sku)');
SELECT state, outcome(state) FROM unnest('{22003, P0001, 23514, 40001, 40P01, 57014, 55P03, 42501}'::text[]) state;

-- Under admit a rule sees the statement's earlier rows.
CREATE TABLE bookings (payload jsonb);
SELECT vso.add_rule('queries', 'r', 'NOT EXISTS (SELECT FROM bookings WHERE payload = doc)'),
       vso.attach('bookings', 'payload', 'queries', mode => 'quarantine') IS NOT NULL AS attached;
SET client_min_messages = warning;
INSERT INTO bookings VALUES ('{"m": 1}'), ('{"m": 2}'), ('{"m": 1}');
TABLE bookings;

DROP SCHEMA rules_queries CASCADE;
SELECT vso.drop_contract('queries');
