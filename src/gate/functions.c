/*
 * functions.c
 *	  The pipeline as SQL functions: validate, admit, enforce and resume.
 *
 * Those that give a verdict are declared SETOF only so that (f()).* runs them once.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "base/argument.h"
#include "base/quiet.h"
#include "provider/output.h"
#include "gate/recheck.h"
#include "gate/verdict.h"

PG_FUNCTION_INFO_V1(vso_sql_validate);
PG_FUNCTION_INFO_V1(vso_sql_admit);
PG_FUNCTION_INFO_V1(vso_sql_enforce);
PG_FUNCTION_INFO_V1(vso_sql_resume);

typedef struct CallSite
{
	Oid output_type;
	TupleDesc verdict_desc;	   /* NULL for enforce */
	VsoAdmissions *admissions; /* made on first use */
} CallSite;

static CallSite *
call_site(FunctionCallInfo fcinfo)
{
	if (fcinfo->flinfo->fn_extra == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
		CallSite *site = palloc0(sizeof(CallSite));
		Oid *argtypes;
		int nargs;

		(void) get_func_signature(fcinfo->flinfo->fn_oid, &argtypes, &nargs);
		site->output_type = nargs > 1 ? argtypes[1] : InvalidOid;
		(void) get_call_result_type(fcinfo, NULL, &site->verdict_desc);
		fcinfo->flinfo->fn_extra = site;
		MemoryContextSwitchTo(previous);
	}
	return fcinfo->flinfo->fn_extra;
}

static int32
read_attempt(FunctionCallInfo fcinfo, int argument)
{
	int64 attempt = PG_ARGISNULL(argument) ? 1 : PG_GETARG_INT64(argument);

	if (attempt < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("attempt must be at least 1"),
				errhint("The model's first output is attempt 1, and its first retry attempt 2."));
	return (int32) Min(attempt, PG_INT32_MAX);
}

static void
read_output(FunctionCallInfo fcinfo, VsoRequest *request)
{
	Oid type = call_site(fcinfo)->output_type;

	if (PG_ARGISNULL(1))
		return;

	if (type == JSONBOID)
		request->action.doc = PG_GETARG_JSONB_P(1);
	else if (type == TEXTOID || type == JSONOID)
		request->source = PG_GETARG_TEXT_PP(1);
	else
	{
		VsoOutput *output = palloc(sizeof(VsoOutput));

		vso_output_from_datum(PG_GETARG_DATUM(1), output);
		request->outputs = list_make1(output);
	}
}

/* Reads (contract, output, [key,] context, attempt, principal). */
static void
read_request(FunctionCallInfo fcinfo, VsoRequest *request)
{
	bool admitting = request->purpose == VSO_ADMIT;
	int context = admitting ? 3 : 2;
	const VsoContract *contract = vso_contract_get(vso_text_argument(fcinfo, 0), 0,
												   admitting ? VSO_MAY_ADMIT : VSO_MAY_VALIDATE);

	vso_action_start(&request->action, contract, admitting ? vso_text_argument(fcinfo, 2) : NULL,
					 vso_text_argument(fcinfo, context + 2));
	request->action.context =
		PG_ARGISNULL(context) ? vso_empty_context() : PG_GETARG_JSONB_P(context);
	request->attempt = read_attempt(fcinfo, context + 1);
	read_output(fcinfo, request);
}

static void
judge(FunctionCallInfo fcinfo, VsoRequest *request, VsoVerdict *verdict)
{
	CallSite *site = call_site(fcinfo);

	if (request->purpose != VSO_ADMIT)
	{
		vso_judge(request, verdict);
		return;
	}
	if (site->admissions == NULL)
		site->admissions = vso_admissions_create(fcinfo->flinfo);
	vso_admit_once(site->admissions, request, verdict);
}

static void
return_verdict(FunctionCallInfo fcinfo, VsoRequest *request)
{
	VsoVerdict verdict;

	judge(fcinfo, request, &verdict);
	vso_verdict_return(request, &verdict, call_site(fcinfo)->verdict_desc,
					   (ReturnSetInfo *) fcinfo->resultinfo);
}

Datum
vso_sql_validate(PG_FUNCTION_ARGS)
{
	VsoRequest request = {.purpose = VSO_VALIDATE};
	ErrorContextCallback quiet;

	vso_quiet_begin(&quiet);
	read_request(fcinfo, &request);
	return_verdict(fcinfo, &request);
	vso_quiet_end(&quiet);
	return (Datum) 0;
}

Datum
vso_sql_admit(PG_FUNCTION_ARGS)
{
	VsoRequest request = {.purpose = VSO_ADMIT, .audited = true, .may_request = true};
	ErrorContextCallback quiet;

	vso_quiet_begin(&quiet);
	PreventCommandIfReadOnly("vso.admit()");
	read_request(fcinfo, &request);
	return_verdict(fcinfo, &request);
	vso_quiet_end(&quiet);
	return (Datum) 0;
}

Datum
vso_sql_enforce(PG_FUNCTION_ARGS)
{
	VsoRequest request = {.purpose = VSO_ADMIT, .audited = true};
	ErrorContextCallback quiet;
	VsoVerdict verdict;

	vso_quiet_begin(&quiet);
	PreventCommandIfReadOnly("vso.enforce()");
	read_request(fcinfo, &request);
	judge(fcinfo, &request, &verdict);
	if (verdict.failure != VSO_OK)
		vso_verdict_raise(&request, &verdict, NULL);
	vso_quiet_end(&quiet);
	PG_RETURN_JSONB_P(request.action.doc);
}

Datum
vso_sql_resume(PG_FUNCTION_ARGS)
{
	VsoRequest request = {
		.purpose = VSO_ADMIT, .attempt = 1, .audited = true, .may_request = true, .restored = true};
	ErrorContextCallback quiet;

	vso_quiet_begin(&quiet);
	PreventCommandIfReadOnly("vso.resume()");
	vso_require_argument(
		fcinfo, 0, "id",
		"Give the \"confirmation\" of a verdict, or an id from vso.confirmations.");
	vso_confirmation_recall(PG_GETARG_UUID_P(0), &request.action);
	return_verdict(fcinfo, &request);
	vso_quiet_end(&quiet);
	return (Datum) 0;
}
