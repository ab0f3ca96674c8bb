/*
 * rule_store.c
 *	  Reading and writing the definitions of rules and resources.
 *
 * A definition's body is kept as a function that nobody calls:
 *
 *		CREATE FUNCTION vso_contracts.rule_<contract>_<id>(numeric, orders) RETURNS record
 *			SET search_path = ... RETURN <see rule_body.c>
 *
 * So the catalog follows renames, refuses drops and changes of type, and pg_dump carries it.  The
 * row in vso_store.definition outlasts a DROP ... CASCADE, which is how the loss is noticed.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/datum.h"
#include "base/store.h"
#include "registry/rule_body.h"
#include "registry/rule_store.h"

enum
{
	ID,
	IS_RESOURCE,
	NAME,
	OPTIONS,
	PARAMETERS,
	RETRY,
	OWNER,
	TYPES,
	SETTINGS,
	BODY,
	FUNCTION
};

static List *
read_parameters(Datum array)
{
	List *parameters = NIL;
	ListCell *cell;

	foreach (cell, vso_text_array_strings(array))
	{
		VsoParameter *parameter = palloc0(sizeof(VsoParameter));
		char *item = lfirst(cell);

		parameter->pointer = item + strcspn(item, "/");
		parameter->name = pnstrdup(item, parameter->pointer - item);
		parameter->variable = vso_variable(parameter->name);
		parameters = lappend(parameters, parameter);
	}
	return parameters;
}

/* Returns a fault, or NULL. */
static const char *
read_function(VsoDefinition *definition, const Datum *values, const bool *nulls, Oid owner)
{
	oidvector *types;

	if (nulls[OWNER])
		return "was lost when something that it reads was dropped";
	if (DatumGetObjectId(values[OWNER]) != owner)
		return "belongs to another role than the contract does";

	types = (oidvector *) DatumGetPointer(values[TYPES]);
	if (!nulls[SETTINGS])
		definition->sandbox = vso_sandbox_from_config(owner, values[SETTINGS]);
	if (definition->sandbox == NULL || nulls[BODY] ||
		types->dim1 != list_length(definition->parameters) ||
		(definition->body = vso_body_unwrap(values[BODY], types)) == NIL)
		return "has been altered by hand";

	for (int i = 0; i < types->dim1; i++)
		((VsoParameter *) list_nth(definition->parameters, i))->type = types->values[i];
	return NULL;
}

/* One query reads rows and functions, so that a deploy cannot commit between the two. */
List *
vso_definitions_read(int32 contract, int32 version, Oid owner)
{
	static VsoQuery query = {"SELECT id, sort = 'resource', name, options, parameters, retry, "
							 "proowner, proargtypes, proconfig, prosqlbody, function "
							 "FROM vso_store.bound_definition "
							 "WHERE contract = $1 AND versions @> $2 ORDER BY sort, position",
							 2,
							 {INT4OID, INT4OID}};
	VsoRows rows =
		vso_store_query(&query, (Datum[]){Int32GetDatum(contract), Int32GetDatum(version)}, NULL);
	List *result = NIL;

	for (uint64 row = 0; row < rows.count; row++)
	{
		const Datum *values = rows.values + row * rows.ncolumns;
		VsoStoredDefinition *stored = palloc(sizeof(VsoStoredDefinition));

		stored->id = DatumGetInt64(values[ID]);
		stored->function = DatumGetObjectId(values[FUNCTION]);
		stored->definition = (VsoDefinition){.name = TextDatumGetCString(values[NAME]),
											 .is_resource = DatumGetBool(values[IS_RESOURCE]),
											 .options = DatumGetJsonbP(values[OPTIONS]),
											 .parameters = read_parameters(values[PARAMETERS]),
											 .retry = DatumGetBool(values[RETRY])};
		stored->fault =
			read_function(&stored->definition, values, rows.nulls + row * rows.ncolumns, owner);
		result = lappend(result, stored);
	}
	return result;
}

VsoScope
vso_definitions_scope(List *stored, const VsoSchema *schema)
{
	VsoScope scope = {vso_field_root(schema)};
	ListCell *cell;

	foreach (cell, stored)
	{
		VsoStoredDefinition *one = lfirst(cell);

		if (one->definition.is_resource && one->fault == NULL)
			scope.resources = lappend(scope.resources, &one->definition);
	}
	return scope;
}

Datum
vso_definition_parameters(const VsoDefinition *definition)
{
	List *items = NIL;
	ListCell *cell;

	foreach (cell, definition->parameters)
	{
		const VsoParameter *parameter = lfirst(cell);

		items = lappend(items, psprintf("%s%s", parameter->name, parameter->pointer));
	}
	return vso_text_array(items);
}

static void
create_function(const char *name, const VsoDefinition *definition)
{
	Oid types[FUNC_MAX_ARGS];
	int count = list_length(definition->parameters);

	for (int i = 0; i < count; i++)
		types[i] = ((VsoParameter *) list_nth(definition->parameters, i))->type;

	(void) ProcedureCreate(name, get_namespace_oid(VSO_CONTRACTS_SCHEMA, false), false, false,
						   RECORDOID, definition->sandbox->owner, SQLlanguageId, InvalidOid, "",
						   NULL, (Node *) vso_body_wrap(definition->body), PROKIND_FUNCTION, false,
						   false, false, PROVOLATILE_STABLE, PROPARALLEL_UNSAFE,
						   buildoidvector(types, count), (Datum) 0, (Datum) 0, (Datum) 0, NIL,
						   VSO_NO_TRANSFORMS, vso_sandbox_to_config(definition->sandbox),
						   InvalidOid, 100, 0);
	CommandCounterIncrement();
}

int64
vso_definition_write(int32 contract, const VsoDefinition *definition)
{
	static VsoQuery insert = {
		"INSERT INTO vso_store.definition "
		"(contract, sort, name, position, versions, options, parameters, retry, author) "
		"SELECT $1, $2, $3, coalesce(min(position) FILTER (WHERE name = $3), max(position) + 1, 1), "
		"'{}', $4, $5, $6, pg_get_userbyid($7) "
		"FROM vso_store.definition WHERE contract = $1 AND sort = $2 RETURNING id",
		7,
		{INT4OID, TEXTOID, TEXTOID, JSONBOID, TEXTARRAYOID, BOOLOID, OIDOID},
		.writes = true};
	const char *sort = vso_definition_noun(definition);
	VsoRows rows = vso_store_query(
		&insert,
		(Datum[]){Int32GetDatum(contract), CStringGetTextDatum(sort),
				  CStringGetTextDatum(definition->name), JsonbPGetDatum(definition->options),
				  vso_definition_parameters(definition), BoolGetDatum(definition->retry),
				  ObjectIdGetDatum(GetUserId())},
		NULL);
	int64 id = DatumGetInt64(vso_rows_value(&rows, 0, 0));

	create_function(psprintf("%s_%d_" INT64_FORMAT, sort, contract, id), definition);
	return id;
}
