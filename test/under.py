"""How tests adapt to the watchful servers of scripts/test-under."""

import os

MODE = os.environ.get("VSO_TEST_UNDER")

# A process's size then says nothing about leaks, and it needs far more memory.
HOLDS_FREED_MEMORY = MODE in ("asan", "valgrind")

# Every call then loads its contract anew, at a thousand times its usual cost.
DISCARDS_CACHES = MODE == "discard-caches"

IS_SLOW = MODE == "valgrind" or DISCARDS_CACHES


def sized(usual, slow):
    """The size of a load, which is smaller on a slow server."""
    return slow if IS_SLOW else usual


def sample(cases):
    """Cases that each need a contract: all of them, or a dozen where caches are discarded."""
    return cases[:: len(cases) // 12] if DISCARDS_CACHES else cases


def patience(seconds):
    """How long to wait before taking something for stuck."""
    return seconds * (30 if IS_SLOW else 1)
