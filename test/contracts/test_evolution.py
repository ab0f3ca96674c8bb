"""A field is renamed, and rules are replaced, under producers that keep writing."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from psycopg.types.json import Jsonb

from under import sized

FIELD = {1: "ref", 2: "order_id"}
SCHEMA = """{"type": "object", "additionalProperties": false, "required": ["FIELD"],
             "properties": {"FIELD": {"type": "integer"}}}"""
RESOURCE = """SELECT vso.add_resource('refund', 'ord', 'orders', key => '{"id": "doc.FIELD"}',
                                      versions => VERSIONS)"""
RULE = """SELECT vso.add_rule('refund', 'no_hold', 'doc.FIELD NOT IN (TABLE holds)',
                              failure => 'on_hold', versions => VERSIONS)"""
GOOD, HELD, UNKNOWN = 1, 2, 3
JUDGED = ["ok", "on_hold", "not_found"]


def step(template, version, versions="NULL"):
    return template.replace("FIELD", FIELD[version]).replace("VERSIONS", versions)


@pytest.fixture
def shop(db):
    db.execute(f"""
        CREATE TABLE orders (id bigint PRIMARY KEY);
        CREATE TABLE holds (id bigint);
        CREATE TABLE requests (version integer, payload jsonb);
        INSERT INTO orders VALUES ({GOOD}), ({HELD});
        INSERT INTO holds VALUES ({HELD});
        SELECT vso.register('refund', '{step(SCHEMA, 1)}');
        {step(RESOURCE, 1)}; {step(RULE, 1)};
        SELECT vso.attach('requests', 'payload', 'refund', contract_version_column => 'version')""")
    return db


def write(db, version, order):
    """The failure class of one write, or else its error."""
    try:
        db.execute(
            "INSERT INTO requests VALUES (%s, %s)", [version, Jsonb({FIELD[version]: order})]
        )
    except psycopg.errors.CheckViolation as rejection:
        return re.match(r"\w+", rejection.diag.message_primary)[0]
    except psycopg.Error as error:
        return f"{error.sqlstate} {error}"
    return "ok"


def probe(db, version):
    return [write(db, version, order) for order in (GOOD, HELD, UNKNOWN)]


@contextmanager
def old_producers(connect):
    """Writes version 1 rows throughout, and checks that each was judged by all its rules."""
    stop = threading.Event()

    def produce(db):
        rounds = [probe(db, 1)]
        while not stop.is_set():
            rounds.append(probe(db, 1))
        return rounds

    with ThreadPoolExecutor() as pool:
        producers = [pool.submit(produce, connect()) for _ in range(2)]
        try:
            yield
        finally:
            stop.set()
    assert [r for producer in producers for r in producer.result() if r != JUDGED] == []


def test_no_rule_is_off_while_a_field_is_renamed(shop, connect):
    producer = connect()
    with old_producers(connect):
        assert probe(producer, 2) == ["schema_version_mismatch"] * 3
        for statement in [
            f"SELECT vso.register('refund', '{step(SCHEMA, 2)}', allow => 'breaking')",
            step(RESOURCE, 2, "'[2,)'"),
        ]:
            shop.execute(statement)
            assert probe(producer, 1) == JUDGED
            assert [error[:5] for error in probe(producer, 2)] == ["55000"] * 3
            with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="no_hold"):
                shop.execute("SELECT vso.activate('refund', 2)")

        for statement in [step(RULE, 2, "'[2,)'"), "SELECT vso.activate('refund', 2)"]:
            shop.execute(statement)
            assert [probe(producer, 1), probe(producer, 2)] == [JUDGED, JUDGED]

    shop.execute("SELECT vso.retire('refund', 1)")
    assert probe(producer, 1) == ["schema_version_mismatch"] * 3
    assert probe(producer, 2) == JUDGED
    stored = shop.execute("SELECT DISTINCT * FROM requests ORDER BY 1").fetchall()
    assert stored == [(1, {"ref": GOOD}), (2, {"order_id": GOOD})]


def test_a_version_cannot_be_activated_past_a_rule(shop):
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="cannot activate"):
        shop.execute(
            "SELECT vso.register('refund', %s, allow => 'breaking', activate => true)",
            [step(SCHEMA, 2)],
        )
    assert shop.execute("SELECT latest_version FROM vso.contracts").fetchone() == (1,)


def test_producers_notice_nothing_while_rules_are_replaced(shop, connect):
    with old_producers(connect):
        for i in range(sized(150, slow=15)):
            shop.execute(step(RULE, 1).replace("holds)", f"holds) AND {i} >= 0"))
            shop.execute(step(RESOURCE, 1).replace("doc.ref", f"doc.ref + {i} - {i}"))
