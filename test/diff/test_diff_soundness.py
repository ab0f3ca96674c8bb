"""Looks for a document that refutes a "compatible" from vso.diff.

VSO_DIFF_SEED starts another search, and VSO_DIFF_SCALE multiplies its length.
"""

import copy
import itertools
import json
import os
import random
from collections import Counter, defaultdict

import psycopg
import pytest

from diff import mutations, tangles

SEED = int(os.environ.get("VSO_DIFF_SEED", "1"))
SCALE = int(os.environ.get("VSO_DIFF_SCALE", "1"))
VERDICTS = ["compatible", "unknown", "breaking"]
EXCEPTION = "optional property added to an open object"
DIALECTS = {
    "draft4": "http://json-schema.org/draft-04/schema#",
    "draft7": "http://json-schema.org/draft-07/schema#",
    "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}


def holds_name(value, names):
    if isinstance(value, dict):
        return bool(names & value.keys()) or holds_name(list(value.values()), names)
    return isinstance(value, list) and any(holds_name(item, names) for item in value)


class Search:
    """Tallies the verdicts, and how many of the "breaking" ones a document bore out."""

    def __init__(self, db):
        self.db = db
        self.tally = Counter()

    def load(self, docs):
        self.db.execute(
            "SELECT set_config('search.docs', %s, false)", [json.dumps(docs)], prepare=True
        )

    def check(self, old, new):
        """Returns the backward and the forward verdict."""
        schemas = [json.dumps(old), json.dumps(new)]
        rows = self.db.execute("SELECT * FROM vso.diff(%s, %s)", schemas).fetchall()
        split = self.db.execute(
            """SELECT doc, vso.matches(%(old)s, doc)
               FROM jsonb_array_elements(current_setting('search.docs')::jsonb) doc
               WHERE vso.matches(%(old)s, doc) <> vso.matches(%(new)s, doc)""",
            dict(zip(("old", "new"), schemas, strict=True)),
        ).fetchall()

        excepted = {row[0].rsplit("/")[-1] for row in rows if row[1].startswith(EXCEPTION)}
        lost = [doc for doc, was_valid in split if was_valid and not holds_name(doc, excepted)]
        gained = [doc for doc, was_valid in split if not was_valid]
        verdicts = []
        for column, witnesses in ((2, lost), (3, gained)):
            verdict = max((row[column] for row in rows), key=VERDICTS.index, default="compatible")
            assert verdict != "compatible" or not witnesses, (*schemas, rows, witnesses[0])
            self.tally[verdict] += 1
            self.tally["witnessed"] += verdict == "breaking" and bool(witnesses)
            verdicts.append(verdict)
        return verdicts


@pytest.fixture
def search(db):
    search = Search(db)
    yield search
    print(dict(search.tally))


def real_schemas(data):
    """Each schema with some of its valid documents, and how many edits it gets."""
    for line in (data / "llm-outputs.jsonl").read_text().splitlines():
        case = json.loads(line)
        yield case["schema"], [test["data"] for test in case["tests"] if test["valid"]], 1
    for folder in sorted((data / "corpus").iterdir()):
        with (folder / "instances.jsonl").open() as lines:
            docs = [json.loads(line) for line in itertools.islice(lines, 40)]
        yield json.loads((folder / "schema.json").read_text()), docs, 4


def is_valid_schema(db, schema):
    try:
        return db.execute("SELECT vso.matches(%s, '0')", [json.dumps(schema)]) is not None
    except (psycopg.DataError, psycopg.NotSupportedError, psycopg.errors.UndefinedObject):
        return False


def test_edits_to_real_schemas(search, data):
    rng = random.Random(SEED)
    everyday = Counter()
    for old, docs, edits in real_schemas(data):
        for _ in range(edits * SCALE if docs else 0):
            new, doc = copy.deepcopy(old), rng.choice(docs)
            reached = list(itertools.islice(mutations.places(new, new, doc), 2000))
            for _ in range(20 if reached else 0):
                (target, path, value), edit = rng.choice(reached), rng.choice(mutations.EDITS)
                original = copy.deepcopy(target)
                edit(rng, target, value)
                if target != original:
                    break
            if new == old or not is_valid_schema(search.db, new):
                continue
            probes = mutations.probes(value, [original, target])
            search.load([mutations.replaced(doc, path, probe) for probe in probes])
            verdicts = search.check(old, new)
            if edit in mutations.EVERYDAY:
                everyday.update(verdicts)

    # What is left unknown is an edit within a "oneOf" whose branches overlap.
    print("everyday:", dict(everyday))
    assert everyday["unknown"] < 0.03 * everyday.total()
    assert search.tally["compatible"] > 500
    assert search.tally["witnessed"] > 0.9 * search.tally["breaking"]


def test_edits_to_tangled_schemas(search):
    rng = random.Random(SEED)
    search.load(tangles.DOCS)
    for _ in range(1500 * SCALE):
        search.check(*tangles.pair(rng))

    assert search.tally["compatible"] > 500
    assert search.tally["witnessed"] > 0.7 * search.tally["breaking"]


def test_pairs_from_the_official_suite(search, data):
    """Schemas on one topic are compared across drafts, on all of that topic's documents."""
    rng = random.Random(SEED)
    topics = defaultdict(list)
    for draft, dialect in DIALECTS.items():
        for path in sorted((data / "json-schema-test-suite" / "tests" / draft).glob("*.json")):
            for group in json.loads(path.read_text()):
                if isinstance(group["schema"], dict) and "\\u0000" not in json.dumps(group):
                    schema = {"$schema": dialect} | group["schema"]
                    topics[path.name].append((schema, [test["data"] for test in group["tests"]]))

    for groups in topics.values():
        schemas = [schema for schema, _ in groups if is_valid_schema(search.db, schema)]
        search.load([doc for _, docs in groups for doc in docs])
        for _ in range(len(schemas) * SCALE):
            search.check(rng.choice(schemas), rng.choice(schemas))

    assert search.tally["compatible"] > 300


def test_a_new_title_changes_nothing(db, data):
    for path in sorted(data.glob("corpus/*/schema.json")):
        old = json.loads(path.read_text())
        versions = [json.dumps(old), json.dumps(old | {"title": "Renamed"})]
        assert db.execute("SELECT * FROM vso.diff(%s, %s)", versions).fetchall() == []

        register = "SELECT vso.register(%s, %s, allow => 'unknown_keywords')"
        name = path.parent.name.replace("-", "_")
        assert [db.execute(register, [name, text]).fetchone() for text in versions] == [(1,), (2,)]
