
-- Choosing versions, settings, and the end of a contract.  Each function returns whether it
-- changed anything.

CREATE FUNCTION vso_store.find_version(c vso_store.contract, version bigint)
RETURNS vso_store.version LANGUAGE plpgsql STABLE AS $$
DECLARE
    result vso_store.version;
BEGIN
    SELECT * INTO result FROM vso_store.version v
    WHERE v.contract = c.id AND v.version = find_version.version;
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = format('contract "%s" has no version %s', c.name, coalesce(version::text, 'NULL')),
            HINT = 'vso.versions lists its versions.';
    END IF;
    RETURN result;
END
$$;
COMMENT ON FUNCTION vso_store.find_version IS 'a version of a contract; raises if there is none';

CREATE FUNCTION vso.activate(contract text, version bigint) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.activate IS 'makes a version the one that the contract''s bare name means';

CREATE FUNCTION vso_store.activate(caller oid, contract text, version bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    c constant vso_store.contract := vso_store.lock_contract(caller, contract);
    v constant vso_store.version := vso_store.find_version(c, version);
BEGIN
    IF v.retired_at IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('version %s of contract "%s" is retired', v.version, c.name),
            HINT = 'To bring its schema back, register it with version => the next number.';
    ELSIF v.version = c.active_version THEN
        RETURN false;
    END IF;
    PERFORM vso_store.check_rules_fit(c, v.version, activating => true);

    UPDATE vso_store.contract SET active_version = v.version WHERE id = c.id;
    PERFORM vso_store.changed(caller, c.id, 'activate',
        jsonb_strip_nulls(jsonb_build_object('version', v.version, 'previous', c.active_version)));
    RETURN true;
END
$$;
COMMENT ON FUNCTION vso_store.activate IS 'behind vso.activate';

CREATE FUNCTION vso.retire(contract text, version bigint) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.retire IS 'makes every later call on a version fail as schema_version_mismatch';

CREATE FUNCTION vso_store.retire(caller oid, contract text, version bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    c constant vso_store.contract := vso_store.lock_contract(caller, contract);
    v constant vso_store.version := vso_store.find_version(c, version);
BEGIN
    IF v.retired_at IS NOT NULL THEN
        RETURN false;
    END IF;
    IF v.version = c.active_version THEN
        RAISE WARNING USING
            MESSAGE = format('the retired version %s of contract "%s" is the active one', v.version, c.name),
            HINT = 'Calls that name no version give schema_version_mismatch until you activate another.';
    END IF;

    UPDATE vso_store.version s SET retired_at = now() WHERE s.contract = c.id AND s.version = v.version;
    PERFORM vso_store.changed(caller, c.id, 'retire', jsonb_build_object('version', v.version));
    RETURN true;
END
$$;
COMMENT ON FUNCTION vso_store.retire IS 'behind vso.retire';

CREATE FUNCTION vso.configure(contract text, max_attempts bigint DEFAULT NULL,
    require_key boolean DEFAULT NULL, external boolean DEFAULT NULL, tool text DEFAULT NULL,
    exported boolean DEFAULT NULL, compatibility text DEFAULT NULL,
    confirmation_ttl anycompatible DEFAULT NULL) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.configure IS 'changes a contract''s settings; NULL leaves one alone, and confirmation_ttl is an interval or its text';

CREATE FUNCTION vso_store.configure(caller oid, contract text, max_attempts bigint,
    require_key boolean, external boolean, tool text, exported boolean, compatibility text,
    ttl text)
RETURNS boolean LANGUAGE plpgsql SET IntervalStyle = postgres AS $$
DECLARE
    before constant vso_store.contract := vso_store.lock_contract(caller, contract);
    after vso_store.contract := before;
    confirmation_ttl constant interval := ttl::interval;
    changes jsonb;
BEGIN
    IF max_attempts NOT BETWEEN 1 AND 1000000 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'max_attempts must be between 1 and 1000000',
            HINT = 'It counts the first attempt too, so 1 allows no retry.';
    ELSIF compatibility NOT IN ('backward', 'forward', 'full', 'none') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('unknown compatibility "%s"', compatibility),
            HINT = 'Give backward, forward, full or none.';
    ELSIF confirmation_ttl <= '0' OR confirmation_ttl > '100 years' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'confirmation_ttl must be above zero and at most 100 years',
            HINT = 'Give the time that a request for approval stays open, such as ''4 hours''.';
    ELSIF octet_length(tool) > 255 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'tool must be at most 255 bytes long',
            HINT = 'Give the name of the tool, not its definition.';
    END IF;

    after.max_attempts := coalesce(max_attempts, before.max_attempts);
    after.require_key := coalesce(require_key, before.require_key);
    after.external := coalesce(external, before.external);
    after.tool := nullif(coalesce(tool, before.tool), '');
    after.exported := coalesce(exported, before.exported);
    after.compatibility := coalesce(compatibility, before.compatibility);
    after.confirmation_ttl := coalesce(confirmation_ttl, before.confirmation_ttl);
    IF after IS NOT DISTINCT FROM before THEN
        RETURN false;
    END IF;

    UPDATE vso_store.contract
    SET max_attempts = after.max_attempts, require_key = after.require_key,
        external = after.external, tool = after.tool, exported = after.exported,
        compatibility = after.compatibility, confirmation_ttl = after.confirmation_ttl
    WHERE id = before.id;

    -- to_jsonb() of a table's row reads column names that an invalidation may have freed.
    SELECT jsonb_object_agg(key, value) INTO changes
    FROM jsonb_each(to_json(after)::jsonb) WHERE value <> to_json(before)::jsonb -> key;
    PERFORM vso_store.changed(caller, before.id, 'configure', changes);
    RETURN true;
END
$$;
COMMENT ON FUNCTION vso_store.configure IS 'behind vso.configure';

CREATE FUNCTION vso.drop_contract(contract text) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.drop_contract IS 'drops a contract with its rules, grants and keys; its audit rows stay';

-- Each layer removes what it keeps for the contract in a trigger on dropped_at.
CREATE FUNCTION vso_store.drop_contract(caller oid, contract text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    target integer;
BEGIN
    -- A contract that lost its anchor is open to superusers alone, and only for this.
    SELECT id INTO target FROM vso_store.contract
    WHERE name = drop_contract.contract AND dropped_at IS NULL
      AND vso_store.anchor(id) IS NULL AND vso_store.role_may(caller, id, 'own')
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        target := (vso_store.lock_contract(caller, contract)).id;
    END IF;

    UPDATE vso_store.contract SET dropped_at = now() WHERE id = target;
    PERFORM vso_store.changed(caller, target, 'drop_contract', '{}');
    PERFORM vso_store.drop_anchor(target);
    RETURN true;
END
$$;
COMMENT ON FUNCTION vso_store.drop_contract IS 'behind vso.drop_contract';

REVOKE EXECUTE ON FUNCTION vso_store.find_version, vso_store.activate, vso_store.retire,
    vso_store.configure, vso_store.drop_contract FROM PUBLIC;
