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

	vso_diff_spend(diff, 32 + list_length(a->nodes) + list_length(b->nodes));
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
	return !vso_cases_disjoint(alternatives->diff, a, b, alternatives->type);
}

/* Takes out the cases that have not changed.  They are mostly in order, which keeps this linear. */
static void
pair_equivalent(Alternatives *alternatives)
{
	List **unpaired = alternatives->unpaired;
	ListCell *before;
	ListCell *after;

	foreach (before, unpaired[VSO_BEFORE])
	{
		foreach (after, unpaired[VSO_AFTER])
		{
			if (overlap(alternatives, lfirst(before), lfirst(after)) &&
				vso_cases_distance(alternatives->diff,
								   (VsoCase *[]){lfirst(before), lfirst(after)}) == 0 &&
				!compare_cases(alternatives, lfirst(before), lfirst(after), true))
			{
				unpaired[VSO_AFTER] = foreach_delete_current(unpaired[VSO_AFTER], after);
				unpaired[VSO_BEFORE] = foreach_delete_current(unpaired[VSO_BEFORE], before);
				break;
			}
		}
	}
}

static VsoCase *
closest_unpaired(const Alternatives *alternatives, VsoCase *before, double farthest)
{
	VsoCase *closest = NULL;
	ListCell *cell;

	foreach (cell, alternatives->unpaired[VSO_AFTER])
	{
		double distance;

		if (!overlap(alternatives, before, lfirst(cell)))
			continue;
		distance = vso_cases_distance(alternatives->diff, (VsoCase *[]){before, lfirst(cell)});
		if (distance == 0)
			return lfirst(cell);
		if (distance < farthest)
		{
			farthest = distance;
			closest = lfirst(cell);
		}
	}
	return closest;
}

/* Is neither pointer within the other? */
static bool
are_apart(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return (*a || (*b && *b != '/')) && (*b || (*a && *a != '/'));
}

/*
 * "faults" are edits that one value can break together.  Can it break one of "edits" as well?  It
 * can if that reads like one of them, or lies apart from them all, and so joins them.
 */
static bool
also_breaks(VsoDiff *diff, List **faults, const List *edits, int side)
{
	VsoEdit *apart = NULL;
	ListCell *cell;
	ListCell *known;

	vso_diff_spend(diff, (int64) list_length(edits) * list_length(*faults) / 2);
	foreach (cell, edits)
	{
		VsoEdit *edit = lfirst(cell);
		bool usable = edit->verdicts[side] == VSO_BREAKING;

		if (!usable)
			continue;
		foreach (known, *faults)
		{
			const VsoEdit *fault = lfirst(known);

			if (strcmp(edit->path, fault->path) == 0 && strcmp(edit->change, fault->change) == 0)
				return true;
			usable &= are_apart(edit->path, fault->path);
		}
		if (usable && !apart)
			apart = edit;
	}
	if (apart)
		*faults = lappend(*faults, apart);
	return apart != NULL;
}

/*
 * What a case's partner rejects, another alternative may accept.  If one accepts the whole case,
 * the edits do no harm.  Else an edit breaks only if one value can fail all that overlap.
 */
static void
consider_others(const Alternatives *alternatives, VsoCase *own, const VsoCase *partner, List *edits)
{
	int side = own->side;
	List *refusals = NIL;
	bool accepted = vso_edits_verdict(edits, side) == VSO_COMPATIBLE;
	ListCell *other;
	ListCell *cell;

	foreach (other, alternatives->all[!side])
	{
		if (accepted)
			break;
		if (lfirst(other) == partner || !overlap(alternatives, own, lfirst(other)))
			continue;
		refusals = lappend(refusals, compare_cases(alternatives, own, lfirst(other), true));
		accepted = vso_edits_verdict(llast(refusals), side) == VSO_COMPATIBLE;
	}

	foreach (cell, edits)
	{
		VsoEdit *edit = lfirst(cell);
		List *faults = list_make1(edit);

		if (accepted)
			edit->verdicts[side] = VSO_COMPATIBLE;
		foreach (other, refusals)
		{
			if (edit->verdicts[side] == VSO_BREAKING &&
				!also_breaks(alternatives->diff, &faults, lfirst(other), side))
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

static List *
report_pair(Alternatives *alternatives, VsoCase *before, VsoCase *after, bool strict)
{
	List *edits = compare_cases(alternatives, before, after, strict);

	consider_others(alternatives, before, after, edits);
	consider_others(alternatives, after, before, edits);
	return edits;
}

List *
vso_diff_alternatives(VsoDiff *diff, List *cases[2], uint8 type, bool strict)
{
	/* The nearest are paired first, or a case that was removed could take another's partner. */
	static const double distances[] = {0, 0.5, 1};
	Alternatives alternatives = {
		diff, type, {cases[0], cases[1]}, {list_copy(cases[0]), list_copy(cases[1])}};
	List **unpaired = alternatives.unpaired;
	List *edits = NIL;
	ListCell *cell;

	/* Taking each case out of its list moves the others. */
	for (int side = 0; side < 2; side++)
		vso_diff_spend(diff, (int64) list_length(cases[side]) * list_length(cases[side]) / 1024);

	if (list_length(cases[VSO_BEFORE]) > 1 || list_length(cases[VSO_AFTER]) > 1)
		pair_equivalent(&alternatives);
	if (list_length(unpaired[VSO_BEFORE]) == 1 && list_length(unpaired[VSO_AFTER]) == 1)
		return report_pair(&alternatives, linitial(unpaired[VSO_BEFORE]),
						   linitial(unpaired[VSO_AFTER]), strict);

	for (int i = 0; i < lengthof(distances); i++)
	{
		foreach (cell, unpaired[VSO_BEFORE])
		{
			VsoCase *after = closest_unpaired(&alternatives, lfirst(cell), distances[i]);

			if (!after)
				continue;
			edits = list_concat(edits, report_pair(&alternatives, lfirst(cell), after, strict));
			unpaired[VSO_BEFORE] = foreach_delete_current(unpaired[VSO_BEFORE], cell);
			unpaired[VSO_AFTER] = list_delete_ptr(unpaired[VSO_AFTER], after);
		}
	}
	for (int side = 0; side < 2; side++)
	{
		foreach (cell, unpaired[side])
			edits = list_concat(edits, report_unpaired(&alternatives, lfirst(cell)));
	}
	return edits;
}
