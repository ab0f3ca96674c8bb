-- The type that a rule sees for each way of declaring a field.
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION type_of(field text, schema text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    found text;
BEGIN
    PERFORM vso.register('typed', schema);
    PERFORM vso.add_rule('typed', 'shows', 'false', message => format('{pg_typeof(%s)}', field));
    SELECT errors->0->>'message' INTO found FROM vso.validate('typed', '{}');
    PERFORM vso.drop_contract('typed');
    RETURN found;
END
$$;

SELECT type_of('doc.f', format('{"properties": {"f": %s}}', declared)), declared
FROM (VALUES
  ('{"type": ["integer", "null"]}'),
  ('{"enum": [1, 2.5, null]}'),
  ('{"const": true}'),
  ('{"oneOf": [{"const": "a"}, {"const": "b"}]}'),
  ('{"allOf": [{"type": ["string", "number"]}, {"type": "string"}, {"format": "date"}]}'),
  ('{"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]}'),
  ('{"anyOf": [{"type": "string", "format": "date-time"}, {"type": "string", "format": "date"}]}'),
  ('{"anyOf": [{"type": "string", "format": "date"}, {"const": "unknown"}]}'),
  ('{"type": "string", "format": "uuid4"}'),
  ('{"anyOf": [{"type": "number"}, {"type": "string"}]}'),
  ('{"anyOf": [{"type": "number"}, {"type": "string", "pattern": "^[0-9]+[.][0-9]{2}$"}]}'),
  ('{"anyOf": [{"type": "number"}, {"const": "unknown"}]}'),
  ('{"anyOf": [{"type": "number"}, {"type": "string", "pattern": "^[a-z]+$"}]}'),
  ('{"type": ["integer", "string"]}'),
  ('{"format": "date"}'),
  ('{"type": "array"}')) t (declared);

-- A branch that does not declare the field has no say; branches that disagree leave it jsonb.
SELECT type_of('doc.f', '{"anyOf": [{"properties": {"f": {"type": "number"}}}, {"properties": {"g": {}}}]}');
SELECT type_of('doc.f', '{"anyOf": [{"properties": {"f": {"type": "number"}}}, {"properties": {"f": {"type": "boolean"}}}]}');
SELECT type_of('doc.f', '{"if": {"required": ["g"]}, "then": {"properties": {"f": {"type": "boolean"}}}}');
SELECT type_of('doc.next.next.f', '{"properties": {"f": {"type": "string"}, "next": {"$ref": "#"}}}');

DROP FUNCTION type_of;
