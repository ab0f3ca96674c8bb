"""Times vso.diff and vso.register on the largest schemas of the corpus."""

import itertools
import json
import os
import time
from pathlib import Path

import psycopg

DATA = Path(os.environ["VSO_TEST_DATA"])
LARGEST = 8


def with_bounded_strings(text, limit):
    """The schema with a maxLength on its first so many strings."""
    seen = itertools.count()

    def bound(part):
        edit = part.get("type") == "string" and next(seen) < limit
        return part | {"maxLength": 4096} if edit else part

    return json.dumps(json.loads(text, object_hook=bound))


def best_ms(db, query, values):
    times = []
    for _ in range(3):
        with db.transaction(force_rollback=True):
            start = time.perf_counter()
            db.execute(query, values)
            times.append(time.perf_counter() - start)
    return f"{1000 * min(times):.0f}"


def main():
    if not DATA.is_dir():
        print("Skipped: set VSO_TEST_DATA to a folder with sourcemeta-research's corpus.")
        return
    schemas = {
        path.parent.name: json.dumps(json.loads(path.read_text()))
        for path in DATA.glob("corpus/*/schema.json")
    }
    diff = "SELECT * FROM vso.diff(%s, %s)"
    register = "SELECT vso.register(%s, %s, allow => 'unknown_keywords, breaking, meaning')"

    print("Milliseconds, with reading and compiling both schemas.\n")
    print("| schema | kB | diff, same | one edit | every string edited | changes | register |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with psycopg.connect() as db:
        for name in sorted(schemas, key=lambda name: -len(schemas[name]))[:LARGEST]:
            old, contract = schemas[name], name.replace("-", "_")
            edited = [with_bounded_strings(old, limit) for limit in (0, 1, len(old))]
            times = [best_ms(db, diff, [old, new]) for new in edited]
            changes = db.execute(diff, [old, edited[-1]]).rowcount
            db.execute(register, [contract, old])
            registered = best_ms(db, register, [contract, edited[-1]])
            print(
                f"| {name} | {len(old) // 1000} | {' | '.join(times)} | {changes} | {registered} |"
            )
        db.rollback()


if __name__ == "__main__":
    main()
