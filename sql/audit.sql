\set SHOW_CONTEXT never
\pset null -
CREATE ROLE regress_audit_agent;
CREATE ROLE regress_audit_reader;
CREATE ROLE regress_audit_writer IN ROLE pg_write_all_data, pg_read_all_data;

SELECT vso.register('audited', '{
  "type": "object", "additionalProperties": {"type": "array", "items": {"type": "integer"}},
  "properties": {"n": {"type": "number"}, "list": {"items": {"type": "integer"}}}}');
SELECT vso.add_rule('audited', 'positive', 'doc.n > 0', path => '/n', failure => 'not_positive'),
       vso.add_rule('audited', 'small', 'doc.n < 10', severity => 'warning'),
       vso.grant('audited', 'regress_audit_agent', 'admit, delegate'),
       vso.grant('audited', 'regress_audit_reader', 'audit') \gset

-- Every column.
BEGIN;
SET LOCAL ROLE regress_audit_agent;
SELECT id, pg_current_xact_id() AS xact, schema_hash
FROM vso.admit('audited', vso.make_output('{"n": 12}', 'openai', 'gpt-x', 'stop'), 'k', attempt => 2,
               principal => 'alice') \gset
SELECT count(*) AS seen_by_agent FROM vso.audit;
COMMIT;
SET ROLE regress_audit_reader;
SELECT at BETWEEN now() - interval '1 minute' AND now() AS at, contract, version, ok, gate, failure,
       gates, key, principal, attempt, provider, model, role, relation, guard_mode,
       transaction = :'xact' AS transaction, schema_hash = :'schema_hash' AS schema_hash, dialect,
       rule_revision, validator_version = (SELECT extversion FROM pg_extension WHERE extname = 'vso')
       AS validator_version, failed_rules, warning_rules, violation_paths, length(fingerprint) AS fingerprint
FROM vso.audit WHERE id = :'id' \gx

-- Ids are version 7 UUIDs that begin with the time.
SELECT id::text ~ '^.{14}7.{4}[89ab]' AS version_7,
       ('x' || left(replace(id::text, '-', ''), 12))::bit(48)::bigint = floor(extract(epoch FROM at) * 1000) AS timed
FROM vso.audit WHERE id = :'id';
RESET ROLE;

-- A rollback, of any kind, takes the acceptances and leaves the rejections.
BEGIN;
SELECT ok FROM vso.admit('audited', '{"n": 1}', 'r1');
SELECT ok FROM vso.admit('audited', '{"n": 0}', 'r2');
SAVEPOINT s;
SELECT ok FROM vso.admit('audited', '{"n": 1', 'r3');
ROLLBACK TO s;
ROLLBACK;
\set VERBOSITY sqlstate
SELECT vso.enforce('audited', '{"n": "1", "list": [1, "x"], "secret": ["y"], "other": ["z"]}', 'r4');
CREATE TABLE audited (k text, payload jsonb);
SELECT vso.attach('audited', 'payload', 'audited', key_column => 'k') AS attached \gset
INSERT INTO audited VALUES ('r5', '{"n": 1}'), ('r6', '{"n": -1}');
\set VERBOSITY default
DROP TABLE audited;
SELECT ok FROM vso.validate('audited', '{"n": 0}');

PREPARE rejections AS
SELECT key, gate, failure, failed_rules, ARRAY(SELECT unnest(violation_paths) ORDER BY 1) AS paths,
       fingerprint IS NOT NULL AS fingerprint, relation, guard_mode
FROM vso.audit WHERE contract = 'audited' AND key LIKE 'r_' AND at > now() - interval '1 hour' ORDER BY at;
EXECUTE rejections;
VACUUM FREEZE vso_store.audit;
VACUUM FULL vso_store.audit;
EXECUTE rejections;

-- The longest row is cut to fit a page, between characters, and is kept too.
SELECT string_agg(md5(i::text), '') AS noise FROM generate_series(1, 100) i \gset
SELECT vso.register('audited_wide', jsonb_build_object('additionalProperties', false, 'properties',
                    (SELECT jsonb_object_agg(i || :'noise', false) FROM generate_series(1, 100) i)));
BEGIN;
SELECT failure FROM vso.admit('audited_wide',
    vso.make_output((SELECT jsonb_object_agg(i || :'noise', 1) FROM generate_series(1, 100) i)::text,
                    'openai', repeat('é', 5000), 'stop'),
    key => left(:'noise', 255), principal => right(:'noise', 255));
ROLLBACK;
SELECT octet_length(key) AS key, octet_length(model) AS model, cardinality(violation_paths) AS paths,
       octet_length(violation_paths[1]) AS path
FROM vso.audit WHERE contract = 'audited_wide';

BEGIN READ ONLY;
SELECT ok FROM vso.admit('audited', '{');
ROLLBACK;

-- Rows cannot be changed.
UPDATE vso_store.audit SET failure = NULL;
TRUNCATE vso_store.audit;
SET ROLE regress_audit_writer;
DELETE FROM vso_store.audit;
DELETE FROM vso_store.audit_unindexed;

-- Labels.
SET ROLE regress_audit_agent;
SELECT vso.label(:'id', true);
SET ROLE regress_audit_reader;
SELECT vso.label('00000000-0000-0000-0000-000000000000', true);
SELECT vso.label(:'id', NULL);
SELECT vso.label(:'id', true, true), vso.label(:'id', false);
SELECT correct, safe, labelled_by FROM vso.audit WHERE id = :'id';

-- Pruning is for the owner, takes only what it is told to, and leaves a record.
SELECT * FROM vso.prune('audited', now());
RESET ROLE;
SELECT * FROM vso.prune('audited');
SELECT * FROM vso.prune('audited_unknown', now());
SELECT * FROM vso.prune('audited', (SELECT at FROM vso.audit WHERE contract = 'audited' AND key = 'r3'));
SELECT contract, left(key, 2) AS key FROM vso.audit WHERE contract IN ('audited', 'audited_wide') ORDER BY at;
SELECT count(*) AS labels FROM vso_store.label WHERE audit_id = :'id';
SELECT details - 'audit_before' AS details FROM vso.changes WHERE contract = 'audited' AND action = 'prune';

-- A dropped contract keeps its audit, for superusers, apart from a new one of the same name.
SELECT vso.drop_contract('audited'), vso.drop_contract('audited_wide');
SELECT contract, count(*), count(schema_hash) AS hashes FROM vso.audit WHERE contract = 'audited' GROUP BY 1;
SELECT vso.register('audited', '{}');
SELECT vso.grant('audited', 'regress_audit_reader', 'audit') AS granted \gset
SELECT ok FROM vso.admit('audited', '{}');
SET ROLE regress_audit_reader;
SELECT contract, count(*) FROM vso.audit GROUP BY 1;
RESET ROLE;
SELECT DISTINCT contract AS old FROM vso.audit WHERE contract LIKE 'audited#%' \gset
SELECT audit FROM vso.prune(:'old', 'infinity');
SELECT audit FROM vso.prune('audited_wide', 'infinity');
SELECT audit FROM vso.prune('audited', 'infinity');

SELECT vso.drop_contract('audited');
DROP ROLE regress_audit_agent, regress_audit_reader, regress_audit_writer;
