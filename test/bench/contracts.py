"""Times registering, the first call and the views, with large schemas and with many contracts."""

import json
import time

import psycopg

CONTRACTS = 10_000
PER_TRANSACTION = 1_000
PROPERTIES = [10, 1_000, 50_000]

VIEWS = [
    "SELECT * FROM vso.contracts WHERE contract = 'c5000'",
    "SELECT * FROM vso.versions WHERE contract = 'c5000'",
    "SELECT * FROM vso.changes WHERE contract = 'c5000'",
    "SELECT * FROM vso.contracts",
    "SELECT * FROM vso.versions",
    "SELECT * FROM vso.grants",
    "SELECT * FROM vso.changes",
]


def milliseconds(db: psycopg.Connection, query: str, *arguments: object) -> float:
    start = time.perf_counter()
    db.execute(query.encode(), arguments or None, prepare=False)
    return (time.perf_counter() - start) * 1000


def schema(properties: int, length: int, indent: int | None = None) -> str:
    field = {"type": "string", "description": "One of many fields", "maxLength": length}
    fields = {f"field_{i}": field for i in range(properties)}
    document = {"type": "object", "additionalProperties": False, "properties": fields}
    return json.dumps(document, indent=indent)


def time_large_schemas(db: psycopg.Connection) -> None:
    print("| Properties | kB | New, ms | Again | Reformatted | All widened | First call |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for count in PROPERTIES:
        sources = [schema(count, 10), schema(count, 10), schema(count, 10, 2), schema(count, 20)]
        times = [milliseconds(db, "SELECT vso.register(%s, %s)", f"s{count}", s) for s in sources]
        times.append(milliseconds(db, "SELECT ok FROM vso.validate(%s, '{}')", f"s{count}"))
        cells = " | ".join(f"{ms:.1f}" for ms in times)
        print(f"| {count:,} | {len(sources[0]) / 1000:,.0f} | {cells} |")


def time_many_contracts(db: psycopg.Connection) -> None:
    print(f"\n| With {CONTRACTS:,} contracts | ms |\n|---|--:|")
    for name, call in [
        ("`register`, each", f"vso.register('c' || i, '{schema(10, 10)}')"),
        ("`grant`, each", "vso.grant('c' || i, 'public', 'validate')"),
    ]:
        total = sum(
            milliseconds(
                db, f"SELECT {call} FROM generate_series({i}, {i + PER_TRANSACTION - 1}) i"
            )
            for i in range(0, CONTRACTS, PER_TRANSACTION)
        )
        print(f"| {name} | {total / CONTRACTS:.2f} |")
    db.execute("ANALYZE")

    with psycopg.connect(autocommit=True) as fresh:
        for name, contract in [
            ("a session's first call", "c1"),
            ("another contract's first", "c2"),
        ]:
            ms = milliseconds(fresh, "SELECT ok FROM vso.validate(%s, '{}')", contract)
            print(f"| {name} | {ms:.2f} |")
        for query in VIEWS:
            print(f"| `{query}` | {milliseconds(fresh, query):.1f} |")


def main() -> None:
    with psycopg.connect(autocommit=True) as db:
        db.execute("SELECT vso.register('warm', '{}'), vso.register('warm', 'true')")
        time_large_schemas(db)
        time_many_contracts(db)


if __name__ == "__main__":
    main()
