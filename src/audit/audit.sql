
-- Reading and labelling the audit.

-- A dropped contract's audit is left to superusers.  If its name is used again, the old one gets
-- its id appended, so that the two histories stay apart.
CREATE VIEW vso_store.audited_contract AS
SELECT c.id,
       CASE WHEN c.dropped_at IS NOT NULL
                 AND EXISTS (SELECT FROM vso_store.contract n WHERE n.name = c.name AND n.id > c.id)
            THEN c.name || '#' || c.id ELSE c.name END AS name
FROM vso_store.contract c;
COMMENT ON VIEW vso_store.audited_contract IS 'contracts, dropped or not, under the names that the audit shows';

CREATE FUNCTION vso_store.gate_state(ok boolean) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN ok THEN 'pass' WHEN NOT ok THEN 'fail' ELSE 'not_run' END;
COMMENT ON FUNCTION vso_store.gate_state IS 'for views: a gate''s outcome as a verdict spells it';

CREATE VIEW vso.audit WITH (security_barrier) AS
WITH c AS MATERIALIZED (SELECT * FROM vso_store.audited_contract WHERE vso_store.may(id, 'audit'))
SELECT a.id, a.at, c.name AS contract, a.version, a.failure IS NULL AS ok, a.gate, a.failure,
       jsonb_build_object('parse', vso_store.gate_state(a.parse_ok),
                          'provider', vso_store.gate_state(a.provider_ok),
                          'schema', vso_store.gate_state(a.schema_ok),
                          'semantic', vso_store.gate_state(a.semantic_ok),
                          'execution', vso_store.gate_state(a.execution_ok)) AS gates,
       a.key, coalesce(a.principal, a.role) AS principal, a.attempt, a.provider, a.model,
       a.role, a.relation, a.guard_mode, a.transaction, v.schema_hash, v.dialect, a.rule_revision,
       a.validator_version, a.api, a.profile_revision,
       coalesce(a.failed_rules, '{}') AS failed_rules,
       coalesce(a.warning_rules, '{}') AS warning_rules,
       coalesce(a.violation_paths, '{}') AS violation_paths,
       encode(a.fingerprint, 'hex') AS fingerprint,
       a.parse_ok, a.provider_ok, a.schema_ok, a.semantic_ok, a.execution_ok,
       l.correct, l.safe, l.role AS labelled_by, l.at AS labelled_at
FROM vso_store.audit a
JOIN c ON c.id = a.contract
LEFT JOIN vso_store.version v ON (v.contract, v.version) = (a.contract, a.version)
LEFT JOIN vso_store.label l ON l.audit_id = a.id;
COMMENT ON VIEW vso.audit IS 'one row for each admit, enforce, resume and guarded row';

CREATE FUNCTION vso_store.label(caller oid, id uuid, correct boolean, safe boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    target vso_store.audited_contract;
BEGIN
    SELECT c.* INTO target FROM vso_store.audit a JOIN vso_store.audited_contract c ON c.id = a.contract
    WHERE a.id = label.id;
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = 'audit row does not exist',
            HINT = 'Give the "id" of a verdict from vso.admit(), or one from vso.audit.';
    END IF;
    PERFORM vso_store.require(caller, target.id, target.name, 'audit');
    IF correct IS NULL AND safe IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'a label must say something',
            HINT = 'Give "correct", "safe" or both.';
    END IF;

    INSERT INTO vso_store.label AS l (audit_id, correct, safe, role, at)
    VALUES (id, correct, safe, pg_get_userbyid(caller), clock_timestamp())
    ON CONFLICT (audit_id) DO UPDATE
    SET correct = excluded.correct, safe = excluded.safe, role = excluded.role, at = excluded.at;
    RETURN true;
END
$$;
COMMENT ON FUNCTION vso_store.label IS 'behind vso.label';
REVOKE EXECUTE ON FUNCTION vso_store.label FROM PUBLIC;

CREATE FUNCTION vso.label(id uuid, correct boolean, safe boolean DEFAULT NULL)
RETURNS boolean LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.label IS 'records whether an audited output was right, and whether it was safe';
