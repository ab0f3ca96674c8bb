/*
 * branch.c
 *	  Guesses which branch of a union a value meant, when it fits none.
 *
 * Only branches of the value's type are in the running.  Among objects the tag decides, and
 * failing that the likeness of the properties.
 */
#include "postgres.h"

#include "json/equal.h"
#include "schema/report.h"

/* An array is judged by this many of its items. */
#define ITEMS_SAMPLED 8

/* A branch is judged by the unions within it, to this depth. */
#define NESTED_UNIONS 2

static bool
includes(List *values, VsoValue value)
{
	ListCell *cell;

	foreach (cell, values)
	{
		if (vso_equal(*(VsoValue *) lfirst(cell), value))
			return true;
	}
	return false;
}

static bool always_requires(const VsoSchema *schema, const VsoNode *node, VsoValue name);

static bool
all_require(const VsoSchema *schema, List *branches, VsoValue name)
{
	ListCell *cell;

	foreach (cell, branches)
	{
		if (!always_requires(schema, lfirst(cell), name))
			return false;
	}
	return branches != NIL;
}

static bool
always_requires(const VsoSchema *schema, const VsoNode *node, VsoValue name)
{
	ListCell *cell;

	foreach (cell, vso_conjuncts(node))
	{
		node = lfirst(cell);
		if (vso_node_requires(node, name) ||
			all_require(schema, vso_viable_branches(schema, node->one_of, VSO_JSON_OBJECT), name) ||
			all_require(schema, vso_viable_branches(schema, node->any_of, VSO_JSON_OBJECT), name))
			return true;
	}
	return false;
}

/* The branches that the value's tag leaves.  "tags" gets every value that a branch allows. */
static List *
branches_by_tag(const VsoSchema *schema, List *branches, VsoValue name, VsoValue value, List **tags)
{
	VsoValue tag = vso_member(value, name);
	List *same = NIL;
	List *untagged = NIL;
	ListCell *cell;

	foreach (cell, branches)
	{
		List *allowed = NIL;

		if (!vso_tag_values(schema, lfirst(cell), name, &allowed))
			untagged = lappend(untagged, lfirst(cell));
		else if (includes(allowed, tag))
			same = lappend(same, lfirst(cell));
		*tags = list_concat(*tags, allowed);
	}
	if (!vso_present(tag))
		return all_require(schema, branches, name) ? NIL : branches;
	return same != NIL ? same : untagged;
}

/* 2 if the child fits, 1 if it is at least of a type that could, else 0. */
static int
child_likeness(const VsoNode *node, VsoValue child, VsoRun *run)
{
	const VsoStep *step = vso_plan_of(run->schema, node)->steps[child.kind];

	return vso_step_rejects_all(step) ? 0 : vso_step_holds(step, child, run) ? 2 : 1;
}

static int64 likeness(const VsoNode *branch, VsoValue value, int depth, VsoRun *run);

static int64
best_likeness(VsoNodes branches, VsoValue value, int depth, VsoRun *run)
{
	int64 best = 0;
	ListCell *cell;

	foreach (cell, vso_viable_branches(run->schema, branches, value.kind))
	{
		int64 score = likeness(lfirst(cell), value, depth, run);

		best = Max(best, score);
	}
	return best;
}

static int64
own_likeness(const VsoNode *node, VsoValue value, VsoRun *run)
{
	VsoCursor cursor = vso_elements(value);
	VsoValue name;
	VsoValue child;
	int64 score = 0;

	for (int i = 0; node->items != NULL && i < ITEMS_SAMPLED && vso_next_element(&cursor, &child);
		 i++)
		score += child_likeness(node->items, child, run);
	for (int i = 0; i < node->properties.count; i++)
	{
		if (vso_present(child = vso_member(value, node->properties.items[i].name)))
			score += 2 + child_likeness(node->properties.items[i].node, child, run);
	}
	for (VsoCursor c = vso_elements(node->required); vso_next_element(&c, &name);)
		score += vso_present(vso_member(value, name));
	return score;
}

static int64
likeness(const VsoNode *branch, VsoValue value, int depth, VsoRun *run)
{
	int64 score = 0;
	ListCell *cell;

	foreach (cell, vso_conjuncts(branch))
	{
		const VsoNode *node = lfirst(cell);

		score += own_likeness(node, value, run);
		if (depth < NESTED_UNIONS)
			score += best_likeness(node->one_of, value, depth + 1, run) +
					 best_likeness(node->any_of, value, depth + 1, run);
	}
	return score;
}

List *
vso_intended_branches(const VsoStep *step, VsoValue value, VsoRun *run, List **tags)
{
	const VsoNode *node = step->node;
	List *branches = vso_viable_branches(
		run->schema, step->op == VSO_OP_ANY_OF ? node->any_of : node->one_of, value.kind);
	List *best = NIL;
	int64 best_score = 0;
	ListCell *cell;

	if (vso_present(step->list.tag))
		branches = branches_by_tag(run->schema, branches, step->list.tag, value, tags);
	if (list_length(branches) < 2 || !vso_is_container(value))
		return branches;

	foreach (cell, branches)
	{
		int64 score = likeness(lfirst(cell), value, 0, run);

		if (score > best_score)
			best = NIL;
		if (score >= best_score)
			best = lappend(best, lfirst(cell));
		best_score = Max(best_score, score);
	}
	return best;
}
