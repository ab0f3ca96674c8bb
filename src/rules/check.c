/*
 * check.c
 *	  Running the rules of one kind.
 *
 * All of them run within one attempt of the shield.  An error ends the attempt and becomes a
 * finding, and another attempt goes on from the next element or rule.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/limits.h"
#include "rules/message.h"
#include "rules/run.h"

typedef struct Step
{
	VsoRuleRun *run;
	VsoRuleOutcome *outcome;
	VsoRuleKind kind;
	const List *rules;

	/* Where it has got to. */
	int position;
	const VsoRule *rule; /* NULL until the one at "position" has been started */
	bool rule_failed;
	VsoCursor items;
	int item_number;	 /* -1 outside for_each */
	VsoFinding *filling; /* whose message is being filled in */

	MemoryContext item_memory; /* made on first use */
} Step;

static const VsoFailure failures[VSO_NUM_RULE_KINDS] = {
	[VSO_RULE_AUTHORIZE] = VSO_UNAUTHORIZED,
	[VSO_RULE_SEMANTIC] = VSO_RULE_VIOLATION,
	[VSO_RULE_PRECONDITION] = VSO_PRECONDITION_FAILED,
	[VSO_RULE_CONFIRM] = VSO_CONFIRMATION_REQUIRED};

/* Whatever is said of a row that the caller may not use must also be true of a missing one. */
static bool
guards_a_row(const VsoRule *rule)
{
	return rule->kind == VSO_RULE_AUTHORIZE && rule->needs_row;
}

/* Does a finding point at the current element, and not at the whole array? */
static bool
names_element(const Step *step, const VsoRule *rule)
{
	return step->item_number >= 0 && !guards_a_row(rule);
}

static const char *
element_path(const Step *step, const VsoRule *rule)
{
	if (rule->for_each == NULL)
		return "";
	if (!names_element(step, rule))
		return rule->for_each;
	return psprintf("%s/%d", rule->for_each, step->item_number);
}

static VsoFinding
rule_finding(const Step *step, const VsoRule *rule, const char *message)
{
	const char *path = rule->path;

	if (rule->for_each != NULL)
		path =
			psprintf("%s%s", element_path(step, rule), names_element(step, rule) ? rule->path : "");
	return (VsoFinding){
		.path = path, .declared_path = path, .rule = rule->name, .message = message};
}

/* Reports that the current rule has raised an error or, if there is none, that it is broken. */
static VsoFinding *
report(Step *step, VsoRuleError error)
{
	MemoryContext previous = MemoryContextSwitchTo(step->run->frame.memory);
	const VsoRule *rule = step->rule;
	VsoRuleOutcome *outcome = step->outcome;
	VsoFinding finding = rule_finding(step, rule, rule->message);
	VsoFinding *reported;

	if (error.sqlstate != 0)
		vso_describe_error(&finding, "rule", error, element_path(step, rule));

	if (rule->is_warning)
	{
		reported = memcpy(palloc(sizeof(finding)), &finding, sizeof(finding));
		outcome->warnings = lappend(outcome->warnings, reported);
	}
	else if (error.sqlstate == 0)
		reported =
			vso_outcome_fail(outcome, failures[rule->kind], rule->own_class, rule->retry, finding);
	else
	{
		/* An approval must not stand in for a rule that could not run. */
		if (outcome->failure == VSO_CONFIRMATION_REQUIRED)
			*outcome = (VsoRuleOutcome){0};
		reported = vso_outcome_fail(outcome, VSO_RULE_ERROR, NULL, error.field != NULL, finding);
	}

	step->rule_failed = true;
	MemoryContextSwitchTo(previous);
	return reported;
}

/* Names all the authorize rules that read a row, if several do: which one failed tells too much. */
static bool
report_alike(Step *step)
{
	MemoryContext previous = MemoryContextSwitchTo(step->run->frame.memory);
	List *alike = NIL;
	ListCell *cell;

	foreach (cell, step->rules)
	{
		if (guards_a_row(lfirst(cell)))
			alike = lappend(alike, lfirst(cell));
	}
	if (list_length(alike) == 1)
		alike = NIL;
	foreach (cell, alike)
		vso_outcome_fail(
			step->outcome, VSO_UNAUTHORIZED, NULL, false,
			rule_finding(step, lfirst(cell), "not allowed by this rule or by another listed here"));

	MemoryContextSwitchTo(previous);
	return alike != NIL;
}

static void
report_broken(Step *step)
{
	const VsoRule *rule = step->rule;
	VsoFrame *frame = &step->run->frame;
	VsoFinding *finding;

	if (guards_a_row(rule) && report_alike(step))
		return;
	finding = report(step, (VsoRuleError){0});
	if (rule->placeholders == NIL)
		return;

	step->filling = finding;
	finding->message =
		MemoryContextStrdup(frame->memory, vso_message_fill(rule->texts, rule->placeholders, frame,
															&step->run->shield));
	step->filling = NULL;
}

static bool
lacks_row(const VsoRuleRun *run, const VsoExpr *expr)
{
	for (int i = 0; i < expr->ninputs; i++)
	{
		const VsoInput *input = expr->inputs[i];

		if (input->variable == VSO_VAR_RESOURCE && run->frame.rows[input->resource] == NULL &&
			!run->set->resources[input->resource].optional)
			return true;
	}
	return false;
}

/* NULL is neither, and so is whatever reads a row that is required and missing. */
static bool
evaluates_to(Step *step, VsoExpr *expr, bool wanted)
{
	VsoRuleRun *run = step->run;
	NullableDatum result;

	if (guards_a_row(step->rule) && lacks_row(run, expr))
	{
		vso_expr_read_inputs(expr, &run->frame); /* to fail on a field as it would with a row */
		return false;
	}
	result = vso_expr_evaluate(expr, &run->frame, &run->shield);
	return !result.isnull && DatumGetBool(result.value) == wanted;
}

static void
check_once(Step *step)
{
	const VsoRule *rule = step->rule;

	if (rule->only_if != NULL && evaluates_to(step, rule->only_if, false))
		return;
	if (!evaluates_to(step, rule->expr, rule->kind != VSO_RULE_CONFIRM))
		report_broken(step);
}

/* One refusal is enough, and each further one tells a stranger more. */
static bool
is_settled(const Step *step)
{
	return step->outcome->failure != VSO_OK && step->kind == VSO_RULE_AUTHORIZE;
}

/* Keeps a place in the report for each rule that is still to come. */
static bool
has_room(const Step *step)
{
	const List *findings = step->rule->is_warning ? step->outcome->warnings : step->outcome->errors;
	int to_come = list_length(step->rules) - step->position - 1;

	return !step->rule_failed || list_length(findings) + to_come < VSO_MAX_VIOLATIONS;
}

static void
check_items(Step *step)
{
	VsoFrame *frame = &step->run->frame;

	if (step->item_memory == NULL)
		step->item_memory =
			AllocSetContextCreate(frame->memory, "vso item", ALLOCSET_DEFAULT_SIZES);

	MemoryContextSwitchTo(step->item_memory);
	while (!is_settled(step) && has_room(step) && vso_next_element(&step->items, &frame->item))
	{
		CHECK_FOR_INTERRUPTS();
		step->item_number++;
		check_once(step);
		MemoryContextReset(step->item_memory);
	}
	MemoryContextSwitchTo(frame->memory);
}

static bool
keys_are_sound(const Step *step, const VsoExpr *expr)
{
	for (int i = 0; expr != NULL && i < expr->ninputs; i++)
	{
		if (expr->inputs[i]->variable == VSO_VAR_RESOURCE &&
			!vso_lookup_check(step->run, expr->inputs[i]->resource, step->outcome))
			return false;
	}
	return true;
}

static void
start_rule(Step *step, const VsoRule *rule)
{
	VsoValue array;

	step->rule = rule;
	step->rule_failed = false;
	step->items = (VsoCursor){0};
	step->item_number = -1;

	/* The other kinds come after vso_rules_check_found(). */
	if (rule->kind == VSO_RULE_AUTHORIZE &&
		!(keys_are_sound(step, rule->expr) && keys_are_sound(step, rule->only_if)))
		return;

	if (rule->for_each == NULL)
	{
		check_once(step);
		return;
	}

	array = vso_input_find(vso_value(step->run->frame.given.doc), rule->for_each_names);
	if (array.kind == VSO_JSON_ARRAY)
		step->items = vso_elements(array);
	else if (vso_present(array) && array.kind != VSO_JSON_NULL)
		report(step, (VsoRuleError){ERRCODE_SQL_JSON_ARRAY_NOT_FOUND});
}

static void
check_rest(void *arg)
{
	Step *step = arg;

	for (; step->position < list_length(step->rules) && !is_settled(step); step->position++)
	{
		if (step->rule == NULL)
			start_rule(step, list_nth(step->rules, step->position));
		if (step->rule->for_each != NULL)
			check_items(step);
		step->rule = NULL;
	}
}

static void
name_rule(void *arg)
{
	const Step *step = arg;

	if (step->rule != NULL)
		errcontext("vso rule \"%s\"", step->rule->name);
}

void
vso_rules_check(VsoRuleRun *run, VsoRuleKind kind, VsoRuleOutcome *outcome)
{
	Step step;
	ErrorContextCallback callback = {error_context_stack, name_rule, &step};
	VsoRuleError error;

	if (run->set->rules[kind] == NIL)
		return;

	step = (Step){run, outcome, kind, run->set->rules[kind]};
	error_context_stack = &callback;
	while ((error = vso_run_attempt(run, check_rest, &step)).sqlstate != 0)
	{
		if (step.filling == NULL)
			report(&step, error);
		step.filling = NULL;
	}
	error_context_stack = callback.previous;

	if (step.item_memory != NULL)
		MemoryContextDelete(step.item_memory);
}
