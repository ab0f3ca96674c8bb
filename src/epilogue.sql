
-- Default privileges must not open vso's own schemas, tables and sequences to anyone.
DO $$
DECLARE
    command text;
BEGIN
    FOR command IN
        SELECT format('REVOKE ALL ON %s FROM %s', object,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM (SELECT 'SCHEMA ' || oid::regnamespace, nspacl, nspowner FROM pg_namespace
              WHERE nspname IN ('vso_store', 'vso_contracts')
              UNION ALL
              SELECT oid::regclass::text, relacl, relowner FROM pg_class
              WHERE relnamespace IN ('vso_store'::regnamespace, 'vso'::regnamespace)
             ) AS objects (object, acl, owner), aclexplode(acl)
        WHERE grantee <> owner
    LOOP
        EXECUTE command;
    END LOOP;
END
$$;

-- Schema vso holds views only, and each shows a role just what it may see.
GRANT SELECT ON ALL TABLES IN SCHEMA vso TO PUBLIC;
