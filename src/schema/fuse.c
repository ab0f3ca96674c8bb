/*
 * fuse.c
 *	  Finishes the steps that read an object's properties, once every node has a plan.
 *
 * Schemas are often put together with allOf, so that several such steps read one object.  Those are
 * fused into a single step, in which each property has the conjunction of its plans.  The
 * conjunctions may be fused in their turn, which in a recursive schema need never end; so fusing
 * stops when it has copied a few times as many names as the schema has.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "schema/plan.h"

#define COPIES_PER_NAME 4
#define MIN_COPIES 500

/* Each name is looked up in each part. */
#define MAX_PARTS 32

static bool
is_fusible(const VsoStep *step)
{
	return step->op == VSO_OP_MEMBERS && step->node->pattern_properties.count == 0;
}

/* The types of JEntry whose every value the plan accepts. */
static uint8
unchecked_entries(const VsoPlan *plan)
{
	uint8 types = 0;

	for (VsoKind kind = VSO_JSON_STRING; kind <= VSO_JSON_NULL; kind++)
		types |= (plan->steps[kind] == NULL) << (kind - VSO_JSON_STRING);
	if (plan->steps[VSO_JSON_ARRAY] == NULL && plan->steps[VSO_JSON_OBJECT] == NULL)
		types |= VSO_ENTRY_BIT(JENTRY_ISCONTAINER);
	return types;
}

/* Names that are only required are additional properties. */
static void
finish_members(VsoStep *step)
{
	VsoName *other = &step->members.other;
	VsoNames *names = &step->members.names;

	other->unchecked = unchecked_entries(other->target);
	for (VsoName *name = names->entries; name < names->entries + names->count; name++)
	{
		if (name->target == NULL)
			name->target = other->target;
		name->unchecked = unchecked_entries(name->target);
	}
	step->function = vso_step_function(step, VSO_JSON_OBJECT);
}

/* What the steps together ask of the property with this name, or if it is absent of any other. */
static const VsoPlan *
joint_plan(List *parts, VsoValue name, List **made)
{
	List *plans = NIL;
	VsoPlan *joint;
	ListCell *cell;

	foreach (cell, parts)
	{
		const VsoStep *part = lfirst(cell);
		const VsoName *known =
			vso_present(name) ? vso_names_find(&part->members.names, name) : NULL;

		if (known == NULL)
			known = &part->members.other;
		if (known->unchecked != VSO_EVERY_ENTRY || (plans == NIL && lnext(parts, cell) == NULL))
			plans = lappend(plans, (VsoPlan *) known->target);
	}

	joint = list_length(plans) == 1 ? linitial(plans) : palloc0(sizeof(VsoPlan));
	for (VsoKind kind = VSO_JSON_STRING; list_length(plans) > 1 && kind <= VSO_JSON_OBJECT; kind++)
	{
		List *steps = NIL;

		foreach (cell, plans)
			steps = vso_steps_add(steps, ((const VsoPlan *) lfirst(cell))->steps[kind]);
		joint->steps[kind] = vso_conjunction(steps, made);
		list_free(steps);
	}
	list_free(plans);
	return joint;
}

static const VsoStep *
fused_step(List *parts, int capacity, List **made)
{
	VsoStep *step = memcpy(palloc(sizeof(VsoStep)), linitial(parts), sizeof(VsoStep));
	ListCell *cell;

	step->members.parts = parts;
	step->members.names = vso_names_create(capacity);
	step->members.other.target = joint_plan(parts, VSO_ABSENT, made);
	step->members.required = 0;
	foreach (cell, parts)
	{
		const VsoNames *names = &((const VsoStep *) lfirst(cell))->members.names;

		for (const VsoName *name = names->entries; name < names->entries + names->count; name++)
		{
			VsoValue text = vso_string(name->data, name->len);
			VsoName *joint = vso_names_add(&step->members.names, text);

			step->members.required += name->required && !joint->required;
			joint->required |= name->required;
			if (joint->target == NULL)
				joint->target = joint_plan(parts, text, made);
		}
	}
	finish_members(step);
	return step;
}

/* Changes a conjunction where it lies, since other steps point to it. */
static void
fuse(VsoStep *all, int64 *allowance, List **made)
{
	VsoSteps *steps = &all->list.steps;
	const VsoStep *fused;
	List *parts = NIL;
	int names = 0;
	int kept = 0;

	for (int i = 0; i < steps->count; i++)
	{
		if (is_fusible(steps->items[i]))
		{
			parts = lappend(parts, unconstify(VsoStep *, steps->items[i]));
			names += steps->items[i]->members.names.count + 1;
		}
	}
	if (list_length(parts) < 2 || names > *allowance || list_length(parts) > MAX_PARTS)
	{
		list_free(parts);
		return;
	}
	*allowance -= names;

	fused = fused_step(parts, names, made);
	for (int i = 0; i < steps->count; i++)
	{
		if (!is_fusible(steps->items[i]))
			steps->items[kept++] = steps->items[i];
		else if (fused != NULL)
		{
			steps->items[kept++] = fused;
			fused = NULL;
		}
	}
	steps->count = kept;
	if (kept == 1)
		*all = *steps->items[0];
}

/* "made" has every MEMBERS, ITEMS and ALL step, and is freed. */
void
vso_fuse(List *made)
{
	int64 allowance = MIN_COPIES;

	for (int i = 0; i < list_length(made); i++)
	{
		VsoStep *step = list_nth(made, i);

		if (step->op == VSO_OP_MEMBERS)
		{
			finish_members(step);
			allowance += COPIES_PER_NAME * step->members.names.count;
		}
	}
	for (int i = 0; i < list_length(made); i++)
	{
		VsoStep *step = list_nth(made, i);

		CHECK_FOR_INTERRUPTS();
		if (step->op == VSO_OP_ALL)
			fuse(step, &allowance, &made);
		else if (step->op == VSO_OP_ITEMS)
			step->items.unchecked = unchecked_entries(step->items.plan);
	}
	list_free(made);
}
