
-- Creating and dropping a contract's anchor, and the grants on it.  See anchor.c for the model.

-- A partitioned table without partitions has no files, and can hold no row.
CREATE FUNCTION vso_store.create_anchor(c vso_store.contract, owner oid)
RETURNS void LANGUAGE plpgsql SET default_tablespace = '' AS $$
DECLARE
    anchor constant text := format('vso_contracts.contract_%s', c.id);
    grantee text;
BEGIN
    EXECUTE format('CREATE TABLE %s (validate boolean, admit boolean, delegate boolean, '
                   'confirm boolean, audit boolean) PARTITION BY LIST (admit)', anchor);
    EXECUTE format('COMMENT ON TABLE %s IS %L', anchor, 'owner and grants of contract ' || c.name);

    -- Take back what default privileges gave.
    FOR grantee IN
        SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_class, aclexplode(relacl) a WHERE oid = anchor::regclass AND a.grantee <> relowner
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', anchor, grantee);
    END LOOP;
    EXECUTE format('ALTER TABLE %s OWNER TO %s', anchor, owner::regrole);
END
$$;
COMMENT ON FUNCTION vso_store.create_anchor IS 'creates the table that carries a new contract''s owner and grants';

CREATE FUNCTION vso_store.drop_anchor(contract integer)
RETURNS void LANGUAGE plpgsql SET client_min_messages = warning AS $$
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS vso_contracts.contract_%s CASCADE', contract);
END
$$;
COMMENT ON FUNCTION vso_store.drop_anchor IS 'drops a contract''s anchor, and whatever hangs on it';

-- Grants or revokes, and logs the privileges for which that made a difference.
CREATE FUNCTION vso_store.set_privileges(caller oid, contract text, role text, privileges text,
                                         granted boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    c constant vso_store.contract := vso_store.lock_contract(caller, contract);
    anchor constant regclass := vso_store.anchor(c.id);
    known constant text[] := '{validate,admit,delegate,confirm,audit}';
    named text[] := regexp_split_to_array(lower(btrim(privileges)), '\s*,\s*');
    role_id constant oid := coalesce(to_regrole(quote_ident(role)), CASE lower(role) WHEN 'public' THEN 0 END);
    differing text[];
BEGIN
    IF role_id IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('role "%s" does not exist', coalesce(role, 'NULL')),
            HINT = 'Give a role''s name as pg_roles shows it, without quotes, or "public".';
    END IF;
    IF named = '{all}' THEN
        named := known;
    ELSIF (named <@ known) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format('unknown privilege in %L', privileges),
            HINT = 'Give "all", or any of validate, admit, delegate, confirm and audit, with commas between.';
    END IF;

    SELECT array_agg(attname ORDER BY attnum) INTO differing FROM pg_attribute
    WHERE attrelid = anchor AND attname = ANY (named)
      AND granted <> EXISTS (SELECT FROM aclexplode(attacl)
                             WHERE grantee = role_id AND privilege_type = 'REFERENCES');
    IF differing IS NOT NULL THEN
        EXECUTE format(CASE WHEN granted THEN 'GRANT REFERENCES (%s) ON %s TO %s'
                            ELSE 'REVOKE REFERENCES (%s) ON %s FROM %s' END,
                       array_to_string(differing, ', '), anchor,
                       CASE role_id WHEN 0 THEN 'PUBLIC' ELSE role_id::regrole::text END);
        PERFORM vso_store.changed(caller, c.id, CASE WHEN granted THEN 'grant' ELSE 'revoke' END,
                                  jsonb_build_object('role', role, 'privileges', differing));
    END IF;

    IF NOT granted THEN
        PERFORM vso_store.warn_if_held(c, role_id, role, named);
    END IF;
    RETURN differing IS NOT NULL;
END
$$;
COMMENT ON FUNCTION vso_store.set_privileges IS 'behind vso.grant and vso.revoke';

CREATE FUNCTION vso_store.warn_if_held(c vso_store.contract, role_id oid, role text, revoked text[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    held constant text := string_agg(p, ', ') FROM unnest(revoked) p
                          WHERE vso_store.role_may(role_id, c.id, p);
BEGIN
    IF held IS NOT NULL THEN
        RAISE WARNING USING ERRCODE = '01006',
            MESSAGE = format('role "%s" can still %s on contract "%s"', role, held, c.name),
            HINT = 'Privileges also come from ownership, membership and public, and admit implies validate. See vso.grants.';
    END IF;
END
$$;
COMMENT ON FUNCTION vso_store.warn_if_held IS 'warns that a role has a revoked privilege in another way';

CREATE FUNCTION vso.grant(contract text, role text, privileges text) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.grant IS 'lets a role validate, admit, delegate, confirm or audit under a contract';

CREATE FUNCTION vso_store.grant(caller oid, contract text, role text, privileges text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN vso_store.set_privileges(caller, contract, role, privileges, granted => true);
END
$$;
COMMENT ON FUNCTION vso_store.grant IS 'behind vso.grant';

CREATE FUNCTION vso.revoke(contract text, role text, privileges text) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.revoke IS 'takes back what vso.grant gave';

CREATE FUNCTION vso_store.revoke(caller oid, contract text, role text, privileges text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN vso_store.set_privileges(caller, contract, role, privileges, granted => false);
END
$$;
COMMENT ON FUNCTION vso_store.revoke IS 'behind vso.revoke';

REVOKE EXECUTE ON FUNCTION vso_store.create_anchor, vso_store.drop_anchor, vso_store.set_privileges,
    vso_store.warn_if_held, vso_store.grant, vso_store.revoke FROM PUBLIC;
