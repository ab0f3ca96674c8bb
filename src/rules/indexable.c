/*
 * indexable.c
 *	  Rewriting a rule's subqueries so that they can use indexes.
 *
 * A JSON number is a numeric, and "id = doc.order_id" means "id::numeric = doc.order_id", which no
 * index on id can answer.  Casting the field instead would round 7.5 to 8, and raise on 1e30.  So
 * the comparison stays, and gets a companion that it implies and that an index can answer:
 *
 *		id = <the number, clamped to bigint's range and rounded> AND id::numeric = <the number>
 *
 * The planner turns "x IN (SELECT ...)" into a join only in a WHERE clause.  Anywhere else it reads
 * the whole subquery, for every document.  So at the top of a rule that becomes EXISTS.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "rules/indexable.h"

/* The integer column that a node casts to numeric, or NULL. */
static Node *
integer_column(Node *node)
{
	FuncExpr *cast = (FuncExpr *) node;
	Node *column;

	if (!IsA(node, FuncExpr) || (cast->funcid != F_NUMERIC_INT2 && cast->funcid != F_NUMERIC_INT4 &&
								 cast->funcid != F_NUMERIC_INT8))
		return NULL;
	column = strip_implicit_coercions(linitial(cast->args));
	return IsA(column, Var) && ((Var *) column)->varlevelsup == 0 ? linitial(cast->args) : NULL;
}

static bool
can_be_repeated(Node *node)
{
	return !checkExprHasSubLink(node) && !contain_aggs_of_level(node, 0) &&
		   !contain_windowfuncs(node) && !expression_returns_set(node) &&
		   !contain_volatile_functions(node);
}

static Node *
call(Oid function, Oid type, List *args)
{
	return (Node *) makeFuncExpr(function, type, args, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

static Node *
numeric_constant(int64 value)
{
	return (Node *) makeConst(NUMERICOID, -1, InvalidOid, -1,
							  NumericGetDatum(int64_to_numeric(value)), false, false);
}

static Node *
nearest_bigint(Node *number)
{
	number = call(F_NUMERIC_LARGER, NUMERICOID,
				  list_make2(copyObject(number), numeric_constant(PG_INT64_MIN)));
	number =
		call(F_NUMERIC_SMALLER, NUMERICOID, list_make2(number, numeric_constant(PG_INT64_MAX)));
	return call(F_INT8_NUMERIC, INT8OID, list_make1(number));
}

/* How a column compares with the nearest bigint, given how it compares with the number. */
static StrategyNumber
implied_strategy(Oid operator)
{
	switch (get_opcode(operator))
	{
		case F_NUMERIC_EQ:
			return BTEqualStrategyNumber;
		case F_NUMERIC_LT:
		case F_NUMERIC_LE:
			return BTLessEqualStrategyNumber;
		case F_NUMERIC_GT:
		case F_NUMERIC_GE:
			return BTGreaterEqualStrategyNumber;
		default:
			return InvalidStrategy;
	}
}

/* The operator that compares an integer column with a bigint in that way. */
static Oid
integer_operator(const Node *column, StrategyNumber strategy)
{
	return get_opfamily_member(INTEGER_BTREE_FAM_OID, getBaseType(exprType(column)), INT8OID,
							   strategy);
}

/* The companion of "left <operator> right", or NULL. */
static Expr *
companion(Oid operator, Node * left, Node *right)
{
	StrategyNumber strategy = implied_strategy(operator);
	Node *column = integer_column(left);

	if (strategy == InvalidStrategy || column == NULL || !can_be_repeated(right))
		return NULL;
	return make_opclause(integer_operator(column, strategy), BOOLOID, false,
						 copyObject((Expr *) column), (Expr *) nearest_bigint(right), InvalidOid,
						 InvalidOid);
}

static Expr *
comparisons_companion(const OpExpr *comparison)
{
	Expr *added;

	if (implied_strategy(comparison->opno) == InvalidStrategy)
		return NULL;
	added = companion(comparison->opno, linitial(comparison->args), lsecond(comparison->args));
	return added != NULL ? added
						 : companion(get_commutator(comparison->opno), lsecond(comparison->args),
									 linitial(comparison->args));
}

/* For "id IN (doc.a, doc.b)". */
static Expr *
lists_companion(ScalarArrayOpExpr *test)
{
	Node *column = integer_column(linitial(test->args));
	ArrayExpr *list = lsecond(test->args);
	ListCell *cell;

	if (implied_strategy(test->opno) != BTEqualStrategyNumber || column == NULL ||
		!IsA(list, ArrayExpr) || list->multidims || !can_be_repeated((Node *) list))
		return NULL;

	list = copyObject(list);
	list->array_typeid = INT8ARRAYOID;
	list->element_typeid = INT8OID;
	foreach (cell, list->elements)
		lfirst(cell) = nearest_bigint(lfirst(cell));

	test = copyObject(test);
	test->opno = integer_operator(column, BTEqualStrategyNumber);
	test->opfuncid = get_opcode(test->opno);
	test->args = list_make2(copyObject(column), list);
	return (Expr *) test;
}

static Node *
add_companions(Node *node, void *unused)
{
	Expr *added = NULL;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, add_companions, NULL, 0);

	node = expression_tree_mutator(node, add_companions, NULL);
	if (IsA(node, OpExpr))
		added = comparisons_companion((OpExpr *) node);
	else if (IsA(node, ScalarArrayOpExpr))
		added = lists_companion((ScalarArrayOpExpr *) node);
	return added != NULL ? (Node *) make_andclause(list_make2(added, node)) : node;
}

/* EXISTS (SELECT FROM (<subquery>) s WHERE <condition>) */
static Node *
exists(Query *subquery, Node *condition)
{
	ParseState *pstate = make_parsestate(NULL);
	RangeTblRef *from = makeNode(RangeTblRef);
	SubLink *link = makeNode(SubLink);
	Query *query = makeNode(Query);

	from->rtindex = addRangeTableEntryForSubquery(pstate, copyObject(subquery), makeAlias("s", NIL),
												  false, true)
						->p_rtindex;
	query->commandType = CMD_SELECT;
	query->rtable = pstate->p_rtable;
	query->jointree = makeFromExpr(list_make1(from), copyObject(condition));

	link->subLinkType = EXISTS_SUBLINK;
	link->subselect = (Node *) query;
	link->location = -1;
	return (Node *) link;
}

static Node *
is_null(Node *value)
{
	NullTest *test = makeNode(NullTest);

	test->arg = (Expr *) value;
	test->nulltesttype = IS_NULL;
	test->location = -1;
	return (Node *) test;
}

static Node *
substitute_column(Node *node, void *column)
{
	if (node != NULL && IsA(node, Param) && ((Param *) node)->paramkind == PARAM_SUBLINK)
		return copyObject((Node *) column);
	return expression_tree_mutator(node, substitute_column, column);
}

/* Is it "value = ANY (SELECT column ...)", by an equality that is NULL only for NULL? */
static bool
is_membership(const SubLink *link)
{
	const OpExpr *test = (OpExpr *) link->testexpr;
	const Query *subquery = (Query *) link->subselect;

	return link->subLinkType == ANY_SUBLINK && IsA(test, OpExpr) && op_strict(test->opno) &&
		   get_mergejoin_opfamilies(test->opno) != NIL && can_be_repeated((Node *) test) &&
		   !contain_volatile_functions(link->subselect) &&
		   IsA(linitial_node(TargetEntry, subquery->targetList)->expr, Var);
}

/* TRUE if a row matches; otherwise NULL if a NULL leaves that open; otherwise FALSE. */
static Node *
membership_by_exists(const SubLink *link)
{
	Query *subquery = (Query *) link->subselect;
	Node *column = (Node *) makeVarFromTargetEntry(1, linitial(subquery->targetList));
	Node *value = linitial(((OpExpr *) link->testexpr)->args);
	Expr *has_null = make_orclause(
		list_make2(exists(subquery, is_null(value)), exists(subquery, is_null(column))));

	return (Node *) make_orclause(
		list_make2(exists(subquery, substitute_column(link->testexpr, column)),
				   make_andclause(list_make2(has_null, makeBoolConst(false, true)))));
}

/* Does not go into subqueries, so nothing that it moves can refer to an outer query. */
static Node *
replace_memberships(Node *node, void *unused)
{
	if (node != NULL && IsA(node, SubLink))
		return is_membership((SubLink *) node) ? membership_by_exists((SubLink *) node) : node;
	return expression_tree_mutator(node, replace_memberships, NULL);
}

Node *
vso_make_indexable(Node *expr)
{
	return add_companions(replace_memberships(expr, NULL), NULL);
}
