"""ALTER EXTENSION vso UPDATE leaves the same objects as CREATE EXTENSION vso.

releases/ is for the install script of each earlier release; updates/ has the steps between them.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

RELEASES = sorted(Path(__file__).parent.glob("releases/vso--*.sql"))


def describe(db):
    """Every object of the extension. Only a dump for pg_upgrade has them, mixed with OIDs."""
    command = ["pg_dump", "--binary-upgrade", "--schema-only", db.info.dbname]
    dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    noise = r"^(--|\\|SELECT pg_catalog.binary_upgrade_|SET relfrozenxid|WHERE oid = '\d).*\n"
    dumped = db.execute(
        "SELECT t::regclass::text, c FROM pg_extension, unnest(extconfig, extcondition) u (t, c)"
        " WHERE extname = 'vso' ORDER BY 1"
    )
    return re.sub(noise, "", dump, flags=re.M).splitlines() + dumped.fetchall()


@pytest.fixture
def folder(db):
    """The throw-away server's own folder of extensions."""
    (share,) = db.execute("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'").fetchone()
    assert share.startswith(os.environ["PGHOST"])
    folder = Path(share) / "extension"
    before = set(folder.iterdir())
    yield folder
    for added in set(folder.iterdir()) - before:
        added.unlink()


def update_from(db, version):
    db.execute("DROP EXTENSION vso")
    db.execute(f"CREATE EXTENSION vso VERSION '{version}'")
    db.execute("ALTER EXTENSION vso UPDATE")
    return describe(db)


def test_every_release_updates_to_a_fresh_installation(db, folder):
    fresh = describe(db)
    (current,) = db.execute("SELECT extversion FROM pg_extension WHERE extname = 'vso'").fetchone()

    # A made-up release, which differs in one privilege, shows that the comparison has teeth.
    script = (folder / f"vso--{current}.sql").read_text()
    (folder / "vso--older.sql").write_text(script + "REVOKE SELECT ON vso.audit FROM PUBLIC;")
    step = folder / f"vso--older--{current}.sql"
    step.write_text("")
    assert update_from(db, "older") != fresh
    step.write_text("GRANT SELECT ON vso.audit TO PUBLIC;")
    assert update_from(db, "older") == fresh

    for release in RELEASES:
        (folder / release.name).write_text(release.read_text())
        assert update_from(db, release.stem.removeprefix("vso--")) == fresh, release.name
