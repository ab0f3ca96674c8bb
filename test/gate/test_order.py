"""A taken key outranks every check that comes after it, however the pipeline gets there."""

import pytest

ADMIT = """SELECT failure, gates->>'semantic', warnings, confirmation FROM vso.admit(
           'note', jsonb_build_object('n', %s::int), 'k', jsonb_build_object('v', %s::int))"""


@pytest.mark.parametrize(
    ("n", "version", "failure"),
    [
        (1, 1, "duplicate"),
        (1, 2, "duplicate"),
        (2, 1, "key_conflict"),
        (2, 2, "key_conflict"),
        (100, 2, "key_conflict"),
        (1000, 2, "key_conflict"),
    ],
)
def test_key_comes_before_versions_rules_and_approval(shop, n, version, failure):
    shop.run("""CREATE TABLE pad AS SELECT 1 AS id, 1 AS v; ALTER TABLE pad ADD PRIMARY KEY (id);
                SELECT vso.add_rule('note', 'odd', 'doc.n < 0', severity => 'warning');
                SELECT vso.add_resource('note', 'pad', 'pad', key => '{"id": "1"}',
                    version_column => 'v', expected => $$(ctx->>'v')::int$$)""")
    assert shop.rows(ADMIT, [1, 1])[0][:2] == (None, "pass")
    assert shop.rows(ADMIT, [n, version]) == [(failure, "not_run", [], None)]
    assert shop.value("SELECT v FROM pad") == 2
    assert shop.value("SELECT count(*) FROM vso.confirmations") == 0
