"""Schemas and documents from real use."""

from conformance.cases import is_storable, loads, read_lines, verdicts


def test_reported_faults(db, data):
    wrong = {}
    for case in read_lines(data / "reported-faults.jsonl"):
        if case["kind"] == "schema":
            (answer,) = verdicts(db, case["schema"], [loads(case["instance_text"])])
            if answer != case["valid"]:
                wrong[case["id"]] = answer

    # PCRE2 cannot run it, so the schema is refused and no answer is given.
    assert "lookbehind" in wrong.pop("re-variable-lookbehind")
    assert wrong == {}


def test_model_outputs(db, data):
    cases = read_lines(data / "llm-outputs.jsonl")
    assert cases
    for case in cases:
        tests = [test for test in case["tests"] if is_storable(test["data"])]
        answers = verdicts(db, case["schema"], [test["data"] for test in tests])
        assert answers == [test["valid"] for test in tests], case["id"]


def test_corpus(db, data):
    folders = sorted((data / "corpus").iterdir())
    assert folders
    for folder in folders:
        schema = loads((folder / "schema.json").read_bytes())
        docs = read_lines(folder / "instances.jsonl")
        assert set(verdicts(db, schema, docs, formats=False)) == {True}, folder.name
