/*
 * rule_body.c
 *	  A definition's expressions as the body of a SQL-standard function, and back.
 *
 * The body is RETURN ROW(<the expressions>), with one change.  While a stored expression holds a
 * value of a table's row type, PostgreSQL refuses to add a column with a default to that table, or
 * to retype any column.  So a resource's column, ($2).total, is stored as a subquery that has the
 * same type and collation and depends on that column alone:
 *
 *		(SELECT total FROM orders AS "resource $2")
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/datum.h"
#include "registry/rule_body.h"
#include "rules/parse.h"

#define ALIAS "resource $%d"

PG_FUNCTION_INFO_V1(vso_sql_resource_columns);

static Query *
select_one(Node *expr, char *name, List *from)
{
	Query *query = makeNode(Query);

	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->hasSubLinks = checkExprHasSubLink(expr);
	query->jointree = makeFromExpr(from, NULL);
	query->targetList = list_make1(makeTargetEntry((Expr *) expr, 1, name, false));
	return query;
}

static Node *
column_as_subquery(const FieldSelect *column)
{
	const Param *row = (Param *) column->arg;
	Oid relid = get_typ_typrelid(row->paramtype);
	Relation rel = relation_open(relid, AccessShareLock);
	ParseState *pstate = make_parsestate(NULL);
	RangeTblRef *from = makeNode(RangeTblRef);
	SubLink *link = makeNode(SubLink);
	Query *query;

	from->rtindex =
		addRangeTableEntryForRelation(pstate, rel, AccessShareLock,
									  makeAlias(psprintf(ALIAS, row->paramid), NIL), true, true)
			->p_rtindex;
	query = select_one((Node *) makeVar(from->rtindex, column->fieldnum, column->resulttype,
										column->resulttypmod, column->resultcollid, 0),
					   get_attname(relid, column->fieldnum, false), list_make1(from));
	vso_take_range_table(query, pstate);
	relation_close(rel, NoLock);

	link->subLinkType = EXPR_SUBLINK;
	link->subselect = (Node *) query;
	link->location = -1;
	return (Node *) link;
}

static Node *
wrap_columns(Node *node, void *unused)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, FieldSelect) && vso_is_parameter((Node *) ((FieldSelect *) node)->arg))
		return column_as_subquery((FieldSelect *) node);
	if (IsA(node, Query))
	{
		Query *query = query_tree_mutator((Query *) node, wrap_columns, NULL, 0);

		query->hasSubLinks = true; /* means "perhaps" */
		return (Node *) query;
	}
	return expression_tree_mutator(node, wrap_columns, NULL);
}

Query *
vso_body_wrap(List *body)
{
	RowExpr *row = makeNode(RowExpr);
	Query *query;

	row->args = (List *) wrap_columns((Node *) body, NULL);
	row->row_typeid = RECORDOID;
	row->row_format = COERCE_EXPLICIT_CALL;
	row->location = -1;
	for (int i = 1; i <= list_length(body); i++)
		row->colnames = lappend(row->colnames, makeString(psprintf("f%d", i)));

	query = select_one((Node *) row, NULL, NIL);
	query->isReturn = true;
	return query;
}

/* NULL unless it is such a subquery. */
static Node *
subquery_as_column(const SubLink *link, const oidvector *types)
{
	const Query *query = castNode(Query, link->subselect);
	const RangeTblEntry *table;
	const Var *column;
	int number;

	if (link->subLinkType != EXPR_SUBLINK || list_length(query->rtable) != 1)
		return NULL;
	table = linitial(query->rtable);
	column = (Var *) linitial_node(TargetEntry, query->targetList)->expr;
	if (table->rtekind != RTE_RELATION || sscanf(table->eref->aliasname, ALIAS, &number) != 1 ||
		number < 1 || number > types->dim1 ||
		types->values[number - 1] != get_rel_type_id(table->relid) || !IsA(column, Var) ||
		column->varlevelsup != 0 || column->varattno <= 0)
		return NULL;
	return vso_make_column(vso_make_parameter(number, types->values[number - 1]), column);
}

static Node *
unwrap_columns(Node *node, void *types)
{
	Node *column;

	if (node == NULL)
		return NULL;
	if (IsA(node, SubLink) && (column = subquery_as_column((SubLink *) node, types)) != NULL)
		return column;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, unwrap_columns, types, 0);
	return expression_tree_mutator(node, unwrap_columns, types);
}

List *
vso_body_unwrap(Datum source, const oidvector *types)
{
	Query *query = stringToNode(TextDatumGetCString(source));
	Expr *row;

	if (query == NULL || !IsA(query, Query) || !query->isReturn)
		return NIL;
	row = linitial_node(TargetEntry, query->targetList)->expr;
	if (!IsA(row, RowExpr))
		return NIL;
	return (List *) unwrap_columns((Node *) ((RowExpr *) row)->args, (void *) types);
}

/* vso_store.resource_columns(body, row_type).  Anyone can call it, on any tree in the catalog. */
Datum
vso_sql_resource_columns(PG_FUNCTION_ARGS)
{
	Oid type = PG_GETARG_OID(1);
	List *body = vso_body_unwrap(PG_GETARG_DATUM(0), buildoidvector(&type, 1));
	List *names = NIL;

	for (int i = 0; i < list_length(body); i += 2)
	{
		FieldSelect *column = list_nth(body, i);

		if (!IsA(column, FieldSelect))
			PG_RETURN_NULL();
		names = lappend(names, get_attname(get_typ_typrelid(type), column->fieldnum, false));
	}
	PG_RETURN_DATUM(vso_text_array(names));
}
