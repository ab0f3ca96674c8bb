\set SHOW_CONTEXT never
\pset null -
CREATE ROLE regress_keys_owner;
CREATE ROLE regress_keys_a;
CREATE ROLE regress_keys_b;
CREATE ROLE regress_keys_pool;
CREATE ROLE regress_keys_auditor;
CREATE ROLE regress_keys_nobody;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA vso TO regress_keys_owner;

SET ROLE regress_keys_owner;
SELECT vso.register('keys', '{"type": "object", "properties": {"n": {"type": "number"}}}'),
       vso.register('keys_other', '{}');
SELECT vso.grant('keys', 'regress_keys_a', 'admit'), vso.grant('keys', 'regress_keys_b', 'admit'),
       vso.grant('keys', 'regress_keys_pool', 'admit, delegate'),
       vso.grant('keys', 'regress_keys_auditor', 'audit') \gset

-- A replay is judged by the document's value.
SET ROLE regress_keys_a;
SELECT ok, failure, next
FROM unnest(ARRAY['{"n": 1.0, "m": 2}', '{"m": 2, "n": 1.00}', '{"n": 1}']) doc,
     vso.admit('keys', doc, key => 'k1');

-- Neither a rejection nor a rolled-back admission uses the key.
SELECT failure FROM vso.admit('keys', '{"n": "1"}', key => 'k2');
BEGIN;
SAVEPOINT s;
SELECT ok FROM vso.admit('keys', '{"n": 1}', key => 'k2');
ROLLBACK TO s;
SELECT ok FROM vso.admit('keys', '{"n": 2}', key => 'k2');
ROLLBACK;
SELECT ok FROM vso.admit('keys', '{"n": 3}', key => 'k2');

-- A key is 1 to 255 bytes, compared as bytes.
SELECT ok FROM unnest(ARRAY[repeat('x', 255), 'K2', 'k2 ']) k, vso.admit('keys', '{}', key => k);
SELECT ok FROM vso.admit('keys', '{}', key => '');
SELECT ok FROM vso.admit('keys', '{}', key => repeat('é', 128));

-- Callers who name nobody else share keys; a named principal has its own.
SET ROLE regress_keys_b;
SELECT failure FROM vso.admit('keys', '{"n": 3}', key => 'k2');
SELECT failure FROM vso.admit('keys', '{"n": 3}', key => 'k2', principal => 'regress_keys_b');
SELECT failure FROM vso.admit('keys', '{"n": 3}', key => 'k2', principal => 'alice');
SET ROLE regress_keys_pool;
SELECT p, failure FROM unnest(ARRAY['alice', 'bob', 'alice', NULL]) p,
     vso.admit('keys', '{"n": 3}', key => 'k2', principal => p);
SELECT failure FROM vso.admit('keys', '{"n": 3}', key => 'k2', principal => '');

-- A key belongs to one contract, across its versions.
SET ROLE regress_keys_owner;
SELECT vso.register('keys', '{"type": "object", "properties": {"n": {"type": "number"}}, "title": "2"}');
SELECT c, failure FROM unnest(ARRAY['keys@2', 'keys_other']) c, vso.admit(c, '{"n": 3}', key => 'k2');

-- A result is recorded once.
SET ROLE regress_keys_a;
SELECT vso.record_result('keys', 'k2', '{"id": 7.0}');
SELECT vso.record_result('keys', 'k2', '{"id": 7}');
SELECT vso.record_result('keys', 'k2', '{"id": 8}');
SELECT failure, result FROM unnest(ARRAY['{"n": 3}', '{"n": 4}']) doc, vso.admit('keys', doc, key => 'k2');
SELECT vso.record_result('keys', 'unknown', '{}');
SELECT vso.record_result('keys', 'k1', NULL);
SELECT vso.record_result('keys', NULL, '{}');
SELECT vso.record_result('keys', 'k2', '{}', principal => 'alice');
SELECT vso.record_result('keys', 'k1', to_jsonb(repeat('x', 17000000)));

-- In the statement that admits, and long enough to be toasted.
SELECT vso.record_result('keys', 'long', (SELECT jsonb_agg(md5(i::text)) FROM generate_series(1, 5000) i))
FROM vso.admit('keys', '{}', key => 'long') WHERE ok;
SELECT jsonb_array_length(result) FROM vso.admit('keys', '{}', key => 'long');

-- An effect inside the database has happened, so its key cannot be released.
SELECT vso.release_key('keys', 'k1', 'a mistake');

-- External effects.
SET ROLE regress_keys_owner;
SELECT vso.configure('keys', external => true) \gset
SET ROLE regress_keys_a;
SELECT k, failure, next FROM (VALUES ('e1', '{"n": 1}'), ('e1', '{"n": 1}'), ('e1', '{"n": 2}'),
                                     ('e2', '{"n": 2}'), ('e3', '{"n": 3}')) t (k, output),
     vso.admit('keys', output, key => k);
SELECT key, doc FROM vso.keys WHERE contract = 'keys' AND state = 'in_progress' ORDER BY key;
SELECT vso.record_result('keys', 'e1', '"sent"');
SELECT failure, next, result FROM vso.admit('keys', '{"n": 1}', key => 'e1');
SELECT vso.release_key('keys', 'e1', 'too late');
SELECT vso.release_key('keys', 'e2', NULL);
SELECT vso.release_key('keys', 'e2', 'never sent');
SELECT vso.release_key('keys', 'e2', 'never sent');
SELECT ok FROM vso.admit('keys', '{"n": 22}', key => 'e2');
SET ROLE regress_keys_pool;
SELECT ok FROM vso.admit('keys', '{"n": 5}', key => 'e3', principal => 'alice');

-- Values are for the owner and the role that admitted; named principals' keys need "delegate".
PREPARE listing AS
SELECT key, principal, state, role, doc, result FROM vso.keys
WHERE contract = 'keys' AND key LIKE 'e_' ORDER BY key, principal;
EXECUTE listing;
SET ROLE regress_keys_b;
EXECUTE listing;
SET ROLE regress_keys_auditor;
EXECUTE listing;
SELECT vso.record_result('keys', 'e3', '{}');
SET ROLE regress_keys_nobody;
EXECUTE listing;
SELECT vso.release_key('keys', 'e3', 'because');
SET ROLE regress_keys_owner;
EXECUTE listing;
SELECT role, details FROM vso.changes WHERE contract = 'keys' AND action = 'release_key';

-- A key leads to its admission.
SELECT a.ok, a.key, a.at = k.at AS same_time, a.fingerprint = k.fingerprint AS same_document
FROM vso.keys k JOIN vso.audit a ON a.id = k.audit_id WHERE k.contract = 'keys' AND k.key = 'e2';

BEGIN READ ONLY;
SELECT vso.record_result('keys', 'e3', '{}');
ROLLBACK;

-- Pruning frees old keys, but none whose outcome is unknown.
SELECT keys FROM vso.prune('keys', keys_before => now() - interval '1 hour');
SELECT keys FROM vso.prune('keys', keys_before => 'infinity');
SELECT contract, key, principal, state FROM vso.keys ORDER BY 1, 2, 3;
SELECT ok FROM vso.admit('keys', '{}', key => 'k1');

SELECT vso.drop_contract('keys'), vso.drop_contract('keys_other');
RESET ROLE;
SELECT count(*) FROM vso_store.key k JOIN vso_store.contract c ON c.id = k.contract
WHERE c.name IN ('keys', 'keys_other');

DROP OWNED BY regress_keys_owner;
DROP ROLE regress_keys_owner, regress_keys_a, regress_keys_b, regress_keys_pool,
    regress_keys_auditor, regress_keys_nobody;
