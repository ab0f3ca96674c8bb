/*
 * register.c
 *	  The first half of vso.register(): from a schema as the user wrote it, to a version's columns.
 *
 * This half runs as the caller, whose privileges decide which contracts "$ref" may name.  The
 * second half, in register.sql, numbers the version and decides whether to refuse it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/argument.h"
#include "base/datum.h"
#include "base/quiet.h"
#include "base/store.h"
#include "base/utf8.h"
#include "json/parse.h"
#include "registry/reference.h"

PG_FUNCTION_INFO_V1(vso_sql_register);

/* One function serves text, json and jsonb, so that one GRANT lets a role register. */
static const char *
schema_argument(FunctionCallInfo fcinfo, int argument)
{
	Oid type = getBaseType(get_fn_expr_argtype(fcinfo->flinfo, argument));

	vso_require_argument(fcinfo, argument, "schema",
						 "Give a JSON Schema; '{}' accepts every document.");
	if (!vso_is_text_type(type) && type != JSONOID && type != JSONBOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("schema must be text, json or jsonb, not %s", format_type_be(type)),
				errhint("Cast it to one of those."));

	return vso_skip_bom(vso_datum_cstring(type, PG_GETARG_DATUM(argument)));
}

static Jsonb *
parse_source(const char *source)
{
	VsoParsed parsed = vso_parse(source, strlen(source));

	if (parsed.failure != VSO_OK)
		ereport(
			ERROR,
			errcode(parsed.failure == VSO_LIMIT_EXCEEDED ? ERRCODE_PROGRAM_LIMIT_EXCEEDED
														 : ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("cannot read the schema: %s", parsed.message),
			errhint(
				"Give the contract's name, then the schema itself as one strict JSON document."));
	if (parsed.fenced)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("cannot read the schema: it is inside a Markdown code fence"),
				errhint("Give the JSON alone."));
	return parsed.doc;
}

/* vso.register(contract, schema, version, activate, formats, allow, note) */
Datum
vso_sql_register(PG_FUNCTION_ARGS)
{
	static VsoQuery query = {
		"SELECT vso_store.register($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
		12,
		{OIDOID, TEXTOID, TEXTOID, INT8OID, BOOLOID, BOOLOID, TEXTOID, TEXTOID, JSONBOID, JSONBOID,
		 TEXTOID, TEXTOID},
		.writes = true};
	Datum args[12] = {ObjectIdGetDatum(GetUserId())};
	bool nulls[12] = {false};
	List *references = NIL;
	VsoSchemaOptions options = {.formats = PG_ARGISNULL(4) || PG_GETARG_BOOL(4),
								.resolve = vso_reference_resolve,
								.resolve_arg = &references};
	ErrorContextCallback quiet;
	const char *source;
	Jsonb *schema;
	VsoSchema *compiled;
	Datum version;

	vso_quiet_begin(&quiet);
	PreventCommandIfReadOnly("vso.register()");
	source = schema_argument(fcinfo, 1);
	schema = parse_source(source);
	compiled = vso_schema_compile(schema, &options, NULL);

	for (int i = 0; i < PG_NARGS(); i++)
	{
		args[i + 1] = PG_GETARG_DATUM(i);
		nulls[i + 1] = PG_ARGISNULL(i);
	}
	args[2] = CStringGetTextDatum(source);
	args[8] = JsonbPGetDatum(schema);
	args[9] = JsonbPGetDatum(vso_reference_sources(references));
	args[10] = CStringGetTextDatum(vso_schema_dialect(compiled));
	args[11] = CStringGetTextDatum(vso_schema_hash(schema, references));
	version = vso_store_query(&query, args, nulls).values[0];

	CommandCounterIncrement();
	vso_quiet_end(&quiet);
	return version;
}
