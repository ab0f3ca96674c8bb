"""Seeded comparisons with Python's jsonschema. VSO_SEED and VSO_ROUNDS widen them.

Every call of verdicts() also checks that vso.matches and vso.errors agree.
"""

import json
import os
import random
from collections import Counter

import jsonschema
import pytest

from conformance.cases import DRAFTS, verdicts
from conformance.generate import SchemaMaker, document, mutated

SEED = int(os.environ.get("VSO_SEED", 1))
ROUNDS = int(os.environ.get("VSO_ROUNDS", 1))


def python_validator(schema):
    return jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)(schema)


def pointer(path):
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in path)


def test_random_schemas(db):
    rng = random.Random(SEED)
    seen = Counter()
    for draft in [*DRAFTS, "draft2020-12"] * 250 * ROUNDS:
        schema = SchemaMaker(rng, draft).root()
        docs = [document(rng) for _ in range(16)]
        validator = python_validator(schema)
        for doc, answer in zip(docs, verdicts(db, schema, docs), strict=True):
            assert answer == validator.is_valid(doc), json.dumps([schema, doc])
            seen[answer] += 1
    assert min(seen[True], seen[False]) > seen.total() / 5


def test_damaged_documents_of_real_schemas(db, data):
    rng = random.Random(SEED)
    lines = (data / "llm-outputs.jsonl").read_text(encoding="utf-8").strip().split("\n")
    for line in rng.sample(lines, min(len(lines), 300 * ROUNDS)):
        case = json.loads(line)
        docs = [mutated(rng, test["data"]) for test in case["tests"][:2] * 3]
        validator = python_validator(case["schema"])
        for doc, answer in zip(docs, verdicts(db, case["schema"], docs, False), strict=True):
            assert answer == validator.is_valid(doc), (case["id"], doc)


def python_faults(validator, doc):
    """Python names a missing or extra property only in words, so take its object's path."""
    return {(pointer(error.absolute_path), error.validator) for error in validator.iter_errors(doc)}


def test_whole_reports_for_tool_calls(db, data):
    """Without unions, both find the same faults, but a mistyped value has no other for vso."""
    rng = random.Random(SEED)
    compared = 0
    for line in (data / "llm-outputs.jsonl").read_text(encoding="utf-8").strip().split("\n"):
        case = json.loads(line)
        text = json.dumps(case["schema"])
        if not case["id"].startswith(("Glaive", "BFCL")) or 'Of"' in text or '"depend' in text:
            continue
        validator = python_validator(case["schema"])
        for test in case["tests"] * 2:
            doc = mutated(rng, mutated(rng, test["data"]))
            query = "SELECT path, keyword FROM vso.errors(%s, %s, formats => false)"
            ours = {
                (
                    path.rpartition("/")[0]
                    if key in ("required", "additionalProperties")
                    else path,
                    key,
                )
                for path, key in db.execute(query, [text, json.dumps(doc)])
            }
            theirs = python_faults(validator, doc)
            mistyped = {path for path, key in theirs if key == "type"}
            assert ours == {(p, k) for p, k in theirs if k == "type" or p not in mistyped}, (
                text,
                doc,
            )
            compared += bool(ours)
    assert compared > 300


@pytest.mark.parametrize("draft", DRAFTS)
def test_a_schema_is_refused_when_its_meta_schema_rejects_it(db, draft):
    rng = random.Random(SEED)
    published = python_validator(python_validator({"$schema": DRAFTS[draft]}).META_SCHEMA)
    schemas = [mutated(rng, SchemaMaker(rng, draft).schema(2, 3)) for _ in range(200 * ROUNDS)]
    schemas = [s for s in schemas if isinstance(s, dict) and "$ref" not in json.dumps(s)]
    expected = [published.is_valid(schema) for schema in schemas]
    assert True in expected and False in expected

    by_reference = verdicts(db, {"$ref": DRAFTS[draft]}, schemas, formats=False)
    for schema, valid, answer in zip(schemas, expected, by_reference, strict=True):
        (compiled,) = verdicts(db, {"$schema": DRAFTS[draft], **schema}, [None])
        assert (answer, isinstance(compiled, bool)) == (valid, valid), (schema, compiled)
