# A quarantined row is written once, whoever else releases it, discards it or sends its key again.

setup
{
    CREATE TABLE keyed (k text, body text);
    CREATE TABLE keyless (body text);
    DO $$
    BEGIN
        PERFORM vso.register('release', jsonb_build_object('type', 'integer'));
        PERFORM vso.attach('keyed', 'body', 'release', 'quarantine', key_column => 'k');
        PERFORM vso.attach('keyless', 'body', 'release', 'quarantine');
        SET LOCAL client_min_messages = warning;
        INSERT INTO keyed VALUES ('a', 'one');
        INSERT INTO keyless VALUES ('one');
    END $$;
    CREATE FUNCTION row_of(t regclass) RETURNS uuid
        RETURN (SELECT id FROM vso.quarantine WHERE relation = t);
}
teardown
{
    DROP TABLE keyed, keyless;
    DROP FUNCTION row_of;
    DO $$BEGIN PERFORM vso.drop_contract('release'); END$$;
}

session a
setup { BEGIN; }
step a_release { SELECT ok FROM vso.release(row_of('keyless'), '1'); }
step a_discard { SELECT vso.discard(row_of('keyless')); }
step a_insert { INSERT INTO keyed VALUES ('a', '1'); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { RESET ALL; }
step b_rr { SET default_transaction_isolation = 'repeatable read'; }
step b_release { SELECT ok FROM vso.release(row_of('keyless'), '2'); }
step b_discard { SELECT vso.discard(row_of('keyless')); }
step b_release_keyed { SELECT failure FROM vso.release(row_of('keyed'), '2'); }
step b_look
{
    SELECT ARRAY(SELECT body FROM keyed) AS keyed, ARRAY(SELECT body FROM keyless) AS keyless,
           ARRAY(SELECT state FROM vso.quarantine WHERE contract = 'release' ORDER BY key) AS states;
}

permutation a_release b_release a_commit b_look
permutation b_rr a_release b_release a_commit b_look
permutation a_release b_release a_rollback b_look
permutation a_discard b_release a_commit b_look
permutation a_release b_discard a_commit b_look
permutation a_insert b_release_keyed a_commit b_look
permutation b_rr a_insert b_release_keyed a_commit b_look
