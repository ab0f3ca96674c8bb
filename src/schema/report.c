/*
 * report.c
 *	  Finds out where and why a document failed.
 *
 * A report judges nothing itself.  It follows the steps that the evaluator says fail, down to the
 * ones that have no failing step within them, and message.c puts those into words.
 */
#include "postgres.h"

#include "nodes/value.h"

#include "base/limits.h"
#include "json/pointer.h"
#include "schema/report.h"

/* How many equally likely branches of a union are described. */
#define MAX_ALTERNATIVES 4

/* After weighing so many subschemas, a report no longer looks for the branch that was meant. */
#define MAX_WEIGHED 1000000

typedef struct Reporter
{
	VsoRun *run;
	const VsoNode *root;
	List *findings;
	int room;	   /* for more findings */
	bool sampling; /* it only wants the first finding of one alternative */
} Reporter;

static void report_step(Reporter *reporter, const VsoStep *step, VsoPlace *place);

static bool
is_done(const Reporter *reporter)
{
	return reporter->room == 0 || reporter->run->limit != NULL;
}

static VsoPlace *
studied(const Reporter *reporter, VsoPlace *place)
{
	vso_place_study(place, reporter->root, reporter->run);
	return place;
}

/* With no keyword, the finding takes the one that holds the node, as for the schema false. */
static void
add_finding(Reporter *reporter, VsoPlace *place, const VsoNode *node, const char *keyword,
			const char *message)
{
	VsoFinding *finding;
	ListCell *cell;

	if (is_done(reporter))
		return;
	finding = palloc(sizeof(VsoFinding));
	*finding = (VsoFinding){studied(reporter, place)->path, place->declared_path, keyword,
							.schema_path = vso_node_path(node), .message = message};
	if (keyword != NULL)
		finding->schema_path = vso_pointer_child(finding->schema_path, keyword);
	else
		finding->keyword = node->keyword != NULL ? node->keyword : "false";

	/* Several subschemas may say the same.  That takes up room too, so that the walk is bounded. */
	reporter->room--;
	foreach (cell, reporter->findings)
	{
		const VsoFinding *earlier = lfirst(cell);

		if (strcmp(earlier->path, finding->path) == 0 && strcmp(earlier->message, message) == 0)
			return;
	}
	reporter->findings = lappend(reporter->findings, finding);
}

static void
report_node(Reporter *reporter, const VsoNode *node, VsoPlace *place)
{
	if (node != NULL)
		report_step(reporter, vso_plan_of(reporter->run->schema, node)->steps[place->value.kind],
					place);
}

static void
report_items(Reporter *reporter, const VsoNode *node, VsoPlace *place)
{
	VsoCursor cursor = vso_elements(place->value);
	VsoValue item;

	for (int i = 0; !is_done(reporter) && vso_next_element(&cursor, &item); i++)
		report_node(reporter, vso_node_item(node, i), &(VsoPlace){place, VSO_ABSENT, i, item});
}

static void
report_missing(Reporter *reporter, const VsoNode *node, VsoPlace *place)
{
	VsoValue name;

	for (VsoCursor c = vso_elements(node->required);
		 !is_done(reporter) && vso_next_element(&c, &name);)
	{
		VsoPlace missing = {place, name};

		/* A list of dependent names has no keyword within it. */
		if (!vso_present(vso_member(place->value, name)))
			add_finding(reporter, &missing, node,
						node->source.kind == VSO_JSON_ARRAY ? NULL : "required",
						vso_explain_missing(studied(reporter, &missing), node, NIL));
	}
}

static void
report_members(Reporter *reporter, const VsoNode *node, VsoPlace *place)
{
	VsoValue name;
	VsoValue member;

	report_missing(reporter, node, place);
	for (VsoCursor c = vso_members(place->value);
		 !is_done(reporter) && vso_next_member(&c, &name, &member);)
	{
		VsoPlace child = {place, name, 0, member};
		const VsoNode *declared = vso_properties_find(&node->properties, name);
		bool additional = declared == NULL;

		report_node(reporter, declared, &child);
		for (int i = 0; i < node->pattern_properties.count; i++)
		{
			const VsoProperty *pattern = &node->pattern_properties.items[i];

			if (!vso_pattern_matches(reporter->run, pattern->node, pattern->regex, name))
				continue;
			additional = false;
			report_node(reporter, pattern->node, &child);
		}
		if (additional)
			report_node(reporter, node->additional_properties, &child);
	}
}

static void
report_unevaluated(Reporter *reporter, const VsoStep *step, VsoPlace *place)
{
	bool *evaluated = palloc0(place->value.len);
	VsoCursor cursor = vso_children(place->value);
	VsoValue name;
	VsoValue child;

	vso_mark_evaluated(reporter->run, step->node, place->value, evaluated);
	for (int i = 0; !is_done(reporter) && vso_next_child(&cursor, place->value, &name, &child); i++)
	{
		if (!evaluated[i])
			report_step(reporter, step->plan->steps[child.kind],
						&(VsoPlace){place, name, i, child});
	}
	pfree(evaluated);
}

/* The first finding that a node gives at a place, or NULL. */
static VsoFinding *
sample(const Reporter *reporter, const VsoNode *node, VsoPlace *place)
{
	Reporter sampler = {reporter->run, reporter->root, NIL, 1, true};

	report_node(&sampler, node, place);
	return sampler.findings != NIL ? linitial(sampler.findings) : NULL;
}

static void
report_names(Reporter *reporter, const VsoNode *node, VsoPlace *place)
{
	VsoValue name;
	VsoValue member;

	for (VsoCursor c = vso_members(place->value);
		 !is_done(reporter) && vso_next_member(&c, &name, &member);)
	{
		/* The name stands in for the value.  It is quoted once, and not again in the reason. */
		VsoPlace as_value = {.value = name, .path = "", .sensitive = true};
		VsoFinding *reason = sample(reporter, node->property_names, &as_value);
		VsoPlace child = {place, name, 0, member};

		if (reason != NULL)
			add_finding(reporter, &child, node, "propertyNames",
						vso_explain_name(studied(reporter, &child), reason->message));
	}
}

/* The values that the branches allow, if each does no more than list some. */
static List *
listed_values(const Reporter *reporter, List *branches, VsoKind kind)
{
	List *values = NIL;
	ListCell *cell;

	foreach (cell, branches)
	{
		const VsoStep *step = vso_plan_of(reporter->run->schema, lfirst(cell))->steps[kind];

		if (step->op == VSO_OP_ALL)
			step = step->list.steps.items[0];
		if (step->op != VSO_OP_CONST && step->op != VSO_OP_ENUM)
			return NIL;
		values = list_concat(values, vso_listed_values(step->node, step->op));
	}
	return values;
}

/* What each branch asks of the value itself; NULL if one is about something deeper. */
static char *
describe_alternatives(const Reporter *reporter, List *branches, VsoPlace *place)
{
	List *told = NIL;
	StringInfoData message;

	initStringInfo(&message);
	for (int i = 0; i < Min(list_length(branches), MAX_ALTERNATIVES); i++)
	{
		const VsoFinding *first = sample(reporter, list_nth(branches, i), place);

		if (first == NULL || (strcmp(first->path, place->path) != 0 &&
							  (strcmp(first->keyword, "required") != 0 ||
							   strchr(first->path + strlen(place->path) + 1, '/') != NULL)))
			return NULL;
		if (list_member(told, makeString(unconstify(char *, first->message))))
			continue;
		told = lappend(told, makeString(unconstify(char *, first->message)));
		appendStringInfo(&message, "%s(%d) %s",
						 i == 0 ? "fits none of the alternatives; mend any one: " : "; ",
						 list_length(told), first->message);
	}
	if (list_length(branches) > MAX_ALTERNATIVES)
		appendStringInfoString(&message, "; ...");
	return list_length(told) > 1 ? message.data : NULL;
}

/* Says so if a oneOf fails for fitting too many branches. */
static bool
report_overlap(Reporter *reporter, const VsoNode *node, VsoPlace *place)
{
	int first = -1;

	for (int i = 0; i < node->one_of.count; i++)
	{
		if (!vso_node_holds(node->one_of.items[i], place->value, reporter->run))
			continue;
		if (first >= 0)
		{
			add_finding(
				reporter, place, node, "oneOf",
				psprintf(
					"must fit exactly one alternative, but fits both %d and %d (counted from 0)",
					first, i));
			return true;
		}
		first = i;
	}
	return false;
}

static void
report_union(Reporter *reporter, const VsoStep *step, VsoPlace *place)
{
	const char *keyword = step->op == VSO_OP_ANY_OF ? "anyOf" : "oneOf";
	const char *message = NULL;
	List *values = NIL;
	List *branches;

	if ((step->op == VSO_OP_ONE_OF && report_overlap(reporter, step->node, place)) ||
		is_done(reporter))
		return;

	reporter->run->weighed += step->node->fan_out;
	if (reporter->run->weighed > MAX_WEIGHED)
	{
		add_finding(reporter, place, step->node, keyword, "fits none of the alternatives");
		return;
	}

	branches = vso_intended_branches(step, place->value, reporter->run, &values);
	if (branches == NIL)
	{
		VsoPlace tag = {place, step->list.tag, 0, vso_member(place->value, step->list.tag)};

		studied(reporter, &tag);
		add_finding(reporter, &tag, step->node, keyword,
					vso_present(tag.value) ? vso_explain_values(values, &tag)
										   : vso_explain_missing(&tag, step->node, values));
		return;
	}

	if (list_length(branches) > 1 &&
		(values = listed_values(reporter, branches, place->value.kind)) != NIL)
		message = vso_explain_values(values, studied(reporter, place));
	else if (list_length(branches) > 1 && !reporter->sampling)
		message = describe_alternatives(reporter, branches, studied(reporter, place));

	if (message != NULL)
		add_finding(reporter, place, step->node, keyword, message);
	else
		report_node(reporter, linitial(branches), place);
}

static void
report_leaf(Reporter *reporter, const VsoStep *step, VsoPlace *place)
{
	const char *keyword = NULL;
	const char *message;

	studied(reporter, place);
	if (step->node->source.kind == VSO_JSON_FALSE)
		message = vso_explain_unwanted(place, step->node);
	else
		message = vso_explain_step(step, place, reporter->run, &keyword);
	add_finding(reporter, place, step->node, keyword, message);
}

static void
report_step(Reporter *reporter, const VsoStep *step, VsoPlace *place)
{
	VsoRun *run = reporter->run;

	if (is_done(reporter) || vso_step_holds(step, place->value, run) ||
		!vso_run_refuel(run, step->node))
		return;

	switch (vso_step_rejects_all(step) ? VSO_OP_TYPE : step->op)
	{
		case VSO_OP_ALL:
			for (int i = 0; i < step->list.steps.count; i++)
				report_step(reporter, step->list.steps.items[i], place);
			break;
		case VSO_OP_ITEMS:
			report_items(reporter, step->node, place);
			break;
		case VSO_OP_MEMBERS:
			if (step->members.parts == NIL)
				report_members(reporter, step->node, place);
			for (int i = 0; i < list_length(step->members.parts); i++)
				report_step(reporter, list_nth(step->members.parts, i), place);
			break;
		case VSO_OP_NAMES:
			report_names(reporter, step->node, place);
			break;
		case VSO_OP_UNEVALUATED:
			report_unevaluated(reporter, step, place);
			break;
		case VSO_OP_ANY_OF:
		case VSO_OP_ONE_OF:
			report_union(reporter, step, place);
			break;
		case VSO_OP_DEPENDENT:
			report_step(reporter, step->branch.then, place);
			break;
		case VSO_OP_IF:
			report_step(reporter,
						vso_step_holds(step->branch.test, place->value, run)
							? step->branch.then
							: step->branch.otherwise,
						place);
			break;
		default:
			report_leaf(reporter, step, place);
	}
}

/* The findings for a value that fails.  There is none only if the run hits a limit first. */
List *
vso_report(VsoRun *run, const VsoNode *node, VsoValue value)
{
	Reporter reporter = {run, node, NIL, VSO_MAX_VIOLATIONS};

	run->weighed = 0;
	report_node(&reporter, node, &(VsoPlace){.value = value});
	if (reporter.findings == NIL && run->limit == NULL)
		elog(ERROR, "a document failed its schema for no reason that a report can find");
	return reporter.findings;
}
