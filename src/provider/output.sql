
CREATE TYPE vso.output AS (
    item integer,
    provider text,
    api text,
    model text,
    response_id text,
    custom_id text,
    status text,
    tool text,
    call_id text,
    body text
);
COMMENT ON TYPE vso.output IS 'one answer or tool call of a model, with how its generation ended';

CREATE FUNCTION vso.outputs(response text) RETURNS SETOF vso.output
    LANGUAGE c IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 1 COST 10
    AS 'MODULE_PATHNAME', 'vso_sql_outputs_text';
COMMENT ON FUNCTION vso.outputs(text) IS 'the answers and tool calls in a provider''s response or batch line';

CREATE FUNCTION vso.outputs(response json) RETURNS SETOF vso.output
    LANGUAGE c IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 1 COST 10
    AS 'MODULE_PATHNAME', 'vso_sql_outputs_text';
COMMENT ON FUNCTION vso.outputs(json) IS 'the answers and tool calls in a provider''s response or batch line';

CREATE FUNCTION vso.outputs(response jsonb) RETURNS SETOF vso.output
    LANGUAGE c IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 1 COST 10
    AS 'MODULE_PATHNAME', 'vso_sql_outputs_jsonb';
COMMENT ON FUNCTION vso.outputs(jsonb) IS 'the answers and tool calls in a provider''s response or batch line';

CREATE FUNCTION vso.make_output(body text, provider text DEFAULT NULL, model text DEFAULT NULL,
                                finish_reason text DEFAULT 'ok', tool text DEFAULT NULL)
    RETURNS vso.output
    LANGUAGE c IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
    AS 'MODULE_PATHNAME', 'vso_sql_make_output';
COMMENT ON FUNCTION vso.make_output IS 'an output that came without an envelope: streamed text, a timeout, a tool''s error';
