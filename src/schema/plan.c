/*
 * plan.c
 *	  The compiler's last pass: turns each node into a step for each kind of value.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "json/equal.h"
#include "schema/compiler.h"
#include "schema/plan.h"

/* A conjunction with up to this many steps is copied into the one around it. */
#define MAX_FLATTENED 8

/* Each tag's entry repeats the branches that have no tag, so those must be few. */
#define MAX_UNTAGGED 16

/* Nested unions each list the tags of all within them, so a schema's tags are rationed. */
#define MAX_TAGS 200000

/* Up to this many patternProperties are tried on each declared name in advance. */
#define MAX_TRIED_PATTERNS 8

typedef struct Planner
{
	VsoSchema *schema;
	bool *planned; /* by id */
	const VsoNode *node;
	VsoKind kind;
	List *steps; /* that must all hold for this node and kind */
	int tags;	 /* in all dispatch tables */
	List *made;	 /* the steps that vso_fuse() finishes */
} Planner;

static const VsoPlan accept_all = {0};

static VsoStep *
copy_step(VsoStep step)
{
	return memcpy(palloc(sizeof(VsoStep)), &step, sizeof(VsoStep));
}

static const VsoStep *
make_step(const Planner *planner, VsoStep step)
{
	step.node = planner->node;
	step.function = vso_step_function(&step, planner->kind);
	return copy_step(step);
}

/* A step that no value of the kind passes.  Its op says why. */
static const VsoStep *
rejection(const Planner *planner, VsoOp op)
{
	return copy_step((VsoStep){vso_reject, planner->node, op});
}

/* Adds to a list of steps that must all hold. */
List *
vso_steps_add(List *steps, const VsoStep *step)
{
	if (step == NULL)
		return steps;
	if (step->op != VSO_OP_ALL || step->list.steps.count > MAX_FLATTENED)
		return lappend(steps, unconstify(VsoStep *, step));
	for (int i = 0; i < step->list.steps.count; i++)
		steps = lappend(steps, unconstify(VsoStep *, step->list.steps.items[i]));
	return steps;
}

/* Joins such a list into one step.  A new one is added to "made". */
const VsoStep *
vso_conjunction(List *steps, List **made)
{
	VsoStep all = {.op = VSO_OP_ALL, .list.steps.count = list_length(steps)};
	ListCell *cell;

	if (steps == NIL)
		return NULL;
	foreach (cell, steps)
	{
		if (list_length(steps) == 1 || vso_step_rejects_all(lfirst(cell)))
			return lfirst(cell);
	}
	all.list.steps.items = palloc(sizeof(VsoStep *) * list_length(steps));
	foreach (cell, steps)
		all.list.steps.items[foreach_current_index(cell)] = lfirst(cell);
	all.node = all.list.steps.items[0]->node;
	all.function = vso_step_function(&all, VSO_JSON_ABSENT);
	*made = lappend(*made, copy_step(all));
	return llast(*made);
}

static void
require(Planner *planner, const VsoStep *step)
{
	planner->steps = vso_steps_add(planner->steps, step);
}

static void
add_step(Planner *planner, VsoStep step)
{
	require(planner, make_step(planner, step));
	if (step.op == VSO_OP_MEMBERS || step.op == VSO_OP_ITEMS)
		planner->made = lappend(planner->made, llast(planner->steps));
}

static const VsoPlan *
plan_for(const Planner *planner, const VsoNode *node)
{
	return node != NULL ? vso_plan_of(planner->schema, node) : &accept_all;
}

/* The step of a node that applies in place, and so has been planned. */
static const VsoStep *
step_for(const Planner *planner, const VsoNode *node)
{
	return plan_for(planner, node)->steps[planner->kind];
}

static int
compare_hashes(const void *a, const void *b)
{
	uint64 left = ((const VsoHashedValue *) a)->hash;
	uint64 right = ((const VsoHashedValue *) b)->hash;

	return (left > right) - (left < right);
}

static void
plan_values(Planner *planner, VsoOp op, List *values)
{
	VsoKind kind = planner->kind;
	VsoStep step = {.op = op};
	int count = 0;
	ListCell *cell;

	foreach (cell, values)
		count += ((VsoValue *) lfirst(cell))->kind == kind;
	if (count == 0)
		require(planner, rejection(planner, op));
	if (count == 0 || kind == VSO_JSON_FALSE || kind == VSO_JSON_TRUE || kind == VSO_JSON_NULL)
		return;

	if (kind == VSO_JSON_STRING)
		step.strings = vso_names_create(count);
	else
		step.values.items = palloc(sizeof(VsoHashedValue) * count);
	foreach (cell, values)
	{
		VsoValue value = *(VsoValue *) lfirst(cell);

		if (value.kind == kind && kind == VSO_JSON_STRING)
			vso_names_add(&step.strings, value);
		else if (value.kind == kind)
			step.values.items[step.values.count++] = (VsoHashedValue){vso_hash(value), value};
	}
	if (kind != VSO_JSON_STRING)
		qsort(step.values.items, count, sizeof(VsoHashedValue), compare_hashes);
	add_step(planner, step);
}

static void
plan_range(Planner *planner, VsoOp op, VsoRange range)
{
	if (range.min > 0 || range.max != VSO_UNBOUNDED)
		add_step(planner, (VsoStep){.op = op, .range = range});
}

static void
plan_bound(Planner *planner, VsoValue limit, int side, bool exclusive)
{
	if (vso_present(limit))
		add_step(planner,
				 (VsoStep){.op = VSO_OP_BOUND, .bound = {vso_number(limit), side, exclusive}});
}

static void
plan_number(Planner *planner, const VsoNode *node)
{
	if (!(node->types & VSO_TYPE_FRACTION))
		add_step(planner, (VsoStep){.op = VSO_OP_TYPE});
	plan_bound(planner, node->minimum, 1, false);
	plan_bound(planner, node->exclusive_minimum, 1, true);
	plan_bound(planner, node->maximum, -1, false);
	plan_bound(planner, node->exclusive_maximum, -1, true);
	if (vso_present(node->multiple_of))
		add_step(planner, (VsoStep){.op = VSO_OP_MULTIPLE});
}

static void
plan_string(Planner *planner, const VsoNode *node)
{
	plan_range(planner, VSO_OP_LENGTH, node->length);
	if (node->format != NULL)
		add_step(planner, (VsoStep){.op = VSO_OP_FORMAT});
	if (node->regex != NULL)
		add_step(planner, (VsoStep){.op = VSO_OP_PATTERN});
}

static void
plan_array(Planner *planner, const VsoNode *node)
{
	plan_range(planner, VSO_OP_COUNT, node->item_count);
	if (node->items != NULL || node->prefix_items.count > 0)
		add_step(planner, (VsoStep){.op = VSO_OP_ITEMS, .items = {plan_for(planner, node->items)}});
	if (node->contains != NULL)
		add_step(planner,
				 (VsoStep){.op = VSO_OP_CONTAINS, .plan = plan_for(planner, node->contains)});
	if (node->unique_items)
		add_step(planner, (VsoStep){.op = VSO_OP_UNIQUE});
}

/* Notes the names that no pattern matches, which then need not be tried for each document. */
static void
rule_out_patterns(VsoNames *names, const VsoProperties *patterns)
{
	if (patterns->count > MAX_TRIED_PATTERNS)
		return;
	for (VsoName *name = names->entries; name < names->entries + names->count; name++)
	{
		CHECK_FOR_INTERRUPTS();
		name->patternless = true;
		for (int i = 0; i < patterns->count; i++)
			name->patternless &=
				vso_regex_match(patterns->items[i].regex, name->data, name->len) == VSO_MATCH_NO;
	}
}

static void
plan_members(Planner *planner, const VsoNode *node)
{
	const VsoNode *additional = node->additional_properties;
	VsoStep step = {.op = VSO_OP_MEMBERS};
	VsoValue name;
	int count = node->properties.count;

	if (additional != NULL && additional->source.kind == VSO_JSON_TRUE)
		additional = NULL;
	if (count + node->pattern_properties.count + node->required.len == 0 && additional == NULL)
		return;

	for (VsoCursor c = vso_elements(node->required); vso_next_element(&c, &name);)
		count += vso_properties_find(&node->properties, name) == NULL;
	step.members.names = vso_names_create(count);
	step.members.other.target = plan_for(planner, additional);
	step.members.required = node->required.len;

	/* Required names go in first, since an earlier entry is found sooner. */
	for (VsoCursor c = vso_elements(node->required); vso_next_element(&c, &name);)
		vso_names_add(&step.members.names, name)->required = true;
	for (int i = 0; i < node->properties.count; i++)
		vso_names_add(&step.members.names, node->properties.items[i].name)->target =
			plan_for(planner, node->properties.items[i].node);
	if (node->pattern_properties.count > 0)
		rule_out_patterns(&step.members.names, &node->pattern_properties);
	add_step(planner, step);
}

static void
plan_object(Planner *planner, const VsoNode *node)
{
	plan_range(planner, VSO_OP_COUNT, node->property_count);
	plan_members(planner, node);
	if (node->property_names != NULL)
		add_step(planner,
				 (VsoStep){.op = VSO_OP_NAMES, .plan = plan_for(planner, node->property_names)});
	for (int i = 0; i < node->dependents.count; i++)
	{
		const VsoProperty *dependent = &node->dependents.items[i];

		add_step(planner, (VsoStep){.op = VSO_OP_DEPENDENT,
									.branch = {.then = step_for(planner, dependent->node),
											   .name = dependent->name}});
	}
}

static VsoSteps
steps_for(const Planner *planner, List *nodes)
{
	VsoSteps steps = {list_length(nodes), palloc(sizeof(VsoStep *) * list_length(nodes))};

	for (int i = 0; i < steps.count; i++)
		steps.items[i] = step_for(planner, list_nth(nodes, i));
	return steps;
}

/* A union of these branches, which tries them in turn. */
static const VsoStep *
plain_union(const Planner *planner, VsoOp op, List *branches)
{
	if (branches == NIL)
		return rejection(planner, op);
	if (list_length(branches) == 1)
		return step_for(planner, linitial(branches));
	return make_step(planner, (VsoStep){.op = op, .list = {steps_for(planner, branches)}});
}

/* Maps each value that a branch allows as its tag to the step for the branches left open. */
static void
plan_tags(const Planner *planner, VsoStep *step, List *branches, const VsoTags *tags)
{
	VsoNames *by_tag = &step->list.by_tag;
	ListCell *cell;

	/* Each target is at first a List of branch numbers. */
	*by_tag = vso_names_create(tags->count);
	for (int i = 0; i < list_length(branches); i++)
	{
		foreach (cell, tags->allowed[i])
		{
			VsoName *name = vso_names_add(by_tag, vso_tag_key(*(VsoValue *) lfirst(cell)));

			if (name->target == NULL || llast_int((List *) name->target) != i)
				name->target = lappend_int((List *) name->target, i);
		}
	}

	for (VsoName *name = by_tag->entries; name < by_tag->entries + by_tag->count; name++)
	{
		List *open = NIL;

		foreach (cell, (List *) name->target)
			open = lappend(open, list_nth(branches, lfirst_int(cell)));
		open = list_concat(open, tags->untagged);
		list_free((List *) name->target);
		name->target = plain_union(planner, step->op, open);
		list_free(open);
	}
	step->list.other_tag = plain_union(planner, step->op, tags->untagged);
}

static void
plan_dispatch(Planner *planner, VsoStep *step, List *branches)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "vso tags", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	VsoTags tags = vso_union_tags(planner->schema, branches);

	MemoryContextSwitchTo(caller);
	step->list.tag = tags.name;
	planner->tags += tags.count;
	if (vso_present(tags.name) && list_length(tags.untagged) <= MAX_UNTAGGED &&
		planner->tags <= MAX_TAGS)
		plan_tags(planner, step, branches, &tags);
	MemoryContextDelete(scratch);
}

static const VsoStep *
union_step(Planner *planner, VsoOp op, List *viable)
{
	VsoStep step = {.op = op};
	ListCell *cell;

	if (list_length(viable) < 2)
		return plain_union(planner, op, viable);
	foreach (cell, viable)
	{
		if (op == VSO_OP_ANY_OF && step_for(planner, lfirst(cell)) == NULL)
			return NULL;
	}

	step.list.steps = steps_for(planner, viable);
	if (planner->kind == VSO_JSON_OBJECT && planner->tags <= MAX_TAGS)
		plan_dispatch(planner, &step, viable);
	return make_step(planner, step);
}

static void
plan_union(Planner *planner, VsoOp op, VsoNodes branches)
{
	List *viable;

	if (branches.count == 0)
		return;
	viable = vso_viable_branches(planner->schema, branches, planner->kind);
	require(planner, union_step(planner, op, viable));
	list_free(viable);
}

static void
plan_not(Planner *planner, const VsoStep *negated)
{
	if (negated == NULL)
		require(planner, rejection(planner, VSO_OP_NOT));
	else if (!vso_step_rejects_all(negated))
		add_step(planner, (VsoStep){.op = VSO_OP_NOT, .branch = {negated}});
}

static void
plan_if(Planner *planner, const VsoStep *test, const VsoStep *then, const VsoStep *otherwise)
{
	if (test == NULL || then == otherwise)
		require(planner, then);
	else if (vso_step_rejects_all(test))
		require(planner, otherwise);
	else
		add_step(planner, (VsoStep){.op = VSO_OP_IF, .branch = {test, then, otherwise}});
}

static void
plan_in_place(Planner *planner, const VsoNode *node)
{
	require(planner, step_for(planner, node->ref));
	require(planner, step_for(planner, node->dynamic_ref));
	for (int i = 0; i < node->all_of.count; i++)
		require(planner, step_for(planner, node->all_of.items[i]));
	plan_union(planner, VSO_OP_ANY_OF, node->any_of);
	plan_union(planner, VSO_OP_ONE_OF, node->one_of);
	if (node->negated != NULL)
		plan_not(planner, step_for(planner, node->negated));
	if (node->condition != NULL)
		plan_if(planner, step_for(planner, node->condition), step_for(planner, node->then),
				step_for(planner, node->otherwise));
}

static const VsoStep *
plan_kind(Planner *planner, const VsoNode *node, List *enumeration)
{
	const VsoNode *unevaluated = NULL;
	const VsoStep *step;

	if (vso_present(node->constant))
		plan_values(planner, VSO_OP_CONST, vso_listed_values(node, VSO_OP_CONST));
	if (vso_present(node->enumeration))
		plan_values(planner, VSO_OP_ENUM, enumeration);

	if (planner->kind == VSO_JSON_NUMBER)
		plan_number(planner, node);
	else if (planner->kind == VSO_JSON_STRING)
		plan_string(planner, node);
	else if (planner->kind == VSO_JSON_ARRAY)
	{
		plan_array(planner, node);
		unevaluated = node->unevaluated_items;
	}
	else if (planner->kind == VSO_JSON_OBJECT)
	{
		plan_object(planner, node);
		unevaluated = node->unevaluated_properties;
	}
	plan_in_place(planner, node);
	if (unevaluated != NULL)
		add_step(planner,
				 (VsoStep){.op = VSO_OP_UNEVALUATED, .plan = plan_for(planner, unevaluated)});

	step = vso_conjunction(planner->steps, &planner->made);
	list_free(planner->steps);
	planner->steps = NIL;
	return step;
}

static void
plan_node(const VsoNode **slot, void *arg)
{
	Planner *planner = arg;
	const VsoNode *node = *slot;
	VsoPlan *plan = &planner->schema->plans[node->id];
	const VsoStep *wrong_type = NULL;
	List *enumeration;

	if (planner->planned[node->id])
		return;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	planner->planned[node->id] = true;
	vso_node_visit(node, true, plan_node, planner);

	planner->node = node;
	enumeration = vso_present(node->enumeration) ? vso_listed_values(node, VSO_OP_ENUM) : NIL;
	if (node->types != VSO_TYPE_ANY)
		wrong_type = rejection(planner, VSO_OP_TYPE);
	for (VsoKind kind = VSO_JSON_STRING; kind <= VSO_JSON_OBJECT; kind++)
	{
		planner->kind = kind;
		plan->steps[kind] = (node->types & vso_kind_types(kind))
								? plan_kind(planner, node, enumeration)
								: wrong_type;
	}
	list_free(enumeration);
}

void
vso_plan(VsoSchema *schema)
{
	int count = vso_schema_node_count(schema);
	Planner planner = {schema, palloc0(sizeof(bool) * count)};

	schema->plans = palloc0(sizeof(VsoPlan) * count);
	for (int id = 0; id < count; id++)
	{
		const VsoNode *node = vso_schema_node(schema, id);

		plan_node(&node, &planner);
	}
	vso_fuse(planner.made);
	pfree(planner.planned);
}
