-- What a refund must satisfy beyond its schema.  Register the contract first.

SELECT vso.add_resource('refund', 'ord', 'orders', key => '{"id": "doc.order_id"}',
                        version_column => 'version', expected => 'doc.order_version');

-- A schema's bounds apply to numbers only, and Pydantic lets a Decimal arrive as a string.
SELECT vso.add_rule('refund', 'cents', 'doc.amount > 0 AND doc.amount = round(doc.amount, 2)',
                    path => '/amount', message => 'must be above 0, with at most two decimals');
SELECT vso.add_rule('refund', 'currency', 'doc.currency = ord.currency',
                    failure => 'wrong_currency');
SELECT vso.add_rule('refund', 'balance', 'doc.amount <= ord.total - ord.refunded',
                    path => '/amount');
SELECT vso.add_rule('refund', 'own_order', $$ord.customer = ctx->>'customer'$$,
                    kind => 'authorize');
SELECT vso.add_rule('refund', 'large', 'doc.amount > 500', kind => 'confirm');
