
-- The relation is a regclass so that it follows renames and is dumped by name.
CREATE TABLE vso_store.spent_version (
    relation regclass,
    row_key text COLLATE "C",
    version text COLLATE "C",
    variant text COLLATE "C",
    version_column text COLLATE "C" NOT NULL,
    contract integer NOT NULL,
    spent_at timestamptz NOT NULL,
    PRIMARY KEY (relation, row_key, version, variant)
);
COMMENT ON TABLE vso_store.spent_version IS
    'row versions that were admitted and that no lock and advance keeps from a second use';
SELECT pg_extension_config_dump('vso_store.spent_version',
    'WHERE EXISTS (SELECT FROM pg_catalog.pg_class c WHERE c.oid = relation)');

-- A row's last spent version may still be its current one, and so is kept however old it is.
CREATE FUNCTION vso_store.prune_versions(contract_id integer, before timestamptz) RETURNS bigint
LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
BEGIN ATOMIC
    WITH record AS (
        SELECT relation, row_key, version, variant,
               spent_at < max(spent_at) OVER (PARTITION BY relation, row_key, version_column)
                   AS superseded,
               -- The variants of a record are found only through it.
               variant = '' AND count(*) OVER (PARTITION BY relation, row_key, version) > 1
                   AS has_variants
        FROM vso_store.spent_version
        WHERE relation IN (SELECT relation FROM vso_store.spent_version WHERE contract = contract_id)
    ), deleted AS (
        DELETE FROM vso_store.spent_version s USING record r
        WHERE (s.relation, s.row_key, s.version, s.variant) = (r.relation, r.row_key, r.version, r.variant)
          AND s.contract = contract_id AND s.spent_at < before
          AND (r.superseded AND NOT r.has_variants
               OR NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = s.relation))
        RETURNING 1
    )
    SELECT count(*) FROM deleted;
END;
COMMENT ON FUNCTION vso_store.prune_versions(integer, timestamptz) IS
    'deletes a contract''s records of spent versions that no longer matter';
REVOKE EXECUTE ON FUNCTION vso_store.prune_versions(integer, timestamptz) FROM PUBLIC;
