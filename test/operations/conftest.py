import shutil

import pytest

from operations import shop
from operations.servers import Server


@pytest.fixture(scope="session")
def blank():
    """A stopped server with nothing in it, to be copied."""
    return Server().init()


@pytest.fixture(scope="session")
def stocked(blank):
    """A stopped server whose database postgres holds the shop and its history, to be copied."""
    server = Server().copy(blank).start()
    with server.connect() as db:
        shop.create(db)
        shop.make_history(db)
    return server.stop()


@pytest.fixture
def new_server():
    """Makes servers that are stopped and removed after the test."""
    made = []

    def make():
        made.append(Server())
        return made[-1]

    yield make
    for server in made:
        shutil.rmtree(server.stop("immediate").data)


@pytest.fixture
def server(new_server, stocked):
    """A running server with the shop and its history."""
    return new_server().copy(stocked).start()
