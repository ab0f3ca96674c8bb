"""vso.occurs: each case is a source, the values that occur in it, and some that must not."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pytest

NUMBERS = [
    ("Total: 1,234.50.", "1234.5 1234.500", "1 234.5 1234 50 1.234 123450 -1234.5 12345"),
    ("Summe 1.234,50 €", "1234.5", "1.234 234.5 1234 50"),
    ("合計１，２３４．５０円", "1234.5", "234.5 1"),
    ("11,234.50", "11234.5", "234.5 1234.5 11"),
    ("11 234,50 €", "11234.5", "234.5 11"),
    ("1\u202f234\u00a0567,89", "1234567.89", "567.89 1234"),
    ("CHF 1'234.50 or 2’000", "1234.5 2000", "234.5 2 0"),
    ("₹12,34,567.80", "1234567.8", "34567.8 12 567.8"),
    ("١٬٢٣٤٫٥", "1234.5", "234.5"),
    ("9007199254740993", "9007199254740993", "9007199254740992"),
    ("0.05, .5 and 100", "0.05 0.5 100", "5 0 1 10 1000 0.005"),
    ("0.00", "0", "1"),
    ("order 00123", "123", "0 23"),
    ("0,125", "0.125", "125"),
    ("1,234,567", "1234567", "1234.567 234567"),
    # Either reading, until another figure shows the author's habit.
    ("1,234", "1234 1.234", "1 234"),
    ("1,234 at 12.50", "1234 12.5", "1.234"),
    ("1.234 zu 12,50", "1234 12.5", "1.234"),
    ("1.250 kg at 3.20", "1.25", "1250"),
    ("Abschnitt 2.1: 1.250 Stück", "1250 2.1", "250"),
    ("Widget 2 150.00", "2150", "150 2"),
    ("Widget 2 150.00, total 1,300.00", "2 150 1300", "2150"),
    ("Widget 2  150.00\t3\t200\n4\r\n500", "2 150 3 200 4 500", "2150 3200 4500"),
    ("31/05/24 150.00", "150", "24150 24"),
    ("1001,2,19.99", "1001 2 19.99", "1001.2 19 99"),
    ("1,234.50,2", "2", "234.5 1"),
    # Signs.
    ("-5 and −6 and -$7 and $-8 and -€ 9,50 and ▲10", "-5 -6 -7 -8 -9.5 -10", "5 6 7 8 9.5 10"),
    ("balance 12.50-\n", "-12.5", "12.5"),
    ("(12.50) ($3) (4)", "-12.5 12.5 -3 4", "-4"),
    ("10-20, 5%-8%, INV-204, a - 7, ---9", "10 20 5 8 204 7 9", "-20 -8 -204 -7 -9"),
    ("3$-4$, 50,-", "3 4 50", "-4 -50"),
    ("-0.0", "0", "1"),
    # Parts of something else.
    ("2024-05-31T14:30:07", "", "2024 5 31 14 30 7 -5"),
    ("31.05.2024 v1.2.3 192.168.1.1", "", "31.05 2024 1.2 3 192.168 192168 1"),
    ("555-123-4567", "", "555 123 4567"),
    ("id 3f2c8a", "", "3 2 8"),
    ("10² and 1½", "", "10 102 1 2"),
    ("1.5e-3 2E6", "0.0015 2000000", "1.5 3 -3 2 6"),
    ("USD12.50, 7kg, No.5, 2x19.99, 4.5/6", "12.5 7 5 2 19.99 4.5 6", "0.5"),
    ("NaN Infinity", "", "NaN Infinity 0"),
    ("", "", "0"),
]

SPELLINGS = """
    2024-05-31 | 2024-05-31T23:30:00-04:00 | 2024/5/31 | 2024.05.31 | 2024. 5. 31. | 20240531
    | 31/05/2024 | 5/31/2024 | 5/31/24 | 31-05-24 | 31.05.2024 | 31.5.2024. | 31. 5. 2024
    | 31.05.24 | 05.31.2024 | 31 May 2024 | 31st of May, 2024 | the 31st day of May, 2024
    | Friday, May 31, 2024 | MAY 31ST 2024 | May the 31st, 2024 | 31-May-24 | 31/May/2024:10:00
    | 31MAY24 | 31May2024 | May-31-2024 | 2024-May-31 | 31 May '24 | 31. Mai 2024
    | 31 de mayo de 2024 | 31 maggio 2024 | 31 mei 2024 | 2024年5月31日 | ２０２４年０５月３１日
    | 令和6年5月31日 | May\r\n 31,\u00a02024 | 1 May 31, 2024 | no. 2023 May 31, 2024
    | 30-31 May 2024
"""

DATES = [
    *((spelling, "2024-05-31", "2024-05-01 2024-05-03 2023-05-31 1924-05-31")
      for spelling in map(str.strip, SPELLINGS.split("|"))),
    ("1er FÉVRIER 2024, 3. März 2024", "2024-02-01 2024-03-03", "2024-01-02"),
    ("Sept. 3, 2024 or 4 dec. 1999", "2024-09-03 1999-12-04", "2024-03-09"),
    ("令和元年5月1日", "2019-05-01", "2018-05-01"),
    ("31/12/99", "1999-12-31", "2099-12-31"),
    ("01/02/2024", "2024-02-01 2024-01-02", ""),
    ("01/02/2024 to 13/02/2024", "2024-02-01 2024-02-13", "2024-01-02"),
    ("01/02/2024 to 02/13/2024", "2024-01-02 2024-02-13", "2024-02-01"),
    ("01.02.2024", "2024-02-01", "2024-01-02"),
    ("2024-02-01", "2024-02-01", "2024-01-02"),
    ("11/12/2024 21 May 2024", "2024-12-11", "2024-12-01 2024-02-11 2024-05-01 2020-12-11"),
    ("2024-05-311 12024-05-30 2024-05-29-7 7-2024-05-28", "",
     "2024-05-31 2024-05-30 2024-05-29 2024-05-28"),
    ("May 2024, May 31, 31 May 24 people, 2024-05/31", "", "2024-05-01 2024-05-20 2024-05-31"),
    ("version 1.2.24, 3 jui 2024, 5 mayors 2024", "",
     "2024-02-01 2024-06-03 2024-07-03 2024-05-05"),
    ("14:31 May 2024, dismay 30, 2024", "", "2024-05-31 2024-05-30"),
    ("infinity", "", "infinity -infinity"),
]  # fmt: skip

TEXTS = [
    ("Bill to: ACME  Trading\r\nLtd.", "Acme Trading Ltd| acme |Ltd.|to:",
     "Acm|rading|AcmeTrading| "),
    ("Joanna's order", "Joanna|joanna’s order", "Anna|Jo"),
    ("Cafe\u0301 MÜLLER, STRASSE", "Café|müller|Straße", "Cafe|Muller|ller"),
    ("ООО «РОМАШКА», ΟΔΟΣ", "Ромашка|οδος", "Ромаш"),
    ("\ufeffthe ﬁnal of\u00adfer — Acme™", "the final offer|Acme", "nal|fer"),
    ("東京都の株式会社ＡＢＣです ｶﾞｽ", "東京|株式会社ABC|abc|ガス", "AB|カ|大阪"),
    ("서울에서 각", "서울", "가"),
    ("jim.bob@example.com.au", "Jim.Bob@example.com.au", "bob@example.com.au|jim.bob@example.com"),
    ("mary-ann@example.com.", "mary-ann@example.com", "ann@example.com|example.com"),
    ("INV-2041, INV‑205-B", "INV-2041|INV-205-B", "INV-204|INV-205|2041"),
    ("INV-204,15.00 New York-based", "INV-204|New York", ""),
    ("11,234.50", "11,234.50", "234.50|11,234|11|,234.50"),
    ("100% (a+b) [x]", "100%|(a+b)|[x]", "1_0%|.*|a.b"),
    ("aa aaa a", "a|aaa", "aaaa"),
    ("", "", "a"),
]  # fmt: skip


def wrong_answers(db, kind, cases, separator=None):
    rows = [
        (value, source, expected)
        for source, present, absent in cases
        for values, expected in ((present, True), (absent, False))
        for value in values.split(separator)
        if value
    ]
    return db.execute(
        f"""SELECT * FROM unnest(%s::text[], %s::text[], %s::boolean[]) c(value, source, expected)
            WHERE vso.occurs(value::{kind}, source) <> expected""",
        [list(column) for column in zip(*rows, strict=True)],
    ).fetchall()


@pytest.mark.parametrize(
    ("kind", "cases", "separator"),
    [("numeric", NUMBERS, None), ("date", DATES, None), ("text", TEXTS, "|")],
    ids=["numeric", "date", "text"],
)
def test_spellings(db, kind, cases, separator):
    assert wrong_answers(db, kind, cases, separator) == []


def test_an_amount_occurs_and_its_near_misses_do_not(db):
    rng = random.Random(1)
    cases = []
    for _ in range(2000):
        amount = Decimal(rng.randrange(1, 10 ** rng.randint(1, 12))) / 100 * rng.choice([1, -1])
        group, point = rng.choice([",.", ".,", " ,", "'.", "\u00a0,", ("", "."), ("", ",")])
        written = f"{amount:,.2f}".translate({ord(","): group, ord("."): point})
        plain = f"{abs(amount):.2f}"
        misses = {-amount, amount * 10, amount / 1000, amount + Decimal("0.01")}
        misses |= {Decimal(plain[1:]), Decimal(plain[:-1]), Decimal(plain[-2:]), int(amount)}
        cases.append((f"Due: {written} EUR", str(amount), " ".join(map(str, misses - {amount}))))
    assert wrong_answers(db, "numeric", cases) == []


def test_a_date_occurs_and_its_neighbours_do_not(db):
    rng = random.Random(2)
    cases = []
    for _ in range(2000):
        day = date(1970, 1, 1) + timedelta(rng.randrange(36500))
        form = rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%B %d, %Y", "%d %b %Y", "%d-%b-%y", "%Y%m%d"])
        misses = (day + timedelta(days) for days in (-365, -30, -10, -1, 1, 10, 31, 36524))
        cases.append((f"Due {day:{form}}.", str(day), " ".join(map(str, misses))))
    assert wrong_answers(db, "date", cases) == []


def test_nothing_is_not_an_occurrence(db):
    query = "SELECT vso.occurs('', 'a b'), vso.occurs(NULL::numeric, '1'), vso.occurs(1, NULL)"
    assert db.execute(query).fetchone() == (False, None, None)
