\set SHOW_CONTEXT never

CREATE ROLE regress_deployer;
CREATE ROLE regress_heir;
CREATE ROLE regress_team;
CREATE ROLE regress_member IN ROLE regress_team;
CREATE ROLE "regress_Stranger" IN ROLE pg_read_all_data, pg_write_all_data;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO "regress_Stranger";

CREATE FUNCTION can(call text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT count(*) FROM ' || call;
    RETURN true;
EXCEPTION WHEN insufficient_privilege THEN
    RETURN false;
END
$$;
CREATE VIEW my_reach AS
SELECT can($$vso.validate('memo', '1')$$) AS validate, can($$vso.admit('memo', '1')$$) AS admit,
       can($$vso.validate('memo', '1', principal => 'someone')$$) AS delegate,
       can($$vso.provider_schema('memo', 'gemini')$$) AS export, can($$vso.configure('memo')$$) AS own,
       (SELECT count(*) FROM vso.contracts WHERE contract = 'memo') AS contracts,
       (SELECT count(*) FROM vso.versions WHERE contract = 'memo') AS versions,
       (SELECT count(*) FROM vso.grants WHERE contract = 'memo') AS grants,
       EXISTS (SELECT FROM vso.changes WHERE contract = 'memo') AS changes,
       EXISTS (SELECT FROM vso.fixtures WHERE contract = 'memo') AS fixtures;
GRANT SELECT ON my_reach TO PUBLIC;

-- register is closed until granted, and the registering role owns the contract.
SET ROLE regress_deployer;
SELECT vso.register('memo', '{}');
RESET ROLE;
GRANT EXECUTE ON FUNCTION vso.register TO regress_deployer, "regress_Stranger";
SET ROLE regress_deployer;
SELECT vso.register('memo', '{"type": "object"}'), vso.add_fixture('memo', 'empty', '{}');
SELECT owner, author FROM vso.contracts JOIN vso.versions USING (contract);
TABLE my_reach;

-- Others can do and see nothing, whatever they may do to tables at large.
SET ROLE "regress_Stranger";
TABLE my_reach;
SELECT ok FROM vso.validate('memo', '1');
SELECT vso.register('memo', '{"type": "object"}');
SELECT call, can(call) FROM unnest(ARRAY[
    $$vso.register('spy', '{"$ref": "vso:memo@1"}')$$, $$vso.diff('{}', '{"$ref": "vso:memo@1"}')$$,
    $$vso.validate('memo@9', '1')$$, $$vso.activate('memo', 1)$$, $$vso.retire('memo', 1)$$,
    $$vso.drop_contract('memo')$$, $$vso.grant('memo', 'public', 'admit')$$,
    $$vso.revoke('memo', 'public', 'admit')$$, $$vso.add_fixture('memo', 'f', '1')$$,
    $$vso.drop_fixture('memo', 'empty')$$, $$vso.run_fixtures('memo')$$]) call;

-- A grant reaches members; admit implies validate, and nothing else.
SET ROLE regress_deployer;
SELECT vso.grant('memo', 'regress_team', 'admit'), vso.grant('memo', 'regress_team', 'admit') AS again;
SELECT vso.grant('memo', 'regress_Stranger', 'Validate , delegate');
SELECT * FROM vso.grants ORDER BY role COLLATE "C", privilege;
SET ROLE regress_member;
TABLE my_reach;
SET ROLE "regress_Stranger";
TABLE my_reach;

-- Membership is followed, with the contract in the cache.
RESET ROLE;
REVOKE regress_team FROM regress_member;
SET ROLE regress_member;
TABLE my_reach;
RESET ROLE;
GRANT regress_deployer TO regress_member;
SET ROLE regress_member;
TABLE my_reach;
RESET ROLE;
ALTER ROLE regress_member NOINHERIT;
REVOKE regress_deployer FROM regress_member;
GRANT regress_deployer TO regress_member;
SET ROLE regress_member;
TABLE my_reach;

-- audit shows the history and all grants, and judges nothing.
SET ROLE regress_deployer;
SELECT vso.revoke('memo', 'regress_Stranger', 'all'), vso.grant('memo', 'regress_Stranger', 'audit');
SET ROLE "regress_Stranger";
TABLE my_reach;

-- Revoking says so if it does not have the effect that it seems to.
SET ROLE regress_deployer;
SELECT vso.revoke('memo', 'regress_team', 'validate');
SELECT vso.grant('memo', 'PUBLIC', 'validate');
SELECT vso.revoke('memo', 'regress_heir', 'validate');
SELECT vso.revoke('memo', 'public', 'validate');

SELECT vso.grant('memo', 'regress_nobody', 'admit');
SELECT vso.grant('memo', NULL, 'admit');
SELECT vso.grant('memo', 'regress_team', 'admit, select');
SELECT vso.grant('memo', 'regress_team', NULL);

-- Roles depend on contracts as on any object.
RESET ROLE;
\set VERBOSITY terse
DROP ROLE regress_team;
DROP OWNED BY regress_team;
DROP ROLE regress_team;
ALTER ROLE "regress_Stranger" RENAME TO regress_auditor;
SELECT * FROM vso.grants WHERE contract = 'memo';
REVOKE EXECUTE ON FUNCTION vso.register FROM regress_deployer;
DROP ROLE regress_deployer;
\set VERBOSITY default

-- After REASSIGN OWNED, the rules run as the new owner.
SET ROLE regress_deployer;
SELECT vso.add_rule('memo', 'who', $$current_user = 'regress_deployer'$$);
SELECT ok FROM vso.validate('memo', '{}');
RESET ROLE;
REASSIGN OWNED BY regress_deployer TO regress_heir;
SELECT owner, author FROM vso.contracts JOIN vso.versions USING (contract) WHERE contract = 'memo';
SET ROLE regress_deployer;
TABLE my_reach;
SET ROLE regress_heir;
SELECT failure FROM vso.validate('memo', '{}');
RESET ROLE;
DROP ROLE regress_deployer;

-- DROP OWNED leaves a contract that nobody can use or take over, until a superuser drops it.
DROP OWNED BY regress_heir;
SELECT ok FROM vso.validate('memo', '{}');
SELECT owner IS NULL AS ownerless FROM vso.contracts WHERE contract = 'memo';
SET ROLE regress_auditor;
SELECT vso.register('memo', '{}');
SELECT vso.drop_contract('memo');
RESET ROLE;
SELECT vso.drop_contract('memo');

DROP VIEW my_reach;
DROP FUNCTION can;
DROP OWNED BY regress_auditor;
DROP ROLE regress_heir, regress_member, regress_auditor;
