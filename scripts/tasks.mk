# Goals that run on a throw-away PostgreSQL.  PG_CONFIG chooses which.

export PG_CONFIG
export PATH := $(CURDIR)/build/venv/bin:$(PATH)

.PHONY: $(TASKS)
.NOTPARALLEL:

demo:
	@scripts/setup
	@scripts/cluster psql -Xq -f examples/demo.sql

psql:
	@scripts/setup
	@scripts/cluster psql

# SUITES picks some of regress, isolation and the folders in test/.
test:
	@scripts/setup test
	@scripts/test $(SUITES)

test-asan test-valgrind test-discard-caches:
	@scripts/setup test $(@:test-%=%)
	@scripts/test-under $(@:test-%=%) $(SUITES)

# FUZZ_SECONDS is the time for each target.
fuzz:
	@scripts/setup fuzz
	@test/fuzz/run

BENCHMARKS = $(sort $(wildcard test/bench/*.py))
bench:
	@scripts/setup test
	@for benchmark in $(BENCHMARKS); do scripts/cluster python $$benchmark || exit; done

lint:
	@scripts/setup test lint
	@scripts/lint

deb dist:
	@scripts/setup $@
	@scripts/package $@ $(EXTVERSION)
