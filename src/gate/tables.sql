
-- Rows that a quarantining guard has set aside.  quarantine.c writes them by column number.

CREATE TABLE vso_store.quarantine (
    id uuid PRIMARY KEY,                        -- that of the rejection's audit row
    at timestamptz NOT NULL,
    relation regclass NOT NULL,
    relation_oid oid NOT NULL,                  -- differs from relation after a restore
    contract integer NOT NULL,
    version integer NOT NULL,
    attempt integer NOT NULL,
    delegated boolean NOT NULL,
    role text NOT NULL,
    principal text COLLATE "C" NOT NULL,
    key text COLLATE "C",
    gate text NOT NULL,
    failure text NOT NULL,
    next text NOT NULL,
    feedback text,
    errors jsonb NOT NULL,
    confirmation uuid,
    column_name text NOT NULL,
    column_names text[] NOT NULL,               -- by column number, to follow a rename
    row_data jsonb NOT NULL,
    state text NOT NULL,                        -- open, released, discarded or superseded
    closed_at timestamptz
);
COMMENT ON TABLE vso_store.quarantine IS 'rejected rows of guarded tables, with their verdicts';

-- A table that will not be in the dump would be written as a bare OID, and come back as another.
SELECT pg_extension_config_dump('vso_store.quarantine',
    $$WHERE relation IN (SELECT oid FROM pg_catalog.pg_class WHERE relpersistence <> 't')$$);
