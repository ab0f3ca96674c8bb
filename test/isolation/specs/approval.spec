# An approval is used once, with or without a key, and a decision does not cross with its use.

setup
{
    DO $$
    BEGIN
        PERFORM vso.register('payout', jsonb_build_object('properties', jsonb_build_object(
            'n', jsonb_build_object('type', 'number'))));
        PERFORM vso.add_rule('payout', 'large', 'doc.n > 500', kind => 'confirm');
        PERFORM vso.configure('payout', require_key => false);
        PERFORM vso.confirm(confirmation, 'bob')
        FROM unnest(ARRAY['k', NULL]) key, vso.admit('payout', jsonb_build_object('n', 900), key);
    END $$;
}
teardown { DO $$BEGIN PERFORM vso.drop_contract('payout'); END$$; }

session a
step a_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_resume { SELECT v.ok FROM vso.confirmations c, vso.resume(c.id) v WHERE c.key = 'k'; }
step a_keyless { SELECT ok FROM vso.admit('payout', jsonb_build_object('n', 900)); }
step a_ask { SELECT failure FROM vso.admit('payout', jsonb_build_object('n', 900), 'new'); }
step a_deny { SELECT vso.deny(id, 'no', 'bob') FROM vso.confirmations WHERE key = 'k'; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_admit { SELECT ok, failure FROM vso.admit('payout', jsonb_build_object('n', 900), 'k'); }
step b_keyless { SELECT ok, failure FROM vso.admit('payout', jsonb_build_object('n', 900)); }
step b_ask { SELECT failure FROM vso.admit('payout', jsonb_build_object('n', 900), 'new'); }
step b_deny { SELECT vso.deny(id, 'no', 'bob') FROM vso.confirmations WHERE key = 'k'; }
step b_commit { COMMIT; }
step states { SELECT key, state FROM vso.confirmations ORDER BY key, state; }

# Used twice with its key.
permutation a_rc b_rc a_resume b_admit a_commit b_commit states
permutation a_rr b_rr a_resume b_admit a_commit b_commit states
permutation a_ser b_ser a_resume b_admit a_commit b_commit states

# Used twice without a key: the second must ask again.
permutation a_rc b_rc a_keyless b_keyless a_commit b_commit states
permutation a_rr b_rr a_keyless b_keyless a_commit b_commit states
permutation a_ser b_ser a_keyless b_keyless a_commit b_commit states

# A rollback gives the approval back.
permutation a_rc b_rc a_resume b_admit a_rollback b_commit states
permutation a_rr b_rr a_resume b_admit a_rollback b_commit states
permutation a_ser b_ser a_resume b_admit a_rollback b_commit states

# Asking at once leaves one request.
permutation a_rc b_rc a_ask b_ask a_commit b_commit states
permutation a_rr b_rr a_ask b_ask a_commit b_commit states
permutation a_ser b_ser a_ask b_ask a_commit b_commit states

# A denial in flight stops the action.
permutation a_rc b_rc a_deny b_admit a_commit b_commit states
permutation a_rr b_rr a_deny b_admit a_commit b_commit states
permutation a_ser b_ser a_deny b_admit a_commit b_commit states

# A denial comes too late for an action in flight.
permutation a_rc b_rc a_resume b_deny a_commit b_commit states
permutation a_rr b_rr a_resume b_deny a_commit b_commit states
permutation a_ser b_ser a_resume b_deny a_commit b_commit states
