\set SHOW_CONTEXT never
\pset null -
CREATE ROLE regress_rows_owner;
CREATE ROLE regress_rows_agent;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA vso TO regress_rows_owner;

-- The rows of a table that this transaction has locked.
CREATE FUNCTION pg_temp.locks(relation text, OUT rows text) LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    EXECUTE format('SELECT array_agg(t) FROM %I t WHERE xmax = pg_current_xact_id()::xid', relation) INTO rows;
END $$;

CREATE TABLE rows_order (id bigint PRIMARY KEY, tenant text, total numeric, secret text);
CREATE TABLE rows_line (order_id bigint, line smallint, sku text, UNIQUE (line, order_id));
INSERT INTO rows_order VALUES (1, 'acme', 100), (2, 'zeta', 200), (3, NULL, 300);
INSERT INTO rows_line VALUES (1, 1, 'bolt'), (1, 2, 'nut'), (2, 1, 'nut');
GRANT SELECT (id, tenant, total), UPDATE (total) ON rows_order TO regress_rows_owner;
GRANT SELECT ON rows_line TO regress_rows_owner;

-- Several resources: one narrowed by a tenant, and one optional with a composite key.
SET ROLE regress_rows_owner;
SELECT vso.register('rows', '{"properties": {"id": {"type": "number"}, "line": {"type": "integer"}}}') AS v,
       vso.grant('rows', 'regress_rows_agent', 'admit') AS granted \gset
SELECT vso.add_resource('rows', 'ord', 'rows_order', key => $${"id": "doc.id", "tenant": "ctx->>'tenant'"}$$) AS a,
       vso.add_resource('rows', 'part', 'rows_line', key => '{"order_id": "doc.id", "line": "doc.line"}',
                        lock => 'none', optional => true) AS b,
       vso.add_rule('rows', 'show', 'false', severity => 'warning',
                    message => $${ord.total} {coalesce(part.sku, 'none')}$$) AS c \gset
SET ROLE regress_rows_agent;
SELECT output, tenant, failure, warnings->0->>'message' AS found
FROM (VALUES ('{"id": 1, "line": 2}', 'acme'), ('{"id": 2, "line": 1}', 'zeta'), ('{"id": 1.0, "line": 1}', 'acme'),
             ('{"id": 2, "line": 2}', 'zeta'), ('{"id": 1}', 'acme'), ('{"id": 1, "line": 70000}', 'acme'),
             ('{"id": 2}', 'acme'), ('{"id": 3}', NULL), ('{"id": 4}', 'acme'), ('{"id": 1.4}', 'acme'),
             ('{"id": 1e30}', 'acme'), ('{}', 'acme')) t (output, tenant),
     vso.admit('rows', output, context => jsonb_build_object('tenant', tenant));

-- admit locks until commit, but not another tenant's row; validate locks nothing.
BEGIN;
SELECT ok, pg_temp.locks('rows_order') FROM vso.validate('rows', '{"id": 1}', '{"tenant": "acme"}');
SELECT ok, pg_temp.locks('rows_order') FROM vso.admit('rows', '{"id": 2}', NULL, '{"tenant": "acme"}');
SELECT ok, pg_temp.locks('rows_order'), pg_temp.locks('rows_line')
FROM vso.admit('rows', '{"id": 1, "line": 1}', NULL, '{"tenant": "acme"}');
COMMIT;
SET ROLE regress_rows_owner;
SELECT vso.add_resource('rows', 'ord', 'rows_order', key => '{"id": "doc.id"}', lock => 'share') AS a \gset
SELECT ok, pg_temp.locks('rows_order') FROM vso.admit('rows', '{"id": 2}');

-- The owner's privileges are those that count, now as well as when the resource was added.
SELECT vso.add_resource('rows', 'other', 'rows_order', key => '{"id": "doc.id", "secret": "''x''"}');
SELECT vso.add_resource('rows', 'other', 'rows_line', key => '{"order_id": "1", "line": "1"}');
RESET ROLE;
BEGIN;
REVOKE SELECT (total) ON rows_order FROM regress_rows_owner;
SELECT ok FROM vso.admit('rows', '{"id": 1}');
ROLLBACK;

-- So is the owner's row security: a hidden row is not found, and not locked.
ALTER TABLE rows_order ENABLE ROW LEVEL SECURITY;
CREATE POLICY see ON rows_order FOR SELECT TO regress_rows_owner USING (id < 3);
CREATE POLICY change ON rows_order FOR UPDATE TO regress_rows_owner USING (id = 1);
SELECT i, a.failure AS admit, v.failure AS validate
FROM generate_series(1, 3) i, jsonb_build_object('id', i) output,
     vso.admit('rows', output) a, vso.validate('rows', output) v;
SELECT failure, pg_temp.locks('rows_order') FROM vso.admit('rows', '{"id": 3}');
ALTER TABLE rows_order DISABLE ROW LEVEL SECURITY;

-- A transaction sees its own rows, those of the running statement included.
BEGIN;
INSERT INTO rows_order VALUES (4, 'acme', 400);
WITH changed AS (UPDATE rows_order SET total = 401 WHERE id = 4 RETURNING id)
SELECT warnings->0->>'message' AS found FROM changed, vso.admit('rows', jsonb_build_object('id', changed.id));
DELETE FROM rows_order WHERE id = 4;
SELECT failure FROM vso.admit('rows', '{"id": 4}');
COMMIT;

-- The resource follows its index being replaced, and says so when there is none.
CREATE UNIQUE INDEX rows_order_id ON rows_order (id DESC) INCLUDE (total);
ALTER TABLE rows_order DROP CONSTRAINT rows_order_pkey;
SELECT ok FROM vso.admit('rows', '{"id": 1}');
DROP INDEX rows_order_id;
SELECT ok FROM vso.admit('rows', '{"id": 1}');
SELECT vso.drop_contract('rows');

-- Only an index that keeps a key to one row at every moment will do.
SELECT vso.register('rows', '{"properties": {"id": {"type": "integer"}, "region": {"type": "string"}}}');
CREATE UNIQUE INDEX ON rows_order (id) WHERE total > 0;
CREATE UNIQUE INDEX ON rows_order ((id + 1));
ALTER TABLE rows_order ADD UNIQUE (id) DEFERRABLE, ADD UNIQUE (id, tenant);
CREATE VIEW rows_view AS TABLE rows_order;
CREATE TABLE rows_parent (id integer PRIMARY KEY);
CREATE TABLE rows_child () INHERITS (rows_parent);
SELECT vso.add_resource('rows', 'r', 'rows_order', key => '{"id": "doc.id"}');
SELECT vso.add_resource('rows', 'r', 'rows_view', key => '{"id": "doc.id"}');
SELECT vso.add_resource('rows', 'r', 'rows_parent', key => '{"id": "doc.id"}');

-- Partitions of each kind, on two levels, with columns in another order.
CREATE TABLE rows_stock (gone integer, region text, id integer, name text, PRIMARY KEY (id, region))
    PARTITION BY LIST (region);
ALTER TABLE rows_stock DROP gone;
CREATE TABLE rows_eu PARTITION OF rows_stock FOR VALUES IN ('de', 'fr') PARTITION BY RANGE (id);
CREATE TABLE rows_eu_low (name text, id integer NOT NULL, region text NOT NULL);
ALTER TABLE rows_eu ATTACH PARTITION rows_eu_low FOR VALUES FROM (0) TO (10);
CREATE TABLE rows_eu_high PARTITION OF rows_eu FOR VALUES FROM (20) TO (MAXVALUE);
CREATE TABLE rows_rest PARTITION OF rows_stock DEFAULT PARTITION BY HASH (id);
CREATE TABLE rows_rest_0 PARTITION OF rows_rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE rows_rest_1 PARTITION OF rows_rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO rows_stock SELECT r, i, r || i FROM unnest('{de,fr,us}'::text[]) r, generate_series(0, 29) i
WHERE i NOT BETWEEN 10 AND 19;
SELECT vso.add_resource('rows', 'stock', 'rows_stock', key => '{"id": "doc.id", "region": "doc.region"}') AS a,
       vso.add_rule('rows', 'same', 'stock.name = doc.region || doc.id') AS b \gset
PREPARE probe AS
SELECT failure, count(*), count(s.id) AS existing
FROM unnest('{de,fr,us,jp}'::text[]) r CROSS JOIN generate_series(-5, 34) i
CROSS JOIN vso.admit('rows', jsonb_build_object('id', i, 'region', r))
LEFT JOIN rows_stock s ON (s.id, s.region) = (i, r) GROUP BY 1 ORDER BY 1;
EXECUTE probe;
ALTER TABLE rows_eu DETACH PARTITION rows_eu_high;
EXECUTE probe;

-- Keys of other types are compared as their columns compare them.
SELECT vso.drop_contract('rows');
CREATE TYPE rows_mood AS ENUM ('sad', 'glad');
CREATE DOMAIN rows_code AS varchar(5);
CREATE TABLE rows_typed (a rows_mood, b rows_code, c char(4), d uuid, e date, f numeric, PRIMARY KEY (a, b, c, d, e, f));
INSERT INTO rows_typed VALUES ('glad', 'abcde', 'x', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '2030-01-02', 1.50);
SELECT vso.register('rows', '{"properties": {"a": {"type": "string"}, "b": {"type": "string"}, "c": {"type": "string"},
    "d": {"type": "string", "format": "uuid"}, "e": {"type": "string", "format": "date"}, "f": {"type": "number"}}}');
SELECT vso.add_resource('rows', 'r', 'rows_typed',
    key => '{"a": "doc.a::rows_mood", "b": "doc.b", "c": "doc.c", "d": "doc.d", "e": "doc.e", "f": "doc.f"}');
SELECT change, failure
FROM unnest(ARRAY['{}', '{"a": "sad"}', '{"b": "abcdef"}', '{"c": "x  "}', '{"f": 1.51}']::jsonb[]) change,
     vso.admit('rows', '{"a": "glad", "b": "abcde", "c": "x", "d": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11",
                         "e": "2030-01-02", "f": 1.5}' || change);

SELECT vso.drop_contract('rows');
DROP TABLE rows_typed;
DROP TYPE rows_mood, rows_code;
DROP TABLE rows_order, rows_line, rows_parent, rows_child, rows_stock, rows_eu_high CASCADE;
DROP OWNED BY regress_rows_owner;
DROP ROLE regress_rows_owner, regress_rows_agent;
