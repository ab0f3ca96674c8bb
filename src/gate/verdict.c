/*
 * verdict.c
 *	  A verdict as a row of type vso.verdict, or as an error.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "json/push.h"
#include "gate/verdict.h"

enum
{
	COLUMN_OK,
	COLUMN_GATE,
	COLUMN_FAILURE,
	COLUMN_NEXT,
	COLUMN_DOC,
	COLUMN_ERRORS,
	COLUMN_WARNINGS,
	COLUMN_FEEDBACK,
	COLUMN_GATES,
	COLUMN_CONTRACT,
	COLUMN_VERSION,
	COLUMN_SCHEMA_HASH,
	COLUMN_ID,
	COLUMN_RESULT,
	COLUMN_CONFIRMATION,
	NUM_COLUMNS
};

static JsonbPair
string_pair(const char *key, const char *value)
{
	return (JsonbPair){.key = vso_jsonb_cstring(key), .value = vso_jsonb_cstring(value)};
}

/* Copies a constant that is built on first use to where it lasts. */
static Jsonb *
keep(const Jsonb *value)
{
	return memcpy(MemoryContextAlloc(TopMemoryContext, VARSIZE(value)), value, VARSIZE(value));
}

Jsonb *
vso_findings_jsonb(List *findings)
{
	static Jsonb *none;
	JsonbValue array = {.type = jbvArray, .val.array.nElems = list_length(findings)};
	ListCell *cell;

	if (findings == NIL)
	{
		if (none == NULL)
			none = keep(JsonbValueToJsonb(&array));
		return none;
	}

	array.val.array.elems = palloc(sizeof(JsonbValue) * list_length(findings));
	foreach (cell, findings)
	{
		const VsoFinding *finding = lfirst(cell);
		JsonbPair *pairs = palloc(sizeof(JsonbPair) * 3);

		/* In jsonb's order: by length, then by bytes. */
		pairs[0] = string_pair("path", finding->path);
		pairs[1] = finding->rule ? string_pair("rule", finding->rule)
								 : string_pair("keyword", finding->keyword);
		pairs[2] = string_pair("message", finding->message);
		array.val.array.elems[foreach_current_index(cell)] =
			(JsonbValue){.type = jbvObject, .val.object = {3, pairs}};
	}
	return JsonbValueToJsonb(&array);
}

/* Few combinations of states occur, so each is built once. */
static Jsonb *
gates_jsonb(const VsoGateState *gates)
{
	static Jsonb *combinations[3 * 3 * 3 * 3 * 3];
	int index = 0;

	for (int gate = 0; gate < VSO_NUM_GATES; gate++)
		index = index * 3 + (int) gates[gate];

	if (combinations[index] == NULL)
	{
		JsonbParseState *state = NULL;

		pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
		for (int gate = 0; gate < VSO_NUM_GATES; gate++)
			vso_push_member(&state, vso_gate_names[gate], vso_gate_state_names[gates[gate]]);
		combinations[index] = keep(JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL)));
	}
	return combinations[index];
}

static void
fill_row(const VsoRequest *request, const VsoVerdict *verdict, TupleDesc desc, Datum *values,
		 bool *nulls)
{
	const VsoContract *contract = request->action.contract;
	bool ok = verdict->failure == VSO_OK;
	const void *pointers[NUM_COLUMNS] = {
		[COLUMN_GATE] = ok ? NULL : cstring_to_text(vso_gate_names[verdict->gate]),
		[COLUMN_FAILURE] = ok ? NULL : cstring_to_text(verdict->class_name),
		[COLUMN_NEXT] = cstring_to_text(vso_next_names[verdict->next]),
		[COLUMN_DOC] = ok ? request->action.doc : NULL,
		[COLUMN_ERRORS] = vso_findings_jsonb(verdict->errors),
		[COLUMN_WARNINGS] = vso_findings_jsonb(verdict->warnings),
		[COLUMN_FEEDBACK] = vso_feedback(verdict),
		[COLUMN_GATES] = gates_jsonb(verdict->gates),
		[COLUMN_CONTRACT] = cstring_to_text(contract->name),
		[COLUMN_SCHEMA_HASH] =
			contract->schema_hash ? cstring_to_text(contract->schema_hash) : NULL,
		[COLUMN_ID] = request->audited ? &request->action.id : NULL,
		[COLUMN_RESULT] = verdict->result,
		[COLUMN_CONFIRMATION] = verdict->confirmation.exists ? &verdict->confirmation.id : NULL,
	};

	if (desc->natts != NUM_COLUMNS)
		elog(ERROR, "type vso.verdict does not match the library");

	for (int i = 0; i < NUM_COLUMNS; i++)
	{
		values[i] = PointerGetDatum(pointers[i]);
		nulls[i] = pointers[i] == NULL;
	}
	values[COLUMN_OK] = BoolGetDatum(ok);
	values[COLUMN_VERSION] = Int32GetDatum(contract->version);
	nulls[COLUMN_OK] = nulls[COLUMN_VERSION] = false;
}

Datum
vso_verdict_row(const VsoRequest *request, const VsoVerdict *verdict, TupleDesc desc)
{
	Datum values[NUM_COLUMNS];
	bool nulls[NUM_COLUMNS];

	fill_row(request, verdict, desc, values, nulls);
	return HeapTupleGetDatum(heap_form_tuple(desc, values, nulls));
}

/* Fills a tuplestore and sets no descriptor, or the executor would copy and check one each call. */
void
vso_verdict_return(const VsoRequest *request, const VsoVerdict *verdict, TupleDesc desc,
				   ReturnSetInfo *set)
{
	Datum values[NUM_COLUMNS];
	bool nulls[NUM_COLUMNS];
	MemoryContext previous;

	if (set == NULL || !IsA(set, ReturnSetInfo) || !(set->allowedModes & SFRM_Materialize))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("set-valued function called in context that cannot accept a set"));

	fill_row(request, verdict, desc, values, nulls);
	previous = MemoryContextSwitchTo(set->econtext->ecxt_per_query_memory);
	set->returnMode = SFRM_Materialize;
	set->setResult =
		tuplestore_begin_heap(set->allowedModes & SFRM_Materialize_Random, false, work_mem);
	MemoryContextSwitchTo(previous);
	tuplestore_putvalues(set->setResult, desc, values, nulls);
}

/* {failure, next, id, errors}, with declared paths and no messages. */
static char *
rejection_detail(const VsoRequest *request, const VsoVerdict *verdict)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	appendStringInfoString(&json, "{\"failure\": ");
	escape_json(&json, verdict->class_name);
	appendStringInfo(
		&json, ", \"next\": \"%s\", \"id\": \"%s\", \"errors\": [", vso_next_names[verdict->next],
		DatumGetCString(DirectFunctionCall1(uuid_out, UUIDPGetDatum(&request->action.id))));
	foreach (cell, verdict->errors)
	{
		const VsoFinding *finding = lfirst(cell);

		appendStringInfo(&json, "%s{\"path\": ", foreach_current_index(cell) > 0 ? ", " : "");
		escape_json(&json, finding->declared_path);
		appendStringInfo(&json, ", \"%s\": ", finding->rule ? "rule" : "keyword");
		escape_json(&json, finding->rule ? finding->rule : finding->keyword);
		appendStringInfoChar(&json, '}');
	}
	appendStringInfoString(&json, "]}");
	return json.data;
}

static const char *
rejection_hint(const VsoRequest *request, const VsoVerdict *verdict)
{
	bool guarded = request->guard_mode != NULL;

	switch (verdict->failure)
	{
		case VSO_CONFIRMATION_REQUIRED:
			return guarded
					   ? "A rejecting guard can use an approval but cannot leave a request for one. Ask with vso.admit, or attach in quarantine mode."
					   : "vso.enforce can use an approval but cannot leave a request for one. Ask with vso.admit.";
		case VSO_CONFIRMATION_DENIED:
			return "A denied key stays closed. See vso.confirmations for the reason.";
		case VSO_DUPLICATE:
			return guarded
					   ? "This action has already been admitted. To pass over inserted replays, attach with on_duplicate => 'skip'."
					   : "This action has already been admitted. vso.admit returns its recorded result.";
		case VSO_IN_PROGRESS:
			return "Find out whether the external effect happened, then call vso.record_result or vso.release_key.";
		case VSO_KEY_CONFLICT:
			return "Give each action a key of its own.";
		case VSO_MISSING_KEY:
			return "Give a key of 1 to 255 bytes that names the business action.";
		case VSO_STALE_VERSION:
			return "Reload the data, then ask the model again.";
		case VSO_SCHEMA_VERSION_MISMATCH:
			return "See vso.versions for the versions that can be called.";
		default:
			return "Errors hold no values. Pass the same output to vso.validate or vso.admit for messages and feedback.";
	}
}

void
vso_verdict_raise(const VsoRequest *request, const VsoVerdict *verdict, Relation table)
{
	int sqlstate = verdict->gate == VSO_GATE_PARSE ? ERRCODE_INVALID_TEXT_REPRESENTATION
												   : vso_failure_classes[verdict->failure].sqlstate;

	ereport(ERROR, errcode(sqlstate),
			errmsg("%s: the %s gate of contract \"%s\" rejected the output", verdict->class_name,
				   vso_gate_names[verdict->gate], request->action.contract->name),
			errdetail_internal("%s", rejection_detail(request, verdict)),
			errhint("%s", rejection_hint(request, verdict)), table ? errtable(table) : 0);
}
