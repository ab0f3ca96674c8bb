"""The server is watched in just the way that scripts/test-under was asked for."""

from pathlib import Path

from under import MODE

LOADS = "SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'vso contract'"


def test_the_watcher_is_in_effect(db):
    db.execute("SELECT vso.register('c', '{}')")
    with db.transaction():
        db.execute("SELECT FROM generate_series(1, 3) i, vso.validate('c', i::text)")
        (loads,) = db.execute(LOADS).fetchone()
    libraries = Path(f"/proc/{db.info.backend_pid}/maps").read_text()
    in_effect = {
        "asan": "libasan" in libraries,
        "valgrind": "valgrind" in libraries,
        "discard-caches": loads >= 3,
    }
    assert in_effect == {mode: mode == MODE for mode in in_effect}
