CREATE FUNCTION vso.parse(output text, OUT doc jsonb, OUT failure text, OUT message text)
RETURNS SETOF record
LANGUAGE c IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10 ROWS 1
AS 'MODULE_PATHNAME', 'vso_sql_parse';
COMMENT ON FUNCTION vso.parse(text) IS 'one row: the text as jsonb, or why it is not exactly one JSON document';

CREATE FUNCTION vso.fingerprint(doc jsonb) RETURNS text
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10
AS 'MODULE_PATHNAME', 'vso_sql_fingerprint';
COMMENT ON FUNCTION vso.fingerprint(jsonb) IS 'a SHA-256, in hex, that is the same for documents that are equal by value';

