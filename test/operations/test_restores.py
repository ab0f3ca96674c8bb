"""Every way of copying a database keeps all that vso stores."""

import os
import re

import pytest

from operations import shop
from operations.servers import AS_SERVER, Server, run, value

CREATE_ROLES = "CREATE ROLE manager LOGIN; CREATE ROLE agent LOGIN; CREATE ROLE keeper"
PSQL = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1"]


@pytest.fixture(scope="module")
def source(stocked):
    server = Server().copy(stocked).start()
    yield server
    server.stop()


@pytest.fixture
def target(new_server, blank):
    """An empty server that has used up the OIDs of the source's objects."""
    server = new_server().copy(blank).start()
    with server.connect() as db:
        db.execute("SELECT lo_unlink(lo_create(0)) FROM generate_series(1, 37)")
    return server


def check_copy(source, copy, roles=True, **where):
    with source.connect() as original, copy.connect(**where) as db:
        before = shop.contents(original, roles)
        assert all(before.values()), "the shop should have a row in every view"
        assert shop.contents(db, roles) == before
        shop.check_history_holds(db)
        if roles:
            shop.check_grants_hold(db)


@pytest.mark.parametrize(
    ("dump", "restore"),
    [
        pytest.param([], [*PSQL, "-f"], id="plain"),
        pytest.param(["--column-inserts"], [*PSQL, "-1", "-f"], id="inserts"),
        pytest.param(["-Fc"], ["pg_restore", "-d", "postgres", "-1"], id="custom"),
        pytest.param(["-Fd", "-j2"], ["pg_restore", "-d", "postgres", "-j4"], id="parallel"),
    ],
)
def test_dump_and_restore(source, target, tmp_path, dump, restore):
    assert source.client("pg_dump", *dump, "-f", tmp_path / "dump").stderr == ""
    target.client(*PSQL, "-c", CREATE_ROLES)
    assert target.client(*restore, tmp_path / "dump").stderr == ""
    with source.connect() as original, target.connect() as db:
        oid = "SELECT 'orders'::regclass::oid"
        assert value(original, oid) != value(db, oid)
    check_copy(source, target)


def test_dumpall(source, target):
    script = source.client("pg_dumpall").stdout.replace("CREATE ROLE postgres;", "")
    target.client(*PSQL, input=script)
    check_copy(source, target)


@pytest.mark.parametrize("options", [["--no-owner"], ["--no-owner", "--no-acl"]], ids=" ".join)
def test_restore_without_the_roles(source, target, tmp_path, options):
    source.client("pg_dump", "-Fc", "-f", tmp_path / "dump")
    result = target.client("pg_restore", "-d", "postgres", *options, tmp_path / "dump", check=False)
    errors = set(re.findall(r"ERROR:  (.*)", result.stderr))
    missing = {f'role "{name}" does not exist' for name in ("keeper", "agent", "manager")}
    assert errors == (set() if "--no-acl" in options else missing)
    with target.connect() as db:
        assert value(db, "SELECT array_agg(DISTINCT owner) FROM vso.contracts") == ["postgres"]
        assert value(db, "SELECT count(*) FROM vso.grants") == 0
    check_copy(source, target, roles=False)


def test_restore_over_the_same_database(source, server, tmp_path):
    source.client("pg_dump", "-Fc", "-f", tmp_path / "dump")
    with server.connect() as db:
        assert shop.admit(db, "new", shop.refund(11)).ok
        # pg_restore cannot drop the index of a partition.
        db.execute("DROP TABLE inbox")
        server.client("pg_restore", "-d", "postgres", "--clean", "--if-exists", tmp_path / "dump")
        # This session has the old contracts in its cache.
        assert shop.admit(db, "paid", shop.refund(1)).failure == "duplicate"
        shop.check_history_holds(db)


def test_schema_and_data_apart(source, target):
    target.client(*PSQL, "-c", CREATE_ROLES)
    target.client(*PSQL, input=source.client("pg_dump", "--schema-only").stdout)
    target.client(*PSQL, input=source.client("pg_dump", "--data-only", "--disable-triggers").stdout)
    check_copy(source, target)


def test_template(source, server):
    server.client(*PSQL, "-d", "template1", "-c", "CREATE DATABASE copy TEMPLATE postgres")
    check_copy(source, server, dbname="copy")


def test_pg_upgrade(source, stocked, blank, new_server):
    old, new = new_server().copy(stocked), new_server().copy(blank)
    programs = os.environ["VSO_BINDIR"]
    folders = ["-b", programs, "-B", programs, "-d", old.data, "-D", new.data]
    run("pg_upgrade", "--no-sync", *folders, "-p", old.port, "-P", new.port, **AS_SERVER)
    check_copy(source, new.start())
    with new.connect() as db:
        shop.check_storage(db)


def test_a_restored_copy_dumps_again(source, target, server):
    """Tables keep their registration for pg_dump, and rows their meaning, a second time."""
    script = source.client("pg_dump").stdout
    server.client(*PSQL, "-c", "CREATE DATABASE copy")
    server.client(*PSQL, "-d", "copy", input=script)
    target.client(*PSQL, "-c", CREATE_ROLES)
    target.client(*PSQL, input=server.client("pg_dump", "copy").stdout)
    check_copy(source, target)


def test_every_table_and_sequence_is_dumped(db):
    left_out = db.execute(
        "SELECT c.relname FROM pg_class c, pg_extension e"
        " WHERE e.extname = 'vso' AND c.relnamespace = 'vso_store'::regnamespace"
        " AND c.relkind IN ('r', 'S') AND c.oid <> ALL (e.extconfig)"
    )
    assert left_out.fetchall() == []


def test_no_table_has_a_foreign_key(db):
    """pg_restore -j loads an extension's tables in any order, with their constraints in place."""
    keys = "SELECT conname FROM pg_constraint WHERE contype = 'f'"
    assert db.execute(keys).fetchall() == []
