-- A refund agent's day.  Play it with "make demo", or with psql -f in an empty database.
\set ON_ERROR_STOP on
\set QUIET on
\pset footer off
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS vso;
\ir shop.sql

\echo
\echo 'A shop lets a language model turn its customers'' messages into refunds. These are its orders.'
\echo
SELECT * FROM orders ORDER BY id;

\echo '== The contract says what a refund looks like, and what must be true of it.'
\echo
\set ECHO queries
SELECT vso.register('refund', '{
  "type": "object", "additionalProperties": false,
  "required": ["order_id", "order_version", "amount", "currency"],
  "properties": {"order_id": {"type": "integer"}, "order_version": {"type": "integer"},
                 "amount": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01},
                 "currency": {"enum": ["USD", "EUR", "JPY"]}}}') \gset
SELECT vso.add_resource('refund', 'ord', 'orders', key => '{"id": "doc.order_id"}',
                        version_column => 'version', expected => 'doc.order_version') \gset
SELECT vso.add_rule('refund', 'currency', 'doc.currency = ord.currency', failure => 'wrong_currency') \gset
SELECT vso.add_rule('refund', 'balance', 'doc.amount <= ord.total - ord.refunded', path => '/amount') \gset
SELECT vso.add_rule('refund', 'own_order', $$ord.customer = ctx->>'customer'$$, kind => 'authorize') \gset
\set ECHO none

\echo
\echo '== 1. Ada asks for 20 dollars back. All five gates pass, and the refund is booked in the same transaction.'
\echo
\set ECHO queries
BEGIN;
SELECT ok, next, doc
FROM vso.admit('refund', '{"order_id": 1001, "order_version": 1, "amount": 20.00, "currency": "USD"}',
               key => 'ticket-1', context => '{"customer": "ada"}') \gset
SELECT book_refund('ticket-1', :'doc') \gset
COMMIT;
\set ECHO none
SELECT :'ok'::boolean AS ok, :'next' AS next;

\echo '== 2. The model writes something that is not JSON. vso repairs nothing: it tells the model what is wrong.'
\echo
\set ECHO queries
SELECT failure, next, feedback
FROM vso.admit('refund', '{"order_id": 1002, "order_version": 1, "amount": 45,50, "currency": "EUR"}',
               key => 'ticket-2', context => '{"customer": "ada"}') \gset
\set ECHO none
SELECT :'failure' AS failure, :'next' AS next;
\echo :feedback
\echo
\echo 'Given that feedback, the model mends it. The rejection did not use up the key.'
\echo
\set ECHO queries
BEGIN;
SELECT ok, next, doc
FROM vso.admit('refund', '{"order_id": 1002, "order_version": 1, "amount": 45.50, "currency": "EUR"}',
               key => 'ticket-2', context => '{"customer": "ada"}', attempt => 2) \gset
SELECT book_refund('ticket-2', :'doc') \gset
COMMIT;
\set ECHO none
SELECT :'ok'::boolean AS ok, :'next' AS next;

\echo '== 3. Ada talks the model into refunding Bob''s order. It fits the schema, and it is not hers.'
\echo
\set ECHO queries
SELECT ok, gate, failure, next
FROM vso.admit('refund', '{"order_id": 1003, "order_version": 1, "amount": 5000, "currency": "JPY"}',
               key => 'ticket-3', context => '{"customer": "ada"}');
\set ECHO none

\echo '== 4. A slow agent read order 1001 before the first refund, and acts on what it saw then.'
\echo
\set ECHO queries
SELECT ok, gate, failure, next
FROM vso.admit('refund', '{"order_id": 1001, "order_version": 1, "amount": 90.00, "currency": "USD"}',
               key => 'ticket-4', context => '{"customer": "ada"}');
\set ECHO none

\echo '== 5. The queue delivers the first ticket again. Ada is not paid twice.'
\echo
\set ECHO queries
SELECT ok, gate, failure, next
FROM vso.admit('refund', '{"order_id": 1001, "order_version": 1, "amount": 20.00, "currency": "USD"}',
               key => 'ticket-1', context => '{"customer": "ada"}');
\set ECHO none

\echo '== 6. The night''s batch arrives by COPY. A trigger runs the same gates, and sets the bad row aside.'
\echo
\set ECHO queries
CREATE TABLE refund_requests (request_id text, customer text, payload jsonb);
SELECT vso.attach('refund_requests', 'payload', 'refund', mode => 'quarantine',
                  key_column => 'request_id', context_columns => '{customer}') \gset
COPY refund_requests FROM STDIN (DELIMITER '|');
ticket-5|ada|{"order_id": 1001, "order_version": 2, "amount": 15.00, "currency": "USD"}
ticket-6|bob|{"order_id": 1003, "order_version": 1, "amount": 700, "currency": "USD"}
ticket-7|ada|{"order_id": 1002, "order_version": 2, "amount": 80.00, "currency": "EUR"}
\.
\echo
SELECT * FROM refund_requests ORDER BY request_id;
SELECT key, failure, next, row_data->>'payload' AS payload FROM vso.quarantine;
\set ECHO none

\echo '== 7. The audit has every attempt, and none of the values.'
\echo
\set ECHO queries
SELECT key, attempt, ok, gate, failure, failed_rules FROM vso.audit ORDER BY at;
SELECT * FROM refunds ORDER BY ticket;
\set ECHO none

\echo 'To try it yourself: make psql'
