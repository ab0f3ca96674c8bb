"""Guarded writes beside a hand-written trigger: python test/bench/writes.py [section...]

Each measurement has a new database. Rivals take turns, and each figure is the median of its rounds.
"""

import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]

HERE = Path(__file__).resolve().parent
CHART = HERE.parent.parent / "build" / "writes.svg"
ROWS = 200_000
ROUNDS = int(os.environ.get("VSO_BENCH_ROUNDS", "3"))

ATTACH = """SELECT vso.attach('requests', 'payload', 'refund', '{}', key_column => 'request_id',
                              context_columns => '{{customer}}')"""
GUARDS = {"vso": ATTACH.format("reject"), "PL/pgSQL": (HERE / "writes/by_hand.sql").read_text()}

TOOL = {
    "type": "object",
    "additionalProperties": False,
    "required": ["city", "nights", "guests", "rate"],
    "properties": {
        "city": {"type": "string", "minLength": 1},
        "nights": {"type": "integer", "minimum": 1},
        "guests": {"type": "integer", "maximum": 8},
        "rate": {"type": "number"},
        "room": {"enum": ["single", "double", "suite"]},
    },
}
BOOKINGS = f"""
    SELECT vso.register('book', '{json.dumps(TOOL)}');
    SELECT vso.add_rule('book', 'budget', 'doc.nights * doc.rate <= 5000');
    SELECT vso.add_rule('book', 'fits', $$doc.room <> 'single' OR doc.guests = 1$$);
    CREATE TABLE calls AS SELECT i AS id, doc, doc::text AS source
    FROM generate_series(1, {ROWS}) i, jsonb_build_object(
        'city', 'City ' || i % 997, 'nights', 1 + i % 9,
        'guests', 1 + i % 4, 'rate', 80.5 + i % 200, 'room', 'double') AS doc"""

speedups: dict[str, float] = {}


@contextmanager
def database(*setup: str) -> Iterator[Connection]:
    with psycopg.connect(autocommit=True) as admin:
        admin.execute("DROP DATABASE IF EXISTS bench (FORCE)")
        admin.execute("CREATE DATABASE bench")
    with psycopg.connect(dbname="bench", autocommit=True) as db:
        for sql in ("CREATE EXTENSION vso", *setup):
            db.execute(sql.encode())
        db.execute("VACUUM ANALYZE")
        db.execute("CHECKPOINT")
    with psycopg.connect(dbname="bench", autocommit=True) as db:
        db.execute("SET max_parallel_workers_per_gather = 0; SET jit = off")
        yield db


def shop(count: int, payload: str = "refund(i)") -> str:
    """Orders, and in table `incoming` one request for each."""
    return f"""{(HERE / "writes/shop.sql").read_text()};
        INSERT INTO orders SELECT i, 'c' || i % 1000, 'USD', 100 FROM generate_series(1, {count}) i;
        CREATE TABLE incoming AS SELECT 'r' || i AS request_id, 'c' || i % 1000 AS customer,
                                        {payload} AS payload FROM generate_series(1, {count}) i"""


def value(db: Connection, sql: str) -> Any:
    return db.execute(sql.encode()).fetchall()[0][0]


def micros(db: Connection, sql: str, count: int = ROWS) -> float:
    """Microseconds for each row, commit included."""
    start = time.perf_counter()
    db.execute(sql.encode())
    return (time.perf_counter() - start) * 1e6 / count


def medians(**rivals: Callable[[], float]) -> list[float]:
    rounds = [[measure() for measure in rivals.values()] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def memory_mb(db: Connection, field: str) -> float:
    status = Path(f"/proc/{db.info.backend_pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|---{'|--:' * (len(columns) - 1)}|")


def row(name: str, *cells: float | str) -> None:
    shown = [c if isinstance(c, str) else f"{c:,.{0 if c >= 1000 else 2}f}" for c in cells]
    print(f"| {name} | {' | '.join(shown)} |", flush=True)


def load(guard: str, by_copy: bool, count: int = ROWS) -> tuple[float, float]:
    """Microseconds a row, and the backend's peak memory in MB less the shared buffers."""
    with database(shop(count), guard) as db:
        sql = "INSERT INTO requests TABLE incoming"
        if by_copy:
            file = f"{os.environ['PGHOST']}/incoming.txt"
            db.execute(f"COPY incoming TO '{file}'".encode())
            sql = f"COPY requests FROM '{file}'"
        each = micros(db, sql, count)
        peak = memory_mb(db, "VmHWM") - memory_mb(db, "RssShmem")
        assert value(db, "SELECT count(*) FROM orders WHERE version = 2") == count
        return each, peak


def load_time(guard: str, by_copy: bool) -> float:
    return load(guard, by_copy)[0]


def bulk() -> None:
    heading(f"{ROWS:,} refunds in one statement, µs a row", "", "vso", "PL/pgSQL", "ratio")
    for name, by_copy in (("INSERT", False), ("COPY", True)):
        ours, theirs = medians(
            ours=partial(load_time, GUARDS["vso"], by_copy),
            theirs=partial(load_time, GUARDS["PL/pgSQL"], by_copy),
        )
        speedups[f"bulk {name}"] = theirs / ours
        row(name, ours, theirs, theirs / ours)


def pgbench(guard: str, statement: str, clients: int, count: int = 32_000) -> float:
    script = rf"""\set n :n + 1
                  \set id :n * {clients} + :client_id + 1
                  \set c :id % 1000
                  {statement}"""
    with database(shop(count), guard) as db, tempfile.NamedTemporaryFile("w") as file:
        file.write(script)
        file.flush()
        options = f"-n -M prepared -D n=-1 -c {clients} -t {count // clients} -f {file.name} bench"
        report = subprocess.run(
            ["pgbench", *options.split()],
            env={**os.environ, "PGOPTIONS": "-c synchronous_commit=off"},
            check=True,
            capture_output=True,
            text=True,
        ).stdout
        assert value(db, "SELECT count(*) FROM orders WHERE version = 2") == count
    return float(re.findall(r"tps = ([\d.]+)", report)[0])


def transactions() -> None:
    insert = "INSERT INTO requests VALUES ('r' || :id::bigint, 'c' || :c::int, refund(:id))"
    admit = """SELECT ok FROM vso.admit('refund', refund(:id), 'r' || :id::bigint,
                                        jsonb_build_object('customer', 'c' || :c::int))"""
    heading("One refund a transaction, transactions a second", "", "vso", "PL/pgSQL", "ratio")
    for clients in (1, 8):
        guarded, admitted, theirs = medians(
            guarded=partial(pgbench, GUARDS["vso"], insert, clients),
            admitted=partial(pgbench, "", admit, clients),
            theirs=partial(pgbench, GUARDS["PL/pgSQL"], insert, clients),
        )
        for name, ours in (("guarded row", guarded), ("admit", admitted)):
            label = f"{name}, {clients} client{'s' * (clients > 1)}"
            speedups[label] = ours / theirs
            row(label, ours, theirs, ours / theirs)


def documents() -> None:
    heading("A schema and two rules on doc, µs a row", "", "with vso", "without", "cost")
    with database(BOOKINGS) as db:
        for column, kind in (("doc", "jsonb"), ("source", "text")):
            query = f"SELECT count(*) FILTER (WHERE ok) FROM calls, vso.validate('book', {column})"
            assert value(db, query) == ROWS
            ours, scan = medians(
                ours=partial(micros, db, query),
                scan=partial(micros, db, f"SELECT count({column}) FROM calls"),
            )
            row(f"validate {kind}, in a lateral join", ours, scan, f"+{ours - scan:.2f}")

    def insert(guard: str) -> float:
        with database(BOOKINGS, "CREATE TABLE kept (id int PRIMARY KEY, doc jsonb)", guard) as db:
            return micros(db, "INSERT INTO kept SELECT id, doc FROM calls")

    ours, plain = medians(
        ours=lambda: insert("SELECT vso.attach('kept', 'doc', 'book')"), plain=lambda: insert("")
    )
    row("INSERT into a table with a primary key", ours, plain, f"{ours / plain:.2f} times")


def rejections() -> None:
    count = ROWS // 4
    admit = """SELECT count(ok), count(feedback) FROM incoming,
               vso.admit('refund', payload, request_id, jsonb_build_object('customer', customer))"""

    def timed(payload: str, sql: str) -> float:
        with database(shop(count, payload), ATTACH.format("quarantine")) as db:
            return micros(db, sql, count)

    heading("Rejections, feedback included, µs a row", "", "rejected", "accepted", "ratio")
    for name, sql in (("admit", admit), ("quarantine", "INSERT INTO requests TABLE incoming")):
        accepted, schema, rule = medians(
            accepted=partial(timed, "refund(i)", sql),
            schema=partial(timed, "refund(i, 0.001, 'usd')", sql),
            rule=partial(timed, "refund(i, 200)", sql),
        )
        row(f"{name}, two schema violations", schema, accepted, schema / accepted)
        row(f"{name}, a failed rule", rule, accepted, rule / accepted)

    spoil = """ALTER TABLE calls ADD bad jsonb; UPDATE calls SET bad = doc || '{"nights": 0}'"""
    with database(BOOKINGS, spoil) as db:
        for name in ("admit", "validate"):
            sql = f"SELECT count(ok), count(feedback) FROM calls, vso.{name}('book', {{}})"
            rejected, accepted = medians(
                rejected=partial(micros, db, sql.format("bad")),
                accepted=partial(micros, db, sql.format("doc")),
            )
            row(f"{name}, no key or resource", rejected, accepted, rejected / accepted)


def scale() -> None:
    heading("One COPY", "rows", "µs a row", "peak MB")
    for count in (ROWS, ROWS * 10):
        row(f"{count:,}", *load(GUARDS["vso"], True, count))


def growth() -> None:
    heading("One backend, in transactions of 10,000 calls", "calls of admit", "private MB")
    with database(BOOKINGS) as db:
        for done in range(10_000, 1_000_001, 10_000):
            db.execute(
                f"""SELECT count(*) FROM (TABLE calls LIMIT 10000) c,
                    vso.admit('book', CASE WHEN id % 10 = 0 THEN '{{' ELSE source END,
                              '{done}-' || id)""".encode()
            )
            if done in (100_000, 1_000_000):
                row(f"{done:,}", memory_mb(db, "RssAnon"))


def first_call() -> None:
    def timed() -> float:
        with psycopg.connect(dbname="bench", autocommit=True) as fresh:
            return micros(fresh, "SELECT ok FROM vso.validate('refund', '{}')", 1000)

    heading("The first call in a new backend", "contracts", "ms")
    with database(shop(1)) as db:
        for total in (1, 10_000):
            for first in range(1, total, 500):
                db.execute(
                    f"""SELECT count(vso.register('c' || i, '{json.dumps(TOOL)}'))
                        FROM generate_series({first}, {min(first + 499, total - 1)}) i""".encode()
                )
            row(f"{total:,}", statistics.median(timed() for _ in range(9)))


def draw_chart() -> None:
    left, unit, pitch = 170, 330 / max(speedups.values()), 28
    bottom = 40 + pitch * len(speedups)
    parts = ['<text x="10" y="22" font-weight="bold">Times as fast as a PL/pgSQL trigger</text>']
    for y, (name, ratio) in zip(itertools.count(40, pitch), speedups.items()):
        parts += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{name}</text>',
            f'<rect x="{left}" y="{y}" width="{ratio * unit:.0f}" height="20" fill="#336791"/>',
            f'<text x="{left + ratio * unit + 6:.0f}" y="{y + 14}">{ratio:.1f}</text>',
        ]
    parts += [
        f'<path d="M{left + unit:.0f} 34V{bottom}" stroke="#d95f02" stroke-dasharray="4 3"/>',
        f'<text x="{left + unit:.0f}" y="{bottom + 14}" text-anchor="middle">PL/pgSQL</text>',
    ]
    CHART.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="550" height="{bottom + 24}" '
        'font-family="sans-serif" font-size="13">\n<rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
    print(f"\nThe chart is in {CHART.parent.name}/{CHART.name}.")


if __name__ == "__main__":
    for section in (bulk, transactions, documents, rejections, scale, growth, first_call):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()
    if speedups:
        draw_chart()
