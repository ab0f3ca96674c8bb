
-- Keys and confirmations.  C writes both tables directly, by column number, so they have no
-- defaults, checks or foreign keys.  Roles are kept by name, as a record of who acted.

CREATE TABLE vso_store.key (
    contract integer,
    version integer NOT NULL,
    at timestamptz NOT NULL,
    audit_id uuid NOT NULL,                     -- of the admission, or of the denied request
    key text COLLATE "C",
    principal text COLLATE "C",                 -- empty unless the caller named another
    role text NOT NULL,
    state text NOT NULL,                        -- done, in_progress or denied
    fingerprint bytea,
    doc jsonb,                                  -- only for an external effect
    result jsonb,
    PRIMARY KEY (contract, key, principal)
);
COMMENT ON TABLE vso_store.key IS 'idempotency keys that have been admitted, or closed by a denial';
SELECT pg_extension_config_dump('vso_store.key', '');

CREATE TABLE vso_store.confirmation (
    id uuid PRIMARY KEY,
    binding bytea UNIQUE,                       -- NULL once the same action may be asked for anew
    state text NOT NULL,                        -- pending, approved, denied, used, expired or superseded
    contract integer NOT NULL,
    version integer NOT NULL,
    key text COLLATE "C",
    principal text COLLATE "C" NOT NULL,
    delegated boolean NOT NULL,
    role text NOT NULL,
    login text NOT NULL,
    relation text,
    doc jsonb NOT NULL,
    context jsonb NOT NULL,
    resources jsonb NOT NULL,
    rules jsonb NOT NULL,
    audit_id uuid NOT NULL,
    requested_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    approver text,
    decided_by text,                            -- the role that spoke for the approver
    decided_at timestamptz,
    reason text,
    admission uuid,                             -- audit id of the action that used the approval
    closed_at timestamptz
);
COMMENT ON TABLE vso_store.confirmation IS 'requests for a person''s approval, and what became of them';
SELECT pg_extension_config_dump('vso_store.confirmation', '');

CREATE FUNCTION vso_store.drop_execution() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM vso_store.confirmation WHERE contract = NEW.id;
    DELETE FROM vso_store.key WHERE contract = NEW.id;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION vso_store.drop_execution IS 'deletes a dropped contract''s keys and confirmations';
REVOKE EXECUTE ON FUNCTION vso_store.drop_execution FROM PUBLIC;

CREATE TRIGGER drop_execution AFTER UPDATE OF dropped_at ON vso_store.contract
    FOR EACH ROW WHEN (NEW.dropped_at IS NOT NULL) EXECUTE FUNCTION vso_store.drop_execution();
