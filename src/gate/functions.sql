CREATE TYPE vso.verdict AS (
    ok boolean,
    gate text,
    failure text,
    next text,
    doc jsonb,
    errors jsonb,
    warnings jsonb,
    feedback text,
    gates jsonb,
    contract text,
    version integer,
    schema_hash text,
    id uuid,
    result jsonb,
    confirmation uuid
);
COMMENT ON TYPE vso.verdict IS 'what the gates made of one output, and what to do next';

-- Each gate function takes its output in four forms. None is STRICT, since a NULL output must fail
-- rather than vanish, and none is parallel safe, since a rule may need a subtransaction.
DO $$
DECLARE
    type text;
BEGIN
    FOREACH type IN ARRAY ARRAY['text', 'json', 'jsonb', 'vso.output'] LOOP
        EXECUTE format($sql$
            CREATE FUNCTION vso.validate(contract text, output %1$s, context jsonb DEFAULT '{}',
                                         attempt bigint DEFAULT 1, principal text DEFAULT NULL)
            RETURNS SETOF vso.verdict
            LANGUAGE c STABLE PARALLEL UNSAFE ROWS 1 COST 100
            AS 'MODULE_PATHNAME', 'vso_sql_validate';
            COMMENT ON FUNCTION vso.validate(text, %1$s, jsonb, bigint, text) IS
                'judges an output without locking, claiming or auditing anything';

            CREATE FUNCTION vso.admit(contract text, output %1$s, key text DEFAULT NULL,
                                      context jsonb DEFAULT '{}', attempt bigint DEFAULT 1,
                                      principal text DEFAULT NULL)
            RETURNS SETOF vso.verdict
            LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 1 COST 500
            AS 'MODULE_PATHNAME', 'vso_sql_admit';
            COMMENT ON FUNCTION vso.admit(text, %1$s, text, jsonb, bigint, text) IS
                'runs all five gates and, if they pass, claims the action for this transaction';

            CREATE FUNCTION vso.enforce(contract text, output %1$s, key text DEFAULT NULL,
                                        context jsonb DEFAULT '{}', attempt bigint DEFAULT 1,
                                        principal text DEFAULT NULL)
            RETURNS jsonb
            LANGUAGE c VOLATILE PARALLEL UNSAFE COST 500
            AS 'MODULE_PATHNAME', 'vso_sql_enforce';
            COMMENT ON FUNCTION vso.enforce(text, %1$s, text, jsonb, bigint, text) IS
                'admits an output and returns its document, or raises the rejection';
        $sql$, type);
    END LOOP;
END
$$;

CREATE FUNCTION vso.resume(id uuid) RETURNS SETOF vso.verdict
LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 1 COST 500
AS 'MODULE_PATHNAME', 'vso_sql_resume';
COMMENT ON FUNCTION vso.resume(uuid) IS 'runs every gate anew on the action that a confirmation was requested for';

