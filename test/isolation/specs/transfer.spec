# A transfer from 1 to 2 beside one from 2 to 1.  Both queue behind a lock on one account.  If each
# locked its payer first, they would deadlock when it is released.

setup
{
    CREATE TABLE accounts (id integer PRIMARY KEY, balance numeric);
    INSERT INTO accounts VALUES (1, 100), (2, 100);
    DO $$
    BEGIN
        PERFORM vso.register('transfer', jsonb_build_object('properties', jsonb_build_object(
            'payer', jsonb_build_object('type', 'integer'), 'payee', jsonb_build_object('type', 'integer'))));
        PERFORM vso.add_resource('transfer', 'a_payer', 'accounts', key => jsonb_build_object('id', 'doc.payer'));
        PERFORM vso.add_resource('transfer', 'b_payee', 'accounts', key => jsonb_build_object('id', 'doc.payee'));
        PERFORM vso.add_rule('transfer', 'funds', 'a_payer.balance > 0');
    END $$;
}
teardown
{
    DO $$BEGIN PERFORM vso.drop_contract('transfer'); END$$;
    DROP TABLE accounts;
}

session a
step a_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_transfer { SELECT ok FROM vso.admit('transfer', jsonb_build_object('payer', 1, 'payee', 2), 'a'); }
step a_commit { COMMIT; }

session b
step b_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_transfer { SELECT ok FROM vso.admit('transfer', jsonb_build_object('payer', 2, 'payee', 1), 'b'); }
step b_commit { COMMIT; }

session c
step hold_1 { BEGIN; SELECT id FROM accounts WHERE id = 1 FOR UPDATE; }
step hold_2 { BEGIN; SELECT id FROM accounts WHERE id = 2 FOR UPDATE; }
step let_go { COMMIT; }

# The lower account is held.
permutation hold_1 a_rc b_rc a_transfer b_transfer let_go a_commit b_commit
permutation hold_1 a_rr b_rr a_transfer b_transfer let_go a_commit b_commit
permutation hold_1 a_ser b_ser a_transfer b_transfer let_go a_commit b_commit

# The higher one is.
permutation hold_2 a_rc b_rc b_transfer a_transfer let_go b_commit a_commit
permutation hold_2 a_rr b_rr b_transfer a_transfer let_go b_commit a_commit
permutation hold_2 a_ser b_ser b_transfer a_transfer let_go b_commit a_commit
