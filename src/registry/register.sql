
-- Registering a version.  register.c has parsed and compiled the schema by the time this runs.

CREATE FUNCTION vso.register(contract text, schema anycompatible, version bigint DEFAULT NULL,
    activate boolean DEFAULT NULL, formats boolean DEFAULT true, allow text DEFAULT NULL,
    note text DEFAULT NULL) RETURNS integer
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_register';
COMMENT ON FUNCTION vso.register IS 'adds a schema (text, json or jsonb) to a contract as a version, and returns its number';

CREATE FUNCTION vso_store.lock_or_create_contract(caller oid, name text)
RETURNS vso_store.contract LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    wanted ALIAS FOR name;
    created vso_store.contract;
BEGIN
    IF (wanted ~ '^[^\s{["]' AND wanted !~ '[@[:cntrl:]]|\s$' AND octet_length(wanted) <= 128) IS NOT TRUE THEN
        RAISE invalid_name USING MESSAGE = 'invalid name for a contract',
            HINT = CASE WHEN wanted ~ '@\d+$'
                   THEN 'Give the name alone, and the number as version => N.'
                   ELSE 'A name is 1 to 128 bytes without "@", and has no space at its ends and no quote or bracket at its start.' END;
    END IF;

    -- Each statement waits for a concurrent deploy: one that drops the contract, or one that makes it.
    LOOP
        PERFORM FROM vso_store.contract WHERE name = wanted AND dropped_at IS NULL FOR NO KEY UPDATE;
        IF FOUND THEN
            RETURN vso_store.lock_contract(caller, wanted);
        END IF;

        INSERT INTO vso_store.contract (name) VALUES (wanted)
        ON CONFLICT (name) WHERE dropped_at IS NULL DO NOTHING RETURNING * INTO created;
        IF FOUND THEN
            PERFORM vso_store.create_anchor(created, caller);
            RETURN created;
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION vso_store.lock_or_create_contract IS 'like lock_contract, but makes the contract if the name is free';

-- The version that a schema already is, or NULL if it is to be the next one.
CREATE FUNCTION vso_store.existing_version(c vso_store.contract, hash text, formats boolean,
                                           asserted bigint, next_version integer)
RETURNS vso_store.version LANGUAGE plpgsql STABLE AS $$
DECLARE
    same vso_store.version;
BEGIN
    SELECT * INTO same FROM vso_store.version v
    WHERE v.contract = c.id AND v.schema_hash = hash AND v.formats = existing_version.formats
    ORDER BY v.version = asserted DESC, v.version DESC LIMIT 1;

    IF asserted IS NULL OR asserted = coalesce(same.version, next_version) THEN
        RETURN same;
    ELSIF asserted = next_version AND same.retired_at IS NOT NULL THEN
        RETURN NULL;
    ELSIF asserted BETWEEN 1 AND next_version - 1 THEN
        RAISE duplicate_object USING
            MESSAGE = format('version %s of contract "%s" already exists with a different schema', asserted, c.name),
            HINT = format('Versions cannot be changed. This schema %s version %s.',
                          CASE WHEN same.version IS NULL THEN 'would be' ELSE 'is' END, coalesce(same.version, next_version));
    END IF;
    RAISE invalid_parameter_value USING
        MESSAGE = format('this schema %s version %s of contract "%s", not version %s',
                         CASE WHEN same.version IS NULL THEN 'would be' ELSE 'is already' END,
                         coalesce(same.version, next_version), c.name, asserted),
        HINT = 'Versions are numbered from 1 without gaps; vso.versions lists them.';
END
$$;
COMMENT ON FUNCTION vso_store.existing_version IS 'the version that has a schema already; raises if the asserted number is wrong';

-- A call that gives its version's number is one step of a script.  Run again, it must not take the
-- contract back through its old versions.
CREATE FUNCTION vso_store.register_again(caller oid, c vso_store.contract, v vso_store.version,
                                         source text, activate boolean, numbered boolean)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- json_strip_nulls also evens out white space and escapes, and keeps the order.
    IF source <> v.source AND json_strip_nulls(source::json)::text <> json_strip_nulls(v.source::json)::text THEN
        RAISE NOTICE USING
            MESSAGE = format('version %s of contract "%s" has this schema in another order or spelling, which is kept',
                             v.version, c.name),
            HINT = 'To send the model the new text, make it a new version by adding a "$comment".';
    END IF;

    IF v.retired_at IS NOT NULL THEN
        RAISE NOTICE USING
            MESSAGE = format('this schema is version %s of contract "%s", which stays retired', v.version, c.name),
            HINT = 'To bring it back, register it with version => the next number.';
    ELSIF activate AND numbered AND v.version < c.active_version THEN
        RAISE NOTICE USING
            MESSAGE = format('this schema is version %s of contract "%s", and the later version %s stays active',
                             v.version, c.name, c.active_version),
            HINT = 'To go back, leave out "version", or call vso.activate().';
    ELSIF activate THEN
        PERFORM vso_store.activate(caller, c.name, v.version);
    END IF;
END
$$;
COMMENT ON FUNCTION vso_store.register_again IS 'what vso.register does with a schema that is a version already';

CREATE FUNCTION vso_store.register(caller oid, contract text, source text, version bigint,
    activate boolean, formats boolean, allow text, note text,
    schema jsonb, refs jsonb, dialect text, schema_hash text)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    allowed constant text[] := array_remove(regexp_split_to_array(lower(coalesce(allow, '')), '[\s,{}]+'), '');
    c constant vso_store.contract := vso_store.lock_or_create_contract(caller, contract);
    next_version constant integer := coalesce(max(v.version), 0) + 1 FROM vso_store.version v WHERE v.contract = c.id;
    same vso_store.version;
BEGIN
    IF NOT allowed <@ '{unknown_keywords,breaking,meaning,fixtures}' THEN
        RAISE invalid_parameter_value USING MESSAGE = format('unknown reason in allow => %L', allow),
            HINT = 'Give any of unknown_keywords, breaking, meaning and fixtures, with commas between.';
    END IF;

    formats := coalesce(formats, true);
    same := vso_store.existing_version(c, schema_hash, formats, version, next_version);
    IF same.version IS NOT NULL THEN
        PERFORM vso_store.register_again(caller, c, same, source, activate, numbered => version IS NOT NULL);
        RETURN same.version;
    END IF;

    INSERT INTO vso_store.version
        (contract, version, source, schema, refs, formats, dialect, schema_hash, note, author)
    VALUES (c.id, next_version, source, schema, refs, formats, dialect, schema_hash, note, pg_get_userbyid(caller));
    PERFORM vso_store.refuse_unless_allowed(c, next_version, allowed);
    PERFORM vso_store.changed(caller, c.id, 'register', jsonb_strip_nulls(jsonb_build_object(
        'version', next_version, 'schema_hash', schema_hash, 'allow', nullif(allowed, '{}'), 'note', note)));

    IF coalesce(activate, next_version = 1) THEN
        PERFORM vso_store.activate(caller, c.name, next_version);
    ELSE
        PERFORM vso_store.check_rules_fit(c, next_version, activating => false);
    END IF;
    RETURN next_version;
END
$$;
COMMENT ON FUNCTION vso_store.register IS 'behind vso.register';

REVOKE EXECUTE ON FUNCTION vso.register, vso_store.lock_or_create_contract,
    vso_store.existing_version, vso_store.register_again, vso_store.register FROM PUBLIC;
