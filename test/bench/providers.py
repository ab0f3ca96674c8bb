"""Times vso.outputs, vso.lint, vso.provider_schema and the undoing of an export."""

import json
import time

import psycopg

REPEATS = 3
LINE = {"sku": "A-17", "qty": 3, "price": 19.99, "note": None, "gift": None}
LINE_SCHEMA = {
    "type": "object",
    "required": ["sku", "qty", "price"],
    "properties": {
        "sku": {"type": "string", "pattern": "^[A-Z]-[0-9]+$"},
        "qty": {"type": "integer", "minimum": 1},
        "price": {"type": "number", "multipleOf": 0.01},
        "note": {"type": "string", "maxLength": 80},
        "gift": {"type": "boolean"},
    },
}
ORDER_SCHEMA = {"type": "object", "properties": {"lines": {"type": "array", "items": LINE_SCHEMA}}}


def microseconds(db: psycopg.Connection, source: str, rows: int, call: str) -> str:
    """The best time for one call, whose input is the column x of a table of that many rows."""
    db.execute("DROP TABLE IF EXISTS input")
    db.execute("CREATE TEMP TABLE input (x text, b jsonb)")
    db.execute("ALTER TABLE input ALTER x SET STORAGE EXTERNAL, ALTER b SET STORAGE EXTERNAL")
    db.execute(
        "INSERT INTO input SELECT x, x::jsonb FROM (SELECT %s::text) s (x), generate_series(1, %s)",
        [source, rows],
    )
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        db.execute(f"SELECT count(r) FROM input, {call} r".encode())
        times.append(time.perf_counter() - start)
    return f"{min(times) / rows * 1e6:,.1f}"


def chat(body: str) -> str:
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": body},
    }
    usage = {"prompt_tokens": 92, "completion_tokens": 15, "total_tokens": 107}
    return json.dumps(
        {"id": "c1", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage}
    )


def time_documents(db: psycopg.Connection) -> None:
    for name in ("plain", "exported"):
        db.execute("SELECT vso.register(%s, %s::text)", [name, json.dumps(ORDER_SCHEMA)])
    db.execute("SELECT vso.configure('exported', exported => true)")
    print(
        "| µs a response | cast to jsonb | outputs(text) | outputs(jsonb) | validate "
        "| validate, exported |\n|---|--:|--:|--:|--:|--:|"
    )
    for lines, rows in [(1, 10000), (100, 500), (20000, 2)]:
        filled = chat(json.dumps({"lines": [LINE] * lines}))
        bare = chat(json.dumps({"lines": [{k: v for k, v in LINE.items() if v}] * lines}))
        times = [
            microseconds(db, filled, rows, "jsonb_typeof(x::jsonb)"),
            microseconds(db, filled, rows, "vso.outputs(x)"),
            microseconds(db, filled, rows, "vso.outputs(b)"),
            microseconds(db, bare, rows, "vso.outputs(x) o, vso.validate('plain', o)"),
            microseconds(db, filled, rows, "vso.outputs(x) o, vso.validate('exported', o)"),
        ]
        print(f"| {len(filled):,} bytes | {' | '.join(times)} |")


def time_schemas(db: psycopg.Connection) -> None:
    print("\n| µs a schema | lint | lint for OpenAI | provider_schema |\n|---|--:|--:|--:|")
    for groups, rows in [(1, 1000), (20, 100), (800, 3)]:
        properties = {f"line{i}": LINE_SCHEMA for i in range(groups)}
        schema = json.dumps({"type": "object", "properties": properties})
        name = f"schema{groups}"
        db.execute("SELECT vso.register(%s, %s::text)", [name, schema])
        times = [
            microseconds(db, schema, rows, "vso.lint(b)"),
            microseconds(db, schema, rows, "vso.lint(b, 'openai')"),
            microseconds(db, f'"{name}"', rows, "vso.provider_schema(b #>> '{}', 'openai')"),
        ]
        print(f"| {groups * 6:,} properties | {' | '.join(times)} |")


def main() -> None:
    with psycopg.connect() as db, db.transaction(force_rollback=True):
        db.execute("SET jit = off")
        time_documents(db)
        time_schemas(db)


if __name__ == "__main__":
    main()
