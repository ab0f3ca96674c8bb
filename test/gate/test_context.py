"""attach refuses a guard whose context could never satisfy the contract."""

import pytest
from psycopg import errors

RULE = "SELECT vso.add_rule('note', 'r', %s)"


@pytest.mark.parametrize(
    "expr",
    [
        "ctx->>'tenant' = 'a'",
        "doc.n <= (ctx->'tenant'->>'limit')::int",
        "ctx->>'memo' = 'x' AND lower(ctx->>'tenant') IN ('a', 'b')",
        "ctx->>'tenant' = 'a' OR ctx->>'tenant' = 'b'",
    ],
)
def test_a_rule_needs_a_name(shop, expr):
    shop.run(RULE, [expr])
    with pytest.raises(errors.InvalidParameterValue, match='rule "r" .* needs "tenant" in ctx'):
        shop.guard("context_columns => '{memo}'")


def test_a_resource_needs_a_name(shop):
    shop.run("""CREATE TABLE pad (id int PRIMARY KEY);
                SELECT vso.add_resource('note', 'pad', 'pad', $${"id": "(ctx->>'id')::int"}$$)""")
    with pytest.raises(errors.InvalidParameterValue, match='resource "pad" .* needs "id" in ctx'):
        shop.guard()
    shop.run("SELECT vso.attach('t', 'body', 'note', key_column => 'k', context_columns => '{id}')")


@pytest.mark.parametrize(
    "expr",
    [
        "ctx->>'memo' = 'x'",
        "ctx->>'tenant' IS NULL",
        "doc->>'tenant' = 'a' OR doc.n = 1",
        "ctx->>'tenant' = 'a' OR doc.n = 1",
        "coalesce(ctx->>'tenant', 'a') = 'a'",
    ],
)
def test_a_rule_can_do_without(shop, expr):
    shop.run(RULE, [expr])
    shop.guard("context_columns => '{memo}'")
    shop.run("""INSERT INTO t VALUES (1, 'a', '{"n": 1}', 'x')""")
    shop.assert_balanced("a")


def test_the_writers_currency_format_does_not_reach_the_context(shop):
    """Few machines have a locale that writes money another way, so a cast reports the setting."""
    shop.run("""
        CREATE TYPE probe AS ENUM ('p');
        CREATE FUNCTION locale(probe) RETURNS json RETURN to_json(current_setting('lc_monetary'));
        CREATE TYPE price AS (amount money, probe probe);
        CREATE CAST (probe AS json) WITH FUNCTION locale""")
    shop.run("""SELECT vso.add_rule('note', 'plain',
                    $$ctx->'price' = '{"amount": "$1.00", "probe": "C"}'$$)""")
    shop.guard("context_columns => '{price}'", "k text, body jsonb, price price")
    shop.run("""SET lc_monetary = 'POSIX'; INSERT INTO t VALUES ('a', '{"n": 1}', (1, 'p'))""")
    assert shop.column("SELECT k FROM t") == ["a"]


def test_the_context_is_what_to_jsonb_gives(shop):
    values = {
        "integer": "-7",
        "numeric": "1.50",
        "float8": "1e30",
        "real": "NaN",
        "boolean": "t",
        "uuid": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11",
        "date": "2027-01-02",
        "char(3)": "é",
        "jsonb": '{"a": [1.0, null]}',
        "text[]": r'{"a\"\\",NULL}',
        "pair": '(1,"{{1,2},{3,4}}")',
    }
    names = [f"c{i}" for i in range(len(values))]
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(names, values, strict=True))
    shop.run("CREATE TYPE pair AS (n integer, grid integer[])")
    shop.run("SELECT vso.add_rule('note', 'large', 'ctx IS NOT NULL', kind => 'confirm')")
    shop.guard(
        f"mode => 'quarantine', context_columns => '{{{','.join(names)}}}'",
        f"k text, body jsonb, {columns}",
    )
    shop.copy([("a", '{"n": 1}', *values.values())], ", ".join(["k", "body", *names]))
    assert shop.value("SELECT context::text FROM vso.confirmations") == (
        '{"c0": -7, "c1": 1.50, "c2": 1000000000000000000000000000000, "c3": "NaN", "c4": true, '
        '"c5": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "c6": "2027-01-02", "c7": "é  ", '
        r'"c8": {"a": [1.0, null]}, "c9": ["a\"\\", null], '
        '"c10": {"n": 1, "grid": [[1, 2], [3, 4]]}}'
    )
