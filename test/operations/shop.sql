-- A database that uses every kind of thing that vso stores.

CREATE EXTENSION vso;
CREATE ROLE keeper;
CREATE ROLE agent LOGIN;
CREATE ROLE manager LOGIN;
GRANT CREATE ON SCHEMA public TO keeper;
GRANT EXECUTE ON FUNCTION vso.register TO keeper;

SELECT vso.add_profile('house', '2026-01-01', '{}', based_on => 'openai');

SET ROLE keeper;

CREATE TABLE orders (
    id bigint PRIMARY KEY,
    customer text NOT NULL,
    currency text NOT NULL,
    total numeric NOT NULL,
    version integer NOT NULL DEFAULT 1
);
INSERT INTO orders SELECT n, 'ada', 'USD', 1000 FROM generate_series(1, 40) n;

CREATE TABLE blocked (customer text PRIMARY KEY);
CREATE FUNCTION is_round(amount numeric) RETURNS boolean IMMUTABLE RETURN amount % 100 = 0;

SELECT vso.register('amount', '{"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01}');
SELECT vso.register('refund', format('{
  "type": "object", "additionalProperties": false,
  "required": ["order_id", "order_version", "amount", "currency"],
  "properties": {"order_id": {"type": "integer"}, "order_version": {"type": "integer"},
                 "amount": {"$ref": "vso:amount@1"}, "currency": {"enum": [%s]}}}', currencies),
                    activate => true)
FROM (VALUES ('"USD", "EUR"'), ('"USD", "EUR", "JPY"')) v (currencies);
SELECT vso.retire('refund', 1);
SELECT vso.configure('refund', max_attempts => 5, confirmation_ttl => '2 days');

SELECT vso.add_resource('refund', 'ord', 'orders', key => '{"id": "doc.order_id"}',
                        version_column => 'version', expected => 'doc.order_version');
SELECT vso.add_rule('refund', 'currency', 'doc.currency = ord.currency', failure => 'wrong_currency');
SELECT vso.add_rule('refund', 'balance', 'doc.amount <= ord.total', path => '/amount',
                    message => 'at most {ord.total}');
SELECT vso.add_rule('refund', 'not_round', 'NOT is_round(doc.amount)', severity => 'warning');
SELECT vso.add_rule('refund', 'own_order', $$ord.customer = ctx->>'customer'$$, kind => 'authorize');
SELECT vso.add_rule('refund', 'in_good_standing', kind => 'precondition',
                    expr => 'NOT EXISTS (SELECT FROM blocked b WHERE b.customer = ord.customer)');
SELECT vso.add_rule('refund', 'large', 'doc.amount > 500', kind => 'confirm');
SELECT vso.add_fixture('refund', 'empty', '{}', expect => 'schema_violation');
SELECT vso.grant('refund', 'agent', 'admit');
SELECT vso.grant('refund', 'manager', 'confirm, audit');

-- An effect outside the database, and a version that vso does not advance.
SELECT vso.register('letter', '{"type": "object", "required": ["order_id", "order_version"],
  "properties": {"order_id": {"type": "integer"}, "order_version": {"type": "integer"}}}');
SELECT vso.configure('letter', external => true);
SELECT vso.add_resource('letter', 'ord', 'orders', key => '{"id": "doc.order_id"}', advance => false,
                        version_column => 'version', expected => 'doc.order_version');

SELECT vso.register('dropped', '{}');
SELECT vso.drop_contract('dropped');

CREATE TABLE requests (id text PRIMARY KEY, customer text, payload jsonb);
SELECT vso.attach('requests', 'payload', 'refund', key_column => 'id', context_columns => '{customer}');

-- The dropped column makes the others' numbers differ after a restore.
CREATE TABLE inbox (gone integer, id text PRIMARY KEY, customer text, payload text) PARTITION BY HASH (id);
ALTER TABLE inbox DROP COLUMN gone;
CREATE TABLE inbox_0 PARTITION OF inbox FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE inbox_1 PARTITION OF inbox FOR VALUES WITH (MODULUS 2, REMAINDER 1);
SELECT vso.attach('inbox', 'payload', 'refund', mode => 'quarantine', key_column => 'id',
                  context_columns => '{customer}');

CREATE TABLE notes (body jsonb CHECK (vso.matches('{"required": ["text"]}', body)));
INSERT INTO notes VALUES ('{"text": "kept"}');

GRANT SELECT, INSERT ON requests, inbox TO agent;
RESET ROLE;
