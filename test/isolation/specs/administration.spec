# A change to a contract reaches a running transaction when it commits, and not before.

setup
{
    CREATE ROLE regress_isolation_agent;
    DO $$
    BEGIN
        PERFORM vso.register('changing', jsonb_build_object('properties', jsonb_build_object(
            'n', jsonb_build_object('type', 'number'))));
        PERFORM vso.add_rule('changing', 'small', 'doc.n < 10');
        PERFORM vso.grant('changing', 'regress_isolation_agent', 'admit');
    END $$;
}
teardown
{
    DO $$BEGIN PERFORM vso.drop_contract('changing'); END$$;
    DROP ROLE regress_isolation_agent;
}

session a
setup { SET ROLE regress_isolation_agent; }
step a_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_admit { SELECT ok, failure FROM vso.admit('changing', jsonb_build_object('n', 5)); }
step a_commit { COMMIT; }
teardown { RESET ROLE; }

session b
setup { BEGIN; }
step b_revoke { SELECT vso.revoke('changing', 'regress_isolation_agent', 'admit'); }
step b_tighten { DO $$BEGIN PERFORM vso.add_rule('changing', 'small', 'doc.n < 5'); END$$; }
step b_commit { COMMIT; }
step b_rollback { ROLLBACK; }

# A grant is revoked.
permutation a_rc a_admit b_revoke a_admit b_commit a_admit a_commit
permutation a_rr a_admit b_revoke a_admit b_commit a_admit a_commit
permutation a_ser a_admit b_revoke a_admit b_commit a_admit a_commit

# A rule is changed.
permutation a_rc a_admit b_tighten a_admit b_commit a_admit a_commit
permutation a_rr a_admit b_tighten a_admit b_commit a_admit a_commit
permutation a_ser a_admit b_tighten a_admit b_commit a_admit a_commit

# A change that is rolled back never shows.
permutation a_rc a_admit b_tighten b_revoke b_rollback a_admit a_commit
permutation a_rr a_admit b_tighten b_revoke b_rollback a_admit a_commit
permutation a_ser a_admit b_tighten b_revoke b_rollback a_admit a_commit
