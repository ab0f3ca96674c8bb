"""Times an hour's window on a small audit and on a large one, and admissions during a prune."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg

SIZES = [50_000, 5_000_000]
ROWS_AN_HOUR = 10_000

# Five contracts share the rows evenly; one row in ten is a rejection, and one in 50 is labelled.
HISTORY = """
    INSERT INTO vso_store.audit (id, at, transaction, contract, version, rule_revision, attempt,
                                 parse_ok, schema_ok, failure, key, role, validator_version)
    SELECT lpad(to_hex(%(rows)s - i), 32, '0')::uuid, now() - i * interval '1 hour' / %(rate)s, '1',
           1 + i %% 5, 1, 0, 1, true, i %% 50 > 4,
           CASE WHEN i %% 50 <= 4 THEN 'schema_violation' END, 'k' || i / 15, 'app', '0'
    FROM generate_series(%(rows)s, 1, -1) i"""
LABELS = """
    INSERT INTO vso_store.label SELECT id, true, true, 'app', at
    FROM vso_store.audit TABLESAMPLE BERNOULLI (2)"""

QUERIES = [
    "SELECT * FROM vso.metrics(since => now() - interval '1 hour') WHERE contract = 'c1'",
    """SELECT * FROM vso.audit
       WHERE contract = 'c1' AND key = 'k100' AND at >= now() - interval '1 hour'""",
]
ADMIT = "SELECT ok FROM vso.admit('c1', '{}', gen_random_uuid()::text)"
PRUNE = "SELECT audit FROM vso.prune('c1', audit_before => now() - interval '1 hour')"


def milliseconds(db: psycopg.Connection, query: str) -> float:
    start = time.perf_counter()
    rows = db.execute(query.encode(), prepare=False).fetchall()
    assert rows, query
    return (time.perf_counter() - start) * 1000


def load(db: psycopg.Connection, rows: int) -> None:
    db.execute("DROP EXTENSION vso CASCADE; CREATE EXTENSION vso")
    db.execute("SELECT vso.register('c' || i, '{}') FROM generate_series(1, 5) i")
    db.execute(HISTORY, {"rows": rows, "rate": ROWS_AN_HOUR})
    db.execute(LABELS)
    db.execute("VACUUM ANALYZE")


def prune_while_admitting(db: psycopg.Connection) -> tuple[float, float]:
    """How long the prune took, and the slowest admission meanwhile."""
    with psycopg.connect(autocommit=True) as pruner, ThreadPoolExecutor() as pool:
        admissions = [milliseconds(db, ADMIT)]
        prune = pool.submit(milliseconds, pruner, PRUNE)
        while not prune.done():
            admissions.append(milliseconds(db, ADMIT))
        return prune.result(), max(admissions)


def main() -> None:
    print(f"Milliseconds, with {ROWS_AN_HOUR:,} audit rows an hour among five contracts.\n")
    print(
        "| Audit rows | One contract's metrics, last hour | One key's attempts, last hour "
        "| Pruning one contract | Slowest admission meanwhile |"
    )
    print("|--:|--:|--:|--:|--:|")
    with psycopg.connect(autocommit=True) as db:
        for rows in SIZES:
            load(db, rows)
            times = [statistics.median(milliseconds(db, q) for _ in range(15)) for q in QUERIES]
            times += prune_while_admitting(db)
            print(f"| {rows:,} | " + " | ".join(f"{t:,.1f}" for t in times) + " |")


if __name__ == "__main__":
    main()
