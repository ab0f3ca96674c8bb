-- vso.matches and vso.errors: paths, messages and hints.
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '

CREATE FUNCTION pg_temp.errors(schema jsonb, VARIADIC docs jsonb[]) RETURNS SETOF text LANGUAGE sql
AS $$ SELECT format('%s: %s [%s] %s', n, path, keyword, message)
      FROM unnest(docs) WITH ORDINALITY d (doc, n), vso.errors(schema, doc) $$;

-- SQL NULL is unknown; JSON null is a value.
SELECT vso.matches('{}', NULL) IS NULL, vso.matches(NULL, '1') IS NULL,
       vso.matches('{"type": "string"}', 'null'), (SELECT count(*) FROM vso.errors('false', NULL));

-- Numbers are exact, and only draft 4 minds how an integer is spelt.
SELECT vso.matches('{"multipleOf": 0.01}', '19.99'),
       vso.matches('{"const": 9007199254740992}', '9007199254740993'),
       vso.matches('{"type": "integer"}', '1.0'),
       vso.matches('{"enum": [1, 2, 3, 4, 5, 60000]}', '6.0e4');
SELECT pg_temp.errors('{"$schema": "http://json-schema.org/draft-04/schema#", "type": "integer",
                        "minimum": 1, "exclusiveMinimum": true}', '2.0', '1');

-- Formats are asserted unless turned off.
SELECT vso.matches('{"format": "date"}', '"2027-02-29"'),
       vso.matches('{"format": "date"}', '"2027-02-29"', formats => false);

-- Each keyword.
SELECT pg_temp.errors('{"minimum": 1, "exclusiveMaximum": 10, "multipleOf": 0.5}', '0', '10.25');
SELECT pg_temp.errors('{"minLength": 2, "maxLength": 3, "pattern": "^[a-zé]+$"}', '"é"', '"abcD"');
SELECT pg_temp.errors('{"minItems": 1, "maxItems": 2, "uniqueItems": true}', '[]', '[1, 2, 1.0]');
SELECT pg_temp.errors('{"contains": {"const": 1}, "maxContains": 1}', '[2]', '[1, 1]');
SELECT pg_temp.errors('{"prefixItems": [{"type": "string"}], "items": false}', '[1, 2]');
SELECT pg_temp.errors('{"maxProperties": 1, "propertyNames": {"maxLength": 2},
                        "dependentRequired": {"abc": ["cvv"]}}', '{"abc": 1, "d": 2}');
SELECT pg_temp.errors('{"not": {"required": ["a"]}, "if": {"required": ["b"]},
                        "then": {"required": ["c"]}}', '{"a": 1, "b": 2}');
SELECT pg_temp.errors('{"allOf": [{"properties": {"a": {"type": "string"}}}],
                        "unevaluatedProperties": false}', '{"a": 1, "b": 2}');
SELECT pg_temp.errors('false', '1');

-- Both paths are JSON Pointers, and the schema's leads to where the keyword is written.
SELECT path, schema_path
FROM vso.errors('{"properties": {"a/b": {"items": {"$ref": "#/$defs/m~0n"}}, "c": {"$ref": "urn:x"}},
                  "$defs": {"m~n": {"type": "string"}}, "additionalProperties": false}',
                '{"a/b": ["x", 1], "c": 1, "d": 1}', refs => '{"urn:x#": {"minimum": 2}}');

-- The usual slips.
SELECT pg_temp.errors('{
  "type": "object", "required": ["amount"], "additionalProperties": false,
  "properties": {"amount": {"type": "integer"}, "note": {"type": "string"}, "order_id": true,
                 "currency": {"enum": ["USD", "EUR"]}, "at": {"format": "date-time"},
                 "address": {"anyOf": [{"type": "object"}, {"type": "null"}]}}}',
  '{"amuont": 1, "orderId": 2, "colour": 3}',
  '{"amount": null, "note": null, "currency": null}',
  '{"amount": "12", "currency": "usd", "at": "2027-05-20T09:30:00"}',
  '{"amount": 1.5, "address": "{\"city\": \"Oslo\"}"}');

-- A union reports the branch with the same tag.
SELECT pg_temp.errors('{"oneOf": [{"$ref": "#/$defs/close"}, {"$ref": "#/$defs/pay"}], "$defs": {
  "close": {"type": "object", "required": ["op", "reason"], "properties": {"op": {"const": "close"}}},
  "pay": {"type": "object", "required": ["op", "cents"],
          "properties": {"op": {"const": "pay"}, "cents": {"type": "integer"}}}}}',
  '{"op": "pay", "cents": true}', '{"op": "Pay"}', '{"cents": 1}', '[]');

-- Else the same type, else the most like properties; else it gives the choice.
SELECT pg_temp.errors('{"anyOf": [{"type": "string", "maxLength": 1}, {"type": "integer"}]}',
                      '"ab"', '1.5', 'true');
SELECT pg_temp.errors('{"anyOf": [{"required": ["iban", "bic"]}, {"required": ["card", "cvv"]}]}',
                      '{"card": 1}', '{}');
SELECT pg_temp.errors('{"anyOf": [{"const": "a"}, {"enum": ["b", "c"]}]}', '"B"', '1');
SELECT pg_temp.errors('{"oneOf": [{"minimum": 0}, {"maximum": 9}]}', '5');

-- A sensitive value is never shown, wherever the mark is; nor are the names within it.
SELECT pg_temp.errors('{
  "properties": {"pin": {"$ref": "#/$defs/pin", "writeOnly": true}, "word": {"enum": ["hunter"]},
                 "vault": {"x-sensitive": true, "additionalProperties": {"type": "string"}}},
  "anyOf": [true, {"properties": {"word": {"x-sensitive": true}}}],
  "$defs": {"pin": {"minLength": 6, "pattern": "^x"}}}',
  '{"pin": "1234", "word": "Hunter", "vault": {"secret": 42}}');

-- A report is bounded, however large the document.
SELECT count(*), max(length(message)) < 500
FROM vso.errors((SELECT jsonb_build_object('items', jsonb_build_object('enum', jsonb_agg(i)))
                 FROM generate_series(1, 1000) i),
                (SELECT jsonb_agg(repeat('x', 5000)) FROM generate_series(1, 500)));

-- An invalid schema raises, and names the place.
SELECT vso.matches('{"properties": {"a": {"type": "text"}}}', '1');
SELECT vso.matches('{"properties": {"a": {"required": true}}}', '1');
SELECT vso.matches('{"items": [{}]}', '1');
SELECT vso.matches('{"exclusiveMinimum": true}', '1');
SELECT vso.matches('{"$schema": "http://json-schema.org/draft-04/schema#", "exclusiveMaximum": false}', '1');
SELECT vso.matches('{"anyOf": [{}, 7]}', '1');
SELECT vso.matches('{"pattern": "("}', '1');
SELECT vso.matches('"{}"', '1');
SELECT vso.matches('{"$schema": "http://json-schema.org/draft-03/schema#"}', '1');
SELECT vso.matches('{"$ref": "#/$defs/missing"}', '1');
SELECT vso.matches('{"$ref": "file:///etc/passwd"}', '1');
SELECT vso.matches('{"$ref": "urn:x"}', '1', refs => '{"urn:x": {"minLength": -1}}');
SELECT vso.matches('{}', '1', refs => '[]');
SELECT vso.matches('{"$defs": {"a": {"not": {"$ref": "#"}}}, "$ref": "#/$defs/a"}', '1');

-- What schemas in use get away with: a draft-7 root $ref, a $ref into an unknown keyword or into
-- a meta-schema, and a repeated id that nothing refers to.
SELECT pg_temp.errors('{"$schema": "https://json-schema.org/draft-07/schema", "$id": "urn:s",
  "$ref": "urn:s#/definitions/a", "type": "ignored",
  "definitions": {"a": {"items": [{"$ref": "#/components/b"},
                                  {"$ref": "http://json-schema.org/draft-04/schema#/definitions/positiveInteger"},
                                  {"$id": "urn:twice", "const": 1}, {"$id": "urn:twice", "const": 2}]}},
  "components": {"b": {"type": "string"}}}', '[0, -1, 1, 1]');
SELECT vso.matches('{"$ref": "urn:twice", "$defs": {"a": {"$id": "urn:twice", "const": 1},
                                                    "b": {"$id": "urn:twice", "const": 2}}}', '1');

-- In a domain, a CHECK and an index.
CREATE DOMAIN pg_temp.tags AS jsonb CHECK (vso.matches('{"items": {"type": "string"}}', VALUE));
CREATE TEMP TABLE notes (tags pg_temp.tags CHECK (vso.matches('{"maxItems": 1}', tags)));
CREATE INDEX ON notes ((vso.matches('{"minItems": 1}', tags)));
INSERT INTO notes VALUES ('["a"]'), (NULL);
\set VERBOSITY sqlstate
INSERT INTO notes VALUES ('[1]');
INSERT INTO notes VALUES ('["a", "b"]');
SELECT count(*) FROM notes;
