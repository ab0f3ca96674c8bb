-- Rules through deploys, new versions and migrations: none silently stops applying.
\pset format unaligned
\set SHOW_CONTEXT never
CREATE SCHEMA rules_changes;
SET search_path = rules_changes;

CREATE TABLE orders (id integer PRIMARY KEY, total numeric, version integer, unused text);
CREATE TABLE blocked (id integer);
CREATE FUNCTION is_fair(numeric) RETURNS boolean LANGUAGE sql RETURN $1 <> 13;
INSERT INTO orders VALUES (1, 100, 1);

CREATE FUNCTION broken(contract text, doc text) RETURNS jsonb LANGUAGE sql
RETURN (SELECT jsonb_path_query_array(errors, '$.rule') FROM vso.validate(contract, doc));
CREATE VIEW defined AS SELECT name, versions, expr, lost FROM vso.rules WHERE contract = 'pay' ORDER BY position, versions;
CREATE VIEW state AS SELECT (SELECT count(*) FROM vso.changes WHERE contract = 'pay') AS changes, rule_revision,
    (SELECT array_agg(oid ORDER BY oid) FROM pg_proc WHERE pronamespace = 'vso_contracts'::regnamespace) AS functions
FROM vso.contracts WHERE contract = 'pay';

CREATE FUNCTION deploy_1() RETURNS boolean[] LANGUAGE sql AS $$
    SELECT vso.register('pay', '{"properties": {"id": {"type": "integer"}, "v": {"type": "integer"},
                                                "amount": {"type": "integer"}, "ref": {"type": "integer"}}}');
    SELECT ARRAY[vso.add_resource('pay', 'ord', 'orders', '{"id": "doc.id"}', 'version', 'doc.v'),
                 vso.add_rule('pay', 'balance', 'doc.amount <= ord.total'),
                 vso.add_rule('pay', 'fair', 'is_fair(doc.amount)'),
                 vso.add_rule('pay', 'blocked', 'doc.id NOT IN (SELECT id FROM blocked)'),
                 vso.add_rule('pay', 'ref', 'doc.ref IS NOT NULL')];
$$;
-- Version 2 renames amount, widens id and makes ref a string.
CREATE FUNCTION register_2() RETURNS integer LANGUAGE sql
RETURN vso.register('pay', '{"properties": {"id": {"type": "number"}, "v": {"type": "integer"},
                             "cents": {"type": "integer"}, "ref": {"type": "string"}}}'::text, allow => 'breaking, meaning');
CREATE FUNCTION deploy_2() RETURNS boolean[] LANGUAGE sql
RETURN ARRAY[vso.add_rule('pay', 'balance', 'doc.cents <= ord.total * 100', versions => '[2,)'),
             vso.drop_rule('pay', 'fair', versions => '[2,)'),
             vso.add_rule('pay', 'ref', 'doc.ref IS NOT NULL', versions => '[2,)'),
             vso.activate('pay', 2)];

SELECT deploy_1();
SELECT deploy_1();
SET client_min_messages = warning;

-- A version that rules do not fit can be neither activated nor called.
SELECT register_2();
\set VERBOSITY sqlstate
SELECT vso.activate('pay', 2);
\set VERBOSITY default
SELECT broken('pay@2', '{}');
SELECT vso.add_rule('pay', 'new', 'doc.cents > 0');
SELECT vso.add_rule('pay', 'balance', 'doc.amount <= ord.total', versions => '[2,)');
SELECT deploy_2();
TABLE defined;
SELECT broken('pay@1', '{"id": 1, "amount": 101}'), broken('pay', '{"id": 1, "cents": 10001}'),
       broken('pay', '{"id": 1, "cents": 13, "ref": "x"}');

-- Running the whole script again changes nothing, also once version 1 is retired.
CREATE TABLE before AS TABLE state;
SELECT deploy_1(), register_2(), deploy_2();
BEGIN;
SELECT vso.retire('pay', 1);
SELECT deploy_1();
ROLLBACK;
SELECT state = before AS unchanged FROM state, before;

-- Replacing and dropping by version.  A replaced rule keeps its place.
BEGIN;
SELECT vso.add_rule('pay', 'blocked', 'true', versions => '1'), vso.drop_rule('pay', 'blocked', versions => '[3,4]'),
       vso.add_rule('pay', 'later', 'doc.cents > 0', versions => '[5,)'), vso.add_rule('pay', 'ref', 'doc.ref IS NULL');
TABLE defined;
SELECT action, details FROM vso.changes WHERE contract = 'pay' ORDER BY id DESC LIMIT 3;
SELECT vso.add_rule('pay', 'r', 'true', versions => 'latest');
ROLLBACK;

-- Renames are followed.
ALTER TABLE orders RENAME TO purchases;
ALTER TABLE purchases RENAME total TO gross;
ALTER TABLE purchases RENAME id TO number;
ALTER TABLE purchases RENAME version TO revision;
ALTER FUNCTION is_fair RENAME TO is_just;
ALTER TABLE blocked RENAME TO banned;
CREATE TABLE blocked AS SELECT 1 AS id;
-- Columns that nothing reads are free to change.
ALTER TABLE purchases ALTER unused TYPE integer USING 0;
ALTER TABLE purchases DROP unused, ADD extra float8 NOT NULL DEFAULT random();
SELECT broken('pay@1', '{"id": 1, "amount": 101, "ref": 1}'), broken('pay@1', '{"id": 1, "amount": 13, "ref": 1}');
SELECT relation, key, version_column FROM vso.resources WHERE contract = 'pay';

-- A better match for a function's name is not taken.
SELECT vso.add_rule('pay', 'bound', 'is_just(13)');
CREATE FUNCTION is_just(integer) RETURNS boolean LANGUAGE sql RETURN true;
SELECT broken('pay', '{"id": 1, "cents": 1, "ref": "x"}');
SELECT vso.drop_rule('pay', 'bound');

-- Dropping or retyping what a rule or resource reads is refused.
\set VERBOSITY terse
ALTER TABLE purchases DROP gross;
ALTER TABLE purchases DROP revision;
ALTER TABLE purchases ALTER gross TYPE text;
ALTER TABLE purchases ALTER number TYPE bigint;
ALTER TABLE banned ALTER id TYPE text;
DROP TABLE purchases;
DROP TABLE banned;
DROP FUNCTION is_just(numeric);
\set VERBOSITY default

-- To retype a column, redefine what reads it in the same transaction.
BEGIN;
SELECT vso.drop_rule('pay', 'blocked');
ALTER TABLE banned ALTER id TYPE bigint;
SELECT vso.add_rule('pay', 'blocked', 'doc.id NOT IN (SELECT id FROM banned)');
COMMIT;

-- After CASCADE, calls fail until each lost rule is defined again or dropped.
SELECT broken('pay', '{"id": 1, "cents": 1, "ref": "x"}');
DROP TABLE banned CASCADE;
SELECT broken('pay', '{"id": 1, "cents": 1, "ref": "x"}');
SELECT name FROM defined WHERE lost;
CREATE TABLE banned AS SELECT 1 AS id;
SELECT vso.add_rule('pay', 'blocked', 'doc.id NOT IN (SELECT id FROM banned)');
SELECT broken('pay', '{"id": 1, "cents": 1, "ref": "x"}');

DROP TABLE purchases CASCADE;
SELECT broken('pay', '{}');
SELECT relation, key, lost FROM vso.resources WHERE contract = 'pay';
SELECT vso.drop_resource('pay', 'ord'), vso.drop_rule('pay', 'balance');
SELECT broken('pay', '{"id": 2, "ref": "x"}');

-- Dropping the contract lets go of all that its rules read.
SELECT vso.drop_contract('pay');
DROP TABLE banned;
DROP SCHEMA rules_changes CASCADE;
