
CREATE FUNCTION vso.provider_schema(contract text, provider text) RETURNS json
    LANGUAGE c STABLE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_provider_schema';
COMMENT ON FUNCTION vso.provider_schema IS 'a contract''s schema, rewritten into the subset that a provider accepts';
