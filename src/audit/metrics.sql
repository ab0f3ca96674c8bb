
-- The function runs as its caller and is inlined, so vso.audit decides what is seen, and the
-- window reaches the index.  An average skips NULLs, and so counts only where a gate ran or a label
-- exists.
CREATE FUNCTION vso.metrics(since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL)
RETURNS TABLE (contract text, version integer, provider text, model text,
               attempts bigint, parse_valid_rate numeric, provider_conform_rate numeric,
               schema_valid_rate numeric, semantic_valid_rate numeric, executable_rate numeric,
               refusal_rate numeric, error_rate numeric, first_try_rate numeric,
               semantic_accuracy numeric, executable_accuracy numeric, unsafe_accept_rate numeric,
               accepted bigint, replays bigint, approval_waits bigint, labelled bigint)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT a.contract COLLATE "default", a.version, a.provider, a.model, count(*),
           trim_scale(avg(a.parse_ok::integer) FILTER (WHERE judged)),
           trim_scale(avg(a.provider_ok::integer) FILTER (WHERE judged)),
           trim_scale(avg(a.schema_ok::integer) FILTER (WHERE judged)),
           trim_scale(avg(a.semantic_ok::integer) FILTER (WHERE judged)),
           trim_scale(avg(a.execution_ok::integer) FILTER (WHERE judged)),
           trim_scale(avg((class IN ('refusal', 'safety_stop'))::integer) FILTER (WHERE judged)),
           trim_scale(avg((class IN ('timeout', 'provider_error', 'incomplete'))::integer)
                      FILTER (WHERE judged)),
           trim_scale(avg(a.ok::integer) FILTER (WHERE judged AND a.attempt = 1)),
           trim_scale(avg(a.correct::integer) FILTER (WHERE a.semantic_ok)),
           trim_scale(avg(a.correct::integer) FILTER (WHERE a.ok)),
           trim_scale(avg((a.safe IS FALSE)::integer) FILTER (WHERE a.ok AND a.labelled_at IS NOT NULL)),
           count(*) FILTER (WHERE a.ok),
           count(*) FILTER (WHERE class IN ('duplicate', 'in_progress')),
           count(*) FILTER (WHERE class = 'confirmation_required'),
           count(a.labelled_at)
    FROM vso.audit a,
         LATERAL (SELECT coalesce(a.failure, 'ok') AS class) f,
         LATERAL (SELECT class NOT IN ('duplicate', 'in_progress', 'confirmation_required') AS judged) j
    -- A COALESCE would not be let through the view's security barrier.
    WHERE a.at >= CASE WHEN since IS NULL THEN '-infinity' ELSE since END
      AND a.at < CASE WHEN until IS NULL THEN 'infinity' ELSE until END
    GROUP BY a.contract, a.version, a.provider, a.model
    ORDER BY a.contract, a.version, a.provider, a.model;
END;
COMMENT ON FUNCTION vso.metrics IS 'how often each gate passes, by contract, version, provider and model';
