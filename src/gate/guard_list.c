/*
 * guard_list.c
 *	  The rows of vso.guards.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "utils/tuplestore.h"

#include "base/datum.h"
#include "base/relation.h"
#include "gate/guard.h"

PG_FUNCTION_INFO_V1(vso_sql_guards);

enum
{
	COLUMN_NAME,
	COLUMN_CONTRACT,
	COLUMN_MODE,
	COLUMN_ON_DUPLICATE,
	COLUMN_KEY,
	COLUMN_CONTEXT,
	COLUMN_PRINCIPAL,
	COLUMN_ATTEMPT,
	COLUMN_VERSION,
	COLUMN_DOC,
	COLUMN_RESPONSE,
	COLUMN_PROBLEM,
	NUM_COLUMNS
};

static bool
fires_on(const VsoGuard *guard, Oid relid)
{
	Relation rel = relation_open(relid, NoLock);
	bool fires = false;
	ListCell *cell;

	foreach (cell, vso_guards_of(rel))
	{
		const VsoGuard *other = lfirst(cell);

		fires |= vso_same_guard(linitial(other->triggers), linitial(guard->triggers)) &&
				 vso_guard_fires(other);
	}
	relation_close(rel, NoLock);
	return fires;
}

/* Why a row that the table shows could have missed the guard, or NULL. */
static const char *
find_problem(const VsoGuard *guard, Oid relid)
{
	ListCell *cell;

	if (guard->problem != NULL)
		return guard->problem;
	if (!vso_guard_fires(guard))
		return "its triggers are disabled";
	for_each_from (cell, find_all_inheritors(relid, AccessShareLock, NULL), 1)
	{
		if (!fires_on(guard, lfirst_oid(cell)))
			return psprintf("it is missing or disabled on %s",
							vso_qualified_name(lfirst_oid(cell)));
	}
	return NULL;
}

static void
put_guard(ReturnSetInfo *result, const VsoGuard *guard, Oid relid)
{
	static const int places[] = {
		[VSO_USE_OUTPUT] = COLUMN_NAME,			[VSO_USE_KEY] = COLUMN_KEY,
		[VSO_USE_PRINCIPAL] = COLUMN_PRINCIPAL, [VSO_USE_ATTEMPT] = COLUMN_ATTEMPT,
		[VSO_USE_VERSION] = COLUMN_VERSION,		[VSO_USE_DOC] = COLUMN_DOC};
	List *context = NIL;
	Datum values[NUM_COLUMNS];
	bool nulls[NUM_COLUMNS] = {false};
	ListCell *cell;

	for (int use = 0; use < VSO_USE_CONTEXT; use++)
		vso_set_text(values, nulls, places[use],
					 guard->column[use] ? guard->column[use]->name : NULL);
	foreach (cell, guard->columns)
	{
		const VsoGuardColumn *column = lfirst(cell);

		if (column->use == VSO_USE_CONTEXT)
			context = lappend(context, pstrdup(column->name));
	}
	values[COLUMN_CONTEXT] = vso_text_array(context);
	values[COLUMN_RESPONSE] = BoolGetDatum(guard->response);
	vso_set_text(values, nulls, COLUMN_CONTRACT, guard->contract);
	vso_set_text(values, nulls, COLUMN_MODE, vso_guard_mode_names[guard->mode]);
	vso_set_text(values, nulls, COLUMN_ON_DUPLICATE, guard->skip_duplicates ? "skip" : "error");
	vso_set_text(values, nulls, COLUMN_PROBLEM, find_problem(guard, relid));
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

Datum
vso_sql_guards(PG_FUNCTION_ARGS)
{
	Relation rel = try_relation_open(PG_GETARG_OID(0), AccessShareLock);
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	if (rel == NULL)
		return (Datum) 0;

	foreach (cell, vso_guards_of(rel))
	{
		if (!vso_guard_is_inherited(lfirst(cell)))
			put_guard((ReturnSetInfo *) fcinfo->resultinfo, lfirst(cell), RelationGetRelid(rel));
	}
	relation_close(rel, AccessShareLock);
	return (Datum) 0;
}
