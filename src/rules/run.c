/*
 * run.c
 *	  Starting a run: working out each resource's key, then finding the rows in order.
 *
 * Keys are evaluated behind the shield and rows are locked outside it, since the end of a
 * subtransaction may release its locks.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/numeric.h"

#include "json/number.h"
#include "rules/run.h"

/* Where the evaluation of keys has got to, so that it can go on after an error. */
typedef struct Progress
{
	VsoRuleRun *run;
	int resource;
	int wanted;
} Progress;

VsoRuleError
vso_run_attempt(VsoRuleRun *run, void (*work)(void *arg), void *arg)
{
	VsoRuleError error = {vso_shield_attempt(&run->shield, work, arg)};

	error.field = run->frame.reading;
	run->frame.reading = NULL;
	return error;
}

/* False unless the number is whole and within the type's range. */
static bool
narrow_to_integer(Datum *value, Oid type)
{
	Numeric number = DatumGetNumeric(*value);
	int64 integer;

	if (numeric_is_nan(number) || numeric_is_inf(number) ||
		!vso_number_to_int64(vso_number(vso_numeric_value(number)), &integer))
		return false;

	switch (type)
	{
		case INT2OID:
			*value = Int16GetDatum((int16) integer);
			return integer == (int16) integer;
		case INT4OID:
			*value = Int32GetDatum((int32) integer);
			return integer == (int32) integer;
		default:
			*value = Int64GetDatum(integer);
			return true;
	}
}

static void
note_unmatchable(const Progress *progress)
{
	VsoLookup *lookup = &progress->run->lookups[progress->resource];

	if (progress->wanted < progress->run->set->resources[progress->resource].spec.nkeys)
		lookup->has_no_key = true;
	else
		lookup->has_no_version = true;
}

static void
evaluate_wanted(void *arg)
{
	Progress *at = arg;
	VsoRuleRun *run = at->run;

	for (; at->resource < run->set->nresources; at->resource++, at->wanted = 0)
	{
		const VsoResource *resource = &run->set->resources[at->resource];

		for (; at->wanted < resource->nwanted; at->wanted++)
		{
			const VsoWanted *wanted = &resource->wanted[at->wanted];
			NullableDatum value = vso_expr_evaluate(wanted->expr, &run->frame, &run->shield);

			if (value.isnull || (exprType(wanted->expr->tree) != wanted->type &&
								 !narrow_to_integer(&value.value, wanted->type)))
				note_unmatchable(at);
			run->lookups[at->resource].values[at->wanted] = value.value;
		}
	}
}

/* Text that spells no value of its column's type, such as an invented ID, just matches no row. */
static bool
is_misspelling(const VsoWanted *wanted, int sqlstate)
{
	return IsA(wanted->expr->tree, CoerceViaIO) &&
		   (sqlstate == ERRCODE_INVALID_TEXT_REPRESENTATION ||
			sqlstate == ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE ||
			sqlstate == ERRCODE_INVALID_DATETIME_FORMAT ||
			sqlstate == ERRCODE_DATETIME_FIELD_OVERFLOW);
}

static void
evaluate_lookups(VsoRuleRun *run)
{
	Progress at = {run};
	VsoRuleError error;

	while ((error = vso_run_attempt(run, evaluate_wanted, &at)).sqlstate != 0)
	{
		if (!is_misspelling(&run->set->resources[at.resource].wanted[at.wanted], error.sqlstate))
			run->lookups[at.resource].error = error;
		note_unmatchable(&at);
		at.wanted++;
	}
}

static int
compare_lookups(const void *a, const void *b, void *arg)
{
	const VsoLookup *first = *(VsoLookup *const *) a;
	const VsoLookup *second = *(VsoLookup *const *) b;
	const VsoResource *resources = arg;
	int order = vso_row_compare(resources[first->resource].source, first->values,
								resources[second->resource].source, second->values);

	/* The stronger lock first: two that share a row cannot both go on to have it alone. */
	return order != 0 ? order
					  : (int) vso_row_spec(resources[second->resource].source)->lock -
							(int) vso_row_spec(resources[first->resource].source)->lock;
}

static bool
is_as_expected(const VsoResource *resource, const VsoLookup *lookup, const VsoRow *row)
{
	int column = resource->spec.version_column - 1;
	int last = resource->spec.nkeys;

	if (resource->spec.version_column == InvalidAttrNumber)
		return true;
	return !lookup->has_no_version && !row->nulls[column] &&
		   DatumGetBool(FunctionCall2Coll(&resource->version_type->eq_opr_finfo,
										  resource->wanted[last].collation, row->values[column],
										  lookup->values[last]));
}

static void
fetch_rows(VsoRuleRun *run)
{
	VsoResource *resources = run->set->resources;
	VsoLookup **order = palloc(run->set->nresources * sizeof(VsoLookup *));
	int count = 0;

	for (int i = 0; i < run->set->nresources; i++)
	{
		if (!run->lookups[i].has_no_key)
			order[count++] = &run->lookups[i];
	}
	if (count > 1)
		qsort_arg(order, count, sizeof(VsoLookup *), compare_lookups, resources);

	for (int i = 0; i < count; i++)
	{
		const VsoResource *resource = &resources[order[i]->resource];
		VsoRow *row = vso_row_fetch(resource->source, order[i]->values, run->frame.given.lock);

		if (row == NULL)
			continue;
		row->as_expected = is_as_expected(resource, order[i], row);
		run->frame.rows[order[i]->resource] = row;
		run->rows = lappend(run->rows, row);
	}
}

VsoRuleRun *
vso_rules_begin(VsoRuleSet *set, const VsoRuleArguments *given)
{
	int ninputs = list_length(set->inputs);
	VsoRuleRun *run = palloc0(sizeof(VsoRuleRun) + offsetof(ParamListInfoData, params) +
							  ninputs * sizeof(ParamExternData));

	run->set = set;
	run->shield.latest = given->lock;
	run->frame.given = *given;
	run->frame.memory = CurrentMemoryContext;
	run->frame.values = (ParamListInfo) (run + 1);
	run->frame.values->numParams = ninputs;
	if (set->nresources == 0)
		return run;

	run->frame.rows = palloc0(set->nresources * sizeof(VsoRow *));
	run->lookups = palloc(set->nresources * sizeof(VsoLookup));
	for (int i = 0; i < set->nresources; i++)
		run->lookups[i] = (VsoLookup){i, palloc(set->resources[i].nwanted * sizeof(Datum))};
	evaluate_lookups(run);
	fetch_rows(run);
	return run;
}

List *
vso_rules_rows(const VsoRuleRun *run)
{
	return run->rows;
}

VsoFinding *
vso_outcome_fail(VsoRuleOutcome *outcome, VsoFailure failure, const char *own_class, bool retry,
				 VsoFinding finding)
{
	VsoFinding *copy = palloc(sizeof(VsoFinding));

	if (outcome->failure == VSO_OK)
	{
		outcome->failure = failure;
		outcome->own_class = own_class;
		outcome->retry = true;
	}
	outcome->retry &= retry;
	*copy = finding;
	outcome->errors = lappend(outcome->errors, copy);
	return copy;
}

void
vso_describe_error(VsoFinding *finding, const char *noun, VsoRuleError error, const char *element)
{
	if (error.field == NULL)
	{
		finding->message = psprintf("%s \"%s\" could not be evaluated (SQLSTATE %s)", noun,
									finding->rule, unpack_sql_state(error.sqlstate));
		return;
	}
	finding->path = finding->declared_path = psprintf(
		"%s%s", error.field->variable == VSO_VAR_ITEM ? element : "", error.field->pointer);
	finding->message = psprintf("must be %s", vso_input_expectation(error.field));
}

static VsoFinding
resource_finding(const VsoResource *resource, const char *message)
{
	return (VsoFinding){.path = resource->path,
						.declared_path = resource->path,
						.rule = resource->spec.name,
						.message = message};
}

bool
vso_lookup_check(const VsoRuleRun *run, int number, VsoRuleOutcome *outcome)
{
	const VsoResource *resource = &run->set->resources[number];
	VsoRuleError error = run->lookups[number].error;
	VsoFinding finding;

	if (error.sqlstate == 0)
		return true;
	finding = resource_finding(resource, NULL);
	vso_describe_error(&finding, "resource", error, "");
	vso_outcome_fail(outcome, VSO_RULE_ERROR, NULL, error.field != NULL, finding);
	return false;
}

void
vso_rules_check_found(VsoRuleRun *run, VsoRuleOutcome *outcome)
{
	for (int i = 0; i < run->set->nresources; i++)
	{
		const VsoResource *resource = &run->set->resources[i];

		if (vso_lookup_check(run, i, outcome) && run->frame.rows[i] == NULL && !resource->optional)
			vso_outcome_fail(outcome, VSO_NOT_FOUND, NULL, true,
							 resource_finding(resource, psprintf("resource \"%s\" was not found",
																 resource->spec.name)));
	}
}
