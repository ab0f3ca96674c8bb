
-- Guards: see guard.c.

CREATE FUNCTION vso.guard() RETURNS trigger
LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_guard';
COMMENT ON FUNCTION vso.guard IS 'the trigger function behind vso.attach';

CREATE FUNCTION vso.attach(relation regclass, column_name text, contract text,
                           mode text DEFAULT 'reject', on_duplicate text DEFAULT 'error',
                           key_column text DEFAULT NULL, context_columns text[] DEFAULT NULL,
                           principal_column text DEFAULT NULL, attempt_column text DEFAULT NULL,
                           contract_version_column text DEFAULT NULL, doc_column text DEFAULT NULL,
                           response boolean DEFAULT false)
RETURNS boolean LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_attach';
COMMENT ON FUNCTION vso.attach IS 'guards a column with a contract; false if it was guarded in that way already';

CREATE FUNCTION vso.detach(relation regclass, column_name text, mode text DEFAULT NULL)
RETURNS boolean LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_detach';
COMMENT ON FUNCTION vso.detach IS 'removes a column''s guards, or only the one in this mode; false if it had none';

CREATE FUNCTION vso_store.guards(relation oid)
RETURNS TABLE (column_name text, contract text, mode text, on_duplicate text, key_column text,
               context_columns text[], principal_column text, attempt_column text,
               contract_version_column text, doc_column text, response boolean, problem text)
LANGUAGE c STABLE STRICT PARALLEL RESTRICTED ROWS 1 AS 'MODULE_PATHNAME', 'vso_sql_guards';
COMMENT ON FUNCTION vso_store.guards IS 'for views: the guards that were attached to a table';

CREATE VIEW vso.guards WITH (security_barrier) AS
SELECT t.tgrelid::regclass AS relation, g.column_name, g.contract, g.mode,
       p.problem IS NULL AS in_force, p.problem, g.on_duplicate, g.key_column, g.context_columns,
       g.principal_column, g.attempt_column, g.contract_version_column, g.doc_column, g.response
FROM (SELECT DISTINCT tgrelid FROM pg_trigger WHERE tgfoid = 'vso.guard'::regproc AND tgparentid = 0) t
JOIN pg_class r ON r.oid = t.tgrelid
CROSS JOIN vso_store.guards(t.tgrelid) g
LEFT JOIN vso_store.contract c ON c.name = split_part(g.contract, '@', 1) AND c.dropped_at IS NULL
CROSS JOIN LATERAL (SELECT coalesce(g.problem, CASE WHEN c.id IS NULL THEN 'the contract does not exist' END)) p (problem)
WHERE pg_has_role(r.relowner, 'USAGE') OR has_any_column_privilege(r.oid, 'INSERT, UPDATE')
   OR vso_store.may(c.id, 'audit');
COMMENT ON VIEW vso.guards IS 'the guards on tables that you own or may write, or of contracts that you audit';

CREATE FUNCTION vso_store.warn_of_guards() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    guarded constant text := string_agg(DISTINCT relation::text, ', ') FROM vso.guards
                             WHERE split_part(contract, '@', 1) = NEW.name;
BEGIN
    IF guarded IS NOT NULL THEN
        RAISE WARNING USING MESSAGE = format('contract "%s" is still named by guards on %s', NEW.name, guarded),
            HINT = 'Writes there fail until you call vso.detach(), or register the contract again.';
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION vso_store.warn_of_guards IS 'warns that a dropped contract still has guards';
REVOKE EXECUTE ON FUNCTION vso_store.warn_of_guards FROM PUBLIC;

CREATE TRIGGER warn_of_guards AFTER UPDATE OF dropped_at ON vso_store.contract
    FOR EACH ROW WHEN (NEW.dropped_at IS NOT NULL) EXECUTE FUNCTION vso_store.warn_of_guards();
