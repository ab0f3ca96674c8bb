/*
 * output.c
 *	  The SQL type vso.output, and the functions that make its values.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/typcache.h"

#include "base/datum.h"
#include "base/quiet.h"
#include "provider/output.h"
#include "provider/stop.h"

typedef enum Column
{
	ITEM,
	PROVIDER,
	API,
	MODEL,
	RESPONSE_ID,
	CUSTOM_ID,
	STATUS,
	TOOL,
	CALL_ID,
	BODY,
	NUM_COLUMNS
} Column;

PG_FUNCTION_INFO_V1(vso_sql_outputs_text);
PG_FUNCTION_INFO_V1(vso_sql_outputs_jsonb);
PG_FUNCTION_INFO_V1(vso_sql_make_output);

static void
check_row_type(TupleDesc desc)
{
	bool intact = desc->natts == NUM_COLUMNS;

	for (int i = 0; intact && i < NUM_COLUMNS; i++)
		intact = TupleDescAttr(desc, i)->atttypid == (i == ITEM ? INT4OID : TEXTOID);
	if (!intact)
		elog(ERROR, "type vso.output has been altered");
}

static TupleDesc
result_type(FunctionCallInfo fcinfo)
{
	TupleDesc desc = vso_result_row_type(fcinfo);

	check_row_type(desc);
	return desc;
}

static HeapTuple
form_output(TupleDesc desc, const VsoOutput *output)
{
	const char *strings[NUM_COLUMNS] = {
		[PROVIDER] = output->provider,	 [API] = output->api,
		[MODEL] = output->model,		 [RESPONSE_ID] = output->response_id,
		[CUSTOM_ID] = output->custom_id, [STATUS] = vso_failure_classes[output->status].name,
		[TOOL] = output->tool,			 [CALL_ID] = output->call_id};
	Datum values[NUM_COLUMNS] = {
		[ITEM] = Int32GetDatum(output->item), [BODY] = PointerGetDatum(output->body)};
	bool nulls[NUM_COLUMNS] = {[BODY] = output->body == NULL};

	for (int i = PROVIDER; i <= CALL_ID; i++)
	{
		nulls[i] = strings[i] == NULL;
		if (!nulls[i])
			values[i] = CStringGetTextDatum(strings[i]);
	}
	return heap_form_tuple(desc, values, nulls);
}

/* Most responses hold one output, and a set of one needs no tuplestore. */
static Datum
return_outputs(FunctionCallInfo fcinfo, List *outputs)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	TupleDesc desc = result_type(fcinfo);
	ListCell *cell;

	if (list_length(outputs) == 1)
		return HeapTupleGetDatum(form_output(desc, linitial(outputs)));

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, outputs)
		tuplestore_puttuple(result->setResult, form_output(desc, lfirst(cell)));
	return (Datum) 0;
}

static const VsoOutput no_response = {.item = 1, .status = VSO_NO_OUTPUT};

Datum
vso_sql_outputs_text(PG_FUNCTION_ARGS)
{
	ErrorContextCallback quiet;
	text *response;
	Datum result;

	if (PG_ARGISNULL(0))
		return HeapTupleGetDatum(form_output(result_type(fcinfo), &no_response));

	vso_quiet_begin(&quiet);
	response = PG_GETARG_TEXT_PP(0);
	result = return_outputs(
		fcinfo, vso_outputs_from_text(VARDATA_ANY(response), VARSIZE_ANY_EXHDR(response)));
	vso_quiet_end(&quiet);
	return result;
}

Datum
vso_sql_outputs_jsonb(PG_FUNCTION_ARGS)
{
	ErrorContextCallback quiet;
	Datum result;

	if (PG_ARGISNULL(0))
		return HeapTupleGetDatum(form_output(result_type(fcinfo), &no_response));

	vso_quiet_begin(&quiet);
	result = return_outputs(fcinfo, vso_outputs_from_jsonb(PG_GETARG_JSONB_P(0)));
	vso_quiet_end(&quiet);
	return result;
}

static const char *
cstring_or_null(Datum value, bool isnull)
{
	return isnull ? NULL : TextDatumGetCString(value);
}

static VsoValue
text_value(Datum datum)
{
	text *value = DatumGetTextPP(datum);

	return vso_string(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
}

/* vso.make_output(body, provider, model, finish_reason, tool) */
Datum
vso_sql_make_output(PG_FUNCTION_ARGS)
{
	ErrorContextCallback quiet;
	VsoOutput output = {.item = 1};
	Datum result;

	vso_quiet_begin(&quiet);
	output.body = PG_ARGISNULL(0) ? NULL : PG_GETARG_TEXT_PP(0);
	output.provider = cstring_or_null(PG_GETARG_DATUM(1), PG_ARGISNULL(1));
	output.model = cstring_or_null(PG_GETARG_DATUM(2), PG_ARGISNULL(2));
	output.tool = cstring_or_null(PG_GETARG_DATUM(4), PG_ARGISNULL(4));

	/* A stream that broke off never gave its reason. */
	output.status =
		PG_ARGISNULL(3) ? VSO_INCOMPLETE : vso_any_stop_status(text_value(PG_GETARG_DATUM(3)));
	if (output.status == VSO_OK && (output.body == NULL || VARSIZE_ANY_EXHDR(output.body) == 0))
		output.status = VSO_NO_OUTPUT;

	result = HeapTupleGetDatum(form_output(result_type(fcinfo), &output));
	vso_quiet_end(&quiet);
	return result;
}

void
vso_output_from_datum(Datum value, VsoOutput *output)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(value);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	TupleDesc desc =
		lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(header), HeapTupleHeaderGetTypMod(header));
	Datum values[NUM_COLUMNS];
	bool nulls[NUM_COLUMNS];

	check_row_type(desc);
	heap_deform_tuple(&tuple, desc, values, nulls);
	ReleaseTupleDesc(desc);

	output->item = nulls[ITEM] ? 1 : DatumGetInt32(values[ITEM]);
	output->provider = cstring_or_null(values[PROVIDER], nulls[PROVIDER]);
	output->api = cstring_or_null(values[API], nulls[API]);
	output->model = cstring_or_null(values[MODEL], nulls[MODEL]);
	output->response_id = cstring_or_null(values[RESPONSE_ID], nulls[RESPONSE_ID]);
	output->custom_id = cstring_or_null(values[CUSTOM_ID], nulls[CUSTOM_ID]);
	output->tool = cstring_or_null(values[TOOL], nulls[TOOL]);
	output->call_id = cstring_or_null(values[CALL_ID], nulls[CALL_ID]);
	output->body = nulls[BODY] ? NULL : DatumGetTextPP(values[BODY]);
	if (nulls[STATUS] || !vso_status_by_name(text_value(values[STATUS]), &output->status))
		output->status = VSO_PROVIDER_ERROR;
}
