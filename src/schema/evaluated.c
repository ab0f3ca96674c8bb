/*
 * evaluated.c
 *	  Which items and properties are left for unevaluatedItems and unevaluatedProperties.
 *
 * No other step keeps track.  Instead this walks the nodes that apply in place, and asks again
 * which optional branches hold.  It takes for granted whatever the node needs anyway: if that
 * fails, so does the node, and a report is better off without the same fault told twice.
 */
#include "postgres.h"

#include "schema/plan.h"

typedef struct Marker
{
	VsoRun *run;
	VsoValue value;
	bool *evaluated;
} Marker;

static void mark_nested(const Marker *marker, const VsoNode *node);

static void
mark_first(const Marker *marker, uint32 count)
{
	memset(marker->evaluated, true, Min(count, marker->value.len));
}

static void
mark_properties(const Marker *marker, const VsoNode *node)
{
	VsoCursor cursor = vso_members(marker->value);
	VsoValue name;
	VsoValue member;

	if (node->additional_properties != NULL)
		mark_first(marker, VSO_UNBOUNDED);
	if (node->properties.count + node->pattern_properties.count == 0)
		return;
	for (bool *flag = marker->evaluated; vso_next_member(&cursor, &name, &member); flag++)
	{
		*flag = *flag || vso_properties_find(&node->properties, name) != NULL;
		for (int i = 0; !*flag && i < node->pattern_properties.count; i++)
		{
			const VsoProperty *pattern = &node->pattern_properties.items[i];

			*flag = vso_pattern_matches(marker->run, pattern->node, pattern->regex, name);
		}
	}
}

static void
mark_items(const Marker *marker, const VsoNode *node)
{
	VsoCursor cursor = vso_elements(marker->value);
	VsoValue item;

	mark_first(marker, node->items != NULL ? VSO_UNBOUNDED : (uint32) node->prefix_items.count);
	if (node->contains == NULL || node->draft < VSO_DRAFT_2020)
		return;
	for (bool *flag = marker->evaluated; vso_next_element(&cursor, &item); flag++)
		*flag = *flag || vso_node_holds(node->contains, item, marker->run);
}

static void
mark_union(const Marker *marker, VsoNodes branches)
{
	bool any = false;

	for (int i = 0; i < branches.count; i++)
	{
		if (vso_node_holds(branches.items[i], marker->value, marker->run))
		{
			mark_nested(marker, branches.items[i]);
			any = true;
		}
	}
	if (branches.count > 0 && !any)
		mark_first(marker, VSO_UNBOUNDED);
}

static void
mark(const Marker *marker, const VsoNode *node)
{
	VsoRun *run = marker->run;

	if ((run->fuel -= vso_cost(marker->value)) < 0 && !vso_run_refuel(run, node))
		return;
	if (marker->value.kind == VSO_JSON_OBJECT)
		mark_properties(marker, node);
	else
		mark_items(marker, node);

	mark_nested(marker, node->ref);
	mark_nested(marker, node->dynamic_ref);
	for (int i = 0; i < node->all_of.count; i++)
		mark_nested(marker, node->all_of.items[i]);
	mark_union(marker, node->any_of);
	mark_union(marker, node->one_of);
	if (node->condition != NULL && vso_node_holds(node->condition, marker->value, run))
	{
		mark_nested(marker, node->condition);
		mark_nested(marker, node->then);
	}
	else
		mark_nested(marker, node->otherwise);
	for (int i = 0; i < node->dependents.count; i++)
	{
		if (vso_present(vso_member(marker->value, node->dependents.items[i].name)))
			mark_nested(marker, node->dependents.items[i].node);
	}
}

static void
mark_nested(const Marker *marker, const VsoNode *node)
{
	if (node == NULL)
		return;
	if ((marker->value.kind == VSO_JSON_OBJECT ? node->unevaluated_properties
											   : node->unevaluated_items) != NULL)
		mark_first(marker, VSO_UNBOUNDED);
	else
		mark(marker, node);
}

void
vso_mark_evaluated(VsoRun *run, const VsoNode *node, VsoValue value, bool *evaluated)
{
	mark(&(Marker){run, value, evaluated}, node);
}
