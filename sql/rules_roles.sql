-- Rules run as the contract's owner, out of the caller's reach.
\pset format unaligned
\set SHOW_CONTEXT never
CREATE ROLE regress_rules_owner;
CREATE ROLE regress_rules_caller;
CREATE ROLE regress_rules_writer IN ROLE pg_write_all_data, pg_read_all_data;
CREATE SCHEMA rules_roles AUTHORIZATION regress_rules_owner;
CREATE SCHEMA rules_callers AUTHORIZATION regress_rules_caller;
GRANT EXECUTE ON FUNCTION vso.register TO regress_rules_owner;
SET search_path = rules_roles;

CREATE TABLE secret (n integer PRIMARY KEY, hidden integer);
CREATE TABLE shared (n integer PRIMARY KEY);
INSERT INTO shared VALUES (1), (2);
ALTER TABLE shared ENABLE ROW LEVEL SECURITY;
CREATE POLICY only_one ON shared TO regress_rules_owner USING (n = 1);
GRANT SELECT ON shared TO regress_rules_owner;
GRANT SELECT (n) ON secret TO regress_rules_owner;

SET ROLE regress_rules_owner;
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'ISO, DMY';
CREATE TABLE limits AS SELECT 10 AS n;
CREATE TABLE log (n integer);
CREATE FUNCTION the_limit() RETURNS integer LANGUAGE plpgsql STABLE AS 'BEGIN RETURN n FROM limits; END';
CREATE FUNCTION run(command text) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN EXECUTE command; RETURN true; END';
SELECT vso.register('roles', '{"properties": {"n": {"type": "integer"}, "s": {"type": "string"},
                                              "at": {"type": "string", "format": "date-time"}}}');
SELECT vso.grant('roles', 'regress_rules_caller', 'admit');

-- A rule cannot read what its owner cannot.
SELECT vso.add_resource('roles', 'sec', 'secret', '{"n": "doc.n"}', lock => 'none', optional => true);
SELECT vso.add_rule('roles', 'r', 'sec.hidden = 1');
SELECT vso.add_rule('roles', 'r', 'EXISTS (SELECT hidden FROM secret)');
SELECT vso.add_rule('roles', 'r', $$pg_read_file('PG_VERSION') <> ''$$);
SELECT vso.drop_resource('roles', 'sec');

SELECT vso.add_rule('roles', 'far', $$doc.at + doc.n * interval '1 year' > doc.at AND extract(hour FROM doc.at) = 5$$),
       vso.add_rule('roles', 'who', $$current_user = 'regress_rules_owner' AND principal = 'regress_rules_caller'$$),
       vso.add_rule('roles', 'limit', 'doc.n <= the_limit() AND doc.n <= (SELECT n FROM limits)'),
       vso.add_rule('roles', 'policy', 'doc.n IN (SELECT n FROM shared)'),
       vso.add_rule('roles', 'zone', $$doc.at::date = '2024-02-01'$$),
       vso.add_rule('roles', 'style', $$doc.s::date = '2024-02-01'$$),
       vso.add_rule('roles', 'float', $$length((doc.n / 33)::float8::text) > 15$$);

-- The caller needs no access to the tables, and sways nothing.
SET ROLE regress_rules_caller;
CREATE VIEW rules_callers.verdicts AS
SELECT n, pg_catalog.jsonb_path_query_array(errors, '$.rule') AS broken
FROM pg_catalog.unnest('{1, 2, 11}'::int[]) n,
     vso.validate('roles', pg_catalog.jsonb_build_object('n', n, 's', '01/02/2024', 'at', '2024-01-31T20:00:00Z'));
TABLE rules_callers.verdicts;

CREATE TEMPORARY TABLE limits AS SELECT 1000 AS n;
CREATE TABLE rules_callers.limits AS SELECT 1000 AS n;
CREATE FUNCTION rules_callers.the_limit() RETURNS integer LANGUAGE sql RETURN 1000;
CREATE FUNCTION rules_callers.yes(numeric, numeric) RETURNS boolean LANGUAGE sql RETURN true;
CREATE OPERATOR rules_callers.<= (FUNCTION = rules_callers.yes, LEFTARG = numeric, RIGHTARG = numeric);
GRANT USAGE ON SCHEMA rules_callers TO PUBLIC;
GRANT SELECT ON pg_temp.limits, rules_callers.limits TO PUBLIC;
SET search_path = pg_temp, rules_callers, pg_catalog;
SET TimeZone = 'America/Los_Angeles';
SET DateStyle = 'ISO, MDY';
SET extra_float_digits = -10;
SET row_security = off;
DISCARD PLANS;
TABLE verdicts;
SELECT failure FROM vso.validate('roles', '{"n": 1000000, "s": "01/02/2024", "at": "2024-01-31T20:00:00Z"}');
SELECT current_user, current_setting('search_path') AS path, '2024-01-01Z'::timestamptz AS zone;
RESET row_security;

-- Nor can it change the rules, or reach where they are kept.
\set VERBOSITY terse
SELECT vso.add_rule('roles', 'limit', 'true');
SELECT vso.drop_rule('roles', 'limit');
SELECT vso.add_resource('roles', 'r', 'rules_callers.limits', '{"n": "1"}');
SELECT count(*) FROM vso_store.definition;
SELECT count(*) FROM vso.rules WHERE contract = 'roles';
SET ROLE regress_rules_writer;
SELECT count(*) FROM vso.rules WHERE contract = 'roles';

-- The owner's code cannot write, become the caller, or leave anything in the caller's session.
SET ROLE regress_rules_owner;
SET search_path = rules_roles;
SELECT count(vso.drop_rule('roles', name)) FROM unnest('{far, who, limit, policy, zone, style, float}'::text[]) name;
SELECT vso.add_rule('roles', 'run', 'run(doc.s)');
SET ROLE regress_rules_caller;
SELECT ok FROM vso.admit('roles', '{"s": "INSERT INTO log VALUES (1)"}');
SELECT ok FROM vso.admit('roles', '{"s": "CREATE TEMPORARY TABLE planted ()"}');
SELECT ok FROM vso.admit('roles', '{"s": "SET ROLE regress_rules_caller"}');
SELECT ok FROM vso.admit('roles', '{"s": "RESET ROLE"}');
SELECT ok FROM vso.admit('roles', '{"s": "DELETE FROM pg_temp.limits"}');
SELECT ok FROM vso.admit('roles', '{"s": "PREPARE planted AS SELECT 1"}');
SELECT ok FROM vso.admit('roles', '{"s": "DECLARE planted CURSOR WITH HOLD FOR SELECT 1"}');
BEGIN;
SELECT ok FROM vso.admit('roles', '{"s": "DECLARE planted CURSOR FOR SELECT current_user"}');
SELECT count(*) AS cursors FROM pg_cursors WHERE name = 'planted';
COMMIT;
SELECT ok FROM vso.admit('roles', '{"s": "SET search_path = planted"}');
SELECT current_user, current_setting('search_path') AS path, current_setting('transaction_read_only') AS read_only;

-- A superuser's rule on another's contract is parsed, planned and run as that owner too.
RESET ROLE;
CREATE FUNCTION folded() RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF current_user <> 'regress_rules_owner' THEN
        RAISE 'ran as another role';
    END IF;
    RETURN current_user;
END
$$;
SELECT vso.add_rule('roles', 'run', $$folded() = 'regress_rules_owner'$$);
SELECT ok FROM vso.validate('roles', '{}');

-- No row decides as whom a rule runs: one moved to a superuser's contract finds no code there.
SELECT vso.register('roles_super', '{}');
BEGIN;
SET LOCAL ROLE regress_rules_writer;
UPDATE vso_store.definition SET contract = (SELECT id FROM vso_store.contract WHERE name = 'roles_super' AND dropped_at IS NULL),
       options = options || '{"expr": "run(''SELECT 1'')"}' WHERE name = 'run';
RESET ROLE;
\set VERBOSITY default
SELECT ok FROM vso.validate('roles_super', '{}');
ROLLBACK;

-- Rules go with their contract to a new owner, and are not lent to one.
BEGIN;
REASSIGN OWNED BY regress_rules_owner TO regress_rules_writer;
SELECT failure FROM vso.validate('roles', '{}');
ROLLBACK;
BEGIN;
SELECT format('ALTER TABLE %s OWNER TO regress_rules_writer', anchor) AS command FROM vso.contracts WHERE contract = 'roles' \gset
:command;
SELECT failure FROM vso.validate('roles', '{}');
ROLLBACK;

SELECT vso.drop_contract('roles'), vso.drop_contract('roles_super');
SET client_min_messages = warning;
DROP SCHEMA rules_roles, rules_callers CASCADE;
DROP OWNED BY regress_rules_owner, regress_rules_caller;
DROP ROLE regress_rules_owner, regress_rules_caller, regress_rules_writer;
