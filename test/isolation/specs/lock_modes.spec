# Who waits for a resource's lock, in each mode.

setup
{
    CREATE TABLE orders (id integer PRIMARY KEY, note text);
    INSERT INTO orders VALUES (1);
    DO $$
    BEGIN
        PERFORM vso.register(mode, 'true'),
                vso.add_resource(mode, 'ord', 'orders', key => jsonb_build_object('id', '1'), lock => mode)
        FROM unnest(ARRAY['update', 'share', 'none']) mode;
    END $$;
}
teardown
{
    DO $$BEGIN PERFORM vso.drop_contract(mode) FROM unnest(ARRAY['update', 'share', 'none']) mode; END$$;
    DROP TABLE orders;
}

session a
setup { BEGIN; }
step a_update { SELECT ok FROM vso.admit('update', '1'); }
step a_share { SELECT ok FROM vso.admit('share', '1'); }
step a_none { SELECT ok FROM vso.admit('none', '1'); }
step a_commit { COMMIT; }

session b
step b_share { SELECT ok FROM vso.admit('share', '1'); }
step b_none { SELECT ok FROM vso.admit('none', '1'); }
step b_write { UPDATE orders SET note = 'changed'; }

permutation a_update b_none b_share a_commit
permutation a_share b_none b_share b_write a_commit
permutation a_none b_none b_share b_write a_commit
