/*
 * driver.c
 *	  Runs libFuzzer inside a backend, so that targets have the real palloc, numeric and jsonb.
 */
#include "postgres.h"

#include <sanitizer/asan_interface.h>
#include <signal.h>

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "fuzz.h"

PG_MODULE_MAGIC;

extern int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*run)(const uint8 *, size_t));

static FuzzTarget target;
static MemoryContext input_context;

/*
 * AddressSanitizer sees only malloc's blocks, and palloc packs small chunks into one.  So the
 * linker sends vso's allocations here, which asks for enough to get a block and poisons the
 * surplus.
 */
#define SURPLUS (ALLOCSET_SEPARATE_THRESHOLD + 1)

extern void *__real_repalloc(void *chunk, Size size);

static void *
poison_surplus(char *chunk, Size size)
{
	ASAN_POISON_MEMORY_REGION(chunk + size, SURPLUS);
	return chunk;
}

void *
__wrap_palloc(Size size)
{
	return poison_surplus(MemoryContextAlloc(CurrentMemoryContext, size + SURPLUS), size);
}

void *
__wrap_palloc0(Size size)
{
	return memset(__wrap_palloc(size), 0, size);
}

void *
__wrap_repalloc(void *chunk, Size size)
{
	return poison_surplus(__real_repalloc(chunk, size + SURPLUS), size);
}

static VsoValue
copy_text(const char *start, size_t len)
{
	return vso_string(memcpy(palloc(len), start, len), len);
}

static int
run_input(const uint8 *data, size_t size)
{
	const char *start = (const char *) data;
	size_t cut = strnlen(start, size);
	size_t rest = Min(cut + 1, size);
	MemoryContext caller = MemoryContextSwitchTo(input_context);

	PG_TRY();
	{
		if (pg_verifymbstr(start, cut, true) && pg_verifymbstr(start + rest, size - rest, true))
			target(copy_text(start, cut), copy_text(start + rest, size - rest));
	}
	PG_CATCH();
	{
		EmitErrorReport();
		abort();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	MemoryContextReset(input_context);
	return 0;
}

PG_FUNCTION_INFO_V1(fuzz);

/* Takes the target's name and then libFuzzer's arguments, and ends the process. */
Datum
fuzz(PG_FUNCTION_ARGS)
{
	Datum *arguments;
	int argc;
	char **argv;

	deconstruct_array(PG_GETARG_ARRAYTYPE_P(0), TEXTOID, -1, false, TYPALIGN_INT, &arguments, NULL,
					  &argc);
	argv = palloc0((argc + 1) * sizeof(char *));
	for (int i = 0; i < argc; i++)
		argv[i] = TextDatumGetCString(arguments[i]);
	target = fuzz_target(argv[0]);
	input_context = AllocSetContextCreate(TopMemoryContext, "fuzz", ALLOCSET_DEFAULT_SIZES);

	/* A failure to get this far must fail the run, but targets may catch errors. */
	ExitOnAnyError = false;

	/* libFuzzer takes only the signals that nobody else handles. */
	signal(SIGALRM, SIG_DFL);
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	exit(LLVMFuzzerRunDriver(&argc, &argv, run_input));
}
