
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
