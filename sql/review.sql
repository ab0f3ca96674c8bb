-- What register finds in a schema, or in a change to one, that no validation would.
\pset format unaligned
\pset tuples_only on

-- Registers the schemas in turn, and leaves nothing behind.
CREATE FUNCTION found_in(VARIADIC schemas text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    PERFORM vso.register('reviewed', schema, allow => 'breaking') FROM unnest(schemas) schema;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN
        RETURN 'nothing';
    WHEN invalid_parameter_value THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
        RETURN detail;
END
$$;

-- Keywords that check nothing, wherever a subschema can stand
SELECT found_in('{"type": "object", "require": ["a"], "properties": {
  "a": {"maxLenght": 3}, "b": {"type": "string", "nullable": true}, "c": {"items": {"Minimum": 0}},
  "d": {"anyOf": [{"additional_properties": false}]}, "e/f": {"colour": "red"}},
  "$defs": {"unused": {"enums": [1]}}}');
SELECT found_in('{"type": "object", "amount": {"type": "number"}}');
SELECT found_in('{"anyOf": [{"type": "integer"}, {"type": "number"}], "gt": 0}');

-- Keywords of another draft, and those that the draft ignores where they stand
SELECT found_in('{"$schema": "http://json-schema.org/draft-07/schema#", "unevaluatedProperties": false,
  "properties": {"a": {"$ref": "#/definitions/s", "maxLength": 3, "description": "fine"}},
  "definitions": {"s": {"type": "string"}}}');
SELECT found_in('{"additionalItems": false}');
SELECT found_in('{"then": {"required": ["a"]}, "else": false, "minContains": 2}');

-- Formats
SELECT found_in('{"properties": {"a": {"format": "datetime"}, "b": {"format": "iban"},
  "c": {"format": "iban", "pattern": "^[A-Z]{2}"}, "d": {"format": "uuid4"}, "e": {"format": "password"}}}');
BEGIN;
SELECT vso.register('reviewed', '{"format": "iban"}', formats => false);
ROLLBACK;

-- Names and data are not keywords.
SELECT found_in('{"x-unit": {"odd": 1}, "title": "T", "examples": [{"odd": 1}], "default": {"odd": 1},
  "properties": {"nullable": {"const": {"odd": 1}}, "properties": {"enum": [{"odd": 1}]}},
  "discriminator": {"propertyName": "kind"}, "dependentRequired": {"odd": ["nullable"]}}');

-- Each kind of change in meaning
SELECT found_in(
  '{"properties": {"id": {"type": "integer"}, "note": {"type": "string"}, "at": {"format": "date"},
    "fee": {"x-unit": "cents"}, "net": {"x-currency": "USD"}, "tax": {}, "n": {"type": "integer"}}}',
  '{"properties": {"id": {"type": "string"}, "note": {"type": ["string", "null"]}, "at": {"format": "date-time"},
    "fee": {"x-unit": "dollars"}, "net": {}, "tax": {"x-currency": "EUR"}, "n": {"type": "number"}}}');

-- Through items, maps, references, unions and recursion
CREATE FUNCTION priced_in(unit text) RETURNS text RETURN replace('{"properties": {
  "lines": {"items": {"properties": {"price": {"x-unit": "UNIT"}}}},
  "fees": {"additionalProperties": {"x-unit": "UNIT"}},
  "taxes": {"patternProperties": {"^[A-Z]{2}$": {"x-unit": "UNIT"}}},
  "tip": {"anyOf": [{"$ref": "#/$defs/money"}, {"type": "null"}]},
  "pay": {"oneOf": [{"properties": {"fee": {"x-unit": "UNIT"}}}, {"type": "string"}]},
  "parent": {"$ref": "#"}}, "$defs": {"money": {"type": "number", "x-unit": "UNIT"}}}', 'UNIT', unit);
SELECT found_in(priced_in('cents'), priced_in('dollars'));

-- Another way to write a field keeps its meaning.  So does a new name, or a new description.
SELECT found_in(
  '{"additionalProperties": false, "properties": {"a": {"type": ["number", "null"], "x-unit": "kg"},
    "b": {"type": "string", "enum": ["x"], "description": "Old"}, "cents": {"x-unit": "cents"}}}',
  '{"additionalProperties": false, "properties": {"a": {"anyOf": [{"$ref": "#/$defs/kg"}, {"type": "null"}]},
    "b": {"enum": ["x", "y"], "description": "New"}, "dollars": {"x-unit": "dollars"}},
    "$defs": {"kg": {"type": "number", "x-unit": "kg"}}}');

-- A branch of a tagged union is compared with its own: a new one changes nothing, and none hides another.
CREATE FUNCTION tagged(VARIADIC amounts jsonb[]) RETURNS text RETURN (
    SELECT jsonb_build_object('oneOf', jsonb_agg(jsonb_build_object('properties',
               jsonb_build_object('kind', jsonb_build_object('const', n), 'amount', amount))))
    FROM unnest(amounts) WITH ORDINALITY AS t (amount, n));
SELECT found_in(tagged('{"type": "integer"}'), tagged('{"type": "integer"}', '{"type": "string", "format": "date"}'));
SELECT found_in(tagged('{"x-unit": "kg"}', '{"x-unit": "lb"}'), tagged('{"x-unit": "kg"}', '{"x-unit": "kg"}', '{"x-unit": "lb"}'));
SELECT found_in(tagged('{"x-unit": "kg"}', '{"x-unit": "kg"}'), tagged('{}', '{"x-unit": "kg"}'));

-- With very many branches, the union is compared as a whole.
SELECT found_in(tagged(VARIADIC array_fill('{"x-unit": "kg"}'::jsonb, '{2000}')), tagged(VARIADIC array_fill('{"x-unit": "lb"}'::jsonb, '{2000}')));

-- A constant that only one branch has is no tag.
SELECT found_in('{"properties": {"v": {"const": 1}, "n": {"x-unit": "kg"}}}', '{"properties": {"v": {"const": 2}, "n": {"x-unit": "lb"}}}');

DROP FUNCTION found_in, priced_in, tagged;
