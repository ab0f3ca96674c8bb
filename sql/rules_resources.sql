-- Resources: how a document names a row, and what rules make of it.
\pset format unaligned
\set SHOW_CONTEXT never
CREATE SCHEMA rules_resources;
SET search_path = rules_resources;

CREATE TYPE state AS ENUM ('open', 'closed');
CREATE DOMAIN code AS varchar(3) CHECK (VALUE = upper(VALUE));
CREATE TABLE orders (id integer PRIMARY KEY, tenant integer, customer text, state state, total numeric,
                     version smallint, uid uuid UNIQUE, code code UNIQUE, note json);
INSERT INTO orders VALUES (7, 1, 'ann', 'open', 100, 41, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'ABC'),
                          (8, 2, 'bob', 'closed', 100, 41, NULL, NULL);
SELECT vso.register('res', '{"type": "object", "properties": {
  "id": {"type": "number"}, "other": {"type": "integer"}, "ref": {"type": "string"},
  "version": {"type": "number"}, "amount": {"type": "number"}, "any": {}}}');

CREATE FUNCTION verdict(doc text, context jsonb DEFAULT '{}') RETURNS text LANGUAGE sql
RETURN (SELECT concat_ws(' ', coalesce(failure, 'ok'), next, nullif(errors, '[]'))
        FROM vso.admit('res', doc, gen_random_uuid()::text, context));

-- A key is never rounded or cut to fit its column.
CREATE FUNCTION find(key jsonb, doc text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM vso.add_resource('res', 'ord', 'orders', key);
    RETURN coalesce(failure, 'found') FROM vso.validate('res', doc, '{"tenant": 1}');
END
$$;
SELECT key, doc, find(key::jsonb, doc) FROM (VALUES
    ('{"id": "doc.id"}', '{"id": 7}'), ('{"id": "doc.id"}', '{"id": 7.0}'), ('{"id": "doc.id"}', '{"id": 7.5}'),
    ('{"id": "doc.id"}', '{"id": 4294967303}'), ('{"id": "doc.id"}', '{"id": 1e30}'), ('{"id": "doc.id"}', '{}'),
    ('{"id": "doc.ref"}', '{"ref": "7"}'), ('{"id": "doc.ref"}', '{"ref": "ORD-7"}'),
    ('{"id": "doc.ref::numeric"}', '{"ref": "NaN"}'), ('{"id": "7 / doc.id"}', '{"id": 0}'),
    ('{"uid": "doc.ref"}', '{"ref": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"}'), ('{"uid": "doc.ref"}', '{"ref": "none"}'),
    ('{"code": "doc.ref"}', '{"ref": "ABC"}'), ('{"code": "doc.ref"}', '{"ref": "ABCD"}'), ('{"code": "doc.ref"}', '{"ref": "abc"}'),
    ('{"id": "doc.id", "tenant": "ctx->>''tenant''"}', '{"id": 7}'), ('{"id": "doc.id", "tenant": "ctx->>''tenant''"}', '{"id": 8}'),
    ('{"id": "doc.id", "state": "''open''"}', '{"id": 8}'),
    ('{"id": "(SELECT id FROM orders WHERE customer = doc.ref)"}', '{"ref": "bob"}')) v (key, doc);

-- Mistakes are found when the resource is added.
CREATE VIEW a_view AS TABLE orders;
\set VERBOSITY terse
SELECT vso.add_resource('res', 'Doc', 'orders', '{"id": "doc.id"}');
SELECT vso.add_resource('res', 'my/order', 'orders', '{"id": "doc.id"}');
SELECT vso.add_resource('res', 'r', NULL, '{"id": "doc.id"}');
SELECT vso.add_resource('res', 'r', 'a_view', '{"id": "doc.id"}');
SELECT vso.add_resource('res', 'r', 'orders_pkey', '{"id": "doc.id"}');
SELECT vso.add_resource('res', 'r', 'orders', '{}');
SELECT vso.add_resource('res', 'r', 'orders', '["id"]');
SELECT vso.add_resource('res', 'r', 'orders', '{"id": 7}');
SELECT vso.add_resource('res', 'r', 'orders', '{"idd": "doc.id"}');
SELECT vso.add_resource('res', 'r', 'orders', '{"id": "doc.any"}');
SELECT vso.add_resource('res', 'r', 'orders', '{"id": "ord.id"}');
SELECT vso.add_resource('res', 'r', 'orders', '{"customer": "doc.ref"}');
SELECT vso.add_resource('res', 'r', 'orders', '{"id": "doc.id"}', version_column => 'version');
SELECT vso.add_resource('res', 'r', 'orders', '{"id": "doc.id"}', version_column => 'xmin', expected => 'doc.ref');
SELECT vso.add_resource('res', 'r', 'orders', '{"id": "doc.id"}', version_column => 'note', expected => 'doc.ref');
SELECT vso.add_resource('res', 'r', 'orders', '{"id": "doc.id"}', lock => 'exclusive');
SELECT vso.add_rule('res', 'r', 'ord.totl > 0');
SELECT vso.add_rule('res', 'r', 'EXISTS (SELECT FROM orders ord WHERE ord.id = 1)');
\set VERBOSITY default

-- Rules read columns, or the whole row.  An optional resource without a row is all NULL.
BEGIN;
SELECT vso.add_resource('res', 'ord', 'orders', '{"id": "doc.id"}'),
       vso.add_resource('res', 'other', 'orders', '{"id": "doc.other"}', optional => true);
SELECT vso.add_rule('res', 'open', $$ord.state = 'open' AND ord.code = 'ABC' AND to_json(ord)->>'customer' = 'ann'$$),
       vso.add_rule('res', 'same', 'other.customer = ord.customer', only_if => 'other.id IS NOT NULL',
                    message => '{other.customer} is not {ord.customer}');
SELECT doc, verdict(doc) FROM unnest(ARRAY['{"id": 7}', '{"id": 8}', '{"id": 9}', '{"id": 7, "other": 7}',
                                           '{"id": 7, "other": 8}', '{"id": 7, "other": 9}']) doc;
ROLLBACK;

-- Absent and forbidden look alike, whatever the authorize rules make of NULL, and however many.
BEGIN;
SELECT vso.add_resource('res', 'ord', 'orders', '{"id": "doc.id"}');
SELECT vso.add_rule('res', 'own', $$ord.customer IS NULL OR ord.customer = ctx->>'customer'$$, kind => 'authorize',
                    only_if => 'ord.id IS NOT NULL', failure => 'not_yours', message => 'no order {doc.id > 0}');
SELECT doc, verdict(doc, '{"customer": "ann"}') FROM unnest(ARRAY['{"id": 7}', '{"id": 8}', '{"id": 9}']) doc;
SELECT vso.add_rule('res', 'open', $$ord.state = 'open'$$, kind => 'authorize');
SELECT DISTINCT verdict(doc, '{"customer": "bob"}') FROM unnest(ARRAY['{"id": 7}', '{"id": 8}', '{"id": 9}']) doc;
SELECT vso.add_resource('res', 'ord', 'orders', '{"id": "7 / doc.id"}');
SELECT verdict('{"id": 0}');
ROLLBACK;

-- The expected version, which no message may show.
SELECT vso.add_resource('res', 'ord', 'orders', '{"id": "doc.id"}', 'version', 'doc.version'),
       vso.add_rule('res', 'r', 'doc.amount IS NULL', message => '{ord.total} at {ord.version + 0} in {ord}');
SELECT doc, split_part(verdict(doc), ' [', 1) FROM unnest(ARRAY['{"id": 7, "version": 40}', '{"id": 7, "version": 41.2}',
    '{"id": 7, "version": 65577}', '{"id": 7}', '{"id": 7, "version": 41}', '{"id": 7, "version": 41}']) doc;
SELECT verdict('{"id": 7, "version": 42, "amount": 1}');
SELECT vso.add_resource('res', 'ord', 'orders', '{"id": "doc.id"}', 'version', $$ctx->>'etag'$$, advance => false);
SELECT etag, split_part(verdict('{"id": 8}', jsonb_build_object('etag', etag)), ' [', 1) FROM unnest('{x, 40, 41}'::text[]) etag;
SELECT id, version FROM orders ORDER BY id;
SELECT name, versions, relation, key, version_column, expected, advance, lock, optional, lost
FROM vso.resources WHERE contract = 'res';

-- A rule keeps its resource.
CREATE TABLE archive (LIKE orders INCLUDING ALL);
SELECT vso.drop_resource('res', 'ord');
SELECT vso.add_resource('res', 'ord', 'archive', '{"id": "doc.id"}');
SELECT vso.drop_rule('res', 'r'), vso.drop_resource('res', 'ord'), vso.drop_resource('res', 'ord');

SELECT vso.drop_contract('res');
SET client_min_messages = warning;
DROP SCHEMA rules_resources CASCADE;
