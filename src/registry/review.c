/*
 * review.c
 *	  vso.diff(), and the faults for which review.sql refuses to register or activate a version.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "base/datum.h"
#include "schema/review.h"
#include "registry/reference.h"
#include "registry/rule_load.h"
#include "registry/stored.h"

PG_FUNCTION_INFO_V1(vso_sql_diff);
PG_FUNCTION_INFO_V1(vso_sql_rule_faults);
PG_FUNCTION_INFO_V1(vso_sql_review);

static VsoSchema *
compile_argument(const Jsonb *source, bool formats, const char *argument)
{
	List *references = NIL;
	VsoSchemaOptions options = {
		.formats = formats, .resolve = vso_reference_resolve, .resolve_arg = &references};
	VsoSchemaFault fault;
	VsoSchema *schema = vso_schema_compile(source, &options, &fault);

	if (schema == NULL)
		ereport(
			ERROR, errcode(fault.sqlstate),
			errmsg("the %s schema is invalid at \"%s\": %s", argument, fault.path, fault.message),
			fault.hint ? errhint("%s", fault.hint) : 0);
	return schema;
}

/* vso.diff(old, new, formats) */
Datum
vso_sql_diff(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	VsoSchema *before;
	VsoSchema *after;
	List *changes;
	ListCell *cell;

	/* No rows would say that the schemas are compatible. */
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2))
		ereport(
			ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
			errmsg("the arguments of vso.diff() must not be null"),
			errhint("If a schema comes from vso.versions, check the contract's name and version."));

	before = compile_argument(PG_GETARG_JSONB_P(0), PG_GETARG_BOOL(2), "old");
	after = compile_argument(PG_GETARG_JSONB_P(1), PG_GETARG_BOOL(2), "new");
	changes = vso_schema_diff(before, after);

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, changes)
	{
		VsoChange *change = lfirst(cell);
		Datum values[] = {CStringGetTextDatum(change->path), CStringGetTextDatum(change->change),
						  CStringGetTextDatum(vso_compatibility_names[change->backward]),
						  CStringGetTextDatum(vso_compatibility_names[change->forward])};
		bool nulls[lengthof(values)] = {false};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

/* "reason" is what "allow" would have to name, or NULL for a mere notice. */
static void
add_row(ReturnSetInfo *result, const char *reason, const char *path, const char *message)
{
	Datum values[] = {reason ? CStringGetTextDatum(reason) : (Datum) 0, CStringGetTextDatum(path),
					  CStringGetTextDatum(message)};
	bool nulls[] = {reason == NULL, false, false};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static void
add_remarks(ReturnSetInfo *result, const char *reason, List *remarks)
{
	ListCell *cell;

	foreach (cell, remarks)
	{
		VsoRemark *remark = lfirst(cell);

		add_row(result, reason, remark->path, remark->message);
	}
}

static void
add_changes(ReturnSetInfo *result, List *changes, bool backward, bool forward)
{
	ListCell *cell;

	foreach (cell, changes)
	{
		VsoChange *change = lfirst(cell);
		VsoCompatibility worst = Max(backward ? change->backward : VSO_COMPATIBLE,
									 forward ? change->forward : VSO_COMPATIBLE);

		if (worst == VSO_BREAKING)
			add_row(result, "breaking", change->path, change->change);
		else if (worst == VSO_UNKNOWN)
			add_row(result, "breaking", change->path,
					psprintf("%s (it cannot be shown to be compatible)", change->change));
		else if (change->notice)
			add_row(result, NULL, change->path, change->change);
	}
}

/* vso_store.review(contract, version, previous, backward, forward) */
Datum
vso_sql_review(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	VsoSchema *after = vso_stored_version_compile(PG_GETARG_INT32(0), PG_GETARG_INT32(1));

	InitMaterializedSRF(fcinfo, 0);
	add_remarks(result, "unknown_keywords", vso_schema_unknown_keywords(after));
	if (!PG_ARGISNULL(2))
	{
		VsoSchema *before = vso_stored_version_compile(PG_GETARG_INT32(0), PG_GETARG_INT32(2));
		List *descriptions = NIL;

		add_changes(result, vso_schema_diff(before, after), PG_GETARG_BOOL(3), PG_GETARG_BOOL(4));
		add_remarks(result, "meaning", vso_schema_meaning_changes(before, after, &descriptions));
		add_remarks(result, NULL, descriptions);
	}
	return (Datum) 0;
}

/* vso_store.rule_faults(contract, name, version) */
Datum
vso_sql_rule_faults(PG_FUNCTION_ARGS)
{
	VsoContract contract = {.id = PG_GETARG_INT32(0),
							.name = text_to_cstring(PG_GETARG_TEXT_PP(1)),
							.version = PG_GETARG_INT32(2)};

	contract.owner = vso_anchor_owner(vso_anchor_relid(contract.id));
	contract.schema = vso_stored_version_compile(contract.id, contract.version);
	return vso_text_array(vso_rules_faults(&contract));
}
