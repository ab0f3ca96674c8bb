/*
 * expr.c
 *	  Evaluating one expression of a rule or resource.
 *
 * An expression is planned behind the shield when it is first evaluated, since planning runs
 * IMMUTABLE functions.  From then on it goes one of three ways:
 *
 * A plain one (see plain.c) keeps its ExprState until the plan is invalidated, and needs no shield.
 *
 * Another without a subquery keeps its ExprState for one transaction, as PL/pgSQL's simple
 * expressions do, because privileges and domain constraints are looked up when that is built.
 *
 * One with a subquery is a generic plan in the plan cache, which takes care of locks, row security
 * and invalidation.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_node.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "rules/expr.h"
#include "rules/indexable.h"
#include "rules/parse.h"
#include "rules/plain.h"

typedef struct Binding
{
	const VsoDefinition *definition;
	const VsoScope *scope;
	List **inputs;
	Bitmapset *read;
} Binding;

static VsoInput
describe_input(const Binding *binding, const VsoParameter *parameter)
{
	VsoInput input = {.variable = parameter->variable, .pointer = parameter->pointer};

	if (vso_variable_is_models(parameter->variable))
	{
		const VsoField *field = vso_scope_field(binding->scope, binding->definition, parameter);

		input.names = vso_input_names(parameter->pointer);
		input.decimal = vso_field_type(field) == VSO_FIELD_DECIMAL;
		input.sensitive = vso_field_is_sensitive(field);
	}
	else if (parameter->variable == VSO_VAR_RESOURCE)
		input.resource = vso_scope_resource(binding->scope, parameter->name);
	return input;
}

static int
input_number(List **inputs, const VsoInput *input)
{
	ListCell *cell;

	foreach (cell, *inputs)
	{
		const VsoInput *known = lfirst(cell);

		if (known->variable == input->variable && known->type == input->type &&
			strcmp(known->pointer, input->pointer) == 0 && known->decimal == input->decimal &&
			known->sensitive == input->sensitive && known->resource == input->resource &&
			known->column == input->column)
			return foreach_current_index(cell);
	}
	*inputs = lappend(*inputs, memcpy(palloc(sizeof(VsoInput)), input, sizeof(VsoInput)));
	return list_length(*inputs) - 1;
}

/* The Param that takes the place of "node", which is "param" or one of its columns. */
static Node *
bind_input(Binding *binding, const Node *node, Param *param, AttrNumber column)
{
	VsoInput input =
		describe_input(binding, list_nth(binding->definition->parameters, param->paramid - 1));
	Param *bound = copyObject(param);

	input.type = bound->paramtype = exprType(node);
	input.column = column;
	bound->paramtypmod = exprTypmod(node);
	bound->paramcollid = exprCollation(node);
	bound->paramid = input_number(binding->inputs, &input) + 1;
	binding->read = bms_add_member(binding->read, bound->paramid - 1);
	return (Node *) bound;
}

static Node *
bind_inputs(Node *node, void *binding)
{
	if (node == NULL)
		return NULL;
	if (vso_is_parameter(node))
		return bind_input(binding, node, (Param *) node, InvalidAttrNumber);
	if (IsA(node, FieldSelect) && vso_is_parameter((Node *) ((FieldSelect *) node)->arg))
		return bind_input(binding, node, (Param *) ((FieldSelect *) node)->arg,
						  ((FieldSelect *) node)->fieldnum);
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, bind_inputs, binding, 0);
	return expression_tree_mutator(node, bind_inputs, binding);
}

static void
free_plans(void *arg)
{
	VsoExpr *expr = arg;

	if (expr->planned != NULL)
		FreeCachedExpression(expr->planned);
	if (expr->query != NULL)
		SPI_freeplan(expr->query);
	expr->planned = NULL;
	expr->query = NULL;
}

VsoExpr *
vso_expr_create(Node *tree, const VsoDefinition *definition, const VsoScope *scope, List **inputs)
{
	Binding binding = {definition, scope, inputs};
	VsoExpr *expr = palloc0(sizeof(VsoExpr));

	expr->tree = bind_inputs(tree, &binding);
	expr->sandbox = definition->sandbox;
	expr->has_subquery = checkExprHasSubLink(expr->tree);

	expr->inputs = palloc(bms_num_members(binding.read) * sizeof(VsoInput *));
	expr->input_numbers = palloc(bms_num_members(binding.read) * sizeof(int));
	for (int number = -1; (number = bms_next_member(binding.read, number)) >= 0; expr->ninputs++)
	{
		expr->inputs[expr->ninputs] = list_nth(*inputs, number);
		expr->input_numbers[expr->ninputs] = number;
	}

	expr->memory = CurrentMemoryContext;
	expr->on_free = (MemoryContextCallback){.func = free_plans, .arg = expr};
	MemoryContextRegisterResetCallback(expr->memory, &expr->on_free);
	return expr;
}

/* SELECT <the expression>, with its tables locked as parsing it would have. */
static Query *
locked_query(const VsoExpr *expr)
{
	Query *query = makeNode(Query);

	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->hasSubLinks = expr->has_subquery;
	query->jointree = makeFromExpr(NIL, NULL);
	query->targetList =
		list_make1(makeTargetEntry(copyObject((Expr *) expr->tree), 1, NULL, false));
	AcquireRewriteLocks(query, true, false);
	return query;
}

/* The plan cache takes only text.  So it gets "SELECT rule", and this says what "rule" means. */
static Node *
substitute_tree(ParseState *pstate, ColumnRef *ref)
{
	Query *query = locked_query(pstate->p_ref_hook_state);

	pstate->p_hasSubLinks = true;
	return vso_make_indexable((Node *) linitial_node(TargetEntry, query->targetList)->expr);
}

static void
set_up_parser(ParseState *pstate, void *expr)
{
	pstate->p_pre_columnref_hook = substitute_tree;
	pstate->p_ref_hook_state = expr;
}

static NullableDatum
evaluate_query(VsoExpr *expr, ParamListInfo values)
{
	NullableDatum result;
	Form_pg_attribute column;

	SPI_connect();
	if (expr->query == NULL)
	{
		SPIPlanPtr plan =
			SPI_prepare_params("SELECT rule", set_up_parser, expr, CURSOR_OPT_GENERIC_PLAN);

		if (plan == NULL || SPI_keepplan(plan) != 0)
			elog(ERROR, "could not prepare a rule's query");
		expr->query = plan;
	}
	if (SPI_execute_plan_with_paramlist(expr->query, values, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run a rule's query");

	column = TupleDescAttr(SPI_tuptable->tupdesc, 0);
	result.value = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &result.isnull);
	if (!result.isnull)
		result.value = SPI_datumTransfer(result.value, column->attbyval, column->attlen);
	SPI_finish();
	return result;
}

static void
refresh_state(VsoExpr *expr)
{
	MemoryContext previous;

	if (expr->state != NULL && expr->planned->is_valid &&
		expr->state_transaction == VSO_LOCAL_TRANSACTION_ID)
		return;

	expr->state = NULL;
	expr->is_plain = false;
	if (expr->state_memory == NULL)
		expr->state_memory = AllocSetContextCreate(expr->memory, "vso rule", ALLOCSET_SMALL_SIZES);
	MemoryContextReset(expr->state_memory);
	if (expr->planned == NULL || !expr->planned->is_valid)
	{
		free_plans(expr);
		expr->planned = GetCachedExpression(expr->tree);
	}

	previous = MemoryContextSwitchTo(expr->state_memory);
	expr->state = ExecInitExpr((Expr *) expr->planned->expr, NULL);
	MemoryContextSwitchTo(previous);
	expr->state_transaction = VSO_LOCAL_TRANSACTION_ID;
	expr->zone = session_timezone;
	expr->is_plain = vso_is_plain(expr->planned->expr);
}

static inline NullableDatum
evaluate_state(ExprState *state, MemoryContext state_memory, ParamListInfo values)
{
	ExprContext context = {.type = T_ExprContext,
						   .ecxt_per_query_memory = state_memory,
						   .ecxt_per_tuple_memory = CurrentMemoryContext,
						   .ecxt_param_list_info = values};
	NullableDatum result;

	result.value = ExecEvalExpr(state, &context, &result.isnull);
	return result;
}

static ExprState *
passing_state(const VsoExpr *expr)
{
	return ExecInitExpr(expression_planner((Expr *) expr->tree), NULL);
}

void
vso_expr_read_inputs(const VsoExpr *expr, VsoFrame *frame)
{
	for (int i = 0; i < expr->ninputs; i++)
		vso_input_read(expr->inputs[i], frame, &frame->values->params[expr->input_numbers[i]]);
}

NullableDatum
vso_expr_evaluate(VsoExpr *expr, VsoFrame *frame, VsoShield *shield)
{
	vso_expr_read_inputs(expr, frame);
	if (IsA(expr->tree, Param))
	{
		const ParamExternData *value = &frame->values->params[expr->input_numbers[0]];

		return (NullableDatum){value->value, value->isnull};
	}

	if (expr->is_plain && expr->planned->is_valid)
	{
		pg_tz *zone = session_timezone;
		NullableDatum result;

		session_timezone = expr->zone; /* after an error, the attempt puts it back */
		result = evaluate_state(expr->state, expr->state_memory, frame->values);
		session_timezone = zone;
		return result;
	}

	vso_shield_raise(shield, expr->sandbox);
	if (expr->has_subquery)
		return evaluate_query(expr, frame->values);

	/* An outer call may be in the middle of the kept state. */
	if (vso_shield_is_nested())
		return evaluate_state(passing_state(expr), CurrentMemoryContext, frame->values);
	refresh_state(expr);
	return evaluate_state(expr->state, expr->state_memory, frame->values);
}

void
vso_expr_rehearse(VsoExpr *expr)
{
	Query *query = linitial(QueryRewrite(locked_query(expr)));
	QueryDesc *run = CreateQueryDesc(pg_plan_query(query, "", 0, NULL), "", GetActiveSnapshot(),
									 InvalidSnapshot, None_Receiver, NULL, NULL, 0);

	ExecutorStart(run, EXEC_FLAG_EXPLAIN_ONLY);
	ExecutorEnd(run);
	FreeQueryDesc(run);
}
