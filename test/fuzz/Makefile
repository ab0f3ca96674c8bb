# Builds the fuzz targets, with the layers that they reach, as one library. See ./run.
PG_CONFIG ?= pg_config
CLANG ?= clang

here := $(dir $(firstword $(MAKEFILE_LIST)))
src := $(here)../../src
LIBRARIES = libpcre2-8 libidn2 libcrypto

vpath %.c $(src) $(here)
SOURCES = $(wildcard $(foreach layer,base json schema provider,$(src)/$(layer)/*.c) $(src)/rules/occurs*.c)
OBJS = driver.o targets.o $(SOURCES:$(src)/%.c=%.o)

FLAGS = -O1 -g -fPIC -fno-strict-aliasing -fno-omit-frame-pointer \
	-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -shared-libsan

all: fuzz.so first.so

# Preloaded, this empty library starts AddressSanitizer before any other library's constructor can.
# Started from inside gettext, as GnuTLS would do it, the sanitizer deadlocks.
first.so:
	$(CLANG) $(FLAGS) -fno-sanitize=fuzzer-no-link -shared -Wl,-z,initfirst -o $@ -xc /dev/null

fuzz.so: $(OBJS)
	$(CLANG) $(FLAGS) $(LDFLAGS) -shared -o $@ $^ -Wl,-Bsymbolic \
		-Wl,--wrap=palloc,--wrap=palloc0,--wrap=repalloc \
		$$($(CLANG) -print-file-name=libclang_rt.fuzzer_no_main-$$(uname -m).a) -lstdc++ -lm \
		$$(pkg-config --libs $(LIBRARIES))

%.o: %.c
	@mkdir -p $(dir $@)
	$(CLANG) $(FLAGS) -MMD -MP -D_GNU_SOURCE -DUSE_ASSERT_CHECKING -DVSO_VERSION='"fuzz"' -I$(src) \
		-isystem $$($(PG_CONFIG) --includedir-server) $$(pkg-config --cflags $(LIBRARIES)) -c -o $@ $<

-include $(OBJS:.o=.d)
