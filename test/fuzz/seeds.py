"""Starts each named target's corpus, unless it has one: seeds.py FOLDER TARGET...

A few inputs are written here. The rest come from $VSO_TEST_DATA, if that is there.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("VSO_TEST_DATA", TOP.parent / "shared" / "data"))

# A NUL divides an input into the target's two arguments.
WRITTEN = {
    "parse": [
        '{"a": [1, -2.50e-3, true, false, null], "\\u00e9\\ud83d\\ude00\\n": {"é": 1E400}}',
        '\ufeff ```json\r\n{"a": 1, "a": 2}\r\n```\n',
        "~~~\n[NaN, 'x', /* y */ ...]\n~~~",
    ],
    "regex": [
        "^[a-z_][\\w-]{0,29}$\0snake_case",
        "^(\\w+\\s?)*$\0two words!",
        "^(?!\\.)(?<n>a|b+?)\\k<n>(?<=a|bb)\\b\\1\0aaa",
        "(?i)(?P<x>\\p{Letter}|[^\\d\\u{1F600}-\\u{1F64F}]){2,}(?ms:.$)\\Z\0Grüße\n",
    ],
    "format": ["2024-02-29T23:59:60.5+00:00", '"a b"@[IPv6:::1.2.3.4]', "xn--bcher-kva.例え.jp"],
    "uri": ["http://u@A:80/b/c/d;p?q#f\0../%2E/g%7e?y#/%C3%A9", "urn:a:b\0#x", "a/b\0//h/./.."],
    "schema": ['{"properties": {"a": {"$ref": "#"}}, "required": ["b"]}\0{"a": {"b": 1}}'],
    "occurs": [
        "Straße\0-R$ 1.234,50- ﬁ STRASSE, 31st of May, 2024 令和6年5月31日 (１２e3) 5/31/24"
    ],
    "envelope": ['{"choices": [{"finish_reason": "stop", "message": {"content": "{}"}}]}'],
}


def official(pattern: str) -> Iterator[tuple[Any, Any]]:
    for path in sorted(DATA.glob(f"json-schema-test-suite/**/{pattern}")):
        if "remotes" not in path.parts:
            for group in json.loads(path.read_bytes()):
                yield from ((group["schema"], test["data"]) for test in group["tests"])


def from_data(target: str) -> Iterator[str]:
    if target == "schema":
        for draft in ("draft4", "draft2019-09", "draft2020-12"):
            for schema, doc in official(f"{draft}/*.json"):
                yield f"{json.dumps(schema)}\0{json.dumps(doc)}"
    elif target == "regex":
        for schema, doc in official("draft2020-12/optional/*regex.json"):
            yield f"{schema.get('pattern', '')}\0{doc}"
    elif target == "format":
        yield from (str(doc) for _, doc in official("draft2020-12/optional/format/*.json"))
    elif target == "envelope" and DATA.is_dir():
        for line in (DATA / "envelopes.jsonl").read_bytes().splitlines():
            yield json.dumps(json.loads(line)["response"], separators=(",", ":"))


def main(corpus: str, *targets: str) -> None:
    for target in targets:
        folder = Path(corpus, target)
        if not folder.exists():
            seeds = {*WRITTEN[target], *from_data(target)}
            folder.mkdir(parents=True)
            for number, seed in enumerate(sorted(seeds)):
                (folder / f"seed-{number}").write_bytes(seed.encode(errors="replace"))


if __name__ == "__main__":
    main(*sys.argv[1:])
