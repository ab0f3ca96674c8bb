
-- Comparing schemas, and the reasons for which a version is refused.

CREATE FUNCTION vso.diff(old jsonb, new jsonb, formats boolean DEFAULT true)
RETURNS TABLE (path text, change text, backward text, forward text)
    LANGUAGE c STABLE PARALLEL UNSAFE ROWS 10 AS 'MODULE_PATHNAME', 'vso_sql_diff';
COMMENT ON FUNCTION vso.diff IS 'the differences in what two schemas accept, and whether each is compatible';

CREATE FUNCTION vso_store.rule_faults(contract integer, name text, version integer) RETURNS text[]
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_rule_faults';
COMMENT ON FUNCTION vso_store.rule_faults IS 'a sentence for each rule or resource that does not fit a version';

CREATE FUNCTION vso_store.check_rules_fit(c vso_store.contract, version integer, activating boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    faults constant text[] := CASE WHEN c.rule_revision > 0 THEN vso_store.rule_faults(c.id, c.name, version) END;
    advice constant text := format('redefine or drop each of these with versions => ''[%s,)''', version);
BEGIN
    IF faults <> '{}' AND activating THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot activate version %s of contract "%s": %s', version, c.name, faults[1]),
            DETAIL = array_to_string(faults, E'\n'),
            HINT = format('Register the version without activating it, %s, then call vso.activate().', advice);
    ELSIF faults <> '{}' THEN
        RAISE NOTICE USING
            MESSAGE = format('version %s of contract "%s" cannot be used until its rules and resources fit it',
                             version, c.name),
            DETAIL = array_to_string(faults, E'\n'),
            HINT = format('Next, %s.', advice);
    END IF;
END
$$;
COMMENT ON FUNCTION vso_store.check_rules_fit IS 'reports the rules and resources that do not fit a version; an error when activating';

CREATE FUNCTION vso_store.review(contract integer, version integer, previous integer,
                                 backward boolean, forward boolean)
RETURNS TABLE (reason text, path text, message text)
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_review';
COMMENT ON FUNCTION vso_store.review IS 'a version''s unknown keywords, and its differences from the previous one';

-- The version has been inserted, and an error here takes it back.  It is compared with the latest
-- one that is not retired (if any is), so that a deploy script fares alike whenever versions were activated.
CREATE FUNCTION vso_store.refuse_unless_allowed(c vso_store.contract, version integer, allowed text[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    shown constant integer := 20;
    advice constant jsonb := jsonb_build_object(
        'unknown_keywords', 'An unknown keyword checks nothing: mend its spelling, or start it with "x-".',
        'breaking', 'vso.diff() lists the changes; producers can stay on the old version by naming it.',
        'meaning', 'Give a field a new name when its meaning changes.',
        'fixtures', 'First redefine or drop each such fixture, with versions => ''[' || version || ',)''.');
    previous constant integer := v.version FROM vso_store.version v
        WHERE v.contract = c.id AND v.version < refuse_unless_allowed.version
        ORDER BY v.retired_at IS NULL DESC, v.version DESC LIMIT 1;
    remark record;
    reasons text[] := '{}';
    refusals text[] := '{}';
    notices text[] := '{}';
BEGIN
    FOR remark IN
        SELECT reason, format('%s: %s', CASE path WHEN '' THEN '(root)' ELSE path END, message) AS line
        FROM vso_store.review(c.id, version, previous, c.compatibility IN ('backward', 'full'),
                              c.compatibility IN ('forward', 'full'))
        UNION ALL
        SELECT 'fixtures', line FROM vso_store.fixture_changes(c.name, previous, version) AS line
    LOOP
        IF remark.reason IS NULL THEN
            notices := notices || remark.line;
        ELSIF remark.reason <> ALL (allowed) THEN
            refusals := refusals || format('(%s) %s', remark.reason, remark.line);
            reasons := array_remove(reasons, remark.reason) || remark.reason;
        END IF;
    END LOOP;

    IF refusals <> '{}' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot register version %s of contract "%s": %s', version, c.name, refusals[1]),
            DETAIL = concat_ws(E'\n',
                format('%s found%s:', cardinality(refusals), ', against version ' || previous),
                array_to_string(refusals[:shown], E'\n'),
                'and ' || nullif(greatest(cardinality(refusals) - shown, 0), 0) || ' more'),
            HINT = format('%s If all this is meant, add allow => %L.',
                          (SELECT string_agg(advice ->> r, ' ') FROM unnest(reasons) r),
                          array_to_string(allowed || reasons, ', '));
    END IF;

    FOR i IN 1 .. least(cardinality(notices), shown) LOOP
        RAISE NOTICE 'version % of contract "%": %', version, c.name, notices[i];
    END LOOP;
    IF cardinality(notices) > shown THEN
        RAISE NOTICE 'version % of contract "%": % more such changes', version, c.name, cardinality(notices) - shown;
    END IF;
END
$$;
COMMENT ON FUNCTION vso_store.refuse_unless_allowed IS 'raises if a new version has a fault that "allow" does not name';

REVOKE EXECUTE ON FUNCTION vso_store.rule_faults, vso_store.check_rules_fit, vso_store.review,
    vso_store.refuse_unless_allowed FROM PUBLIC;
