\set SHOW_CONTEXT never

SELECT vso.register('zip', '{"type": "string", "pattern": "^\\d{5}$"}');
SELECT vso.register('address', '{"type": "object", "required": ["zip"], "properties": {"zip": {"$ref": "vso:zip@1"}},
                                 "$defs": {"line": {"type": "string", "maxLength": 4}}}');
SELECT vso.register('parcel', '{"type": "object", "properties": {
    "to": {"$ref": "vso:address@1"}, "label": {"$ref": "vso:address@1#/$defs/line"}}}');

-- References are followed through other contracts and into their parts.
SELECT output, ok, errors->0->>'path' AS path, errors->0->>'keyword' AS keyword
FROM unnest(ARRAY['{"to": {"zip": "12345"}}', '{"to": {"zip": "1"}}', '{"label": "fragile"}']) output,
     vso.validate('parcel', output);

-- vso.versions has all that vso.matches needs.
SELECT ARRAY(SELECT jsonb_object_keys(refs)) AS refs, vso.matches(schema, '{"to": {"zip": "1"}}', formats, refs),
       schema_hash = vso.fingerprint(jsonb_build_array(schema, refs)) AS hashed
FROM vso.versions WHERE contract = 'parcel';

-- Rules and exports see through a reference.
SELECT vso.add_rule('parcel', 'mainland', $$doc.label < 'x'$$, only_if => 'doc.label IS NOT NULL');
SELECT failure FROM vso.validate('parcel', '{"label": "zulu"}');
SELECT vso.provider_schema('parcel', 'gemini')::text !~ 'vso:' AS self_contained;

-- A reference names a version that exists.
SELECT vso.register('letter', '{"$ref": "vso:address"}');
SELECT vso.register('letter', '{"$ref": "vso:address@7"}');
SELECT vso.register('letter', '{"$ref": "vso:adress@1"}');
SELECT vso.register('letter', '{"$ref": "vso:letter@1"}');

-- Moving a reference is a change like any other.
SELECT vso.register('zip', '{"type": "string", "pattern": "^\\d{5}$", "minLength": 5, "enum": ["12345"]}',
                    allow => 'breaking', activate => true);
SELECT backward, forward FROM vso.diff('{"$ref": "vso:zip@1"}', '{"$ref": "vso:zip@2"}');
SELECT vso.register('address', '{"type": "object", "required": ["zip"], "properties": {"zip": {"$ref": "vso:zip@2"}}}');

-- Nothing that happens to a referenced contract changes the referrer.
SELECT vso.retire('zip', 1);
SELECT vso.register('letter', '{"$ref": "vso:zip@1"}');
SELECT vso.drop_contract('zip');
SELECT vso.register('zip', 'false');
\c
\set SHOW_CONTEXT never
SELECT ok FROM vso.validate('parcel', '{"to": {"zip": "12345"}}');
SELECT vso.register('mixed', '{"allOf": [{"$ref": "vso:address@1"}, {"$ref": "vso:zip@1"}]}');

-- A referenced contract keeps its own dialect, and its own "allow".
SELECT vso.register('pair', '{"prefixItems": [{"type": "integer"}], "nullable": true}', allow => 'unknown_keywords');
SELECT vso.register('old_style', '{"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": "vso:pair@1"}}');
SELECT failure FROM vso.validate('old_style', '[["one"]]');
SELECT vso.matches(schema, '[["one"]]', formats, refs) FROM vso.versions WHERE contract = 'old_style';

-- A name is escaped as in any URI.
SELECT vso.register('Straße 1/2', '{"const": 1}');
SELECT vso.register('escaped', '{"$ref": "vso:Stra%C3%9Fe%201%2F2@1"}');
SELECT failure FROM vso.validate('escaped', '2');

SELECT count(vso.drop_contract(contract)) FROM vso.contracts
WHERE contract IN ('zip', 'address', 'parcel', 'letter', 'pair', 'old_style', 'Straße 1/2', 'escaped');
