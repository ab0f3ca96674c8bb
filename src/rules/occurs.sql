CREATE FUNCTION vso.occurs(value numeric, source text) RETURNS boolean
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50
AS 'MODULE_PATHNAME', 'vso_sql_number_occurs';
COMMENT ON FUNCTION vso.occurs(numeric, text) IS 'is the number written in the source, as people write numbers?';

CREATE FUNCTION vso.occurs(value date, source text) RETURNS boolean
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50
AS 'MODULE_PATHNAME', 'vso_sql_date_occurs';
COMMENT ON FUNCTION vso.occurs(date, text) IS 'is the date written in the source, in one of its common spellings?';

CREATE FUNCTION vso.occurs(value text, source text) RETURNS boolean
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50
AS 'MODULE_PATHNAME', 'vso_sql_text_occurs';
COMMENT ON FUNCTION vso.occurs(text, text) IS 'is the text in the source as whole words, whatever the case and spacing?';
