-- The tables that the refund examples work on.

CREATE TABLE orders (
    id       bigint PRIMARY KEY,
    customer text NOT NULL,
    currency text NOT NULL,
    total    numeric NOT NULL,
    refunded numeric NOT NULL DEFAULT 0,
    version  integer NOT NULL DEFAULT 1
);

CREATE TABLE refunds (
    ticket   text PRIMARY KEY,
    order_id bigint NOT NULL REFERENCES orders,
    amount   numeric NOT NULL
);

-- Tickets that a person must take over.
CREATE TABLE escalations (
    ticket text NOT NULL,
    reason text NOT NULL
);

-- Call it in the transaction that admitted the document.  vso advances the order's version.
CREATE FUNCTION book_refund(ticket text, doc jsonb) RETURNS void
BEGIN ATOMIC
    INSERT INTO refunds
    VALUES (ticket, (doc->>'order_id')::numeric, (doc->>'amount')::numeric);
    UPDATE orders SET refunded = refunded + (doc->>'amount')::numeric
    WHERE id = (doc->>'order_id')::numeric::bigint;
END;

INSERT INTO orders (id, customer, currency, total) VALUES
    (1001, 'ada', 'USD', 120.00),
    (1002, 'ada', 'EUR', 900.00),
    (1003, 'bob', 'JPY', 5000);
