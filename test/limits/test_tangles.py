"""Small schemas within every limit, whose unions multiply, get a quick answer from everything."""

import json

import psycopg
import pytest


def multiplying(width, tagged):
    """Three unions, each within every branch of the last: width ** 3 ways to fit one value."""

    def union(level, branch):
        return {"anyOf": [branch(i) | {"required": [f"{level}{i}"]} for i in range(width)]}

    def leaf(i):
        return {"properties": {"in": {"$ref": "#"}} | ({"tag": {"const": i}} if tagged else {})}

    return union("x", lambda _: {"$ref": "#/$defs/y"}) | {
        "type": "object",
        "$defs": {"y": union("y", lambda _: {"$ref": "#/$defs/z"}), "z": union("z", leaf)},
    }


@pytest.fixture(params=[False, True], ids=["untagged", "tagged"])
def schema(request):
    return json.dumps(multiplying(50, request.param))


def errors(db, schema, depth):
    doc = 1
    for _ in range(depth):
        doc = {"in": doc, "tag": 1, "x1": 1, "y1": 1, "z1": 1}
    query = "SELECT path, message FROM vso.errors(%s, %s)"
    return db.execute(query, [schema, json.dumps(doc)]).fetchall()


def test_a_report_follows_the_branches_as_far_as_it_can_afford(db, schema):
    assert errors(db, schema, 2) == [("/in/in", "must be an object, not 1")]
    [(path, message)] = errors(db, schema, 255)
    assert path.startswith("/in/in") and message == "fits none of the alternatives"


def test_a_comparison_gives_up(db, schema):
    edited = schema.replace('"z3"', '"other"')
    assert db.execute("SELECT * FROM vso.diff(%s, %s)", [schema, edited]).fetchall() == [
        ("", "too complex to compare", "unknown", "unknown")
    ]


def test_the_rest_of_a_deploy_ends(db, schema):
    assert (
        db.execute("SELECT FROM vso.lint(%s::text) WHERE severity = 'error'", [schema]).rowcount
        == 0
    )
    db.execute("SELECT vso.register('c', %s::text)", [schema])
    db.execute("""SELECT vso.add_rule('c', 'r', 'doc."in"."in" IS NULL')""")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="unions and references"):
        db.execute("SELECT vso.provider_schema('c', 'gemini')")
