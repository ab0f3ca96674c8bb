/*
 * place.c
 *	  What a report may say about a place in the document.
 *
 * Whether a value is sensitive, and whether its name is declared, must not depend on the branch
 * that happens to be reported.  So both are read from every node that could apply there.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "json/pointer.h"
#include "schema/compiler.h"
#include "schema/report.h"

/* A path shows this much of each name. */
#define MAX_NAME_BYTES 200

typedef struct Gathering
{
	VsoPlace *place;
	bool *seen; /* by id */
} Gathering;

static void
gather(const VsoNode **slot, void *arg)
{
	Gathering *gathering = arg;
	const VsoNode *node = *slot;

	if (node == NULL || gathering->seen[node->id])
		return;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	gathering->seen[node->id] = true;
	gathering->place->nodes = vso_append_node(gathering->place->nodes, node);
	gathering->place->sensitive |= node->sensitive;
	vso_node_visit(node, true, gather, gathering);
}

static void
gather_node(Gathering *gathering, const VsoNode *node)
{
	gather(&node, gathering);
}

/* Gathers what one of the parent's nodes applies to a property.  Does that node name it? */
static bool
gather_property(Gathering *gathering, const VsoNode *parent)
{
	VsoValue name = gathering->place->name;
	const VsoNode *declared = vso_properties_find(&parent->properties, name);
	bool required = vso_node_requires(parent, name);

	gather_node(gathering, declared);
	for (int i = 0; i < parent->pattern_properties.count; i++)
	{
		const VsoProperty *pattern = &parent->pattern_properties.items[i];

		CHECK_FOR_INTERRUPTS();
		if (vso_regex_match(pattern->regex, name.data, name.len) != VSO_MATCH_NO)
			gather_node(gathering, pattern->node);
	}
	if (declared == NULL)
	{
		gather_node(gathering, parent->additional_properties);
		gather_node(gathering, parent->unevaluated_properties);
	}
	gathering->place->optional &= !required;
	return declared != NULL || required;
}

static void
gather_item(Gathering *gathering, const VsoNode *parent)
{
	uint32 index = gathering->place->index;

	gather_node(gathering, vso_node_item(parent, index));
	gather_node(gathering, parent->contains);
	gather_node(gathering, parent->unevaluated_items);
}

static char *
child_path(const char *parent, const VsoPlace *place, bool shown)
{
	StringInfoData path;
	VsoValue name = place->name;

	if (!vso_present(name))
		return psprintf("%s/%u", parent, place->index);
	if (!shown)
		return psprintf("%s/*", parent);

	initStringInfo(&path);
	appendStringInfoString(&path, parent);
	name.len = pg_mbcliplen(name.data, name.len, MAX_NAME_BYTES);
	vso_pointer_append(&path, name);
	if (name.len < place->name.len)
		appendStringInfoString(&path, "...");
	return path.data;
}

void
vso_place_study(VsoPlace *place, const VsoNode *root, VsoRun *run)
{
	VsoPlace *parent = place->parent;
	Gathering gathering = {place};
	bool declared = !vso_present(place->name);
	ListCell *cell;

	if (place->path != NULL)
		return;
	gathering.seen = palloc0(sizeof(bool) * vso_schema_node_count(run->schema));
	if (parent == NULL)
	{
		gather_node(&gathering, root);
		place->path = place->declared_path = "";
	}
	else
	{
		vso_place_study(parent, root, run);
		place->sensitive = parent->sensitive;
		place->optional = vso_present(place->name);
		foreach (cell, parent->nodes)
		{
			if (vso_present(place->name))
				declared |= gather_property(&gathering, lfirst(cell));
			else
				gather_item(&gathering, lfirst(cell));
		}
		place->concealed = parent->sensitive && !declared;
		place->path = child_path(parent->path, place, !place->concealed);
		place->declared_path = child_path(parent->declared_path, place, declared);
	}
	pfree(gathering.seen);
}
