/*
 * confirmation.c
 *	  A person's approval of one action.
 *
 * A request is found by its binding, a digest of all that the approval is for.  The binding is
 * unique, so callers who ask at the same moment get the same request.  A request gives its binding
 * up when it is used, or when it is asked for again but has expired or no longer shows the rules
 * that fire; a new request can then take its place.  A denied one keeps it.
 *
 * This file is the pipeline's side.  The approver's side is in confirmation.sql.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "base/datum.h"
#include "base/table.h"
#include "json/push.h"
#include "execution/confirmation.h"
#include "execution/key.h"
#include "execution/version_id.h"

enum
{
	REQUEST_ID,
	REQUEST_BINDING,
	REQUEST_STATE,
	REQUEST_CONTRACT,
	REQUEST_VERSION,
	REQUEST_KEY,
	REQUEST_PRINCIPAL,
	REQUEST_DELEGATED,
	REQUEST_ROLE,
	REQUEST_LOGIN,
	REQUEST_RELATION,
	REQUEST_DOC,
	REQUEST_CONTEXT,
	REQUEST_RESOURCES,
	REQUEST_RULES,
	REQUEST_AUDIT_ID,
	REQUEST_REQUESTED_AT,
	REQUEST_EXPIRES_AT,
	REQUEST_APPROVER,
	REQUEST_DECIDED_BY,
	REQUEST_DECIDED_AT,
	REQUEST_REASON,
	REQUEST_ADMISSION,
	REQUEST_CLOSED_AT,
	REQUEST_COLUMNS
};

typedef struct RequestRow
{
	HeapTuple tuple;
	Datum values[REQUEST_COLUMNS];
	bool nulls[REQUEST_COLUMNS];
} RequestRow;

static VsoTable by_id = {
	.name = "confirmation", .index = "confirmation_pkey", .ncolumns = REQUEST_COLUMNS};
static VsoTable by_binding = {
	.name = "confirmation", .index = "confirmation_binding_key", .ncolumns = REQUEST_COLUMNS};

static bool
find_request(VsoTable *table, Datum key, RequestRow *request)
{
	request->tuple = vso_table_find(table, &key, request->values, request->nulls);
	return request->tuple != NULL;
}

static char *
request_text(const RequestRow *request, int column)
{
	return request->nulls[column] ? NULL : TextDatumGetCString(request->values[column]);
}

/* {"<resource>": {"row": "<key>", "version": "<version>"}}, the same in any session or restore. */
static Jsonb *
describe_resources(const VsoAction *action)
{
	JsonbParseState *state = NULL;
	ListCell *cell;

	(void) pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	foreach (cell, action->rows)
	{
		const VsoRow *row = lfirst(cell);
		VsoVersionId id;

		vso_version_id(row, &id);
		vso_push_string(&state, WJB_KEY, vso_row_spec(row->source)->name);
		(void) pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
		vso_push_member(&state, "row", vso_version_row_text(&id));
		if (id.column != InvalidAttrNumber)
			vso_push_member(&state, "version", vso_version_text(&id));
		(void) pushJsonbValue(&state, WJB_END_OBJECT, NULL);
	}
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

/*
 * The fingerprint of ["<contract id>@<version>", key, principal, named principal, document,
 * context, resources].  It is stored, so a change here would strand every open request.
 */
static Datum
binding_of(const VsoAction *action, Jsonb *resources)
{
	JsonbParseState *state = NULL;
	VsoFingerprint binding;

	(void) pushJsonbValue(&state, WJB_BEGIN_ARRAY, NULL);
	vso_push_string(&state, WJB_ELEM,
					psprintf("%d@%d", action->contract->id, action->contract->version));
	vso_push_string(&state, WJB_ELEM, action->key);
	vso_push_string(&state, WJB_ELEM, action->principal);
	vso_push_string(&state, WJB_ELEM, action->delegated ? action->principal : NULL);
	vso_push_document(&state, WJB_ELEM, action->doc);
	vso_push_document(&state, WJB_ELEM, action->context);
	vso_push_document(&state, WJB_ELEM, resources);
	vso_fingerprint(JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_ARRAY, NULL)), &binding);
	return vso_bytea(&binding, sizeof(binding));
}

/* The rules that fired, as [{rule, path, definition, message}]. */
static Datum
describe_rules(const VsoAction *action, List *fired, bool with_messages)
{
	JsonbParseState *state = NULL;
	ListCell *cell;

	(void) pushJsonbValue(&state, WJB_BEGIN_ARRAY, NULL);
	foreach (cell, fired)
	{
		const VsoFinding *finding = lfirst(cell);

		(void) pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
		vso_push_member(&state, "rule", finding->rule);
		vso_push_member(&state, "path", finding->path);
		vso_push_member(&state, "definition",
						vso_rules_condition(action->contract->rules, finding->rule));
		if (with_messages)
			vso_push_member(&state, "message", finding->message);
		(void) pushJsonbValue(&state, WJB_END_OBJECT, NULL);
	}
	return JsonbPGetDatum(JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_ARRAY, NULL)));
}

/* Why a request no longer stands for the action, or NULL.  Messages may quote changing data. */
static const char *
lapsed_state(const RequestRow *request, const VsoAction *action, List *fired)
{
	if (GetCurrentTimestamp() >= DatumGetTimestampTz(request->values[REQUEST_EXPIRES_AT]))
		return "expired";
	if (!DatumGetBool(DirectFunctionCall2(jsonb_contains, request->values[REQUEST_RULES],
										  describe_rules(action, fired, false))))
		return "superseded";
	return NULL;
}

static bool
close_request(RequestRow *request, const char *state)
{
	TimestampTz expires_at = DatumGetTimestampTz(request->values[REQUEST_EXPIRES_AT]);
	TimestampTz now = GetCurrentTimestamp();

	request->nulls[REQUEST_BINDING] = true;
	request->values[REQUEST_STATE] = CStringGetTextDatum(state);
	request->values[REQUEST_CLOSED_AT] = TimestampTzGetDatum(Min(now, expires_at));
	request->nulls[REQUEST_CLOSED_AT] = false;
	return vso_table_update(&by_binding, request->tuple, request->values, request->nulls);
}

/* Returns false if another transaction is leaving the same request. */
static bool
leave_request(const VsoAction *action, List *fired, Datum binding, Jsonb *resources, pg_uuid_t *id)
{
	const VsoContract *contract = action->contract;
	Datum values[REQUEST_COLUMNS] = {0};
	bool nulls[REQUEST_COLUMNS];

	for (int column = 0; column < REQUEST_COLUMNS; column++)
		nulls[column] = column >= REQUEST_APPROVER;

	vso_new_id(action->at, id);
	values[REQUEST_ID] = UUIDPGetDatum(id);
	values[REQUEST_BINDING] = binding;
	values[REQUEST_STATE] = CStringGetTextDatum("pending");
	values[REQUEST_CONTRACT] = Int32GetDatum(contract->id);
	values[REQUEST_VERSION] = Int32GetDatum(contract->version);
	vso_set_text(values, nulls, REQUEST_KEY, action->key);
	values[REQUEST_PRINCIPAL] = CStringGetTextDatum(action->principal);
	values[REQUEST_DELEGATED] = BoolGetDatum(action->delegated);
	values[REQUEST_ROLE] = CStringGetTextDatum(action->role);
	values[REQUEST_LOGIN] = CStringGetTextDatum(GetUserNameFromId(GetSessionUserId(), false));
	vso_set_text(values, nulls, REQUEST_RELATION, action->relation);
	values[REQUEST_DOC] = JsonbPGetDatum(action->doc);
	values[REQUEST_CONTEXT] = JsonbPGetDatum(action->context);
	values[REQUEST_RESOURCES] = JsonbPGetDatum(resources);
	values[REQUEST_RULES] = describe_rules(action, fired, true);
	values[REQUEST_AUDIT_ID] = UUIDPGetDatum(&action->id);
	values[REQUEST_REQUESTED_AT] = TimestampTzGetDatum(action->at);
	values[REQUEST_EXPIRES_AT] =
		DirectFunctionCall2(timestamptz_pl_interval, values[REQUEST_REQUESTED_AT],
							IntervalPGetDatum(&contract->confirmation_ttl));
	return vso_table_claim(&by_binding, values, nulls);
}

VsoFailure
vso_confirmation_check(const VsoAction *action, List *fired, bool may_request,
					   VsoConfirmation *confirmation)
{
	Jsonb *resources = describe_resources(action);
	Datum binding = binding_of(action, resources);

	/* Each turn but the last follows a change to the request, by this transaction or another. */
	for (;;)
	{
		RequestRow request;
		const char *state;
		const char *lapsed;

		*confirmation = (VsoConfirmation){0};
		if (!find_request(&by_binding, binding, &request))
		{
			VsoFailure taken = vso_key_check(action, &confirmation->result);

			if (taken != VSO_OK)
				return taken;
			confirmation->exists = may_request;
			if (!may_request || leave_request(action, fired, binding, resources, &confirmation->id))
				return VSO_CONFIRMATION_REQUIRED;
			continue;
		}

		confirmation->exists = true;
		confirmation->id = *DatumGetUUIDP(request.values[REQUEST_ID]);
		state = request_text(&request, REQUEST_STATE);
		if (strcmp(state, "denied") == 0)
			return VSO_CONFIRMATION_DENIED;

		lapsed = lapsed_state(&request, action, fired);
		if (lapsed != NULL)
			(void) close_request(&request, lapsed);
		else if (strcmp(state, "approved") != 0)
			return VSO_CONFIRMATION_REQUIRED;
		else if (vso_table_lock(&by_binding, request.tuple))
			return VSO_OK;
	}
}

void
vso_confirmation_use(const VsoAction *action, const VsoConfirmation *confirmation)
{
	RequestRow request;

	if (!find_request(&by_id, UUIDPGetDatum(&confirmation->id), &request))
		elog(ERROR, "a locked approval is missing");
	request.values[REQUEST_ADMISSION] = UUIDPGetDatum(&action->id);
	request.nulls[REQUEST_ADMISSION] = false;
	if (!close_request(&request, "used"))
		elog(ERROR, "a locked approval has changed");
}

void
vso_confirmation_recall(const pg_uuid_t *id, VsoAction *action)
{
	RequestRow request;
	const VsoContract *contract;

	if (!find_request(&by_id, UUIDPGetDatum(id), &request))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("confirmation does not exist"),
			errhint("Give the \"confirmation\" of a verdict, or an id from vso.confirmations."));

	contract = vso_contract_open(DatumGetInt32(request.values[REQUEST_CONTRACT]),
								 DatumGetInt32(request.values[REQUEST_VERSION]));
	vso_contract_require(contract, VSO_MAY_ADMIT);
	vso_action_start(action, contract, request_text(&request, REQUEST_KEY),
					 request_text(&request, REQUEST_PRINCIPAL));

	/* The key stays where the request put it, whoever resumes. */
	action->delegated = DatumGetBool(request.values[REQUEST_DELEGATED]);
	if (action->delegated)
		vso_contract_require(contract, VSO_MAY_DELEGATE);

	if (!request.nulls[REQUEST_RELATION])
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("a request from the guard on %s cannot be resumed",
				   request_text(&request, REQUEST_RELATION)),
			errdetail("Its key would be taken without its row being written."),
			errhint("Call vso.release() on its row in vso.quarantine, or write the row again."));

	action->doc = DatumGetJsonbP(request.values[REQUEST_DOC]);
	vso_fingerprint(action->doc, &action->fingerprint);
	action->context = DatumGetJsonbP(request.values[REQUEST_CONTEXT]);
	action->resumes = DatumGetUUIDP(request.values[REQUEST_AUDIT_ID]);
}
