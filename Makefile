EXTENSION = vso
MODULE_big = vso
PG_CONFIG ?= pg_config
PKG_CONFIG ?= pkg-config

top := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(top)/vso.control)

# A folder includes only from itself and from those before it.
LAYERS = base json schema provider rules registry execution audit gate

# These goals install what they need, so they must work before there is a pg_config.
TASKS = demo psql test test-asan test-valgrind test-discard-caches fuzz bench lint deb dist
ifneq ($(filter $(TASKS),$(MAKECMDGOALS)),)
include $(top)/scripts/tasks.mk
else

LIBRARIES = libpcre2-8 libidn2 libcrypto

find = $(patsubst $(top)/%,%,$(sort $(wildcard $(top)/$(1))))
OBJS = $(patsubst %.c,%.o,src/vso.c $(foreach layer,$(LAYERS),$(call find,src/$(layer)/*.c)))

# The install script is each folder's tables.sql, then its other SQL files by name.
parts = $(call find,src/$(1)/tables.sql) $(filter-out %/tables.sql,$(call find,src/$(1)/*.sql))
SCRIPT_PARTS = src/prologue.sql $(foreach layer,$(LAYERS),$(call parts,$(layer))) src/epilogue.sql
DATA_built = vso--$(EXTVERSION).sql
DATA = $(call find,updates/vso--*--*.sql)

REGRESS = $(basename $(notdir $(call find,sql/*.sql)))
REGRESS_OPTS = --load-extension=vso --encoding=UTF8 --no-locale

PG_CPPFLAGS = -I$(top)/src -DVSO_VERSION='"$(EXTVERSION)"' $(shell $(PKG_CONFIG) --cflags $(LIBRARIES))
PG_CFLAGS = -MMD -MP
SHLIB_LINK = $(shell $(PKG_CONFIG) --libs $(LIBRARIES))
EXTRA_CLEAN = $(OBJS:.o=.d)

# Calls within the library need not go through the dynamic linker.
ifeq ($(shell uname -s),Linux)
PG_CFLAGS += -fno-semantic-interposition
SHLIB_LINK += -Wl,-Bsymbolic
endif

# The JIT has nothing to gain from inlining vso.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# Outside the source tree, take only sources from it, and never what a build inside it left.
srcdir := $(srcdir)
override VPATH =
vpath %.c $(top)
vpath %.control $(top)
vpath src/%.sql $(top)

$(DATA_built): $(SCRIPT_PARTS)
	cat $^ > $@

$(OBJS): | object-folders
object-folders:
	@mkdir -p $(sort $(dir $(OBJS)))
.PHONY: object-folders

-include $(OBJS:.o=.d)

endif
