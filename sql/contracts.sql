\set SHOW_CONTEXT never
\pset null (null)

-- The first version is active at once, and records where it came from.
SELECT vso.register('ticket', '{"type": "object", "properties": {"title": {"maxLength": 5}, "body": {}}}', note => 'first');
SELECT contract, active_version, latest_version, owner = current_user AS mine, max_attempts, require_key,
       external, tool, exported, compatibility, confirmation_ttl = '1 day' AS a_day
FROM vso.contracts WHERE contract = 'ticket';
SELECT version, active, retired, source, formats, dialect, note, author = current_user AS mine,
       schema_hash = vso.fingerprint(schema) AS hashed, created_at <= now() AS dated
FROM vso.versions WHERE contract = 'ticket';

-- The same schema is the same version, however it is spelt.  A new order is worth a notice.
SELECT vso.register('ticket', E'{"type":"object",\n"properties":{"title":{"maxLength":5},"body":{}}}'::json);
SELECT vso.register('ticket', '{"type": "object", "properties": {"title": {"maxLength": 5}, "body": {}}}'::jsonb);
SELECT vso.register('ticket', '{"type": "object", "properties": {"title": {"maxLength": 5}, "body": {}}}'::varchar, version => 1);
SELECT count(*) FROM vso.versions WHERE contract = 'ticket';

-- Later versions wait to be activated, and can be called by number meanwhile.
\set v2 '{"type": "object", "properties": {"title": {"maxLength": 10}, "body": {}}}'
\set v3 '{"type": "object", "properties": {"title": {"maxLength": 20}, "body": {}}}'
SELECT vso.register('ticket', :'v2', version => 2);
CREATE TEMP VIEW ticket_verdicts AS
SELECT spec, v.version, v.ok, v.failure
FROM unnest('{ticket,ticket@1,ticket@2}'::text[]) spec, vso.validate(spec, '{"title": "too long"}') v;
TABLE ticket_verdicts;
SELECT vso.activate('ticket', 2), vso.activate('ticket', 2) AS again;
TABLE ticket_verdicts;
SELECT vso.register('ticket', :'v3', activate => true);
SELECT version, active FROM vso.versions WHERE contract = 'ticket' ORDER BY 1;

-- Running a numbered step of a deploy again does not take the contract back; an older schema does.
SELECT vso.register('ticket', :'v2', version => 2, activate => true);
SELECT active_version FROM vso.contracts WHERE contract = 'ticket';
SELECT vso.register('ticket', :'v2', activate => true);
SELECT active_version FROM vso.contracts WHERE contract = 'ticket';
SELECT vso.register('ticket', :'v3', activate => true);
SELECT active_version FROM vso.contracts WHERE contract = 'ticket';

-- "version" asserts the number.
SELECT vso.register('ticket', '{}', version => 2);
SELECT vso.register('ticket', '{}', version => 9);
SELECT vso.register('ticket', :'v2', version => 4);
SELECT vso.register('no ticket', '{}', version => 0);

-- A retired version rejects everything, for good; its schema can return under a new number.
SELECT vso.retire('ticket', 2), vso.retire('ticket', 2) AS again;
TABLE ticket_verdicts;
SELECT vso.activate('ticket', 2);
SELECT vso.provider_schema('ticket@2', 'anthropic');
SELECT vso.register('ticket', :'v2');
SELECT vso.register('ticket', :'v2', version => 4, allow => 'breaking');
SELECT vso.register('ticket', :'v2', version => 2) AS old, vso.register('ticket', :'v2') AS latest;

-- Retiring the active version stops the contract until another is activated.
SELECT vso.register('memo', '{"type": "string"}'), vso.add_fixture('memo', 'word', '"a"');
SELECT vso.retire('memo', 1);
SELECT version, failure FROM vso.admit('memo', '"a"');
SELECT name, actual FROM vso.run_fixtures('memo');
SELECT vso.activate('memo', 1);
SELECT vso.register('memo', '{"type": "string", "minLength": 2}');
SELECT vso.register('memo', '{"type": "string", "minLength": 0}', activate => true);
SELECT version, failure FROM vso.admit('memo', '"a"');

-- What does not exist raises.
SELECT ok FROM vso.validate('tikket', '{}');
SELECT ok FROM vso.validate('ticket@9', '{}');
SELECT ok FROM vso.validate('ticket@latest', '{}');
SELECT ok FROM vso.validate('{"card": "4111 1111 1111 1111"}', 'ticket');
SELECT vso.activate('ticket', 9);
SELECT vso.activate('ticket@1', 1);
SELECT vso.retire('ticket', NULL);
SELECT vso.configure(NULL);
SELECT vso.drop_contract('tikket');

-- A first version can be held back too.
SELECT vso.register('draft', '{}', activate => false);
SELECT ok FROM vso.validate('draft', '1');
SELECT ok FROM vso.validate('draft@1', '1');

-- "formats" and the dialect belong to the version.
\set dated '{"$schema": "http://json-schema.org/draft-07/schema#", "format": "date"}'
SELECT vso.register('dated', :'dated'), vso.register('dated', :'dated', formats => false);
SELECT version, dialect, formats, (SELECT ok FROM vso.validate('dated@' || version, '"soon"'))
FROM vso.versions WHERE contract = 'dated' ORDER BY 1;

-- Bad names and schemas leave nothing behind.
SELECT vso.register('bad@1', '{}');
SELECT vso.register('', '{}');
SELECT vso.register(repeat('x', 129), '{}');
SELECT vso.register('{"type": "object"}', '{}');
SELECT vso.register('bad', NULL);
SELECT vso.register('bad', 42);
SELECT vso.register('bad', '{"type": "object",}');
SELECT vso.register('bad', '{"type": "object", "type": "array"}');
SELECT vso.register('bad', E'```json\n{}\n```');
SELECT vso.register('bad', '{"properties": {"a": {"type": "int"}}}');
SELECT vso.register('bad', '{"$ref": "https://example.com/schema.json"}');
SELECT count(*) FROM vso.contracts WHERE contract LIKE 'bad%';

-- A name is only ever text.
SELECT vso.register($$Rück'erstattung"; %s --$$, 'true');
SELECT contract, ok FROM vso.validate($$Rück'erstattung"; %s --@1$$, '1');
SELECT vso.drop_contract($$Rück'erstattung"; %s --$$);

-- Settings: NULL leaves one alone, and an empty tool is none.
SELECT vso.configure('draft', max_attempts => 5, tool => 'write_draft', confirmation_ttl => '2 hours');
SELECT vso.configure('draft', require_key => true, external => true, exported => true, compatibility => 'full');
SELECT vso.configure('draft', confirmation_ttl => '120 min'::text) AS as_text,
       vso.configure('draft', confirmation_ttl => interval '2 hours') AS as_interval;
SELECT vso.configure('draft') AS nothing, vso.configure('draft', max_attempts => 5) AS same;
SELECT max_attempts, require_key, external, tool, exported, compatibility, confirmation_ttl = '2 hours' AS two_hours
FROM vso.contracts WHERE contract = 'draft';
SELECT vso.configure('draft', tool => '', exported => false);
SELECT attempt, next FROM generate_series(4, 5) attempt, vso.validate('draft@1', '{', attempt => attempt);
SELECT failure FROM vso.admit('draft@1', '1');
SELECT vso.configure('draft', max_attempts => 0);
SELECT vso.configure('draft', compatibility => 'loose');
SELECT vso.configure('draft', confirmation_ttl => '0');
SELECT vso.configure('draft', confirmation_ttl => 'soon');
SELECT vso.configure('draft', tool => repeat('x', 256));

-- The history has each call that changed something.
SELECT contract, role = current_user AS mine, action, details - 'schema_hash' AS details
FROM vso.changes WHERE contract IN ('ticket', 'draft') ORDER BY id;

-- A dropped contract's guards let nothing in.  Its name is free, and its successor inherits nothing.
CREATE TABLE drafts (id text, body jsonb);
SELECT vso.attach('drafts', 'body', 'draft@1', key_column => 'id');
SELECT ok FROM vso.admit('draft@1', '1', key => 'k');
SELECT vso.drop_contract('draft');
INSERT INTO drafts VALUES ('a', '1');
DROP TABLE drafts;
SELECT ok FROM vso.validate('draft@1', '1');
SELECT vso.register('draft', '{}');
SELECT ok FROM vso.admit('draft', '2', key => 'k');
SELECT action, dropped FROM vso.changes WHERE contract = 'draft' AND action <> 'configure' ORDER BY id;

-- Administration is a write.
BEGIN READ ONLY;
SELECT vso.register('ticket', '{}');
ROLLBACK;

DROP VIEW ticket_verdicts;
SELECT count(vso.drop_contract(contract)) FROM vso.contracts WHERE contract IN ('ticket', 'draft', 'dated', 'memo');
