"""Whichever engine vso picks for a pattern, plain PCRE2 and JavaScript must give its answers."""

import ctypes
import ctypes.util
import json
import random
import re
import subprocess

import psycopg

PCRE2 = ctypes.util.find_library("pcre2-8")

ALPHABET = "aaabbcA01_- .\n\r\u00a0é日😀\u2028"
SETS = re.findall(
    r"\S+",
    r"""a a b b c 0 - é 日 😀 . \d \D \w \W \s \S \n \. \x41 \u00e9 \u{1F600} \uD83D\uDE00 [^] []
        [ab] [^a] [a-c] [^a-c\n] [\w-] [^\W_] [\s\d] [a-é] [^日] [b-😀] [\S\n]""",
)
PROPERTIES = [r"\p{L}", r"\P{L}", r"\p{Letter}", r"[^\p{L}0]", r"[\P{Lu}A]", r"\p{Script=Han}"]
QUANTIFIERS = ["*", "+", "?", "*?", "+?", "??", "{0}", "{2}", "{0,2}", "{1,3}", "{2,}", "{5,9}?"]

SPACE = r"\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}"
IN_PCRE2 = {
    ".": r"[^\n\r\x{2028}\x{2029}]",
    "$": r"\z",
    r"\s": f"[{SPACE}]",
    r"\S": f"[^{SPACE}]",
    r"[\s\d]": rf"[{SPACE}\d]",
    r"[\S\n]": rf"(?:[^{SPACE}]|\n)",
    "[^]": "(?s:.)",
    "[]": r"\p{Cs}",
    r"\u00e9": "é",
    r"\u{1F600}": "😀",
    r"\uD83D\uDE00": "😀",
}


def term(rng, depth, extended):
    """A list of tokens. "extended" allows what only a backtracking engine has."""
    roll = rng.random()
    if roll < 0.06:
        return [rng.choice(["^", "$"] + [r"\b", r"\B"] * extended)]
    if roll < 0.16 and extended and depth > 0:
        behind = [rng.choice(["(?<=", "(?<!"]), *rng.choices(SETS, k=rng.randint(1, 2)), ")"]
        ahead = [rng.choice(["(?=", "(?!"]), *choice(rng, depth - 1, extended), ")"]
        return rng.choice([behind, ahead])
    if roll < 0.22 and extended:
        atom = [rng.choice([*PROPERTIES, *[r"(?:\1)"] * 6])]
    elif roll < 0.45 and depth > 0:
        atom = [rng.choice(["(", "(?:"]), *choice(rng, depth - 1, extended), ")"]
    else:
        atom = [rng.choice(SETS)]
    return atom + [rng.choice(QUANTIFIERS)] * (rng.random() < 0.5)


def choice(rng, depth, extended):
    tokens = []
    for branch in range(rng.choice([1, 1, 1, 2, 3])):
        tokens += ["|"] * (branch > 0)
        for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 4])):
            tokens += term(rng, depth, extended)
    return tokens


def cases(seed, count, extended):
    """Gives patterns, as tokens, with more subjects than it takes to start PCRE2's JIT."""
    rng = random.Random(seed)
    while count > 0:
        tokens = choice(rng, rng.randrange(3), extended)
        tokens = ["^"] * (rng.random() < 0.7) + tokens + ["$"] * (rng.random() < 0.6)
        if "(" in tokens or r"(?:\1)" not in tokens:
            count -= 1
            alphabets = (rng.sample(ALPHABET, rng.randint(1, 4)) for _ in range(30))
            yield tokens, ["".join(rng.choices(a, k=rng.randrange(10))) for a in alphabets]


def answers(db, pattern, subjects):
    query = "SELECT array_agg(vso.matches(%s, to_jsonb(s))) FROM unnest(%s::text[]) s"
    return db.execute(query, [json.dumps({"pattern": pattern}), subjects]).fetchone()[0]


def pcre2_answers(pattern, subjects):
    """None if PCRE2 gives up."""
    utf, no_start_optimize, no_auto_possess = 0x80000, 0x10000, 0x4000
    pcre2 = ctypes.CDLL(PCRE2)
    pcre2.pcre2_compile_8.restype = pcre2.pcre2_match_data_create_8.restype = ctypes.c_void_p
    size, status, offset = ctypes.c_size_t, ctypes.c_int(), ctypes.c_size_t()
    source = pattern.encode()
    options = utf | no_start_optimize | no_auto_possess
    places = ctypes.byref(status), ctypes.byref(offset)
    code = ctypes.c_void_p(pcre2.pcre2_compile_8(source, size(len(source)), options, *places, None))
    assert code, pattern
    data = ctypes.c_void_p(pcre2.pcre2_match_data_create_8(1, None))
    statuses = [
        pcre2.pcre2_match_8(code, subject, size(len(subject)), size(0), 0, data, None)
        for subject in map(str.encode, subjects)
    ]
    pcre2.pcre2_match_data_free_8(data)
    pcre2.pcre2_code_free_8(code)
    return [status >= 0 for status in statuses] if min(statuses) >= -1 else None


def test_byte_loops_and_automaton_against_pcre2(db):
    matched = 0
    for tokens, subjects in cases(1, 1000, extended=False):
        expected = pcre2_answers("".join(IN_PCRE2.get(t, t) for t in tokens), subjects)
        actual = answers(db, "".join(tokens), subjects)
        assert expected in (actual, None), ("".join(tokens), subjects)
        matched += sum(expected or [])
    assert 7000 < matched < 23000


# V8 would also try to match between the halves of a surrogate pair, so each start is given to it.
JAVASCRIPT = """
    const cases = JSON.parse(require("fs").readFileSync(0));
    console.log(JSON.stringify(cases.map(([pattern, subjects]) => {
        const regex = new RegExp(`^[^]*?(?:${pattern})`, "u");
        return subjects.map((subject) => regex.test(subject));
    })));
"""


def test_translation_against_javascript(db):
    patterns = [("".join(tokens), subjects) for tokens, subjects in cases(2, 1000, extended=True)]
    output = subprocess.check_output(
        ["node", "-e", JAVASCRIPT], input=json.dumps(patterns).encode()
    )
    refused = 0
    for (pattern, subjects), expected in zip(patterns, json.loads(output), strict=True):
        try:
            assert answers(db, pattern, subjects) == expected, (pattern, subjects)
        except psycopg.DataError as error:
            assert re.search("backreference .* is not supported", str(error)), pattern
            refused += 1
    assert refused < 30
