"""Fixtures for tests that run under scripts/cluster."""

import itertools
import os
from pathlib import Path

import psycopg
import pytest

TOP = Path(__file__).resolve().parent.parent
SOURCES = (
    "json-schema-org/JSON-Schema-Test-Suite, sourcemeta-research/jsonschema-benchmark "
    "and guidance-ai/jsonschemabench"
)
_numbers = itertools.count()

pytest.register_assert_rewrite("operations.shop")


def pytest_collection_modifyitems(items):
    """Leaves out the tests of what this PostgreSQL lacks. Skips are for faults in the set-up."""
    with psycopg.connect() as admin:
        major = admin.info.server_version // 10000
    items[:] = [
        item for item in items if all(mark.args[0] <= major for mark in item.iter_markers("since"))
    ]


@pytest.fixture(scope="session")
def top():
    """The root of the source tree."""
    return TOP


@pytest.fixture(scope="session")
def data():
    """The folder of public test data; a test that needs it is skipped without it."""
    folder = Path(os.environ["VSO_TEST_DATA"])
    if not folder.is_dir():
        pytest.skip(f"set VSO_TEST_DATA to a folder with the data from {SOURCES}")
    return folder


@pytest.fixture(scope="session")
def admin():
    """A superuser's connection for making and dropping databases and roles."""
    with psycopg.connect(autocommit=True) as connection:
        yield connection


@pytest.fixture(scope="session")
def template(admin):
    """The name of a database that has only vso, since copying one is quicker than installing."""
    name = f"template_{os.getpid()}"
    admin.execute(f"CREATE DATABASE {name}")
    with psycopg.connect(dbname=name) as connection:
        connection.execute("CREATE EXTENSION vso")
    return name


@pytest.fixture
def connect(admin, template, request):
    """Opens autocommit connections to a new database that has vso."""
    name = f"test_{os.getpid()}_{next(_numbers)}"
    opened = []

    def open_connection(**options):
        opened.append(psycopg.connect(dbname=name, **{"autocommit": True, **options}))
        return opened[-1]

    admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    if request.node.get_closest_marker("keeps_caches"):
        admin.execute(f"ALTER DATABASE {name} SET debug_discard_caches = 0")
    yield open_connection
    for connection in opened:
        connection.close()
    admin.execute(f"DROP DATABASE {name} (FORCE)")


@pytest.fixture
def db(connect):
    """A superuser's connection to a new database that has vso."""
    return connect()


@pytest.fixture
def own_roles(admin):
    """Drops the roles that a test creates. Name it before `db`, whose objects they may own."""
    query = "SELECT oid::regrole::text FROM pg_roles"
    before = set(admin.execute(query))
    yield
    for (role,) in set(admin.execute(query)) - before:
        admin.execute(f"DROP ROLE {role}")
