\echo Use "CREATE EXTENSION vso" to load this file. \quit

DO $$
BEGIN
    IF pg_catalog.getdatabaseencoding() <> 'UTF8' THEN
        RAISE feature_not_supported USING
            MESSAGE = 'vso needs a UTF8 database, and this one is ' || pg_catalog.getdatabaseencoding(),
            HINT = 'Create the database with ENCODING ''UTF8''.';
    END IF;

    -- Whoever owns the schema could swap the functions that guards and rules call.
    IF NOT (SELECT r.rolsuper FROM pg_catalog.pg_namespace n
            JOIN pg_catalog.pg_roles r ON r.oid = n.nspowner WHERE n.nspname = 'vso') THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'schema vso exists and does not belong to a superuser',
            HINT = 'Drop or rename that schema, then create the extension again.';
    END IF;
END
$$;

SET LOCAL search_path = pg_catalog, pg_temp;

GRANT USAGE ON SCHEMA vso TO PUBLIC;

CREATE SCHEMA vso_store;
COMMENT ON SCHEMA vso_store IS 'vso''s tables and internal functions; read them through the views in schema vso';

CREATE SCHEMA vso_contracts;
COMMENT ON SCHEMA vso_contracts IS 'objects that carry each contract''s owner, grants and parsed rules';

