/*
 * fixture.c
 *	  Running a contract's saved outputs through the gates.
 *
 * A run is a series of real admissions in one subtransaction, which is then rolled back.  So a
 * fixture meets the keys and versions that earlier ones used up, and nobody else ever does.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/tuplestore.h"

#include "base/argument.h"
#include "base/compat.h"
#include "base/quiet.h"
#include "base/store.h"
#include "provider/output.h"
#include "registry/stored.h"
#include "gate/pipeline.h"

/* What both queries below select. */
#define COLUMNS "f.name, f.output, f.response, f.envelope, f.expect, f.key, f.context, f.principal"

enum
{
	FIXTURE_NAME,
	FIXTURE_OUTPUT,
	FIXTURE_RESPONSE,
	FIXTURE_ENVELOPE,
	FIXTURE_EXPECT,
	FIXTURE_KEY,
	FIXTURE_CONTEXT,
	FIXTURE_PRINCIPAL,
	FIXTURE_VERSION
};

PG_FUNCTION_INFO_V1(vso_sql_run_fixtures);
PG_FUNCTION_INFO_V1(vso_sql_fixture_changes);

static VsoRequest
fixture_request(const VsoRows *fixtures, uint64 row, VsoPurpose purpose)
{
	VsoRequest request = {.purpose = purpose, .attempt = 1};

	request.action.context = DatumGetJsonbP(vso_rows_value(fixtures, row, FIXTURE_CONTEXT));
	if (!vso_rows_isnull(fixtures, row, FIXTURE_ENVELOPE))
	{
		VsoOutput *output = palloc(sizeof(VsoOutput));

		vso_output_from_datum(vso_rows_value(fixtures, row, FIXTURE_ENVELOPE), output);
		request.outputs = list_make1(output);
	}
	else if (!vso_rows_isnull(fixtures, row, FIXTURE_OUTPUT))
	{
		const text *output = DatumGetTextPP(vso_rows_value(fixtures, row, FIXTURE_OUTPUT));

		if (DatumGetBool(vso_rows_value(fixtures, row, FIXTURE_RESPONSE)))
			request.outputs = vso_outputs_from_text(VARDATA_ANY(output), VARSIZE_ANY_EXHDR(output));
		else
			request.source = output;
	}
	return request;
}

static const char *
outcome(const VsoVerdict *verdict)
{
	return verdict->failure == VSO_OK ? "ok" : verdict->class_name;
}

/* The first error with its path, or NULL. */
static const char *
first_error(const VsoVerdict *verdict)
{
	const VsoFinding *error;

	if (verdict->errors == NIL)
		return NULL;
	error = linitial(verdict->errors);
	return error->path[0] != '\0' ? psprintf("%s: %s", error->path, error->message)
								  : error->message;
}

static void
put_result(ReturnSetInfo *result, const VsoRows *fixtures, uint64 row, const VsoRequest *request,
		   const VsoVerdict *verdict)
{
	const VsoOutput *output = request->outputs != NIL ? linitial(request->outputs) : NULL;
	const char *expected = vso_rows_cstring(fixtures, row, FIXTURE_EXPECT);
	const char *columns[] = {vso_rows_cstring(fixtures, row, FIXTURE_NAME),
							 psprintf("%d", request->action.contract->version),
							 output ? output->provider : NULL,
							 output ? output->model : NULL,
							 expected,
							 outcome(verdict),
							 strcmp(expected, outcome(verdict)) == 0 ? "true" : "false",
							 first_error(verdict)};
	AttInMetadata *types = TupleDescGetAttInMetadata(result->setDesc);

	tuplestore_puttuple(result->setResult, BuildTupleFromCStrings(types, (char **) columns));
}

/*
 * The fixtures to run, each with its version.  Without a version, a fixture that is not for the
 * active one runs on the latest that it is for; and only those that expect it meet a retired one
 * that is not active.
 */
static VsoRows
fixtures_to_run(const VsoStoredContract *contract, int32 version)
{
	static VsoQuery query = {
		"SELECT DISTINCT ON (f.name) " COLUMNS ", v.version FROM vso_store.fixture f "
		"JOIN vso_store.version v ON v.contract = f.contract AND v.version <@ f.versions, "
		"LATERAL (SELECT v.retired_at IS NOT NULL, f.expect = 'schema_version_mismatch') "
		"AS s (retired, mismatch) "
		"WHERE f.contract = $1 AND CASE $2 WHEN 0 THEN mismatch OR NOT retired OR v.version = $3 "
		"ELSE v.version = $2 END "
		"ORDER BY f.name, retired DESC, v.version = $3 DESC, v.version DESC",
		3,
		{INT4OID, INT4OID, INT4OID}};
	Datum args[] = {Int32GetDatum(contract->settings.id), Int32GetDatum(version),
					Int32GetDatum(contract->active_version)};

	if (version > contract->latest_version)
		vso_raise_unknown_version(contract->settings.name, version);
	return vso_store_query(&query, args, NULL);
}

static void
run_fixtures(const char *contract, const VsoRows *fixtures, ReturnSetInfo *result)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "vso fixture", ALLOCSET_DEFAULT_SIZES);

	MemoryContextSwitchTo(scratch);
	for (uint64 row = 0; row < fixtures->count; row++)
	{
		int32 version = DatumGetInt32(vso_rows_value(fixtures, row, FIXTURE_VERSION));
		VsoRequest request = fixture_request(fixtures, row, VSO_ADMIT);
		VsoVerdict verdict;

		CHECK_FOR_INTERRUPTS();
		vso_action_start(&request.action, vso_contract_get(contract, version, VSO_MAY_OWN),
						 vso_rows_cstring(fixtures, row, FIXTURE_KEY),
						 vso_rows_cstring(fixtures, row, FIXTURE_PRINCIPAL));
		vso_judge(&request, &verdict);
		put_result(result, fixtures, row, &request, &verdict);
		MemoryContextReset(scratch);
	}
}

/* vso.run_fixtures(contract) */
Datum
vso_sql_run_fixtures(PG_FUNCTION_ARGS)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	ErrorContextCallback quiet;
	VsoStoredContract contract;
	VsoRows fixtures;
	const char *name;
	int32 version;

	vso_quiet_begin(&quiet);
	PreventCommandIfReadOnly("vso.run_fixtures()");
	name = vso_spec_split(vso_text_argument(fcinfo, 0), &version);
	vso_contract_find(name, VSO_MAY_OWN, &contract);
	fixtures = fixtures_to_run(&contract, version);
	InitMaterializedSRF(fcinfo, 0);

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		run_fixtures(name, &fixtures, (ReturnSetInfo *) fcinfo->resultinfo);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error != NULL)
		ReThrowError(error);
	vso_quiet_end(&quiet);
	return (Datum) 0;
}

/* Without its rules, which may not fit it yet. */
static VsoContract
version_alone(const VsoStoredContract *stored, int32 version)
{
	VsoContract contract = stored->settings;

	contract.version = version;
	if (!vso_contract_compile(&contract, stored->exported))
		vso_raise_unknown_version(contract.name, version);
	return contract;
}

static VsoVerdict
judge_shape(const VsoContract *contract, const VsoRows *fixtures, uint64 row)
{
	VsoRequest request = fixture_request(fixtures, row, VSO_SHAPE);
	VsoVerdict verdict;

	request.action.contract = contract;
	vso_judge(&request, &verdict);
	return verdict;
}

/* The sentence goes into an error, and so into the log: it has a declared path, and no value. */
static char *
describe_change(const char *fixture, const VsoVerdict *before, const VsoVerdict *after)
{
	const VsoVerdict *failed = after->failure != VSO_OK ? after : before;
	const char *path =
		failed->errors != NIL ? ((VsoFinding *) linitial(failed->errors))->declared_path : "";

	return psprintf("%s: fixture \"%s\" goes from %s to %s", path[0] != '\0' ? path : "(root)",
					fixture, outcome(before), outcome(after));
}

/* vso_store.fixture_changes(contract, previous, version) */
Datum
vso_sql_fixture_changes(PG_FUNCTION_ARGS)
{
	static VsoQuery query = {
		"SELECT " COLUMNS " FROM vso_store.fixture f "
		"WHERE f.contract = $1 AND f.versions @> $2 AND f.versions @> $3 ORDER BY f.name",
		3,
		{INT4OID, INT4OID, INT4OID}};
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	VsoStoredContract stored;
	VsoContract previous;
	VsoContract next;
	VsoContract next_as_sent;
	VsoRows fixtures;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	vso_contract_find(text_to_cstring(PG_GETARG_TEXT_PP(0)), VSO_MAY_OWN, &stored);
	fixtures = vso_store_query(
		&query,
		(Datum[]){Int32GetDatum(stored.settings.id), PG_GETARG_DATUM(1), PG_GETARG_DATUM(2)}, NULL);
	if (fixtures.count == 0)
		return (Datum) 0;

	previous = version_alone(&stored, PG_GETARG_INT32(1));
	if (previous.retired)
		return (Datum) 0;
	next = version_alone(&stored, PG_GETARG_INT32(2));
	next_as_sent = next;
	next_as_sent.exports = previous.exports;
	for (uint64 row = 0; row < fixtures.count; row++)
	{
		VsoVerdict before = judge_shape(&previous, &fixtures, row);
		VsoVerdict after = judge_shape(&next, &fixtures, row);
		Datum line;

		CHECK_FOR_INTERRUPTS();

		/* It was written to the old export, in which even a new optional property is missing. */
		if (after.failure == VSO_PROVIDER_DRIFT)
			after = judge_shape(&next_as_sent, &fixtures, row);
		if (before.failure == after.failure)
			continue;
		line = CStringGetTextDatum(
			describe_change(vso_rows_cstring(&fixtures, row, FIXTURE_NAME), &before, &after));
		tuplestore_putvalues(result->setResult, result->setDesc, &line, (bool[]){false});
	}
	return (Datum) 0;
}
