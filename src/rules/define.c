/*
 * define.c
 *	  Turning the arguments of add_rule and add_resource into a definition.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/datum.h"
#include "rules/define.h"
#include "rules/inspect.h"
#include "rules/message.h"
#include "rules/parse.h"
#include "rules/set.h"

/* NULL if there is no such cast. */
static Node *
cast(Node *expr, Oid type, CoercionContext context)
{
	return coerce_to_target_type(NULL, expr, exprType(expr), type, -1, context,
								 COERCE_EXPLICIT_CAST, -1);
}

static void
append(VsoDefinition *definition, Node *expr)
{
	assign_expr_collations(NULL, expr);
	definition->body = lappend(definition->body, expr);
}

static Node *
parse_condition(VsoDefinition *rule, const VsoScope *scope, const char *option)
{
	const char *source = vso_option(rule, option);
	Node *expr;
	Node *condition;

	if (source == NULL)
		return makeBoolConst(true, false);
	expr = vso_parse_expression(rule, scope, source);
	if ((condition = cast(expr, BOOLOID, COERCION_IMPLICIT)) == NULL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("%s must be of type boolean, not %s", option, format_type_be(exprType(expr))),
			errhint("Write a condition, such as doc.amount > 0."));
	return condition;
}

static void
parse_message(VsoDefinition *rule, const VsoScope *scope)
{
	const char *message = vso_option(rule, "message");
	List *texts;
	List *sources;
	ListCell *cell;

	if (message == NULL)
		return;
	vso_message_split(message, &texts, &sources);
	foreach (cell, sources)
	{
		Node *expr = vso_parse_expression(rule, scope, lfirst(cell));

		append(rule, exprType(expr) == JSONBOID ? expr : cast(expr, TEXTOID, COERCION_EXPLICIT));
	}
}

/* Applications act on vso's classes, so a rule must not pose as a duplicate or a timeout. */
static void
check_class(const char *name)
{
	VsoFailure failure;

	if (name == NULL || !vso_failure_by_name(name, &failure))
		return;
	if (failure != VSO_RULE_VIOLATION && failure != VSO_NOT_FOUND && failure != VSO_UNAUTHORIZED &&
		failure != VSO_PRECONDITION_FAILED)
		ereport(ERROR, errcode(ERRCODE_RESERVED_NAME),
				errmsg("failure class \"%s\" has a meaning of its own", name),
				errhint("Choose another name, such as wrong_currency."));
}

static void
refuse_trust(const VsoDefinition *rule, const VsoScope *scope, VsoReads reads)
{
	VsoRuleKind kind = vso_rule_kind(rule);
	const char *waiver;

	if (kind == VSO_RULE_AUTHORIZE && reads.model && !reads.world)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("authorize rule \"%s\" reads only doc", rule->name),
				errdetail("The model writes the document, and so could authorize itself."),
				errhint("Test principal, ctx or a table, or make it a semantic rule."));
	if (kind == VSO_RULE_AUTHORIZE && reads.current_user)
		ereport(WARNING, errmsg("authorize rule \"%s\" reads current_user", rule->name),
				errdetail("In a rule that is the contract's owner, whoever calls."),
				errhint("Write principal for the caller."));
	if (kind == VSO_RULE_CONFIRM && (waiver = vso_inspect_waiver(rule, scope)) != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("the model can waive confirm rule \"%s\" by setting \"%s\" to true",
					   rule->name, waiver),
				errhint("Say only when approval is needed, as in doc.amount > 500. A person "
						"approves with vso.confirm."));
}

static void
parse_rule(VsoDefinition *rule, const VsoScope *scope)
{
	const char *for_each = vso_option(rule, "for_each");
	VsoValue retry = vso_property(vso_value(rule->options), "retry");
	VsoReads reads;

	check_class(vso_option(rule, "failure"));
	if (for_each != NULL && vso_scope_item(scope, rule) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the schema declares no array at \"%s\"", for_each),
				errhint("for_each is a JSON Pointer to an array, such as '/items'."));

	append(rule, parse_condition(rule, scope, "expr"));
	append(rule, parse_condition(rule, scope, "only_if"));
	reads = vso_inspect_reads(rule, (Node *) rule->body);
	rule->retry = vso_present(retry) ? retry.kind == VSO_JSON_TRUE
									 : !reads.world && vso_rule_kind(rule) != VSO_RULE_CONFIRM &&
										   vso_rule_kind(rule) != VSO_RULE_AUTHORIZE;
	parse_message(rule, scope);
	refuse_trust(rule, scope, reads);
}

/*
 * Casts a value to a column's type only in ways that cannot make it match another row.  A number
 * for an integer column stays a numeric, and is converted when it proves to be whole.
 */
static Node *
cast_for_column(Node *value, Node *column, const char *name)
{
	Oid type = getBaseType(exprType(column));
	Node *result = cast(value, type, COERCION_IMPLICIT);

	if (result == NULL && vso_is_integer_type(type))
		result = cast(value, NUMERICOID, COERCION_IMPLICIT);
	if (result == NULL &&
		(exprType(value) == TEXTOID ||
		 (exprType(value) != JSONBOID && TypeCategory(type) == TYPCATEGORY_STRING)))
		result = cast(value, type, COERCION_EXPLICIT);
	if (result == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" is of type %s, but its value is of type %s", name,
					   format_type_be(type), format_type_be(exprType(value))),
				errhint("Cast the value, or read it as text with ->>."));
	return result;
}

static void
parse_pair(VsoDefinition *resource, const VsoScope *scope, const char *name, const char *source)
{
	VsoParameter *row = linitial(resource->parameters);
	Node *column = vso_parse_column(vso_parse_parameter(resource, *row), name);

	append(resource, column);
	append(resource, cast_for_column(vso_parse_expression(resource, scope, source), column, name));
}

static void
parse_resource(VsoDefinition *resource, Oid relid, const VsoScope *scope)
{
	VsoValue key = vso_property(vso_value(resource->options), "key");
	const char *version_column = vso_option(resource, "version_column");
	Relation rel = relation_open(relid, AccessShareLock);
	VsoValue name;
	VsoValue source;

	if (!OidIsValid(rel->rd_rel->reltype))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table", RelationGetRelationName(rel)),
				errhint("Give a plain or partitioned table."));
	(void) vso_parse_parameter(
		resource, (VsoParameter){VSO_VAR_RESOURCE, resource->name, "", rel->rd_rel->reltype});
	relation_close(rel, NoLock);

	for (VsoCursor c = vso_members(key); vso_next_member(&c, &name, &source);)
		parse_pair(resource, scope, vso_cstring(name), vso_cstring(source));
	if (version_column != NULL)
		parse_pair(resource, scope, version_column, vso_option(resource, "expected"));
}

VsoDefinition *
vso_define(const VsoDefinition *draft, Oid relid, const VsoScope *scope)
{
	VsoDefinition *definition = palloc(sizeof(VsoDefinition));
	VsoIdentity caller;

	*definition = *draft;
	vso_sandbox_enter(definition->sandbox, &caller);
	if (definition->is_resource)
		parse_resource(definition, relid, scope);
	else
		parse_rule(definition, scope);
	vso_inspect_refuse_traps(definition);
	vso_rules_rehearse(definition, scope);
	vso_revert(&caller);
	return definition;
}
