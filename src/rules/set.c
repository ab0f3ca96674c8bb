/*
 * set.c
 *	  The rules and resources of one version, bound to its schema and to each other.
 *
 * A body comes from the catalog and can be trusted.  The options come from a table that
 * pg_write_all_data can change, so nothing here takes a type or a count from them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "rules/inspect.h"
#include "rules/message.h"
#include "rules/set.h"

bool
vso_rules_guard_execution(const VsoRuleSet *set)
{
	for (int i = 0; i < set->nresources; i++)
	{
		if (set->resources[i].spec.version_column != InvalidAttrNumber)
			return true;
	}
	return set->rules[VSO_RULE_AUTHORIZE] != NIL || set->rules[VSO_RULE_PRECONDITION] != NIL ||
		   set->rules[VSO_RULE_CONFIRM] != NIL;
}

const char *
vso_rules_condition(const VsoRuleSet *set, const char *rule)
{
	ListCell *cell;

	foreach (cell, set->definitions)
	{
		const VsoDefinition *definition = lfirst(cell);
		const char *only_if;
		const char *for_each;
		char *text;

		if (definition->is_resource || strcmp(definition->name, rule) != 0)
			continue;
		text = vso_option(definition, "expr");
		if ((only_if = vso_option(definition, "only_if")) != NULL)
			text = psprintf("%s, only if %s", text, only_if);
		if ((for_each = vso_option(definition, "for_each")) != NULL)
			text = psprintf("%s, for each of %s", text, for_each);
		return text;
	}
	elog(ERROR, "there is no rule \"%s\"", rule);
}

/* The position of an option's value among "names", which end with NULL. */
static int
choice(const VsoDefinition *definition, const char *option, const char *const *names)
{
	const char *value = vso_option(definition, option);

	for (int i = 0; value != NULL && names[i] != NULL; i++)
	{
		if (strcmp(value, names[i]) == 0)
			return i;
	}
	elog(ERROR, "the stored %s of \"%s\" is invalid", option, definition->name);
}

VsoRuleKind
vso_rule_kind(const VsoDefinition *rule)
{
	return choice(rule, "kind",
				  (const char *const[]){"authorize", "semantic", "precondition", "confirm", NULL});
}

static const char *
key_path(const VsoResource *resource)
{
	const char *path = NULL;

	for (int key = 0; key < resource->spec.nkeys; key++)
	{
		const VsoExpr *expr = resource->wanted[key].expr;

		for (int i = 0; i < expr->ninputs; i++)
		{
			if (expr->inputs[i]->variable != VSO_VAR_DOC)
				continue;
			if (path != NULL)
				return "";
			path = expr->inputs[i]->pointer;
		}
	}
	return path != NULL ? path : "";
}

static void
bind_resource(VsoRuleSet *set, VsoResource *resource, const VsoDefinition *definition,
			  const VsoScope *scope)
{
	VsoRowSpec *spec = &resource->spec;

	resource->nwanted = list_length(definition->body) / 2;
	resource->wanted = palloc(resource->nwanted * sizeof(VsoWanted));
	resource->optional = vso_option_is_true(definition, "optional");
	*spec = (VsoRowSpec){
		.name = definition->name,
		.relid = get_typ_typrelid(vso_resource_type(definition)),
		.sandbox = definition->sandbox,
		.nkeys = resource->nwanted - (vso_option(definition, "version_column") != NULL),
		.key_columns = palloc(resource->nwanted * sizeof(AttrNumber)),
		.advance = vso_option_is_true(definition, "advance"),
		.lock = choice(definition, "lock", (const char *const[]){"none", "share", "update", NULL})};

	for (int i = 0; i < resource->nwanted; i++)
	{
		FieldSelect *column = list_nth_node(FieldSelect, definition->body, 2 * i);

		spec->key_columns[i] = column->fieldnum;
		resource->wanted[i] = (VsoWanted){
			vso_expr_create(list_nth(definition->body, 2 * i + 1), definition, scope, &set->inputs),
			getBaseType(column->resulttype), column->resultcollid};
	}
	resource->path = key_path(resource);
	if (spec->nkeys == resource->nwanted)
		return;

	spec->version_column = spec->key_columns[spec->nkeys];
	resource->version_type =
		lookup_type_cache(resource->wanted[spec->nkeys].type, TYPECACHE_EQ_OPR_FINFO);
	if (!OidIsValid(resource->version_type->eq_opr))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("the version of resource \"%s\" is of type %s, which has no equality",
					   spec->name, format_type_be(resource->version_type->type_id)),
				errhint("Use an integer, a timestamp, a UUID or a text."));
}

static bool
needs_row(const VsoRuleSet *set, const VsoExpr *expr)
{
	for (int i = 0; expr != NULL && i < expr->ninputs; i++)
	{
		const VsoInput *input = expr->inputs[i];

		if (input->variable == VSO_VAR_RESOURCE && !set->resources[input->resource].optional)
			return true;
	}
	return false;
}

/* A model that is told the current version can claim it without having seen the row. */
static bool
must_be_hidden(const VsoRuleSet *set, const VsoExpr *expr)
{
	for (int i = 0; i < expr->ninputs; i++)
	{
		const VsoInput *input = expr->inputs[i];
		AttrNumber version = input->variable == VSO_VAR_RESOURCE
								 ? set->resources[input->resource].spec.version_column
								 : InvalidAttrNumber;

		if (input->sensitive || (version != InvalidAttrNumber &&
								 (input->column == version || input->column == InvalidAttrNumber)))
			return true;
	}
	return false;
}

/* Only a rule about the document alone is spelt out: another may tell of limits and tables. */
static const char *
default_message(const VsoRule *rule, const VsoDefinition *definition)
{
	if (rule->kind == VSO_RULE_CONFIRM)
		return psprintf("rule \"%s\" asks for a person's approval", rule->name);
	if (rule->kind == VSO_RULE_AUTHORIZE)
		return psprintf("not allowed by rule \"%s\"", rule->name);
	if (rule->retry && !vso_inspect_reads(definition, linitial(definition->body)).world)
		return psprintf("must satisfy %s", vso_option(definition, "expr"));
	return psprintf("breaks rule \"%s\"", rule->name);
}

static void
bind_message(VsoRuleSet *set, VsoRule *rule, const VsoDefinition *definition, const VsoScope *scope)
{
	const char *message = vso_option(definition, "message");
	List *sources;
	ListCell *cell;

	rule->message = default_message(rule, definition);
	if (message == NULL)
		return;

	vso_message_split(message, &rule->texts, &sources);
	if (list_length(sources) != list_length(definition->body) - VSO_BODY_PLACEHOLDERS)
		elog(ERROR, "the stored message of \"%s\" is invalid", rule->name);
	if (sources == NIL)
		rule->message = linitial(rule->texts);
	for_each_from (cell, definition->body, VSO_BODY_PLACEHOLDERS)
	{
		VsoExpr *expr = vso_expr_create(lfirst(cell), definition, scope, &set->inputs);

		rule->placeholders = lappend(rule->placeholders, must_be_hidden(set, expr) ? NULL : expr);
	}
}

static VsoRule *
bind_rule(VsoRuleSet *set, const VsoDefinition *definition, const VsoScope *scope)
{
	Node *only_if = list_nth(definition->body, VSO_BODY_ONLY_IF);
	VsoRule *rule = palloc(sizeof(VsoRule));

	*rule = (VsoRule){.name = definition->name,
					  .kind = vso_rule_kind(definition),
					  .is_warning = choice(definition, "severity",
										   (const char *const[]){"error", "warning", NULL}),
					  .retry = definition->retry,
					  .own_class = vso_option(definition, "failure"),
					  .path = vso_option(definition, "path"),
					  .for_each = vso_option(definition, "for_each")};
	if (rule->path == NULL)
		rule->path = "";
	if (rule->for_each != NULL)
		rule->for_each_names = vso_input_names(rule->for_each);

	rule->expr =
		vso_expr_create(list_nth(definition->body, VSO_BODY_EXPR), definition, scope, &set->inputs);
	if (!equal(only_if, makeBoolConst(true, false)))
		rule->only_if = vso_expr_create(only_if, definition, scope, &set->inputs);
	rule->needs_row = needs_row(set, rule->expr) || needs_row(set, rule->only_if);
	bind_message(set, rule, definition, scope);
	return rule;
}

static Bitmapset *
add_all_columns(Bitmapset *columns, Oid relid)
{
	Relation rel = relation_open(relid, AccessShareLock);

	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		if (!TupleDescAttr(RelationGetDescr(rel), i)->attisdropped)
			columns = bms_add_member(columns, i + 1);
	}
	relation_close(rel, NoLock);
	return columns;
}

static void
open_source(VsoRuleSet *set, int number)
{
	VsoRowSpec *spec = &set->resources[number].spec;
	ListCell *cell;

	foreach (cell, set->inputs)
	{
		const VsoInput *input = lfirst(cell);

		if (input->variable != VSO_VAR_RESOURCE || input->resource != number)
			continue;
		spec->read_columns = input->column == InvalidAttrNumber
								 ? add_all_columns(spec->read_columns, spec->relid)
								 : bms_add_member(spec->read_columns, input->column);
	}
	set->resources[number].source = vso_row_source_create(spec);
}

/* Lets equal sandboxes be one, so that the shield stays as it is from one rule to the next. */
static void
share_sandboxes(List *definitions)
{
	const VsoSandbox *last = NULL;
	ListCell *cell;

	foreach (cell, definitions)
	{
		VsoDefinition *definition = lfirst(cell);

		if (last != NULL && vso_sandbox_equal(last, definition->sandbox))
			definition->sandbox = last;
		last = definition->sandbox;
	}
}

static VsoRuleSet *
bind_resources(const VsoScope *scope)
{
	VsoRuleSet *set = palloc0(sizeof(VsoRuleSet));

	set->nresources = list_length(scope->resources);
	set->resources = palloc0(set->nresources * sizeof(VsoResource));
	for (int i = 0; i < set->nresources; i++)
		bind_resource(set, &set->resources[i], list_nth(scope->resources, i), scope);
	return set;
}

VsoRuleSet *
vso_rules_bind(List *rules, const VsoScope *scope)
{
	List *definitions = list_concat_copy(scope->resources, rules);
	VsoRuleSet *set;
	ListCell *cell;

	share_sandboxes(definitions);
	set = bind_resources(scope);
	set->definitions = definitions;

	foreach (cell, rules)
	{
		VsoRule *rule = bind_rule(set, lfirst(cell), scope);

		set->rules[rule->kind] = lappend(set->rules[rule->kind], rule);
	}
	for (int i = 0; i < set->nresources; i++)
		open_source(set, i);
	return set;
}

/* A resource's key need not fit the version yet for a rule to read its columns. */
static void
check_readable(const VsoInput *input, const VsoScope *scope, Oid owner)
{
	const VsoDefinition *resource = list_nth(scope->resources, input->resource);
	Oid relid = get_typ_typrelid(vso_resource_type(resource));

	if (pg_class_aclcheck(relid, owner, ACL_SELECT) != ACLCHECK_OK &&
		(input->column == InvalidAttrNumber
			 ? pg_attribute_aclcheck_all(relid, owner, ACL_SELECT, ACLMASK_ALL)
			 : pg_attribute_aclcheck(relid, input->column, owner, ACL_SELECT)) != ACLCHECK_OK)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for table %s", get_rel_name(relid)),
			errhint(
				"Rules run as the contract's owner. Grant role \"%s\" SELECT on the columns that they read.",
				GetUserNameFromId(owner, false)));
}

void
vso_rules_rehearse(VsoDefinition *definition, const VsoScope *scope)
{
	List *inputs = NIL;
	ListCell *cell;

	if (definition->is_resource)
	{
		VsoScope alone = {scope->doc, list_make1(definition)};
		VsoRuleSet *set = vso_rules_bind(NIL, &alone);

		for (int i = 0; i < set->resources->nwanted; i++)
			vso_expr_rehearse(set->resources->wanted[i].expr);
		return;
	}

	foreach (cell, definition->body)
		vso_expr_rehearse(vso_expr_create(lfirst(cell), definition, scope, &inputs));
	foreach (cell, inputs)
	{
		const VsoInput *input = lfirst(cell);

		if (input->variable == VSO_VAR_RESOURCE)
			check_readable(input, scope, definition->sandbox->owner);
	}
}
