/*
 * diff_disjoint.c
 *	  Whether two cases are sure to have no value in common.
 *
 * This is what lets the branches of a tagged union be compared one by one.  It may always say no.
 */
#include "postgres.h"

#include "schema/diff.h"

/* How far down two objects are searched for a tag that tells them apart. */
#define MAX_TAG_DEPTH 2

typedef struct Question
{
	const VsoCase *a;
	const VsoCase *b;
	uintptr_t types; /* as wide as a pointer, so that the key has no padding */
} Question;

typedef struct Answer
{
	Question key;
	bool disjoint;
} Answer;

HTAB *
vso_disjoint_create(void)
{
	HASHCTL table = {
		.keysize = sizeof(Question), .entrysize = sizeof(Answer), .hcxt = CurrentMemoryContext};

	return hash_create("vso disjoint cases", 64, &table, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

static bool disjoint(VsoDiff *diff, const VsoCase *a, const VsoCase *b, uint8 types, int depth);

static bool
rejects_listed(VsoDiff *diff, const VsoCase *listing, const VsoCase *other)
{
	ListCell *cell;

	foreach (cell, listing->values)
	{
		if (vso_nodes_accept(diff, other->side, other->nodes, *(VsoValue *) lfirst(cell)))
			return false;
	}
	return true;
}

static bool
shapes_disjoint(VsoDiff *diff, VsoShape *a, VsoShape *b, int depth)
{
	ListCell *x;
	ListCell *y;

	foreach (x, vso_shape_cases(diff, a))
	{
		foreach (y, vso_shape_cases(diff, b))
		{
			if (!disjoint(diff, lfirst(x), lfirst(y), VSO_TYPE_ANY, depth))
				return false;
		}
	}
	return true;
}

/* Does "a" require a property for which the two have no value in common? */
static bool
requires_tag(VsoDiff *diff, const VsoCase *a, const VsoCase *b, int depth)
{
	VsoChild child = {.parent = VSO_TYPE_OBJECT};
	ListCell *cell;

	foreach (cell, a->nodes)
	{
		VsoCursor names = vso_elements(((VsoNode *) lfirst(cell))->required);

		while (vso_next_element(&names, &child.name))
		{
			if (shapes_disjoint(diff, vso_case_child(diff, a, &child),
								vso_case_child(diff, b, &child), depth + 1))
				return true;
		}
	}
	return false;
}

static bool
disjoint(VsoDiff *diff, const VsoCase *a, const VsoCase *b, uint8 types, int depth)
{
	vso_diff_spend(diff, 1);
	types &= a->types & b->types;
	if ((types & VSO_TYPE_NUMBER) && (vso_case_is_below(a, b) || vso_case_is_below(b, a)))
		types &= ~VSO_TYPE_NUMBER;
	if (types == 0)
		return true;
	if (a->listed || b->listed)
		return a->listed ? rejects_listed(diff, a, b) : rejects_listed(diff, b, a);
	return types == VSO_TYPE_OBJECT && depth < MAX_TAG_DEPTH &&
		   (requires_tag(diff, a, b, depth) || requires_tag(diff, b, a, depth));
}

/* Is it sure that no value of these types fits both?  They may be of either side. */
bool
vso_cases_disjoint(VsoDiff *diff, const VsoCase *a, const VsoCase *b, uint8 types)
{
	Question key = {a, b, types};
	bool found;
	Answer *answer = hash_search(diff->disjoint, &key, HASH_ENTER, &found);

	vso_diff_spend(diff, found ? 1 : 3);
	if (!found)
		answer->disjoint = disjoint(diff, a, b, types, 0);
	return answer->disjoint;
}
