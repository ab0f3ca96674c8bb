/*
 * diff_container.c
 *	  Comparing what two cases ask of arrays and of objects.
 *
 * The children of a container fall into finitely many classes that each side treats alike: each
 * item of a prefix and the rest; each declared name, and the other names by the patterns that
 * they match.  Each class is compared as a pair of shapes.
 */
#include "postgres.h"

#include "json/pointer.h"
#include "json/quote.h"
#include "schema/diff.h"

/* Where patterns interact, each subset of them is a class. */
#define MAX_INTERACTING_PATTERNS 6

typedef struct Mention
{
	VsoValue name;
	bool declared[2];
	bool required[2];
} Mention;

static const List *
compare_child(VsoDiff *diff, VsoCase *cases[2], const VsoChild *child, bool strict)
{
	return vso_diff_shapes(diff, vso_case_child(diff, cases[VSO_BEFORE], child),
						   vso_case_child(diff, cases[VSO_AFTER], child), strict);
}

/* Does one "contains" guarantee what another, of the other side, asks? */
static bool
contains_implies(VsoDiff *diff, int side, const VsoNode *own, const VsoNode *other)
{
	VsoShape *ours = vso_shape_of(diff, side, VSO_TYPE_ANY, own->contains);
	VsoShape *theirs = vso_shape_of(diff, !side, VSO_TYPE_ANY, other->contains);

	return own->contains_count.min >= other->contains_count.min &&
		   own->contains_count.max <= other->contains_count.max &&
		   vso_diff_includes(diff, theirs, ours) &&
		   (other->contains_count.max == VSO_UNBOUNDED || vso_diff_includes(diff, ours, theirs));
}

static VsoCompatibility
contains_verdict(VsoDiff *diff, const VsoCase *own, const VsoCase *other)
{
	ListCell *theirs;
	ListCell *ours;

	foreach (theirs, other->nodes)
	{
		bool implied = false;

		if (!((VsoNode *) lfirst(theirs))->contains)
			continue;
		foreach (ours, own->nodes)
		{
			if (!implied && ((VsoNode *) lfirst(ours))->contains)
				implied = contains_implies(diff, own->side, lfirst(ours), lfirst(theirs));
		}
		if (!implied)
			return VSO_UNKNOWN;
	}
	return VSO_COMPATIBLE;
}

void
vso_diff_arrays(VsoDiff *diff, VsoCase *cases[2], bool strict, List **edits)
{
	VsoRange counts[2] = {{0, VSO_UNBOUNDED}, {0, VSO_UNBOUNDED}};
	VsoChild child = {.parent = VSO_TYPE_ARRAY};
	VsoCompatibility verdicts[2];
	bool unique[2] = {false, false};
	int prefix = 0;
	ListCell *cell;

	for (int side = 0; side < 2; side++)
	{
		foreach (cell, cases[side]->nodes)
		{
			const VsoNode *node = lfirst(cell);

			vso_range_narrow(&counts[side], node->item_count);
			if (node->items && node->items->types == 0)
				counts[side].max = Min(counts[side].max, (uint32) node->prefix_items.count);
			unique[side] |= node->unique_items;
			prefix = Max(prefix, node->prefix_items.count);
		}
	}
	vso_diff_range(counts, counts, "Items", edits);

	for (int side = 0; side < 2; side++)
		verdicts[side] = vso_breaks_if(unique[!side] && !unique[side] && counts[side].max > 1);
	vso_edit_note(edits, verdicts, "uniqueItems %s", unique[VSO_AFTER] ? "added" : "removed");

	for (int side = 0; side < 2; side++)
		verdicts[side] = contains_verdict(diff, cases[side], cases[!side]);
	vso_edit_note(edits, verdicts, "contains changed");

	/* Items that only one side can have are covered by the change in their number. */
	for (; child.index <= prefix && (uint32) child.index < Min(counts[0].max, counts[1].max);
		 child.index++)
		vso_edits_nest(diff, edits, compare_child(diff, cases, &child, strict),
					   child.index < prefix ? psprintf("/%d", child.index) : "/*", NULL);
}

static int
by_name(const ListCell *a, const ListCell *b)
{
	return vso_key_compare(((Mention *) lfirst(a))->name, ((Mention *) lfirst(b))->name);
}

static Mention *
mention(List **names, VsoValue text)
{
	Mention *name = palloc0(sizeof(Mention));

	name->name = text;
	*names = lappend(*names, name);
	return name;
}

/* A Mention for each property that either case declares or requires. */
static List *
collect_names(VsoDiff *diff, VsoCase *cases[2])
{
	List *mentions = NIL;
	List *names = NIL;
	ListCell *cell;

	for (int side = 0; side < 2; side++)
	{
		foreach (cell, cases[side]->nodes)
		{
			const VsoNode *node = lfirst(cell);
			VsoValue text;

			for (int i = 0; i < node->properties.count; i++)
				mention(&mentions, node->properties.items[i].name)->declared[side] = true;
			for (VsoCursor c = vso_elements(node->required); vso_next_element(&c, &text);)
				mention(&mentions, text)->required[side] = true;
		}
	}
	vso_diff_spend(diff, 2 * list_length(mentions));

	list_sort(mentions, by_name);
	foreach (cell, mentions)
	{
		Mention *next = lfirst(cell);

		if (!names || by_name(list_last_cell(names), cell) != 0)
			names = lappend(names, next);
		for (int side = 0; side < 2; side++)
		{
			((Mention *) llast(names))->declared[side] |= next->declared[side];
			((Mention *) llast(names))->required[side] |= next->required[side];
		}
	}
	return names;
}

/* The share of their properties that only one of two cases mentions. */
double
vso_cases_distance(VsoDiff *diff, VsoCase *cases[2])
{
	List *names = collect_names(diff, cases);
	int unshared = 0;
	ListCell *cell;

	foreach (cell, names)
	{
		const Mention *name = lfirst(cell);

		unshared += (name->declared[VSO_BEFORE] || name->required[VSO_BEFORE]) !=
					(name->declared[VSO_AFTER] || name->required[VSO_AFTER]);
	}
	return (double) unshared / Max(list_length(names), 1);
}

/* Was any value allowed under this name, and did no condition anywhere put the name to use? */
static bool
was_open_to(VsoDiff *diff, const VsoCase *before, const VsoChild *child)
{
	ListCell *cell;

	vso_diff_spend(diff, list_length(diff->conditional) / 8);
	foreach (cell, diff->conditional)
	{
		if (vso_node_declares(lfirst(cell), child->name))
			return false;
	}
	return vso_diff_includes(diff, vso_case_child(diff, before, child),
							 vso_shape_of(diff, VSO_AFTER, VSO_TYPE_ANY, NULL));
}

/* The edits to one property, with paths from that property. */
static List *
compare_property(VsoDiff *diff, VsoCase *cases[2], const Mention *name, bool strict)
{
	VsoChild child = {.parent = VSO_TYPE_OBJECT, .name = name->name};
	bool added = name->declared[VSO_AFTER] && !name->declared[VSO_BEFORE];
	bool removed = name->declared[VSO_BEFORE] && !name->declared[VSO_AFTER];
	const List *inner = compare_child(diff, cases, &child, strict || added || removed);
	bool optional = !name->required[VSO_BEFORE] && !name->required[VSO_AFTER];
	VsoCompatibility verdicts[2];
	List *edits = NIL;

	for (int side = 0; side < 2; side++)
		verdicts[side] = vso_breaks_if(name->required[!side] && !name->required[side]);
	if (!added && !removed)
	{
		vso_edit_note(&edits, verdicts, "%s required",
					  name->required[VSO_AFTER] ? "now" : "no longer");
		return list_concat(edits, inner);
	}

	for (int side = 0; side < 2; side++)
		verdicts[side] = Max(verdicts[side], vso_edits_verdict(inner, side));
	if (added && optional && !strict)
	{
		/* The one exception: nobody is taken to have used a name before it was declared. */
		bool open = was_open_to(diff, cases[VSO_BEFORE], &child);

		if (open)
			verdicts[VSO_BEFORE] = VSO_COMPATIBLE;
		vso_edit_add(&edits, verdicts,
					 open ? "optional property added to an open object" : "optional property added")
			->notice = true;
	}
	else
		vso_edit_note(&edits, verdicts, "%s property %s",
					  name->required[added ? VSO_AFTER : VSO_BEFORE] ? "required" : "optional",
					  added ? "added" : "removed");
	return edits;
}

static List *
collect_patterns(VsoDiff *diff, VsoCase *cases[2])
{
	List *patterns = NIL;
	ListCell *cell;
	ListCell *known;

	for (int side = 0; side < 2; side++)
	{
		foreach (cell, cases[side]->nodes)
		{
			const VsoProperties *own = &((VsoNode *) lfirst(cell))->pattern_properties;

			for (int i = 0; i < own->count; i++)
			{
				bool seen = false;

				vso_diff_spend(diff, list_length(patterns));
				foreach (known, patterns)
					seen |=
						!vso_key_compare(((VsoProperty *) lfirst(known))->name, own->items[i].name);
				if (!seen)
					patterns = lappend(patterns, &own->items[i]);
			}
		}
	}
	return patterns;
}

/*
 * A name that matches several patterns is usually asked just the sum of what each asks alone.  Not
 * so if one of them lifts an additionalProperties that another leaves in force.
 */
static bool
patterns_interact(VsoCase *cases[2], int count)
{
	ListCell *cell;

	for (int side = 0; side < 2 && count > 1; side++)
	{
		foreach (cell, cases[side]->nodes)
		{
			const VsoNode *node = lfirst(cell);
			int own = node->pattern_properties.count;

			if (node->unevaluated_properties ||
				(node->additional_properties && own > 0 && own < count))
				return true;
		}
	}
	return false;
}

/* Whether any name matches several patterns is not known, so this can only cast doubt. */
static void
compare_overlaps(VsoDiff *diff, VsoCase *cases[2], const List *patterns, List **edits)
{
	int count = list_length(patterns);
	bool doubt[2] = {count > MAX_INTERACTING_PATTERNS, count > MAX_INTERACTING_PATTERNS};
	VsoCompatibility verdicts[2];

	for (int subset = 1; count <= MAX_INTERACTING_PATTERNS && subset < 1 << count; subset++)
	{
		VsoChild child = {.parent = VSO_TYPE_OBJECT};
		const List *found;

		for (int i = 0; i < count; i++)
		{
			if (subset & 1 << i)
				child.patterns = lappend(child.patterns, list_nth(patterns, i));
		}
		found = compare_child(diff, cases, &child, true);
		for (int side = 0; side < 2; side++)
			doubt[side] |= vso_edits_verdict(found, side) != VSO_COMPATIBLE;
	}

	for (int side = 0; side < 2; side++)
		verdicts[side] = doubt[side] && vso_edits_verdict(*edits, side) == VSO_COMPATIBLE
							 ? VSO_UNKNOWN
							 : VSO_COMPATIBLE;
	vso_edit_note(edits, verdicts, "changed for names that match several patterns");
}

/* The edits to properties that neither case declares, with paths from such a property. */
static List *
compare_undeclared(VsoDiff *diff, VsoCase *cases[2], bool strict)
{
	List *patterns = collect_patterns(diff, cases);
	VsoChild child = {.parent = VSO_TYPE_OBJECT};
	List *edits = NIL;
	ListCell *cell;

	vso_edits_nest(diff, &edits, compare_child(diff, cases, &child, strict), "",
				   "for additional properties");
	foreach (cell, patterns)
	{
		child.patterns = list_make1(lfirst(cell));
		vso_edits_nest(
			diff, &edits, compare_child(diff, cases, &child, strict), "",
			psprintf("for names that match %s", vso_quote(((VsoProperty *) lfirst(cell))->name)));
	}
	if (patterns_interact(cases, list_length(patterns)))
		compare_overlaps(diff, cases, patterns, &edits);
	return edits;
}

/* An object has at least its required properties and, if it is closed, at most the declared. */
static VsoRange
implied_count(const VsoNode *node)
{
	bool closed = node->additional_properties && node->additional_properties->types == 0 &&
				  node->pattern_properties.count == 0;

	return (VsoRange){node->required.len, closed ? node->properties.count : VSO_UNBOUNDED};
}

void
vso_diff_objects(VsoDiff *diff, VsoCase *cases[2], bool strict, List **edits)
{
	VsoRange counts[2] = {{0, VSO_UNBOUNDED}, {0, VSO_UNBOUNDED}};
	VsoRange actual[2] = {{0, VSO_UNBOUNDED}, {0, VSO_UNBOUNDED}};
	VsoShape *spellings[2];
	ListCell *cell;

	for (int side = 0; side < 2; side++)
	{
		List *nodes = NIL;

		foreach (cell, cases[side]->nodes)
		{
			const VsoNode *node = lfirst(cell);

			vso_range_narrow(&counts[side], node->property_count);
			vso_range_narrow(&actual[side], implied_count(node));
			nodes = vso_append_node(nodes, node->property_names);
		}
		vso_range_narrow(&actual[side], counts[side]);
		spellings[side] = vso_shape(diff, side, VSO_TYPE_STRING, nodes);
	}
	vso_diff_range(counts, actual, "Properties", edits);
	vso_edits_nest(diff, edits, vso_diff_shapes(diff, spellings[0], spellings[1], true), "",
				   "for property names");

	foreach (cell, collect_names(diff, cases))
	{
		const Mention *name = lfirst(cell);
		List *found = compare_property(diff, cases, name, strict);

		if (found)
			vso_edits_nest(diff, edits, found, vso_pointer_child("", vso_cstring(name->name)),
						   NULL);
	}
	vso_edits_nest(diff, edits, compare_undeclared(diff, cases, strict), "/*", NULL);
}
