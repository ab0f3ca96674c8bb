"""More servers, beside the one that scripts/cluster started and in its private folder."""

import itertools
import os
import subprocess
import time
from pathlib import Path

import psycopg

from under import patience

FOLDER = Path(os.environ["PGHOST"])

# Servers refuse to run as root.
AS_SERVER = {"cwd": FOLDER}
if os.getuid() == 0:
    AS_SERVER |= {"user": "nobody", "group": "nogroup", "extra_groups": []}

# These number the sockets in FOLDER; nothing listens on TCP.
ports = itertools.count(5500)


def run(*command, check=True, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0 or not check, result.stdout + result.stderr
    return result


def eventually(probe):
    """The first true value of a probe, which may fail to connect until then."""
    deadline = time.monotonic() + patience(120)
    while time.monotonic() < deadline:
        try:
            if value := probe():
                return value
        except psycopg.OperationalError:
            pass
        time.sleep(0.01)
    raise TimeoutError


def value(db, query, *parameters):
    return db.execute(query, parameters or None).fetchone()[0]


def column(db, query, *parameters):
    return [row[0] for row in db.execute(query, parameters or None)]


class Server:
    def __init__(self):
        self.port = next(ports)
        self.data = FOLDER / f"data-{self.port}"
        self.log = FOLDER / f"server-{self.port}.log"
        self.conninfo = f"host={FOLDER} port={self.port} user=postgres dbname=postgres"

    def init(self):
        options = ["-N", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale"]
        run("initdb", *options, "--data-checksums", "--wal-segsize=1", self.data, **AS_SERVER)
        return self.configure(
            listen_addresses="",
            unix_socket_directories=FOLDER,
            fsync="off",
            shared_buffers="16MB",
            wal_keep_size="256MB",
        )

    def copy(self, stopped):
        run("cp", "-a", stopped.data, self.data)
        return self

    def follow(self, primary):
        options = ["--no-sync", "--checkpoint=fast", "--write-recovery-conf"]
        run("pg_basebackup", *options, "-d", primary.conninfo, "-D", self.data, **AS_SERVER)
        return self

    def configure(self, **settings):
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{setting}'\n" for name, setting in settings.items())
        return self

    def control(self, *arguments):
        run("pg_ctl", "-D", self.data, "-l", self.log, "-t", patience(60), *arguments, **AS_SERVER)

    def start(self):
        self.configure(port=self.port).control("start")
        return self

    def stop(self, mode="fast"):
        if (self.data / "postmaster.pid").exists():
            self.control("stop", "-m", mode)
        return self

    def connect(self, **options):
        return psycopg.connect(self.conninfo, **{"autocommit": True, **options})

    def client(self, program, *arguments, **options):
        return run(program, "-p", self.port, *arguments, **options)

    def catch_up_with(self, primary):
        with primary.connect() as source, self.connect() as standby:
            # A rollback does not flush its WAL, and a commit does.
            source.execute("SELECT pg_logical_emit_message(true, 'flush', '')")
            lsn = value(source, "SELECT pg_current_wal_flush_lsn()")
            eventually(lambda: value(standby, "SELECT pg_last_wal_replay_lsn() >= %s", lsn))
