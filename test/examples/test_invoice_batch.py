"""The psql example loads a batch's result file, and lists what to ask again."""


def test_loads_the_good_lines_and_sets_the_rest_aside(run, db, examples):
    shown = run("psql", "-XqAt", "-f", "invoices.sql", cwd=examples / "batch")

    assert "scan-1|A-101|100\nscan-2|B-7|1234.5\n" in shown
    lines = (examples / "batch" / "results.jsonl").read_text().splitlines()
    stored = db.execute("SELECT id, response FROM invoices ORDER BY id").fetchall()
    assert stored == [("scan-1", lines[1]), ("scan-2", lines[0])]

    listed = [line.split("|")[:3] for line in shown.splitlines() if line.startswith("scan-")]
    assert listed[2:] == [
        ["scan-3", "rule_violation", "retry"],
        ["scan-4", "rule_violation", "retry"],
        ["scan-5", "truncated", "retry"],
        ["scan-6", "timeout", "resend"],
    ]
    assert shown.index("sum of the lines") < shown.index("not written in the invoice")
    refused = db.execute("SELECT key, failure FROM vso.quarantine WHERE next = 'stop'").fetchall()
    assert refused == [("scan-7", "refusal")]


def test_loads_a_file_that_was_saved_on_windows(run, db, examples, tmp_path):
    for path in (examples / "batch").iterdir():
        text = path.read_text() + "\n" * (path.suffix == ".jsonl")
        encoding = "utf-8" if path.suffix == ".sql" else "utf-8-sig"
        (tmp_path / path.name).write_text(text, encoding=encoding, newline="\r\n")
    run("psql", "-Xq", "-f", "invoices.sql", cwd=tmp_path)

    counts = "SELECT (SELECT count(*) FROM invoices), count(*) FROM vso.quarantine"
    assert db.execute(counts).fetchone() == (2, 5)
