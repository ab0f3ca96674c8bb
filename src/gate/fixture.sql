
-- Fixtures: saved outputs with the verdict that each should get.  fixture.c runs them.

-- The rows of one name cover different versions.
CREATE TABLE vso_store.fixture (
    contract integer,
    name text COLLATE "C",
    versions int4multirange,
    output text,
    response boolean NOT NULL,                  -- "output" is a provider's whole response
    envelope vso.output,                        -- in place of "output"
    expect text NOT NULL,
    key text,
    context jsonb NOT NULL,
    principal text,
    PRIMARY KEY (contract, name, versions)
);
COMMENT ON TABLE vso_store.fixture IS 'saved outputs, each with the verdict that it should get';
SELECT pg_extension_config_dump('vso_store.fixture', '');

CREATE VIEW vso.fixtures WITH (security_barrier) AS
SELECT c.name AS contract, f.name, vso_store.version_text(f.versions) AS versions,
       coalesce(f.output, (f.envelope).body) AS output,
       f.response, (f.envelope).provider, (f.envelope).model, (f.envelope).status, (f.envelope).tool,
       f.expect, f.key, f.context, f.principal
FROM vso_store.contract c JOIN vso_store.fixture f ON f.contract = c.id
WHERE vso_store.may(c.id, 'own');
COMMENT ON VIEW vso.fixtures IS 'the fixtures of the contracts that you own';

CREATE FUNCTION vso_store.clear_fixture(contract integer, name text, versions int4multirange)
RETURNS boolean LANGUAGE sql AS $$
    WITH whole AS (
        DELETE FROM vso_store.fixture f
        WHERE f.contract = $1 AND f.name = $2 AND f.versions <@ $3 RETURNING 1
    ), part AS (
        UPDATE vso_store.fixture f SET versions = f.versions - $3
        WHERE f.contract = $1 AND f.name = $2 AND f.versions && $3 AND NOT f.versions <@ $3 RETURNING 1
    )
    SELECT EXISTS (TABLE whole UNION ALL TABLE part)
$$;
COMMENT ON FUNCTION vso_store.clear_fixture IS 'takes a fixture off some versions, and says whether it was on any';

CREATE FUNCTION vso_store.put_fixture(caller oid, fixture vso_store.fixture)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    described constant jsonb := jsonb_build_object('name', fixture.name, 'expect', fixture.expect);
    redefined constant int4multirange := coalesce(range_agg(f.versions), '{}')
        * vso_store.versions_redefined(fixture.contract, 'fixture', described, fixture.versions)
        FROM vso_store.fixture f WHERE f.contract = fixture.contract AND f.name = fixture.name;
BEGIN
    IF (octet_length(fixture.name) BETWEEN 1 AND 128) IS NOT TRUE THEN
        RAISE invalid_name USING MESSAGE = 'the name of a fixture must be 1 to 128 bytes long',
            HINT = 'The arguments are the contract, the fixture''s name, then the output.';
    ELSIF (fixture.expect ~ '^\S{1,128}$') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'expect must be "ok" or a failure class',
            HINT = 'Give a class such as schema_violation, or one that a rule names as its failure.';
    ELSIF octet_length(fixture.key) NOT BETWEEN 1 AND 255
          OR octet_length(fixture.principal) NOT BETWEEN 1 AND 255 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a key or principal must be 1 to 255 bytes long',
            HINT = 'Leave it out for a fixture that has none.';
    END IF;

    IF EXISTS (SELECT FROM vso_store.fixture f
               WHERE f.contract = fixture.contract AND f.name = fixture.name
                 AND f.versions + redefined @> fixture.versions
                 AND to_json(f)::jsonb - 'versions' = to_json(fixture)::jsonb - 'versions') THEN
        RETURN false;
    END IF;

    PERFORM vso_store.clear_fixture(fixture.contract, fixture.name, fixture.versions);
    INSERT INTO vso_store.fixture SELECT fixture.*;
    PERFORM vso_store.changed(caller, fixture.contract, 'add_fixture',
        described || jsonb_build_object('versions', vso_store.version_text(fixture.versions)));
    RETURN true;
END
$$;
COMMENT ON FUNCTION vso_store.put_fixture IS 'stores a fixture of a locked contract, in place of any with its name on those versions';

CREATE FUNCTION vso.add_fixture(contract text, name text, output text, expect text DEFAULT 'ok',
    key text DEFAULT NULL, context jsonb DEFAULT '{}', principal text DEFAULT NULL,
    versions text DEFAULT NULL, response boolean DEFAULT false) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.add_fixture(text, text, text, text, text, jsonb, text, text, boolean)
    IS 'saves an output, or a provider''s whole response, with the verdict that it should get';

CREATE FUNCTION vso_store.add_fixture(caller oid, contract text, name text, output text, expect text,
    key text, context jsonb, principal text, versions text, response boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN vso_store.put_fixture(caller, ROW((vso_store.lock_contract(caller, contract)).id, name,
        vso_store.version_set(versions), output, coalesce(response, false), NULL,
        expect, key, coalesce(context, '{}'), principal));
END
$$;
COMMENT ON FUNCTION vso_store.add_fixture(oid, text, text, text, text, text, jsonb, text, text, boolean)
    IS 'behind vso.add_fixture';

CREATE FUNCTION vso.add_fixture(contract text, name text, output vso.output, expect text DEFAULT 'ok',
    key text DEFAULT NULL, context jsonb DEFAULT '{}', principal text DEFAULT NULL,
    versions text DEFAULT NULL) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.add_fixture(text, text, vso.output, text, text, jsonb, text, text)
    IS 'saves a row of vso.outputs or vso.make_output with the verdict that it should get';

CREATE FUNCTION vso_store.add_fixture(caller oid, contract text, name text, output vso.output,
    expect text, key text, context jsonb, principal text, versions text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN vso_store.put_fixture(caller, ROW((vso_store.lock_contract(caller, contract)).id, name,
        vso_store.version_set(versions), NULL, false, output,
        expect, key, coalesce(context, '{}'), principal));
END
$$;
COMMENT ON FUNCTION vso_store.add_fixture(oid, text, text, vso.output, text, text, jsonb, text, text)
    IS 'behind vso.add_fixture';

CREATE FUNCTION vso.add_fixture(contract text, name text, output json, expect text DEFAULT 'ok',
    key text DEFAULT NULL, context jsonb DEFAULT '{}', principal text DEFAULT NULL,
    versions text DEFAULT NULL, response boolean DEFAULT false) RETURNS boolean
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
    RETURN vso.add_fixture(contract, name, output::text, expect, key, context, principal, versions, response);
COMMENT ON FUNCTION vso.add_fixture(text, text, json, text, text, jsonb, text, text, boolean)
    IS 'saves a json output as its text';

CREATE FUNCTION vso.add_fixture(contract text, name text, output jsonb, expect text DEFAULT 'ok',
    key text DEFAULT NULL, context jsonb DEFAULT '{}', principal text DEFAULT NULL,
    versions text DEFAULT NULL, response boolean DEFAULT false) RETURNS boolean
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
    RETURN vso.add_fixture(contract, name, output::text, expect, key, context, principal, versions, response);
COMMENT ON FUNCTION vso.add_fixture(text, text, jsonb, text, text, jsonb, text, text, boolean)
    IS 'saves a jsonb output as its text';

CREATE FUNCTION vso.drop_fixture(contract text, name text, versions text DEFAULT NULL) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.drop_fixture IS 'takes a fixture off the versions given, or off all';

CREATE FUNCTION vso_store.drop_fixture(caller oid, contract text, name text, versions text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    c constant vso_store.contract := vso_store.lock_contract(caller, contract);
    covered constant int4multirange := vso_store.version_set(versions);
BEGIN
    IF NOT vso_store.clear_fixture(c.id, name, covered) THEN
        RAISE NOTICE 'contract "%" has no fixture "%" on those versions, skipping', c.name, name;
        RETURN false;
    END IF;
    PERFORM vso_store.changed(caller, c.id, 'drop_fixture',
        jsonb_build_object('name', name, 'versions', vso_store.version_text(covered)));
    RETURN true;
END
$$;
COMMENT ON FUNCTION vso_store.drop_fixture IS 'behind vso.drop_fixture';

CREATE FUNCTION vso.run_fixtures(contract text)
RETURNS TABLE (name text, version integer, provider text, model text, expected text, actual text,
               passed boolean, message text)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 20 AS 'MODULE_PATHNAME', 'vso_sql_run_fixtures';
COMMENT ON FUNCTION vso.run_fixtures IS 'puts a contract''s fixtures through all five gates, in order of name, and leaves nothing behind';

CREATE FUNCTION vso_store.fixture_changes(contract text, previous integer, version integer) RETURNS SETOF text
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_fixture_changes';
COMMENT ON FUNCTION vso_store.fixture_changes IS 'for vso.register: each fixture that fares otherwise under the new version''s schema';

CREATE FUNCTION vso_store.forget_fixtures() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM vso_store.fixture WHERE contract = NEW.id;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION vso_store.forget_fixtures IS 'deletes a dropped contract''s fixtures';

CREATE TRIGGER forget_fixtures AFTER UPDATE OF dropped_at ON vso_store.contract
    FOR EACH ROW WHEN (NEW.dropped_at IS NOT NULL) EXECUTE FUNCTION vso_store.forget_fixtures();

REVOKE EXECUTE ON FUNCTION vso_store.clear_fixture, vso_store.put_fixture,
    vso_store.add_fixture(oid, text, text, text, text, text, jsonb, text, text, boolean),
    vso_store.add_fixture(oid, text, text, vso.output, text, text, jsonb, text, text),
    vso_store.drop_fixture, vso_store.fixture_changes, vso_store.forget_fixtures FROM PUBLIC;
