"""A virtual generated column is refused, and never read as NULL."""

import psycopg
import pytest


@pytest.mark.parametrize(
    "call",
    [
        "add_rule('c', 'unset', 'r.doubled IS NULL')",
        """add_resource('c', 'r', 't', key => '{"id": "1", "doubled": "2"}')""",
        """add_resource('c', 'r', 't', key => '{"id": "1"}', version_column => 'doubled',
                        expected => '2', advance => false)""",
    ],
)
@pytest.mark.since(18)
def test_it_is_refused(db, call):
    db.execute("""
        CREATE TABLE t (id integer PRIMARY KEY, doubled integer GENERATED ALWAYS AS (id * 2));
        SELECT vso.register('c', '{}');
        SELECT vso.add_resource('c', 'r', 't', key => '{"id": "1"}')""")
    with pytest.raises(psycopg.Error, match='"doubled" of relation "t" is virtual'):
        db.execute(f"SELECT vso.{call}")
