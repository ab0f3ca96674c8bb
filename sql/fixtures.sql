\set SHOW_CONTEXT never

CREATE TABLE fixture_stock (id integer PRIMARY KEY, held integer, version integer NOT NULL);
INSERT INTO fixture_stock VALUES (1, 10, 1), (2, 10, 1);
SELECT vso.register('pick', '{"type": "object", "required": ["id", "version", "count"], "properties": {
    "id": {"type": "integer"}, "version": {"type": "integer"}, "count": {"type": "integer"}}}');
SELECT vso.add_resource('pick', 'stock', 'fixture_stock', key => '{"id": "doc.id"}',
                        version_column => 'version', expected => 'doc.version'),
       vso.add_rule('pick', 'enough', 'doc.count <= stock.held', failure => 'out_of_stock'),
       vso.add_rule('pick', 'staff', $$principal = 'ada' OR ctx ? 'badge'$$, kind => 'authorize'),
       vso.add_rule('pick', 'bulk', 'doc.count > 5', kind => 'confirm');

-- Added out of order, since they run by name: each meets what the earlier ones used up.
\set one '{"id": 1, "version": 1, "count": 1}'
SELECT count(*) FILTER (WHERE vso.add_fixture('pick', name, output, expect, key, context::jsonb, principal)) FROM (VALUES
    ('d spent', :'one', 'stale_version', 'k2', NULL, 'ada'),
    ('c replay', :'one', 'duplicate', 'k1', NULL, 'ada'),
    ('b good', :'one', 'ok', 'k1', NULL, 'ada'),
    ('a stranger', :'one', 'unauthorized', 'k1', NULL, 'bob'),
    ('e keyless', :'one', 'missing_key', NULL, '{"badge": 1}', NULL),
    ('f too many', '{"id": 2, "version": 1, "count": 11}', 'out_of_stock', 'k3', '{"badge": 1}', NULL),
    ('g bulk', '{"id": 2, "version": 1, "count": 6}', 'confirmation_required', 'k3', '{"badge": 1}', NULL),
    ('h nothing', NULL, 'no_output', NULL, NULL, NULL),
    ('i hopeful', '{"id": 1}', 'ok', NULL, NULL, NULL)
) AS f (name, output, expect, key, context, principal);

-- Every kind of output that admit takes, and whole responses.
SELECT vso.add_fixture('pick', 'j json', '{"id": 1, "id": 2}'::json, 'duplicate_property'),
       vso.add_fixture('pick', 'k jsonb', '[]'::jsonb, 'schema_violation'),
       vso.add_fixture('pick', 'l output', vso.make_output(:'one', 'openai', 'gpt', 'length'), 'truncated'),
       vso.add_fixture('pick', 'm response', '{"type": "message", "role": "assistant", "model": "claude",
                       "content": [], "stop_reason": "refusal"}', 'refusal', response => true);

SELECT name, version, provider, model, expected, actual, passed FROM vso.run_fixtures('pick');
SELECT name, message FROM vso.run_fixtures('pick') WHERE NOT passed;

-- Nothing is left behind: no row, lock, key or spent version, in this transaction or after it.
BEGIN;
SELECT count(*) FILTER (WHERE passed) FROM vso.run_fixtures('pick');
SELECT (SELECT count(*) FROM vso.audit WHERE contract = 'pick') AS audit,
       (SELECT count(*) FROM vso.keys WHERE contract = 'pick') AS keys,
       (SELECT count(*) FROM vso.confirmations WHERE contract = 'pick') AS confirmations,
       (SELECT count(*) FROM pg_locks WHERE relation = 'fixture_stock'::regclass) AS locks;
SAVEPOINT trial;
SELECT ok FROM vso.admit('pick', :'one', 'k1', principal => 'ada');
ROLLBACK TO trial;
COMMIT;
SELECT * FROM fixture_stock ORDER BY id;

-- Nor does a run disturb an admission that came before it.
BEGIN;
SELECT ok FROM vso.admit('pick', '{"id": 2, "version": 1, "count": 1}', 'real', principal => 'ada');
SELECT name, actual FROM vso.run_fixtures('pick') WHERE NOT passed;
COMMIT;
SELECT * FROM fixture_stock ORDER BY id;

-- The same fixture changes nothing; another under its name replaces it, on the versions given.
SELECT vso.register('note', '{"maxLength": 3}'), vso.register('note', '{"maxLength": 5}');
SELECT vso.add_fixture('note', 'word', '"abcd"'), vso.add_fixture('note', 'word', '"abcd"') AS again,
       vso.add_fixture('note', 'word', '"abcd"', versions => '2') AS within;
SELECT vso.add_fixture('note', 'word', '"abcd"', 'schema_violation', versions => '1'),
       vso.add_fixture('note', 'new', '"abcde"', versions => '[2,)'),
       vso.add_fixture('note', 'old', '"a"', versions => '[1,1]'),
       vso.add_fixture('note', 'future', '"a"', versions => '[3,)');
SELECT name, versions, output, expect FROM vso.fixtures WHERE contract = 'note' ORDER BY name, versions;

-- A bare name runs each fixture once, on the active version if it is for that.
SELECT name, version, actual, passed FROM vso.run_fixtures('note');
SELECT name, version, actual, passed FROM vso.run_fixtures('note@2');

-- Only a fixture that expects it meets a retired version, unless that is named.
SELECT vso.activate('note', 2), vso.retire('note', 1),
       vso.add_fixture('note', 'gone', '"a"', 'schema_version_mismatch', versions => '1');
SELECT name, version, actual, passed FROM vso.run_fixtures('note');
SELECT name, version, actual, passed FROM vso.run_fixtures('note@1');

SELECT vso.drop_fixture('note', 'word', versions => '[5,)'), vso.drop_fixture('note', 'old');
SELECT vso.drop_fixture('note', 'old');
SELECT name, versions FROM vso.fixtures WHERE contract = 'note' ORDER BY name, versions;

SELECT vso.add_fixture('note', '', '1');
SELECT vso.add_fixture('note', 'f', '1', expect => NULL);
SELECT vso.add_fixture('note', 'f', '1', key => '');
SELECT vso.add_fixture('note', 'f', '1', versions => '2..');
SELECT vso.add_fixture('note', 'f', '1', versions => '[0,1)');
SELECT * FROM vso.run_fixtures('note@3');
SELECT * FROM vso.run_fixtures(NULL);

-- An error inside a run leaves the transaction as any error does.
SELECT vso.register('note', '{"type": "object", "properties": {"n": {"type": "integer"}}}', allow => 'breaking, meaning, fixtures'),
       vso.add_rule('note', 'positive', 'doc.n > 0', versions => '[3,)'),
       vso.register('note', '{"type": "object", "additionalProperties": false}', allow => 'breaking');
DO $$
BEGIN
    PERFORM vso.run_fixtures('note@4');
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    RAISE NOTICE 'caught; % fixtures', (SELECT count(*) FROM vso.fixtures WHERE contract = 'note');
END
$$;

SELECT vso.drop_contract('pick'), vso.drop_contract('note');
SELECT count(*) FROM vso_store.fixture f JOIN vso_store.contract c ON c.id = f.contract WHERE c.name IN ('pick', 'note');
DROP TABLE fixture_stock;
