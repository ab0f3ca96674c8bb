/*
 * form_children.c
 *	  The members and items of a form.
 *
 * Conditions (if, dependencies, a union that only says which properties must be there) have no
 * form.  The properties that they declare become optional members, since a provider that closes
 * objects would otherwise keep the model from writing them.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "provider/form_state.h"

/* One mention of a property's name. */
typedef struct Mention
{
	VsoValue name;
	int order;
	bool required;
	bool declared;				/* by a part */
	const VsoNode *conditional; /* its schema under a condition */
	VsoMember *member;			/* in the first mention of each name */
} Mention;

static List *
mention(List *mentions, Mention mentioned)
{
	Mention *copy = palloc(sizeof(Mention));

	CHECK_FOR_INTERRUPTS();
	*copy = mentioned;
	copy->order = list_length(mentions);
	return lappend(mentions, copy);
}

static List *
mention_properties(VsoForms *forms, List *mentions, const VsoNode *node, bool conditional)
{
	const VsoTree *written = NULL;

	if (forms->written != NULL && node->properties.count > 0)
		written = vso_written_keyword(forms->written, node, "properties");
	written = written != NULL ? written->first : NULL;

	forms->budget -= node->properties.count;
	for (int i = 0; i < node->properties.count; i++)
	{
		VsoValue name = written != NULL ? written->key : node->properties.items[i].name;

		mentions = mention(
			mentions,
			(Mention){.name = name,
					  .declared = !conditional,
					  .conditional =
						  conditional ? vso_properties_find(&node->properties, name) : NULL});
		written = written != NULL ? written->next : NULL;
	}
	return mentions;
}

/* Mentions what the node's in-place applicators declare.  "if" and "not" only test a value. */
static List *
mention_conditional(VsoForms *forms, List *mentions, const VsoPart *part)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, vso_node_in_place(part->node))
	{
		const VsoNode *inner = lfirst(cell);
		const char *keyword = inner->parent == part->node && inner->keyword ? inner->keyword : "";

		if (inner == part->node->negated || inner == part->node->condition ||
			forms->seen[inner->id] == forms->walks ||
			(part->took_any_of && strcmp(keyword, "anyOf") == 0) ||
			(part->took_one_of && strcmp(keyword, "oneOf") == 0))
			continue;
		forms->seen[inner->id] = forms->walks;
		forms->budget--;
		mentions = mention_properties(forms, mentions, inner, true);
		mentions = mention_conditional(forms, mentions, &(VsoPart){inner});
	}
	return mentions;
}

static List *
collect_mentions(VsoForms *forms, List *parts)
{
	List *mentions = NIL;
	ListCell *cell;

	forms->walks++;
	foreach (cell, parts)
	{
		const VsoNode *node = ((VsoPart *) lfirst(cell))->node;

		(void) vso_form_flatten(forms, NIL, node);
		mentions = mention_properties(forms, mentions, node, false);
	}
	foreach (cell, parts)
		mentions = mention_conditional(forms, mentions, lfirst(cell));
	foreach (cell, parts)
	{
		VsoValue required = ((VsoPart *) lfirst(cell))->node->required;
		VsoValue name;

		for (VsoCursor c = vso_elements(required); vso_next_element(&c, &name);)
			mentions = mention(mentions, (Mention){.name = name, .required = true});
	}
	return mentions;
}

static int
compare_mentions(const ListCell *a, const ListCell *b)
{
	const Mention *first = lfirst(a);
	const Mention *second = lfirst(b);
	int order = vso_key_compare(first->name, second->name);

	return order != 0 ? order : first->order - second->order;
}

/* What the parts ask of the property of that name. */
static List *
property_nodes(List *parts, VsoValue name)
{
	List *nodes = NIL;
	ListCell *cell;

	foreach (cell, parts)
	{
		const VsoNode *node = ((VsoPart *) lfirst(cell))->node;
		int before = list_length(nodes);

		nodes = vso_append_node(nodes, vso_properties_find(&node->properties, name));
		for (int i = 0; i < node->pattern_properties.count; i++)
		{
			const VsoProperty *pattern = &node->pattern_properties.items[i];

			CHECK_FOR_INTERRUPTS();
			if (vso_regex_match(pattern->regex, name.data, name.len) == VSO_MATCH_YES)
				nodes = vso_append_node(nodes, pattern->node);
		}
		if (list_length(nodes) == before)
			nodes = vso_append_node(nodes, node->additional_properties);
	}
	return nodes;
}

/* Makes the member that "sorted" mentions from "start" on, and returns where the next begins. */
static int
make_member(VsoForms *forms, VsoForm *form, List *sorted, int start, const VsoNode *at)
{
	Mention *first = list_nth(sorted, start);
	VsoMember *member = palloc0(sizeof(VsoMember));
	List *nodes = property_nodes(form->parts, first->name);
	List *alternatives = NIL;
	int end = start;

	first->member = member;
	member->name = first->name;
	for (; end < list_length(sorted); end++)
	{
		const Mention *next = list_nth(sorted, end);

		if (vso_key_compare(next->name, first->name) != 0)
			break;
		member->required |= next->required;
		if (next->conditional != NULL && !first->declared)
			alternatives = lappend(
				alternatives,
				vso_form_use(forms, NIL, vso_append_node(list_copy(nodes), next->conditional),
							 next->conditional));
	}
	member->use = alternatives != NIL
					  ? vso_form_union(alternatives, at)
					  : vso_form_use(forms, NIL, nodes, nodes ? linitial(nodes) : at);
	return end;
}

/* "unevaluatedProperties" is taken in only where the members are all that can be evaluated. */
static void
make_others(VsoForms *forms, VsoForm *form)
{
	List *others = NIL;
	List *unevaluated = NIL;
	bool conditional = false;
	ListCell *cell;

	foreach (cell, form->parts)
	{
		const VsoNode *node = ((VsoPart *) lfirst(cell))->node;

		form->patterned |= node->pattern_properties.count > 0;
		conditional |= node->condition != NULL ||
					   node->dependents.count + node->any_of.count + node->one_of.count > 0;
		others = vso_append_node(others, node->additional_properties);
		unevaluated = vso_append_node(unevaluated, node->unevaluated_properties);
	}
	if (others == NIL && !conditional && list_length(unevaluated) == 1)
		others = unevaluated;
	if (others != NIL && !form->patterned)
		form->others = vso_form_use(forms, NIL, others, linitial(others));
}

void
vso_form_object(VsoForms *forms, VsoForm *form, const VsoNode *at)
{
	List *mentions = collect_mentions(forms, form->parts);
	List *sorted = list_copy(mentions);
	ListCell *cell;

	list_sort(sorted, compare_mentions);
	for (int i = 0; i < list_length(sorted) && forms->budget >= 0;)
		i = make_member(forms, form, sorted, i, at);
	foreach (cell, mentions)
	{
		VsoMember *member = ((Mention *) lfirst(cell))->member;

		if (member != NULL && member->use->form->types != 0)
			form->members = lappend(form->members, member);
		else if (member != NULL && member->required)
			form->types &= ~VSO_TYPE_OBJECT;
	}
	make_others(forms, form);
}

/* What the parts ask of the item at that index. */
static VsoUse *
make_item(VsoForms *forms, List *parts, int index, const VsoNode *at)
{
	List *nodes = NIL;
	ListCell *cell;

	foreach (cell, parts)
	{
		const VsoNode *node = ((VsoPart *) lfirst(cell))->node;

		nodes = vso_append_node(nodes, vso_node_item(node, index));
	}
	return vso_form_use(forms, NIL, nodes, nodes != NIL ? linitial(nodes) : at);
}

void
vso_form_array(VsoForms *forms, VsoForm *form, const VsoNode *at)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, form->parts)
		count = Max(count, ((VsoPart *) lfirst(cell))->node->prefix_items.count);
	for (int i = 0; i <= count; i++)
	{
		form->items = make_item(forms, form->parts, i, at);
		if (i == count || form->items->form->types == 0)
			break;
		form->prefix = lappend(form->prefix, form->items);
	}
}

bool
vso_form_has_member(VsoForm *form, const char *name)
{
	List *forms = list_make1(form);
	ListCell *outer;
	ListCell *cell;

	foreach (outer, forms)
	{
		form = lfirst(outer);
		CHECK_FOR_INTERRUPTS();
		foreach (cell, form->members)
		{
			if (vso_string_is(((VsoMember *) lfirst(cell))->name, name))
				return true;
		}
		foreach (cell, form->branches)
		{
			VsoForm *branch = ((VsoUse *) lfirst(cell))->form;

			forms =
				branch->uses > 1 ? list_append_unique_ptr(forms, branch) : lappend(forms, branch);
		}
	}
	return false;
}

/*
 * Returns the form on the search's path that this one leads back to by no property, if any; the
 * caller's property then closes a cycle.  What lies behind optional properties goes into "later".
 */
static VsoForm *
relax_from(VsoForm *form, int depth, List **later)
{
	List *inner;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (form->depth != 0)
	{
		while (form != NULL && form->depth < 0)
			form = form->returns;
		return form;
	}

	form->depth = depth;
	foreach (cell, form->members)
	{
		VsoMember *member = lfirst(cell);

		if (member->required)
			member->relaxed = relax_from(member->use->form, depth + 1, later) != NULL;
		else
			*later = lappend(*later, member->use->form);
	}
	if (form->others != NULL)
		*later = lappend(*later, form->others->form);

	inner = list_concat_copy(form->branches, form->prefix);
	if (form->items != NULL)
		inner = lappend(inner, form->items);
	foreach (cell, inner)
	{
		VsoForm *reached = relax_from(((VsoUse *) lfirst(cell))->form, depth + 1, later);

		if (reached != NULL && reached->depth < (form->returns ? form->returns : form)->depth)
			form->returns = reached;
	}
	form->depth = -1;
	return form->returns;
}

void
vso_form_relax_cycles(VsoForm *root)
{
	List *later = list_make1(root);

	for (int i = 0; i < list_length(later); i++)
		(void) relax_from(list_nth(later, i), 1, &later);
}
