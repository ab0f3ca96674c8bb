\set SHOW_CONTEXT never
\pset null -
CREATE ROLE regress_conf_agent;
CREATE ROLE regress_conf_other;
CREATE ROLE regress_conf_boss;
CREATE ROLE regress_conf_pool;
CREATE ROLE regress_conf_nobody;
CREATE ROLE regress_conf_login NOINHERIT IN ROLE regress_conf_agent, regress_conf_boss, regress_conf_pool;

CREATE TABLE conf_account (id integer PRIMARY KEY, balance numeric, version integer);
INSERT INTO conf_account VALUES (1, 1000, 1);
SELECT vso.register('conf', '{"type": "object", "properties": {"amount": {"type": "number"}}}');
SELECT vso.add_rule('conf', 'large', 'doc.amount > 500', kind => 'confirm', path => '/amount',
                    message => '{doc.amount} is a lot'),
       vso.add_rule('conf', 'funds', 'doc.amount <= (SELECT balance FROM conf_account)'),
       vso.grant('conf', 'regress_conf_agent', 'admit'),
       vso.grant('conf', 'regress_conf_other', 'admit'),
       vso.grant('conf', 'regress_conf_boss', 'confirm'),
       vso.grant('conf', 'regress_conf_pool', 'admit, confirm, delegate') \gset

-- Asking leaves one request, and does not use the key.
SET ROLE regress_conf_agent;
SELECT failure, next, confirmation AS id FROM vso.admit('conf', '{"amount": 600}', 'a', '{"shop": 1}') \gset
SELECT :'failure' AS failure, :'next' AS next;
SELECT failure, confirmation = :'id' AS same FROM vso.admit('conf', '{"amount": 600.0}', 'a', '{"shop": 1}');
SELECT failure, confirmation = :'id' AS same FROM vso.resume(:'id');
SELECT count(*) FROM vso.keys WHERE contract = 'conf';
SELECT vso.confirm(:'id');

-- The approver and the requester see it; others do not.
PREPARE inbox AS
SELECT state, key, principal, doc, context, rules, expires_at - requested_at AS ttl
FROM vso.confirmations WHERE contract = 'conf';
EXECUTE inbox;
SET ROLE regress_conf_other;
EXECUTE inbox;
SET ROLE regress_conf_nobody;
EXECUTE inbox;
SELECT vso.deny(:'id', 'no');
SELECT ok FROM vso.resume(:'id');
SET ROLE regress_conf_boss;
EXECUTE inbox;
SELECT vso.confirm(:'id', approver => 'someone');
SELECT vso.confirm('00000000-0000-0000-0000-000000000000');
SELECT vso.confirm(NULL);
SELECT vso.confirm(:'id') AS first, vso.confirm(:'id') AS again;
SELECT ok FROM vso.resume(:'id');

-- The approval covers nothing else: not another document, key, context, principal or version.
RESET ROLE;
SELECT vso.register('conf', '{"type": "object", "properties": {"amount": {"type": "number"}}, "title": "2"}');
BEGIN;
SET ROLE regress_conf_agent;
SELECT v.failure, v.confirmation = :'id' AS same
FROM (VALUES ('conf', '{"amount": 601}', 'a', '{"shop": 1}'), ('conf', '{"amount": 600}', 'b', '{"shop": 1}'),
             ('conf', '{"amount": 600}', 'a', '{"shop": 2}'), ('conf@2', '{"amount": 600}', 'a', '{"shop": 1}'),
             ('conf', '{"amount": 600, "confirmed": true}', 'a', '{"shop": 1}')) t (c, output, k, ctx),
     vso.admit(c, output, k, ctx::jsonb) v;
SET ROLE regress_conf_other;
SELECT failure, confirmation = :'id' AS same FROM vso.admit('conf', '{"amount": 600}', 'a', '{"shop": 1}');
SELECT ok FROM vso.resume(:'id');
ROLLBACK;

-- Every gate runs anew, and a rejection or a rollback does not use the approval up.
UPDATE conf_account SET balance = 10;
SET ROLE regress_conf_agent;
SELECT failure FROM vso.resume(:'id');
RESET ROLE;
UPDATE conf_account SET balance = 1000;
SET ROLE regress_conf_agent;
BEGIN;
SELECT vso.enforce('conf', '{"amount": 600}', 'a', '{"shop": 1}');
ROLLBACK;
SELECT ok, doc FROM vso.resume(:'id');
SELECT failure FROM vso.resume(:'id');
RESET ROLE;
SELECT c.state, c.approver, asked.failure, used.ok
FROM vso.confirmations c JOIN vso.audit asked ON asked.id = c.audit_id JOIN vso.audit used ON used.id = c.admission
WHERE c.id = :'id';
SELECT vso.deny(:'id', 'too late');

-- A denial closes the key for every document, and can withdraw an approval.
SET ROLE regress_conf_agent;
SELECT confirmation AS id FROM vso.admit('conf', '{"amount": 700}', 'd') \gset
SELECT confirmation AS sibling FROM vso.admit('conf', '{"amount": 701}', 'd') \gset
SET ROLE regress_conf_boss;
SELECT vso.confirm(:'id'), vso.deny(:'id', 'on second thought'), vso.deny(:'id', 'again');
SELECT vso.confirm(:'id');
SELECT vso.confirm(:'sibling');
SELECT doc, state, reason FROM vso.confirmations WHERE key = 'd' AND contract = 'conf' ORDER BY doc;
SET ROLE regress_conf_agent;
SELECT failure, next FROM vso.resume(:'id')
UNION ALL SELECT failure, next FROM vso.admit('conf', '{"amount": 1}', 'd');
SELECT vso.release_key('conf', 'd', 'let me');
SELECT vso.record_result('conf', 'd', '{}');

-- One pooled role speaks for many people.
SET ROLE regress_conf_pool;
SELECT confirmation AS id FROM vso.admit('conf', '{"amount": 800}', 'p', principal => 'alice') \gset
SELECT vso.confirm(:'id', approver => 'alice');
SELECT vso.confirm(:'id');
SELECT vso.confirm(:'id', approver => '');
SELECT vso.confirm(:'id', approver => 'bob');
SELECT ok FROM vso.resume(:'id');
SELECT principal, role, approver, decided_by FROM vso.confirmations WHERE id = :'id';
SELECT key, principal, state FROM vso.keys WHERE contract = 'conf' ORDER BY 1;

-- Resuming for a role leaves its key among the shared ones.
SET ROLE regress_conf_agent;
SELECT confirmation AS id FROM vso.admit('conf', '{"amount": 800}', 'shared') \gset
SET ROLE regress_conf_pool;
SELECT vso.confirm(:'id');
SELECT ok FROM vso.resume(:'id');
SET ROLE regress_conf_agent;
SELECT failure FROM vso.admit('conf', '{"amount": 800}', 'shared');

-- SET ROLE does not make a second person, unless the login is trusted to speak for many.
RESET ROLE;
SET SESSION AUTHORIZATION regress_conf_login;
SET ROLE regress_conf_agent;
SELECT confirmation AS id FROM vso.admit('conf', '{"amount": 900}', 's') \gset
SET ROLE regress_conf_pool;
SELECT confirmation AS named FROM vso.admit('conf', '{"amount": 900}', 's', principal => 'regress_conf_login') \gset
SELECT vso.confirm(:'named', approver => 'bob');
SET ROLE regress_conf_boss;
SELECT vso.confirm(:'id');
RESET SESSION AUTHORIZATION;
SELECT vso.grant('conf', 'regress_conf_login', 'delegate') AS granted \gset
SET SESSION AUTHORIZATION regress_conf_login;
SET ROLE regress_conf_boss;
SELECT vso.confirm(:'id');
RESET SESSION AUTHORIZATION;

-- An approval outlives an unrelated change, but covers no rule that the approver did not see.
SELECT confirmation AS id FROM vso.admit('conf', '{"amount": 950}', 'r') \gset
SELECT vso.confirm(:'id');
SELECT vso.confirm(:'id', 'bob');
SELECT vso.add_rule('conf', 'huge', 'doc.amount > 990', kind => 'confirm') AS added \gset
BEGIN;
SELECT ok FROM vso.resume(:'id');
ROLLBACK;
BEGIN;
SELECT vso.add_rule('conf', 'large', 'doc.amount % 50 = 0', kind => 'confirm', path => '/amount') AS added \gset
SELECT failure, confirmation = :'id' AS same FROM vso.resume(:'id');
ROLLBACK;
SELECT vso.add_rule('conf', 'huge', 'doc.amount > 940', kind => 'confirm') AS added \gset
SELECT failure, confirmation = :'id' AS same FROM vso.resume(:'id');
SELECT state, jsonb_path_query_array(rules, '$.rule') FROM vso.confirmations
WHERE contract = 'conf' AND key = 'r' ORDER BY requested_at;

-- Expiry, before and after approval.
SELECT vso.configure('conf', confirmation_ttl => '1 hour') AS configured \gset
SELECT confirmation AS id FROM vso.admit('conf', '{"amount": 510}', 'e1') \gset
SELECT confirmation AS late FROM vso.admit('conf', '{"amount": 510}', 'e2') \gset
SELECT vso.confirm(:'id', 'bob');
UPDATE vso_store.confirmation SET expires_at = expires_at - interval '1 hour' WHERE id IN (:'id', :'late');
SELECT vso.confirm(:'late', 'bob');
SELECT failure, confirmation = :'id' AS same FROM vso.resume(:'id');
SELECT key, state FROM vso.confirmations WHERE contract = 'conf' AND key LIKE 'e_' ORDER BY requested_at;

-- Without a key, an approval is still good once, and a denial still stands.
SELECT vso.configure('conf', require_key => false) AS configured \gset
SELECT confirmation AS id FROM vso.admit('conf', '{"amount": 520}') \gset
SELECT vso.confirm(:'id', 'bob');
SELECT ok FROM vso.admit('conf', '{"amount": 520}');
SELECT confirmation AS second FROM vso.admit('conf', '{"amount": 520}') \gset
SELECT :'second' = :'id' AS same, vso.deny(:'second', 'once is enough', 'bob');
SELECT failure FROM vso.admit('conf', '{"amount": 520}');

-- An approval is for the row's version as it was then.
SELECT vso.add_resource('conf', 'account', 'conf_account', key => '{"id": "1"}', version_column => 'version',
                        expected => $$(SELECT version FROM conf_account)$$) AS added \gset
SELECT confirmation AS id FROM vso.admit('conf', '{"amount": 530}', 'v') \gset
SELECT vso.confirm(:'id', 'bob');
UPDATE conf_account SET version = 2;
SELECT failure, confirmation = :'id' AS same FROM vso.resume(:'id');

-- A binding is stored, so its form must never change.
SELECT resources, binding = decode(vso.fingerprint(jsonb_build_array(
           contract || '@1', 'v', session_user, NULL, doc, context, resources)), 'hex') AS same_form
FROM vso_store.confirmation WHERE id = :'id';

-- A guard's request is resumed by writing its row.
CREATE TABLE conf_inbox (k text, payload jsonb);
SELECT vso.attach('conf_inbox', 'payload', 'conf', mode => 'quarantine', key_column => 'k') AS attached \gset
INSERT INTO conf_inbox VALUES ('g', '{"amount": 540}');
SELECT id FROM vso.confirmations WHERE contract = 'conf' AND key = 'g' \gset
SELECT vso.confirm(:'id', 'bob');
SELECT ok FROM vso.resume(:'id');
INSERT INTO conf_inbox VALUES ('g', '{"amount": 540}') RETURNING k;
SELECT state, relation FROM vso.confirmations WHERE id = :'id';
DROP TABLE conf_inbox;

-- Pruning spares the requests that are open.
SELECT confirmations FROM vso.prune('conf', closed_before => now() - interval '1 day');
SELECT confirmations FROM vso.prune('conf', closed_before => 'infinity');
SELECT key, state FROM vso.confirmations WHERE contract = 'conf' ORDER BY requested_at;

SELECT vso.drop_contract('conf');
SELECT count(*) FROM vso_store.confirmation r JOIN vso_store.contract c ON c.id = r.contract WHERE c.name = 'conf';
DROP TABLE conf_account;
DROP ROLE regress_conf_agent, regress_conf_other, regress_conf_boss, regress_conf_pool,
    regress_conf_nobody, regress_conf_login;
