"""Fingerprints are stored for ever. If a test here fails, mend the code and not the test."""

import hashlib
import json
import random
import struct
from decimal import Decimal

from property.generate import document

PINNED = {
    "null": "1b16b1df538ba12dc3f97edbb85caa7050d46c148134290feba80f8236c83db9",
    "-0.0": "5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9",
    "1e100000": "f03c439d4a842b05a1349bb5955c93737b50fea2331d10081ee3da3f9143a468",
    "-1234.50": "688d599429d0b994808944e05f9d3f557861ad0570e4ee994f748990888b68f8",
    '"日本語"': "0f10e46885a3ea2794d8179c2663c96ce1d3cfd4b9267d9205f291ef4c5338e9",
    "[true, false, [], {}]": ("993c3c6e6003a87e0aa89a8ee76a4c355a0310ec9957e023637511d55b8e8e49"),
    '{"order_id": 7, "amount": 19.99, "currency": "EUR"}': (
        "7c78169cb7b3ef74c1550ad947d83379c3a8d9de68c2ddb040fd72f47499512d"
    ),
}


def canonical_number(value):
    sign, digits, exponent = value.as_tuple()
    whole = int("".join(map(str, digits))) * 10 ** (exponent % 4)
    if whole == 0:
        return b"0"
    groups = []
    while whole:
        whole, group = divmod(whole, 10000)
        groups.insert(0, group)
    weight = len(groups) - 1 + exponent // 4
    while groups[-1] == 0:
        groups.pop()
    return (b"-" if sign else b"+") + struct.pack(
        f">Ih{len(groups)}H", len(groups), weight, *groups
    )


def canonical(value):
    """The form that the opening comment of src/json/fingerprint.c describes."""
    if isinstance(value, Decimal):
        return canonical_number(value)
    if isinstance(value, str):
        return b"s" + struct.pack(">I", len(value.encode())) + value.encode()
    if isinstance(value, list):
        return b"a" + struct.pack(">I", len(value)) + b"".join(map(canonical, value))
    if isinstance(value, dict):
        names = sorted(value, key=lambda name: (len(name.encode()), name.encode()))
        members = (canonical(name) + canonical(value[name]) for name in names)
        return b"o" + struct.pack(">I", len(value)) + b"".join(members)
    return {None: b"n", True: b"t", False: b"f"}[value]


def expected(source):
    value = json.loads(source, parse_float=Decimal, parse_int=Decimal)
    return hashlib.sha256(canonical(value)).hexdigest()


def fingerprints(db, sources):
    query = "SELECT vso.fingerprint(doc) FROM unnest(%s::jsonb[]) doc"
    return [fingerprint for (fingerprint,) in db.execute(query, [list(sources)])]


def test_pinned_values(db):
    assert fingerprints(db, PINNED) == list(PINNED.values()) == list(map(expected, PINNED))


def test_against_a_second_implementation(db):
    rng = random.Random(3)
    sources = [document(rng) for _ in range(500)]
    sources += [json.dumps(["x" * size, 1]) for size in (*range(2025, 2055), 100000)]
    assert fingerprints(db, sources) == list(map(expected, sources))


def test_equal_exactly_when_the_values_are(db):
    groups = [
        ["1", "1.0", "1.000000", "0.1e1", "10000e-4"],
        ["0", "-0.0", "0e50"],
        ['{"a": 1, "b": "é"}', '{"b":"\\u00e9","a":1.00}'],
        *([source] for source in ('"1"', "[1]", "-1", "10000", "0.0001", "[]", "{}", '""')),
        *(
            [source]
            for source in ("null", "false", '"n"', "[[], []]", "[[[]]]", '"é"', '"e\u0301"')
        ),
        *([source] for source in ('["a", "b"]', '["b", "a"]', '["ab"]', '{"a": "b"}')),
        ["9007199254740992"],
        ["9007199254740993"],
    ]
    distinct = [set(fingerprints(db, group)) for group in groups]
    assert [len(found) for found in distinct] == [1] * len(groups)
    assert len(set.union(*distinct)) == len(groups)
