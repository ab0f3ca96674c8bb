"""The official JSON Schema Test Suite, for five drafts."""

from collections import Counter

from conformance.cases import DRAFTS, dumps, is_storable, loads, verdicts

# Each is listed, with its reason, in docs/validation.md.
OPTIONAL_MISSES = {"draft7/content.json": 4}


def run_suite(db, data, optional):
    """Gives the number of tests that jsonb can store, and those that vso gets wrong."""
    suite = data / "json-schema-test-suite"
    remotes = {
        f"http://localhost:1234/{path.relative_to(suite / 'remotes')}": loads(path.read_bytes())
        for path in suite.glob("remotes/**/*.json")
    }
    db.execute("CREATE TABLE remotes (refs jsonb); ALTER TABLE remotes ALTER refs SET STORAGE MAIN")
    db.execute("INSERT INTO remotes VALUES (%s)", [dumps(remotes)])

    count, misses = 0, []
    for draft, uri in DRAFTS.items():
        folder = suite / "tests" / draft
        for path in sorted(folder.glob("optional/**/*.json" if optional else "*.json")):
            for group in loads(path.read_bytes()):
                schema = group["schema"]
                if isinstance(schema, dict):
                    schema = {"$schema": uri, **schema}
                tests = [test for test in group["tests"] if is_storable([schema, test["data"]])]
                docs = [test["data"] for test in tests]
                formats = path.parent.name == "format"
                answers = verdicts(db, schema, docs, formats, "(TABLE remotes)") if docs else []
                count += len(tests)
                misses += [
                    (f"{draft}/{path.name}", test["description"], answer)
                    for test, answer in zip(tests, answers, strict=True)
                    if answer != test["valid"]
                ]
    return count, misses


def test_required(db, data):
    count, misses = run_suite(db, data, optional=False)
    assert misses == []
    assert count >= 4924


def test_optional(db, data):
    count, misses = run_suite(db, data, optional=True)
    assert Counter(file for file, _, _ in misses) == OPTIONAL_MISSES, misses
    assert len(misses) <= count / 100
