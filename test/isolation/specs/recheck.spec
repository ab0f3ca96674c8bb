# Writes that meet a row which another transaction is changing.  PostgreSQL then evaluates parts of
# the statement again, and none of that may admit a document twice.

setup
{
    DO $$BEGIN PERFORM vso.register('recheck', jsonb_build_object('required', ARRAY['n'])); END$$;
    CREATE FUNCTION doc(n integer) RETURNS jsonb RETURN jsonb_build_object('n', n);
    CREATE TABLE jobs (id integer PRIMARY KEY, owner text, result jsonb);
    INSERT INTO jobs VALUES (1, 'ada');
    CREATE TABLE inbox (id integer, k text, body jsonb, memo text) PARTITION BY LIST (id);
    CREATE TABLE inbox_1 PARTITION OF inbox FOR VALUES IN (1);
    CREATE TABLE inbox_2 PARTITION OF inbox DEFAULT;
    -- This index comes first, and holds a row up between the table and the primary key.
    CREATE FUNCTION pause(k text) RETURNS text LANGUAGE plpgsql IMMUTABLE
        AS $$ BEGIN PERFORM pg_advisory_xact_lock(1) WHERE k = 'slow'; RETURN k; END $$;
    CREATE INDEX ON inbox (pause(k));
    ALTER TABLE inbox ADD PRIMARY KEY (id);
    INSERT INTO inbox VALUES (1, 'old', doc(0));
    DO $$BEGIN PERFORM vso.attach('inbox', 'body', 'recheck', 'quarantine', key_column => 'k'); END$$;
    CREATE TABLE start AS SELECT now() AS began;
    CREATE VIEW books AS
    SELECT (SELECT string_agg(key, ' ' ORDER BY key) FROM vso.keys WHERE contract = 'recheck') AS keys,
           (SELECT string_agg(concat(key, '=', coalesce(failure, 'ok')), ' ' ORDER BY at)
            FROM vso.audit WHERE contract = 'recheck' AND at > (SELECT began FROM start)) AS audit,
           (SELECT string_agg(concat_ws(' ', id, k, body, memo), ', ' ORDER BY id) FROM inbox) AS inbox,
           (SELECT concat_ws(' ', owner, result) FROM jobs) AS job;
}

teardown
{
    DROP VIEW books;
    DROP TABLE jobs, inbox, start;
    DROP FUNCTION doc, pause;
    DO $$BEGIN PERFORM vso.drop_contract('recheck'); END$$;
}

session first
setup { BEGIN; }
step touch_job { UPDATE jobs SET owner = 'bo'; }
step touch { UPDATE inbox SET memo = 'first'; }
step change { UPDATE inbox SET k = 'a', body = doc(1); }
step remove { DELETE FROM inbox; }
step add { INSERT INTO inbox VALUES (2, 'a', doc(1)); }
step hold { SELECT FROM pg_advisory_xact_lock(1); }
step commit { COMMIT; }

session second
step enforce { UPDATE jobs SET result = vso.enforce('recheck', doc(2), key => 'b'); }
step enforce_keyless { UPDATE jobs SET result = vso.enforce('recheck', doc(2)); }
step admit { UPDATE jobs SET result = (SELECT doc FROM vso.admit('recheck', doc(2), key => 'b' || id)); }
step admit_in_from { UPDATE jobs SET result = v.doc FROM vso.admit('recheck', doc(2), key => 'b') v; }
step enforce_on_row { UPDATE jobs SET result = vso.enforce('recheck', doc(2), 'b', jsonb_build_object('owner', owner)); }
step enforce_keyless_on_row { UPDATE jobs SET result = vso.enforce('recheck', jsonb_build_object('n', owner)); }
step update { UPDATE inbox SET k = 'b', body = body || jsonb_build_object('m', 2); }
step move { UPDATE inbox SET id = 2, k = 'b', body = body || jsonb_build_object('m', 2); }
step merge
{
    MERGE INTO inbox USING (VALUES (1)) s (id) ON inbox.id = s.id
    WHEN MATCHED THEN UPDATE SET k = 'b', body = body || jsonb_build_object('m', 2)
    WHEN NOT MATCHED THEN INSERT VALUES (3, 'b', doc(2));
}
step upsert
{
    INSERT INTO inbox VALUES (1, 'b', doc(2)), (2, 'c', doc(3))
    ON CONFLICT (id) DO UPDATE SET k = excluded.k, body = excluded.body;
}
step slow_upsert
{
    INSERT INTO inbox VALUES (2, 'slow', doc(2))
    ON CONFLICT (id) DO UPDATE SET k = excluded.k, body = excluded.body;
}
step replay { INSERT INTO inbox VALUES (2, 'a', doc(1)) ON CONFLICT DO NOTHING; }
step books { TABLE books; }

permutation touch_job enforce commit books
permutation touch_job enforce_keyless commit books
permutation touch_job admit commit books
permutation touch_job admit_in_from commit books
permutation touch_job enforce_on_row commit books
permutation touch_job enforce_keyless_on_row commit books

permutation change update commit books
permutation remove update commit books
permutation touch move commit books
permutation change merge commit books
permutation remove merge commit books
permutation change upsert commit books
permutation remove upsert commit books
permutation add upsert commit books
permutation hold slow_upsert add commit books
permutation add replay commit books
