/*
 * parse.c
 *	  Parsing the expressions of a rule or resource.
 *
 * The server's parser does the work.  A hook sees each name after the parser has looked for a
 * column of that name, so that it can refuse one that would mean both.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/utf8.h"
#include "json/pointer.h"
#include "rules/parse.h"
#include "rules/row.h"

/* Field names in one hint. */
#define MAX_LISTED_NAMES 20

typedef struct Parse
{
	VsoDefinition *definition;
	const VsoScope *scope;
} Parse;

Node *
vso_make_parameter(int number, Oid type)
{
	Param *param = makeNode(Param);

	param->paramkind = PARAM_EXTERN;
	param->paramid = number;
	param->paramtype = type;
	param->paramtypmod = -1;
	param->paramcollid = get_typcollation(type);
	param->location = -1;
	return (Node *) param;
}

Node *
vso_make_column(Node *row, const Var *column)
{
	FieldSelect *select = makeNode(FieldSelect);

	select->arg = (Expr *) row;
	select->fieldnum = column->varattno;
	select->resulttype = column->vartype;
	select->resulttypmod = column->vartypmod;
	select->resultcollid = column->varcollid;
	return (Node *) select;
}

Node *
vso_parse_parameter(VsoDefinition *definition, VsoParameter parameter)
{
	ListCell *cell;

	foreach (cell, definition->parameters)
	{
		const VsoParameter *known = lfirst(cell);

		if (strcmp(known->name, parameter.name) == 0 &&
			strcmp(known->pointer, parameter.pointer) == 0)
			return vso_make_parameter(foreach_current_index(cell) + 1, parameter.type);
	}

	if (list_length(definition->parameters) == FUNC_MAX_ARGS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_ARGUMENTS),
				errmsg("a %s can read at most %d fields and variables",
					   vso_definition_noun(definition), FUNC_MAX_ARGS),
				errhint("Split it, or pass doc to a function."));
	definition->parameters =
		lappend(definition->parameters,
				memcpy(palloc(sizeof(VsoParameter)), &parameter, sizeof(VsoParameter)));
	return vso_make_parameter(list_length(definition->parameters), parameter.type);
}

Node *
vso_parse_column(Node *row, const char *name)
{
	Oid relid = get_typ_typrelid(exprType(row));
	Var column = {.varattno = strlen(name) < NAMEDATALEN ? get_attnum(relid, name) : 0};

	if (column.varattno <= 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("column \"%s\" of relation \"%s\" does not exist", name, get_rel_name(relid)),
			column.varattno < 0
				? errhint("A resource has no system columns.")
				: errhint(
					  "Give the name in its exact case: in double quotes in an expression, and without them in key and version_column."));
	vso_row_require_stored(relid, column.varattno);
	get_atttypetypmodcoll(relid, column.varattno, &column.vartype, &column.vartypmod,
						  &column.varcollid);
	return vso_make_column(row, &column);
}

/* Was one part of a dotted name written just so, before the parser folded it to lower case? */
static bool
is_written_as(const char *at, int part, const char *name)
{
	size_t length = strlen(name);

	for (bool quoted = false; part > 0 && *at != '\0'; at++)
	{
		quoted ^= *at == '"';
		part -= !quoted && *at == '.';
	}
	at += strspn(at, " \t\r\n\"");
	return strncmp(at, name, length) == 0 && !isalnum((unsigned char) at[length]);
}

static char *
list_names(List *names)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, names)
	{
		if (foreach_current_index(cell) == MAX_LISTED_NAMES)
			return psprintf("%s and more", list.data);
		appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "", (char *) lfirst(cell));
	}
	return list.data;
}

/* Which of "names" one part of a dotted name means, though the parser folded it; or NULL. */
static const char *
match_name(ParseState *pstate, const ColumnRef *ref, int part, List *names)
{
	const char *given = strVal(list_nth(ref->fields, part));
	List *candidates = NIL;
	ListCell *cell;

	foreach (cell, names)
	{
		char *name = lfirst(cell);
		char *cut = pstrdup(name);

		truncate_identifier(cut, strlen(cut), false);
		if (strcmp(cut, given) != 0 &&
			strcmp(downcase_truncate_identifier(name, strlen(name), false), given) != 0)
			continue;
		if (is_written_as(pstate->p_sourcetext + ref->location, part, name))
			return name;
		candidates = lappend(candidates, name);
	}

	if (list_length(candidates) > 1)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("%s is ambiguous", NameListToString(list_copy_head(ref->fields, part + 1))),
				errhint("Write it as it is declared: %s.", list_names(candidates)),
				parser_errposition(pstate, ref->location));
	return candidates != NIL ? linitial(candidates) : NULL;
}

static const char *
resolve_property(ParseState *pstate, const ColumnRef *ref, int part, const VsoField *parent)
{
	List *names = vso_field_names(parent);
	const char *name = match_name(pstate, ref, part, names);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the schema declares no field \"%s\" in %s",
					   strVal(list_nth(ref->fields, part)),
					   NameListToString(list_copy_head(ref->fields, part))),
				names != NIL ? errhint("Its fields are: %s.", list_names(names))
							 : errhint("Read undeclared properties with -> or ->>."),
				parser_errposition(pstate, ref->location));
	return name;
}

static const char *
match_resource(ParseState *pstate, const ColumnRef *ref)
{
	Parse *parse = pstate->p_ref_hook_state;
	List *names = NIL;
	ListCell *cell;

	foreach (cell, parse->scope->resources)
		names = lappend(names, unconstify(char *, ((VsoDefinition *) lfirst(cell))->name));
	return match_name(pstate, ref, 0, names);
}

static Node *
resolve_field(ParseState *pstate, const ColumnRef *ref, VsoParameter parameter)
{
	Parse *parse = pstate->p_ref_hook_state;
	const VsoField *field = vso_scope_field(parse->scope, parse->definition, &parameter);

	for (int part = 1; part < list_length(ref->fields); part++)
	{
		const char *name = resolve_property(pstate, ref, part, field);

		field = vso_field_property(field, name);
		parameter.pointer = vso_pointer_child(parameter.pointer, name);
	}
	parameter.type = vso_parameter_type(&parameter, field);
	return vso_parse_parameter(parse->definition, parameter);
}

static void
refuse_parts_beyond(ParseState *pstate, const ColumnRef *ref, int parts, const char *hint)
{
	if (list_length(ref->fields) > parts)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("%s has no typed fields", NameListToString(list_copy_head(ref->fields, parts))),
			errhint("%s", hint), parser_errposition(pstate, ref->location));
}

static Node *
resolve_resource(ParseState *pstate, const ColumnRef *ref, VsoParameter parameter)
{
	Parse *parse = pstate->p_ref_hook_state;
	Node *row;
	Oid relid;

	if (parse->definition->is_resource)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
			errmsg("a resource's key and expected version cannot read a resource"),
			errdetail("All keys are worked out first, so that rows are locked in a fixed order."),
			errhint("Use doc, ctx, principal or a subquery."),
			parser_errposition(pstate, ref->location));
	refuse_parts_beyond(pstate, ref, 2,
						"Read a jsonb column with -> or ->>, and a composite one in parentheses.");

	parameter.type = vso_resource_type(
		list_nth(parse->scope->resources, vso_scope_resource(parse->scope, parameter.name)));
	row = vso_parse_parameter(parse->definition, parameter);
	if (list_length(ref->fields) > 1)
		return vso_parse_column(row, strVal(lsecond(ref->fields)));

	relid = get_typ_typrelid(parameter.type);
	for (AttrNumber column = 1; get_attname(relid, column, true) != NULL; column++)
		vso_row_require_stored(relid, column);
	return row;
}

static Node *
resolve_name(ParseState *pstate, ColumnRef *ref, Node *column)
{
	Parse *parse = pstate->p_ref_hook_state;
	VsoParameter parameter = {.pointer = ""};

	if (!IsA(linitial(ref->fields), String))
		return NULL;
	parameter.name = strVal(linitial(ref->fields));
	parameter.variable = vso_variable(parameter.name);

	if (parameter.variable == VSO_VAR_RESOURCE &&
		(parameter.name = match_resource(pstate, ref)) == NULL)
	{
		if (column == NULL && pstate->parentParseState == NULL)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("\"%s\" is neither a variable nor a resource",
					   strVal(linitial(ref->fields))),
				errhint(
					"The variables are doc, item, ctx and principal. Write a field as doc.name and text in single quotes, and add a resource before the rules that read it."),
				parser_errposition(pstate, ref->location));
		return NULL;
	}
	if (parameter.variable == VSO_VAR_ITEM && vso_option(parse->definition, "for_each") == NULL)
	{
		if (column == NULL && pstate->parentParseState == NULL)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("only a rule with for_each has an item"),
				parse->definition->is_resource
					? errhint(
						  "A resource is one row. Look up each element in a rule, with for_each and a subquery.")
					: errhint("Name the array, as in for_each => '/items'."),
				parser_errposition(pstate, ref->location));
		return NULL;
	}

	if (column != NULL)
		ereport(
			ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
			errmsg("\"%s\" is both a variable and a column", NameListToString(ref->fields)),
			errhint(
				"For the column, put its table's alias before it. For the variable, give the table another alias or its columns other names, as in FROM t AS x(a, b)."),
			parser_errposition(pstate, ref->location));
	if (IsA(llast(ref->fields), A_Star))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("cannot expand %s", NameListToString(ref->fields)),
				errhint("Leave out the \".*\"."), parser_errposition(pstate, ref->location));

	switch (parameter.variable)
	{
		case VSO_VAR_CTX:
			refuse_parts_beyond(pstate, ref, 1, "It is jsonb: write ctx->>'name'.");
			parameter.type = JSONBOID;
			return vso_parse_parameter(parse->definition, parameter);
		case VSO_VAR_PRINCIPAL:
			refuse_parts_beyond(pstate, ref, 1, "It is text.");
			parameter.type = TEXTOID;
			return vso_parse_parameter(parse->definition, parameter);
		case VSO_VAR_RESOURCE:
			return resolve_resource(pstate, ref, parameter);
		default:
			return resolve_field(pstate, ref, parameter);
	}
}

/* Makes an error point into the expression, not into the statement that passed it. */
static void
point_into_source(void *source)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(source);
	}
}

/* This parser mode takes all that may follow SELECT. */
static Node *
sole_expression(const char *source)
{
	List *statements = raw_parser(source, RAW_PARSE_PLPGSQL_EXPR);
	SelectStmt *select = castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
	SelectStmt *bare = makeNode(SelectStmt);

	bare->targetList = select->targetList;
	if (list_length(select->targetList) != 1 || !equal(select, bare) ||
		linitial_node(ResTarget, select->targetList)->name != NULL)
		ereport(
			ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("\"%s\" is not one SQL expression", source),
			errhint("Join conditions with AND, and put a query in parentheses or in EXISTS ()."));
	return linitial_node(ResTarget, select->targetList)->val;
}

Node *
vso_parse_expression(VsoDefinition *definition, const VsoScope *scope, const char *written)
{
	const char *source = vso_skip_bom(written);
	ErrorContextCallback callback = {error_context_stack, point_into_source, (void *) source};
	ParseState *pstate = make_parsestate(NULL);
	Parse parse = {definition, scope};
	Node *expr;

	pstate->p_sourcetext = source;
	pstate->p_post_columnref_hook = resolve_name;
	pstate->p_ref_hook_state = &parse;

	error_context_stack = &callback;
	expr = transformExpr(pstate, sole_expression(source), EXPR_KIND_SELECT_TARGET);
	error_context_stack = callback.previous;

	if (pstate->p_hasAggs || pstate->p_hasWindowFuncs || pstate->p_hasTargetSRFs)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("aggregate, window and set-returning functions need a subquery"),
				errhint("Write (SELECT sum((i->>'price')::numeric) FROM "
						"jsonb_array_elements(doc.items) i), or use for_each."));
	free_parsestate(pstate);
	return expr;
}
