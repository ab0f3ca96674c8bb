-- The tables of the refund workload, and its contract.
CREATE TABLE orders (
    id bigint PRIMARY KEY,
    customer text NOT NULL,
    currency text NOT NULL,
    total numeric NOT NULL,
    refunded numeric NOT NULL DEFAULT 0,
    version integer NOT NULL DEFAULT 1
) WITH (fillfactor = 70);
CREATE TABLE requests (request_id text, customer text, payload jsonb);

SELECT vso.register('refund', '{
  "type": "object", "additionalProperties": false,
  "required": ["order_id", "order_version", "amount", "currency"],
  "properties": {"order_id": {"type": "integer"}, "order_version": {"type": "integer"},
                 "amount": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01},
                 "currency": {"enum": ["USD", "EUR", "JPY"]}}}');
SELECT vso.add_resource('refund', 'ord', 'orders', key => '{"id": "doc.order_id"}',
                        version_column => 'version', expected => 'doc.order_version');
SELECT vso.add_rule('refund', 'currency', 'doc.currency = ord.currency', failure => 'wrong_currency');
SELECT vso.add_rule('refund', 'balance', 'doc.amount <= ord.total - ord.refunded', path => '/amount');
SELECT vso.add_rule('refund', 'own_order', $$ord.customer = ctx->>'customer'$$, kind => 'authorize');
SELECT vso.add_rule('refund', 'large', 'doc.amount > 500', kind => 'confirm');

CREATE FUNCTION refund(id bigint, amount numeric DEFAULT 19.99, currency text DEFAULT 'USD') RETURNS jsonb
RETURN jsonb_build_object('order_id', id, 'order_version', 1, 'amount', amount, 'currency', currency);
