
-- Rules and resources.  A row says for which versions one applies and how; its parsed expressions
-- are the body of a function in vso_contracts, where the catalog looks after them (rule_store.c).

CREATE TABLE vso_store.definition (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    contract integer NOT NULL,
    sort text NOT NULL CHECK (sort IN ('rule', 'resource')),
    name text NOT NULL,
    position integer NOT NULL,                  -- the same for all definitions of a name
    versions int4multirange NOT NULL,           -- those of one name never overlap
    options jsonb NOT NULL,                     -- the other arguments, as they were given
    parameters text[] NOT NULL,                 -- each a variable and a JSON Pointer: doc/a/b
    retry boolean NOT NULL,
    author text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX definition_contract ON vso_store.definition (contract);
COMMENT ON TABLE vso_store.definition IS 'rules and resources, each for a set of versions';
COMMENT ON SEQUENCE vso_store.definition_id_seq IS 'ids of rules and resources';
SELECT pg_extension_config_dump('vso_store.definition', '');
SELECT pg_extension_config_dump('vso_store.definition_id_seq', '');

-- The name is made of the contract's id, so that no row can point at another contract's code.
CREATE VIEW vso_store.bound_definition AS
SELECT d.*, p.oid AS function, p.proname, p.proowner, p.proargtypes, p.proconfig,
       p.prosqlbody
FROM vso_store.definition d
LEFT JOIN pg_proc p ON p.proname = (d.sort || '_' || d.contract || '_' || d.id)::name
    AND p.pronamespace = 'vso_contracts'::regnamespace;
COMMENT ON VIEW vso_store.bound_definition IS 'each definition with its function, which is NULL if that was dropped';

CREATE FUNCTION vso_store.version_text(versions int4multirange) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN versions = multirange(range_merge(versions)) THEN range_merge(versions)::text
                ELSE versions::text END;
COMMENT ON FUNCTION vso_store.version_text IS 'a set of versions, as a "versions" argument would name it';

-- Each version that exists stands for itself, and the last for those to come as well.  If none of
-- those wanted exists yet, the last stands for them.
CREATE FUNCTION vso_store.version_shares(contract integer, wanted int4multirange)
RETURNS TABLE (version integer, retired boolean, share int4multirange) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT s.version, s.retired, s.share
    FROM (SELECT v.version, v.retired_at IS NOT NULL,
                 wanted * multirange(int4range(v.version, lead(v.version) OVER (ORDER BY v.version)))
          FROM vso_store.version v WHERE v.contract = version_shares.contract
         ) AS s (version, retired, share)
    WHERE NOT isempty(s.share)
    ORDER BY s.retired, s.version DESC;
END;
COMMENT ON FUNCTION vso_store.version_shares IS 'the versions against which a definition is checked, live and recent ones first';

CREATE FUNCTION vso_store.versions_to_define(contract integer, sort text, call jsonb, wanted int4multirange)
RETURNS int4multirange LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT wanted - vso_store.versions_redefined(versions_to_define.contract, versions_to_define.sort, call, wanted)
                    * coalesce(range_agg(d.versions), '{}')
    FROM vso_store.definition d
    WHERE d.contract = versions_to_define.contract AND d.sort = versions_to_define.sort AND d.name = call ->> 'name';
END;
COMMENT ON FUNCTION vso_store.versions_to_define IS 'those wanted, less those on which a repeated call leaves a later definition';

CREATE FUNCTION vso_store.drop_definitions(contract integer, unused_only boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    d vso_store.bound_definition;
BEGIN
    FOR d IN SELECT * FROM vso_store.bound_definition b
             WHERE b.contract = drop_definitions.contract AND (isempty(b.versions) OR NOT unused_only)
    LOOP
        DELETE FROM vso_store.definition WHERE id = d.id;
        IF d.function IS NOT NULL THEN
            EXECUTE format('DROP FUNCTION %s', d.function::regprocedure);
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION vso_store.drop_definitions IS 'drops a contract''s definitions, or those left without a version';

CREATE FUNCTION vso_store.drop_contracts_definitions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM vso_store.drop_definitions(NEW.id, unused_only => false);
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION vso_store.drop_contracts_definitions IS 'drops the rules and resources of a dropped contract';

CREATE TRIGGER drop_definitions AFTER UPDATE OF dropped_at ON vso_store.contract
    FOR EACH ROW WHEN (NEW.dropped_at IS NOT NULL) EXECUTE FUNCTION vso_store.drop_contracts_definitions();

-- A rule reads a resource as a row of one table, and cannot do without it.
CREATE FUNCTION vso_store.protect_readers(contract integer, resource text, versions int4multirange,
                                          new_type oid)
RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    retired constant int4multirange := coalesce(range_agg(int4range(v.version, v.version, '[]')), '{}')
        FROM vso_store.version v WHERE v.contract = protect_readers.contract AND v.retired_at IS NOT NULL;
    readers constant text := string_agg(DISTINCT format('"%s"', d.name), ', ')
        FROM vso_store.bound_definition d
        WHERE d.contract = protect_readers.contract AND d.sort = 'rule' AND d.function IS NOT NULL
          AND d.versions && (protect_readers.versions - retired) AND resource = ANY (d.parameters)
          AND d.proargtypes[array_position(d.parameters, resource) - 1] IS DISTINCT FROM new_type;
BEGIN
    IF readers IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format(CASE WHEN new_type IS NULL THEN 'cannot drop resource "%s" while rules read it'
                                  ELSE 'cannot move resource "%s" to another table while rules read it' END, resource),
            DETAIL = format('It is read by %s.', readers),
            HINT = 'Redefine or drop those rules first, in the same transaction.';
    END IF;
END
$$;
COMMENT ON FUNCTION vso_store.protect_readers IS 'raises if a rule reads a resource that is to be dropped or moved';

-- "definition" is the one that is to apply, or NULL for none.  Returns whether anything changed.
CREATE FUNCTION vso_store.assign_versions(contract integer, sort text, name text,
                                          definition bigint, versions int4multirange)
RETURNS boolean LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    IF sort = 'resource' THEN
        PERFORM vso_store.protect_readers(contract, name, versions,
            (SELECT b.proargtypes[0] FROM vso_store.bound_definition b WHERE b.id = definition));
    END IF;

    UPDATE vso_store.definition d
    SET versions = CASE WHEN d.id = definition THEN d.versions + versions ELSE d.versions - versions END
    WHERE d.contract = contract AND d.sort = sort AND d.name = name
      AND CASE WHEN d.id = definition THEN NOT d.versions @> versions ELSE d.versions && versions END;
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION vso_store.assign_versions IS 'says which definition of a name applies to some versions';

CREATE FUNCTION vso_store.definitions_changed(caller oid, contract integer, action text, call jsonb,
                                              versions int4multirange)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM vso_store.drop_definitions(contract, unused_only => true);
    PERFORM vso_store.changed(caller, contract, action,
        call || jsonb_build_object('versions', vso_store.version_text(versions)),
        of_rules => true);
END
$$;
COMMENT ON FUNCTION vso_store.definitions_changed IS 'tidies up after a change to rules or resources, and logs it';

CREATE FUNCTION vso_store.drop_definition(caller oid, contract text, sort text, name text, versions text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    c constant vso_store.contract := vso_store.lock_contract(caller, contract);
    wanted constant int4multirange := vso_store.version_set(versions);
BEGIN
    IF NOT vso_store.assign_versions(c.id, sort, name, NULL, wanted) THEN
        RAISE NOTICE 'contract "%" has no % "%"%, skipping', c.name, sort, name,
            coalesce(' for versions ' || versions, '');
        RETURN false;
    END IF;
    PERFORM vso_store.definitions_changed(caller, c.id, 'drop_' || sort, jsonb_build_object('name', name), wanted);
    RETURN true;
END
$$;
COMMENT ON FUNCTION vso_store.drop_definition IS 'behind vso.drop_rule and vso.drop_resource';

CREATE FUNCTION vso.add_rule(contract text, name text, expr text, kind text DEFAULT 'semantic',
    severity text DEFAULT 'error', message text DEFAULT NULL, path text DEFAULT NULL,
    failure text DEFAULT NULL, for_each text DEFAULT NULL, only_if text DEFAULT NULL,
    retry boolean DEFAULT NULL, versions text DEFAULT NULL) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_add_rule';
COMMENT ON FUNCTION vso.add_rule IS 'adds or replaces a condition, in SQL, that documents must meet';

CREATE FUNCTION vso_store.rule_options(name text, expr text, kind text, severity text, message text,
    path text, failure text, for_each text, only_if text, retry boolean)
RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    pointer constant text := '^(/([^~]|~[01])*)?$';
BEGIN
    kind := coalesce(kind, 'semantic');
    severity := coalesce(severity, 'error');
    IF (octet_length(name) BETWEEN 1 AND 128 AND name !~ '[[:cntrl:]]') IS NOT TRUE THEN
        RAISE invalid_name USING MESSAGE = 'a rule''s name must be one line of 1 to 128 bytes',
            HINT = 'It appears in verdicts and in the audit, so keep it short, as in ''balance''.';
    ELSIF expr IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'expr must not be NULL',
            HINT = 'Give a condition as text, such as ''doc.amount > 0''.';
    ELSIF kind NOT IN ('semantic', 'authorize', 'precondition', 'confirm') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('unknown kind "%s"', kind),
            HINT = 'Give semantic, authorize, precondition or confirm.';
    ELSIF severity NOT IN ('error', 'warning') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('unknown severity "%s"', severity),
            HINT = 'Give error or warning.';
    ELSIF severity = 'warning' AND kind <> 'semantic' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'only a semantic rule can be a warning',
            HINT = 'To try a contract on live traffic, attach it with mode => ''warn''.';
    ELSIF kind = 'confirm' AND (failure IS NOT NULL OR retry) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a confirm rule takes neither failure nor retry',
            HINT = 'Its verdict is always confirmation_required, which waits for a person.';
    ELSIF failure !~ '^[a-z][a-z0-9_]{0,62}$' THEN
        RAISE invalid_name USING MESSAGE = format('"%s" cannot be a failure class', failure),
            HINT = 'Use up to 63 lower-case letters, digits and underscores, as in wrong_currency.';
    ELSIF path !~ pointer OR for_each !~ pointer THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('"%s" is not a JSON Pointer', CASE WHEN path !~ pointer THEN path ELSE for_each END),
            HINT = 'Put a slash before each name, as in ''/order/items''.';
    END IF;
    RETURN jsonb_strip_nulls(jsonb_build_object('expr', expr, 'kind', kind, 'severity', severity,
        'message', message, 'path', path, 'failure', failure, 'for_each', for_each,
        'only_if', only_if, 'retry', retry));
END
$$;
COMMENT ON FUNCTION vso_store.rule_options IS 'checks the arguments of vso.add_rule, and gathers them';

CREATE FUNCTION vso.drop_rule(contract text, name text, versions text DEFAULT NULL) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.drop_rule IS 'drops a rule, for all versions or for some';

CREATE FUNCTION vso_store.drop_rule(caller oid, contract text, name text, versions text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN vso_store.drop_definition(caller, contract, 'rule', name, versions);
END
$$;
COMMENT ON FUNCTION vso_store.drop_rule IS 'behind vso.drop_rule';

CREATE VIEW vso.rules WITH (security_barrier) AS
SELECT c.name AS contract, d.name, vso_store.version_text(d.versions) AS versions,
       o.kind, o.severity, o.expr, o.only_if, o.for_each, o.message, o.path, o.failure, d.retry,
       d.position, d.proconfig COLLATE "default" AS settings, d.function IS NULL AS lost,
       'vso_contracts.' || d.proname COLLATE "default" AS function, d.author, d.created_at
FROM vso_store.contract c JOIN vso_store.bound_definition d ON d.contract = c.id,
     jsonb_to_record(d.options) AS o (kind text, severity text, expr text, only_if text,
                                      for_each text, message text, path text, failure text)
WHERE d.sort = 'rule' AND vso_store.may(c.id, 'any');
COMMENT ON VIEW vso.rules IS 'the rules of the contracts on which you have a privilege';

REVOKE EXECUTE ON FUNCTION vso_store.version_shares, vso_store.versions_to_define,
    vso_store.drop_definitions, vso_store.drop_contracts_definitions, vso_store.protect_readers,
    vso_store.assign_versions, vso_store.definitions_changed, vso_store.drop_definition,
    vso_store.rule_options, vso_store.drop_rule FROM PUBLIC;
