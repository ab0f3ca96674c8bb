"""Schemas as Pydantic and Zod emit them register without "allow", and are typed in rules."""

import json
import subprocess
from pathlib import Path

import pytest

from examples import pydantic_models

INVOICE = {
    "id": "0b0e7c1e-6f0a-4c7e-9d55-3f1f2a6b8c01",
    "revision": "5c2d9a34-1b7e-4f60-8a11-77e0c9d2b402",
    "currency": "EUR",
    "total": "1234.50",
    "discount": 0.1,
    "rate": 0.2,
    "paid": True,
    "issued": "2027-01-31",
    "due": "2027-02-28T17:00:00+01:00",
    "note": None,
    "payment": {"kind": "card", "last4": "4242", "fee": "0.30"},
    "category": {"name": "Toner", "parent": {"name": "Supplies", "parent": {"name": "Office"}}},
    "lines": [{"quantity": 10, "price": "123.45"}],
}
FIELDS = {
    "doc.id": ("uuid", INVOICE["id"]),
    "doc.revision": ("uuid", INVOICE["revision"]),
    "doc.currency": ("text", "EUR"),
    "doc.total": ("numeric", "1234.5"),
    "doc.discount": ("numeric", "0.1"),
    "doc.rate": ("numeric", "0.2"),
    "doc.paid": ("boolean", "true"),
    "doc.issued": ("date", "2027-01-31"),
    "doc.due": ("timestamptz", "2027-02-28 16:00Z"),
    "doc.note": ("text", None),
    "doc.payment.kind": ("text", "card"),
    "doc.payment.fee": ("numeric", "0.3"),
    "doc.payment.iban": ("text", None),
    "doc.category.parent.parent.name": ("text", "Office"),
    "doc.lines": ("jsonb", json.dumps(INVOICE["lines"])),
    "item.quantity": ("numeric", "10"),
    "item.price": ("numeric", "123.45"),
}


@pytest.fixture(scope="module")
def emitted(examples):
    """Each emitter's schemas of the invoice and of the model that has everything."""
    script = Path(__file__).with_name("zod_models.mjs").read_bytes()
    zod = subprocess.check_output(
        ["node", "--input-type=module"], input=script, cwd=examples / "typescript"
    )
    models = pydantic_models.Invoice, pydantic_models.Everything
    return json.loads(zod) | {"pydantic": [model.model_json_schema() for model in models]}


@pytest.mark.parametrize("emitter", ["pydantic", "zod", "zod-input", "zod-draft7"])
def test_registers_and_is_typed(db, emitted, emitter):
    for name, schema in zip(("invoice", "everything"), emitted[emitter], strict=True):
        db.execute("SELECT vso.register(%s, %s)", [name, json.dumps(schema)])
    for field, (sql_type, value) in FIELDS.items():
        literal = "NULL" if value is None else f"'{value}'"
        db.execute(
            "SELECT vso.add_rule('invoice', %s, %s, for_each => '/lines')",
            [
                field.replace(".", "_"),
                f"pg_typeof({field}) = '{sql_type}'::regtype "
                f"AND {field} IS NOT DISTINCT FROM {literal}",
            ],
        )

    def validate(doc):
        query = "SELECT failure, errors FROM vso.validate('invoice', %s)"
        return db.execute(query, [json.dumps(doc)]).fetchone()

    assert validate(INVOICE) == (None, [])
    failure, errors = validate(INVOICE | {"total": 1234.51})
    assert (failure, [error["rule"] for error in errors]) == ("rule_violation", ["doc_total"])


@pytest.mark.parametrize("total", ["NaN", "Infinity", "twelve", "", "1,5"])
def test_a_decimal_that_spells_no_number_passes_no_rule(db, emitted, total):
    db.execute("SELECT vso.register('invoice', %s)", [json.dumps(emitted["pydantic"][0])])
    db.execute("SELECT vso.add_rule('invoice', 'positive', 'doc.total IS NULL OR doc.total > 0')")

    query = "SELECT ok, gate FROM vso.validate('invoice', %s)"
    verdict = db.execute(query, [json.dumps(INVOICE | {"total": total})]).fetchone()
    assert verdict == (False, "semantic")
