
-- The audit trail.  C writes it directly, by column number: see audit.c.

CREATE TABLE vso_store.audit (
    id uuid PRIMARY KEY,
    at timestamptz NOT NULL,
    transaction xid8 NOT NULL,
    contract integer NOT NULL,
    version integer NOT NULL,
    rule_revision integer NOT NULL,
    attempt integer NOT NULL,
    parse_ok boolean,                           -- each NULL if the gate did not run
    provider_ok boolean,
    schema_ok boolean,
    semantic_ok boolean,
    execution_ok boolean,
    gate text,
    failure text,                               -- NULL for an acceptance
    key text,
    role text NOT NULL,
    principal text,                             -- NULL if it is the role
    relation text,
    guard_mode text,
    provider text,
    api text,
    model text,
    profile_revision text,
    validator_version text NOT NULL,
    fingerprint bytea,
    failed_rules text[],                        -- each NULL if empty
    warning_rules text[],
    violation_paths text[]
) WITH (toast_tuple_target = 8160);             -- a toasted value would not outlive a rollback
CREATE INDEX audit_at ON vso_store.audit (at) WITH (deduplicate_items = off);
COMMENT ON TABLE vso_store.audit IS 'one row for each admission and rejection; holds no values';
SELECT pg_extension_config_dump('vso_store.audit', '');

CREATE TABLE vso_store.audit_unindexed () INHERITS (vso_store.audit) WITH (toast_tuple_target = 8160);
ALTER TABLE vso_store.audit_unindexed REPLICA IDENTITY FULL;
COMMENT ON TABLE vso_store.audit_unindexed IS 'rejections made while an index of the audit was being built concurrently; must have no index';
SELECT pg_extension_config_dump('vso_store.audit_unindexed', '');

CREATE TABLE vso_store.label (
    audit_id uuid PRIMARY KEY,
    correct boolean,
    safe boolean,
    role text NOT NULL,
    at timestamptz NOT NULL
);
COMMENT ON TABLE vso_store.label IS 'later judgements of audited outputs';
SELECT pg_extension_config_dump('vso_store.label', '');

-- vso.prune deletes as the table's owner.
CREATE FUNCTION vso_store.protect_audit() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'DELETE' AND pg_has_role((SELECT relowner FROM pg_class WHERE oid = TG_RELID), 'USAGE') THEN
        RETURN NULL;
    END IF;
    RAISE insufficient_privilege USING
        MESSAGE = 'audit rows cannot be changed',
        HINT = 'Delete old rows with vso.prune().';
END
$$;
COMMENT ON FUNCTION vso_store.protect_audit IS 'refuses changes to the audit, even from pg_write_all_data';
REVOKE EXECUTE ON FUNCTION vso_store.protect_audit FROM PUBLIC;

CREATE TRIGGER protect BEFORE UPDATE OR DELETE OR TRUNCATE ON vso_store.audit
    EXECUTE FUNCTION vso_store.protect_audit();
CREATE TRIGGER protect BEFORE UPDATE OR DELETE OR TRUNCATE ON vso_store.audit_unindexed
    EXECUTE FUNCTION vso_store.protect_audit();
