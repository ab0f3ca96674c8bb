/*
 * diff_twin.c
 *	  Whether two nodes are built alike, annotations and the names of definitions aside.
 *
 * Twins accept the same values whatever keywords they use, so the unchanged parts of a schema
 * need no reasoning.  The first question about two nodes explores every pair that lies beneath
 * them.  Each pair that differs in its own keywords then marks those that lead to it, and the
 * pairs left unmarked are twins, cycles included.
 */
#include "postgres.h"

#include "json/equal.h"
#include "schema/diff.h"

typedef struct Pair
{
	const VsoNode *nodes[2];
	bool differ;
	List *parents;
} Pair;

HTAB *
vso_twins_create(void)
{
	HASHCTL table = {
		.keysize = 2 * sizeof(VsoNode *), .entrysize = sizeof(Pair), .hcxt = CurrentMemoryContext};

	return hash_create("vso twins", 64, &table, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

static bool
same_range(VsoRange a, VsoRange b)
{
	return a.min == b.min && a.max == b.max;
}

static bool
same_names(const VsoProperties *a, const VsoProperties *b)
{
	if (a->count != b->count)
		return false;
	for (int i = 0; i < a->count; i++)
	{
		if (vso_key_compare(a->items[i].name, b->items[i].name) != 0)
			return false;
	}
	return true;
}

static bool
same_assertions(const VsoNode *a, const VsoNode *b)
{
	return a->types == b->types && vso_node_counts_scale(a) == vso_node_counts_scale(b) &&
		   vso_equal(a->constant, b->constant) && vso_equal(a->enumeration, b->enumeration) &&
		   vso_equal(a->minimum, b->minimum) && vso_equal(a->maximum, b->maximum) &&
		   vso_equal(a->exclusive_minimum, b->exclusive_minimum) &&
		   vso_equal(a->exclusive_maximum, b->exclusive_maximum) &&
		   vso_equal(a->multiple_of, b->multiple_of) && same_range(a->length, b->length) &&
		   vso_equal(a->pattern, b->pattern) && a->format == b->format &&
		   same_range(a->item_count, b->item_count) && a->unique_items == b->unique_items &&
		   same_range(a->property_count, b->property_count) && vso_equal(a->required, b->required);
}

/* If so, their lists of subschemas line up. */
static bool
same_applicators(const VsoNode *a, const VsoNode *b)
{
	/* Only since 2020-12 does "contains" count as evaluating an item. */
	if (a->contains && (!same_range(a->contains_count, b->contains_count) ||
						(a->draft == VSO_DRAFT_2020) != (b->draft == VSO_DRAFT_2020)))
		return false;

	return a->prefix_items.count == b->prefix_items.count && !a->items == !b->items &&
		   !a->contains == !b->contains && !a->unevaluated_items == !b->unevaluated_items &&
		   same_names(&a->properties, &b->properties) &&
		   same_names(&a->pattern_properties, &b->pattern_properties) &&
		   !a->additional_properties == !b->additional_properties &&
		   !a->property_names == !b->property_names &&
		   !a->unevaluated_properties == !b->unevaluated_properties && !a->ref == !b->ref &&
		   !a->dynamic_ref == !b->dynamic_ref && a->all_of.count == b->all_of.count &&
		   a->any_of.count == b->any_of.count && a->one_of.count == b->one_of.count &&
		   !a->negated == !b->negated && !a->condition == !b->condition && !a->then == !b->then &&
		   !a->otherwise == !b->otherwise && same_names(&a->dependents, &b->dependents);
}

/* Looks through nodes that hold nothing but a "$ref". */
const VsoNode *
vso_node_referent(const VsoNode *node)
{
	static const VsoNode bare = {.types = VSO_TYPE_ANY,
								 .length.max = VSO_UNBOUNDED,
								 .item_count.max = VSO_UNBOUNDED,
								 .property_count.max = VSO_UNBOUNDED,
								 .ref = &bare};

	while (node->ref && same_applicators(node, &bare) && same_assertions(node, &bare))
		node = node->ref;
	return node;
}

/* A new pair is also appended to "unexplored". */
static Pair *
find_pair(VsoDiff *diff, const VsoNode *before, const VsoNode *after, List **unexplored)
{
	const VsoNode *key[2] = {vso_node_referent(before), vso_node_referent(after)};
	bool found;
	Pair *pair = hash_search(diff->twins, key, HASH_ENTER, &found);

	if (!found)
	{
		pair->differ = false;
		pair->parents = NIL;
		*unexplored = lappend(*unexplored, pair);
	}
	return pair;
}

static void
mark_different(Pair *pair)
{
	List *pending = list_make1(pair);

	while (pending)
	{
		pair = llast(pending);
		pending = list_delete_last(pending);
		if (!pair->differ)
			pending = list_concat(pending, pair->parents);
		pair->differ = true;
	}
}

static void
explore(VsoDiff *diff, Pair *pair, List **unexplored)
{
	List *below[2];
	ListCell *a;
	ListCell *b;

	if (!same_assertions(pair->nodes[0], pair->nodes[1]) ||
		!same_applicators(pair->nodes[0], pair->nodes[1]))
	{
		mark_different(pair);
		return;
	}

	for (int side = 0; side < 2; side++)
		below[side] = vso_node_applied(pair->nodes[side]);
	vso_diff_spend(diff, 4 * list_length(below[0]));
	forboth (a, below[0], b, below[1])
	{
		Pair *child = find_pair(diff, lfirst(a), lfirst(b), unexplored);

		child->parents = lappend(child->parents, pair);
		if (child->differ)
			mark_different(pair);
	}
}

bool
vso_nodes_are_twins(VsoDiff *diff, const VsoNode *before, const VsoNode *after)
{
	List *unexplored = NIL;
	Pair *asked = find_pair(diff, before, after, &unexplored);

	while (unexplored)
	{
		Pair *pair = llast(unexplored);

		vso_diff_spend(diff, 4);
		unexplored = list_delete_last(unexplored);
		explore(diff, pair, &unexplored);
	}
	return !asked->differ;
}
