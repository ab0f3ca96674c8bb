
-- Reading and closing quarantined rows.  Releasing one is in release.c.

-- An admission does not look for the rows that it supersedes: its key shows them to be closed.
CREATE VIEW vso_store.quarantine_now AS
SELECT q.*,
       CASE WHEN k.at IS NULL THEN q.state ELSE 'superseded' END AS state_now,
       coalesce(q.closed_at, k.at) AS closed_at_now,
       (SELECT t.relowner FROM pg_class t WHERE t.oid = q.relation) AS owner
FROM vso_store.quarantine q
LEFT JOIN vso_store.key k
    ON (k.contract, k.key, k.principal) = (q.contract, q.key, CASE WHEN q.delegated THEN q.principal ELSE '' END)
   AND q.state = 'open' AND k.state <> 'denied' AND (k.at >= q.at OR q.failure = 'in_progress' AND k.state = 'done');
COMMENT ON VIEW vso_store.quarantine_now IS 'quarantined rows, with the state that each is in by now';

CREATE VIEW vso.quarantine WITH (security_barrier) AS
SELECT q.id, q.relation, c.name AS contract, q.key COLLATE "default", q.attempt, q.failure, q.next,
       q.feedback, q.errors, q.row_data, q.state_now AS state, q.at, q.closed_at_now AS closed_at,
       q.column_name, q.version, q.gate, q.role, q.principal COLLATE "default", q.confirmation
FROM vso_store.quarantine_now q JOIN vso_store.contract c ON c.id = q.contract
WHERE q.relation IN (SELECT oid FROM pg_class WHERE pg_has_role(relowner, 'USAGE'));
COMMENT ON VIEW vso.quarantine IS 'the rows that guards have set aside from the tables that you own';

CREATE FUNCTION vso_store.lock_quarantined(caller oid, id uuid)
RETURNS vso_store.quarantine_now LANGUAGE plpgsql AS $$
DECLARE
    result vso_store.quarantine_now;
BEGIN
    PERFORM FROM vso_store.quarantine q JOIN pg_class t ON t.oid = q.relation
    WHERE q.id = lock_quarantined.id AND pg_has_role(caller, t.relowner, 'USAGE') FOR UPDATE OF q;
    IF NOT FOUND AND EXISTS (SELECT FROM vso_store.quarantine q JOIN pg_class t ON t.oid = q.relation
                             WHERE q.id = lock_quarantined.id) THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'must be owner of the table that the row was meant for',
            HINT = 'Ask the table''s owner to release or discard it.';
    ELSIF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = 'quarantined row does not exist',
            HINT = 'Give an id from vso.quarantine.';
    END IF;
    SELECT * INTO result FROM vso_store.quarantine_now q WHERE q.id = lock_quarantined.id;
    RETURN result;
END
$$;
COMMENT ON FUNCTION vso_store.lock_quarantined IS 'locks a quarantined row of a table that the caller owns';

CREATE FUNCTION vso_store.discard(caller oid, id uuid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF (vso_store.lock_quarantined(caller, id)).state_now <> 'open' THEN
        RETURN false;
    END IF;
    UPDATE vso_store.quarantine q SET state = 'discarded', closed_at = clock_timestamp()
    WHERE q.id = discard.id;
    RETURN true;
END
$$;
COMMENT ON FUNCTION vso_store.discard IS 'behind vso.discard';

-- Writes down what the keys show, so that the keys can go; then deletes closed and orphaned rows.
CREATE FUNCTION vso_store.prune_quarantine(contract_id integer, closed_before timestamptz)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    deleted bigint;
BEGIN
    DELETE FROM vso_store.quarantine q USING vso_store.quarantine_now n
    WHERE n.id = q.id AND n.contract = contract_id
      AND CASE WHEN n.owner IS NULL THEN n.at ELSE n.closed_at_now END < closed_before;
    GET DIAGNOSTICS deleted = ROW_COUNT;

    UPDATE vso_store.quarantine q SET state = n.state_now, closed_at = n.closed_at_now
    FROM vso_store.quarantine_now n
    WHERE n.id = q.id AND n.contract = contract_id AND q.state = 'open' AND n.state_now <> 'open';
    RETURN deleted;
END
$$;
COMMENT ON FUNCTION vso_store.prune_quarantine IS 'vso.prune''s work on the quarantine; a NULL time deletes nothing';

REVOKE EXECUTE ON FUNCTION vso_store.lock_quarantined, vso_store.discard, vso_store.prune_quarantine FROM PUBLIC;

CREATE FUNCTION vso.discard(id uuid) RETURNS boolean
LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.discard IS 'closes a quarantined row without writing it; false if it was closed already';

CREATE FUNCTION vso.release(id uuid, corrected text DEFAULT NULL) RETURNS SETOF vso.verdict
LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'vso_sql_release';
COMMENT ON FUNCTION vso.release(uuid, text) IS 'inserts a quarantined row again, through its guard';

CREATE FUNCTION vso.release(id uuid, corrected jsonb) RETURNS SETOF vso.verdict
LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 1
BEGIN ATOMIC SELECT * FROM vso.release(id, corrected::text); END;
COMMENT ON FUNCTION vso.release(uuid, jsonb) IS 'inserts a quarantined row again, through its guard';

CREATE FUNCTION vso.release(id uuid, corrected json) RETURNS SETOF vso.verdict
LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 1
BEGIN ATOMIC SELECT * FROM vso.release(id, corrected::text); END;
COMMENT ON FUNCTION vso.release(uuid, json) IS 'inserts a quarantined row again, through its guard';
