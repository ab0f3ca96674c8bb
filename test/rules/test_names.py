"""Resources and expressions as people name and save them."""

import pytest
from psycopg import errors


@pytest.fixture
def judge(db):
    """Gives the failure under one rule, with resources of these names for rows 1, 2 and so on."""
    db.execute("CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1), (2)")
    db.execute("SELECT vso.register('pay', '{}')")

    def failure(names, expr):
        for row, name in enumerate(names, 1):
            key = f'{{"id": "{row}"}}'
            db.execute("SELECT vso.add_resource('pay', %s, 'orders', %s)", [name, key])
        db.execute("SELECT vso.add_rule('pay', 'r', %s)", [expr])
        return db.execute("SELECT failure FROM vso.admit('pay', '{}')").fetchone()[0]

    return failure


@pytest.mark.parametrize(
    ("names", "expr"),
    [
        (["myOrder"], 'myOrder.id = 1 AND "myOrder".id = 1 AND myorder.id = 1'),
        (["order", "My Order"], '"order".id = 1 AND "My Order".id = 2'),
        (["Größe", "注文"], "Größe.id = 1 AND 注文.id = 2"),
        (["ord", "Ord"], "ord.id = 1 AND Ord.id = 2"),
        (["ord"], "\ufefford.id = 1 -- first\r\nAND true -- last\r\n"),
    ],
)
def test_a_rule_finds_its_resources(judge, names, expr):
    assert judge(names, expr) is None


def test_a_name_that_could_be_either_is_refused(judge):
    with pytest.raises(errors.AmbiguousColumn, match="ord, Ord"):
        judge(["ord", "Ord"], "ORD.id = 1")
