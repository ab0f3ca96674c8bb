"""Every test here runs in a backend with little memory and time to spare."""

import re
from pathlib import Path

import pytest

from under import MODE

SPARE_MEMORY = 512 * 2**20


@pytest.fixture
def db(connect):
    """Past the caps, a statement fails with "out of memory" or is cancelled."""
    connection = connect()
    if MODE is not None:  # a server that is watched needs far more of both
        return connection
    connection.execute("SELECT vso.matches('{}', '1')")
    pid = connection.info.backend_pid
    size = re.search(r"VmSize:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    cap = f"prlimit --pid {pid} --as={int(size[1]) * 1024 + SPARE_MEMORY}"

    # The server runs the command, since only a process's own user may limit it.
    connection.execute(f"COPY (SELECT WHERE false) TO PROGRAM '{cap}'")
    connection.execute("SET statement_timeout = '20s'")
    return connection
