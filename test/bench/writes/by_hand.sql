-- The refund contract as a careful PL/pgSQL trigger. It gives no feedback, keeps no rejections and
-- stores no requests for approval, so it has less to do than vso.
CREATE TABLE claimed (
    contract text, key text, principal text, fingerprint bytea, result jsonb, at timestamptz DEFAULT now(),
    PRIMARY KEY (contract, key)
);
CREATE TABLE trail (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at timestamptz DEFAULT clock_timestamp(),
    contract text, version integer, principal text, key text, ok boolean, fingerprint bytea
);
CREATE INDEX ON trail (contract, at);

CREATE FUNCTION check_refund() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    p constant jsonb := NEW.payload;
    target orders;
    asked numeric;
    hash bytea;
BEGIN
    IF NOT coalesce(jsonb_typeof(p) = 'object'
                    AND p - '{order_id,order_version,amount,currency}'::text[] = '{}'
                    AND p->>'currency' IN ('USD', 'EUR', 'JPY')
                    AND jsonb_typeof(p->'order_id') = 'number'
                    AND jsonb_typeof(p->'order_version') = 'number'
                    AND jsonb_typeof(p->'amount') = 'number'
                    AND (p->'order_id')::numeric % 1 = 0 AND (p->'order_version')::numeric % 1 = 0
                    AND (p->'amount')::numeric % 0.01 = 0 AND (p->'amount')::numeric > 0, false) THEN
        RAISE 'not a refund';
    END IF;
    asked := p->'amount';
    hash := sha256(convert_to(p::text, 'UTF8'));

    SELECT * INTO target FROM orders WHERE id = (p->'order_id')::bigint FOR NO KEY UPDATE;
    IF target.customer IS DISTINCT FROM NEW.customer OR NOT FOUND THEN
        RAISE 'not the customer''s order';
    END IF;

    INSERT INTO claimed VALUES ('refund', NEW.request_id, current_user, hash) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE 'a replay';
    ELSIF target.version <> (p->'order_version')::integer THEN
        RAISE 'stale';
    ELSIF target.currency <> p->>'currency' THEN
        RAISE 'another currency';
    ELSIF asked > target.total - target.refunded THEN
        RAISE 'more than is left';
    ELSIF asked > 500 THEN
        RAISE 'needs approval';
    END IF;

    UPDATE orders SET version = version + 1 WHERE id = target.id;
    INSERT INTO trail (contract, version, principal, key, ok, fingerprint)
    VALUES ('refund', 1, current_user, NEW.request_id, true, hash);
    RETURN NEW;
END
$$;
CREATE TRIGGER check_refund BEFORE INSERT ON requests FOR EACH ROW EXECUTE FUNCTION check_refund();
