# Rules see what a concurrent transaction committed while they waited for the row.

setup
{
    CREATE TABLE orders (id integer PRIMARY KEY, total numeric, refunded numeric);
    CREATE TABLE refunds (k text, payload jsonb);
    INSERT INTO orders VALUES (1, 100, 0);
    DO $$
    BEGIN
        PERFORM vso.register(name, jsonb_build_object('properties', jsonb_build_object(
            'amount', jsonb_build_object('type', 'number')))),
                vso.add_resource(name, 'ord', 'orders', key => jsonb_build_object('id', '1')),
                vso.add_rule(name, 'balance', rule)
        FROM (VALUES ('by_column', 'doc.amount <= ord.total - ord.refunded'),
                     ('by_sum', 'doc.amount <= ord.total -
                                 (SELECT coalesce(sum((r.payload->''amount'')::numeric), 0) FROM refunds r)')
             ) t (name, rule);
        PERFORM vso.attach('refunds', 'payload', 'by_sum', key_column => 'k');
    END $$;
}
teardown
{
    DO $$
    BEGIN
        PERFORM vso.detach('refunds', 'payload'), vso.drop_contract('by_column'), vso.drop_contract('by_sum');
    END $$;
    DROP TABLE orders, refunds;
}

session a
step a_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_refund { UPDATE orders SET refunded = refunded + 60 FROM vso.admit('by_column', jsonb_build_object('amount', 60), 'a') WHERE ok; }
step a_insert { INSERT INTO refunds VALUES ('a', jsonb_build_object('amount', 60)); }
step a_delete { DELETE FROM orders; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_admit { SELECT ok, failure FROM vso.admit('by_column', jsonb_build_object('amount', 60), 'b'); }
step b_sum { SELECT ok, failure FROM vso.admit('by_sum', jsonb_build_object('amount', 60), 'b'); }
step b_insert_rest { INSERT INTO refunds VALUES ('b', jsonb_build_object('amount', 40)); }
step b_commit { COMMIT; }
step total { SELECT sum((payload->'amount')::numeric) FROM refunds; }

# The balance is in the row.
permutation a_rc b_rc a_refund b_admit a_commit b_commit
permutation a_rr b_rr a_refund b_admit a_commit b_commit
permutation a_ser b_ser a_refund b_admit a_commit b_commit

# The first refund is rolled back.
permutation a_rc b_rc a_refund b_admit a_rollback b_commit
permutation a_rr b_rr a_refund b_admit a_rollback b_commit
permutation a_ser b_ser a_refund b_admit a_rollback b_commit

# The balance is a sum over rows that the second's snapshot lacks.
permutation a_rc b_rc a_insert b_sum a_commit b_commit
permutation a_rr b_rr a_insert b_sum a_commit b_commit
permutation a_ser b_ser a_insert b_sum a_commit b_commit

# What is left can still be refunded.
permutation a_rc b_rc a_insert b_insert_rest a_commit b_commit total
permutation a_rr b_rr a_insert b_insert_rest a_commit b_commit total
permutation a_ser b_ser a_insert b_insert_rest a_commit b_commit total

# The row is deleted meanwhile.
permutation a_rc b_rc a_delete b_admit a_commit b_commit
permutation a_rr b_rr a_delete b_admit a_commit b_commit
permutation a_ser b_ser a_delete b_admit a_commit b_commit
