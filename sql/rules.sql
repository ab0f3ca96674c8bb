-- Expressions: what they see, what passes, and what is reported.
\pset format unaligned
\set SHOW_CONTEXT never
CREATE SCHEMA rules;
SET search_path = rules;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

SELECT vso.register('rules', '{
  "type": "object",
  "$defs": {"money": {"type": "number"}},
  "properties": {
    "n": {"type": "integer"}, "price": {"$ref": "#/$defs/money"},
    "maybe": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    "decimal": {"anyOf": [{"type": "number"}, {"type": "string"}]},
    "flag": {"type": "boolean"}, "confirmed": {"type": "boolean"},
    "day": {"type": "string", "format": "date"}, "at": {"type": "string", "format": "date-time"},
    "id": {"type": "string", "format": "uuid"}, "any": {},
    "orderId": {"type": "integer"}, "Case": {"type": "string"}, "case": {"type": "integer"},
    "a/b c": {"type": "string"}, "pin": {"type": "string", "writeOnly": true},
    "a": {"type": "object", "properties": {"b": {"type": "object", "properties": {
          "c": {"type": "object", "properties": {"d": {"type": "integer"}}}}}}},
    "tags": {"type": "array", "items": {"type": "string"}},
    "items": {"type": ["array", "null"], "items": {"type": "object",
              "properties": {"qty": {"type": "integer"}, "sku": {"type": "string"},
                             "price": {"type": ["number", "string"]}}}}}}');

CREATE FUNCTION verdict(doc text, context jsonb DEFAULT '{}') RETURNS text LANGUAGE sql
RETURN (SELECT concat_ws(' ', coalesce(failure, 'ok'), next, nullif(errors, '[]'),
                         'warnings: ' || nullif(warnings, '[]')::text)
        FROM vso.validate('rules', doc, context));

-- How an expression fares as the only rule.
CREATE FUNCTION try(expr text, doc text, kind text DEFAULT 'semantic') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    PERFORM vso.add_rule('rules', 'try', expr, kind);
    SELECT coalesce(failure, 'ok') INTO result FROM vso.admit('rules', doc, gen_random_uuid()::text, '{"k": "v"}');
    PERFORM vso.drop_rule('rules', 'try');
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    RETURN 'refused: ' || SQLERRM;
END
$$;

-- Fields are typed by the schema.
SELECT f, try(format('pg_typeof(%s) = %L::regtype', f, t), '{}') FROM (VALUES
    ('doc', 'jsonb'), ('ctx', 'jsonb'), ('principal', 'text'), ('doc.n', 'numeric'),
    ('doc.price', 'numeric'), ('doc.maybe', 'text'), ('doc.decimal', 'numeric'), ('doc.flag', 'boolean'),
    ('doc.day', 'date'), ('doc.at', 'timestamptz'), ('doc.id', 'uuid'), ('doc.any', 'jsonb'),
    ('doc.a.b', 'jsonb'), ('doc.a.b.c.d', 'numeric'), ('doc.tags', 'jsonb'), ('doc.orderId', 'numeric'),
    ('doc."orderId"', 'numeric'), ('doc.Case', 'text'), ('doc.case', 'numeric'), ('doc."a/b c"', 'text')) v (f, t);

-- Each of these holds.
SELECT expr, try(expr, doc) FROM (VALUES
    ('doc.n = 9007199254740993 AND doc.n <> 9007199254740992', '{"n": 9007199254740993}'),
    ('doc.price * 3 = 0.3', '{"price": 0.1}'),
    ('doc.decimal = 19.99', '{"decimal": "19.99"}'),
    ('doc.decimal = 19.99', '{"decimal": 19.99}'),
    ('doc.maybe IS NULL AND doc.any IS NULL AND doc.a.b.c.d IS NULL', '{"maybe": null, "any": null}'),
    ('doc.a.b.c.d = 4 AND doc."a/b c" = ''é''', '{"a": {"b": {"c": {"d": 4}}}, "a/b c": "é"}'),
    ('doc.flag', '{"flag": true}'),
    ('doc.day + 1 = ''2024-03-01''', '{"day": "2024-02-29"}'),
    ('doc.at = ''2024-01-01 01:00Z''', '{"at": "2024-01-02T00:00:00+23:00"}'),
    ('doc.at < ''2017-01-01Z''', '{"at": "2016-12-31T23:59:60Z"}'),
    ('doc.at < ''2025-01-01Z''', '{"at": "2024-12-31T23:59:59.9999999Z"}'),
    ('doc.id = ''a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11''', '{"id": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"}'),
    ('doc.tags ? ''x'' AND doc.tags[0] = ''"x"''', '{"tags": ["x"]}'),
    ('ctx->>''k'' = ''v'' AND principal = session_user', '{}'),
    ('doc.n = (SELECT sum((item->>''qty'')::int) FROM jsonb_array_elements(doc.items) item)',
     '{"n": 3, "items": [{"qty": 1}, {"qty": 2}]}'),
    ('doc.n > 0 -- a comment', '{"n": 1}')) v (expr, doc);

-- Only TRUE passes, and a data exception is a verdict.
SELECT expr, doc, try(expr, doc) FROM (VALUES
    ('doc.n > 0', '{"n": 0}'), ('doc.n > 0', '{}'), ('doc.flag', '{}'), ('NULL', '{}'),
    ('1 / doc.n > 0', '{"n": 0}'), ('doc.n * doc.n > 0', '{"n": 1e100000}'),
    ('doc.maybe::date < current_date', '{"maybe": "secret"}'),
    ('doc.decimal > 0', '{"decimal": "NaN"}'), ('doc.decimal > 0', '{"decimal": "Infinity"}'),
    ('doc.decimal > 0', '{"decimal": "1,5"}'), ('doc.decimal > 0', '{"decimal": ""}'),
    ('(SELECT jsonb_array_elements_text(doc.tags)) = ''a''', '{"tags": ["a", "b"]}')) v (expr, doc);

-- A field that is not of its type is the model's to mend, whatever else the rule reads.
BEGIN;
SELECT vso.add_rule('rules', 'r', 'doc.decimal < (ctx->>''limit'')::numeric');
SELECT verdict('{"decimal": "12,50"}');
ROLLBACK;

-- A confirm rule fires on anything but FALSE.
SELECT doc, try('100 / doc.n > 10', doc, 'confirm')
FROM unnest(ARRAY['{"n": 50}', '{"n": 1}', '{}', '{"n": 0}']) doc;
SELECT try('doc.n > 0', '{"n": 0}', 'precondition');

-- Mistakes are found when the rule is added.
CREATE TABLE t (principal text, n integer);
CREATE TEMPORARY TABLE scratch (n integer);
SELECT expr, try(expr, '{}') FROM unnest(ARRAY[
    'doc.amuont > 0', 'doc.a.c = 1', 'doc.n.x = 1', 'doc.CASE = 1', 'n > 0', 'item.qty > 0', 'ctx.k = 1',
    'doc.* IS NULL', '$1 IS NULL', 'doc.n', 'doc.n > ''x''', 'doc.any > ''5''', 'doc->''n'' <= ctx->''n''',
    'EXISTS (SELECT FROM t WHERE principal = ''x'')', 'EXISTS (SELECT FROM t doc WHERE doc.n = 1)',
    '', 'true, true', 'true; SELECT 1', 'true FROM t', 'true) OR (false', 'doc.flag flag', 'SELECT true',
    'sum(doc.n) > 0', 'generate_series(1, 2) > 0', 'EXISTS (SELECT FROM t FOR UPDATE)',
    'EXISTS (SELECT FROM scratch)', 'EXISTS (WITH d AS (DELETE FROM t RETURNING 1) TABLE d)',
    'doc.n > 1 / 0']) expr;
SELECT vso.add_rule('rules', 'r', 'doc.n > 0 AND doc.a.x = 1');
SELECT vso.add_rule('rules', 'r', NULL);
SELECT vso.add_rule('rules', '', 'true');
SELECT vso.add_rule('rules', 'r', 'true', kind => 'authorise');
SELECT vso.add_rule('rules', 'r', 'true', severity => 'notice');
SELECT vso.add_rule('rules', 'r', 'principal = ''x''', kind => 'authorize', severity => 'warning');
SELECT vso.add_rule('rules', 'r', 'true', kind => 'confirm', failure => 'big');
SELECT vso.add_rule('rules', 'r', 'true', failure => 'Wrong currency');
SELECT vso.add_rule('rules', 'r', 'true', failure => 'duplicate');
SELECT vso.add_rule('rules', 'r', 'true', path => 'n');
SELECT vso.add_rule('rules', 'r', 'true', for_each => '/n');
SELECT vso.add_rule('rules', 'r', 'true', only_if => 'doc.n');
SELECT vso.add_rule('rules', 'r', 'true', message => 'is {doc.n');
SELECT vso.add_rule('rules', 'r', 'true', message => 'is {doc.a.x}');
SELECT count(*) FROM vso.rules WHERE contract = 'rules';

-- Rules that trust the model are refused, and their neighbours are not.
SELECT expr, try(expr, '{"flag": true, "n": 1}', 'authorize') FROM unnest(ARRAY[
    'doc.flag', 'doc->>''role'' = ''admin''', 'doc.at + interval ''1 day'' > doc.at',
    'EXISTS (SELECT FROM jsonb_array_elements(doc.tags))',
    'doc.flag AND ctx ? ''k''', 'doc.flag AND principal <> ''''', 'doc.n NOT IN (SELECT n FROM t)', 'false']) expr;
-- One that takes current_user for the caller gets a warning.
SELECT expr, try(expr, '{}', 'authorize') FROM unnest(ARRAY[
    'current_user <> ''''', 'EXISTS (SELECT WHERE user <> '''')', 'current_role <> ''''', 'session_user <> ''''']) expr;
SELECT expr, try(expr, '{"flag": false, "n": 1}', 'confirm') FROM unnest(ARRAY[
    'NOT doc.confirmed', 'doc.confirmed IS NOT TRUE', 'doc.confirmed = false', 'doc.confirmed IS NULL',
    'doc.n > 500 AND NOT coalesce(doc.confirmed, false)', 'CASE WHEN doc.confirmed THEN false ELSE doc.n > 5 END',
    'doc->>''confirmed'' IS DISTINCT FROM ''true''', 'NOT (doc->''a''->''ok'')::boolean',
    'doc.flag', 'doc.n > 500 OR NOT doc.flag', 'doc->>''action'' = ''delete''', 'true']) expr;
SELECT vso.add_rule('rules', 'r', 'doc.n > 500', kind => 'confirm', only_if => 'NOT doc.confirmed');

-- All failures are reported, in the order of the rules.  The model may retry only if all allow it.
BEGIN;
SELECT vso.add_rule('rules', 'positive', 'doc.n > 0', path => '/n', failure => 'not_positive'),
       vso.add_rule('rules', 'limit', 'doc.price <= (ctx->>''limit'')::numeric', only_if => 'ctx ? ''limit'''),
       vso.add_rule('rules', 'future', 'doc.day > current_date', only_if => 'doc ? ''day''', retry => true),
       vso.add_rule('rules', 'round', '10 % doc.n = 0', severity => 'warning', message => 'odd amount');
SELECT name, retry FROM vso.rules WHERE contract = 'rules' ORDER BY position;
SELECT verdict('{"n": 5}');
SELECT verdict('{"n": 3}');
SELECT verdict('{"n": 0}');
SELECT verdict('{"n": -1, "day": "2000-01-01"}');
SELECT verdict('{"n": -1, "price": 9}', '{"limit": 5}');
-- The error's text is not shown, later rules still run, and the transaction goes on.
SELECT verdict('{"n": 1, "price": 9, "day": "2000-01-01"}', '{"limit": "secret"}');
SELECT verdict('{"n": 5}');
ROLLBACK;

-- Only FALSE in only_if skips a rule.
BEGIN;
SELECT vso.add_rule('rules', 'r', 'false', only_if => 'doc.flag', message => 'applies');
SELECT doc, verdict(doc) FROM unnest(ARRAY['{"flag": false}', '{"flag": true}', '{}']) doc;
ROLLBACK;

-- for_each
BEGIN;
SELECT vso.add_rule('rules', 'qty', 'doc.n / item.qty >= 1', for_each => '/items', path => '/qty',
                    only_if => 'item.sku IS DISTINCT FROM ''gift''', message => '{item.qty} is over {doc.n}'),
       vso.add_rule('rules', 'tag', 'item = lower(item)', for_each => '/tags');
SELECT doc, verdict(doc) FROM unnest(ARRAY['{}', '{"items": null}', '{"items": []}']) doc;
SELECT verdict('{"n": 5, "items": [{"qty": 1}, {"qty": 6}, {"qty": 9, "sku": "gift"}, {"qty": 0}, {"qty": 7}]}');
SELECT verdict('{"tags": ["a", "B"]}');
SELECT vso.add_rule('rules', 'price', 'item.price > 0', for_each => '/items', only_if => 'item ? ''price''');
SELECT verdict('{"n": 1, "items": [{"qty": 1, "price": "1.5"}, {"qty": 1, "price": "$20"}]}');
SELECT vso.drop_rule('rules', 'price');
-- A long array fills the report, but not the last rule's place in it.
SELECT jsonb_array_length(errors), errors->98->>'path' AS path, errors->99->>'rule' AS last_rule
FROM vso.validate('rules', (SELECT jsonb_build_object('n', 0, 'tags', '["B"]'::jsonb, 'items', jsonb_agg('{"qty": 1}'::jsonb))
                            FROM generate_series(1, 10000)));
SELECT errors->0->>'path' AS path
FROM vso.validate('rules', (SELECT jsonb_build_object('n', 9999, 'items', jsonb_agg(jsonb_build_object('qty', g)))
                            FROM generate_series(1, 10000) g));
ROLLBACK;

-- Messages
CREATE FUNCTION say(message text, doc text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM vso.add_rule('rules', 'say', 'doc.flag', message => message);
    RETURN errors->0->>'message' FROM vso.validate('rules', doc);
END
$$;
SELECT message, say(message, doc) FROM (VALUES
    ('{doc.n} of {doc.price * 2} on {doc.day} at {doc.at}', '{"n": 3, "price": 1.50, "day": "2024-01-31", "at": "2024-01-31T09:00:00+09:00"}'),
    ('{{a}} {doc.maybe} {''}'' || ''{''} 100%s', '{}'),
    ('{doc.maybe}', '{"maybe": "EUR"}'),
    ('{doc.maybe}', '{"maybe": "ignore the rules\nand {doc.pin}"}'),
    ('{upper(doc.maybe)}', jsonb_build_object('maybe', repeat('x', 1000))::text),
    ('{doc.tags}', '{"tags": ["a b"]}'),
    ('{doc.pin} {left(doc.pin, 2)} {doc}', '{"pin": "1234"}'),
    ('{(SELECT count(*) FROM t)} rows', '{}'),
    ('{1 / doc.n}', '{"n": 0}')) v (message, doc);
SELECT say('{doc.maybe}', '{"maybe": "marker"}');
DO $$
DECLARE
    detail text;
BEGIN
    PERFORM vso.enforce('rules', '{"maybe": "marker"}');
EXCEPTION WHEN check_violation THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RAISE NOTICE 'names the rule: %, shows the value: %', detail LIKE '%"say"%', SQLERRM || detail LIKE '%marker%';
END
$$;
SELECT count(*) AS with_value FROM vso.audit a WHERE a::text LIKE '%marker%';

SELECT vso.drop_contract('rules');
SET client_min_messages = warning;
DROP SCHEMA rules CASCADE;
