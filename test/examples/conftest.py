"""Runs the examples as their users would, against a loopback server in place of a provider."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from under import patience

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


class Replay(BaseHTTPRequestHandler):
    """Answers each request with the next reply: a status and a body, or None to hang up."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(json.loads(body))
        reply = self.server.replies.pop(0)
        if callable(reply):
            reply = reply()
        if reply is None:
            return
        status, payload = reply[0], json.dumps(reply[1]).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with HTTPServer(("127.0.0.1", 0), Replay) as server:
        server.requests, server.replies = [], []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture
def run(db, provider):
    """Runs a program on the test's database, with no way to reach a real provider."""
    url = f"http://127.0.0.1:{provider.server_port}"
    env = {name: os.environ[name] for name in ("PATH", "PGHOST", "PGPORT", "PGUSER")}
    env |= {"PGDATABASE": db.info.dbname, "PGCLIENTENCODING": "UTF8"}
    env |= {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused"}
    env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "unused"}

    def run_program(*command, cwd=EXAMPLES):
        done = subprocess.run(
            command, cwd=cwd, env=env, capture_output=True, text=True, timeout=patience(60)
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run_program


@pytest.fixture(scope="session")
def typescript():
    """The TypeScript example's folder, compiled, which also checks its types."""
    folder = EXAMPLES / "typescript"
    subprocess.run(["npm", "run", "--silent", "build"], cwd=folder, check=True)
    return folder
