
-- Keys: see key.c.

CREATE FUNCTION vso.record_result(contract text, key text, result jsonb, principal text DEFAULT NULL)
RETURNS boolean LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_record_result';
COMMENT ON FUNCTION vso.record_result IS 'stores, once, what a replay of the key is answered with';

CREATE FUNCTION vso.release_key(contract text, key text, reason text, principal text DEFAULT NULL)
RETURNS boolean LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_release_key';
COMMENT ON FUNCTION vso.release_key IS 'frees a key whose external effect is known not to have happened';

-- What the current user may do is asked once for each contract, not once for each key.
CREATE VIEW vso.keys WITH (security_barrier) AS
WITH c AS MATERIALIZED (
    SELECT id, name, vso_store.may(id, 'own') AS owns, vso_store.may(id, 'audit') AS audits,
           vso_store.may(id, 'admit') AS admits, vso_store.may(id, 'delegate') AS delegates
    FROM vso_store.contract WHERE dropped_at IS NULL)
SELECT c.name AS contract, k.key, nullif(k.principal, '') AS principal, k.state, k.version, k.role,
       k.at, k.audit_id, encode(k.fingerprint, 'hex') AS fingerprint,
       CASE WHEN c.owns OR (c.admits AND k.role = current_user) THEN k.doc END AS doc,
       CASE WHEN c.owns OR (c.admits AND k.role = current_user) THEN k.result END AS result
FROM vso_store.key k JOIN c ON c.id = k.contract
WHERE c.audits OR (c.admits AND (k.principal = '' OR c.delegates));
COMMENT ON VIEW vso.keys IS 'keys that are taken; state in_progress marks an external effect whose outcome is unknown';
