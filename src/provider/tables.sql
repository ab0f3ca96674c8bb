
-- Profiles: the subset of JSON Schema that each provider accepts, as of a date.

-- "builtin" is in the key so that a dump still loads after a release ships the same revision.
CREATE TABLE vso_store.profile (
    provider text,
    revision text,
    builtin boolean,
    definition jsonb NOT NULL,
    author text,
    PRIMARY KEY (provider, revision, builtin)
);
COMMENT ON TABLE vso_store.profile IS 'the subset of JSON Schema that each provider accepts';
SELECT pg_extension_config_dump('vso_store.profile', 'WHERE NOT builtin');

CREATE FUNCTION vso_store.profiles_changed() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'vso_sql_profiles_changed';
COMMENT ON FUNCTION vso_store.profiles_changed IS 'makes every backend read the profiles again';
REVOKE EXECUTE ON FUNCTION vso_store.profiles_changed FROM PUBLIC;

CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON vso_store.profile
    FOR EACH STATEMENT EXECUTE FUNCTION vso_store.profiles_changed();
ALTER TABLE vso_store.profile ENABLE ALWAYS TRIGGER changed;
