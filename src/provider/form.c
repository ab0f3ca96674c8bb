/*
 * form.c
 *	  Merging the subschemas that apply to one value into a form.
 *
 * A form is made from a list of parts, and the same list always gives the same form, which is
 * what closes the cycles of a recursive schema.  A union among the parts becomes one form for each
 * branch, made from that branch and all the parts.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "json/number.h"
#include "provider/form_state.h"

/* Parts beyond a few for each node come from unions that multiply. */
#define PARTS_PER_NODE 16
#define SPARE_PARTS 200000

/* Forms that are being made at once, one inside the other. */
#define MAX_NESTING 1000

uint8
vso_node_keyword_types(const VsoNode *node, VsoValue keyword)
{
	uint8 types = vso_keyword_types(keyword);

	if (types == 0 || (node->ref != NULL && node->draft <= VSO_DRAFT_7))
		return 0;
	return vso_is_keyword(node->draft, keyword) ? types : 0;
}

/* Does the part say anything but where to look next? */
static bool
constrains(const VsoPart *part)
{
	const VsoNode *node = part->node;
	VsoValue key;
	VsoValue value;

	if (node->types != VSO_TYPE_ANY)
		return true;
	for (VsoCursor c = vso_members(node->source); vso_next_member(&c, &key, &value);)
	{
		if (vso_node_keyword_types(node, key) != 0 && key.data[0] != '$' &&
			!vso_string_is(key, "allOf") && !(part->took_any_of && vso_string_is(key, "anyOf")) &&
			!(part->took_one_of && vso_string_is(key, "oneOf")))
			return true;
	}
	return false;
}

List *
vso_form_flatten(VsoForms *forms, List *nodes, const VsoNode *node)
{
	check_stack_depth();
	if (node == NULL || forms->seen[node->id] == forms->walks)
		return nodes;
	forms->seen[node->id] = forms->walks;
	forms->budget--;
	nodes = vso_form_flatten(forms, vso_append_node(nodes, node), node->ref);
	nodes = vso_form_flatten(forms, nodes, node->dynamic_ref);
	for (int i = 0; i < node->all_of.count; i++)
		nodes = vso_form_flatten(forms, nodes, node->all_of.items[i]);
	return nodes;
}

/* Is any of these lower bounds above any of these upper ones? */
static bool
numbers_conflict(const VsoNode *low, const VsoNode *high)
{
	const VsoValue lows[] = {low->minimum, low->exclusive_minimum};
	const VsoValue highs[] = {high->maximum, high->exclusive_maximum};

	for (int i = 0; i < lengthof(lows); i++)
	{
		for (int j = 0; j < lengthof(highs); j++)
		{
			if (vso_present(lows[i]) && vso_present(highs[j]) &&
				vso_number_compare(vso_number(lows[i]), vso_number(highs[j])) >= (i + j == 0))
				return true;
		}
	}
	return false;
}

static bool
fits_all(VsoForms *forms, List *parts, VsoValue value)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach (cell, parts)
	{
		if (vso_node_check(forms->schema, ((VsoPart *) lfirst(cell))->node, value) ==
			VSO_SCHEMA_VIOLATION)
			return false;
	}
	return true;
}

static uint8
common_types(VsoForms *forms, List *parts)
{
	uint8 types = VSO_TYPE_ANY;
	ListCell *cell;
	ListCell *other;

	foreach (cell, parts)
	{
		const VsoNode *low = ((VsoPart *) lfirst(cell))->node;

		CHECK_FOR_INTERRUPTS();
		types &= vso_node_types(low);
		forms->budget -= list_length(parts) / 64;
		foreach (other, parts)
		{
			const VsoNode *high = ((VsoPart *) lfirst(other))->node;

			if (forms->budget < 0)
				break;
			if (numbers_conflict(low, high))
				types &= ~VSO_TYPE_NUMBER;
			if (low->length.min > high->length.max)
				types &= ~VSO_TYPE_STRING;
			if (low->item_count.min > high->item_count.max)
				types &= ~VSO_TYPE_ARRAY;
			if (low->property_count.min > high->property_count.max)
				types &= ~VSO_TYPE_OBJECT;
		}
	}
	if ((types & VSO_TYPE_NULL) && !fits_all(forms, parts, (VsoValue){.kind = VSO_JSON_NULL}))
		types &= ~VSO_TYPE_NULL;
	return types;
}

/* Whoever writes "properties" and no "type" means an object. */
static uint8
implied_types(List *parts)
{
	uint8 implied = 0;
	ListCell *cell;

	foreach (cell, parts)
	{
		const VsoNode *node = ((VsoPart *) lfirst(cell))->node;
		VsoValue key;
		VsoValue value;

		if (node->types != VSO_TYPE_ANY)
			return VSO_TYPE_ANY;
		for (VsoCursor c = vso_members(node->source); vso_next_member(&c, &key, &value);)
		{
			uint8 types = vso_node_keyword_types(node, key);

			/* OpenAPI gives formats to numbers too. */
			if (types != VSO_TYPE_ANY && (node->format != NULL || !vso_string_is(key, "format")))
				implied |= types;
		}
	}
	return implied != 0 ? implied : VSO_TYPE_ANY;
}

static bool
find_literals(VsoForms *forms, VsoForm *form)
{
	ListCell *cell;

	foreach (cell, form->parts)
	{
		const VsoNode *node = ((VsoPart *) lfirst(cell))->node;
		VsoCursor c = vso_elements(node->enumeration);
		bool single = vso_present(node->constant);
		VsoValue value = node->constant;
		uint32 count = single ? 1 : node->enumeration.len;

		if (!vso_node_lists_values(node))
			continue;
		form->literals = node;
		form->fits = palloc(sizeof(bool) * count);
		form->types = 0;
		for (uint32 i = 0; i < count && (single || vso_next_element(&c, &value)); i++)
		{
			form->fits[i] = fits_all(forms, form->parts, value);
			if (form->fits[i])
				form->types |= vso_type_of(value);
		}
		return true;
	}
	return false;
}

/* Do its branches say no more than which properties must or must not be there? */
static bool
is_condition(const VsoNodes *branches)
{
	for (int i = 0; i < branches->count; i++)
	{
		const VsoNode *branch = branches->items[i];
		VsoValue key;
		VsoValue value;

		for (VsoCursor c = vso_members(branch->source); vso_next_member(&c, &key, &value);)
		{
			if (vso_keyword_types(key) != 0 && !vso_string_is(key, "required") &&
				!vso_string_is(key, "not"))
				return false;
		}
	}
	return true;
}

static void
add_branch(VsoForm *form, VsoUse *branch)
{
	if (branch->form->types != 0)
		form->branches = lappend(form->branches, branch);
	form->types |= branch->form->types;
}

static void
make_branches(VsoForms *forms, VsoForm *form, const VsoPart *owner, bool exclusive)
{
	const VsoNodes *branches = exclusive ? &owner->node->one_of : &owner->node->any_of;
	List *inherited = NIL;
	VsoForm joined = {0};
	ListCell *cell;

	foreach (cell, form->parts)
	{
		VsoPart *part = palloc(sizeof(VsoPart));

		*part = *(VsoPart *) lfirst(cell);
		part->inherited = true;
		part->took_any_of |= lfirst(cell) == owner && !exclusive;
		part->took_one_of |= lfirst(cell) == owner && exclusive;
		if (constrains(part))
			inherited = lappend(inherited, part);
	}
	for (int i = 0; i < branches->count; i++)
		add_branch(&joined, vso_form_use(forms, inherited, vso_append_node(NIL, branches->items[i]),
										 branches->items[i]));
	form->branches = joined.branches;
	form->types &= joined.types;
	form->exclusive = exclusive;
}

/* A root that has properties of its own stays an object, which providers want there. */
static bool
find_union(VsoForms *forms, VsoForm *form)
{
	ListCell *cell;

	if (form->enumerated && forms->nesting == 1)
		return false;
	foreach (cell, form->parts)
	{
		const VsoPart *part = lfirst(cell);
		bool any = !part->took_any_of && !is_condition(&part->node->any_of);

		if (any || (!part->took_one_of && !is_condition(&part->node->one_of)))
		{
			make_branches(forms, form, part, !any);
			return true;
		}
	}
	return false;
}

static void
fill_form(VsoForms *forms, VsoForm *form, const VsoNode *at)
{
	ListCell *cell;

	foreach (cell, form->parts)
	{
		const VsoNode *node = ((VsoPart *) lfirst(cell))->node;

		form->enumerated |= vso_present(vso_property(node->source, "properties"));
	}
	form->types = common_types(forms, form->parts);
	if (form->types == 0 || find_literals(forms, form) || find_union(forms, form))
		return;

	form->types &= implied_types(form->parts);
	if (form->parts != NIL && (form->types & VSO_TYPE_OBJECT))
		vso_form_object(forms, form, at);
	if (form->parts != NIL && (form->types & VSO_TYPE_ARRAY))
		vso_form_array(forms, form, at);
}

static bool
same_parts(List *a, List *b)
{
	if (list_length(a) != list_length(b))
		return false;
	for (int i = 0; i < list_length(a); i++)
	{
		const VsoPart *first = list_nth(a, i);
		const VsoPart *second = list_nth(b, i);

		if (first->node != second->node || first->inherited != second->inherited ||
			first->took_any_of != second->took_any_of || first->took_one_of != second->took_one_of)
			return false;
	}
	return true;
}

static VsoForm *
find_form(VsoForms *forms, List *parts, const VsoNode *at)
{
	List **made = parts != NIL ? &forms->made[((VsoPart *) llast(parts))->node->id] : NULL;
	VsoForm *form;
	ListCell *cell;

	foreach (cell, made != NULL ? *made : NIL)
	{
		if (same_parts(((VsoForm *) lfirst(cell))->parts, parts))
			return lfirst(cell);
	}
	form = palloc0(sizeof(VsoForm));
	form->parts = parts;
	if (made != NULL)
		*made = lappend(*made, form);

	forms->budget -= 1 + list_length(parts);
	if (++forms->nesting > MAX_NESTING)
		forms->budget = -1;
	if (forms->budget >= 0)
		fill_form(forms, form, at);
	forms->nesting--;
	return form;
}

static bool
is_definition(const VsoNode *node)
{
	return vso_node_is_under(node, "$defs") || vso_node_is_under(node, "definitions");
}

VsoUse *
vso_form_use(VsoForms *forms, List *inherited, List *nodes, const VsoNode *at)
{
	VsoUse *use = palloc0(sizeof(VsoUse));
	const VsoNode *definition = NULL;
	List *parts = list_copy(inherited);
	List *merged = NIL;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	forms->walks++;
	foreach (cell, inherited)
		forms->seen[((VsoPart *) lfirst(cell))->node->id] = forms->walks;
	foreach (cell, nodes)
		merged = vso_form_flatten(forms, merged, lfirst(cell));
	foreach (cell, merged)
	{
		VsoPart *part = palloc0(sizeof(VsoPart));

		part->node = lfirst(cell);
		if (definition == NULL && is_definition(part->node))
			definition = part->node;
		if (constrains(part))
			parts = lappend(parts, part);
		else
			use->annotators = vso_append_node(use->annotators, part->node);
	}

	use->at = at;
	use->form = find_form(forms, parts, at);
	use->form->uses++;
	use->form->is_definition = list_length(parts) == 1 && inherited == NIL &&
							   is_definition(((VsoPart *) linitial(parts))->node);
	if (use->form->is_definition)
		use->form->definition = ((VsoPart *) linitial(parts))->node;
	else if (use->form->definition == NULL)
		use->form->definition = definition;
	return use;
}

VsoUse *
vso_form_union(List *uses, const VsoNode *at)
{
	VsoUse *use = palloc0(sizeof(VsoUse));
	ListCell *cell;

	use->at = at;
	use->form = palloc0(sizeof(VsoForm));
	foreach (cell, uses)
		add_branch(use->form, lfirst(cell));
	return list_length(use->form->branches) == 1 ? linitial(use->form->branches) : use;
}

VsoForms *
vso_forms_create(const VsoSchema *schema, VsoWritten *written)
{
	int count = vso_schema_node_count(schema);
	VsoForms *forms = palloc0(sizeof(VsoForms));

	forms->schema = schema;
	forms->written = written;
	forms->made = palloc0(sizeof(List *) * count);
	forms->seen = palloc0(sizeof(int64) * count);
	forms->budget = (int64) count * PARTS_PER_NODE + SPARE_PARTS;
	return forms;
}

VsoUse *
vso_form_of(VsoForms *forms, const VsoNode *node)
{
	VsoUse *use = vso_form_use(forms, NIL, vso_append_node(NIL, node), node);

	return forms->budget >= 0 ? use : NULL;
}
