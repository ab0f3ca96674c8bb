"""Times vso.matches and vso.parse against a plain scan, and against the peers that are installed.

Arguments choose among the parts: corpus, tools, parse, compile, sources and sizes.
"""

import json
import os
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

import psycopg
from psycopg.sql import quote

DATA = Path(os.environ["VSO_TEST_DATA"])
TOOL_CALL_SCHEMAS = 40
TABLE_BYTES = 2_000_000
PEER_ROWS = 1000

# Each peer's fastest call for a constant schema.
PEERS = {
    "pg_jsonschema": "jsonb_matches_compiled_schema({schema}::jsonb::jsonschema, doc)",
    "is_jsonb_valid": "is_jsonb_valid({schema}, doc)",
}


def best_seconds(db, *queries, rounds=5):
    """Times the queries in turn, so that a busy moment does not fall on one alone."""
    names = [f"timed_{i}" for i in range(len(queries))]
    best = [float("inf")] * len(queries)
    try:
        for name, query in zip(names, queries, strict=True):
            db.execute(f"PREPARE {name} AS {query}")
        for _ in range(rounds + 1):
            for i, name in enumerate(names):
                start = time.perf_counter()
                db.execute(f"EXECUTE {name}")
                best[i] = min(best[i], time.perf_counter() - start)
    finally:
        db.execute("DEALLOCATE ALL")
    return best


def load(db, docs, column_type="jsonb"):
    """Fills the table `docs`, repeating the documents, and gives its number of rows."""
    size = sum(map(len, docs)) + 50 * len(docs)
    copies = max(1, TABLE_BYTES // size)
    db.execute(f"DROP TABLE IF EXISTS docs; CREATE UNLOGGED TABLE docs (doc {column_type})")
    db.execute(
        "INSERT INTO docs SELECT doc"
        f" FROM generate_series(1, %s) n, unnest(%s::{column_type}[]) doc ORDER BY n",
        [copies, docs],
    )
    db.execute("VACUUM (FREEZE) docs")
    return copies * len(docs)


def corpus():
    for folder in sorted((DATA / "corpus").iterdir()):
        docs = (folder / "instances.jsonl").read_text(encoding="utf-8").strip().split("\n")
        yield folder.name, (folder / "schema.json").read_text(encoding="utf-8"), docs


def tool_calls(limit=TOOL_CALL_SCHEMAS):
    with (DATA / "llm-outputs.jsonl").open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    sets = [
        (case["id"], json.dumps(case["schema"]), docs)
        for case in cases
        if case["id"].startswith(("Glaiveai2K", "BFCL"))
        and (docs := [json.dumps(test["data"]) for test in case["tests"] if test["valid"]])
    ]
    return sets[:: max(1, len(sets) // limit)][:limit]


def table(title, header, rows):
    print(f"### {title}\n")
    for row in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print("| " + " | ".join(row) + " |")
    print()


def time_peer(db, call, rows):
    """Nanoseconds a document, or None if the peer refuses the schema."""
    rows = min(rows, PEER_ROWS)
    try:
        query = f"SELECT count({call}) FROM (TABLE docs LIMIT {rows}) docs"
        return best_seconds(db, query, rounds=1)[0] * 1e9 / rows
    except psycopg.DatabaseError:
        return None


def scans(db, title, sets, each):
    available = {name for (name,) in db.execute("SELECT name FROM pg_available_extensions")}
    peers = [peer for peer in PEERS if peer in available]
    for peer in peers:
        db.execute(f"CREATE EXTENSION IF NOT EXISTS {peer}")

    results = {}
    for name, schema, docs in sets:
        rows = load(db, docs)
        matches = f"vso.matches({quote(schema)}, doc, formats => false)"
        assert db.execute(f"SELECT bool_and({matches}) FROM docs").fetchone() == (True,), name
        calls = [matches, "doc::text", "jsonb_typeof(doc)"]
        seconds = best_seconds(db, *(f"SELECT count({call}) FROM docs" for call in calls))
        ours, text, floor = (s * 1e9 / rows for s in seconds)
        others = [time_peer(db, PEERS[peer].format(schema=quote(schema)), rows) for peer in peers]
        results[name] = [ours, text, floor, text / ours, *(t and t / ours for t in others)]

    means = [geometric_mean(filter(None, column)) for column in zip(*results.values(), strict=True)]
    shown = {**(results if each else {}), f"geometric mean of {len(results)}": means}
    table(
        title,
        [
            "schema",
            "vso.matches, ns",
            "doc::text, ns",
            "jsonb_typeof, ns",
            "times as fast as doc::text",
        ]
        + [f"times as fast as {peer}" for peer in peers],
        [
            [
                name,
                *(f"{n:,.0f}" for n in row[:3]),
                *(f"{n:.1f}" if n else "refused" for n in row[3:]),
            ]
            for name, row in shown.items()
        ],
    )


def bench_corpus(db):
    scans(db, "Scanning the corpus, for each document", corpus(), each=True)


def bench_tools(db):
    scans(db, "Scanning tool calls, for each document", tool_calls(), each=False)


def bench_parse(db):
    groups = {
        "corpus": [docs for _, _, docs in corpus()],
        "tool calls": [[doc for _, _, docs in tool_calls() for doc in docs]],
    }
    rows = []
    for name, sets in groups.items():
        times = []
        for docs in sets:
            count = load(db, docs, "text")
            seconds = best_seconds(
                db,
                "SELECT count(p.doc) FROM docs, vso.parse(docs.doc) p",
                "SELECT count(doc::jsonb) FROM docs",
                rounds=2,
            )
            times.append([s * 1e9 / count for s in seconds])
        ours, cast = (geometric_mean(column) for column in zip(*times, strict=True))
        rows.append([name, f"{ours:,.0f}", f"{cast:,.0f}", f"{cast / ours:.2f}"])
    table("Parsing", ["documents", "vso.parse, ns", "cast to jsonb, ns", "times as fast"], rows)


def compile_microseconds(db, schema, copies):
    """Each copy has a comment of its own, so that none is found in the cache."""
    best = float("inf")
    for _ in range(3):
        db.execute("DROP TABLE IF EXISTS schemas; CREATE UNLOGGED TABLE schemas (schema jsonb)")
        db.execute("ALTER TABLE schemas ALTER schema SET STORAGE EXTERNAL")
        db.execute(
            "INSERT INTO schemas SELECT %s::jsonb || jsonb_build_object('$comment', random()::text)"
            " FROM generate_series(1, %s)",
            [schema, copies],
        )
        start = time.perf_counter()
        db.execute("SELECT count(vso.matches(schema, 'null')) FROM schemas")
        best = min(best, time.perf_counter() - start)
    return best * 1e6 / copies


def bench_compile(db):
    tools = [compile_microseconds(db, schema, 200) for _, schema, _ in tool_calls()]
    large = {name: compile_microseconds(db, schema, 3) for name, schema, _ in corpus()}
    slowest = max(large, key=large.get)
    rows = [
        ["tool calls, median", f"{median(tools):,.1f}"],
        ["tool calls, slowest", f"{max(tools):,.1f}"],
        [f"corpus, slowest ({slowest})", f"{large[slowest]:,.0f}"],
    ]
    table("Compiling", ["schema", "µs"], rows)


def bench_sources(db):
    """The same check, with the schema arriving in each way that it can."""
    large = max(corpus(), key=lambda entry: len(entry[1]))
    rows = []
    for name, schema, docs in [tool_calls()[0], large]:
        count = load(db, docs)
        db.execute("DROP TABLE IF EXISTS schemas; CREATE TABLE schemas (schema jsonb)")
        db.execute("INSERT INTO schemas VALUES (%s)", [schema])
        db.execute("""
            CREATE OR REPLACE FUNCTION by_variable(schema jsonb) RETURNS bigint LANGUAGE plpgsql
            SET plan_cache_mode = force_generic_plan
            AS 'BEGIN RETURN (SELECT count(vso.matches(schema, doc, false)) FROM docs); END'""")
        seconds = best_seconds(
            db,
            f"SELECT count(vso.matches({quote(schema)}, doc, false)) FROM docs",
            "SELECT count(vso.matches((TABLE schemas), doc, false)) FROM docs",
            f"SELECT by_variable({quote(schema)})",
        )
        rows.append(
            [f"{name} ({len(schema):,} bytes)", *(f"{s * 1e9 / count:,.0f}" for s in seconds)]
        )
    table(
        "Where the schema comes from",
        ["schema", "constant, ns", "column, ns", "parameter, ns"],
        rows,
    )


def bench_sizes(db):
    def series(aggregate):
        return f"(SELECT {aggregate} FROM generate_series(1, {{n}}) i)"

    cases = [
        (
            "uniqueItems on objects",
            200_000,
            """'{{"uniqueItems": true}}'""",
            series("jsonb_agg(jsonb_build_object('id', i, 'name', 'item ' || i))"),
        ),
        (
            "enum, each value once",
            10_000,
            series(
                "jsonb_build_object('items', jsonb_build_object('enum', jsonb_agg('value ' || i)))"
            ),
            series("jsonb_agg('value ' || i)"),
        ),
        (
            "required properties",
            10_000,
            series(
                """jsonb_build_object('required', jsonb_agg('p' || i),
                   'properties', jsonb_object_agg('p' || i, '{{"type": "integer"}}'::jsonb))"""
            ),
            series("jsonb_object_agg('p' || i, i)"),
        ),
        (
            "objects of 100 bytes",
            160_000,
            """'{{"items": {{"properties": {{"text": {{"pattern": "^x+$"}}}}}}}}'""",
            series("jsonb_agg(jsonb_build_object('text', repeat('x', 87)))"),
        ),
    ]
    rows = []
    for name, size, schema, doc in cases:
        times = []
        for n in (size // 10, size):
            db.execute(
                "DROP TABLE IF EXISTS pair; CREATE UNLOGGED TABLE pair (schema jsonb, doc jsonb)"
            )
            db.execute("ALTER TABLE pair ALTER doc SET STORAGE EXTERNAL")
            db.execute(f"INSERT INTO pair VALUES ({schema}, {doc})".format(n=n))
            query = "SELECT vso.matches(schema, doc) FROM pair"
            assert db.execute(query).fetchone() == (True,), name
            times += best_seconds(db, query, rounds=3)
        rows.append([name, f"{size:,}", *(f"{t * 1e3:.2f}" for t in times)])
    table("Large inputs", ["case", "n", "at n / 10, ms", "at n, ms"], rows)


def main():
    if not DATA.is_dir():
        sys.exit("set VSO_TEST_DATA to the folder of public test data")
    parts = {name[6:]: part for name, part in globals().items() if name.startswith("bench_")}
    with psycopg.connect(autocommit=True, prepare_threshold=None) as db:
        db.execute("SET max_parallel_workers_per_gather = 0; SET jit = off")
        for name in sys.argv[1:] or parts:
            parts[name](db)


if __name__ == "__main__":
    main()
