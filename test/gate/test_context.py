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
