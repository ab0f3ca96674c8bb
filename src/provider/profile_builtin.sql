
-- The built-in profiles, from the providers' documentation, their SDKs and their users' reports.
-- A change in a provider's subset is a new row with a later date.

INSERT INTO vso_store.profile VALUES ('openai', '2027-01-02', true, '{
  "keywords": {
    "type": "supported", "properties": "supported", "required": "supported",
    "additionalProperties": "supported", "items": "supported", "enum": "supported",
    "const": "supported", "anyOf": "supported", "$ref": "supported", "$defs": "supported",
    "definitions": "supported", "title": "supported", "description": "supported",
    "$schema": "supported", "$id": "supported", "format": "supported", "pattern": "supported",
    "minimum": "supported", "maximum": "supported", "exclusiveMinimum": "supported",
    "exclusiveMaximum": "supported", "multipleOf": "supported",
    "minItems": "supported", "maxItems": "supported",
    "default": "disputed", "minLength": "disputed", "maxLength": "disputed",
    "prefixItems": "disputed", "patternProperties": "disputed",
    "$anchor": "refused", "$dynamicAnchor": "refused", "$recursiveAnchor": "refused",
    "contentEncoding": "refused", "contentMediaType": "refused", "contentSchema": "refused"},
  "other_keywords": "refused",
  "other_annotations": "disputed",
  "formats": ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"],
  "other_formats": "refused",
  "features": {
    "non_object_root": "refused", "open_objects": "refused", "optional_properties": "refused",
    "undeclared_required": "refused", "untyped_values": "refused", "boolean_schemas": "refused",
    "external_refs": "refused", "nested_ids": "refused", "ref_annotations": "refused",
    "ref_constraints": "refused", "container_literals": "disputed", "regex_lookaround": "refused",
    "regex_backreference": "disputed", "regex_unicode_property": "disputed"},
  "limits": {
    "properties": 5000, "depth": 10, "characters": 120000, "enum_values": 1000,
    "small_enum_values": 250, "large_enum_characters": 15000}
}');

INSERT INTO vso_store.profile
SELECT 'openai-finetuned', revision, true, vso_store.extend_profile(definition, '{
  "models": ["ft:*"],
  "keywords": {
    "format": "refused", "pattern": "refused", "minLength": "refused", "maxLength": "refused",
    "minimum": "refused", "maximum": "refused", "exclusiveMinimum": "refused",
    "exclusiveMaximum": "refused", "multipleOf": "refused", "minItems": "refused",
    "maxItems": "refused", "patternProperties": "refused"}
}')
FROM vso_store.profile WHERE provider = 'openai';

-- Anthropic gives no figure for a "large" repeat count, so passing this one is only a warning.
INSERT INTO vso_store.profile VALUES ('anthropic', '2027-01-02', true, '{
  "models": ["claude-*", "*.claude-*", "*/claude-*"],
  "keywords": {
    "type": "supported", "properties": "supported", "required": "supported",
    "additionalProperties": "supported", "items": "supported", "enum": "supported",
    "const": "supported", "anyOf": "supported", "allOf": "supported", "$ref": "supported",
    "$defs": "supported", "definitions": "supported", "title": "supported",
    "description": "supported", "default": "supported", "format": "supported",
    "pattern": "supported", "minItems": "supported"},
  "other_keywords": "refused",
  "other_annotations": "disputed",
  "formats": ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri"],
  "other_formats": "refused",
  "features": {
    "non_object_root": "disputed", "open_objects": "refused", "undeclared_required": "disputed",
    "untyped_values": "disputed", "boolean_schemas": "disputed", "external_refs": "refused",
    "nested_ids": "disputed", "ref_constraints": "disputed", "recursion": "refused",
    "any_of_constraints": "refused", "complex_all_of": "refused", "enum_with_type_list": "refused",
    "container_literals": "refused", "regex_lookaround": "refused",
    "regex_backreference": "refused", "regex_word_boundary": "refused",
    "regex_unicode_property": "disputed"},
  "limits": {"optional_properties": 24, "unions": 16, "min_items": 1, "regex_count": 100}
}');

-- This is responseJsonSchema, not the older responseSchema.
INSERT INTO vso_store.profile VALUES ('gemini', '2027-01-02', true, '{
  "models": ["gemini-*", "*/gemini-*"],
  "keywords": {
    "type": "supported", "properties": "supported", "required": "supported",
    "additionalProperties": "supported", "items": "supported", "prefixItems": "supported",
    "enum": "supported", "anyOf": "supported", "$ref": "supported", "$defs": "supported",
    "$id": "supported", "$anchor": "supported", "title": "supported", "description": "supported",
    "propertyOrdering": "supported", "format": "supported", "minimum": "supported",
    "maximum": "supported", "minItems": "supported", "maxItems": "supported",
    "definitions": "disputed"},
  "other_keywords": "ignored",
  "other_annotations": "ignored",
  "formats": ["date-time", "date", "time"],
  "other_formats": "ignored",
  "features": {
    "boolean_schemas": "disputed", "external_refs": "disputed", "ref_annotations": "refused",
    "ref_constraints": "refused", "required_recursion": "refused",
    "enum_with_type_list": "disputed", "container_literals": "disputed",
    "boolean_and_null_literals": "disputed"}
}');
