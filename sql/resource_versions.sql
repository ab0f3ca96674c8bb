\set SHOW_CONTEXT never
\pset null -
CREATE ROLE regress_spend_owner;
CREATE ROLE regress_spend_agent;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA vso TO regress_spend_owner;
CREATE TABLE spend (id integer PRIMARY KEY, version integer, note text);
GRANT SELECT, UPDATE ON spend TO regress_spend_owner;
INSERT INTO spend SELECT i, 1 FROM generate_series(1, 5000) i;

-- Makes contract "spend" anew, on a table with columns "id" and "version".
CREATE PROCEDURE pg_temp.define(relation regclass, type text DEFAULT 'integer', advance boolean DEFAULT true)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM vso.drop_contract(contract) FROM vso.contracts WHERE contract = 'spend';
    PERFORM vso.register('spend', jsonb_build_object('properties', jsonb_build_object(
        'id', '{"type": "integer"}'::jsonb,
        'v', CASE type WHEN 'date-time' THEN '{"type": "string", "format": "date-time"}'
                       ELSE jsonb_build_object('type', type) END)));
    PERFORM vso.add_resource('spend', 'r', relation, key => '{"id": "doc.id"}', version_column => 'version',
                             expected => 'doc.v', advance => advance);
    PERFORM vso.grant('spend', 'regress_spend_agent', 'admit');
END $$;

-- Admits under a new key.
CREATE FUNCTION pg_temp.try(id integer, v anyelement) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(failure, 'ok')
    FROM vso.admit('spend', jsonb_build_object('id', $1, 'v', $2), gen_random_uuid()::text) $$;

SET ROLE regress_spend_owner;
CALL pg_temp.define('spend');
RESET ROLE;
PREPARE version AS SELECT version FROM spend WHERE id = $1;

-- A version is spent at once, and advanced only at commit.
SELECT failure, next, feedback FROM vso.admit('spend', '{"id": 1, "v": 7}', 'k');
SELECT failure FROM vso.admit('spend', '{"id": 1}', 'k');
BEGIN;
SELECT pg_temp.try(1, 1), pg_temp.try(1, 1), pg_temp.try(1, 2), pg_temp.try(2, 1);
EXECUTE version(1);
COMMIT;
EXECUTE version(1);
SELECT pg_temp.try(1, 1), pg_temp.try(1, 2);

-- The application's own UPDATE works, in the same statement or later, and is not added to.
UPDATE spend SET version = version + 10 WHERE id = 3 AND version = 1 AND pg_temp.try(3, 1) = 'ok' RETURNING version;
EXECUTE version(3);
BEGIN;
SELECT pg_temp.try(4, 1);
UPDATE spend SET version = 2 WHERE id = 4 AND version = 1 RETURNING version;
SELECT pg_temp.try(4, 2);
UPDATE spend SET note = 'kept' WHERE id = 4;
UPDATE spend SET note = note || ' twice' WHERE id = 4;
COMMIT;
SELECT version, note FROM spend WHERE id = 4;

-- A rollback of any depth gives back what was spent inside it.
BEGIN;
SELECT pg_temp.try(5, 1);
SAVEPOINT a;
SAVEPOINT b;
SELECT pg_temp.try(6, 1);
RELEASE b;
SELECT pg_temp.try(6, 1), pg_temp.try(7, 1);
UPDATE spend SET version = 9 WHERE id = 5;
ROLLBACK TO a;
SELECT pg_temp.try(5, 1), pg_temp.try(6, 1);
DO $$BEGIN PERFORM pg_temp.try(8, 1); RAISE 'undo'; EXCEPTION WHEN raise_exception THEN END$$;
COMMIT;
SELECT id, version FROM spend WHERE id BETWEEN 5 AND 8 ORDER BY id;

-- Nothing that a transaction can say brings the advance forward, or escapes it.
BEGIN;
SET CONSTRAINTS ALL IMMEDIATE;
SELECT pg_temp.try(10, 1);
CLOSE ALL;
SAVEPOINT s;
CLOSE ALL;
ROLLBACK TO s;
SET LOCAL session_replication_role = replica;
SELECT pg_temp.try(11, 1), (SELECT count(*) FROM pg_cursors) AS cursors;
DECLARE held CURSOR WITH HOLD FOR SELECT pg_temp.try(12, 1);
EXECUTE version(10);
SET TRANSACTION READ ONLY;
COMMIT;
CLOSE held;
DO $$BEGIN PERFORM pg_temp.try(13, 1); COMMIT; PERFORM pg_temp.try(13, 2); ROLLBACK; END$$;
SELECT id, version FROM spend WHERE id BETWEEN 10 AND 13 ORDER BY id;

-- The row may be deleted, given another key, or moved by a rewrite of its table.
BEGIN;
SELECT pg_temp.try(20, 1), pg_temp.try(21, 1);
DELETE FROM spend WHERE id = 20;
UPDATE spend SET id = 20 WHERE id = 21;
COMMIT;
BEGIN;
SELECT pg_temp.try(22, 1);
CLUSTER spend USING spend_pkey;
SELECT pg_temp.try(22, 1);
COMMIT;
SELECT id, version FROM spend WHERE id BETWEEN 20 AND 23 ORDER BY id;

-- Many rows, each asked for twice: too many to load the contract for each.
SET debug_discard_caches = 0;
SELECT pg_temp.try(1001 + i % 4000, 1), count(*) FROM generate_series(1, 8000) i GROUP BY 1 ORDER BY 1;
RESET debug_discard_caches;
SELECT version, count(*) FROM spend WHERE id > 1000 GROUP BY 1;

-- Indexes, generated columns and constraints follow.  A broken one does not show the row.
SELECT vso.drop_contract('spend');
ALTER TABLE spend ADD doubled bigint GENERATED ALWAYS AS (version * 2::bigint) STORED, ADD CHECK (id <> 31 OR version = 1);
CREATE INDEX ON spend ((-version), id);
SET ROLE regress_spend_owner;
CALL pg_temp.define('spend');
SET ROLE regress_spend_agent;
SELECT pg_temp.try(30, 1);
SELECT pg_temp.try(31, 1);
RESET ROLE;
SET enable_seqscan = off;
SELECT doubled FROM spend WHERE -version = -2 AND id + 0 = 30;
RESET enable_seqscan;
UPDATE spend SET version = 2147483647 WHERE id = 32;
SELECT pg_temp.try(32, 2147483647);

-- The table's triggers fire, as the contract's owner.  One that keeps the version does not unspend it.
CREATE FUNCTION spend_report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '% % as %: % to %', TG_NAME, NEW.id, current_user, OLD.version, NEW.version;
    RETURN CASE WHEN NEW.id <> 41 THEN NEW END;
END $$;
CREATE TRIGGER early BEFORE UPDATE ON spend FOR EACH ROW EXECUTE FUNCTION spend_report();
CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON spend INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION spend_report();
SET ROLE regress_spend_agent;
SELECT pg_temp.try(40, 1), pg_temp.try(41, 1);
SELECT pg_temp.try(41, 1);
RESET ROLE;
DROP FUNCTION spend_report CASCADE;

-- Under row security.
ALTER TABLE spend ENABLE ROW LEVEL SECURITY;
CREATE POLICY low ON spend TO regress_spend_owner USING (id < 51);
SELECT pg_temp.try(50, 1), pg_temp.try(51, 1);
SELECT id, version FROM spend WHERE id IN (50, 51) ORDER BY id;

-- Without "advance" nothing is written, and the version stays spent until it is changed.
CALL pg_temp.define('spend', advance => false);
SELECT pg_temp.try(60, 1);
SELECT pg_temp.try(60, 1), (SELECT version FROM spend WHERE id = 60);
ALTER TABLE spend RENAME version TO revision;
SELECT pg_temp.try(60, 1);
ALTER TABLE spend RENAME revision TO version;
UPDATE spend SET version = 2 WHERE id = 60;
SELECT pg_temp.try(60, 2);

-- Pruning keeps the record that still matters.
SELECT keys FROM vso.prune('spend', keys_before => 'infinity');
SELECT row_key, version FROM vso_store.spent_version WHERE relation = 'spend'::regclass ORDER BY 1;
SELECT pg_temp.try(60, 2);

-- Versions that are not integers are spent in the same way, whatever the session's settings.
CREATE TABLE spend_tag (id integer PRIMARY KEY, version text);
CREATE TABLE spend_time (id integer PRIMARY KEY, version timestamptz);
INSERT INTO spend_tag VALUES (1, 'W/"a"'), (2, repeat('long', 2000)), (3, NULL);
INSERT INTO spend_time VALUES (1, '2030-01-01 12:00:00.5Z');
CALL pg_temp.define('spend_tag', 'string');
SELECT id, pg_temp.try(id, coalesce(version, '')) FROM spend_tag;
SELECT id, pg_temp.try(id, coalesce(version, '')) FROM spend_tag;
UPDATE spend_tag SET version = version || 'b';
SELECT id, pg_temp.try(id, coalesce(version, '')) FROM spend_tag;
CALL pg_temp.define('spend_time', 'date-time');
SELECT pg_temp.try(1, text '2030-01-01T12:00:00Z'), pg_temp.try(1, text '2030-01-01T21:00:00.5+09:00');
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = German;
SELECT pg_temp.try(1, text '2030-01-01T12:00:00.5Z');
RESET TimeZone;
RESET DateStyle;

-- A partitioned table, with a version of a domain type.  A second contract reaches the same rows
-- through a partition and another index, and names one row twice.
CREATE DOMAIN spend_counter AS bigint CHECK (VALUE > 0);
CREATE TABLE spend_part (id integer PRIMARY KEY, code text, version spend_counter) PARTITION BY RANGE (id);
CREATE TABLE spend_low (version spend_counter, code text UNIQUE, id integer NOT NULL);
ALTER TABLE spend_part ATTACH PARTITION spend_low FOR VALUES FROM (0) TO (10);
CREATE TABLE spend_high PARTITION OF spend_part DEFAULT;
INSERT INTO spend_part VALUES (1, 'a', 1), (2, 'b', 1), (11, 'c', 1);
CALL pg_temp.define('spend_part');
SELECT vso.register('spend_code', '{"properties": {"code": {"type": "string"}}}');
SELECT count(vso.add_resource('spend_code', name, 'spend_low', key => '{"code": "doc.code"}',
                              version_column => 'version', expected => $$(ctx->>'v')::bigint$$))
FROM unnest('{one,two}'::text[]) name;
BEGIN;
SELECT pg_temp.try(1, 1), pg_temp.try(11, 1);
SELECT code, failure FROM unnest('{a,b}'::text[]) code,
     vso.admit('spend_code', jsonb_build_object('code', code), code, '{"v": 1}');
SELECT pg_temp.try(2, 1);
COMMIT;
SELECT id, version FROM spend_part ORDER BY id;

SELECT vso.drop_contract('spend'), vso.drop_contract('spend_code');
DROP TABLE spend, spend_tag, spend_time, spend_part;
DROP DOMAIN spend_counter;
DROP OWNED BY regress_spend_owner;
DROP ROLE regress_spend_owner, regress_spend_agent;
