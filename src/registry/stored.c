/*
 * stored.c
 *	  Reading contracts and their versions from vso's tables.
 *
 * A version is self-contained: it holds a copy of every other contract's version that its "$ref"s
 * reach.  Nothing that later happens to those contracts changes what it accepts.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "base/store.h"
#include "json/parse.h"
#include "json/value.h"
#include "registry/stored.h"

PG_FUNCTION_INFO_V1(vso_sql_referenced_schema);

char *
vso_spec_split(const char *spec, int32 *version)
{
	const char *at;
	size_t digits;

	if (spec == NULL)
		vso_raise_unknown_contract(NULL);

	*version = 0;
	at = strchr(spec, '@');
	if (at == NULL)
		return pstrdup(spec);

	digits = strspn(at + 1, "0123456789");
	if (digits <= 9 && at[1 + digits] == '\0')
		*version = atoi(at + 1);
	if (*version == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("a version number must follow the \"@\" in a contract's name"),
				errhint("Write 'refund' for the active version, or 'refund@2' for a fixed one."));
	return pnstrdup(spec, at - spec);
}

bool
vso_contract_read(const char *name, VsoStoredContract *contract)
{
	static VsoQuery query = {
		"SELECT id, max_attempts, coalesce(require_key, false), external, tool, confirmation_ttl, "
		"exported, rule_revision, require_key IS NOT NULL, coalesce(active_version, 0), revision, "
		"(SELECT coalesce(max(version), 0) FROM vso_store.version WHERE contract = c.id) "
		"FROM vso_store.contract c WHERE name = $1 AND dropped_at IS NULL",
		1,
		{TEXTOID}};
	VsoRows rows = vso_store_query(&query, (Datum[]){CStringGetTextDatum(name)}, NULL);

	if (rows.count == 0)
		return false;

	*contract =
		(VsoStoredContract){.settings = {.id = DatumGetInt32(rows.values[0]),
										 .name = pstrdup(name),
										 .max_attempts = DatumGetInt32(rows.values[1]),
										 .require_key = DatumGetBool(rows.values[2]),
										 .external = DatumGetBool(rows.values[3]),
										 .tool = vso_rows_cstring(&rows, 0, 4),
										 .confirmation_ttl = *DatumGetIntervalP(rows.values[5]),
										 .rule_revision = DatumGetInt32(rows.values[7])},
							.exported = DatumGetBool(rows.values[6]),
							.require_key_is_set = DatumGetBool(rows.values[8]),
							.active_version = DatumGetInt32(rows.values[9]),
							.revision = DatumGetInt32(rows.values[10]),
							.latest_version = DatumGetInt32(rows.values[11])};
	return true;
}

char *
vso_contract_name(int32 contract)
{
	static VsoQuery query = {
		"SELECT name FROM vso_store.contract WHERE id = $1 AND dropped_at IS NULL", 1, {INT4OID}};
	VsoRows rows = vso_store_query(&query, (Datum[]){Int32GetDatum(contract)}, NULL);

	return rows.count == 0 ? NULL : vso_rows_cstring(&rows, 0, 0);
}

void
vso_contract_find(const char *name, VsoPrivilege privilege, VsoStoredContract *contract)
{
	if (!vso_contract_read(name, contract))
		vso_raise_unknown_contract(name);
	vso_anchor_require(contract->settings.id, name, GetUserId(), privilege);
}

bool
vso_stored_version_read(int32 contract, int32 version, VsoStoredVersion *stored)
{
	static VsoQuery query = {
		"SELECT source, schema, refs, formats, retired_at IS NOT NULL, dialect, schema_hash "
		"FROM vso_store.version WHERE contract = $1 AND version = $2",
		2,
		{INT4OID, INT4OID}};
	VsoRows rows =
		vso_store_query(&query, (Datum[]){Int32GetDatum(contract), Int32GetDatum(version)}, NULL);

	if (rows.count == 0)
		return false;

	*stored = (VsoStoredVersion){.source = DatumGetTextPP(rows.values[0]),
								 .schema = DatumGetJsonbP(rows.values[1]),
								 .refs = DatumGetJsonbP(rows.values[2]),
								 .formats = DatumGetBool(rows.values[3]),
								 .retired = DatumGetBool(rows.values[4]),
								 .dialect = vso_rows_cstring(&rows, 0, 5),
								 .schema_hash = vso_rows_cstring(&rows, 0, 6)};
	return true;
}

void
vso_raise_unknown_version(const char *name, int32 version)
{
	if (version == 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("contract \"%s\" has no active version", name),
				errhint("Choose one with vso.activate(), or name one, as in '%s@1'.", name));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("contract \"%s\" has no version %d", name, version),
			errhint("vso.versions lists its versions."));
}

/* Without "$schema" it would be read in the referrer's dialect, and could mean something else. */
Jsonb *
vso_referenced_schema(const text *source)
{
	static const char dialect[] = "{\"$schema\": \"https://json-schema.org/draft/2020-12/schema\"}";
	Jsonb *schema = vso_parse(VARDATA_ANY(source), VARSIZE_ANY_EXHDR(source)).doc;

	if (schema == NULL)
		elog(ERROR, "a stored schema is not valid JSON");
	if (!JB_ROOT_IS_OBJECT(schema))
		return schema;
	return DatumGetJsonbP(
		DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(vso_parse(dialect, strlen(dialect)).doc),
							JsonbPGetDatum(schema)));
}

Datum
vso_sql_referenced_schema(PG_FUNCTION_ARGS)
{
	PG_RETURN_JSONB_P(vso_referenced_schema(PG_GETARG_TEXT_PP(0)));
}

static const text *
resolve_text(const char *uri, void *refs)
{
	VsoValue source = vso_property(vso_value(refs), uri);

	if (source.kind != VSO_JSON_STRING)
		return NULL;
	return cstring_to_text_with_len(source.data, source.len);
}

static const Jsonb *
resolve(const char *uri, void *refs)
{
	const text *source = resolve_text(uri, refs);

	return source ? vso_referenced_schema(source) : NULL;
}

VsoSources
vso_stored_version_sources(const VsoStoredVersion *stored)
{
	return (VsoSources){
		.options = {.formats = stored->formats, .resolve = resolve, .resolve_arg = stored->refs},
		.resolve_text = resolve_text};
}

VsoSchema *
vso_stored_version_compile(int32 contract, int32 version)
{
	VsoStoredVersion stored;
	VsoSources sources;

	if (!vso_stored_version_read(contract, version, &stored))
		elog(ERROR, "version %d of contract %d is missing", version, contract);
	sources = vso_stored_version_sources(&stored);
	return vso_schema_compile(stored.schema, &sources.options, NULL);
}

bool
vso_contract_compile(VsoContract *contract, bool exported)
{
	VsoStoredVersion stored;
	VsoSources sources;

	if (!vso_stored_version_read(contract->id, contract->version, &stored))
		return false;

	contract->retired = stored.retired;
	contract->dialect = stored.dialect;
	contract->schema_hash = stored.schema_hash;
	if (stored.retired)
		return true;

	sources = vso_stored_version_sources(&stored);
	contract->schema = vso_schema_compile(stored.schema, &sources.options, NULL);
	if (exported)
		contract->exports = vso_exports_create(stored.source, contract->schema, &sources);
	else
		pfree(stored.source);
	pfree(stored.schema);
	return true;
}
