# Two keys on one version of a row, for each way in which a version is spent.

setup
{
    CREATE TABLE orders (id integer PRIMARY KEY, version integer, note text);
    CREATE TABLE lines (order_id integer REFERENCES orders);
    INSERT INTO orders VALUES (1, 1);
    DO $$
    BEGIN
        PERFORM vso.register(name, jsonb_build_object('properties', jsonb_build_object(
            'v', jsonb_build_object('type', 'integer')))),
                vso.add_resource(name, 'ord', 'orders', key => jsonb_build_object('id', '1'), version_column => 'version',
                                 expected => 'doc.v', lock => lock, advance => advance)
        FROM (VALUES ('usual', 'update', true), ('unlocked', 'none', true),
                     ('shared', 'share', false)) t (name, lock, advance);
    END $$;
}
teardown
{
    DO $$BEGIN PERFORM vso.drop_contract(c) FROM unnest(ARRAY['usual', 'unlocked', 'shared']) c; END$$;
    DROP TABLE orders, lines;
}

session a
step a_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_usual { SELECT ok FROM vso.admit('usual', jsonb_build_object('v', 1), 'a'); }
step a_unlocked { SELECT ok FROM vso.admit('unlocked', jsonb_build_object('v', 1), 'a'); }
step a_shared { SELECT ok FROM vso.admit('shared', jsonb_build_object('v', 1), 'a'); }
step a_update { UPDATE orders SET version = 2 WHERE version = 1; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_snapshot { SELECT 1; }
step b_usual { SELECT ok, failure FROM vso.admit('usual', jsonb_build_object('v', 1), 'b'); }
step b_unlocked { SELECT ok, failure FROM vso.admit('unlocked', jsonb_build_object('v', 1), 'b'); }
step b_shared { SELECT ok, failure FROM vso.admit('shared', jsonb_build_object('v', 1), 'b'); }
step b_next { SELECT ok, failure FROM vso.admit('usual', jsonb_build_object('v', 2), 'b'); }
step b_validate { SELECT ok FROM vso.validate('usual', jsonb_build_object('v', 1)); }
step b_reference { INSERT INTO lines VALUES (1); }
step b_note { UPDATE orders SET note = 'changed'; }
step b_commit { COMMIT; }
step version { SELECT version FROM orders; }

# The second is stale whether vso or the application advances the version.
permutation a_rc b_rc a_usual b_usual a_commit b_commit version
permutation a_rr b_rr a_usual b_usual a_commit b_commit version
permutation a_ser b_ser a_usual b_usual a_commit b_commit version

# The application advances it.
permutation a_rc b_rc a_usual a_update b_usual a_commit b_commit version
permutation a_rr b_rr a_usual a_update b_usual a_commit b_commit version
permutation a_ser b_ser a_usual a_update b_usual a_commit b_commit version

# A rollback gives the version back.
permutation a_rc b_rc a_usual b_usual a_rollback b_commit version
permutation a_rr b_rr a_usual b_usual a_rollback b_commit version
permutation a_ser b_ser a_usual b_usual a_rollback b_commit version

# Without a lock.
permutation a_rc b_rc a_unlocked b_unlocked a_commit b_commit version
permutation a_rr b_rr a_unlocked b_unlocked a_commit b_commit version
permutation a_ser b_ser a_unlocked b_unlocked a_commit b_commit version

# With a shared lock and no advance.
permutation a_rc b_rc a_shared b_shared a_commit b_commit version
permutation a_rr b_rr a_shared b_shared a_commit b_commit version
permutation a_ser b_ser a_shared b_shared a_commit b_commit version

# Contracts that treat the row differently still share its version.
permutation a_rc b_rc a_usual b_unlocked a_commit b_commit version
permutation a_rr b_rr a_usual b_unlocked a_commit b_commit version
permutation a_ser b_ser a_usual b_unlocked a_commit b_commit version

# So do those that do not advance it.
permutation a_rc b_rc a_shared b_unlocked a_commit b_commit version
permutation a_rr b_rr a_shared b_unlocked a_commit b_commit version
permutation a_ser b_ser a_shared b_unlocked a_commit b_commit version

# A version newer than the snapshot cannot be spent: the application's UPDATE would miss it.
permutation b_rc b_snapshot a_usual b_next b_commit version
permutation b_rr b_snapshot a_usual b_next b_commit version
permutation b_ser b_snapshot a_usual b_next b_commit version

# Neither validate nor a foreign key's check waits for the lock.
permutation a_rc b_rc a_usual b_validate b_reference b_commit a_commit version
permutation a_rr b_rr a_usual b_validate b_reference b_commit a_commit version
permutation a_ser b_ser a_usual b_validate b_reference b_commit a_commit version

# An unlocked row is advanced as another transaction left it.
permutation a_rc b_rc a_unlocked b_note a_commit b_commit version
permutation a_rr b_rr a_unlocked b_note a_commit b_commit version
permutation a_ser b_ser a_unlocked b_note a_commit b_commit version
