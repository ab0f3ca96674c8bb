/*
 * inspect.c
 *	  What a parsed expression reads, and what it must not do.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "json/pointer.h"
#include "json/value.h"
#include "rules/inspect.h"
#include "rules/parse.h"
#include "rules/shield.h"

typedef struct Walk
{
	void (*visit)(Node *node, struct Walk *walk);
	const VsoDefinition *definition;
	VsoReads reads;
	List *flags; /* of VsoParameter */
} Walk;

/* Visits every node, range table entries and subqueries included. */
static bool
walk_tree(Node *node, void *arg)
{
	Walk *walk = arg;

	if (node == NULL)
		return false;
	walk->visit(node, walk);
	if (IsA(node, RangeTblEntry))
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, walk_tree, walk, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, walk_tree, walk);
}

static const VsoParameter *
parameter_of(const VsoDefinition *definition, const Node *node)
{
	if (!vso_is_parameter(node))
		return NULL;
	return list_nth(definition->parameters, ((const Param *) node)->paramid - 1);
}

static Oid
relation_of(const Node *node)
{
	return IsA(node, RangeTblEntry) ? ((const RangeTblEntry *) node)->relid : InvalidOid;
}

/* Most of PostgreSQL's STABLE functions are so only for the time zone or the locale. */
static bool
may_read_world(Oid function, void *unused)
{
	const char *name = get_func_name(function);

	if (func_volatile(function) != PROVOLATILE_STABLE)
		return func_volatile(function) == PROVOLATILE_VOLATILE;
	return function >= FirstUnpinnedObjectId || get_func_nargs(function) == 0 ||
		   (strcmp(name, "age") == 0 && get_func_nargs(function) == 1) ||
		   strncmp(name, "current_", 8) == 0 || strncmp(name, "has_", 4) == 0 ||
		   strncmp(name, "pg_", 3) == 0;
}

static void
note_reads(Node *node, Walk *walk)
{
	const VsoParameter *parameter = parameter_of(walk->definition, node);

	if (parameter != NULL && vso_variable_is_models(parameter->variable))
		walk->reads.model = true;
	else if (parameter != NULL || OidIsValid(relation_of(node)) || IsA(node, SQLValueFunction) ||
			 check_functions_in_node(node, may_read_world, NULL))
		walk->reads.world = true;

	if (IsA(node, SQLValueFunction))
	{
		SQLValueFunctionOp op = ((SQLValueFunction *) node)->op;

		if (op == SVFOP_CURRENT_USER || op == SVFOP_CURRENT_ROLE || op == SVFOP_USER)
			walk->reads.current_user = true;
	}
}

VsoReads
vso_inspect_reads(const VsoDefinition *definition, Node *exprs)
{
	Walk walk = {note_reads, definition};

	(void) walk_tree(exprs, &walk);
	return walk.reads;
}

static bool
orders_jsonb(Oid function, void *unused)
{
	return function == F_JSONB_LT || function == F_JSONB_LE || function == F_JSONB_GT ||
		   function == F_JSONB_GE;
}

static bool
is_temporary(Oid function, void *unused)
{
	return isAnyTempNamespace(get_func_namespace(function));
}

static void
refuse_trap(Node *node, Walk *walk)
{
	if (check_functions_in_node(node, orders_jsonb, NULL))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("jsonb values cannot be compared with <, <=, > or >="),
				errdetail("jsonb sorts by kind first, so every string is less than every number."),
				errhint("Give the field one type in the schema, or cast it, as in "
						"(doc->>'amount')::numeric."));
	if (IsA(node, Query) && ((Query *) node)->rowMarks != NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a subquery cannot lock rows here"),
				errhint("Lock a row by making it a resource, with vso.add_resource."));
	if (check_functions_in_node(node, is_temporary, NULL) ||
		(OidIsValid(relation_of(node)) && isAnyTempNamespace(get_rel_namespace(relation_of(node)))))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a %s cannot use a temporary table or function",
					   vso_definition_noun(walk->definition)),
				errhint("It outlives this session, so use a permanent one."));
}

void
vso_inspect_refuse_traps(const VsoDefinition *definition)
{
	Walk walk = {refuse_trap, definition};

	(void) walk_tree((Node *) definition->body, &walk);
}

static bool
descend(VsoParameter *field, Node *step)
{
	const Const *name = (Const *) step;

	if (!IsA(name, Const) || name->constisnull || name->consttype != TEXTOID)
		return false;
	field->pointer = vso_pointer_child(field->pointer, TextDatumGetCString(name->constvalue));
	return true;
}

/* Is the node a field of the model's, by name, subscript or path operator?  If so, says which. */
static bool
is_field(const VsoDefinition *rule, Node *node, VsoParameter *field)
{
	const VsoParameter *parameter = parameter_of(rule, node);
	const OpExpr *step = (OpExpr *) node;
	const Const *path;
	ListCell *cell;
	Datum *names;
	bool *nulls;
	int count;

	if (parameter != NULL)
	{
		*field = *parameter;
		return vso_variable_is_models(parameter->variable);
	}
	if (IsA(node, SubscriptingRef))
	{
		bool found = is_field(rule, (Node *) ((SubscriptingRef *) node)->refexpr, field);

		foreach (cell, ((SubscriptingRef *) node)->refupperindexpr)
			found = found && lfirst(cell) != NULL && descend(field, lfirst(cell));
		return found;
	}

	switch (IsA(node, OpExpr) ? get_opcode(step->opno) : InvalidOid)
	{
		case F_JSONB_OBJECT_FIELD:
		case F_JSONB_OBJECT_FIELD_TEXT:
			return is_field(rule, linitial(step->args), field) &&
				   descend(field, lsecond(step->args));
		case F_JSONB_EXTRACT_PATH:
		case F_JSONB_EXTRACT_PATH_TEXT:
			path = lsecond(step->args);
			if (!IsA(path, Const) || path->constisnull ||
				!is_field(rule, linitial(step->args), field))
				return false;
			deconstruct_array(DatumGetArrayTypeP(path->constvalue), TEXTOID, -1, false,
							  TYPALIGN_INT, &names, &nulls, &count);
			for (int i = 0; i < count; i++)
				field->pointer = vso_pointer_child(field->pointer,
												   nulls[i] ? "" : TextDatumGetCString(names[i]));
			return true;
		default:
			return false;
	}
}

/* Is the node <something> @> '{"name": true}', or false?  If so, says of which field. */
static bool
is_containment(const VsoDefinition *rule, Node *node, VsoParameter *field, bool *wanted)
{
	const OpExpr *test = (OpExpr *) node;
	const Const *pattern;
	VsoValue value;
	VsoValue name;

	if (!IsA(node, OpExpr) || get_opcode(test->opno) != F_JSONB_CONTAINS)
		return false;
	pattern = lsecond(test->args);
	if (!IsA(pattern, Const) || pattern->constisnull ||
		!is_field(rule, linitial(test->args), field))
		return false;

	value = vso_value(DatumGetJsonbP(pattern->constvalue));
	while (value.kind == VSO_JSON_OBJECT && value.len == 1)
	{
		VsoCursor members = vso_members(value);

		(void) vso_next_member(&members, &name, &value);
		field->pointer = vso_pointer_child(field->pointer, vso_cstring(name));
	}
	*wanted = value.kind == VSO_JSON_TRUE;
	return vso_is_boolean(value);
}

/* Is the node <something> ? 'name'?  If so, says of which field. */
static bool
is_presence(const VsoDefinition *rule, Node *node, VsoParameter *field)
{
	const OpExpr *test = (OpExpr *) node;

	return IsA(node, OpExpr) && get_opcode(test->opno) == F_JSONB_EXISTS &&
		   is_field(rule, linitial(test->args), field) && descend(field, lsecond(test->args));
}

static void
note_flag(Node *node, Walk *walk)
{
	VsoParameter field;
	bool wanted;

	if (is_field(walk->definition, node, &field) || is_presence(walk->definition, node, &field) ||
		is_containment(walk->definition, node, &field, &wanted))
		walk->flags = lappend(walk->flags, memcpy(palloc(sizeof(field)), &field, sizeof(field)));
}

/* Whether a rule is FALSE for every document in which one field has a value. */
typedef struct Trial
{
	const VsoDefinition *rule;
	const VsoParameter *flag;
	bool value;
	VsoShield shield;
	bool waived;
} Trial;

static Node *
boolean_as(bool value, Oid type)
{
	Datum spelt = CStringGetDatum(value ? "true" : "false");

	if (type == BOOLOID)
		return makeBoolConst(value, false);
	return (Node *) makeConst(type, -1, get_typcollation(type), -1,
							  DirectFunctionCall1(type == TEXTOID ? textin : jsonb_in, spelt),
							  false, false);
}

static bool
is_flag(const Trial *trial, const VsoParameter *field)
{
	return field->variable == trial->flag->variable &&
		   strcmp(field->pointer, trial->flag->pointer) == 0;
}

static Node *set_flag(Node *node, void *arg);

static bool
is_false_with_flag(Node *condition, Trial *trial)
{
	return equal(eval_const_expressions(NULL, set_flag(condition, trial)),
				 makeBoolConst(false, false));
}

/* Sees through a subquery that reads no table, and one to which the flag leaves no row. */
static Node *
set_flag_in_subquery(SubLink *link, Trial *trial)
{
	const Query *query = castNode(Query, link->subselect);

	if (query->hasAggs || query->havingQual != NULL || query->groupingSets != NIL)
		return (Node *) link;
	if (link->subLinkType == EXPR_SUBLINK && query->rtable == NIL && query->jointree->quals == NULL)
		return set_flag((Node *) linitial_node(TargetEntry, query->targetList)->expr, trial);
	if ((link->subLinkType == EXISTS_SUBLINK || link->subLinkType == ANY_SUBLINK) &&
		is_false_with_flag(query->jointree->quals, trial))
		return makeBoolConst(false, false);
	return (Node *) link;
}

static Node *
set_flag(Node *node, void *arg)
{
	Trial *trial = arg;
	VsoParameter field;
	bool wanted;

	if (node == NULL)
		return NULL;
	if (is_field(trial->rule, node, &field) && is_flag(trial, &field))
		return boolean_as(trial->value, exprType(node));
	if (is_containment(trial->rule, node, &field, &wanted) && is_flag(trial, &field))
		return makeBoolConst(trial->value == wanted, false);
	if (is_presence(trial->rule, node, &field) && is_flag(trial, &field))
		return makeBoolConst(true, false);
	if (IsA(node, SubLink))
		return set_flag_in_subquery((SubLink *) node, trial);
	return expression_tree_mutator(node, set_flag, trial);
}

static void
try_flag(void *arg)
{
	Trial *trial = arg;
	Node *fires = (Node *) make_andclause(list_copy_head(trial->rule->body, VSO_BODY_PLACEHOLDERS));

	vso_shield_raise(&trial->shield, trial->rule->sandbox);
	trial->waived = is_false_with_flag(fires, trial);
}

static bool
waives(const VsoDefinition *rule, const VsoParameter *flag, bool value)
{
	Trial trial = {rule, flag, value};

	return vso_shield_attempt(&trial.shield, try_flag, &trial) == 0 && trial.waived;
}

const char *
vso_inspect_waiver(const VsoDefinition *rule, const VsoScope *scope)
{
	Walk walk = {note_flag, rule};
	ListCell *cell;

	(void) walk_tree((Node *) rule->body, &walk);
	foreach (cell, walk.flags)
	{
		const VsoParameter *flag = lfirst(cell);
		const VsoField *field = vso_scope_field(scope, rule, flag);
		VsoFieldType type = field != NULL ? vso_field_type(field) : VSO_FIELD_JSONB;

		/* An untyped field is a flag only if the rule tells true from false. */
		if (type == VSO_FIELD_BOOLEAN
				? waives(rule, flag, true)
				: type == VSO_FIELD_JSONB && waives(rule, flag, true) && !waives(rule, flag, false))
			return flag->pointer;
	}
	return NULL;
}
