/*
 * rule_add.c
 *	  vso.add_rule and vso.add_resource.
 *
 * A definition is parsed against the latest version that it is for, and again for each earlier one
 * that gives its fields other types.  Where an equal one is stored already, that one is kept.
 *
 * A deploy script grows at its end: it adds a rule for all versions, later registers a version that
 * renames a field, and redefines the rule for that version.  When it is run again, its first
 * add_rule must neither fail nor undo the second.  So a call that repeats a stored definition
 * passes over the versions that have been redefined since, and those that this cannot serve.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/ruleutils.h"

#include "base/quiet.h"
#include "base/store.h"
#include "registry/rule_store.h"
#include "registry/stored.h"
#include "rules/define.h"

PG_FUNCTION_INFO_V1(vso_sql_add_rule);
PG_FUNCTION_INFO_V1(vso_sql_add_resource);

/* One of the versions that a call is for. */
typedef struct Target
{
	int32 version;
	bool retired;
	Datum share; /* the int4multirange that it stands for */
	VsoScope scope;
	const VsoStoredDefinition *twin; /* what it has under this name, if the options are the same */
} Target;

typedef struct Addition
{
	int32 contract;
	const char *contract_name;
	VsoDefinition draft;
	Oid relid;
	Datum call; /* a jsonb of its arguments, as the history keeps them */
	Datum versions;
	List *targets;
	const Target *parsing;
} Addition;

static Datum
query_value(VsoQuery *query, Datum *args, const bool *nulls)
{
	VsoRows rows = vso_store_query(query, args, nulls);

	return vso_rows_value(&rows, 0, 0);
}

static const VsoStoredDefinition *
find_twin(List *stored, const VsoDefinition *draft)
{
	ListCell *cell;

	foreach (cell, stored)
	{
		const VsoStoredDefinition *one = lfirst(cell);

		if (one->definition.is_resource == draft->is_resource &&
			strcmp(one->definition.name, draft->name) == 0 &&
			compareJsonbContainers(&one->definition.options->root, &draft->options->root) == 0)
			return one;
	}
	return NULL;
}

static void
find_targets(Addition *add)
{
	static VsoQuery query = {"SELECT *, lower(share) FROM vso_store.version_shares("
							 "$1, vso_store.versions_to_define($1, $2, $3, $4))",
							 4,
							 {INT4OID, TEXTOID, JSONBOID, INT4MULTIRANGEOID}};
	VsoRows rows = vso_store_query(&query,
								   (Datum[]){Int32GetDatum(add->contract),
											 CStringGetTextDatum(vso_definition_noun(&add->draft)),
											 add->call, add->versions},
								   NULL);

	for (uint64 row = 0; row < rows.count; row++)
	{
		Target *target = palloc(sizeof(Target));
		List *stored;

		target->version = DatumGetInt32(vso_rows_value(&rows, row, 0));
		target->retired = DatumGetBool(vso_rows_value(&rows, row, 1));
		target->share = vso_rows_value(&rows, row, 2);
		stored = vso_definitions_read(add->contract, DatumGetInt32(vso_rows_value(&rows, row, 3)),
									  add->draft.sandbox->owner);
		target->scope = vso_definitions_scope(
			stored, vso_stored_version_compile(add->contract, target->version));
		target->twin = find_twin(stored, &add->draft);
		add->targets = lappend(add->targets, target);
	}
}

static VsoFit
fit(const VsoDefinition *definition, const Target *target)
{
	const char *why;

	return vso_definition_fit(definition, &target->scope, &why);
}

/* A stored definition with the same options that serves one of the versions, or NULL. */
static const VsoDefinition *
find_repeated(const Addition *add)
{
	ListCell *cell;

	foreach (cell, add->targets)
	{
		const Target *target = lfirst(cell);

		if (target->twin != NULL && fit(&target->twin->definition, target) == VSO_FITS)
			return &target->twin->definition;
	}
	return NULL;
}

static bool
is_passed_over(const Target *target, const VsoDefinition *repeated)
{
	if (repeated == NULL)
		return false;
	if (target->twin != NULL)
		return fit(&target->twin->definition, target) == VSO_MISSING;
	return fit(repeated, target) != VSO_FITS;
}

/* A restore may spell a tree otherwise, but never its text. */
static char *
body_text(const VsoDefinition *definition)
{
	return deparse_expression((Node *) definition->body, NIL, false, false);
}

static bool
is_same(const VsoDefinition *a, const VsoDefinition *b)
{
	ListCell *in_a;
	ListCell *in_b;

	forboth (in_a, a->parameters, in_b, b->parameters)
	{
		if (((VsoParameter *) lfirst(in_a))->type != ((VsoParameter *) lfirst(in_b))->type)
			return false;
	}
	return datumIsEqual(vso_definition_parameters(a), vso_definition_parameters(b), false, -1) &&
		   strcmp(body_text(a), body_text(b)) == 0 &&
		   (vso_sandbox_equal(a->sandbox, b->sandbox) ||
			!contain_mutable_functions((Node *) a->body));
}

static int64
find_or_write(const Addition *add, const VsoDefinition *definition)
{
	ListCell *cell;

	foreach (cell, add->targets)
	{
		const VsoStoredDefinition *twin = ((Target *) lfirst(cell))->twin;

		if (twin != NULL && twin->fault == NULL && is_same(&twin->definition, definition))
			return twin->id;
	}
	return vso_definition_write(add->contract, definition);
}

static void
name_version(void *arg)
{
	const Addition *add = arg;

	if (geterrcode() == ERRCODE_UNDEFINED_COLUMN && list_length(add->targets) > 1)
		errdetail("This is under version %d. Pass versions to define it for others only.",
				  add->parsing->version);
	errcontext("%s \"%s\" under version %d of contract \"%s\"", vso_definition_noun(&add->draft),
			   add->draft.name, add->parsing->version, add->contract_name);
}

static const VsoDefinition *
parse_for(Addition *add, const Target *target)
{
	ErrorContextCallback callback = {error_context_stack, name_version, add};
	const VsoDefinition *definition;

	add->parsing = target;
	error_context_stack = &callback;
	definition = vso_define(&add->draft, add->relid, &target->scope);
	error_context_stack = callback.previous;
	return definition;
}

static bool
assign(const Addition *add, int64 id, const Target *target)
{
	static VsoQuery query = {"SELECT vso_store.assign_versions($1, $2, $3, $4, $5)",
							 5,
							 {INT4OID, TEXTOID, TEXTOID, INT8OID, INT4MULTIRANGEOID},
							 .writes = true};

	return DatumGetBool(query_value(&query,
									(Datum[]){Int32GetDatum(add->contract),
											  CStringGetTextDatum(vso_definition_noun(&add->draft)),
											  CStringGetTextDatum(add->draft.name),
											  Int64GetDatum(id), target->share},
									NULL));
}

static bool
define_for_targets(Addition *add)
{
	const VsoDefinition *repeated = find_repeated(add);
	const VsoDefinition *definition = NULL;
	bool changed = false;
	int64 id = 0;
	ListCell *cell;

	foreach (cell, add->targets)
	{
		const Target *target = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (is_passed_over(target, repeated))
			continue;

		/* Nothing runs under a retired version, so whatever it is given need not fit. */
		if (definition != NULL && target->retired && target->twin != NULL &&
			fit(definition, target) != VSO_FITS)
			continue;
		if (definition == NULL || (!target->retired && fit(definition, target) != VSO_FITS))
		{
			definition = parse_for(add, target);
			id = find_or_write(add, definition);
		}
		changed |= assign(add, id, target);
	}
	return changed;
}

static Datum
describe_call(const Addition *add)
{
	static VsoQuery query = {
		"SELECT $1 || jsonb_strip_nulls(jsonb_build_object('name', $2, 'relation', nullif($3, 0)::regclass))",
		3,
		{JSONBOID, TEXTOID, OIDOID}};

	return query_value(&query,
					   (Datum[]){JsonbPGetDatum(add->draft.options),
								 CStringGetTextDatum(add->draft.name),
								 ObjectIdGetDatum(add->relid)},
					   NULL);
}

static void
log_addition(const Addition *add)
{
	static VsoQuery query = {"SELECT vso_store.definitions_changed($1, $2, 'add_' || $3, $4, $5)",
							 5,
							 {OIDOID, INT4OID, TEXTOID, JSONBOID, INT4MULTIRANGEOID},
							 .writes = true};

	(void) vso_store_query(&query,
						   (Datum[]){ObjectIdGetDatum(GetUserId()), Int32GetDatum(add->contract),
									 CStringGetTextDatum(vso_definition_noun(&add->draft)),
									 add->call, add->versions},
						   NULL);
}

static void
lock_contract(Addition *add, NullableDatum contract, NullableDatum versions)
{
	static VsoQuery query = {"SELECT id, name, vso_store.owner(id), vso_store.version_set($3) "
							 "FROM vso_store.lock_contract($1, $2)",
							 3,
							 {OIDOID, TEXTOID, TEXTOID},
							 .writes = true};
	VsoRows rows = vso_store_query(
		&query, (Datum[]){ObjectIdGetDatum(GetUserId()), contract.value, versions.value},
		(bool[]){false, contract.isnull, versions.isnull});

	add->contract = DatumGetInt32(vso_rows_value(&rows, 0, 0));
	add->contract_name = vso_rows_cstring(&rows, 0, 1);
	add->draft.sandbox = vso_sandbox_capture(DatumGetObjectId(vso_rows_value(&rows, 0, 2)));
	add->versions = vso_rows_value(&rows, 0, 3);
}

/* Both functions take the contract, the arguments of "options" (name first), and versions. */
static bool
add_definition(FunctionCallInfo fcinfo, VsoQuery *options, bool is_resource)
{
	Addition add = {.draft.is_resource = is_resource};
	Datum args[lengthof(options->argtypes)];
	bool nulls[lengthof(options->argtypes)];
	ErrorContextCallback quiet;
	bool changed;

	vso_quiet_begin(&quiet);
	lock_contract(&add, fcinfo->args[0], fcinfo->args[options->nargs + 1]);
	for (int i = 0; i < options->nargs; i++)
	{
		args[i] = PG_GETARG_DATUM(i + 1);
		nulls[i] = PG_ARGISNULL(i + 1);
	}
	add.draft.options = DatumGetJsonbP(query_value(options, args, nulls));
	add.draft.name = TextDatumGetCString(args[0]);
	add.relid = is_resource ? DatumGetObjectId(args[1]) : InvalidOid;
	add.call = describe_call(&add);

	find_targets(&add);
	changed = define_for_targets(&add);
	if (changed)
		log_addition(&add);
	vso_quiet_end(&quiet);
	CommandCounterIncrement();
	return changed;
}

Datum
vso_sql_add_rule(PG_FUNCTION_ARGS)
{
	static VsoQuery options = {
		"SELECT vso_store.rule_options($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
		10,
		{TEXTOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID, BOOLOID}};

	PG_RETURN_BOOL(add_definition(fcinfo, &options, false));
}

Datum
vso_sql_add_resource(PG_FUNCTION_ARGS)
{
	static VsoQuery options = {
		"SELECT vso_store.resource_options($1, $2, $3, $4, $5, $6, $7, $8)",
		8,
		{TEXTOID, REGCLASSOID, JSONBOID, TEXTOID, TEXTOID, BOOLOID, TEXTOID, BOOLOID}};

	PG_RETURN_BOOL(add_definition(fcinfo, &options, true));
}
