/*
 * reference.c
 *	  Following a "$ref" to another contract's version, in a schema that is not yet stored.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "json/equal.h"
#include "json/fingerprint.h"
#include "json/push.h"
#include "json/value.h"
#include "schema/uri.h"
#include "registry/reference.h"
#include "registry/stored.h"

#define CONTRACT_SCHEME "vso:"

/* A version of another contract that the schema reaches. */
typedef struct Reference
{
	const char *uri;
	const text *source;
	Jsonb *schema;
} Reference;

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
 * Whoever may see a version may see the copies that it holds, so only a contract that is named for
 * the first time needs a privilege.
 */
const Jsonb *
vso_reference_resolve(const char *uri, void *arg)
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
		if (!vso_stored_version_read(contract.settings.id, version, &stored))
			vso_raise_unknown_version(name, version);
		if (stored.retired)
			ereport(
				WARNING, errmsg("$ref \"%s\" names a retired version", uri),
				errhint(
					"The reference works, since the schema is copied. vso.versions lists later versions."));
	}
	else if (!vso_contract_read(name, &contract) ||
			 !vso_stored_version_read(contract.settings.id, version, &stored))
		return inherited->schema;

	for (VsoCursor c = vso_members(vso_value(stored.refs)); vso_next_member(&c, &key, &source);)
		add_reference(references, vso_cstring(key),
					  cstring_to_text_with_len(source.data, source.len));
	return add_reference(references, uri, stored.source)->schema;
}

Jsonb *
vso_reference_sources(List *references)
{
	JsonbParseState *state = NULL;
	ListCell *cell;

	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	foreach (cell, references)
	{
		Reference *reference = lfirst(cell);

		vso_push_member(&state, reference->uri, text_to_cstring(reference->source));
	}
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

/* The fingerprint of the schema or, if it has references, of [schema, {uri: schema, ...}]. */
char *
vso_schema_hash(const Jsonb *schema, List *references)
{
	VsoFingerprint fingerprint;
	char *hex = palloc0(2 * sizeof(fingerprint.bytes) + 1);

	if (references != NIL)
	{
		JsonbParseState *state = NULL;
		ListCell *cell;

		pushJsonbValue(&state, WJB_BEGIN_ARRAY, NULL);
		vso_push_document(&state, WJB_ELEM, schema);
		pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
		foreach (cell, references)
		{
			Reference *reference = lfirst(cell);

			vso_push_string(&state, WJB_KEY, reference->uri);
			vso_push_document(&state, WJB_VALUE, reference->schema);
		}
		pushJsonbValue(&state, WJB_END_OBJECT, NULL);
		schema = JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_ARRAY, NULL));
	}

	vso_fingerprint(schema, &fingerprint);
	hex_encode((const char *) fingerprint.bytes, sizeof(fingerprint.bytes), hex);
	return hex;
}
