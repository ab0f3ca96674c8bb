"""Reading an hour of the audit costs the same however much came before it."""

import pytest

# A row every 30 seconds for 35 days, half of them labelled.
HISTORY = """
    INSERT INTO vso_store.audit (id, at, transaction, contract, version, rule_revision, attempt,
                                 key, role, validator_version)
    SELECT gen_random_uuid(), now() - i * interval '30 s' - interval '15 s', '1', c.id, 1, 0, 1,
           'k' || i % 10, 'r', '0'
    FROM vso_store.contract c, generate_series(100000, 0, -1) i;
    INSERT INTO vso_store.label SELECT id, true, true, 'r', at
    FROM vso_store.audit WHERE key < 'k5';
    ANALYZE"""

QUERIES = {
    """SELECT attempts FROM vso.metrics(since => now() - interval '1 hour')
       WHERE contract = 'c'""": 120,
    """SELECT count(*) FROM vso.audit
       WHERE contract = 'c' AND key = 'k1' AND at >= now() - interval '1 hour'""": 12,
}


def rows_read(node):
    """The rows that the plan's scans looked at."""
    own = 0
    if "Relation Name" in node:
        own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
    return own + sum(rows_read(child) for child in node.get("Plans", []))


@pytest.mark.parametrize("role", ["pg_monitor", "none"])
def test_a_window_reads_only_its_own_rows(db, role):
    db.execute("SELECT vso.register('c', '{}')")
    db.execute("SELECT vso.grant('c', 'pg_monitor', 'audit')")
    db.execute("BEGIN")
    db.execute(HISTORY)
    db.execute(f"SET ROLE {role}")
    for query, count in QUERIES.items():
        assert db.execute(query).fetchone() == (count,)
        plan = db.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}").fetchone()[0][0]["Plan"]
        assert 120 <= rows_read(plan) < 1000
