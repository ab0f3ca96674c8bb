
CREATE VIEW vso.profiles WITH (security_barrier) AS
SELECT provider, revision,
       row_number() OVER (PARTITION BY provider ORDER BY revision COLLATE "C" DESC, builtin) = 1 AS current,
       builtin, definition, author
FROM vso_store.profile;
COMMENT ON VIEW vso.profiles IS 'the subset of JSON Schema that each provider accepts, by date';

CREATE FUNCTION vso_store.check_profile(definition jsonb) RETURNS void
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'vso_sql_check_profile';
COMMENT ON FUNCTION vso_store.check_profile IS 'raises unless an object is a profile''s definition';

CREATE FUNCTION vso_store.extend_profile(base jsonb, changes jsonb) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN base || changes || (
    SELECT coalesce(jsonb_object_agg(key, (base -> key) || value), '{}')
    FROM jsonb_each(changes) WHERE jsonb_typeof(value) = 'object' AND base ? key);
COMMENT ON FUNCTION vso_store.extend_profile IS 'a definition with changes; sections that are objects change entry by entry';

CREATE FUNCTION vso.add_profile(provider text, revision text, definition jsonb, based_on text DEFAULT NULL)
    RETURNS text LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
    AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.add_profile IS 'adds or replaces a profile for a provider, a model or a revision of an API';

CREATE FUNCTION vso_store.add_profile(caller oid, provider text, revision text, definition jsonb, based_on text)
RETURNS text LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    base record;
BEGIN
    IF (provider COLLATE "C" ~ '^[a-z0-9][a-z0-9_.-]{0,62}$') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid provider name %L', left(provider, 80)),
            HINT = 'Use up to 63 lower-case letters, digits, dots, hyphens and underscores.';
    END IF;
    IF (revision COLLATE "C" ~ '^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid revision %L', left(revision, 80)),
            HINT = 'Give the date on which the profile held, as YYYY-MM-DD.';
    END IF;
    IF jsonb_typeof(definition) IS DISTINCT FROM 'object' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'a profile''s definition must be a JSON object',
            HINT = 'The definitions in vso.profiles show the format.';
    END IF;
    IF EXISTS (SELECT FROM vso_store.profile p
               WHERE (p.provider, p.revision) = (provider, revision) AND p.builtin) THEN
        RAISE duplicate_object USING
            MESSAGE = format('profile %s@%s is built in', provider, revision),
            HINT = 'Give yours a later date, or another name.';
    END IF;
    PERFORM vso_store.check_profile(definition);

    -- A profile is never its own base, so that repeating the call gives the same result.
    IF based_on IS NOT NULL THEN
        SELECT p.provider, p.definition INTO base FROM vso_store.profile p
        WHERE based_on IN (p.provider, p.provider || '@' || p.revision)
          AND (p.provider <> provider OR p.revision COLLATE "C" < revision)
        ORDER BY p.revision COLLATE "C" DESC, p.builtin LIMIT 1;
        IF NOT FOUND THEN
            RAISE undefined_object USING
                MESSAGE = format('there is no profile %L to build on', left(based_on, 80)),
                HINT = 'Name another provider in vso.profiles, or an earlier revision of this one.';
        END IF;
        definition := vso_store.extend_profile(
            CASE base.provider WHEN provider THEN base.definition ELSE base.definition - 'models' END,
            definition);
    END IF;

    INSERT INTO vso_store.profile AS p VALUES (provider, revision, false, definition, pg_get_userbyid(caller))
    ON CONFLICT ON CONSTRAINT profile_pkey DO UPDATE SET definition = excluded.definition, author = excluded.author
    WHERE p.definition <> excluded.definition;
    RETURN provider || '@' || revision;
END
$$;
COMMENT ON FUNCTION vso_store.add_profile IS 'the body of vso.add_profile';

CREATE FUNCTION vso.drop_profile(provider text, revision text)
    RETURNS boolean LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
    AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.drop_profile IS 'removes a profile that vso.add_profile added; false if there was none';

CREATE FUNCTION vso_store.drop_profile(caller oid, provider text, revision text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM vso_store.profile p
    WHERE (p.provider, p.revision) = (drop_profile.provider, drop_profile.revision) AND NOT p.builtin;
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION vso_store.drop_profile IS 'the body of vso.drop_profile';

-- A profile applies to every exported contract in the database, whoever owns it.
REVOKE EXECUTE ON FUNCTION vso.add_profile, vso.drop_profile, vso_store.add_profile,
    vso_store.drop_profile, vso_store.check_profile, vso_store.extend_profile FROM PUBLIC;
