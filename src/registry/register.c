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

#include "base/quiet.h"
#include "base/store.h"
#include "json/equal.h"
#include "json/fingerprint.h"
#include "json/parse.h"
#include "json/value.h"
#include "schema/uri.h"
#include "registry/stored.h"

#define CONTRACT_SCHEME "vso:"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* A version of another contract that the schema reaches. */
typedef struct Reference
{
	const char *uri;
	const text *source;
	Jsonb *schema;
} Reference;

PG_FUNCTION_INFO_V1(vso_sql_register);

/* One function serves text, json and jsonb, so that one GRANT lets a role register. */
static char *
schema_argument(FunctionCallInfo fcinfo, int argument)
{
	Oid type = getBaseType(get_fn_expr_argtype(fcinfo->flinfo, argument));
	Oid output;
	bool is_varlena;
	char *source;

	if (PG_ARGISNULL(argument))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("schema must not be null"),
				errhint("Give a JSON Schema; '{}' accepts every document."));
	if (type != TEXTOID && type != VARCHAROID && type != JSONOID && type != JSONBOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("schema must be text, json or jsonb, not %s", format_type_be(type)),
				errhint("Cast it to one of those."));

	getTypeOutputInfo(type, &output, &is_varlena);
	source = OidOutputFunctionCall(output, PG_GETARG_DATUM(argument));
	if (strncmp(source, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		source += strlen(BYTE_ORDER_MARK);
	return source;
}

static Jsonb *
parse_source(const char *source)
{
	VsoParsed parsed = vso_parse(source, strlen(source));

	if (parsed.failure != VSO_OK)
		ereport(ERROR,
				errcode(parsed.failure == VSO_LIMIT_EXCEEDED ? ERRCODE_PROGRAM_LIMIT_EXCEEDED
															 : ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("cannot read the schema: %s", parsed.message),
				errhint("A schema is one strict JSON document."));
	if (parsed.fenced)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("cannot read the schema: it is inside a Markdown code fence"),
				errhint("Give the JSON alone."));
	return parsed.doc;
}

static Reference *
find_reference(List *references, const char *uri)
{
	ListCell *cell;

	foreach (cell, references)
	{
		Reference *reference = lfirst(cell);

		if (strcmp(reference->uri, uri) == 0)
			return reference;
	}
	return NULL;
}

static Reference *
add_reference(List **references, const char *uri, const text *source)
{
	Reference *reference = find_reference(*references, uri);
	Jsonb *schema = vso_referenced_schema(source);

	if (reference == NULL)
	{
		reference = palloc(sizeof(Reference));
		*reference = (Reference){pstrdup(uri), source, schema};
		*references = lappend(*references, reference);
	}
	else if (!vso_equal(vso_value(reference->schema), vso_value(schema)))
		ereport(
			ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
			errmsg("\"%s\" stands for two different schemas", uri),
			errdetail(
				"A referenced contract holds a copy from before that contract was dropped and registered again."),
			errhint(
				"Register a new version of the contract that holds the old copy, and refer to that."));
	return reference;
}

/*
 * Resolves "vso:name@version".  Whoever may see a version may see the copies that it holds, so
 * only a contract that is named for the first time needs a privilege.
 */
static const Jsonb *
resolve(const char *uri, void *arg)
{
	List **references = arg;
	Reference *inherited = find_reference(*references, uri);
	VsoStoredContract contract;
	VsoStoredVersion stored;
	VsoValue key;
	VsoValue source;
	int32 version;
	char *name;

	if (strncmp(uri, CONTRACT_SCHEME, strlen(CONTRACT_SCHEME)) != 0)
		return NULL;
	name = vso_spec_split(vso_uri_decode(uri + strlen(CONTRACT_SCHEME)), &version);
	if (version == 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("$ref \"%s\" names no version", uri),
			errdetail(
				"A version must keep its meaning, so it cannot follow another contract's active one."),
			errhint("Write a number after it, as in \"%s@1\".", uri));

	if (inherited == NULL)
	{
		vso_contract_find(name, VSO_MAY_ANY, &contract);
		if (!vso_version_read(contract.settings.id, version, &stored))
			vso_raise_unknown_version(name, version);
		if (stored.retired)
			ereport(WARNING, errmsg("$ref \"%s\" names a retired version", uri));
	}
	else if (!vso_contract_read(name, &contract) ||
			 !vso_version_read(contract.settings.id, version, &stored))
		return inherited->schema;

	for (VsoCursor c = vso_members(vso_value(stored.refs)); vso_next_member(&c, &key, &source);)
		add_reference(references, vso_cstring(key),
					  cstring_to_text_with_len(source.data, source.len));
	return add_reference(references, uri, stored.source)->schema;
}

static void
push_string(JsonbParseState **state, JsonbIteratorToken token, const char *data, size_t len)
{
	JsonbValue value = vso_value_unpack(vso_string(data, len));

	pushJsonbValue(state, token, &value);
}

static void
push_document(JsonbParseState **state, JsonbIteratorToken token, const Jsonb *doc)
{
	JsonbValue value = vso_value_unpack(vso_value(doc));

	pushJsonbValue(state, token, &value);
}

static Jsonb *
sources_by_uri(List *references)
{
	JsonbParseState *state = NULL;
	ListCell *cell;

	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	foreach (cell, references)
	{
		Reference *reference = lfirst(cell);

		push_string(&state, WJB_KEY, reference->uri, strlen(reference->uri));
		push_string(&state, WJB_VALUE, VARDATA_ANY(reference->source),
					VARSIZE_ANY_EXHDR(reference->source));
	}
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

/* The fingerprint of the schema or, if it has references, of [schema, {uri: schema, ...}]. */
static char *
schema_hash(const Jsonb *schema, List *references)
{
	VsoFingerprint fingerprint;
	char *hex = palloc0(2 * sizeof(fingerprint.bytes) + 1);

	if (references != NIL)
	{
		JsonbParseState *state = NULL;
		ListCell *cell;

		pushJsonbValue(&state, WJB_BEGIN_ARRAY, NULL);
		push_document(&state, WJB_ELEM, schema);
		pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
		foreach (cell, references)
		{
			Reference *reference = lfirst(cell);

			push_string(&state, WJB_KEY, reference->uri, strlen(reference->uri));
			push_document(&state, WJB_VALUE, reference->schema);
		}
		pushJsonbValue(&state, WJB_END_OBJECT, NULL);
		schema = JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_ARRAY, NULL));
	}

	vso_fingerprint(schema, &fingerprint);
	hex_encode((const char *) fingerprint.bytes, sizeof(fingerprint.bytes), hex);
	return hex;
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
								.resolve = resolve,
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
	args[9] = JsonbPGetDatum(sources_by_uri(references));
	args[10] = CStringGetTextDatum(vso_schema_dialect(compiled));
	args[11] = CStringGetTextDatum(schema_hash(schema, references));
	version = vso_store_query(&query, args, nulls).values[0];

	CommandCounterIncrement();
	vso_quiet_end(&quiet);
	return version;
}
