-- Loads an OpenAI Batch result file of invoice extractions, unchanged.  In this folder:
--
--   psql -f invoices.sql

\set ON_ERROR_STOP on

-- What the model was given.  Each id was sent as a request's custom_id.
CREATE TABLE scans (id text PRIMARY KEY, body text NOT NULL);
\copy scans FROM 'scans.csv' (FORMAT csv, HEADER)

SELECT vso.register('invoice', '{
  "type": "object", "additionalProperties": false, "required": ["number", "lines", "total"],
  "properties": {
    "number": {"type": "string"},
    "lines": {"type": "array", "minItems": 1, "items": {
      "type": "object", "additionalProperties": false, "required": ["quantity", "price", "amount"],
      "properties": {"quantity": {"type": "number"}, "price": {"type": "number"},
                     "amount": {"type": "number"}}}},
    "total": {"type": "number"}}}');

SELECT vso.add_resource('invoice', 'scan', 'scans', key => $${"id": "ctx->>'id'"}$$, lock => 'none');
SELECT vso.add_rule('invoice', 'line_amount', 'item.amount = round(item.quantity * item.price, 2)',
                    for_each => '/lines', message => 'amount must be quantity times price');
SELECT vso.add_rule('invoice', 'line_sum',
                    $$doc.total = (SELECT sum((l->>'amount')::numeric)
                                   FROM jsonb_array_elements(doc.lines) l)$$,
                    path => '/total', message => 'must be the sum of the lines');
SELECT vso.add_rule('invoice', 'grounded', 'vso.occurs(doc.total, scan.body)', retry => true,
                    path => '/total', message => 'is not written in the invoice');

CREATE TABLE invoices (id text PRIMARY KEY, response text NOT NULL, invoice jsonb);
SELECT vso.attach('invoices', 'response', 'invoice', mode => 'quarantine', response => true,
                  key_column => 'id', context_columns => '{id}', doc_column => 'invoice');

-- JSON cannot hold these two bytes, so each line arrives whole, backslashes included.
\copy invoices (response) FROM 'results.jsonl' (FORMAT csv, QUOTE e'\x01', DELIMITER e'\x02') WHERE response IS NOT NULL

SELECT id, invoice->>'number' AS number, invoice->'total' AS total FROM invoices ORDER BY id;

-- What to ask again, and what to add to the prompt.
SELECT key, failure, next, feedback FROM vso.quarantine
WHERE contract = 'invoice' AND state = 'open' AND next IN ('retry', 'resend') ORDER BY key;
