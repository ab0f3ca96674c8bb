"""The source archive, and the Makefile as a packager meets it."""

import json
import os
import subprocess

import pytest


def make(folder, *arguments):
    env = {**os.environ, "MAKEFLAGS": ""}
    command = ["make", "-s", "-C", folder, *arguments]
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def version(db):
    return db.execute("SELECT extversion FROM pg_extension WHERE extname = 'vso'").fetchone()[0]


@pytest.fixture
def unpacked(top, version, tmp_path):
    subprocess.run([top / "scripts" / "package", "dist", version], check=True)
    archive = top / "build" / f"vso-{version}.zip"
    subprocess.run(["python3", "-m", "zipfile", "-e", archive, tmp_path], check=True)
    return tmp_path / f"vso-{version}"


def test_the_archive_describes_itself(unpacked, version):
    meta = json.loads((unpacked / "META.json").read_text())
    provided = meta["provides"]["vso"]
    assert meta["version"] == provided["version"] == version
    assert (unpacked / provided["file"]).is_file()
    assert (unpacked / provided["docfile"]).is_file()
    assert f"## {version} " in (unpacked / "CHANGELOG.md").read_text()
    assert not (unpacked / "build").exists()


def test_the_version_is_written_once(unpacked, version):
    code = [
        "Makefile",
        "Dockerfile",
        "scripts/*",
        "packaging/**/*",
        "src/**/*.[ch]",
        "src/**/*.sql",
    ]
    files = [path for pattern in code for path in unpacked.glob(pattern) if path.is_file()]
    assert [path.name for path in files if f'"{version}"' in path.read_text()] == []
    assert [path.name for path in files if f"'{version}'" in path.read_text()] == []


def test_a_build_outside_the_tree_ignores_one_inside(unpacked, version, tmp_path):
    for left in ["src/vso.o", "vso.so", f"vso--{version}.sql"]:
        (unpacked / left).touch()
    plan = make(tmp_path, "--dry-run", "-f", unpacked / "Makefile")
    assert "-o src/vso.o" in plan
    assert "-o vso.so" in plan
    assert f"> vso--{version}.sql" in plan


def test_the_first_commands_need_no_pg_config(unpacked):
    plan = make(unpacked, "--dry-run", "demo", "PG_CONFIG=/nonexistent")
    assert plan.startswith("scripts/setup")
