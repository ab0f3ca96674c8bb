\pset format unaligned
\pset tuples_only on
BEGIN;
CREATE SEQUENCE pg_temp.number;
CREATE FUNCTION pg_temp.export(schema text, VARIADIC providers text[] DEFAULT '{openai}') RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
    contract text := 'export' || nextval('pg_temp.number');
    provider text;
    detail text;
BEGIN
    PERFORM vso.register(contract, schema, allow => 'unknown_keywords');
    FOREACH provider IN ARRAY providers LOOP
        BEGIN
            RETURN NEXT vso.provider_schema(contract, provider);
        EXCEPTION WHEN feature_not_supported THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
            RETURN NEXT SQLERRM || ' / ' || detail;
        END;
    END LOOP;
END
$$;

-- Order and numbers stay as written, and what a provider cannot enforce moves into the description.
SELECT pg_temp.export('{"type": "object", "required": ["zebra"], "properties": {
    "zebra": {"type": "number", "description": "A \"sum\".", "minimum": 0.10, "exclusiveMaximum": 9007199254740993.5, "multipleOf": 1E-2, "x-unit": "kg"},
    "b": {"type": "string", "maxLength": 5, "format": "uri", "default": "x"},
    "aa": {"enum": ["z", "a"]}}}', 'openai', 'openai-finetuned', 'anthropic', 'gemini');

-- A root that is not one object is wrapped, under a name that the document does not use.
SELECT pg_temp.export('{"type": "array", "items": {"const": 1.0}, "minItems": 2}', 'openai', 'anthropic', 'gemini');
SELECT pg_temp.export('{"oneOf": [{"type": "string"}, {"properties": {"value": {"type": "null"}}}]}');

-- Definitions stay definitions; a description does not stand beside a reference where that is refused.
SELECT pg_temp.export('{"$ref": "#/$defs/root", "$defs": {"unused": {}, "a code": {"type": "string"}, "root": {
    "required": ["a", "b"], "properties": {"a": {"$ref": "#/$defs/a%20code"}, "b": {"$ref": "#/$defs/a%20code", "description": "B."}}}}}',
    'openai', 'anthropic');

-- Another contract's schema is copied in, in its own order.
SELECT vso.register('export_address', '{"properties": {"street": {"type": "string"}, "zip": {"type": "number", "maximum": 1e5}}, "required": ["street", "zip"]}');
SELECT pg_temp.export('{"properties": {"to": {"$ref": "vso:export_address@1"}}, "required": ["to"]}');

-- allOf is merged, a union takes in what stands beside it, and conditions keep their properties.
SELECT pg_temp.export('{"allOf": [{"properties": {"n": {"type": "number", "minimum": 1}}, "required": ["n"]},
                                  {"properties": {"n": {"type": "integer", "minimum": 2}}}]}');
SELECT pg_temp.export('{"items": {"properties": {"kind": {"enum": ["a", "b"]}}, "required": ["kind"], "oneOf": [
    {"properties": {"kind": {"const": "a"}}}, {"properties": {"kind": {"const": "b"}, "n": {"type": "integer"}}},
    {"properties": {"kind": {"const": "c"}}}]}}', 'gemini');
SELECT pg_temp.export('{"properties": {"a": {"type": "boolean"}}, "anyOf": [{"required": ["a"]}, {"required": ["b"]}],
    "if": {"required": ["a"]}, "else": {"properties": {"b": {"type": "string"}}}}', 'anthropic');

-- Older drafts are written as 2020-12.
SELECT pg_temp.export('{"$schema": "http://json-schema.org/draft-04/schema#", "type": "array", "additionalItems": false,
    "items": [{"type": "number", "minimum": 0, "exclusiveMinimum": true}, {"$ref": "#/definitions/s", "maxLength": 1}],
    "definitions": {"s": {"type": "string"}}}', 'openai', 'gemini');

-- Recursion.
SELECT pg_temp.export('{"properties": {"kids": {"type": "array", "items": {"$ref": "#"}}}, "required": ["kids"]}',
    'openai', 'anthropic', 'gemini');

-- What a provider cannot write is refused rather than narrowed.
SELECT pg_temp.export('{"properties": {"tags": {"type": "object", "additionalProperties": {"type": "string"}}}}',
    'openai', 'anthropic', 'gemini');
SELECT pg_temp.export('{"properties": {"extra": {"type": "object"}}}');
SELECT pg_temp.export('{"properties": {"list": {"type": "array"}}}');
SELECT pg_temp.export('{"type": "object", "properties": {}}');
SELECT pg_temp.export('false', 'gemini');
SELECT pg_temp.export(jsonb_build_object('allOf', jsonb_agg(format('{"anyOf": [{"minimum": %s}, {"multipleOf": %1$s}]}', i)::jsonb))::text)
FROM generate_series(1, 40) i;

-- Limits: optional properties beyond Anthropic's become nullable, and a long enum becomes a note.
SELECT n, left(pg_temp.export((SELECT json_build_object('properties', json_object_agg(i, '{"type": "string"}'::json))::text
                               FROM generate_series(1, n) i), 'anthropic'), 80) FROM generate_series(40, 41) n;
SELECT left(pg_temp.export(json_build_object('enum', json_agg(i))::text), 90) FROM generate_series(1, 1001) i;
ROLLBACK;
