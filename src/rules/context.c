/*
 * context.c
 *	  Telling that a rule set can never pass with a context that lacks a name.
 *
 * It follows a NULL up through strict functions, and runs nothing.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "rules/parse.h"
#include "rules/set.h"

typedef struct Search
{
	const VsoRuleSet *set;
	List *given; /* of String */
} Search;

/* The name in ctx->'name' or ctx->>'name', if the node is that and the name is not given. */
static const char *
name_not_given(const Search *search, const OpExpr *step)
{
	Oid function = get_opcode(step->opno);
	const VsoInput *input;
	const Const *name;
	char *string;

	if ((function != F_JSONB_OBJECT_FIELD && function != F_JSONB_OBJECT_FIELD_TEXT) ||
		!vso_is_parameter(linitial(step->args)) || !IsA(lsecond(step->args), Const))
		return NULL;
	input = list_nth(search->set->inputs, linitial_node(Param, step->args)->paramid - 1);
	name = lsecond(step->args);
	if (input->variable != VSO_VAR_CTX || name->constisnull)
		return NULL;
	string = TextDatumGetCString(name->constvalue);
	return list_member(search->given, makeString(string)) ? NULL : string;
}

/* A name for want of which the node is always NULL. */
static const char *
makes_null(const Search *search, const Node *node)
{
	const char *name = NULL;
	List *strict_args = NIL;
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, RelabelType))
		return makes_null(search, (Node *) ((const RelabelType *) node)->arg);
	if (IsA(node, CoerceViaIO))
		return makes_null(search, (Node *) ((const CoerceViaIO *) node)->arg);

	if (IsA(node, OpExpr) && op_strict(((const OpExpr *) node)->opno))
	{
		name = name_not_given(search, (const OpExpr *) node);
		strict_args = ((const OpExpr *) node)->args;
	}
	else if (IsA(node, FuncExpr) && func_strict(((const FuncExpr *) node)->funcid))
		strict_args = ((const FuncExpr *) node)->args;

	foreach (cell, strict_args)
		name = name ? name : makes_null(search, lfirst(cell));
	return name;
}

/* A name for want of which the condition is never TRUE. */
static const char *
makes_untrue(const Search *search, const Node *node)
{
	const ScalarArrayOpExpr *any = (const ScalarArrayOpExpr *) node;
	const char *name = NULL;
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, ScalarArrayOpExpr) && any->useOr && op_strict(any->opno))
		return makes_null(search, linitial(any->args));
	if (!is_andclause(node) && !is_orclause(node))
		return makes_null(search, node);

	foreach (cell, ((const BoolExpr *) node)->args)
	{
		name = makes_untrue(search, lfirst(cell));
		if ((name != NULL) == is_andclause(node))
			break;
	}
	return name;
}

const char *
vso_rules_missing_context(const VsoRuleSet *set, List *given, const char **reader)
{
	Search search = {set, given};
	const char *name = NULL;
	ListCell *cell;

	for (int i = 0; i < set->nresources; i++)
	{
		const VsoResource *resource = &set->resources[i];

		*reader = psprintf("resource \"%s\"", resource->spec.name);
		for (int j = 0; j < resource->nwanted && !resource->optional; j++)
		{
			if ((name = makes_null(&search, resource->wanted[j].expr->tree)) != NULL)
				return name;
		}
	}
	for (int kind = 0; kind < VSO_RULE_CONFIRM; kind++)
	{
		foreach (cell, set->rules[kind])
		{
			const VsoRule *rule = lfirst(cell);

			*reader = psprintf("rule \"%s\"", rule->name);
			if (!rule->is_warning && rule->only_if == NULL && rule->for_each == NULL &&
				(name = makes_untrue(&search, rule->expr->tree)) != NULL)
				return name;
		}
	}
	return NULL;
}
