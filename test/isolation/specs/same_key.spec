# Two callers with one key.  The second waits, and learns what became of the first.

setup
{
    CREATE TABLE orders (id integer PRIMARY KEY, version integer);
    INSERT INTO orders VALUES (1, 1);
    DO $$
    BEGIN
        PERFORM vso.register(name, jsonb_build_object('properties', jsonb_build_object(
            'n', jsonb_build_object('type', 'integer'))))
        FROM unnest(ARRAY['plain', 'locking']) name;
        PERFORM vso.add_resource('locking', 'ord', 'orders', key => jsonb_build_object('id', '1'),
                                 version_column => 'version', expected => 'doc.n');
        PERFORM vso.admit('plain', jsonb_build_object(), 'old');
    END $$;
}
teardown
{
    DO $$BEGIN PERFORM vso.drop_contract('plain'), vso.drop_contract('locking'); END$$;
    DROP TABLE orders;
}

session a
step a_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_admit { SELECT ok, vso.record_result('plain', 'k', '"first"') FROM vso.admit('plain', jsonb_build_object('n', 1), 'k'); }
step a_locking { SELECT ok FROM vso.admit('locking', jsonb_build_object('n', 1), 'k'); }
step a_record { SELECT vso.record_result('plain', 'old', '1'); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_replay { SELECT ok, failure, result FROM vso.admit('plain', jsonb_build_object('n', 1), 'k'); }
step b_other_document { SELECT ok, failure, result FROM vso.admit('plain', jsonb_build_object('n', 2), 'k'); }
step b_other_key { SELECT ok, failure FROM vso.admit('plain', jsonb_build_object('n', 1), 'other'); }
step b_locking { SELECT ok, failure FROM vso.admit('locking', jsonb_build_object('n', 1), 'k'); }
step b_record { SELECT vso.record_result('plain', 'old', '2'); }
step b_commit { COMMIT; }
step version { SELECT version FROM orders; }

# The first commits: duplicate, with its result.
permutation a_rc b_rc a_admit b_replay a_commit b_commit
permutation a_rr b_rr a_admit b_replay a_commit b_commit
permutation a_ser b_ser a_admit b_replay a_commit b_commit

# The first rolls back: the second is admitted.
permutation a_rc b_rc a_admit b_replay a_rollback b_commit
permutation a_rr b_rr a_admit b_replay a_rollback b_commit
permutation a_ser b_ser a_admit b_replay a_rollback b_commit

# Another document is a conflict.
permutation a_rc b_rc a_admit b_other_document a_commit b_commit
permutation a_rr b_rr a_admit b_other_document a_commit b_commit
permutation a_ser b_ser a_admit b_other_document a_commit b_commit

# Another key neither waits nor fails to serialize.
permutation a_rc b_rc a_admit b_other_key a_commit b_commit
permutation a_rr b_rr a_admit b_other_key a_commit b_commit
permutation a_ser b_ser a_admit b_other_key a_commit b_commit

# A replay that waited for the row is a duplicate, and not stale.
permutation a_rc b_rc a_locking b_locking a_commit b_commit version
permutation a_rr b_rr a_locking b_locking a_commit b_commit version
permutation a_ser b_ser a_locking b_locking a_commit b_commit version

# After a rollback it is admitted, and the version moves once.
permutation a_rc b_rc a_locking b_locking a_rollback b_commit version
permutation a_rr b_rr a_locking b_locking a_rollback b_commit version
permutation a_ser b_ser a_locking b_locking a_rollback b_commit version

# Only one of two results is recorded.
permutation a_rc b_rc a_record b_record a_commit b_commit
permutation a_rr b_rr a_record b_record a_commit b_commit
permutation a_ser b_ser a_record b_record a_commit b_commit
