
-- The approver's side of a confirmation.  The pipeline's side is in confirmation.c.

-- A request also lapses without being written to: when its time is up, or its key gets taken.
CREATE VIEW vso_store.confirmation_now AS
SELECT r.*,
       CASE WHEN r.state NOT IN ('pending', 'approved') THEN r.state
            WHEN k.at < r.expires_at THEN 'superseded'
            WHEN r.expires_at <= clock_timestamp() THEN 'expired'
            ELSE r.state END AS state_now,
       coalesce(r.closed_at, least(k.at, r.expires_at)) AS open_until
FROM vso_store.confirmation r
LEFT JOIN vso_store.key k
    ON (k.contract, k.key, k.principal) = (r.contract, r.key, CASE WHEN r.delegated THEN r.principal ELSE '' END);
COMMENT ON VIEW vso_store.confirmation_now IS 'requests for approval, with the state that each is in by now';

CREATE VIEW vso.confirmations WITH (security_barrier) AS
SELECT r.id, c.name AS contract, r.version, r.state_now AS state, r.key, r.principal, r.role,
       r.relation, r.doc, r.context, r.rules, r.resources, r.requested_at, r.expires_at,
       r.approver, r.decided_by, r.decided_at, r.reason, r.audit_id, r.admission
FROM vso_store.confirmation_now r JOIN vso_store.contract c ON c.id = r.contract
WHERE c.dropped_at IS NULL
  AND (vso_store.may(c.id, 'confirm') OR (r.role = current_user AND vso_store.may(c.id, 'admit')));
COMMENT ON VIEW vso.confirmations IS 'requests for approval; those in state pending are the inbox';

-- Names can be compared, but one person may answer to several.  So the role that made the request
-- cannot decide it in its own name either, and SET ROLE does not make a login someone else, unless
-- the login has been trusted with "delegate" to speak for many.
CREATE FUNCTION vso_store.check_approver(caller oid, request vso_store.confirmation_now, approver text)
RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF approver = request.principal THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'a request cannot be decided by its own principal',
            HINT = 'Have another person decide it.';
    ELSIF approver = request.role AND NOT (SELECT rolsuper FROM pg_roles WHERE oid = caller) THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'a request cannot be decided by the role that made it',
            HINT = 'Name the person who decides, with approver => ''...''.';
    ELSIF (session_user = request.principal
           OR (session_user = request.login AND approver = pg_get_userbyid(caller)))
        AND NOT vso_store.role_may(quote_ident(session_user)::regrole, request.contract, 'delegate') THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'a request cannot be decided from the login that made it',
            HINT = 'Have another person decide it. If this login serves many people through SET ROLE, '
                   'grant it "delegate" on the contract.';
    END IF;
END
$$;
COMMENT ON FUNCTION vso_store.check_approver IS 'raises if the approver is, or may be, the requester';

-- Returns the request if this call decided it, and NULL if it had been decided that way before.
CREATE FUNCTION vso_store.decide(caller oid, id uuid, decision text, approver text, reason text)
RETURNS vso_store.confirmation LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    contract vso_store.contract;
    request vso_store.confirmation_now;
    result vso_store.confirmation;
BEGIN
    SELECT c.* INTO contract FROM vso_store.confirmation r JOIN vso_store.contract c ON c.id = r.contract
    WHERE r.id = id;
    IF FOUND THEN
        PERFORM vso_store.require(caller, contract.id, contract.name, 'confirm');
        PERFORM FROM vso_store.confirmation r WHERE r.id = id FOR UPDATE;
    END IF;
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = 'confirmation does not exist',
            HINT = 'Give the "confirmation" of a verdict, or an id from vso.confirmations. '
                   'Others see a request once its transaction has committed.';
    END IF;
    SELECT * INTO request FROM vso_store.confirmation_now r WHERE r.id = id;

    approver := coalesce(approver, pg_get_userbyid(caller));
    IF approver <> pg_get_userbyid(caller) THEN
        PERFORM vso_store.require(caller, contract.id, contract.name, 'delegate');
    END IF;
    IF octet_length(approver) NOT BETWEEN 1 AND 255 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('approver must be 1 to 255 bytes long, and is %s', octet_length(approver)),
            HINT = 'Name the person who decides, or pass NULL for the current user.';
    END IF;
    PERFORM vso_store.check_approver(caller, request, approver);

    IF request.state_now = decision THEN
        RETURN NULL;
    ELSIF request.state_now NOT IN ('pending', 'approved') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the request is %s, and can no longer be %s', request.state_now, decision),
            HINT = CASE WHEN request.state_now IN ('used', 'denied')
                        THEN 'This is final. A new action needs a new key.'
                        ELSE 'Admit the document again, and decide the request that this leaves.' END;
    END IF;

    UPDATE vso_store.confirmation r
    SET state = decision, approver = approver, decided_by = pg_get_userbyid(caller),
        decided_at = clock_timestamp(), reason = reason,
        closed_at = CASE decision WHEN 'denied' THEN clock_timestamp() END
    WHERE r.id = id RETURNING r.* INTO result;
    RETURN result;
END
$$;
COMMENT ON FUNCTION vso_store.decide IS 'approves or denies an open request';

CREATE FUNCTION vso_store.confirm(caller oid, id uuid, approver text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN (vso_store.decide(caller, id, 'approved', approver, NULL)).id IS NOT NULL;
END
$$;
COMMENT ON FUNCTION vso_store.confirm IS 'behind vso.confirm';

CREATE FUNCTION vso_store.deny(caller oid, id uuid, reason text, approver text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    r constant vso_store.confirmation := vso_store.decide(caller, id, 'denied', approver, reason);
BEGIN
    IF r.key IS NOT NULL THEN
        INSERT INTO vso_store.key (contract, version, at, audit_id, key, principal, role, state)
        VALUES (r.contract, r.version, r.decided_at, r.audit_id, r.key,
                CASE WHEN r.delegated THEN r.principal ELSE '' END, r.role, 'denied')
        ON CONFLICT DO NOTHING;
    END IF;
    RETURN r.id IS NOT NULL;
END
$$;
COMMENT ON FUNCTION vso_store.deny IS 'behind vso.deny';

REVOKE EXECUTE ON FUNCTION vso_store.check_approver, vso_store.decide, vso_store.confirm,
    vso_store.deny FROM PUBLIC;

CREATE FUNCTION vso.confirm(id uuid, approver text DEFAULT NULL)
RETURNS boolean LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.confirm IS 'approves a request; false if it was approved already';

CREATE FUNCTION vso.deny(id uuid, reason text, approver text DEFAULT NULL)
RETURNS boolean LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'vso_sql_enter';
COMMENT ON FUNCTION vso.deny IS 'denies a request and closes its key; false if it was denied already';
