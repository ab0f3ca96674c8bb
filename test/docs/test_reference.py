"""Compares docs/reference with the catalog.

A function has its signature in a text block, with "a | b" for the types of its overloads. A view
or type has a section under its name, with a table of columns. The section of a function or view
has a line that starts with "**Privilege:**".
"""

import re
from collections import defaultdict
from pathlib import Path

REFERENCE = Path(__file__).resolve().parents[2] / "docs" / "reference"
SECTIONS = [
    section
    for page in sorted(REFERENCE.glob("*.md"))
    for section in re.split(r"^## ", page.read_text(), flags=re.M)[1:]
]

# The types that these functions take through their one polymorphic parameter.
POLYMORPHIC = {"register": "text | json | jsonb", "configure": "interval | text"}


def spelled(sql):
    """Types and defaults as the manual writes them."""
    sql = sql.replace("timestamp with time zone", "timestamptz").replace(" DEFAULT ", " = ")
    return re.sub(r"::[\w\[\]]+", "", sql).replace("TABLE(", "TABLE (")


def parameters(text):
    """Gives (name, type, default) for each of "name type | type = default, ..."."""
    found = re.findall(r"(\w+) ([^,=]+?)(?: = ([^,]+))?(?:, |$)", text)
    return [(name, kind, default) for name, kinds, default in found for kind in kinds.split(" | ")]


def overloaded(signatures):
    """Merges each function's (parameters, result) pairs, keeping the parameters' order."""
    functions = defaultdict(lambda: (defaultdict(set), set()))
    for function, arguments, result in signatures:
        for name, *rest in parameters(arguments):
            functions[function][0][name].add(tuple(rest))
        functions[function][1].add(result)
    return {name: (list(given.items()), results) for name, (given, results) in functions.items()}


def signatures(section):
    for block in re.findall(r"^```text\n(vso\..*?)^```", section, re.M | re.S):
        for signature in re.split(r"^vso\.", block, flags=re.M)[1:]:
            yield re.fullmatch(r"(\w+)\((.*?)\) → (.*)", " ".join(signature.split())).groups()


def columns(section):
    table = re.search(r"^\| Column \| Type \|.*\n.*\n((?:\|.*\n)+)", section, re.M)
    for row in table[1].splitlines():
        names, kinds = (cell.strip().split(", ") for cell in row.split("|")[1:3])
        for name, kind in zip(names, kinds * len(names) if len(kinds) == 1 else kinds, strict=True):
            yield name.strip("`"), kind


def section_named(name):
    (section,) = (section for section in SECTIONS if section.startswith(f"vso.{name}\n"))
    return section


def privilege(section):
    line = re.search(r"^\*\*Privilege:\*\* (.*)", section, re.M)
    assert line, f"no privilege under {section.splitlines()[0]}"
    return line[1]


def test_signatures(db):
    catalog = []
    for name, arguments, result in db.execute(
        """SELECT proname, pg_get_function_arguments(oid), pg_get_function_result(oid)
           FROM pg_proc WHERE pronamespace = 'vso'::regnamespace ORDER BY pronargs DESC"""
    ):
        inputs, *outputs = arguments.replace("anycompatible", POLYMORPHIC.get(name, "")).split(
            ", OUT "
        )
        result = f"TABLE ({', '.join(outputs)})" if outputs else result
        catalog.append((name, spelled(inputs), spelled(result)))

    written = [signature for section in SECTIONS for signature in signatures(section)]
    assert overloaded(written) == overloaded(catalog)


def test_columns(db):
    catalog = db.execute(
        """SELECT relname, array_agg(ARRAY[attname::text, format_type(atttypid, NULL)])
           FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
           WHERE relnamespace = 'vso'::regnamespace GROUP BY relname"""
    ).fetchall()
    assert {name: sorted(columns(section_named(name))) for name, _ in catalog} == {
        name: sorted((column, spelled(kind)) for column, kind in pairs) for name, pairs in catalog
    }


def test_privileges(db):
    for (view,) in db.execute("SELECT viewname FROM pg_views WHERE schemaname = 'vso'"):
        assert privilege(section_named(view))

    needs_execute = {
        name: "EXECUTE" in privilege(section)
        for section in SECTIONS
        for name, _, _ in signatures(section)
    }
    assert needs_execute == dict(
        db.execute(
            """SELECT proname, NOT has_function_privilege('public', oid, 'EXECUTE')
               FROM pg_proc WHERE pronamespace = 'vso'::regnamespace"""
        ).fetchall()
    )
