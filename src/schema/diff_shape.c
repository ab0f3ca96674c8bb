/*
 * diff_shape.c
 *	  Shapes, their cases, and what a case asks of its items and properties.
 *
 * A value fits a shape exactly when, for one of its cases, it satisfies the plain keywords of all
 * the case's nodes, fails the other branches of its choices, and fits its opaque nodes.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"

#include "json/number.h"
#include "schema/diff.h"

/* Unions side by side multiply.  One that would pass this many cases is left opaque. */
#define MAX_COMBINATIONS 64

static uint32
shape_hash(const void *key, Size size)
{
	const VsoShape *shape = key;
	uint32 hash = shape->types * 2 + shape->side;
	ListCell *cell;

	foreach (cell, shape->nodes)
		hash = hash_combine(hash, murmurhash32(((VsoNode *) lfirst(cell))->id));
	return hash;
}

static int
shape_match(const void *first, const void *second, Size size)
{
	const VsoShape *a = first;
	const VsoShape *b = second;
	ListCell *x;
	ListCell *y;

	if (a->side != b->side || a->types != b->types ||
		list_length(a->nodes) != list_length(b->nodes))
		return 1;
	forboth (x, a->nodes, y, b->nodes)
	{
		if (lfirst(x) != lfirst(y))
			return 1;
	}
	return 0;
}

HTAB *
vso_shapes_create(void)
{
	HASHCTL table = {.keysize = sizeof(VsoShape),
					 .entrysize = sizeof(VsoShape),
					 .hash = shape_hash,
					 .match = shape_match,
					 .hcxt = CurrentMemoryContext};

	return hash_create("vso shapes", 64, &table,
					   HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
}

/* Takes the list over. */
VsoShape *
vso_shape(VsoDiff *diff, int side, uint8 types, List *nodes)
{
	VsoShape key = {.side = side, .types = types, .nodes = nodes};
	VsoShape *shape;
	bool found;
	ListCell *cell;

	foreach (cell, nodes)
		lfirst(cell) = unconstify(VsoNode *, vso_node_referent(lfirst(cell)));
	shape = hash_search(diff->shapes, &key, HASH_ENTER, &found);
	vso_diff_spend(diff, (found ? 1 : 8) + list_length(nodes));
	if (found)
		list_free(nodes);
	return shape;
}

VsoShape *
vso_shape_of(VsoDiff *diff, int side, uint8 types, const VsoNode *node)
{
	return vso_shape(diff, side, types, vso_append_node(NIL, node));
}

/* The nodes that this one refers to or lists in "allOf"; not those that they do in their turn. */
static List *
direct_conjuncts(const VsoNode *node)
{
	List *nodes = vso_append_node(vso_append_node(NIL, node->ref), node->dynamic_ref);

	for (int i = 0; i < node->all_of.count; i++)
		nodes = vso_append_node(nodes, node->all_of.items[i]);
	return nodes;
}

/* Does it depend on more than a child's name or index whether the node evaluates that child? */
static bool
evaluates_by_value(VsoDiff *diff, const VsoNode *node)
{
	ListCell *cell;

	check_stack_depth();
	vso_diff_spend(diff, 4);
	if (node->any_of.count > 0 || node->one_of.count > 0 || node->condition || node->contains)
		return true;
	for (int i = 0; i < node->dependents.count; i++)
	{
		if (node->dependents.items[i].node->source.kind != VSO_JSON_ARRAY)
			return true;
	}
	foreach (cell, direct_conjuncts(node))
	{
		if (evaluates_by_value(diff, lfirst(cell)))
			return true;
	}
	return false;
}

static VsoCase *
copy_case(VsoDiff *diff, const VsoCase *original)
{
	VsoCase *copy = palloc(sizeof(VsoCase));

	vso_diff_spend(diff, 16 + list_length(original->nodes));
	*copy = *original;
	copy->nodes = list_copy(original->nodes);
	copy->choices = list_copy(original->choices);
	copy->opaque = list_copy(original->opaque);
	return copy;
}

static List *expand(VsoDiff *diff, List *cases, const VsoNode *node);

static List *
expand_union(VsoDiff *diff, List *cases, const VsoNode *node, const VsoNodes *branches)
{
	List *expanded = NIL;
	ListCell *cell;

	if (branches->count == 0)
		return cases;
	if (list_length(cases) > 1 && (int64) list_length(cases) * branches->count > MAX_COMBINATIONS)
	{
		foreach (cell, cases)
		{
			VsoCase *one = lfirst(cell);

			one->opaque = vso_append_node(one->opaque, node);
		}
		return cases;
	}

	for (int i = 0; i < branches->count; i++)
	{
		VsoChoice *choice = palloc(sizeof(VsoChoice));
		List *copies = NIL;

		*choice = (VsoChoice){branches, i};
		foreach (cell, cases)
		{
			VsoCase *copy = copy_case(diff, lfirst(cell));

			if (branches == &node->one_of)
				copy->choices = lappend(copy->choices, choice);
			copies = lappend(copies, copy);
		}
		expanded = list_concat(expanded, expand(diff, copies, branches->items[i]));
	}
	return expanded;
}

/* Narrows the cases by one more node, in place.  Some vanish, and unions split the others. */
static List *
expand(VsoDiff *diff, List *cases, const VsoNode *node)
{
	uint8 types = vso_node_types(node);
	bool opaque =
		(node->unevaluated_items || node->unevaluated_properties) && evaluates_by_value(diff, node);
	List *done = NIL;
	List *open = NIL;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, cases)
	{
		VsoCase *one = lfirst(cell);

		vso_diff_spend(diff, 4 + list_length(one->nodes) / 16 + node->enumeration.len / 8);
		if (list_member_ptr(one->nodes, node))
			done = lappend(done, one);
		else if (one->types & types)
		{
			one->types &= types;
			one->nodes = vso_append_node(one->nodes, node);
			if (vso_present(node->constant) || (vso_present(node->enumeration) && !one->listed))
				one->listed = node;
			if (opaque)
				one->opaque = vso_append_node(one->opaque, node);
			open = lappend(open, one);
		}
	}
	if (!open)
		return done;

	foreach (cell, direct_conjuncts(node))
		open = expand(diff, open, lfirst(cell));
	open = expand_union(diff, open, node, &node->any_of);
	return list_concat(done, expand_union(diff, open, node, &node->one_of));
}

static bool
holds_number(VsoValue value)
{
	VsoValue name;
	VsoValue child;
	bool found = value.kind == VSO_JSON_NUMBER;

	check_stack_depth();
	for (VsoCursor c = vso_children(value); !found && vso_next_child(&c, value, &name, &child);)
		found = holds_number(child);
	return found;
}

static List *
append_copy(List *values, VsoValue value)
{
	return lappend(values, memcpy(palloc(sizeof(VsoValue)), &value, sizeof(VsoValue)));
}

/* Appends a pointer to a value, and to each equal one that the schemas may treat differently. */
List *
vso_append_value(VsoDiff *diff, List *values, VsoValue value)
{
	values = append_copy(values, value);
	if (!diff->scale_matters || !holds_number(value))
		return values;

	if (value.kind != VSO_JSON_NUMBER)
		vso_diff_give_up(diff);
	if (vso_number_is_integer(vso_number(value)))
		values = append_copy(values, vso_numeric_value(DatumGetNumeric(DirectFunctionCall2(
										 numeric_round, PointerGetDatum(value.data),
										 Int32GetDatum(vso_number_scale(value) > 0 ? 0 : 1)))));
	return values;
}

static List *
listed_in(VsoDiff *diff, const VsoCase *one)
{
	List *values = NIL;
	VsoValue value;

	if (!one->listed)
		return NIL;
	vso_diff_spend(diff, 2 * one->listed->enumeration.len);
	if (vso_present(one->listed->constant))
		return vso_append_value(diff, NIL, one->listed->constant);
	for (VsoCursor c = vso_elements(one->listed->enumeration); vso_next_element(&c, &value);)
		values = vso_append_value(diff, values, value);
	return values;
}

List *
vso_shape_cases(VsoDiff *diff, VsoShape *shape)
{
	ListCell *cell;

	if (shape->expanded)
		return shape->cases;
	shape->cases =
		list_make1(copy_case(diff, &(VsoCase){.side = shape->side, .types = shape->types}));
	foreach (cell, shape->nodes)
		shape->cases = expand(diff, shape->cases, lfirst(cell));
	foreach (cell, shape->cases)
		((VsoCase *) lfirst(cell))->values = listed_in(diff, lfirst(cell));
	shape->expanded = true;
	return shape->cases;
}

bool
vso_nodes_accept(VsoDiff *diff, int side, const List *nodes, VsoValue value)
{
	ListCell *cell;

	foreach (cell, nodes)
	{
		const VsoNode *node = lfirst(cell);
		MemoryContext caller;
		VsoFailure outcome;

		vso_diff_spend(diff, 1 + (node->any_of.count + node->one_of.count) / 16);
		caller = MemoryContextSwitchTo(diff->trial);
		outcome = vso_node_check(diff->schemas[side], node, value);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(diff->trial);
		if (outcome == VSO_LIMIT_EXCEEDED)
			vso_diff_give_up(diff);
		if (outcome != VSO_OK)
			return false;
	}
	return true;
}

static bool
pattern_applies(VsoDiff *diff, const VsoProperty *pattern, const VsoChild *child)
{
	ListCell *cell;

	vso_diff_spend(diff, 1 + list_length(child->patterns));
	if (vso_present(child->name))
	{
		VsoMatch match = vso_regex_match(pattern->regex, child->name.data, child->name.len);

		if (match == VSO_MATCH_LIMIT)
			vso_diff_give_up(diff);
		return match == VSO_MATCH_YES;
	}
	foreach (cell, child->patterns)
	{
		if (vso_key_compare(((VsoProperty *) lfirst(cell))->name, pattern->name) == 0)
			return true;
	}
	return false;
}

/* What one node's own keywords apply to a child, "unevaluated" ones aside. */
static List *
applied_to(VsoDiff *diff, const VsoNode *node, const VsoChild *child)
{
	List *nodes = NIL;

	if (child->parent == VSO_TYPE_ARRAY)
		return vso_append_node(NIL, vso_node_item(node, child->index));

	if (vso_present(child->name))
		nodes = vso_append_node(NIL, vso_properties_find(&node->properties, child->name));
	for (int i = 0; i < node->pattern_properties.count; i++)
	{
		if (pattern_applies(diff, &node->pattern_properties.items[i], child))
			nodes = vso_append_node(nodes, node->pattern_properties.items[i].node);
	}
	return nodes ? nodes : vso_append_node(NIL, node->additional_properties);
}

static const VsoNode *
unevaluated(const VsoNode *node, const VsoChild *child)
{
	return child->parent == VSO_TYPE_ARRAY ? node->unevaluated_items : node->unevaluated_properties;
}

static bool
evaluates(VsoDiff *diff, const VsoNode *node, const VsoChild *child)
{
	ListCell *cell;

	check_stack_depth();
	vso_diff_spend(diff, 4);
	if (applied_to(diff, node, child))
		return true;
	foreach (cell, direct_conjuncts(node))
	{
		if (unevaluated(lfirst(cell), child) || evaluates(diff, lfirst(cell), child))
			return true;
	}
	return false;
}

VsoShape *
vso_case_child(VsoDiff *diff, const VsoCase *one, const VsoChild *child)
{
	List *nodes = NIL;
	ListCell *cell;

	vso_diff_spend(diff, list_length(one->nodes) / 4);
	foreach (cell, one->nodes)
	{
		const VsoNode *node = lfirst(cell);
		List *applied = applied_to(diff, node, child);

		nodes = list_concat(nodes, applied);
		list_free(applied);
		if (unevaluated(node, child) && !list_member_ptr(one->opaque, node) &&
			!evaluates(diff, node, child))
			nodes = vso_append_node(nodes, unevaluated(node, child));
	}
	return vso_shape(diff, one->side, VSO_TYPE_ANY, nodes);
}
