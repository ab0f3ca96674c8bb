"""A throw-away cluster is private, and leaves nothing behind however its command ends."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

SHOW = 'echo "$PGHOST" "$(head -n 1 "$PGHOST/data/postmaster.pid")" && read -r _'


def is_running(pid):
    status = Path(f"/proc/{pid}/cmdline")
    return status.exists() and status.read_bytes() != b""


@pytest.mark.parametrize("ending", ["failure", "interrupt", "termination"])
def test_nothing_is_left(top, ending):
    # The outer cluster's programs come first on PATH, and this service would lead nowhere.
    env = os.environ | {"PATH": os.environ["PATH"].partition(":")[2], "PGSERVICE": "elsewhere"}
    with subprocess.Popen(
        [top / "scripts" / "cluster", "sh", "-c", SHOW],
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as cluster:
        folder, postmaster = cluster.stdout.readline().split()
        assert is_running(postmaster)
        assert Path(folder).stat().st_mode & 0o077 == 0
        if ending == "interrupt":
            os.killpg(cluster.pid, signal.SIGINT)
        elif ending == "termination":
            # Whoever reads the script's messages is terminated too.
            cluster.stderr.close()
            os.killpg(cluster.pid, signal.SIGTERM)
        cluster.stdin.close()
        cluster.wait()
    statuses = {"failure": [1], "interrupt": [130], "termination": [141, 143]}
    assert cluster.returncode in statuses[ending]
    assert not is_running(postmaster)
    assert not Path(folder).exists()
