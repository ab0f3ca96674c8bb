/*
 * diff_union.c
 *	  Comparing the alternatives that two shapes have for one type.
 *
 * Cases are paired by likeness, so that edits read as their author made them.  Soundness does not
 * depend on the pairing: every case is either compared with one of the other side, or reported.
 */
#include "postgres.h"

#include "json/quote.h"
#include "schema/diff.h"

typedef struct Alternatives
{
	VsoDiff *diff;
	uint8 type;
	List *all[2];
	List *unpaired[2];
} Alternatives;

/* The cases are of different sides, in either order. */
static List *
compare_cases(const Alternatives *alternatives, VsoCase *a, VsoCase *b, bool strict)
{
	VsoDiff *diff = alternatives->diff;
	VsoCase *cases[2];
	List *edits = NIL;

	if (!vso_diff_spend(diff, 32 + list_length(a->nodes) + list_length(b->nodes)))
		return NIL;
	cases[a->side] = a;
	cases[b->side] = b;
	if (alternatives->type == VSO_TYPE_NUMBER)
		vso_diff_numbers(cases, &edits);
	else if (alternatives->type == VSO_TYPE_STRING)
		vso_diff_strings(diff, cases, &edits);
	else if (alternatives->type == VSO_TYPE_ARRAY)
		vso_diff_arrays(diff, cases, strict, &edits);
	else
		vso_diff_objects(diff, cases, strict, &edits);
	vso_diff_logic(diff, cases, alternatives->type, &edits);
	return edits;
}

static bool
overlap(const Alternatives *alternatives, const VsoCase *a, const VsoCase *b)
{
	return alternatives->diff->budget >= 0 &&
		   !vso_cases_disjoint(alternatives->diff, a, b, alternatives->type);
}

/* Takes out the cases that have not changed.  They are mostly in order, which keeps this linear. */
static void
pair_equivalent(Alternatives *alternatives)
{
	ListCell *before;
	ListCell *after;

	foreach (before, alternatives->unpaired[VSO_BEFORE])
	{
		foreach (after, alternatives->unpaired[VSO_AFTER])
		{
			if (overlap(alternatives, lfirst(before), lfirst(after)) &&
				!compare_cases(alternatives, lfirst(before), lfirst(after), true))
			{
				List **unpaired = alternatives->unpaired;

				unpaired[VSO_AFTER] = foreach_delete_current(unpaired[VSO_AFTER], after);
				unpaired[VSO_BEFORE] = foreach_delete_current(unpaired[VSO_BEFORE], before);
				break;
			}
		}
	}
}

static VsoCase *
closest_unpaired(const Alternatives *alternatives, VsoCase *before)
{
	VsoCase *closest = NULL;
	int fewest = PG_INT32_MAX;
	ListCell *cell;

	foreach (cell, alternatives->unpaired[VSO_AFTER])
	{
		int count;

		if (!overlap(alternatives, before, lfirst(cell)))
			continue;
		count = list_length(compare_cases(alternatives, before, lfirst(cell), true));
		if (count < fewest)
		{
			fewest = count;
			closest = lfirst(cell);
		}
	}
	return closest;
}

static bool
breaks_alike(VsoDiff *diff, const List *edits, const VsoEdit *wanted, int side)
{
	ListCell *cell;

	vso_diff_spend(diff, list_length(edits));
	foreach (cell, edits)
	{
		const VsoEdit *edit = lfirst(cell);

		if (edit->verdicts[side] == VSO_BREAKING && strcmp(edit->path, wanted->path) == 0 &&
			strcmp(edit->change, wanted->change) == 0)
			return true;
	}
	return false;
}

/*
 * What a case's partner rejects, another alternative may accept.  If one accepts the whole case,
 * the edits do no harm.  Else an edit is sure to break only if it does so in each that overlaps.
 */
static void
consider_others(const Alternatives *alternatives, VsoCase *own, const VsoCase *partner, List *edits)
{
	int side = own->side;
	ListCell *other;
	ListCell *cell;

	foreach (other, alternatives->all[!side])
	{
		List *instead;
		bool accepted;

		if (vso_edits_verdict(edits, side) == VSO_COMPATIBLE)
			return;
		if (lfirst(other) == partner || !overlap(alternatives, own, lfirst(other)))
			continue;

		instead = compare_cases(alternatives, own, lfirst(other), true);
		accepted = vso_edits_verdict(instead, side) == VSO_COMPATIBLE;
		foreach (cell, edits)
		{
			VsoEdit *edit = lfirst(cell);

			if (accepted)
				edit->verdicts[side] = VSO_COMPATIBLE;
			else if (edit->verdicts[side] == VSO_BREAKING && alternatives->diff->budget >= 0 &&
					 !breaks_alike(alternatives->diff, instead, edit, side))
				edit->verdicts[side] = VSO_UNKNOWN;
		}
	}
}

/* Names a case by a property that has a fixed value, if it has one. */
static const char *
describe(const VsoCase *one)
{
	ListCell *cell;

	foreach (cell, one->nodes)
	{
		const VsoProperties *properties = &((VsoNode *) lfirst(cell))->properties;

		for (int i = 0; i < properties->count; i++)
		{
			const VsoNode *node = properties->items[i].node;
			VsoValue tag =
				node->enumeration.len == 1 ? vso_element(node->enumeration, 0) : node->constant;

			if (vso_present(tag))
				return psprintf("alternative with %s: %s", vso_quote(properties->items[i].name),
								vso_quote(tag));
		}
	}
	return "alternative";
}

static List *
report_unpaired(const Alternatives *alternatives, VsoCase *own)
{
	VsoCompatibility verdicts[2] = {VSO_COMPATIBLE, VSO_COMPATIBLE};
	List *edits = NIL;

	verdicts[own->side] = VSO_BREAKING;
	vso_edit_note(&edits, verdicts, "%s %s", describe(own),
				  own->side == VSO_BEFORE ? "removed" : "added");
	consider_others(alternatives, own, NULL, edits);
	return vso_edits_verdict(edits, own->side) == VSO_COMPATIBLE ? NIL : edits;
}

List *
vso_diff_alternatives(VsoDiff *diff, List *cases[2], uint8 type, bool strict)
{
	Alternatives alternatives = {
		diff, type, {cases[0], cases[1]}, {list_copy(cases[0]), list_copy(cases[1])}};
	List **unpaired = alternatives.unpaired;
	List *edits = NIL;
	bool one_each;
	ListCell *cell;

	if (list_length(cases[VSO_BEFORE]) > 1 || list_length(cases[VSO_AFTER]) > 1)
		pair_equivalent(&alternatives);
	one_each = list_length(unpaired[VSO_BEFORE]) == 1 && list_length(unpaired[VSO_AFTER]) == 1;

	foreach (cell, unpaired[VSO_BEFORE])
	{
		VsoCase *before = lfirst(cell);
		VsoCase *after =
			one_each ? linitial(unpaired[VSO_AFTER]) : closest_unpaired(&alternatives, before);
		List *found;

		if (after)
		{
			unpaired[VSO_AFTER] = list_delete_ptr(unpaired[VSO_AFTER], after);
			found = compare_cases(&alternatives, before, after, strict);
			consider_others(&alternatives, before, after, found);
			consider_others(&alternatives, after, before, found);
		}
		else
			found = report_unpaired(&alternatives, before);
		edits = list_concat(edits, found);
	}
	foreach (cell, unpaired[VSO_AFTER])
		edits = list_concat(edits, report_unpaired(&alternatives, lfirst(cell)));
	return edits;
}
