/*
 * key.c
 *	  Idempotency keys.
 *
 * A key is taken for as long as it has a row, and the unique index decides every race.  The row
 * commits with the action's effect, so a rejected or rolled-back attempt leaves the key free.
 *
 * Its state is "done", or "in_progress" while the outcome of an external effect is unknown.  A
 * denied confirmation leaves a row in state "denied", so that one look-up answers for all three.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "base/argument.h"
#include "base/compat.h"
#include "base/datum.h"
#include "base/limits.h"
#include "base/quiet.h"
#include "base/store.h"
#include "base/table.h"
#include "execution/key.h"

enum
{
	KEY_CONTRACT,
	KEY_VERSION,
	KEY_AT,
	KEY_AUDIT_ID,
	KEY_KEY,
	KEY_PRINCIPAL,
	KEY_ROLE,
	KEY_STATE,
	KEY_FINGERPRINT,
	KEY_DOC,
	KEY_RESULT,
	KEY_COLUMNS
};

typedef struct KeyRow
{
	HeapTuple tuple;
	Datum values[KEY_COLUMNS];
	bool nulls[KEY_COLUMNS];
} KeyRow;

static VsoTable keys = {.name = "key", .index = "key_pkey", .ncolumns = KEY_COLUMNS};

PG_FUNCTION_INFO_V1(vso_sql_record_result);
PG_FUNCTION_INFO_V1(vso_sql_release_key);

/* Callers who name nobody else share their keys, so that any of them can replay a request. */
static const char *
scope_of(const VsoAction *action)
{
	return action->delegated ? action->principal : "";
}

static bool
find_key(const VsoAction *action, KeyRow *row)
{
	Datum key[] = {Int32GetDatum(action->contract->id), CStringGetTextDatum(action->key),
				   CStringGetTextDatum(scope_of(action))};

	row->tuple = vso_table_find(&keys, key, row->values, row->nulls);
	return row->tuple != NULL;
}

static bool
state_is(const KeyRow *row, const char *state)
{
	return strcmp(TextDatumGetCString(row->values[KEY_STATE]), state) == 0;
}

static bool
has_same_document(const KeyRow *row, const VsoAction *action)
{
	bytea *stored;

	if (row->nulls[KEY_FINGERPRINT])
		return false;
	stored = DatumGetByteaPP(row->values[KEY_FINGERPRINT]);
	return VARSIZE_ANY_EXHDR(stored) == sizeof(VsoFingerprint) &&
		   memcmp(VARDATA_ANY(stored), &action->fingerprint, sizeof(VsoFingerprint)) == 0;
}

VsoFailure
vso_key_check(const VsoAction *action, Jsonb **result)
{
	KeyRow row;

	*result = NULL;
	if (action->key == NULL || !find_key(action, &row))
		return VSO_OK;
	if (state_is(&row, "denied"))
		return VSO_CONFIRMATION_DENIED;
	if (!has_same_document(&row, action))
		return VSO_KEY_CONFLICT;
	if (state_is(&row, "in_progress"))
		return VSO_IN_PROGRESS;
	if (!row.nulls[KEY_RESULT])
		*result = DatumGetJsonbP(row.values[KEY_RESULT]);
	return VSO_DUPLICATE;
}

VsoFailure
vso_key_claim(const VsoAction *action, Jsonb **result)
{
	bool external = action->contract->external;
	Datum values[KEY_COLUMNS];
	bool nulls[KEY_COLUMNS] = {[KEY_DOC] = !external, [KEY_RESULT] = true};
	VsoFailure failure = VSO_OK;

	*result = NULL;
	if (action->key == NULL)
		return VSO_OK;

	values[KEY_CONTRACT] = Int32GetDatum(action->contract->id);
	values[KEY_VERSION] = Int32GetDatum(action->contract->version);
	values[KEY_AT] = TimestampTzGetDatum(action->at);
	values[KEY_AUDIT_ID] = UUIDPGetDatum(&action->id);
	values[KEY_KEY] = CStringGetTextDatum(action->key);
	values[KEY_PRINCIPAL] = CStringGetTextDatum(scope_of(action));
	values[KEY_ROLE] = CStringGetTextDatum(action->role);
	values[KEY_STATE] = CStringGetTextDatum(external ? "in_progress" : "done");
	values[KEY_FINGERPRINT] = vso_bytea(&action->fingerprint, sizeof(VsoFingerprint));
	values[KEY_DOC] = JsonbPGetDatum(action->doc);
	values[KEY_RESULT] = (Datum) 0;

	while (failure == VSO_OK && !vso_table_claim(&keys, values, nulls))
		failure = vso_key_check(action, result);
	return failure;
}

void
vso_key_unclaim(const VsoAction *action)
{
	KeyRow row;

	if (action->key != NULL && !(find_key(action, &row) && vso_table_delete(&keys, row.tuple)))
		elog(ERROR, "could not take back a key");
}

static char *
required_text(FunctionCallInfo fcinfo, int argument, const char *name)
{
	vso_require_argument(fcinfo, argument, name, psprintf("Pass a value for \"%s\".", name));
	return vso_text_argument(fcinfo, argument);
}

/* Both functions below take (contract, key, something, principal). */
static void
start_from_arguments(VsoAction *action, FunctionCallInfo fcinfo)
{
	char *contract = required_text(fcinfo, 0, "contract");
	char *key = required_text(fcinfo, 1, "key");

	vso_action_start(action, vso_contract_get(contract, 0, VSO_MAY_ADMIT), key,
					 vso_text_argument(fcinfo, 3));
}

static void
find_admitted_key(const VsoAction *action, KeyRow *row)
{
	if (!find_key(action, row) || state_is(row, "denied"))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("contract \"%s\" has admitted no such key", action->contract->name),
				errhint("Give the key and principal that vso.admit() was given; vso.keys lists "
						"them."));
}

/* Returns false if the key already has this result. */
static bool
record_result(const VsoAction *action, Jsonb *result)
{
	KeyRow row;

	do
	{
		find_admitted_key(action, &row);
		if (!row.nulls[KEY_RESULT])
		{
			if (compareJsonbContainers(&DatumGetJsonbP(row.values[KEY_RESULT])->root,
									   &result->root) == 0)
				return false;
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("the key already has a different result"),
					errhint("A result is recorded once. Replay the request to read it."));
		}
		row.values[KEY_STATE] = CStringGetTextDatum("done");
		row.values[KEY_RESULT] = JsonbPGetDatum(result);
		row.nulls[KEY_RESULT] = false;
	} while (!vso_table_update(&keys, row.tuple, row.values, row.nulls));
	return true;
}

Datum
vso_sql_record_result(PG_FUNCTION_ARGS)
{
	ErrorContextCallback quiet;
	VsoAction action = {0};
	Jsonb *result;
	bool recorded;

	vso_quiet_begin(&quiet);
	start_from_arguments(&action, fcinfo);
	vso_require_argument(fcinfo, 2, "result",
						 "Pass '{}' if there is nothing to record but success.");
	result = PG_GETARG_JSONB_P(2);
	if (VARSIZE(result) > VSO_MAX_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("result is larger than %d bytes", VSO_MAX_BYTES),
				errhint("Keep it in a table of your own, and record a reference to it."));
	recorded = record_result(&action, result);
	vso_quiet_end(&quiet);
	PG_RETURN_BOOL(recorded);
}

static void
release_key(const VsoAction *action)
{
	KeyRow row;

	do
	{
		find_admitted_key(action, &row);
		if (!state_is(&row, "in_progress"))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the key cannot be released, because its effect has happened"),
				errhint("Only an external effect with no recorded result can be released. Use a "
						"new key for a new action."));
	} while (!vso_table_delete(&keys, row.tuple));
}

Datum
vso_sql_release_key(PG_FUNCTION_ARGS)
{
	static VsoQuery log = {
		.sql = "SELECT vso_store.log_change($1, $2, 'release_key',"
			   " jsonb_build_object('key', $3, 'principal', nullif($4, ''), 'reason', $5))",
		.nargs = 5,
		.argtypes = {OIDOID, INT4OID, TEXTOID, TEXTOID, TEXTOID},
		.writes = true};
	ErrorContextCallback quiet;
	VsoAction action = {0};
	char *reason;

	vso_quiet_begin(&quiet);
	start_from_arguments(&action, fcinfo);
	reason = required_text(fcinfo, 2, "reason");
	release_key(&action);
	(void) vso_store_query(
		&log,
		(Datum[]){ObjectIdGetDatum(GetUserId()), Int32GetDatum(action.contract->id),
				  CStringGetTextDatum(action.key), CStringGetTextDatum(scope_of(&action)),
				  CStringGetTextDatum(reason)},
		NULL);
	vso_quiet_end(&quiet);
	PG_RETURN_BOOL(true);
}
