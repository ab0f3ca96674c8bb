"""A refund agent: the model proposes a refund, and vso says what to do next.

python refund_agent.py deploy
python refund_agent.py TICKET CUSTOMER MESSAGE
"""

import json
import os
import sys
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal
from uuid import UUID

import openai
import psycopg
from openai.types.responses import ResponseInputParam
from psycopg.rows import TupleRow, class_row
from psycopg.types.json import Jsonb
from pydantic import BaseModel, ConfigDict, Field

MODEL = os.environ.get("OPENAI_MODEL", "gpt-4.1")
Database = psycopg.Connection[TupleRow]


class Refund(BaseModel):
    model_config = ConfigDict(extra="forbid")

    order_id: int
    order_version: int = Field(description="The order's version, as listed")
    amount: Decimal
    currency: Literal["USD", "EUR", "JPY"]


@dataclass
class Verdict:
    next: str
    failure: str | None
    feedback: str | None
    doc: str | None  # kept as text, so that no amount passes through a float
    result: str | None
    confirmation: UUID | None


VERDICT = "SELECT v.next, v.failure, v.feedback, v.doc::text, v.result, v.confirmation FROM "
ADMIT = """vso.admit('refund', o, key => %(key)s::text, context => %(context)s,
                     attempt => %(attempt)s) v"""
ANSWERED = f"vso.outputs(%(response)s::text) o, {ADMIT}"
UNANSWERED = f"vso.make_output(NULL, 'openai', %(model)s, 'timeout') o, {ADMIT}"


def scalar(db: Database, query: str, *values: object) -> Any:
    [(value,)] = db.execute(query, values)
    return value


def deploy(db: Database) -> None:
    with db.transaction():
        db.execute("SELECT vso.register('refund', %s)", [json.dumps(Refund.model_json_schema())])
        db.execute("SELECT vso.configure('refund', exported => true, external => true)")
        db.execute((Path(__file__).parent.parent / "refund_rules.sql").read_bytes())


def ask(llm: openai.OpenAI, schema: dict[str, object], prompt: ResponseInputParam) -> str | None:
    """The response as it arrived, be it an error's body; None if none arrived."""
    try:
        return llm.responses.with_raw_response.create(
            model=MODEL,
            input=prompt,
            temperature=0,
            text={
                "format": {
                    "type": "json_schema",
                    "name": "refund",
                    "schema": schema,
                    "strict": True,
                }
            },
        ).text
    except openai.APIStatusError as error:
        return error.response.text
    except openai.APIConnectionError:
        return None


def judge(db: Database, source: str, **values: object) -> Verdict:
    """Books an admitted refund in the transaction that admits it."""
    with db.transaction(), db.cursor(row_factory=class_row(Verdict)) as cursor:
        [verdict] = cursor.execute(VERDICT + source, values)
        if verdict.next == "proceed":
            db.execute("SELECT book_refund(%s, %s)", [values["key"], verdict.doc])
        return verdict


def pay(ticket: str, refund: Refund) -> str:
    """Your payment provider goes here, with the ticket as its idempotency key."""
    return f"paid {refund.amount} {refund.currency} for {ticket}"


def escalate(db: Database, ticket: str, reason: str) -> str:
    db.execute("INSERT INTO escalations VALUES (%s, %s)", [ticket, reason])
    return f"escalated: {reason}"


def handle(db: Database, llm: openai.OpenAI, ticket: str, customer: str, message: str) -> str:
    schema = scalar(db, "SELECT vso.provider_schema('refund', 'openai')")
    list_orders = "SELECT json_agg(o ORDER BY id)::text FROM orders o WHERE customer = %s"
    orders = scalar(db, list_orders, customer)
    feedback = None
    attempt = 0

    while True:  # vso ends it: at the contract's max_attempts, next is "exhausted"
        attempt += 1
        prompt: ResponseInputParam = [
            {"role": "developer", "content": f"Fill in the refund. The orders: {orders}"},
            {"role": "user", "content": message},
        ]
        if feedback:  # the latest only: earlier mistakes invite their repetition
            prompt.append({"role": "user", "content": feedback})
        response = ask(llm, schema, prompt)

        # The key and the customer come from the ticket, never from the model.
        verdict = judge(
            db,
            UNANSWERED if response is None else ANSWERED,
            response=response,
            model=MODEL,
            key=ticket,
            context=Jsonb({"customer": customer}),
            attempt=attempt,
        )
        while verdict.next == "confirm":  # a person calls vso.confirm or vso.deny, or it expires
            state = "SELECT state FROM vso.confirmations WHERE id = %s"
            while scalar(db, state, verdict.confirmation) == "pending":
                time.sleep(0.5)
            verdict = judge(db, "vso.resume(%(id)s) v", id=verdict.confirmation, key=ticket)

        match verdict.next:
            case "proceed":
                receipt = pay(ticket, Refund.model_validate_json(verdict.doc or ""))
                db.execute("SELECT vso.record_result('refund', %s, %s)", [ticket, Jsonb(receipt)])
                return receipt
            case "retry":
                feedback = verdict.feedback
            case "refresh":
                orders = scalar(db, list_orders, customer)
                feedback = verdict.feedback
            case "resend":
                time.sleep(0.25 * attempt)
            case "done":
                return f"already {verdict.result}"
            case "reconcile":
                return escalate(db, ticket, "booked, but the payment may not have gone out")
            case "exhausted":
                return escalate(db, ticket, f"{verdict.failure} after {attempt} attempts")
            case _:  # "stop"
                return escalate(db, ticket, str(verdict.failure))


if __name__ == "__main__":
    with psycopg.connect(autocommit=True) as connection:
        match sys.argv[1:]:
            case ["deploy"]:
                deploy(connection)
            case [ticket, customer, message]:
                # vso counts the attempts, so the SDK must not retry unseen.
                client = openai.OpenAI(max_retries=0, timeout=60)
                print(handle(connection, client, ticket, customer, message))
            case _:
                sys.exit(__doc__)
