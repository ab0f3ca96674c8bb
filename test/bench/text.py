"""Times patterns, formats, vso.fingerprint and vso.occurs.

scripts/cluster python3 test/bench/text.py
"""

import json

import psycopg
from psycopg.sql import quote
from validation import best_seconds, load, table

UUID = "3f2c8a1e-7b4d-4e9a-8c5f-0d6b1a2e9f47"
EMAIL = "billing.eu@mail.example.com"

FORMATS = {
    "date": "2024-05-31",
    "date-time": "2024-05-31T14:30:00.250+02:00",
    "uuid": UUID,
    "email": EMAIL,
    "ipv6": "2001:db8::8a2e:370:7334",
    "uri": "https://shop.example.com/orders/1042/refunds?page=2#top",
    "idn-hostname": "bücher.example.com",
    "regex": "^[a-z][a-z0-9_]*$",
}

PATTERNS = {
    "identifier": ("^[a-z][a-z0-9_]{0,29}$", "customer_account_id"),
    "Zod's uuid": (
        "^([0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}|0{8}(-0+){4})$",
        UUID,
    ),
    "Zod's email": (
        r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+\w+$",
        EMAIL,
    ),
    "Pydantic's Decimal": (r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$", "-1204.50"),
    "Unicode name": (r"^[\p{L} '-]+$", "Zoë van der Meer-Łukasz"),
    "words, 1 kB": (r"^(\w+\s?)*$", "some words " * 90),
    "not blank, 1 kB": (r"^(?!\s*$).+$", "some words " * 90),
    "Unicode words, 1 kB": (r"^[\p{L}\s]+$", "größe maße " * 75),
}

INVOICES = {
    "English": "Blue mug, 2 x 12.50, shipped on 3 May 2024 to 17 High Street.\n",
    "Japanese": "青いマグカップ、２個、各１，２５０円、2024年5月3日に発送しました。\n",
}


def nanoseconds(db, doc, call, column_type="jsonb"):
    """What the call adds to a scan."""
    rows = load(db, [doc], column_type)
    assert db.execute(f"SELECT bool_and({call}) FROM docs").fetchone() == (True,), call
    ours, scan = best_seconds(db, f"SELECT count({call}) FROM docs", "SELECT count(doc) FROM docs")
    return f"{(ours - scan) * 1e9 / rows:,.0f}"


def keyword_row(db, name, keyword, argument, value):
    call = f"vso.matches({quote(json.dumps({keyword: argument}))}, doc)"
    return [name, nanoseconds(db, json.dumps(value), call)]


def main():
    with psycopg.connect(autocommit=True, prepare_threshold=None) as db:
        db.execute("SET max_parallel_workers_per_gather = 0; SET jit = off")
        rows = [keyword_row(db, "none", "type", "string", UUID)]
        rows += [keyword_row(db, name, "format", name, value) for name, value in FORMATS.items()]
        rows += [keyword_row(db, name, "pattern", *case) for name, case in PATTERNS.items()]
        table("vso.matches on one string", ["format or pattern", "ns"], rows)

        refund = {"order_id": 1042, "order_version": 3, "amount": 19.99, "currency": "EUR"}
        rows = [
            [name, nanoseconds(db, json.dumps(doc), "vso.fingerprint(doc) <> ''")]
            for name, doc in (("4 properties", refund), ("60 properties", [refund] * 15))
        ]
        table("vso.fingerprint", ["document", "ns"], rows)

        rows = []
        for language, line in INVOICES.items():
            source = line * (1500 // len(line.encode()))
            calls = (f"NOT vso.occurs({v}, doc)" for v in ("9.5", "date '2020-01-01'", "'Acme'"))
            rows.append([language, *(nanoseconds(db, source, call, "text") for call in calls)])
        table("vso.occurs in 1.5 kB", ["source", "number, ns", "date, ns", "text, ns"], rows)


if __name__ == "__main__":
    main()
