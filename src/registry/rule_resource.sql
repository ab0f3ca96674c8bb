
-- Resources.  They are stored as rules are: see rule.sql.

CREATE FUNCTION vso.add_resource(contract text, name text, relation regclass, key jsonb,
    version_column text DEFAULT NULL, expected text DEFAULT NULL, advance boolean DEFAULT true,
    lock text DEFAULT 'update', optional boolean DEFAULT false, versions text DEFAULT NULL)
    RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_add_resource';
COMMENT ON FUNCTION vso.add_resource IS 'adds or replaces a row that documents name, for rules to read and admit to lock';

CREATE FUNCTION vso_store.resource_options(name text, relation regclass, key jsonb,
    version_column text, expected text, advance boolean, lock text, optional boolean)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    lock := coalesce(lock, 'update');
    IF (octet_length(name) BETWEEN 1 AND 63 AND name !~ '[/[:cntrl:]]') IS NOT TRUE THEN
        RAISE invalid_name USING MESSAGE = format('"%s" cannot be the name of a resource', name),
            HINT = 'Rules use it as an SQL name, so give 1 to 63 bytes without a slash, as in ''ord''.';
    ELSIF lower(name COLLATE "C") IN ('doc', 'item', 'ctx', 'principal') THEN
        RAISE reserved_name USING MESSAGE = format('"%s" cannot be the name of a resource', name),
            DETAIL = 'It has a meaning of its own in a rule.',
            HINT = format('Choose another, such as "the_%s".', name);
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation) THEN
        RAISE undefined_table USING MESSAGE = 'relation must name a table',
            HINT = 'Give its name as in a query, such as ''orders'' or ''sales."Order"''.';
    ELSIF (jsonb_typeof(key) = 'object' AND key <> '{}'
           AND NOT key @? 'strict $.* ? (@.type() != "string")') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'key must be an object from column names to SQL expressions',
            HINT = 'Write each expression as a string, as in ''{"id": "doc.order_id"}''.';
    ELSIF (version_column IS NULL) <> (expected IS NULL) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'version_column and expected go together',
            HINT = 'Give both, as in version_column => ''version'', expected => ''doc.order_version''.';
    ELSIF lock NOT IN ('update', 'share', 'none') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('unknown lock "%s"', lock),
            HINT = 'Give update, share or none.';
    END IF;
    RETURN jsonb_strip_nulls(jsonb_build_object('key', key, 'version_column', version_column,
        'expected', expected, 'advance', coalesce(advance, true), 'lock', lock,
        'optional', coalesce(optional, false)));
END
$$;
COMMENT ON FUNCTION vso_store.resource_options IS 'checks the arguments of vso.add_resource, and gathers them';

CREATE FUNCTION vso.drop_resource(contract text, name text, versions text DEFAULT NULL) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.drop_resource IS 'drops a resource that no rule reads, for all versions or for some';

CREATE FUNCTION vso_store.drop_resource(caller oid, contract text, name text, versions text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN vso_store.drop_definition(caller, contract, 'resource', name, versions);
END
$$;
COMMENT ON FUNCTION vso_store.drop_resource IS 'behind vso.drop_resource';

CREATE FUNCTION vso_store.resource_columns(body pg_node_tree, row_type oid) RETURNS text[]
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'vso_sql_resource_columns';
COMMENT ON FUNCTION vso_store.resource_columns IS 'the present names of a resource''s key columns, then of its version column';

CREATE VIEW vso.resources WITH (security_barrier) AS
SELECT c.name AS contract, d.name, vso_store.version_text(d.versions) AS versions,
       (SELECT t.typrelid::regclass FROM pg_type t WHERE t.oid = d.proargtypes[0]) AS relation,
       (SELECT jsonb_object_agg(coalesce(columns[k.ordinality], k.key), k.value)
        FROM jsonb_each(o.key) WITH ORDINALITY k) AS key,
       CASE WHEN o.version_column IS NOT NULL
            THEN coalesce(columns[cardinality(columns)] COLLATE "default", o.version_column) END AS version_column,
       o.expected, o.advance, o.lock, o.optional, d.function IS NULL AS lost,
       'vso_contracts.' || d.proname COLLATE "default" AS function, d.author, d.created_at
FROM vso_store.contract c JOIN vso_store.bound_definition d ON d.contract = c.id,
     jsonb_to_record(d.options) AS o (key jsonb, version_column text, expected text,
                                      advance boolean, lock text, optional boolean),
     vso_store.resource_columns(d.prosqlbody, d.proargtypes[0]) AS columns
WHERE d.sort = 'resource' AND vso_store.may(c.id, 'any');
COMMENT ON VIEW vso.resources IS 'the resources of the contracts on which you have a privilege';

REVOKE EXECUTE ON FUNCTION vso_store.resource_options, vso_store.drop_resource FROM PUBLIC;
