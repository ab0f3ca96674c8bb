/*
 * diff_scalar.c
 *	  Comparing what two cases ask of numbers and of strings.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "json/equal.h"
#include "json/number.h"
#include "json/quote.h"
#include "schema/diff.h"

/* Strings that are tried against a changed pattern are no longer than this. */
#define MAX_SAMPLE_LENGTH 64

/* A range of more numbers than this is taken to hold some that an "enum" does not. */
#define MAX_NUMBERS_LISTED 1000

/* The way that a bound faces: the sign of a comparison with a looser one. */
#define LOWER 1
#define UPPER (-1)

typedef struct Bound
{
	VsoValue value; /* absent if there is none */
	bool exclusive;
} Bound;

static const char *
describe_edit(const char *what, const char *before, const char *after)
{
	if (before && after)
		return psprintf("%s changed from %s to %s", what, before, after);
	return psprintf("%s %s %s", what, before ? before : after, before ? "removed" : "added");
}

static const char *
join(const char *list, VsoValue value)
{
	if (list && strlen(list) > 2 * VSO_QUOTE_BYTES)
		return list;
	return list ? psprintf("%s and %s", list, vso_quote(value)) : vso_quote(value);
}

void
vso_range_narrow(VsoRange *range, VsoRange by)
{
	range->min = Max(range->min, by.min);
	range->max = Min(range->max, by.max);
}

static void
note_count(const char *end, const char *unit, uint32 before, uint32 after, uint32 none,
		   const VsoCompatibility verdicts[2], List **edits)
{
	if (verdicts[VSO_BEFORE] != VSO_COMPATIBLE || verdicts[VSO_AFTER] != VSO_COMPATIBLE)
		vso_edit_add(edits, verdicts,
					 describe_edit(psprintf("%s%s", end, unit),
								   before == none ? NULL : psprintf("%u", before),
								   after == none ? NULL : psprintf("%u", after)));
}

/*
 * "stated" is what the keywords ask, and "actual" what other keywords leave of that.  "unit"
 * completes the keywords' names: "Length", "Items" or "Properties".
 */
void
vso_diff_range(const VsoRange stated[2], const VsoRange actual[2], const char *unit, List **edits)
{
	VsoCompatibility at_min[2];
	VsoCompatibility at_max[2];

	for (int side = 0; side < 2; side++)
	{
		at_min[side] = vso_breaks_if(actual[side].min < stated[!side].min);
		at_max[side] = vso_breaks_if(actual[side].max > stated[!side].max);
	}
	note_count("min", unit, stated[VSO_BEFORE].min, stated[VSO_AFTER].min, 0, at_min, edits);
	note_count("max", unit, stated[VSO_BEFORE].max, stated[VSO_AFTER].max, VSO_UNBOUNDED, at_max,
			   edits);
}

/* Does whatever is within the first bound lie within the second? */
static bool
bound_implies(Bound a, Bound b, int facing)
{
	int order;

	if (!vso_present(a.value) || !vso_present(b.value))
		return !vso_present(b.value);
	order = facing * vso_number_compare(vso_number(a.value), vso_number(b.value));
	return order > 0 || (order == 0 && (a.exclusive || !b.exclusive));
}

static Bound
tightest_bound(const VsoCase *one, int facing)
{
	Bound tightest = {0};
	ListCell *cell;

	foreach (cell, one->nodes)
	{
		const VsoNode *node = lfirst(cell);
		Bound bounds[] = {
			{facing == LOWER ? node->minimum : node->maximum, false},
			{facing == LOWER ? node->exclusive_minimum : node->exclusive_maximum, true}};

		for (int i = 0; i < lengthof(bounds); i++)
		{
			if (!bound_implies(tightest, bounds[i], facing))
				tightest = bounds[i];
		}
	}
	return tightest;
}

/* Does every number of the first case lie below every number of the second? */
bool
vso_case_is_below(const VsoCase *low, const VsoCase *high)
{
	Bound top = tightest_bound(low, UPPER);
	Bound bottom = tightest_bound(high, LOWER);

	return vso_present(top.value) &&
		   bound_implies(bottom, (Bound){top.value, !top.exclusive}, LOWER);
}

/* Something that all the case's numbers are multiples of; absent if there is nothing. */
static VsoValue
step_of(const VsoCase *one)
{
	bool integral = !(one->types & VSO_TYPE_FRACTION);
	ListCell *cell;

	foreach (cell, one->nodes)
	{
		VsoValue divisor = ((VsoNode *) lfirst(cell))->multiple_of;

		if (vso_present(divisor) && (!integral || vso_number_is_integer(vso_number(divisor))))
			return divisor;
	}
	return integral ? vso_numeric_value(int64_to_numeric(1)) : VSO_ABSENT;
}

static VsoValue
calculate(PGFunction operator, VsoValue a, VsoValue b)
{
	return vso_numeric_value(DatumGetNumeric(
		DirectFunctionCall2(operator, NumericGetDatum(vso_value_unpack(a).val.numeric),
							NumericGetDatum(vso_value_unpack(b).val.numeric))));
}

/* Moves a bound in to the first multiple of the step: above 0 in cents is at least 0.01. */
static Bound
round_inward(Bound bound, VsoValue step, int facing)
{
	VsoValue remainder;
	VsoValue multiple;
	int sign;

	if (!vso_present(bound.value) || !vso_present(step))
		return bound;
	remainder = calculate(numeric_mod, bound.value, step);
	multiple = calculate(numeric_sub, bound.value, remainder);
	sign = vso_number(remainder).sign;
	if (sign == facing || (sign == 0 && bound.exclusive))
		multiple = calculate(facing == LOWER ? numeric_add : numeric_sub, multiple, step);
	return (Bound){multiple, false};
}

/* Lists the numbers within the bounds and steps of some cases; false if there are too many. */
bool
vso_cases_numbers(VsoDiff *diff, const List *cases, List **numbers)
{
	int tried = 0;
	ListCell *cell;

	foreach (cell, cases)
	{
		const VsoCase *one = lfirst(cell);
		VsoValue step = step_of(one);
		Bound next = round_inward(tightest_bound(one, LOWER), step, LOWER);
		Bound last = tightest_bound(one, UPPER);

		if (!vso_present(step) || !vso_present(next.value) || !vso_present(last.value))
			return false;
		for (; bound_implies(next, last, UPPER);
			 next.value = calculate(numeric_add, next.value, step))
		{
			vso_diff_spend(diff, 4 + vso_number(next.value).ndigits);
			if (++tried > MAX_NUMBERS_LISTED)
				return false;
			*numbers = vso_append_value(diff, *numbers, next.value);
		}
	}
	return true;
}

static void
compare_bounds(VsoCase *cases[2], int facing, List **edits)
{
	Bound bounds[2] = {tightest_bound(cases[0], facing), tightest_bound(cases[1], facing)};
	VsoCompatibility verdicts[2];
	const char *shown[2] = {NULL, NULL};

	for (int side = 0; side < 2; side++)
		verdicts[side] =
			vso_breaks_if(!bound_implies(bounds[side], bounds[!side], facing) &&
						  !bound_implies(round_inward(bounds[side], step_of(cases[side]), facing),
										 bounds[!side], facing));
	if (verdicts[VSO_BEFORE] == VSO_COMPATIBLE && verdicts[VSO_AFTER] == VSO_COMPATIBLE)
		return;

	for (int side = 0; side < 2; side++)
	{
		if (vso_present(bounds[side].value))
			shown[side] = psprintf("%s%s", vso_quote(bounds[side].value),
								   bounds[side].exclusive ? " (exclusive)" : "");
	}
	vso_edit_add(edits, verdicts,
				 describe_edit(facing == LOWER ? "minimum" : "maximum", shown[0], shown[1]));
}

static bool
all_multiples_of(const VsoCase *one, VsoValue divisor)
{
	ListCell *cell;

	foreach (cell, one->nodes)
	{
		VsoValue own = ((VsoNode *) lfirst(cell))->multiple_of;

		if (vso_present(own) && vso_is_multiple(own, divisor))
			return true;
	}
	return !(one->types & VSO_TYPE_FRACTION) &&
		   vso_is_multiple(vso_numeric_value(int64_to_numeric(1)), divisor);
}

static void
compare_divisors(VsoCase *cases[2], List **edits)
{
	VsoCompatibility verdicts[2] = {VSO_COMPATIBLE, VSO_COMPATIBLE};
	const char *shown[2] = {NULL, NULL};
	ListCell *cell;

	for (int side = 0; side < 2; side++)
	{
		foreach (cell, cases[side]->nodes)
		{
			VsoValue divisor = ((VsoNode *) lfirst(cell))->multiple_of;

			if (!vso_present(divisor))
				continue;
			shown[side] = join(shown[side], divisor);
			if (!all_multiples_of(cases[!side], divisor))
				verdicts[!side] = VSO_BREAKING;
		}
	}
	if (shown[0] || shown[1])
		vso_edit_note(edits, verdicts, "%s", describe_edit("multipleOf", shown[0], shown[1]));
}

static bool
counts_scale(const VsoCase *one)
{
	ListCell *cell;

	foreach (cell, one->nodes)
	{
		if (vso_node_counts_scale(lfirst(cell)))
			return true;
	}
	return false;
}

void
vso_diff_numbers(VsoCase *cases[2], List **edits)
{
	uint8 types[2] = {cases[0]->types & VSO_TYPE_NUMBER, cases[1]->types & VSO_TYPE_NUMBER};
	VsoCompatibility verdicts[2];

	for (int side = 0; side < 2; side++)
		verdicts[side] =
			vso_breaks_if(types[!side] == VSO_TYPE_INTEGER &&
						  !all_multiples_of(cases[side], vso_numeric_value(int64_to_numeric(1))));
	if (types[0] != types[1])
		vso_edit_note(edits, verdicts, "type changed from %s to %s", vso_types_describe(types[0]),
					  vso_types_describe(types[1]));

	for (int side = 0; side < 2; side++)
		verdicts[side] = vso_breaks_if(verdicts[side] == VSO_COMPATIBLE &&
									   counts_scale(cases[!side]) && !counts_scale(cases[side]));
	vso_edit_note(edits, verdicts, "integers written like 1.0 %s allowed",
				  counts_scale(cases[VSO_BEFORE]) ? "now" : "no longer");

	compare_bounds(cases, LOWER, edits);
	compare_bounds(cases, UPPER, edits);
	compare_divisors(cases, edits);
}

static VsoRange
length_of(const VsoCase *one)
{
	VsoRange length = {0, VSO_UNBOUNDED};
	ListCell *cell;

	foreach (cell, one->nodes)
		vso_range_narrow(&length, ((VsoNode *) lfirst(cell))->length);
	return length;
}

/* A node's pattern, or the name of its format if that is asserted. */
static VsoValue
grammar_of(const VsoNode *node, bool format)
{
	if (format)
		return node->format ? node->format_name : VSO_ABSENT;
	return node->pattern;
}

static bool
has_grammar(const VsoCase *one, const VsoNode *wanted, bool format)
{
	ListCell *cell;

	foreach (cell, one->nodes)
	{
		const VsoNode *node = lfirst(cell);

		if (format ? node->format == wanted->format : vso_equal(node->pattern, wanted->pattern))
			return true;
	}
	return false;
}

static bool
refutes(VsoDiff *diff, const char *sample, const VsoCase *one, const VsoNode *other, bool format)
{
	int len = strlen(sample);

	if (!vso_nodes_accept(diff, one->side, one->nodes, vso_string(sample, len)))
		return false;
	return format ? !other->format->check(sample, len)
				  : vso_regex_match(other->regex, sample, len) == VSO_MATCH_NO;
}

/* Grammars are not compared, but a few strings are tried that may tell them apart. */
static bool
has_counterexample(VsoDiff *diff, const VsoCase *one, const VsoNode *other, bool format)
{
	uint32 shortest = length_of(one).min;
	char sample[MAX_SAMPLE_LENGTH + 1];
	ListCell *cell;

	foreach (cell, one->nodes)
	{
		const VsoFormat *own = ((VsoNode *) lfirst(cell))->format;

		if (own && refutes(diff, own->example, one, other, format))
			return true;
	}
	for (uint32 len = shortest; len <= Min(shortest + 16, MAX_SAMPLE_LENGTH); len++)
	{
		for (const char *filler = "aA1 "; *filler; filler++)
		{
			memset(sample, *filler, len);
			sample[len] = '\0';
			if (refutes(diff, sample, one, other, format))
				return true;
		}
	}
	return false;
}

static void
compare_grammars(VsoDiff *diff, VsoCase *cases[2], bool format, List **edits)
{
	VsoCompatibility verdicts[2] = {VSO_COMPATIBLE, VSO_COMPATIBLE};
	const char *shown[2] = {NULL, NULL};
	ListCell *cell;

	for (int side = 0; side < 2; side++)
	{
		foreach (cell, cases[side]->nodes)
		{
			const VsoNode *node = lfirst(cell);

			if (!vso_present(grammar_of(node, format)))
				continue;
			vso_diff_spend(diff, list_length(cases[!side]->nodes));
			if (has_grammar(cases[!side], node, format))
				continue;
			shown[side] = join(shown[side], grammar_of(node, format));
			if (verdicts[!side] != VSO_BREAKING)
				verdicts[!side] = has_counterexample(diff, cases[!side], node, format)
									  ? VSO_BREAKING
									  : VSO_UNKNOWN;
		}
	}
	if (shown[0] || shown[1])
		vso_edit_add(edits, verdicts,
					 describe_edit(format ? "format" : "pattern", shown[0], shown[1]));
}

void
vso_diff_strings(VsoDiff *diff, VsoCase *cases[2], List **edits)
{
	VsoRange lengths[2] = {length_of(cases[0]), length_of(cases[1])};

	vso_diff_range(lengths, lengths, "Length", edits);
	compare_grammars(diff, cases, false, edits);
	compare_grammars(diff, cases, true, edits);
}
