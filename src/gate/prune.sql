
-- Pruning takes no lock but those on the rows that it deletes, so admissions go on meanwhile.
CREATE FUNCTION vso_store.prune(caller oid, contract text, audit_before timestamptz,
                                keys_before timestamptz, closed_before timestamptz)
RETURNS TABLE (audit bigint, keys bigint, quarantine bigint, confirmations bigint)
LANGUAGE plpgsql AS $$
DECLARE
    target integer;
BEGIN
    -- A dropped contract leaves its audit behind, on which only superusers have privileges.
    SELECT c.id INTO target FROM vso_store.audited_contract c
    WHERE c.name = prune.contract AND vso_store.role_may(caller, c.id, 'own');
    IF NOT FOUND THEN
        target := (vso_store.find_contract(caller, contract, 'own')).id;
    END IF;
    IF num_nonnulls(audit_before, keys_before, closed_before) = 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'nothing to prune was given',
            HINT = 'Give at least one of audit_before, keys_before and closed_before.';
    END IF;
    SELECT 0, 0, 0, 0 INTO audit, keys, quarantine, confirmations;

    -- These go first, since it may be a key that shows them to be closed.
    IF closed_before IS NOT NULL OR keys_before IS NOT NULL THEN
        quarantine := vso_store.prune_quarantine(target, closed_before);
    END IF;
    IF closed_before IS NOT NULL THEN
        DELETE FROM vso_store.confirmation r USING vso_store.confirmation_now n
        WHERE n.id = r.id AND n.contract = target AND n.open_until < least(closed_before, clock_timestamp());
        GET DIAGNOSTICS confirmations = ROW_COUNT;
    END IF;

    IF keys_before IS NOT NULL THEN
        DELETE FROM vso_store.key k
        WHERE k.contract = target AND k.at < keys_before AND k.state <> 'in_progress';
        GET DIAGNOSTICS keys = ROW_COUNT;
        PERFORM vso_store.prune_versions(target, keys_before);
    END IF;

    IF audit_before IS NOT NULL THEN
        DELETE FROM vso_store.label l USING vso_store.audit a
        WHERE a.id = l.audit_id AND a.contract = target AND a.at < audit_before;

        DELETE FROM vso_store.audit a WHERE a.contract = target AND a.at < audit_before;
        GET DIAGNOSTICS audit = ROW_COUNT;
    END IF;

    PERFORM vso_store.log_change(caller, target, 'prune', jsonb_strip_nulls(jsonb_build_object(
        'audit_before', audit_before, 'keys_before', keys_before, 'closed_before', closed_before,
        'audit', audit, 'keys', keys, 'quarantine', quarantine, 'confirmations', confirmations)));
    RETURN NEXT;
END
$$;
COMMENT ON FUNCTION vso_store.prune IS 'behind vso.prune';
REVOKE EXECUTE ON FUNCTION vso_store.prune FROM PUBLIC;

CREATE FUNCTION vso.prune(contract text, audit_before timestamptz DEFAULT NULL,
                          keys_before timestamptz DEFAULT NULL, closed_before timestamptz DEFAULT NULL)
RETURNS TABLE (audit bigint, keys bigint, quarantine bigint, confirmations bigint)
LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.prune IS 'deletes old audit rows and keys, and closed quarantine rows and confirmations';
