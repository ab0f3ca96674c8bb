\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '

-- Each line is: path | change | backward | forward.

-- Wording, order and the way that a schema is put together change nothing.
SELECT * FROM vso.diff(
  '{"type": "object", "required": ["a", "b"], "properties": {"a": {"type": ["string", "null"]},
    "b": {"type": "integer", "exclusiveMinimum": 0}, "c": {"enum": [1, 2]}}}',
  '{"title": "T", "allOf": [{"type": "object"}, {"required": ["b", "a"]}], "$defs": {"s": {"type": "string"}},
    "properties": {"a": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/s"}]},
    "b": {"type": "integer", "minimum": 1.0}, "c": {"type": "integer", "minimum": 1, "maximum": 2}}}');
SELECT * FROM vso.diff(
  '{"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 0, "exclusiveMinimum": true,
    "items": [{"type": "string"}], "additionalItems": false, "dependencies": {"a": ["b"]}}',
  '{"exclusiveMinimum": 0, "prefixItems": [{"type": "string"}], "maxItems": 1, "dependentRequired": {"a": ["b"]}}');
SELECT * FROM vso.diff(
  '{"required": ["a"], "properties": {"a": {}, "b": {}}, "additionalProperties": false}',
  '{"required": ["a"], "properties": {"a": {}, "b": {}}, "additionalProperties": false, "minProperties": 1, "maxProperties": 2}');

-- Fields of a closed object
SELECT * FROM vso.diff(
  '{"additionalProperties": false, "required": ["freed", "gone"],
    "properties": {"freed": {}, "gone": {}, "needed": {}, "spare": {}}}',
  '{"additionalProperties": false, "required": ["needed", "new"],
    "properties": {"freed": {}, "needed": {}, "new": {}, "a/b": {}}}');

-- Fields of an open object
SELECT * FROM vso.diff(
  '{"required": ["gone"], "properties": {"gone": {"type": "string"}, "spare": {"type": "string"}}}',
  '{"required": ["new"], "properties": {"new": {"type": "string"}, "note": {"type": "string"}}}');

-- The exception for a new optional property is not for a name that was already spoken for.
SELECT * FROM vso.diff('{"additionalProperties": {"type": "string"}}',
                       '{"additionalProperties": {"type": "string"}, "properties": {"n": {"type": "integer"}}}');
SELECT * FROM vso.diff(
  '{"if": {"required": ["card"]}, "then": {"properties": {"last4": {"type": "string"}}}}',
  '{"if": {"required": ["card"]}, "then": {"properties": {"last4": {"type": "string"}}},
    "properties": {"last4": {"type": "integer"}}}');

-- Closing an object, and a map's values and names
SELECT * FROM vso.diff('{}', '{"additionalProperties": false}');
SELECT * FROM vso.diff('{"allOf": [{"properties": {"a": {}}}], "unevaluatedProperties": false}',
                       '{"allOf": [{"properties": {"a": {}, "b": {}}}], "unevaluatedProperties": false}');
SELECT * FROM vso.diff('{"patternProperties": {"^x-": {"maxLength": 5}}, "propertyNames": {"maxLength": 9}}',
                       '{"patternProperties": {"^x-": {"maxLength": 6}}, "propertyNames": {"maxLength": 8}}');

CREATE FUNCTION each_edit(VARIADIC pairs jsonb[]) RETURNS TABLE (path text, change text, backward text, forward text)
BEGIN ATOMIC
    SELECT d.* FROM generate_series(1, cardinality(pairs), 2) i, vso.diff(pairs[i], pairs[i + 1]) d;
END;

-- Types and enums
SELECT * FROM each_edit(
  '{"type": "integer"}', '{"type": "number"}',
  '{"type": "string"}', '{"anyOf": [{"type": "string"}, {"type": "null"}]}',
  '{"type": "string"}', '{"type": "array"}',
  'true', 'false',
  '{"enum": ["USD", "EUR"]}', '{"enum": ["USD", "EUR", "JPY"]}',
  '{"enum": ["USD", "EUR"]}', '{"const": "USD"}',
  '{"type": "string"}', '{"enum": ["USD"]}',
  '{"type": "boolean"}', '{"const": true}',
  '{"type": "integer", "minimum": 1, "maximum": 3}', '{"enum": [1, 2, 3, 4]}');

-- In draft 4, 1.0 equals 1 but is no integer.
SELECT * FROM each_edit(
  '{"$schema": "http://json-schema.org/draft-04/schema#", "type": "integer"}', '{"type": "integer"}',
  '{"enum": [1]}', '{"$schema": "http://json-schema.org/draft-04/schema#", "type": "integer", "enum": [1]}');

-- Bounds, exactly
SELECT * FROM each_edit(
  '{"maximum": 9007199254740993}', '{"maximum": 9007199254740992}',
  '{"minimum": 0}', '{"exclusiveMinimum": 0}',
  '{"minimum": 0}', '{}',
  '{"multipleOf": 0.01}', '{"multipleOf": 0.001}',
  '{"multipleOf": 2}', '{"multipleOf": 3}',
  '{"maxLength": 10}', '{"maxLength": 20}',
  '{}', '{"minItems": 1, "uniqueItems": true}',
  '{"items": {"minimum": 1}}', '{"items": {"minimum": 2}}');

-- Grammars are compared by name, and then by trying a few strings.
SELECT * FROM each_edit(
  '{"format": "date"}', '{"format": "date-time"}',
  '{}', '{"pattern": "^[a-z]+$"}',
  '{"pattern": "^x-[0-9]$"}', '{"pattern": "^x-[0-9]+$"}');

-- Tagged unions: branches are matched by their tags, in whatever order.
CREATE FUNCTION branch(tag text, fee text) RETURNS jsonb
RETURN format('{"type": "object", "required": ["kind"], "properties": {"kind": {"const": "%s"}, "fee": %s}}', tag, fee)::jsonb;
CREATE FUNCTION one_of(VARIADIC branches jsonb[]) RETURNS jsonb RETURN jsonb_build_object('oneOf', branches);
SELECT * FROM vso.diff(one_of(branch('card', '{"maximum": 5}'), branch('cash', '{}')),
                       one_of(branch('wire', '{}'), branch('cash', '{}'), branch('card', '{"maximum": 9}')));
SELECT * FROM vso.diff(one_of(branch('card', '{}'), branch('cash', '{}')), one_of(branch('card', '{}')));

-- Untagged unions: an edit breaks unless another branch takes what it rejects.
SELECT * FROM each_edit(
  '{"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}', '{"anyOf": [{"required": ["a", "c"]}, {"required": ["b"]}]}',
  '{"anyOf": [{"required": ["a", "b"]}, {"required": ["b"]}]}', '{"anyOf": [{"required": ["a", "b", "c"]}, {"required": ["b"]}]}',
  '{"type": "number"}', '{"type": "number", "anyOf": [{"maximum": 0}, {"minimum": 0}]}');

-- Widening a branch of "oneOf" loses 5, which then fits both.  In "anyOf" it does no harm.
SELECT * FROM each_edit(
  '{"type": "integer", "oneOf": [{"maximum": 4}, {"minimum": 5}]}', '{"type": "integer", "oneOf": [{"maximum": 5}, {"minimum": 5}]}',
  '{"type": "integer", "anyOf": [{"maximum": 3}, {"minimum": 5}]}', '{"type": "integer", "anyOf": [{"maximum": 4}, {"minimum": 5}]}');

-- "not", conditions and dependencies
SELECT * FROM each_edit(
  '{"type": "number", "not": {"minimum": 5}}', '{"type": "number", "not": {"minimum": 6}}',
  '{"if": {"required": ["a"]}, "then": {"required": ["b"]}}', '{"if": {"required": ["a"]}, "then": {"required": ["b", "c"]}}',
  '{"type": "object"}', '{"type": "object", "if": {"required": ["a"]}, "then": {"required": ["b"]}}',
  '{"dependentRequired": {"a": ["b"]}}', '{}');

-- Recursion, also when one side is unrolled
SELECT * FROM vso.diff(
  '{"properties": {"name": {"maxLength": 5}, "kids": {"items": {"$ref": "#"}}}}',
  '{"properties": {"name": {"maxLength": 9}, "kids": {"items": {"$ref": "#"}}}}');
SELECT * FROM vso.diff(
  '{"properties": {"n": {"maximum": 5}, "next": {"$ref": "#"}}}',
  '{"properties": {"n": {"maximum": 5}, "next": {"properties": {"n": {"maximum": 4}, "next": {"$ref": "#"}}}}}');

-- One definition at 2^60 paths is reported at a few.
CREATE FUNCTION doubling(leaf jsonb) RETURNS jsonb
RETURN (SELECT jsonb_build_object('$ref', '#/$defs/1', '$defs', jsonb_build_object('61', leaf) || jsonb_object_agg(i,
            format('{"properties": {"l": {"$ref": "#/$defs/%s"}, "r": {"$ref": "#/$defs/%1$s"}}}', i + 1)::jsonb))
        FROM generate_series(1, 60) i);
SELECT count(*), change, backward, forward
FROM vso.diff(doubling('{"maximum": 1}'), doubling('{"maximum": 2}')) GROUP BY 2, 3, 4 ORDER BY 2;

-- Forty unions side by side have 2^40 combinations.  They matter only if they change.
CREATE FUNCTION side_by_side(last text, longest integer) RETURNS jsonb
RETURN (SELECT jsonb_build_object('maxProperties', longest, 'type', 'object', 'allOf', jsonb_agg(
            format('{"anyOf": [{"required": ["a%s"]}, {"required": ["%s"]}]}', i, CASE i WHEN 40 THEN last ELSE 'b' || i END)::jsonb))
        FROM generate_series(1, 40) i);
SELECT * FROM vso.diff(side_by_side('b', 50), side_by_side('b', 60));
SELECT * FROM vso.diff(side_by_side('b', 50), side_by_side('c', 50));

-- A union of 200 tags with one more
SELECT d.* FROM (SELECT array_agg(branch('t' || i, '{}')) FROM generate_series(1, 200) i) t (tags),
     vso.diff(one_of(VARIADIC tags), one_of(VARIADIC branch('new', '{}') || tags)) d;

DROP FUNCTION each_edit, branch, one_of, doubling, side_by_side;
