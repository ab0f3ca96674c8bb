/*
 * lint.c
 *	  vso.lint(), and what its checks share.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "json/parse.h"
#include "provider/lint.h"
#include "schema/cache.h"

PG_FUNCTION_INFO_V1(vso_sql_lint_text);
PG_FUNCTION_INFO_V1(vso_sql_lint_jsonb);

void
vso_lint_begin(VsoLint *lint, const VsoSchema *schema)
{
	lint->schema = schema;
	lint->required = palloc0(sizeof(bool) * vso_schema_node_count(schema));
	for (int id = 0; id < vso_schema_node_count(schema); id++)
	{
		const VsoNode *node = vso_schema_node(schema, id);
		VsoValue name;

		CHECK_FOR_INTERRUPTS();
		for (VsoCursor c = vso_elements(node->required); vso_next_element(&c, &name);)
		{
			const VsoNode *property = vso_properties_find(&node->properties, name);

			if (property != NULL)
				lint->required[property->id] = true;
		}
	}
}

void
vso_lint_add_at(VsoLint *lint, VsoLintFinding finding)
{
	VsoLintFinding *copy = palloc(sizeof(VsoLintFinding));

	CHECK_FOR_INTERRUPTS();
	*copy = finding;
	lint->findings = lappend(lint->findings, copy);
}

void
vso_lint_add(VsoLint *lint, const VsoNode *node, const char *keyword, bool error,
			 const char *message)
{
	vso_lint_add_at(lint, (VsoLintFinding){vso_node_path(node), keyword, error, message});
}

void
vso_lint_support(VsoLint *lint, const VsoNode *node, const char *keyword, VsoSupport support,
				 const char *what, const char *remedy)
{
	static const char *const verbs[] = {[VSO_IGNORED] = "accepts but does not enforce",
										[VSO_DISPUTED] = "may refuse",
										[VSO_REFUSED] = "refuses"};

	if (support != VSO_SUPPORTED)
		vso_lint_add(lint, node, keyword, support == VSO_REFUSED,
					 psprintf("%s %s %s%s%s", lint->profile->provider, verbs[support], what,
							  remedy != NULL ? "; " : "", remedy != NULL ? remedy : ""));
}

bool
vso_lint_is_impossible(VsoLint *lint, const VsoNode *node)
{
	const VsoUse *use;

	if (lint->forms == NULL)
		lint->forms = vso_forms_create(lint->schema, NULL);
	use = vso_form_of(lint->forms, node);
	return use != NULL && use->form->types == 0;
}

bool
vso_lint_allows_null(const VsoLint *lint, const VsoNode *node)
{
	return vso_node_check(lint->schema, node, (VsoValue){.kind = VSO_JSON_NULL}) == VSO_OK;
}

bool
vso_lint_is_object(const VsoNode *node)
{
	if (node->types == VSO_TYPE_ANY)
		return node->properties.count > 0;
	return (node->types & VSO_TYPE_OBJECT) != 0;
}

/* Errors first, then by place. */
static int
compare_findings(const ListCell *a, const ListCell *b)
{
	const VsoLintFinding *first = lfirst(a);
	const VsoLintFinding *second = lfirst(b);
	int order = second->error - first->error;

	CHECK_FOR_INTERRUPTS();
	if (order == 0)
		order = strcmp(first->path, second->path);
	return order != 0 ? order : strcmp(first->message, second->message);
}

static void
check_schema(VsoLint *lint, const Jsonb *source, VsoValue refs)
{
	VsoSchemaOptions options = {.formats = true, .resolve = vso_find_in_refs, .resolve_arg = &refs};
	VsoSchemaFault fault;
	const VsoSchema *schema = vso_schema_compile(source, &options, &fault);

	if (schema == NULL)
	{
		const char *last = strrchr(fault.path, '/');
		bool named = last != NULL && vso_keyword_types(vso_string_of(last + 1)) != 0;

		vso_lint_add_at(lint,
						(VsoLintFinding){fault.path, named ? last + 1 : NULL, true, fault.message});
		return;
	}
	vso_lint_begin(lint, schema);
	if (lint->profile != NULL)
		vso_lint_subset(lint);
	vso_lint_advice(lint);
}

/* vso.lint(schema, provider, refs), for a schema that has been parsed or has failed to be. */
static Datum
return_findings(FunctionCallInfo fcinfo, VsoParsed parsed)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	VsoLint lint = {0};

	InitMaterializedSRF(fcinfo, 0);
	if (!PG_ARGISNULL(1))
		lint.profile = vso_profile_get(TextDatumGetCString(PG_GETARG_DATUM(1)));
	if (parsed.doc == NULL)
		vso_lint_add_at(&lint, (VsoLintFinding){"", NULL, true, parsed.message});
	else
		check_schema(&lint, parsed.doc,
					 PG_ARGISNULL(2) ? VSO_ABSENT : vso_value(PG_GETARG_JSONB_P(2)));

	list_sort(lint.findings, compare_findings);
	for (int i = 0; i < list_length(lint.findings); i++)
	{
		const ListCell *cell = list_nth_cell(lint.findings, i);
		const VsoLintFinding *finding = lfirst(cell);
		Datum values[] = {CStringGetTextDatum(finding->path),
						  CStringGetTextDatum(finding->keyword != NULL ? finding->keyword : ""),
						  CStringGetTextDatum(finding->error ? "error" : "warning"),
						  CStringGetTextDatum(finding->message)};
		bool nulls[lengthof(values)] = {[1] = finding->keyword == NULL};

		/* A subschema has a node for each dynamic scope in which it is reached. */
		if (i == 0 || compare_findings(cell - 1, cell) != 0)
			tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

static const VsoParsed no_schema = {.message = "the schema is null"};

Datum
vso_sql_lint_text(PG_FUNCTION_ARGS)
{
	const text *source;
	VsoParsed parsed;

	if (PG_ARGISNULL(0))
		return return_findings(fcinfo, no_schema);
	source = PG_GETARG_TEXT_PP(0);
	parsed = vso_parse(VARDATA_ANY(source), VARSIZE_ANY_EXHDR(source));
	if (parsed.fenced)
		parsed = (VsoParsed){.message = "the schema is inside a Markdown code fence"};
	return return_findings(fcinfo, parsed);
}

Datum
vso_sql_lint_jsonb(PG_FUNCTION_ARGS)
{
	return return_findings(fcinfo,
						   PG_ARGISNULL(0) ? no_schema : (VsoParsed){.doc = PG_GETARG_JSONB_P(0)});
}
