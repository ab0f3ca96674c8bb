"""The Python and TypeScript agents take each value of "next" through the same stories."""

import importlib.util
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import openai
import pytest

OVERLOADED = 529, {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
HANG_UP = None


def refund(**changes):
    return {"order_id": 1001, "order_version": 1, "amount": 20.5, "currency": "USD"} | changes


def as_text(output):
    return output if isinstance(output, str) else json.dumps(output)


class PythonAgent:
    """Called in this process, since importing the SDK takes longer than any story."""

    def __init__(self, request):
        path = request.getfixturevalue("examples") / "python" / "refund_agent.py"
        spec = importlib.util.spec_from_file_location("refund_agent", path)
        self.module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self.module)
        self.db = request.getfixturevalue("connect")()
        url = f"http://127.0.0.1:{request.getfixturevalue('provider').server_port}"
        self.llm = openai.OpenAI(base_url=url, api_key="unused", max_retries=0)

    def deploy(self):
        self.module.deploy(self.db)

    def handle(self):
        return self.module.handle(self.db, self.llm, "T-1", "ada", "Please refund me.")

    @staticmethod
    def says(output):
        part = {"type": "output_text", "text": as_text(output), "annotations": []}
        message = {"type": "message", "role": "assistant", "status": "completed", "content": [part]}
        head = {"id": "resp_1", "object": "response", "model": "gpt-4.1", "status": "completed"}
        return 200, head | {"error": None, "output": [message]}

    @staticmethod
    def user_turns(sent):
        return [turn["content"] for turn in sent["input"][1:]]

    @staticmethod
    def schema(sent):
        return "openai", sent["text"]["format"]["schema"]


class TypeScriptAgent:
    def __init__(self, request):
        self.script = request.getfixturevalue("typescript") / "dist" / "refund-agent.js"
        self.run = request.getfixturevalue("run")

    def deploy(self):
        self.run("node", self.script, "deploy")

    def handle(self):
        return self.run("node", self.script, "T-1", "ada", "Please refund me.")

    @staticmethod
    def says(output):
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
        content = [{"type": "text", "text": as_text(output)}]
        return 200, head | {"content": content, "stop_reason": "end_turn"}

    @staticmethod
    def user_turns(sent):
        return [turn["content"] for turn in sent["messages"]]

    @staticmethod
    def schema(sent):
        return "anthropic", sent["output_config"]["format"]["schema"]


@pytest.fixture(params=[PythonAgent, TypeScriptAgent])
def agent(request, db, examples):
    db.execute((examples / "shop.sql").read_text())
    agent = request.param(request)
    agent.deploy()
    return agent


def refunds(db):
    return db.execute("SELECT ticket, order_id, amount FROM refunds").fetchall()


def attempts(db):
    return db.execute("SELECT key, attempt, failure FROM vso.audit ORDER BY at").fetchall()


def test_retries_with_the_latest_feedback_and_one_key(agent, provider, db):
    agent.deploy()  # a second deploy changes nothing
    outputs = ['{"order_id": 1001,', refund(amount=20.505), refund()]
    provider.replies += map(agent.says, outputs)

    assert agent.handle() == "paid 20.5 USD for T-1"
    first, second, third = map(agent.user_turns, provider.requests)
    assert first == ["Please refund me."]
    assert len(second) == len(third) == 2
    assert "two decimals" in third[1] and "two decimals" not in second[1]
    assert attempts(db) == [
        ("T-1", 1, "malformed_json"),
        ("T-1", 2, "rule_violation"),
        ("T-1", 3, None),
    ]
    assert refunds(db) == [("T-1", 1001, Decimal("20.5"))]
    order = db.execute("SELECT refunded, version FROM orders WHERE id = 1001").fetchone()
    assert order == (Decimal("20.5"), 2)

    profile, sent = agent.schema(provider.requests[0])
    assert db.execute("SELECT vso.provider_schema('refund', %s)", [profile]).fetchone() == (sent,)


def test_resends_until_the_budget_is_spent(agent, provider, db):
    provider.replies += [OVERLOADED, HANG_UP, OVERLOADED]

    assert agent.handle() == "escalated: provider_error after 3 attempts"
    assert provider.requests == [provider.requests[0]] * 3
    assert [row[2] for row in attempts(db)] == ["provider_error", "timeout", "provider_error"]
    assert db.execute("SELECT ticket FROM escalations").fetchall() == [("T-1",)]


def test_reloads_a_stale_order_then_answers_replays(agent, provider, db):
    def answer_after_a_change():
        db.execute("UPDATE orders SET version = 7, refunded = 33.25 WHERE id = 1001")
        return agent.says(refund())

    provider.replies += [answer_after_a_change] + [agent.says(refund(order_version=7))] * 2

    assert agent.handle() == "paid 20.5 USD for T-1"
    assert ["33.25" in json.dumps(sent) for sent in provider.requests] == [False, True]
    assert agent.handle() == "already paid 20.5 USD for T-1"
    assert len(refunds(db)) == 1


def test_never_pays_twice_after_a_crash(agent, provider, db):
    db.execute(
        "SELECT vso.enforce('refund', %s, key => 'T-1', context => %s)",
        [json.dumps(refund()), '{"customer": "ada"}'],
    )
    provider.replies.append(agent.says(refund()))

    assert agent.handle() == "escalated: booked, but the payment may not have gone out"


def test_stops_at_another_customers_order(agent, provider, db):
    provider.replies.append(agent.says(refund(order_id=1003, amount=20, currency="JPY")))

    assert agent.handle() == "escalated: unauthorized"
    assert refunds(db) == []


@pytest.mark.parametrize(
    ("decision", "outcome", "booked"),
    [
        ("vso.confirm(id, approver => 'grace')", "paid 800 EUR for T-1", [("T-1", 1002, 800)]),
        ("vso.deny(id, 'too much', approver => 'grace')", "escalated: confirmation_denied", []),
    ],
    ids=["approved", "denied"],
)
def test_waits_for_a_person(agent, provider, db, decision, outcome, booked):
    provider.replies.append(agent.says(refund(order_id=1002, amount=800, currency="EUR")))

    with ThreadPoolExecutor() as pool:
        running = pool.submit(agent.handle)
        while not (running.done() or db.execute("TABLE vso.confirmations").fetchall()):
            time.sleep(0.02)
        try:
            assert refunds(db) == []
            db.execute(f"SELECT {decision} FROM vso.confirmations")
        except BaseException:
            db.execute("SELECT vso.drop_contract('refund')")  # or the agent would wait for ever
            raise
        assert running.result() == outcome
    assert refunds(db) == booked


def test_python_runs_from_the_command_line(run, provider, db):
    run("psql", "-Xq", "-f", "shop.sql")
    run(sys.executable, "python/refund_agent.py", "deploy")
    provider.replies += map(PythonAgent.says, [refund(amount="-5"), refund(amount="19.99")])

    said = run(sys.executable, "python/refund_agent.py", "T-9", "ada", "Refund it")
    assert said == "paid 19.99 USD for T-9"
    assert refunds(db) == [("T-9", 1001, Decimal("19.99"))]
