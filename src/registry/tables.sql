
-- Contracts and their versions, and the helpers on which all administration is built.

CREATE TABLE vso_store.contract (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    active_version integer,
    max_attempts integer NOT NULL DEFAULT 3,
    require_key boolean,                        -- NULL: decided by the rules and resources
    external boolean NOT NULL DEFAULT false,
    tool text,
    exported boolean NOT NULL DEFAULT false,
    compatibility text NOT NULL DEFAULT 'backward',
    confirmation_ttl interval NOT NULL DEFAULT '1 day',
    revision integer NOT NULL DEFAULT 0,        -- grows with every change
    rule_revision integer NOT NULL DEFAULT 0,   -- grows with each change to rules or resources
    created_at timestamptz NOT NULL DEFAULT now(),
    dropped_at timestamptz
);
CREATE UNIQUE INDEX contract_name ON vso_store.contract (name) WHERE dropped_at IS NULL;
CREATE INDEX contract_any_name ON vso_store.contract (name);
COMMENT ON TABLE vso_store.contract IS 'contracts; a dropped one keeps its row, so that its id is never used again';
COMMENT ON SEQUENCE vso_store.contract_id_seq IS 'ids of contracts';
SELECT pg_extension_config_dump('vso_store.contract', '');
SELECT pg_extension_config_dump('vso_store.contract_id_seq', '');

CREATE TABLE vso_store.version (
    contract integer,
    version integer,
    source text NOT NULL,                       -- as written, less a byte order mark
    schema jsonb NOT NULL,
    refs jsonb NOT NULL,                        -- URI to source, for each contract that $ref reaches
    formats boolean NOT NULL,
    dialect text NOT NULL,
    schema_hash text NOT NULL,
    note text,
    author text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    retired_at timestamptz,
    PRIMARY KEY (contract, version)
);
COMMENT ON TABLE vso_store.version IS 'the immutable schema versions of each contract';
SELECT pg_extension_config_dump('vso_store.version', '');

CREATE TABLE vso_store.change (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    contract integer NOT NULL,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    role text NOT NULL,
    action text NOT NULL,
    details jsonb NOT NULL
);
CREATE INDEX change_contract ON vso_store.change (contract);
COMMENT ON TABLE vso_store.change IS 'each administrative call that changed something';
COMMENT ON SEQUENCE vso_store.change_id_seq IS 'ids of changes';
SELECT pg_extension_config_dump('vso_store.change', '');
SELECT pg_extension_config_dump('vso_store.change_id_seq', '');

-- Owners and grants: see anchor.c.

CREATE FUNCTION vso_store.anchor(contract integer) RETURNS regclass
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'vso_sql_anchor';
COMMENT ON FUNCTION vso_store.anchor IS 'the table that carries a contract''s owner and grants; NULL once it is dropped';

CREATE FUNCTION vso_store.owner(contract integer) RETURNS oid
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'vso_sql_owner';
COMMENT ON FUNCTION vso_store.owner IS 'the role that owns a contract; NULL once it is dropped';

CREATE FUNCTION vso_store.may(contract integer, privilege text) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE COST 9 AS 'MODULE_PATHNAME', 'vso_sql_may';
COMMENT ON FUNCTION vso_store.may IS 'for views: has the current user this privilege on a contract?';

CREATE FUNCTION vso_store.role_may(role oid, contract integer, privilege text) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'vso_sql_role_may';
COMMENT ON FUNCTION vso_store.role_may IS 'has a role this privilege on a contract?';

CREATE FUNCTION vso_store.require(role oid, contract integer, name text, privilege text) RETURNS void
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'vso_sql_require';
COMMENT ON FUNCTION vso_store.require IS 'raises unless a role has this privilege on a contract';

CREATE FUNCTION vso_store.invalidate(contract integer) RETURNS void
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_invalidate';
COMMENT ON FUNCTION vso_store.invalidate IS 'makes this backend load a contract again, and all others once the transaction commits';

-- Finding and changing a contract.

CREATE FUNCTION vso_store.raise_unknown_contract(name text) RETURNS void
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'vso_sql_raise_unknown_contract';
COMMENT ON FUNCTION vso_store.raise_unknown_contract IS 'raises the error for a name that is no contract''s';

CREATE FUNCTION vso_store.find_contract(caller oid, name text, privilege text)
RETURNS vso_store.contract LANGUAGE plpgsql STABLE AS $$
DECLARE
    result vso_store.contract;
BEGIN
    SELECT * INTO result FROM vso_store.contract c
    WHERE c.name = find_contract.name AND c.dropped_at IS NULL;
    IF NOT FOUND THEN
        PERFORM vso_store.raise_unknown_contract(name);
    END IF;
    PERFORM vso_store.require(caller, result.id, name, privilege);
    RETURN result;
END
$$;
COMMENT ON FUNCTION vso_store.find_contract IS 'a contract by name; raises if it is unknown or the caller lacks the privilege';

-- Every change updates the contract's row.  So after this lock, later statements see all earlier
-- changes, or else the snapshot is too old for that and the lock raises a serialization failure.
CREATE FUNCTION vso_store.lock_contract(caller oid, name text)
RETURNS vso_store.contract LANGUAGE plpgsql AS $$
DECLARE
    target constant integer := (vso_store.find_contract(caller, name, 'own')).id;
    result vso_store.contract;
BEGIN
    SELECT * INTO result FROM vso_store.contract c
    WHERE c.id = target AND c.dropped_at IS NULL FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM vso_store.raise_unknown_contract(name);
    END IF;
    PERFORM vso_store.require(caller, result.id, name, 'own');
    RETURN result;
END
$$;
COMMENT ON FUNCTION vso_store.lock_contract IS 'a contract that the caller owns, locked against other administration until commit';

CREATE FUNCTION vso_store.log_change(caller oid, contract integer, action text, details jsonb)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO vso_store.change (contract, role, action, details)
    VALUES (contract, pg_get_userbyid(caller), action, details);
END
$$;
COMMENT ON FUNCTION vso_store.log_change IS 'adds a row to vso.changes';

CREATE FUNCTION vso_store.changed(caller oid, contract integer, action text, details jsonb,
                                  of_rules boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE vso_store.contract c
    SET revision = c.revision + 1, rule_revision = c.rule_revision + of_rules::integer
    WHERE c.id = changed.contract;
    PERFORM vso_store.log_change(caller, contract, action, details);
    PERFORM vso_store.invalidate(contract);
END
$$;
COMMENT ON FUNCTION vso_store.changed IS 'logs a change to a locked contract, and tells every backend';

CREATE FUNCTION vso_store.version_set(versions text) RETURNS int4multirange
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    result int4multirange;
BEGIN
    BEGIN
        result := '{[1,)}' * CASE WHEN versions IS NULL THEN '{(,)}'
                                  WHEN versions ~ '^\s*\d+\s*$' THEN format('{[%1$s,%1$s]}', versions)
                                  WHEN versions ~ '^\s*\{' THEN versions
                                  ELSE '{' || versions || '}' END::int4multirange;
    EXCEPTION WHEN data_exception THEN
        result := '{}';
    END;
    IF isempty(result) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('versions => %L names no version', versions),
            HINT = 'Give a number such as ''2'', or a range such as ''[2,)'' or ''[1,3]''.';
    END IF;
    RETURN result;
END
$$;
COMMENT ON FUNCTION vso_store.version_set IS 'the versions that a "versions" argument names; NULL names all';

-- A deploy script grows at its end, so a call that is made again must not undo the later ones.
CREATE FUNCTION vso_store.versions_redefined(contract integer, sort text, call jsonb, versions int4multirange)
RETURNS int4multirange LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH calls AS (
        SELECT h.id, adds, named, adds AND named = versions AND h.details - 'versions' = call AS same
        FROM vso_store.change h,
             LATERAL (SELECT h.action = 'add_' || sort, vso_store.version_set(h.details ->> 'versions')) x (adds, named)
        WHERE h.contract = versions_redefined.contract AND h.action IN ('add_' || sort, 'drop_' || sort)
          AND h.details -> 'name' = call -> 'name')
    SELECT coalesce(range_agg(named), '{}') FROM calls
    WHERE adds AND NOT same
      AND id > (SELECT min(id) FROM calls
                WHERE same AND id > ALL (SELECT id FROM calls WHERE NOT same AND named @> versions));
END;
COMMENT ON FUNCTION vso_store.versions_redefined IS 'if an add_* call repeats an earlier one, the versions for which others have since replaced it';

REVOKE EXECUTE ON FUNCTION vso_store.version_set, vso_store.versions_redefined, vso_store.role_may, vso_store.require, vso_store.invalidate,
    vso_store.raise_unknown_contract, vso_store.find_contract, vso_store.lock_contract,
    vso_store.log_change, vso_store.changed FROM PUBLIC;
