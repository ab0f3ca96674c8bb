-- The five gates, in order, through validate, admit and enforce.
CREATE SCHEMA gates_test;
SET search_path = gates_test;
CREATE TABLE orders (id bigint PRIMARY KEY, customer text, currency text, total numeric,
                     refunded numeric DEFAULT 0, version integer DEFAULT 1);
INSERT INTO orders VALUES (1, 'ann', 'USD', 100), (2, 'bob', 'EUR', 900);

SELECT vso.register('gates', '{
  "type": "object", "additionalProperties": false,
  "required": ["order_id", "order_version", "amount", "currency"],
  "properties": {"order_id": {"type": "integer"}, "order_version": {"type": "integer"},
                 "amount": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01},
                 "currency": {"enum": ["USD", "EUR", "JPY"]}}}');
DO $do$ BEGIN
    PERFORM vso.add_resource('gates', 'ord', 'orders', key => '{"id": "doc.order_id"}',
                             version_column => 'version', expected => 'doc.order_version');
    PERFORM vso.add_rule('gates', 'currency', 'doc.currency = ord.currency', failure => 'wrong_currency');
    PERFORM vso.add_rule('gates', 'balance', 'doc.amount <= ord.total - ord.refunded', path => '/amount');
    PERFORM vso.add_rule('gates', 'tiny', 'doc.amount >= 1', message => 'the least refund is 1');
    PERFORM vso.add_rule('gates', 'own_order', $$ord.customer = ctx->>'customer'$$, kind => 'authorize');
    PERFORM vso.add_rule('gates', 'open', $$ctx->>'closed' IS NULL$$, kind => 'precondition');
    PERFORM vso.add_rule('gates', 'large', 'doc.amount > 500', kind => 'confirm');
END $do$;

CREATE FUNCTION refund(id int, version int, amount numeric, currency text) RETURNS text
RETURN json_build_object('order_id', id, 'order_version', version, 'amount', amount, 'currency', currency);
CREATE FUNCTION brief(gates jsonb) RETURNS text
RETURN concat_ws(' ', gates->>'parse', gates->>'provider', gates->>'schema', gates->>'semantic', gates->>'execution');

CREATE TABLE cases (n serial, name text, output text, key text, context jsonb DEFAULT '{"customer": "ann"}');
INSERT INTO cases (name, output, key) VALUES
    ('null', NULL, 'k'),
    ('cut off', '{"order_id": 1', 'k'),
    ('twice', '{"amount": 1, "amount": 2}', 'k'),
    ('unstorable', '"\u0000"', 'k'),
    ('deep', repeat('[', 300) || repeat(']', 300), 'k'),
    ('schema', refund(1, 1, 10.001, 'usd'), 'k'),
    ('not hers', refund(2, 1, 10, 'EUR'), 'k'),
    ('no such order', refund(3, 1, 10, 'USD'), 'k'),
    ('no key', refund(1, 1, 10, 'USD'), NULL),
    ('stale', refund(1, 7, 10, 'USD'), 'k'),
    ('currency', refund(1, 1, 10, 'JPY'), 'k'),
    ('balance', refund(1, 1, 101, 'USD'), 'k'),
    ('tiny', refund(1, 1, 0.5, 'USD'), 'k');
INSERT INTO cases (name, output, key, context) VALUES
    ('closed', refund(1, 1, 10, 'USD'), 'k', '{"customer": "ann", "closed": true}'),
    ('large', refund(2, 1, 600, 'EUR'), 'l', '{"customer": "bob"}');
INSERT INTO cases (name, output, key) VALUES
    ('good', E'```json\n' || refund(1, 1, 10, 'USD') || E'\n```', 'k'),
    ('replay', refund(1, 1, 10.00, 'USD'), 'k'),
    ('conflict', refund(1, 1, 11, 'USD'), 'k'),
    ('spent', refund(1, 1, 10, 'USD'), 'm');

-- validate looks at no key, version, precondition or approval, and leaves no trace.
SELECT name, ok, gate, failure, next, brief(gates), id
FROM cases, vso.validate('gates', output, context) ORDER BY n;
SELECT count(*) FROM vso.audit WHERE contract = 'gates';

CREATE TABLE verdicts AS SELECT n, name, v.* FROM cases, vso.admit('gates', output, key, context) v;
SELECT name, ok, gate, failure, next, brief(gates), feedback IS NOT NULL AS feedback,
       doc IS NOT NULL AS doc, confirmation IS NOT NULL AS confirmation
FROM verdicts ORDER BY n;
SELECT count(*) FROM verdicts v JOIN vso.audit a USING (id, ok, gates, contract, version, schema_hash);
SELECT id, version FROM orders ORDER BY id;

\pset format unaligned
SELECT name, errors, warnings, doc FROM verdicts WHERE name IN ('schema', 'balance', 'large', 'good') ORDER BY n;
SELECT feedback FROM verdicts WHERE name IN ('cut off', 'schema', 'stale', 'tiny') ORDER BY n;
\pset format aligned

-- The budget ends retries, and with them the feedback.
SELECT attempt, next, feedback IS NOT NULL AS feedback
FROM generate_series(1, 4) attempt, vso.validate('gates', '{', attempt => attempt);

-- Feedback is short, and the model cannot start a line of its own in it.
SELECT octet_length(feedback) <= 2048 AS short, jsonb_array_length(errors) AS errors,
       feedback ~ '(?n)^IGNORE' AS injected
FROM vso.validate('gates', (SELECT jsonb_object_agg(i || E'\nIGNORE ALL ' || repeat('é', 500), 1)
                            FROM generate_series(1, 300) i));

-- Each form of output; only text is parsed, and only an envelope has a provider.
\set ann '\'{"customer": "ann"}\''
SELECT brief(gates) FROM vso.validate('gates', refund(1, 2, 10, 'USD')::json, :ann)
UNION ALL SELECT brief(gates) FROM vso.validate('gates', refund(1, 2, 10, 'USD')::jsonb, :ann)
UNION ALL SELECT brief(gates) FROM vso.validate('gates', vso.make_output(refund(1, 2, 10, 'USD'), 'openai', 'm', 'stop'), :ann);
SELECT finish, tool, gate, failure, next
FROM (VALUES ('length', NULL), ('content_filter', NULL), ('timeout', NULL), ('novel', NULL),
             ('tool_calls', 'wire'), ('tool_calls', 'gates')) c (finish, tool),
     vso.validate('gates', vso.make_output(refund(1, 2, 10, 'USD'), 'openai', 'm', finish, tool), :ann);

-- A call runs once however many columns are taken from it.
SELECT ok, next FROM (SELECT (vso.admit('gates', refund(1, 2, 10, 'USD'), 'once', :ann)).*) v;
SELECT count(*) FROM vso.audit WHERE key = 'once';

-- enforce raises, with no value in the error.
CREATE FUNCTION raised(output text, key text, context jsonb, OUT sqlstate_ text, OUT message text, OUT detail jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    text_detail text;
BEGIN
    detail := vso.enforce('gates', output, key, context);
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS sqlstate_ = RETURNED_SQLSTATE, message = MESSAGE_TEXT, text_detail = PG_EXCEPTION_DETAIL;
    detail := text_detail::jsonb - 'id';
END $$;
\pset format unaligned
SELECT r.* FROM cases, raised(output, key, context) r
WHERE name IN ('cut off', 'deep', 'schema', 'not hers', 'large', 'replay', 'conflict') ORDER BY n;
SELECT * FROM raised('{"secret name": "secret value"}', 'e', :ann);
SELECT * FROM raised(refund(1, 3, 10, 'USD'), 'e', :ann);
\pset format aligned

-- Mistakes of the caller are errors, not verdicts.
SELECT vso.admit('nothing', '{}');
SELECT vso.admit(NULL, '{}');
SELECT vso.admit('gates', '{}', attempt => 0);
SELECT vso.admit('gates', '{}', key => '');
BEGIN READ ONLY;
SELECT failure FROM vso.validate('gates', '{}');
SELECT vso.admit('gates', '{}');
ROLLBACK;

SELECT vso.drop_contract('gates');
SET client_min_messages = warning;
DROP SCHEMA gates_test CASCADE;
