"""Runs the SQL blocks of the README and of every page in docs/.

A page's blocks run in order, in one psql session of a superuser, in a new database. The database
has vso unless the page creates it. A block that starts with "-- fails: TEXT" must raise an error
that contains TEXT. A text block after "<!-- output -->" must be what psql printed for the SQL
block before it, where "..." stands for any text that changes from run to run.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
PAGES = sorted(
    path.relative_to(TOP) for path in [*TOP.glob("README.md"), *TOP.glob("docs/**/*.md")]
)
OTHER_PAGES = [
    path.relative_to(TOP) for path in [*TOP.glob("examples/*.md"), *TOP.glob("src/*/*.md")]
]
FENCE = re.compile(r"^(<!-- output -->\s*\n)? *```(\w*)\n(.*?)^ *```$", re.M | re.S)
DIVIDER = "-- end of block --"


@dataclass
class Block:
    line: int
    sql: str
    output: str | None = None


def read_blocks(text):
    blocks = []
    for fence in FENCE.finditer(text):
        is_output, language, body = fence.groups()
        if is_output:
            blocks[-1].output = body
        elif language == "sql":
            blocks.append(Block(text.count("\n", 0, fence.start()) + 1, body))
    return blocks


def run_blocks(blocks, database):
    """Gives what psql printed for each block, errors and notices included."""
    script = "".join(f"{block.sql}\n;\\echo '{DIVIDER}'\n" for block in blocks)
    result = subprocess.run(
        ["psql", "-Xq", "-d", database],
        input=script,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        cwd=TOP,
        check=False,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout.split(DIVIDER + "\n")[:-1]


def tidy(output):
    return "\n".join(line.rstrip() for line in output.strip("\n").splitlines()).rstrip()


def fault(block, printed):
    """Says how what a block printed differs from what the page promises, or gives None."""
    errors = (
        printed[error.start() :] if (error := re.search(r"^.*\bERROR:  ", printed, re.M)) else ""
    )
    if expected := re.match(r"\s*-- fails: (.*)", block.sql):
        if expected[1].strip() not in errors:
            return f"did not fail with {expected[1]!r}"
    elif errors or re.search(r"^(invalid command|psql:.*error:)", printed, re.M):
        return "failed"
    if block.output is not None:
        pattern = ".*".join(re.escape(part) for part in tidy(block.output).split("..."))
        if not re.fullmatch(pattern, tidy(printed)):
            return "printed something else"
    return None


def check_page(text, db):
    blocks = read_blocks(text)
    if any(re.search(r"^CREATE EXTENSION vso", block.sql, re.M) for block in blocks):
        db.execute("DROP EXTENSION vso")
    return [
        f"the block at line {block.line} {problem}:\n{printed}"
        for block, printed in zip(blocks, run_blocks(blocks, db.info.dbname), strict=True)
        if (problem := fault(block, printed))
    ]


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_sql_blocks(page, own_roles, db):
    if faults := check_page((TOP / page).read_text(), db):
        pytest.fail(f"{page}: " + "\n".join(faults), pytrace=False)


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *OTHER_PAGES], ids=str)
def test_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", (TOP / page).read_text()))
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = TOP / page.parent / (file or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize(
    ("sql", "output", "problem"),
    [
        ("SELECT 1 AS a", " a\n---\n 1\n(1 row)", None),
        ("SELECT 1 AS a", " a\n---\n ...\n(1 row)", None),
        ("SELECT 1 AS a", " a\n---\n 2\n(1 row)", "printed something else"),
        ("SELECT 1 / 0;", None, "failed"),
        ("-- fails: by zero\nSELECT 1 / 0;", None, None),
        ("-- fails: overflow\nSELECT 1 / 0;", None, "did not fail"),
        ("-- fails: by zero\nSELECT 'by zero';", None, "did not fail"),
    ],
)
def test_the_runner_notices_a_wrong_page(db, sql, output, problem):
    page = f"```sql\n{sql}\n```\n" + (
        f"<!-- output -->\n```text\n{output}\n```\n" if output else ""
    )
    faults = check_page(page, db)
    assert [problem in found for found in faults] == ([True] if problem else [])
