/*
 * diff_logic.c
 *	  Comparing the keywords of two cases that do not flatten into a conjunction.
 *
 * Their subschemas are compared apart from the case around them.  A property that looks new there
 * may well be declared outside, so all these comparisons are strict.
 */
#include "postgres.h"

#include "json/quote.h"
#include "schema/diff.h"

/* The nodes within "if", "then", "else", "not" and dependencies, which are part of no case. */
List *
vso_conditional_nodes(const VsoSchema *schema)
{
	List *nodes = NIL;

	for (int id = 0; id < vso_schema_node_count(schema); id++)
	{
		const VsoNode *node = vso_schema_node(schema, id);
		const VsoNode *own[] = {node->condition, node->then, node->otherwise, node->negated};

		for (int i = 0; i < lengthof(own); i++)
			nodes = vso_append_node(nodes, own[i]);
		for (int i = 0; i < node->dependents.count; i++)
			nodes = vso_append_node(nodes, node->dependents.items[i].node);
	}
	return vso_nodes_beneath(nodes);
}

/*
 * Does no value of the case fit the shape?  Listed values are tried against whole nodes, "not" and
 * "oneOf" included, so they are no evidence when the question is whether those keywords matter.
 */
static bool
excludes(VsoDiff *diff, const VsoCase *one, VsoShape *shape, bool try_values)
{
	ListCell *cell;

	foreach (cell, vso_shape_cases(diff, shape))
	{
		const VsoCase *other = lfirst(cell);

		if ((other->listed && !try_values) || !vso_cases_disjoint(diff, one, other, shape->types))
			return false;
	}
	return true;
}

/* The shapes that a case's values must not fit, less those that they could not fit anyway. */
static List *
negations(VsoDiff *diff, const VsoCase *one, uint8 type)
{
	List *nodes = NIL;
	List *shapes = NIL;
	ListCell *cell;

	foreach (cell, one->nodes)
		nodes = vso_append_node(nodes, ((VsoNode *) lfirst(cell))->negated);
	foreach (cell, one->choices)
	{
		const VsoChoice *choice = lfirst(cell);

		for (int i = 0; i < choice->branches->count; i++)
		{
			if (i != choice->taken)
				nodes = vso_append_node(nodes, choice->branches->items[i]);
		}
	}

	foreach (cell, nodes)
	{
		VsoShape *shape = vso_shape_of(diff, one->side, type, lfirst(cell));

		if (!excludes(diff, one, shape, false))
			shapes = lappend(shapes, shape);
	}
	list_free(nodes);
	return shapes;
}

/* Do a case's own keywords, or one of its negations, keep its values out of a shape? */
static bool
stays_out(VsoDiff *diff, const VsoCase *one, const List *own, VsoShape *shape, int likely)
{
	for (int i = 0; i < list_length(own); i++)
	{
		if (vso_diff_includes(diff, list_nth(own, (likely + i) % list_length(own)), shape))
			return true;
	}
	return excludes(diff, one, shape, true);
}

static void
compare_negations(VsoDiff *diff, VsoCase *cases[2], uint8 type, List **edits)
{
	List *shapes[2] = {negations(diff, cases[0], type), negations(diff, cases[1], type)};
	VsoCompatibility verdicts[2] = {VSO_COMPATIBLE, VSO_COMPATIBLE};
	ListCell *cell;

	for (int side = 0; side < 2; side++)
	{
		foreach (cell, shapes[!side])
		{
			if (verdicts[side] == VSO_COMPATIBLE &&
				!stays_out(diff, cases[side], shapes[side], lfirst(cell),
						   foreach_current_index(cell)))
				verdicts[side] = VSO_UNKNOWN;
		}
	}
	vso_edit_note(edits, verdicts, "what \"not\" or \"oneOf\" rules out changed");
}

static const List *
compare_nodes(VsoDiff *diff, const VsoNode *before, const VsoNode *after, uint8 type)
{
	return vso_diff_shapes(diff, vso_shape_of(diff, VSO_BEFORE, type, before),
						   vso_shape_of(diff, VSO_AFTER, type, after), true);
}

/* Takes out of the list, and returns, a conditional whose "if" means the same; or NULL. */
static const VsoNode *
take_same_condition(VsoDiff *diff, const VsoNode *before, List **conditionals, uint8 type)
{
	ListCell *cell;

	foreach (cell, *conditionals)
	{
		const VsoNode *after = lfirst(cell);
		const List *found = compare_nodes(diff, before->condition, after->condition, type);

		if (vso_edits_verdict(found, VSO_BEFORE) == VSO_COMPATIBLE &&
			vso_edits_verdict(found, VSO_AFTER) == VSO_COMPATIBLE)
		{
			*conditionals = foreach_delete_current(*conditionals, cell);
			return after;
		}
	}
	return NULL;
}

static void
compare_conditionals(VsoDiff *diff, VsoCase *cases[2], uint8 type, List **edits)
{
	VsoCompatibility verdicts[2] = {VSO_COMPATIBLE, VSO_COMPATIBLE};
	List *unpaired = NIL;
	ListCell *cell;

	foreach (cell, cases[VSO_AFTER]->nodes)
	{
		if (((VsoNode *) lfirst(cell))->condition)
			unpaired = lappend(unpaired, lfirst(cell));
	}
	foreach (cell, cases[VSO_BEFORE]->nodes)
	{
		const VsoNode *before = lfirst(cell);
		const VsoNode *after;

		if (!before->condition)
			continue;
		after = take_same_condition(diff, before, &unpaired, type);
		if (!after)
		{
			verdicts[VSO_AFTER] = VSO_UNKNOWN;
			continue;
		}
		vso_edits_nest(diff, edits, compare_nodes(diff, before->then, after->then, type), "",
					   "under \"then\"");
		vso_edits_nest(diff, edits, compare_nodes(diff, before->otherwise, after->otherwise, type),
					   "", "under \"else\"");
	}

	if (unpaired)
		verdicts[VSO_BEFORE] = VSO_UNKNOWN;
	vso_edit_note(edits, verdicts, "\"if\" %s",
				  !unpaired								  ? "removed"
				  : verdicts[VSO_AFTER] == VSO_COMPATIBLE ? "added"
														  : "changed");
}

/* What a case asks of an object that has this property. */
static VsoShape *
dependent_shape(VsoDiff *diff, const VsoCase *one, VsoValue name)
{
	List *nodes = NIL;
	ListCell *cell;

	foreach (cell, one->nodes)
	{
		const VsoProperties *dependents = &((VsoNode *) lfirst(cell))->dependents;

		vso_diff_spend(diff, 1 + dependents->count / 8);
		for (int i = 0; i < dependents->count; i++)
		{
			if (vso_key_compare(dependents->items[i].name, name) == 0)
				nodes = vso_append_node(nodes, dependents->items[i].node);
		}
	}
	return vso_shape(diff, one->side, VSO_TYPE_OBJECT, nodes);
}

/* A name that both sides have is compared twice; tidying merges the two. */
static void
compare_dependents(VsoDiff *diff, VsoCase *cases[2], const VsoProperties *dependents, List **edits)
{
	for (int i = 0; i < dependents->count; i++)
	{
		VsoValue name = dependents->items[i].name;
		const List *found = vso_diff_shapes(diff, dependent_shape(diff, cases[VSO_BEFORE], name),
											dependent_shape(diff, cases[VSO_AFTER], name), true);

		if (found)
			vso_edits_nest(diff, edits, found, "", psprintf("when %s is present", vso_quote(name)));
	}
}

/* Is one of these nodes, which are of that side, a twin of the other?  Starts at a likely one. */
static bool
has_twin(VsoDiff *diff, int side, const List *nodes, const VsoNode *other, int likely)
{
	const VsoNode *pair[2] = {other, other};

	for (int i = 0; i < list_length(nodes); i++)
	{
		pair[side] = list_nth(nodes, (likely + i) % list_length(nodes));
		vso_diff_spend(diff, 1);
		if (vso_nodes_are_twins(diff, pair[VSO_BEFORE], pair[VSO_AFTER]))
			return true;
	}
	return false;
}

static void
compare_opaque(VsoDiff *diff, VsoCase *cases[2], List **edits)
{
	VsoCompatibility verdicts[2] = {VSO_COMPATIBLE, VSO_COMPATIBLE};
	ListCell *cell;

	for (int side = 0; side < 2; side++)
	{
		foreach (cell, cases[!side]->opaque)
		{
			if (verdicts[side] == VSO_COMPATIBLE &&
				!has_twin(diff, side, cases[side]->opaque, lfirst(cell),
						  foreach_current_index(cell)) &&
				!has_twin(diff, side, cases[side]->nodes, lfirst(cell), 0))
				verdicts[side] = VSO_UNKNOWN;
		}
	}
	vso_edit_note(edits, verdicts, "changed within unions that are too involved to compare");
}

void
vso_diff_logic(VsoDiff *diff, VsoCase *cases[2], uint8 type, List **edits)
{
	ListCell *cell;

	compare_negations(diff, cases, type, edits);
	compare_conditionals(diff, cases, type, edits);
	compare_opaque(diff, cases, edits);
	for (int side = 0; side < 2 && type == VSO_TYPE_OBJECT; side++)
	{
		foreach (cell, cases[side]->nodes)
			compare_dependents(diff, cases, &((VsoNode *) lfirst(cell))->dependents, edits);
	}
}
