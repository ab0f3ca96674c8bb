/*
 * indexable.c
 *	  Rewriting a rule's subqueries so that they can use indexes.
 *
 * A JSON number is a numeric, and "id = doc.order_id" means "id::numeric = doc.order_id", which no
 * index on id can answer.  Casting the field instead would round 7.5 to 8, and raise on 1e30.  So
 * the comparison stays, and gets a companion that it implies and that an index can answer:
 *
 *		id = <the number, clamped to bigint's range and rounded> AND id::numeric = <the number>
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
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

/* The companion of "left <operator> right", or NULL. */
static Expr *
companion(Oid operator, Node * left, Node *right)
{
	StrategyNumber strategy = implied_strategy(operator);
	Node *column = integer_column(left);

	if (strategy == InvalidStrategy || column == NULL || !can_be_repeated(right))
		return NULL;
	return make_opclause(get_opfamily_member(INTEGER_BTREE_FAM_OID, getBaseType(exprType(column)),
											 INT8OID, strategy),
						 BOOLOID, false, copyObject((Expr *) column),
						 (Expr *) nearest_bigint(right), InvalidOid, InvalidOid);
}

static Node *
with_companion(OpExpr *comparison)
{
	Node *left = linitial(comparison->args);
	Node *right = lsecond(comparison->args);
	Expr *added = companion(comparison->opno, left, right);

	if (added == NULL && implied_strategy(comparison->opno) != InvalidStrategy)
		added = companion(get_commutator(comparison->opno), right, left);
	if (added == NULL)
		return (Node *) comparison;
	return (Node *) make_andclause(list_make2(added, comparison));
}

static Node *
rewrite(Node *node, void *unused)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, rewrite, NULL, 0);

	node = expression_tree_mutator(node, rewrite, NULL);
	if (IsA(node, OpExpr) && list_length(((OpExpr *) node)->args) == 2)
		return with_companion((OpExpr *) node);
	return node;
}

Node *
vso_make_indexable(Node *expr)
{
	return rewrite(expr, NULL);
}
