/*
 * row_query.c
 *	  SQL statements on one row, for what only the executor can do: policies and triggers.
 *
 * A statement's text is built anew for each use and finds its plan by being equal, which costs
 * little beside running it, and follows every rename.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "base/relation.h"
#include "rules/row_query.h"

typedef struct Statement
{
	char *sql;
	SPIPlanPtr plan;
} Statement;

struct VsoRowQueries
{
	List *statements;
	MemoryContextCallback on_free;
};

static void
free_plans(void *arg)
{
	VsoRowQueries *queries = arg;
	ListCell *cell;

	foreach (cell, queries->statements)
		SPI_freeplan(((Statement *) lfirst(cell))->plan);
}

VsoRowQueries *
vso_row_queries_create(void)
{
	VsoRowQueries *queries = palloc0(sizeof(VsoRowQueries));

	queries->on_free = (MemoryContextCallback){.func = free_plans, .arg = queries};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &queries->on_free);
	return queries;
}

static Form_pg_attribute
key_column(Relation rel, const VsoUniqueKey *key, int i)
{
	return TupleDescAttr(RelationGetDescr(rel), key->columns[i].sk_attno - 1);
}

/* WHERE a OPERATOR(pg_catalog.=) $1 AND b OPERATOR(pg_catalog.=) $2 COLLATE <the index's> */
static char *
where_clause(Relation rel, const VsoUniqueKey *key)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < key->ncolumns; i++)
	{
		Form_pg_attribute column = key_column(rel, key, i);
		Oid type = getBaseType(column->atttypid);

		appendStringInfoString(&sql, i == 0 ? "WHERE " : " AND ");
		generate_operator_clause(&sql, quote_identifier(NameStr(column->attname)), column->atttypid,
								 lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr,
								 psprintf("$%d", i + 1), type);
		if (key->columns[i].sk_collation != column->attcollation)
			appendStringInfo(&sql, " COLLATE %s",
							 generate_collation_name(key->columns[i].sk_collation));
	}
	return sql.data;
}

static SPIPlanPtr
plan_for(VsoRowQueries *queries, const char *sql, Relation rel, const VsoUniqueKey *key)
{
	Oid types[INDEX_MAX_KEYS];
	MemoryContext caller_context;
	Statement *statement;
	SPIPlanPtr plan;
	ListCell *cell;

	foreach (cell, queries->statements)
	{
		statement = lfirst(cell);
		if (strcmp(statement->sql, sql) == 0)
			return statement->plan;
	}

	for (int i = 0; i < key->ncolumns; i++)
		types[i] = getBaseType(key_column(rel, key, i)->atttypid);
	plan = SPI_prepare(sql, key->ncolumns, types);
	if (plan == NULL || SPI_keepplan(plan) != 0)
		elog(ERROR, "could not prepare: %s", sql);

	caller_context = MemoryContextSwitchTo(GetMemoryChunkContext(queries));
	statement = palloc(sizeof(Statement));
	*statement = (Statement){pstrdup(sql), plan};
	queries->statements = lappend(queries->statements, statement);
	MemoryContextSwitchTo(caller_context);
	return plan;
}

/* Returns whether the statement met a row.  Ends the caller's SPI_connect(). */
static bool
run(SPIPlanPtr plan, Datum *values, bool read_only)
{
	int result = SPI_execute_snapshot(plan, values, NULL, GetActiveSnapshot(), InvalidSnapshot,
									  read_only, true, 0);
	bool met = SPI_processed > 0;

	if (result < 0)
		elog(ERROR, "%s on a resource's row", SPI_result_code_string(result));
	SPI_finish();
	return met;
}

bool
vso_row_query_exists(VsoRowQueries *queries, Relation rel, const VsoUniqueKey *key, Datum *values,
					 const char *locking)
{
	char *sql;

	SPI_connect();
	sql = psprintf("SELECT FROM %s %s %s", vso_qualified_name(RelationGetRelid(rel)),
				   where_clause(rel, key), locking);
	return run(plan_for(queries, sql, rel, key), values, locking[0] == '\0');
}

void
vso_row_query_increment(VsoRowQueries *queries, Relation rel, const VsoUniqueKey *key,
						Datum *values, AttrNumber column)
{
	const char *name;
	char *sql;

	SPI_connect();
	name = quote_identifier(NameStr(TupleDescAttr(RelationGetDescr(rel), column - 1)->attname));
	sql = psprintf("UPDATE %s SET %s = %s OPERATOR(pg_catalog.+) 1 %s",
				   vso_qualified_name(RelationGetRelid(rel)), name, name, where_clause(rel, key));
	(void) run(plan_for(queries, sql, rel, key), values, false);
}
