
CREATE FUNCTION vso.lint(schema text, provider text DEFAULT NULL, refs jsonb DEFAULT '{}')
    RETURNS TABLE (path text, keyword text, severity text, message text)
    LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL UNSAFE ROWS 10
    AS 'MODULE_PATHNAME', 'vso_sql_lint_text';
COMMENT ON FUNCTION vso.lint(text, text, jsonb) IS 'what is invalid in a schema, what a provider would refuse, and what makes models fail';

CREATE FUNCTION vso.lint(schema json, provider text DEFAULT NULL, refs jsonb DEFAULT '{}')
    RETURNS TABLE (path text, keyword text, severity text, message text)
    LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL UNSAFE ROWS 10
    AS 'MODULE_PATHNAME', 'vso_sql_lint_text';
COMMENT ON FUNCTION vso.lint(json, text, jsonb) IS 'what is invalid in a schema, what a provider would refuse, and what makes models fail';

CREATE FUNCTION vso.lint(schema jsonb, provider text DEFAULT NULL, refs jsonb DEFAULT '{}')
    RETURNS TABLE (path text, keyword text, severity text, message text)
    LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL UNSAFE ROWS 10
    AS 'MODULE_PATHNAME', 'vso_sql_lint_jsonb';
COMMENT ON FUNCTION vso.lint(jsonb, text, jsonb) IS 'what is invalid in a schema, what a provider would refuse, and what makes models fail';
