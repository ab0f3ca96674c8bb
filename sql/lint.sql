\pset format unaligned
\pset null (null)

-- Nothing to say of a small, closed, bounded schema whose fields can be unknown.
SELECT provider, (SELECT count(*) FROM vso.lint('{"type": "object", "additionalProperties": false,
    "required": ["kind", "name", "mood", "tags"], "properties": {
      "kind": {"enum": ["person"]}, "name": {"type": ["string", "null"]}, "mood": {"enum": ["good", "Unknown"]},
      "tags": {"type": "array", "items": {"type": "string"}}}}', provider))
FROM unnest(ARRAY[NULL, 'openai', 'openai-finetuned', 'anthropic', 'gemini', 'OpenAI@2027-01-02']) provider;

-- What makes models fail.
SELECT * FROM vso.lint('{"type": "object", "required": ["name"], "properties": {
    "name": {"type": "string", "maxLenght": 5},
    "rate": {"anyOf": [{"type": "number", "minimum": 0}, {"type": "null"}]},
    "total_cents": {"type": "integer"},
    "share": {"minimum": 0, "maximum": 1, "anyOf": [{"type": "number"}]},
    "id": {"type": "integer"},
    "safe": {"type": "integer", "maximum": 9007199254740991},
    "unsafe": {"enum": [1, -9007199254740993]},
    "wide": {"type": "integer", "format": "int64"},
    "size": {"type": ["string", "null"], "enum": ["s", "m"]},
    "code": {"type": "string", "pattern": "^(?!x)"},
    "deep": {"items": {"items": {"items": {"items": {"type": "string"}}}}}}}');

SELECT n, message FROM generate_series(15, 16) n, vso.lint((
    SELECT jsonb_build_object('additionalProperties', false, 'properties', jsonb_object_agg(i, true))
    FROM generate_series(1, n) i));

SELECT members, EXISTS (SELECT FROM vso.lint(format('{"allOf": [%s]}', members)) WHERE keyword = 'allOf') AS unsatisfiable
FROM unnest(ARRAY[
    '{"type": "string"}, {"type": "integer"}',
    '{"type": "number"}, {"type": "integer"}',
    '{"enum": [1, 2]}, {"enum": [3]}',
    '{"type": "number", "minimum": 5}, {"exclusiveMaximum": 5}',
    '{"type": "number", "minimum": 5}, {"maximum": 5}',
    '{"type": "string", "minLength": 3}, {"maxLength": 2}',
    '{"properties": {"a": {}}, "additionalProperties": false}, {"required": ["b"]}',
    '{"properties": {"a": {"const": 1}}}, {"properties": {"a": {"const": 2}}, "required": ["a"]}',
    '{"properties": {"a": {"const": 1}}}, {"properties": {"a": {"const": 2}}}']) members;

-- One schema as each provider takes it.
SELECT provider, l.* FROM unnest(ARRAY['openai', 'anthropic', 'gemini']) provider,
    vso.lint('{"type": "object", "additionalProperties": false, "required": ["a/b"], "properties": {
      "a/b": {"type": ["string", "null"], "minLength": 1, "pattern": "(?=a)", "not": {"type": "integer", "minimum": 1}},
      "next": {"$ref": "#", "description": "More."}}}'::json, provider) l;

-- A schema that is invalid is a finding, not an error.
SELECT left(schema, 40) AS schema, path, keyword, severity FROM unnest(ARRAY[
    NULL, '', '{"type": "string"', '{"a": 1, "a": 2}', '[]', E'```json\n{}\n```', '{"properties": {"a": {"type": "text"}}}',
    '{"pattern": "("}', '{"$ref": "#/nowhere"}', '{"$ref": "vso:address@1"}']) schema, vso.lint(schema);
SELECT count(*) FROM vso.lint('{"$ref": "vso:address@1"}', refs => '{"vso:address@1": {"type": "string"}}');
SELECT * FROM vso.lint('{}', 'opnai');
