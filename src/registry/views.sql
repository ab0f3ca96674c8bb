
CREATE VIEW vso.contracts WITH (security_barrier) AS
SELECT c.name AS contract, c.active_version,
       pg_get_userbyid(vso_store.owner(c.id))::text COLLATE "default" AS owner,
       (SELECT max(v.version) FROM vso_store.version v WHERE v.contract = c.id) AS latest_version,
       c.max_attempts, c.require_key, c.external, c.tool, c.exported, c.compatibility,
       c.confirmation_ttl, c.rule_revision, c.created_at, vso_store.anchor(c.id)::text AS anchor
FROM vso_store.contract c
WHERE c.dropped_at IS NULL AND vso_store.may(c.id, 'any');
COMMENT ON VIEW vso.contracts IS 'the contracts on which you have a privilege, with their settings';

CREATE FUNCTION vso_store.referenced_schema(source text) RETURNS jsonb
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'vso_sql_referenced_schema';
COMMENT ON FUNCTION vso_store.referenced_schema IS 'for views: a referenced contract''s schema, with its dialect stated';

CREATE VIEW vso.versions WITH (security_barrier) AS
SELECT c.name AS contract, v.version,
       v.version IS NOT DISTINCT FROM c.active_version AS active, v.retired_at IS NOT NULL AS retired,
       v.schema, v.source,
       (SELECT coalesce(jsonb_object_agg(key, vso_store.referenced_schema(value)), '{}')
        FROM jsonb_each_text(v.refs)) AS refs,
       v.formats, v.dialect, v.schema_hash, v.note, v.author, v.created_at, v.retired_at
FROM vso_store.contract c JOIN vso_store.version v ON v.contract = c.id
WHERE c.dropped_at IS NULL AND vso_store.may(c.id, 'any');
COMMENT ON VIEW vso.versions IS 'the schema versions of the contracts on which you have a privilege';

CREATE VIEW vso.grants WITH (security_barrier) AS
SELECT c.name AS contract,
       CASE g.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(g.grantee)::text END COLLATE "default" AS role,
       a.attname::text COLLATE "default" AS privilege
FROM vso_store.contract c
JOIN pg_attribute a ON a.attrelid = vso_store.anchor(c.id), aclexplode(a.attacl) g
WHERE c.dropped_at IS NULL AND g.privilege_type = 'REFERENCES'
  AND (vso_store.may(c.id, 'audit')
       OR CASE g.grantee WHEN 0 THEN true ELSE pg_has_role(g.grantee, 'USAGE') END);
COMMENT ON VIEW vso.grants IS 'your own grants, and all those on contracts that you own or audit';

CREATE VIEW vso.changes WITH (security_barrier) AS
SELECT h.id, h.at, c.name AS contract, h.role, h.action, h.details,
       c.dropped_at IS NOT NULL AS dropped
FROM vso_store.contract c JOIN vso_store.change h ON h.contract = c.id
WHERE vso_store.may(c.id, 'audit');
COMMENT ON VIEW vso.changes IS 'the history of the contracts that you own or audit';
