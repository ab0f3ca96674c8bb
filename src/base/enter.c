/*
 * enter.c
 *	  The door from a public function to administration written in SQL.
 *
 * A SECURITY DEFINER function cannot learn who called it.  So vso.f(args) is declared in C as
 * vso_sql_enter, which calls vso_store.f(caller oid, args) as the extension's owner.  That
 * function checks what the caller may do, and never runs anything that a user wrote.
 *
 * A parameter that drivers may bind as text or as a type of its own is declared anycompatible, and
 * arrives as text.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/datum.h"
#include "base/identity.h"
#include "base/quiet.h"
#include "base/store.h"

PG_FUNCTION_INFO_V1(vso_sql_enter);

/* Finds the function behind a public one, once for each call site. */
static FmgrInfo *
inner_function(FmgrInfo *outer)
{
	Oid argtypes[FUNC_MAX_ARGS + 1] = {OIDOID};
	Oid *outer_argtypes;
	int nargs;
	char *name;
	Oid function;
	FmgrInfo *inner;

	if (outer->fn_extra != NULL)
		return outer->fn_extra;

	name = get_func_name(outer->fn_oid);
	(void) get_func_signature(outer->fn_oid, &outer_argtypes, &nargs);
	for (int i = 0; i < nargs; i++)
		argtypes[i + 1] = outer_argtypes[i] == ANYCOMPATIBLEOID ? TEXTOID : outer_argtypes[i];
	function = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
							   PointerGetDatum(buildoidvector(argtypes, nargs + 1)),
							   ObjectIdGetDatum(get_namespace_oid(VSO_STORE_SCHEMA, false)));
	if (!OidIsValid(function))
		elog(ERROR, "function %s.%s is missing", VSO_STORE_SCHEMA, name);

	inner = MemoryContextAlloc(outer->fn_mcxt, sizeof(FmgrInfo));
	fmgr_info_cxt(function, inner, outer->fn_mcxt);
	outer->fn_extra = inner;
	return inner;
}

static void
pass_arguments(FunctionCallInfo outer, FunctionCallInfo inner)
{
	Oid *declared;
	int nargs;

	(void) get_func_signature(outer->flinfo->fn_oid, &declared, &nargs);
	inner->args[0] = (NullableDatum){ObjectIdGetDatum(GetUserId()), false};
	for (int i = 0; i < nargs; i++)
	{
		NullableDatum argument = outer->args[i];

		if (declared[i] == ANYCOMPATIBLEOID && !argument.isnull)
			argument.value = CStringGetTextDatum(
				vso_datum_cstring(get_fn_expr_argtype(outer->flinfo, i), argument.value));
		inner->args[i + 1] = argument;
	}
}

/* The inner function is PL/pgSQL, is not STRICT, and has the same result type. */
Datum
vso_sql_enter(PG_FUNCTION_ARGS)
{
	LOCAL_FCINFO(call, FUNC_MAX_ARGS);
	ErrorContextCallback quiet;
	VsoIdentity caller;
	Datum result;

	InitFunctionCallInfoData(*call, inner_function(fcinfo->flinfo), PG_NARGS() + 1,
							 DEFAULT_COLLATION_OID, NULL, fcinfo->resultinfo);
	pass_arguments(fcinfo, call);

	vso_quiet_begin(&quiet);
	vso_become(vso_store_owner(), &caller);
	result = FunctionCallInvoke(call);
	vso_revert(&caller);
	vso_quiet_end(&quiet);

	/* Let the rest of the statement act on what was changed. */
	if (func_volatile(fcinfo->flinfo->fn_oid) == PROVOLATILE_VOLATILE)
		CommandCounterIncrement();

	fcinfo->isnull = call->isnull;
	return result;
}
