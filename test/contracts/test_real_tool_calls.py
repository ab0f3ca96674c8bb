"""Real tool-call schemas are registered, and real outputs loaded through a guarded table."""

import json
from collections import Counter

from under import sample

LOAD = """
    CREATE TEMP TABLE line (line json);
    CREATE TABLE calls (n integer PRIMARY KEY, payload text)"""

# The server takes the lines apart, so that each number stays as it was written.
CASES = """
    SELECT line->>'id', line->>'schema', array_agg((test->'data')::text ORDER BY n),
           array_agg((test->>'valid')::boolean ORDER BY n)
    FROM line, json_array_elements(line->'tests') WITH ORDINALITY t (test, n) GROUP BY 1, 2"""


def test_a_guarded_table_agrees_with_the_labels(db, data):
    db.execute(LOAD)
    with db.cursor().copy("COPY line FROM STDIN") as copy:
        for line in (data / "llm-outputs.jsonl").read_text().split("\n"):
            if line and json.loads(line)["id"].startswith(("Glaiveai2K", "BFCL")):
                copy.write_row([line])
    cases = db.execute(CASES).fetchall()
    assert len(cases) > 300

    disagreements, loaded = {}, Counter()
    for name, schema, outputs, labels in sample(cases):
        db.execute("SELECT vso.register(%s, %s)", [name, schema])
        with db.transaction(force_rollback=True):
            db.execute("SELECT vso.attach('calls', 'payload', %s, mode => 'quarantine')", [name])
            with db.cursor().copy("COPY calls FROM STDIN") as copy:
                for row in enumerate(outputs):
                    copy.write_row(row)
            written = dict(db.execute("SELECT n, payload FROM calls").fetchall())
            held = dict(db.execute("SELECT (row_data->>'n')::int, errors FROM vso.quarantine"))
        assert sorted([*written, *held]) == list(range(len(outputs)))
        assert all(payload == outputs[n] for n, payload in written.items())
        loaded.update(written=len(written), held=len(held))
        for n, valid in enumerate(labels):
            if valid != (n in written):
                disagreements[name, n] = (outputs[n], held.get(n))

    assert disagreements == {}
    assert min(loaded["written"], loaded["held"]) > 0.3 * len(sample(cases))
