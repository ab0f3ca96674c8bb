CREATE FUNCTION vso.matches(schema jsonb, doc jsonb, formats boolean DEFAULT true, refs jsonb DEFAULT '{}')
RETURNS boolean
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10
AS 'MODULE_PATHNAME', 'vso_sql_matches';
COMMENT ON FUNCTION vso.matches(jsonb, jsonb, boolean, jsonb) IS 'does the document fit the JSON Schema?';

CREATE FUNCTION vso.errors(schema jsonb, doc jsonb, formats boolean DEFAULT true, refs jsonb DEFAULT '{}',
                           OUT path text, OUT keyword text, OUT schema_path text, OUT message text)
RETURNS SETOF record
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50 ROWS 2
AS 'MODULE_PATHNAME', 'vso_sql_errors';
COMMENT ON FUNCTION vso.errors(jsonb, jsonb, boolean, jsonb) IS 'where and why the document does not fit the JSON Schema';
