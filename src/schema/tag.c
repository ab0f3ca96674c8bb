/*
 * tag.c
 *	  Finds the property that tells a union's objects apart.
 *
 * A tag is a property that branches fix with "const" or "enum".  The planner dispatches on it, and
 * a report uses it to tell which branch a document meant.  Lists here hold pointers to VsoValues.
 */
#include "postgres.h"

#include "json/equal.h"
#include "schema/plan.h"

/* How many names are tried as a union's tag. */
#define MAX_CANDIDATES 8

/* A longer enum is data, such as a list of countries. */
#define MAX_TAG_VALUES 100

/* The branches that some value of this kind might fit.  They must have been planned. */
List *
vso_viable_branches(const VsoSchema *schema, VsoNodes branches, VsoKind kind)
{
	List *viable = NIL;

	for (int i = 0; i < branches.count; i++)
	{
		if (!vso_step_rejects_all(vso_plan_of(schema, branches.items[i])->steps[kind]))
			viable = vso_append_node(viable, branches.items[i]);
	}
	return viable;
}

/* The values of a node's "const" or "enum". */
List *
vso_listed_values(const VsoNode *node, VsoOp op)
{
	VsoValue *value;
	List *values = NIL;

	if (op == VSO_OP_CONST)
		return list_make1(unconstify(VsoValue *, &node->constant));
	value = palloc(sizeof(VsoValue) * node->enumeration.len);
	for (VsoCursor c = vso_elements(node->enumeration); vso_next_element(&c, value); value++)
		values = lappend(values, value);
	return values;
}

/* The conjunct that has "const" or "enum", or NULL. */
static const VsoNode *
fixing_node(const VsoNode *node)
{
	List *conjuncts = vso_conjuncts(node);
	const VsoNode *found = NULL;
	ListCell *cell;

	foreach (cell, conjuncts)
	{
		node = lfirst(cell);
		if (found == NULL &&
			(vso_present(node->constant) ||
			 (vso_present(node->enumeration) && node->enumeration.len <= MAX_TAG_VALUES)))
			found = node;
	}
	list_free(conjuncts);
	return found;
}

static bool
add_union_tags(const VsoSchema *schema, VsoNodes branches, VsoValue tag, List **values)
{
	List *viable = vso_viable_branches(schema, branches, VSO_JSON_OBJECT);
	int before = list_length(*values);
	bool fixed = viable != NIL;

	for (int i = 0; fixed && i < list_length(viable); i++)
		fixed = vso_tag_values(schema, list_nth(viable, i), tag, values);
	if (!fixed)
		*values = list_truncate(*values, before);
	list_free(viable);
	return fixed;
}

/* If the node allows only certain values for the tag, appends them (or more) and returns true. */
bool
vso_tag_values(const VsoSchema *schema, const VsoNode *node, VsoValue tag, List **values)
{
	List *conjuncts = vso_conjuncts(node);
	bool fixed = false;

	for (int i = 0; !fixed && i < list_length(conjuncts); i++)
	{
		const VsoNode *conjunct = list_nth(conjuncts, i);
		const VsoNode *fixer = fixing_node(vso_properties_find(&conjunct->properties, tag));

		if (fixer != NULL)
			*values = list_concat(*values, vso_listed_values(fixer, vso_present(fixer->constant)
																		? VSO_OP_CONST
																		: VSO_OP_ENUM));
		fixed = fixer != NULL || add_union_tags(schema, conjunct->one_of, tag, values) ||
				add_union_tags(schema, conjunct->any_of, tag, values);
	}
	list_free(conjuncts);
	return fixed;
}

typedef struct Candidates
{
	int count;
	VsoValue names[MAX_CANDIDATES];
} Candidates;

static void
add_candidates(Candidates *candidates, const VsoNode *node)
{
	List *conjuncts = vso_conjuncts(node);
	ListCell *cell;

	foreach (cell, conjuncts)
	{
		node = lfirst(cell);
		for (int i = 0; i < node->properties.count && candidates->count < MAX_CANDIDATES; i++)
		{
			const VsoProperty *property = &node->properties.items[i];
			bool known = false;

			for (int j = 0; j < candidates->count; j++)
				known |= vso_equal(candidates->names[j], property->name);
			if (!known && fixing_node(property->node) != NULL)
				candidates->names[candidates->count++] = property->name;
		}
		if (node->one_of.count > 0)
			add_candidates(candidates, node->one_of.items[0]);
		if (node->any_of.count > 0)
			add_candidates(candidates, node->any_of.items[0]);
	}
	list_free(conjuncts);
}

/* "changes" gets how often the first allowed value differs from the last branch's. */
static VsoTags
tags_under(const VsoSchema *schema, List *branches, VsoValue name, int *changes)
{
	VsoTags tags = {name, palloc0(sizeof(List *) * list_length(branches))};
	const VsoValue *previous = NULL;

	*changes = 0;
	for (int i = 0; i < list_length(branches); i++)
	{
		if (!vso_tag_values(schema, list_nth(branches, i), name, &tags.allowed[i]))
			tags.untagged = lappend(tags.untagged, list_nth(branches, i));
		if (tags.allowed[i] == NIL)
			continue;
		tags.count += list_length(tags.allowed[i]);
		*changes +=
			previous != NULL && !vso_equal(*previous, *(VsoValue *) linitial(tags.allowed[i]));
		previous = linitial(tags.allowed[i]);
	}
	return tags;
}

/* Favours the name whose values change most often from branch to branch, then the fewest values. */
VsoTags
vso_union_tags(const VsoSchema *schema, List *branches)
{
	Candidates candidates = {0};
	VsoTags best = {0};
	int best_changes = 0;
	ListCell *cell;

	foreach (cell, branches)
		add_candidates(&candidates, lfirst(cell));
	for (int i = 0; i < candidates.count; i++)
	{
		int changes;
		VsoTags tags = tags_under(schema, branches, candidates.names[i], &changes);

		if (changes > best_changes || (changes == best_changes && tags.count < best.count))
		{
			best = tags;
			best_changes = changes;
		}
	}
	return best;
}
