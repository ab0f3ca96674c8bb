/*
 * functions.c
 *	  vso.matches() and vso.errors().
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/xact.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "base/quiet.h"
#include "json/parse.h"
#include "schema/cache.h"
#include "schema/plan.h"

enum
{
	ARG_SCHEMA,
	ARG_DOC,
	ARG_FORMATS,
	ARG_REFS
};

/* How many out-of-line schemas one call site recognises without reading them. */
#define TOAST_SLOTS 64

typedef struct ToastSlot
{
	Oid relation;
	Oid value;
	TimestampTz statement; /* a value's OID can be used again, but not so soon */
	VsoCacheHandle handle;
} ToastSlot;

typedef struct CallSite
{
	VsoCacheHandle handle;
	bool constant_options;
	bool constant; /* the schema too */
	ToastSlot *toasted;
} CallSite;

/* Not get_fn_expr_arg_stable(): a PL/pgSQL variable changes between calls from one site. */
static bool
is_constant(const FmgrInfo *flinfo, int argument)
{
	return flinfo->fn_expr != NULL && IsA(flinfo->fn_expr, FuncExpr) &&
		   IsA(list_nth(((FuncExpr *) flinfo->fn_expr)->args, argument), Const);
}

static CallSite *
call_site(FmgrInfo *flinfo)
{
	CallSite *site = flinfo->fn_extra;

	if (site == NULL)
	{
		site = flinfo->fn_extra = MemoryContextAllocZero(flinfo->fn_mcxt, sizeof(CallSite));
		site->constant_options = is_constant(flinfo, ARG_FORMATS) && is_constant(flinfo, ARG_REFS);
		site->constant = site->constant_options && is_constant(flinfo, ARG_SCHEMA);
	}
	return site;
}

static const VsoSchema *
toasted_schema(FmgrInfo *flinfo, CallSite *site, VsoSchemaKey key)
{
	TimestampTz statement = GetCurrentStatementStartTimestamp();
	varatt_external pointer;
	ToastSlot *slot;

	VARATT_EXTERNAL_GET_POINTER(pointer, DatumGetPointer(key.schema));
	if (site->toasted == NULL)
		site->toasted = MemoryContextAllocZero(flinfo->fn_mcxt, sizeof(ToastSlot) * TOAST_SLOTS);
	slot = &site->toasted[pointer.va_valueid % TOAST_SLOTS];
	if (!vso_cache_holds(&slot->handle) || slot->value != pointer.va_valueid ||
		slot->relation != pointer.va_toastrelid || slot->statement != statement)
	{
		vso_cache_find(&slot->handle, key);
		*slot = (ToastSlot){pointer.va_toastrelid, pointer.va_valueid, statement, slot->handle};
	}
	return slot->handle.schema;
}

static pg_noinline const VsoSchema *
find_schema(FunctionCallInfo fcinfo)
{
	CallSite *site = call_site(fcinfo->flinfo);
	VsoSchemaKey key = {PG_GETARG_DATUM(ARG_SCHEMA), PG_GETARG_DATUM(ARG_REFS),
						PG_GETARG_BOOL(ARG_FORMATS)};

	if (site->constant_options && VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(key.schema)))
		return toasted_schema(fcinfo->flinfo, site, key);
	vso_cache_find(&site->handle, key);
	return site->handle.schema;
}

static inline const VsoSchema *
schema_argument(FunctionCallInfo fcinfo)
{
	CallSite *site = fcinfo->flinfo->fn_extra;

	if (likely(site != NULL && site->constant && vso_cache_holds(&site->handle)))
		return site->handle.schema;
	return find_schema(fcinfo);
}

/* A document with a short header is read where it lies; it is too small to exceed a limit. */
static pg_attribute_always_inline VsoValue
document_argument(FunctionCallInfo fcinfo)
{
	struct varlena *doc = PG_GETARG_RAW_VARLENA_P(ARG_DOC);
	const char *limit;

	if (VARATT_IS_1B(doc) && !VARATT_IS_1B_E(doc))
		return vso_value_at(VARDATA_1B(doc));
	if (VARATT_IS_EXTENDED(doc))
		doc = detoast_attr(doc);
	if (unlikely((limit = vso_exceeded_limit((Jsonb *) doc)) != NULL))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("limit_exceeded: %s", limit),
				errhint("Check the document in parts, or make it smaller or flatter."));
	return vso_value((Jsonb *) doc);
}

static pg_noinline void
raise_limit(const char *limit, const char *schema_path)
{
	ereport(
		ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("limit_exceeded: %s", limit),
		errdetail("The check stopped at \"%s\" in the schema.", schema_path),
		errhint(
			"Simplify that part of the schema, or bound the value with maxLength or maxItems."));
}

/*
 * A page is filled from its end, so a scan's next rows lie just below this one, where the processor
 * does not expect them.  If the datum is not in a page, a prefetch does no harm.
 */
static inline void
prefetch_next_rows(Datum doc)
{
#pragma GCC unroll 8
	for (int line = 1; line <= 8; line++)
		__builtin_prefetch(DatumGetPointer(doc - 64 * line));
}

PG_FUNCTION_INFO_V1(vso_sql_matches);

Datum
vso_sql_matches(PG_FUNCTION_ARGS)
{
	ErrorContextCallback quiet;
	const VsoSchema *schema;
	VsoValue doc;
	VsoRun run;
	bool holds;

	prefetch_next_rows(PG_GETARG_DATUM(ARG_DOC));
	vso_quiet_begin(&quiet);
	schema = schema_argument(fcinfo);
	doc = document_argument(fcinfo);
	vso_run_start(&run, schema, doc);
	holds = vso_plan_holds(schema->plans, doc, &run);
	if (unlikely(run.limit != NULL))
		raise_limit(run.limit, vso_node_path(run.limit_node));
	vso_quiet_end(&quiet);
	PG_RETURN_BOOL(holds);
}

PG_FUNCTION_INFO_V1(vso_sql_errors);

Datum
vso_sql_errors(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ErrorContextCallback quiet;
	const VsoSchema *schema;
	List *findings = NIL;
	ListCell *cell;

	vso_quiet_begin(&quiet);
	schema = schema_argument(fcinfo);
	if (vso_check_value(schema, vso_schema_root(schema), document_argument(fcinfo), &findings) ==
		VSO_LIMIT_EXCEEDED)
		raise_limit(((VsoFinding *) linitial(findings))->message,
					((VsoFinding *) linitial(findings))->schema_path);

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, findings)
	{
		const VsoFinding *finding = lfirst(cell);
		Datum values[] = {CStringGetTextDatum(finding->path), CStringGetTextDatum(finding->keyword),
						  CStringGetTextDatum(finding->schema_path),
						  CStringGetTextDatum(finding->message)};
		bool nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	vso_quiet_end(&quiet);
	return (Datum) 0;
}
