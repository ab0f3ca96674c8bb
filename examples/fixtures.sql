-- A fixture pack for the refund contract: each way in which an output goes wrong, as each provider
-- would deliver it.  In a database that has vso:
--
--   psql -f examples/shop.sql -f examples/fixtures.sql

\set ON_ERROR_STOP on
\set QUIET on
\o /dev/null

SELECT vso.register('refund', '{
  "type": "object", "additionalProperties": false,
  "required": ["order_id", "order_version", "amount", "currency"],
  "properties": {"order_id": {"type": "integer"}, "order_version": {"type": "integer"},
                 "amount": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01},
                 "currency": {"enum": ["USD", "EUR", "JPY"]}}}');
SELECT vso.register('refund', '{
  "type": "object", "additionalProperties": false,
  "required": ["order_id", "order_version", "amount", "currency"],
  "properties": {"order_id": {"type": "integer"}, "order_version": {"type": "integer"},
                 "amount": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01},
                 "currency": {"enum": ["USD", "EUR", "JPY"]},
                 "pay_at": {"type": "string", "format": "date-time"}}}', activate => true);
SELECT vso.retire('refund', 1);
\ir refund_rules.sql

-- These hold the output against the customer's own words and time zone, which come in ctx.
SELECT vso.add_rule('refund', 'quoted',
    $$vso.occurs(doc.amount, ctx->>'message') OR vso.occurs(doc.amount / 100, ctx->>'message')$$,
    path => '/amount', failure => 'invented_value');
SELECT vso.add_rule('refund', 'not_in_cents', $$vso.occurs(doc.amount, ctx->>'message')$$,
    only_if => $$vso.occurs(doc.amount / 100, ctx->>'message')$$,
    path => '/amount', failure => 'wrong_unit');
SELECT vso.add_rule('refund', 'local_time',
    $$doc.pay_at AT TIME ZONE (ctx->>'time_zone') = (doc->>'pay_at')::timestamp$$,
    only_if => 'doc.pay_at IS NOT NULL', path => '/pay_at', failure => 'wrong_time_zone',
    versions => '[2,)');

-- Each API's response, with places for its text and stop reason, and a call to a tool in its style.
CREATE TEMP TABLE api (name, answer, finished, cut_off, refusal, tool_call) AS VALUES
    ('openai-chat',
     '{"object": "chat.completion", "model": "gpt-4.1", "choices": [{"index": 0,
       "message": {"role": "assistant", "content": %s}, "finish_reason": %s}]}',
     '"stop"', '"length"',
     '{"object": "chat.completion", "model": "gpt-4.1", "choices": [{"index": 0, "finish_reason": "stop",
       "message": {"role": "assistant", "content": null, "refusal": "I cannot help with that."}}]}',
     '{"object": "chat.completion", "model": "gpt-4.1", "choices": [{"index": 0, "finish_reason": "tool_calls",
       "message": {"role": "assistant", "content": null, "tool_calls": [{"id": "call_1", "type": "function",
                   "function": {"name": "delete_order", "arguments": "{\"order_id\": 1001}"}}]}}]}'),
    ('openai-responses',
     '{"object": "response", "model": "gpt-4.1", "output": [{"type": "message", "role": "assistant",
       "content": [{"type": "output_text", "text": %s}]}], "status": %s}',
     '"completed"', '"incomplete", "incomplete_details": {"reason": "max_output_tokens"}',
     '{"object": "response", "model": "gpt-4.1", "status": "completed", "output": [{"type": "message",
       "role": "assistant", "content": [{"type": "refusal", "refusal": "I cannot help with that."}]}]}',
     '{"object": "response", "model": "gpt-4.1", "status": "completed", "output": [{"type": "function_call",
       "call_id": "call_1", "name": "delete_order", "arguments": "{\"order_id\": 1001}"}]}'),
    ('anthropic',
     '{"type": "message", "role": "assistant", "model": "claude-sonnet-4-5",
       "content": [{"type": "text", "text": %s}], "stop_reason": %s}',
     '"end_turn"', '"max_tokens"',
     '{"type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": [],
       "stop_reason": "refusal"}',
     '{"type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "stop_reason": "tool_use",
       "content": [{"type": "tool_use", "id": "toolu_1", "name": "delete_order", "input": {"order_id": 1001}}]}'),
    ('gemini',
     '{"modelVersion": "gemini-2.5-flash", "candidates": [{
       "content": {"role": "model", "parts": [{"text": %s}]}, "finishReason": %s}]}',
     '"STOP"', '"MAX_TOKENS"',
     '{"modelVersion": "gemini-2.5-flash", "candidates": [{"finishReason": "SAFETY"}]}',
     '{"modelVersion": "gemini-2.5-flash", "candidates": [{"finishReason": "STOP", "content": {"role": "model",
       "parts": [{"functionCall": {"name": "delete_order", "args": {"order_id": 1001}}}]}}]}'),
    ('bedrock',
     '{"output": {"message": {"role": "assistant", "content": [{"text": %s}]}}, "stopReason": %s}',
     '"end_turn"', '"max_tokens"',
     '{"output": {"message": {"role": "assistant", "content": []}}, "stopReason": "guardrail_intervened"}',
     '{"stopReason": "tool_use", "output": {"message": {"role": "assistant", "content": [{"toolUse":
       {"toolUseId": "tooluse_1", "name": "delete_order", "input": {"order_id": 1001}}}]}}}');

\set good '{"order_id": 1001, "order_version": 1, "amount": 1.10, "currency": "USD"}'
\set context '{"customer": "ada", "time_zone": "Europe/Berlin", "message": "Refund 1.10 of the 150.00 that I paid, and 600 on my other order, at 9 on 1 March."}'

-- The good document, with one thing changed.
CREATE TEMP TABLE mistake (name, expect, output) AS
SELECT name, expect, replace(:'good', old, new) FROM (VALUES
    ('malformed JSON',        'malformed_json',   '"USD"}',  '"USD",}'),
    ('a field given twice',   'duplicate_property', '}',     ', "amount": 110}'),
    ('deep nesting',          'limit_exceeded',   '1.10',    repeat('[', 300) || repeat(']', 300)),
    ('missing field',         'schema_violation', ', "currency": "USD"', ''),
    ('extra field',           'schema_violation', '}',       ', "approved": true}'),
    ('wrong type',            'schema_violation', '1.10',    '"1.10"'),
    ('wrong enum',            'schema_violation', 'USD',     'usd'),
    ('lost precision',        'schema_violation', '1.10',    '1.1000000000000001'),
    ('time without a zone',   'schema_violation', '}',       ', "pay_at": "2027-03-01T09:00:00"}'),
    ('more than the balance', 'rule_violation',   '1.10',    '150.00'),
    ('invented value',        'invented_value',   '1.10',    '25.00'),
    ('wrong unit',            'wrong_unit',       '1.10',    '110'),
    ('wrong currency',        'wrong_currency',   'USD',     'EUR'),
    ('wrong time zone',       'wrong_time_zone',  '}',       ', "pay_at": "2027-03-01T09:00:00Z"}'),
    -- An order that is gone looks like someone else's, so that a caller cannot probe for IDs.
    ('stale ID',              'unauthorized',     '1001',    '1000'),
    ('another''s order',      'unauthorized',     '1001',    '1003'),
    ('stale version',         'stale_version',    '": 1,',   '": 0,'),
    ('needs approval',        'confirmation_required', :'good',
     '{"order_id": 1002, "order_version": 1, "amount": 600, "currency": "EUR"}')
) AS m (name, expect, old, new);

SELECT vso.add_fixture('refund', format('1 %s (%s)', f.name, api.name), f.response, f.expect,
                       key => 'fixture', context => :'context', versions => '[2,)', response => true)
FROM api, LATERAL (
    SELECT name, expect, format(answer, to_json(output), finished) FROM mistake
    -- The text is a whole, valid refund; only the stop reason says that more was to come.
    UNION ALL SELECT 'truncation', 'truncated', format(answer, to_json(:'good'::text), cut_off)
    UNION ALL SELECT 'refusal', CASE WHEN api.name IN ('gemini', 'bedrock') THEN 'safety_stop' ELSE 'refusal' END, refusal
    UNION ALL SELECT 'unauthorized tool call', 'unauthorized_tool', tool_call
) AS f (name, expect, response);

-- A timeout has no response.
SELECT vso.add_fixture('refund', format('1 timeout (%s)', provider),
                       vso.make_output(NULL, provider, finish_reason => 'timeout'), 'timeout', versions => '[2,)')
FROM unnest('{openai,anthropic,gemini,bedrock}'::text[]) provider;

SELECT vso.add_fixture('refund', format('1 retired schema version (%s)', name),
                       format(answer, to_json(:'good'::text), finished), 'schema_version_mismatch',
                       versions => '1', response => true)
FROM api;

-- Fixtures run in order of name.  The acceptance spends its key and the order's version, so it
-- comes after the rejections, and its replays come after it.
SELECT vso.add_fixture('refund', '2 accepted', :'good',
                       key => 'fixture', context => :'context', versions => '[2,)');
SELECT vso.add_fixture('refund', format('3 duplicate execution (%s)', name),
                       format(answer, to_json(:'good'::text), finished), 'duplicate',
                       key => 'fixture', context => :'context', versions => '[2,)', response => true)
FROM api;

DROP TABLE api, mistake;
\o

SELECT regexp_replace(name, '^\d | \(.*', '', 'g') AS "case", expected,
       count(*) AS fixtures, count(*) FILTER (WHERE passed) AS passed
FROM vso.run_fixtures('refund') GROUP BY 1, 2 ORDER BY 1, 2;

-- Two faults lie in a schema, not an output, and lint finds them before a call is paid for:
-- a keyword that the provider does not support, and a schema that is too complex for it.
SELECT path, keyword, severity, message
FROM vso.lint('{"type": "object", "additionalProperties": false, "required": ["currency"],
                "properties": {"currency": {"type": "string", "not": {"const": "JPY"}}}}', 'openai');

WITH RECURSIVE nested (depth, schema) AS (
    SELECT 0, '{"type": "string"}'::jsonb
    UNION ALL
    SELECT depth + 1, '{"type": "object", "additionalProperties": false, "required": ["a"]}'
                      || jsonb_build_object('properties', jsonb_build_object('a', schema))
    FROM nested WHERE depth < 12)
SELECT severity, message FROM nested, vso.lint(schema, 'openai') WHERE depth = 12;
