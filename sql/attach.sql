-- Attaching and detaching guards, and guards that are written by hand.
CREATE SCHEMA attach_test;
SET search_path = attach_test;
SELECT vso.register('attached', '{"type": "object", "required": ["n"]}');
SELECT vso.register('attached', '{"type": "object"}');
SELECT vso.configure('attached', require_key => true) IS NOT NULL AS configured;
CREATE TABLE t (k text, body jsonb, other json, n numeric, at date, doc jsonb,
                made text GENERATED ALWAYS AS (k || 'x') STORED);
CREATE VIEW v AS TABLE t;

-- What could never work is refused.
SELECT vso.attach('t', 'body', 'attached');
SELECT vso.attach('t', 'body', 'nothing', key_column => 'k');
SELECT vso.attach('t', 'boddy', 'attached', key_column => 'k');
SELECT vso.attach('t', 'n', 'attached', key_column => 'k');
SELECT vso.attach('t', 'body', 'attached', key_column => 'at');
SELECT vso.attach('t', 'body', 'attached', key_column => 'made');
SELECT vso.attach('t', 'body', 'attached', key_column => 'k', doc_column => 'body');
SELECT vso.attach('t', 'body', 'attached', key_column => 'k', mode => 'log');
SELECT vso.attach('t', 'body', 'attached', key_column => 'k', on_duplicate => 'ignore');
SELECT vso.attach('v', 'body', 'attached', key_column => 'k');
SELECT vso.attach('t', NULL, 'attached');

-- A rerun changes nothing, and a change replaces the guard.
SELECT vso.attach('t', 'body', 'attached', key_column => 'k', context_columns => '{n,at}');
SELECT vso.attach('t', 'body', 'attached', key_column => 'k', context_columns => '{n,at}');
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 't'::regclass ORDER BY tgname \g (format=unaligned)
SELECT vso.attach('t', 'body', 'attached', 'quarantine', key_column => 'k');
SELECT vso.attach('t', 'other', 'attached', 'quarantine', key_column => 'k');
SELECT vso.attach('t', 'other', 'attached@2', key_column => 'k');

-- A trial of another version stands beside the guard, and sees the key while it is free.
SELECT vso.attach('t', 'body', 'attached@2', 'warn', key_column => 'k');
SELECT relation, column_name, contract, mode, in_force, on_duplicate FROM vso.guards WHERE relation = 't'::regclass;
INSERT INTO t VALUES ('a', '{"n": 1}');
SELECT version, guard_mode, ok FROM vso.audit WHERE contract = 'attached' ORDER BY at;
SELECT vso.detach('t', 'body', 'warning');
SELECT vso.detach('t', 'body', 'warn');

-- The view says when rows can get past.
\set in_force 'SELECT in_force, problem FROM vso.guards WHERE relation = ''t''::regclass;'
ALTER TABLE t DISABLE TRIGGER USER;
:in_force
SELECT vso.attach('t', 'body', 'attached', 'quarantine', key_column => 'k');
CREATE TABLE child () INHERITS (t);
:in_force
DROP TABLE child;
DROP TRIGGER "~vso2_body_after" ON t;
:in_force
INSERT INTO t VALUES ('b', '{"n": 1}');
SELECT vso.detach('t', 'body');
SELECT vso.detach('t', 'body');
SELECT vso.detach('t', 'boddy');
SELECT action FROM vso.changes WHERE contract = 'attached' AND action LIKE '%tach' ORDER BY id;

-- By hand, a guard is two triggers with the same arguments.
CREATE TRIGGER a BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION vso.guard('body', 'attached', 'key_column=k');
CREATE TRIGGER b AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION vso.guard('body', 'attached', 'key_column=k');
:in_force
INSERT INTO t VALUES ('b', '{"n": 1}');
\set VERBOSITY sqlstate
INSERT INTO t VALUES ('c', '{}');
\set VERBOSITY default
SELECT vso.detach('t', 'body');

CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION vso.guard('body', 'attached');
INSERT INTO t VALUES ('c', '{}');
CREATE OR REPLACE TRIGGER a BEFORE INSERT OR UPDATE ON t EXECUTE FUNCTION vso.guard('body', 'attached');
INSERT INTO t VALUES ('c', '{}');
CREATE OR REPLACE TRIGGER a BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION vso.guard();
INSERT INTO t VALUES ('c', '{}');
:in_force
CREATE OR REPLACE TRIGGER a BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION vso.guard('body', 'attached', 'key=k');
INSERT INTO t VALUES ('c', '{}');
DROP TRIGGER a ON t;
SELECT vso.guard();

-- Only the table's owner attaches, and each writer needs the grant.
CREATE ROLE regress_attach;
GRANT USAGE ON SCHEMA attach_test TO regress_attach;
GRANT ALL ON t TO regress_attach;
SELECT vso.attach('t', 'body', 'attached', key_column => 'k');
SET ROLE regress_attach;
SELECT vso.detach('t', 'body');
INSERT INTO t VALUES ('c', '{"n": 1}');
RESET ROLE;

-- A guard whose contract is gone lets nothing in.
SELECT vso.drop_contract('attached');
:in_force
INSERT INTO t VALUES ('c', '{"n": 1}');

SET client_min_messages = warning;
DROP SCHEMA attach_test CASCADE;
DROP ROLE regress_attach;
