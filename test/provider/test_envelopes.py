"""vso.outputs on recorded and constructed responses of every API."""

import json
from decimal import Decimal

import pytest


def exact(text):
    return json.loads(text, parse_float=Decimal)


@pytest.fixture
def envelopes(data):
    return [json.loads(line) for line in (data / "envelopes.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("sql_type", ["text", "json", "jsonb"])
def test_classes_and_outputs(db, envelopes, sql_type):
    for case in envelopes:
        rows = db.execute(
            f"SELECT item, status, tool, body FROM vso.outputs(%s::{sql_type})",
            [json.dumps(case["response"], indent=1)],
        ).fetchall()
        assert [row[0] for row in rows] == list(range(1, len(rows) + 1)), case["id"]
        assert {row[1] for row in rows} == {case["expect"]["class"]}, case["id"]
        found = [
            {"tool": tool, "value": exact(body)} for _, status, tool, body in rows if status == "ok"
        ]
        assert found == exact(json.dumps(case["expect"]["outputs"])), case["id"]


def test_api_and_batch_key(db, envelopes):
    for case in envelopes:
        response = case["response"]
        api, key = db.execute(
            "SELECT api, custom_id FROM vso.outputs(%s::text)", [json.dumps(response)]
        ).fetchone()
        if api is None:
            assert response.keys() & {"error", "message"}, case["id"]
        else:
            assert api.removesuffix("-interactions") == case["api"], case["id"]
        assert key == response.get("custom_id", response.get("key")), case["id"]
