"""The demo's story ends as it says."""

import subprocess
from decimal import Decimal


def test_demo(db, top):
    story = subprocess.run(
        ["psql", "-X", "-d", db.info.dbname, "-f", top / "examples" / "demo.sql"],
        capture_output=True,
        text=True,
    )
    assert (story.returncode, story.stderr) == (0, "")
    for step in ["proceed", "retry", "stop", "refresh", "done"]:
        assert f"| {step}" in story.stdout

    assert db.execute("SELECT key, failure FROM vso.audit ORDER BY at").fetchall() == [
        ("ticket-1", None),
        ("ticket-2", "malformed_json"),
        ("ticket-2", None),
        ("ticket-3", "unauthorized"),
        ("ticket-4", "stale_version"),
        ("ticket-1", "duplicate"),
        ("ticket-5", None),
        ("ticket-6", "wrong_currency"),
        ("ticket-7", None),
    ]
    assert db.execute("SELECT * FROM refunds ORDER BY ticket").fetchall() == [
        ("ticket-1", 1001, Decimal("20")),
        ("ticket-2", 1002, Decimal("45.5")),
    ]
    assert db.execute("SELECT key FROM vso.quarantine").fetchall() == [("ticket-6",)]
