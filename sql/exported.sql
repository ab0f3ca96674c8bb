\pset format unaligned
\set SHOW_CONTEXT never
\pset null (null)
BEGIN;
SELECT vso.register('shipment', '{"type": "object", "required": ["qty"], "properties": {
    "qty": {"type": "integer", "minimum": 1}, "note": {"type": "string", "maxLength": 5}, "memo": {"type": ["string", "null"]},
    "lines": {"type": "array", "items": {"anyOf": [
      {"properties": {"a": {"const": 1}, "x": {"type": "string"}}, "required": ["a"]},
      {"properties": {"a": {"const": 2}, "x": {"type": ["string", "null"]}}, "required": ["a"]}]}}}}');
SELECT vso.register('counts', '{"type": "array", "items": {"type": "integer"}}');
CREATE FUNCTION pg_temp.judge(contract text, body text, provider text, model text DEFAULT NULL)
RETURNS TABLE (gate text, failure text, next text, doc jsonb, path text) LANGUAGE sql
AS $$SELECT gate, failure, next, doc, errors -> 0 ->> 'path' FROM vso.admit(contract, vso.make_output(body, provider, model))$$;
\set filled '{"qty": 1, "note": null, "memo": null, "lines": [{"a": 1, "x": null}, {"a": 2, "x": null}]}'

-- Nothing is undone until the contract says that it is exported.
SELECT * FROM pg_temp.judge('shipment', :'filled', 'openai');
SELECT * FROM pg_temp.judge('counts', '{"value": [1]}', 'openai');
SELECT count(vso.configure(c, exported => true)) FROM unnest('{shipment,counts}'::text[]) c;

-- Only the nulls that the export added go, each by the branch that its object took.
SELECT * FROM pg_temp.judge('shipment', :'filled', 'openai');
SELECT * FROM pg_temp.judge('counts', '{"value": [1]}', 'openai');
SELECT * FROM pg_temp.judge('counts', '[1]', 'gemini');

-- In a tuple, the position decides.
SELECT vso.register('pair', '{"prefixItems": [{"properties": {"x": {"type": "string"}}}, {"properties": {"x": {"type": ["string", "null"]}}}]}');
SELECT count(vso.configure('pair', exported => true));
SELECT * FROM pg_temp.judge('pair', '{"value": [{"x": null}, {"x": null}]}', 'openai');

-- Breaking the schema that was sent is drift; breaking only the registered one is not.
SELECT provider, body, j.* FROM (VALUES
    ('openai', '{"qty": 0, "note": null, "memo": null, "lines": null}'),
    ('anthropic', '{"qty": 0}'),
    ('openai', '{"qty": 1, "note": "too long", "memo": null, "lines": null}'),
    ('openai', '{"qty": 1}'),
    ('openai', '{"qty": null, "note": null, "memo": null, "lines": null}'),
    ('anthropic', '{"qty": 1, "note": null}'),
    ('anthropic', '{"qty": 1, "more": 1}'),
    ('gemini', '{"qty": 1, "more": null}')) v (provider, body), pg_temp.judge('shipment', body, provider) j;
SELECT * FROM pg_temp.judge('counts', '{"value": [1], "more": 1}', 'openai');

-- The model or the API names the profile; an output that names neither may fit any export.
SELECT provider, model, j.failure FROM (VALUES
    ('openai', 'gpt-5'), ('openai', 'ft:gpt-5:acme'), ('openai', 'anthropic/claude-x'), ('bedrock', NULL), (NULL, NULL),
    ('anthropic', 'claude-x')) v (provider, model), pg_temp.judge('shipment', :'filled', provider, model) j;
SELECT failure, doc FROM vso.validate('shipment', :'filled'::jsonb);
SELECT failure, doc FROM vso.validate('shipment', '{"qty": 1}');
SELECT failure, errors FROM vso.validate('shipment', '{"qty": "1"}');

-- The provider gate runs on bare text too, so its rate counts what passes as well as what fails.
SELECT body, gates ->> 'provider' AS provider
FROM unnest('{[1],[true]}'::text[]) body, vso.validate('counts', body);

-- A fixture that was saved under one export does not hold up a new optional property.
SELECT vso.register('note', '{"type": "object", "properties": {"a": {"type": "integer"}}}');
SELECT vso.configure('note', exported => true), vso.add_fixture('note', 'empty', vso.make_output('{"a": null}', 'openai'));
SAVEPOINT s;
SELECT vso.register('note', '{"type": "object", "required": ["c"], "properties": {"a": {"type": "integer"}, "c": {"type": "integer"}}}',
                    allow => 'breaking');
ROLLBACK TO s;
SELECT vso.register('note', '{"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}');

-- A new profile applies at once.
SELECT vso.add_profile('local', '2030-01-01', '{"models": ["llama*"]}');
SELECT * FROM pg_temp.judge('shipment', '{"qty": 1}', 'openai', 'llama-9');

-- Drift shows no sensitive value.
SELECT vso.register('login', '{"properties": {"pin": {"enum": ["a"], "writeOnly": true}}}');
SELECT count(vso.configure('login', exported => true));
SELECT failure, v::text LIKE '%hunter2%' AS shown FROM vso.validate('login', vso.make_output('{"pin": "hunter2"}', 'openai')) v;

-- A schema that nobody can be sent leaves its outputs as they are.
SELECT vso.register('nothing', 'false');
SELECT count(vso.configure('nothing', exported => true));
SELECT * FROM pg_temp.judge('nothing', '1', 'openai');
ROLLBACK;
