\set SHOW_CONTEXT never

CREATE FUNCTION pg_temp.closed(properties text, required text DEFAULT '[]') RETURNS text
RETURN format('{"type": "object", "additionalProperties": false, "properties": {%s}, "required": %s}',
              properties, required);

-- What register would do with a schema, without keeping it.
CREATE FUNCTION pg_temp.attempt(contract text, schema text, allow text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    hint text;
BEGIN
    PERFORM vso.register(contract, schema, allow => allow);
    RAISE no_data_found;
EXCEPTION
    WHEN no_data_found THEN
        RETURN 'registered';
    WHEN invalid_parameter_value THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        RETURN 'needs ' || substring(hint FROM 'allow => ''(.*)''');
END
$$;

-- unknown_keywords
SELECT vso.register('typo', pg_temp.closed('"a": {"maxLenght": 5}, "b": {"type": "string", "nullable": true},
                                            "c": {"format": "phone"}'));
SELECT keywords, pg_temp.attempt('typo', pg_temp.closed('"a": ' || keywords)) FROM (VALUES
    ('{"format": "phone", "pattern": "^\\d+$"}'),
    ('{"x-anything": {"maxLenght": 1}}'),
    ('{"title": "A", "description": "d", "default": 1, "examples": [1], "deprecated": true}'),
    ('{"oneOf": [{"const": 1}], "discriminator": {"propertyName": "kind"}}'),
    ('{"const": {"maxLenght": 1}}'),
    ('{"items": {"anyOf": [{"minimun": 1}]}}')) AS t (keywords);
SELECT vso.register('typo', '{"maxLenght": 5}', allow => 'breaking');
SELECT vso.register('typo', '{"maxLenght": 5}', allow => 'everything');
SELECT vso.register('typo', '{"maxLenght": 5}', allow => 'unknown_keywords');
SELECT vso.register('typo', '{"maxLenght": 5}') AS rerun;

-- A long list is cut short.
SELECT vso.register('typo', json_object_agg('k' || i, i)) FROM generate_series(10, 31) i;

-- breaking, under each compatibility
SELECT vso.register('bound', pg_temp.closed('"n": {"type": "integer", "maximum": 10}'));
SELECT vso.register('bound', pg_temp.closed('"n": {"type": "integer", "maximum": 5}, "m": {}', '["m"]'));
CREATE TEMP VIEW bound_edits AS
SELECT pg_temp.attempt('bound', pg_temp.closed('"n": {"type": "integer", "maximum": 20}')) AS widened,
       pg_temp.attempt('bound', pg_temp.closed('"n": {"type": "integer", "maximum": 5}')) AS narrowed,
       pg_temp.attempt('bound', pg_temp.closed('"n": {"type": "integer", "exclusiveMaximum": 11}')) AS respelt;
TABLE bound_edits;
SELECT vso.configure('bound', compatibility => 'forward');
TABLE bound_edits;
SELECT vso.configure('bound', compatibility => 'full');
TABLE bound_edits;
SELECT vso.configure('bound', compatibility => 'none');
TABLE bound_edits;

-- What cannot be decided counts as breaking.
SELECT vso.register('coded', '{"type": "string", "pattern": "^(a|b)+\\1$"}');
SELECT vso.register('coded', '{"type": "string", "pattern": "^([ab])+\\1$"}');

-- A version is compared with the latest one that is not retired, active or not.
SELECT vso.register('steps', '{"maximum": 10}'), vso.register('steps', '{"maximum": 30}');
SELECT pg_temp.attempt('steps', '{"maximum": 20}');
SELECT vso.retire('steps', 2);
SELECT pg_temp.attempt('steps', '{"maximum": 20}');

-- meaning, even where nothing breaks
\set price '"price": {"type": "number", "x-unit": "cents", "x-currency": "USD"}'
\set day '"day": {"type": "string", "format": "date", "description": "When it was sent"}'
SELECT vso.register('sense', pg_temp.closed(:'price' || ',' || :'day'));
SELECT vso.register('sense', pg_temp.closed(replace(:'price', 'cents', 'dollars') || ',' || :'day'));
SELECT new, pg_temp.attempt('sense', pg_temp.closed(replace(:'price' || ',' || :'day', old, new))) FROM (VALUES
    ('USD', 'EUR'),
    ('"number"', '["number", "null"]'),
    ('"number"', '["number", "string"]'),
    ('"date"', '"date-time"'),
    ('"number"', '"string"')) AS t (old, new);
SELECT allow, pg_temp.attempt('sense', pg_temp.closed('"price": {"type": "string"},' || :'day'), allow)
FROM unnest(ARRAY['meaning', 'breaking, meaning', '{breaking,meaning}']) allow;

-- A changed description and a new optional property are notices.
SELECT vso.register('sense', pg_temp.closed(:'price' || ',' || replace(:'day', 'sent', 'paid') || ', "memo": {}'));

-- fixtures
SELECT vso.register('sized', pg_temp.closed('"n": {"maximum": 10}'));
SELECT vso.add_fixture('sized', 'small', '{"n": 1}'),
       vso.add_fixture('sized', 'large', '{"n": 15}', 'schema_violation'),
       vso.add_fixture('sized', 'broken', '{"n":', 'malformed_json');
SELECT vso.register('sized', pg_temp.closed('"n": {"maximum": 20}'));
SELECT vso.register('sized', pg_temp.closed('"n": {"minimum": 2, "maximum": 10}'), allow => 'breaking');
SELECT pg_temp.attempt('sized', pg_temp.closed('"n": {"maximum": 12}')) AS same_outcomes,
       pg_temp.attempt('sized', pg_temp.closed('"n": {"maximum": 20}'), 'fixtures') AS allowed;
SELECT vso.add_fixture('sized', 'large', '{"n": 25}', 'schema_violation', versions => '[2,)');
SELECT vso.register('sized', pg_temp.closed('"n": {"maximum": 20}'));

-- vso.diff gives register's reasons as rows.
SELECT * FROM vso.diff('{"properties": {"a": {"maximum": 5}, "b": {"enum": [1]}}}',
                       '{"properties": {"a": {"maximum": 4}, "b": {"enum": [1, 2]}}}');
SELECT count(*) FROM vso.diff('{"format": "date"}', '{"format": "time"}', formats => false);
SELECT * FROM vso.diff('{}', '{"minimum": "1"}');
SELECT * FROM vso.diff('{}', NULL);

DROP VIEW bound_edits;
SELECT count(vso.drop_contract(contract)) FROM vso.contracts
WHERE contract IN ('typo', 'bound', 'coded', 'steps', 'sense', 'sized');
