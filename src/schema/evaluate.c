/*
 * evaluate.c
 *	  The steps.  Each says whether a value, which is of the kind it was planned for, passes.
 *
 * A step that runs other steps first pays for its work, and hands itself to vso_run_slowly() if it
 * cannot; run.c says what happens there.  A step that hits a limit says so in the run, and what it
 * returns is then of no account.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "json/equal.h"
#include "schema/plan.h"

/* Up to this many values, comparing with each is quicker than hashing. */
#define FEW_VALUES 4

/* Up to this many properties, seeking each is quicker than reading the whole object. */
#define FEW_NAMES 2

/* Flags for up to this many items or properties live on the stack. */
#define STACK_FLAGS 64

static inline bool
cannot_pay(VsoRun *run, VsoValue value)
{
	return unlikely((run->fuel -= vso_cost(value)) < 0);
}

static inline bool
within(VsoRange range, uint32 count)
{
	return count >= range.min && count <= range.max;
}

bool
vso_reject(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return false;
}

static bool
is_integer(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return vso_number_is_integer(vso_number(value));
}

/* Draft 4 goes by the spelling, so 1.0 is not an integer. */
static bool
is_written_as_integer(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return vso_number_scale(value) == 0;
}

static bool
is_listed_string(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return vso_names_find(&step->strings, value) != NULL;
}

static bool
is_one_of_few(const VsoStep *step, VsoValue value, VsoRun *run)
{
	for (int i = 0; i < step->values.count; i++)
	{
		if (vso_equal(step->values.items[i].value, value))
			return true;
	}
	return false;
}

static bool
is_one_of_many(const VsoStep *step, VsoValue value, VsoRun *run)
{
	const VsoHashedValue *items = step->values.items;
	uint64 hash = vso_hash(value);
	int low = 0;

	for (int high = step->values.count; low < high;)
	{
		int middle = (low + high) / 2;

		if (items[middle].hash < hash)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < step->values.count && items[low].hash == hash; low++)
	{
		if (vso_equal(items[low].value, value))
			return true;
	}
	return false;
}

static bool
is_within_bound(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return vso_number_compare(vso_number(value), step->bound.limit) * step->bound.side >=
		   step->bound.exclusive;
}

static bool
is_multiple(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return vso_is_multiple(value, step->node->multiple_of);
}

/* A character takes one to four bytes, which usually settles it. */
static bool
has_length(const VsoStep *step, VsoValue value, VsoRun *run)
{
	if (value.len <= step->range.max && (value.len + 3) / 4 >= step->range.min)
		return true;
	return within(step->range, vso_string_length(value));
}

bool
vso_pattern_matches(VsoRun *run, const VsoNode *node, VsoRegex *regex, VsoValue string)
{
	VsoMatch match;

	CHECK_FOR_INTERRUPTS();
	if (unlikely(run->limit != NULL))
		return false;
	match = vso_regex_match(regex, string.data, string.len);
	if (unlikely(match == VSO_MATCH_LIMIT))
		vso_run_give_up(run, node, "a regular expression backtracks too much on this document");
	return match == VSO_MATCH_YES;
}

static bool
has_pattern(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return vso_pattern_matches(run, step->node, step->node->regex, value);
}

static bool
has_format(const VsoStep *step, VsoValue value, VsoRun *run)
{
	const VsoFormat *format = step->node->format;

	if (format->check(value.data, value.len))
		return true;
	if (format->gave_up != NULL && format->gave_up(value.data, value.len))
		vso_run_give_up(run, step->node, "a string is too long or too deep to check its format");
	return false;
}

static bool
has_count(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return within(step->range, value.len);
}

static bool
is_unique(const VsoStep *step, VsoValue value, VsoRun *run)
{
	uint32 first;
	uint32 second;

	return value.len < 2 || !vso_find_duplicate(value, &first, &second);
}

/* Applies one plan to each value from the cursor on. */
static pg_attribute_always_inline bool
each_holds(VsoCursor cursor, const VsoPlan *plan, uint8 unchecked, VsoRun *run)
{
	for (; cursor.entry < cursor.base; cursor.entry += sizeof(JEntry))
	{
		JEntry entry = vso_word(cursor.entry);
		uint32 start = cursor.offset;

		cursor.offset = vso_entry_end(entry, start);
		if (!(unchecked & VSO_ENTRY_BIT(entry)) &&
			!vso_plan_holds(plan, vso_entry_value(entry, cursor.base, start, cursor.offset), run))
			return false;
	}
	return true;
}

static bool
items_hold(const VsoStep *step, VsoValue value, VsoRun *run)
{
	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	return each_holds(vso_elements(value), step->items.plan, step->items.unchecked, run);
}

static bool
tuple_holds(const VsoStep *step, VsoValue value, VsoRun *run)
{
	VsoNodes prefix = step->node->prefix_items;
	VsoCursor cursor = vso_elements(value);
	VsoValue item;

	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	for (int i = 0; vso_next_element(&cursor, &item); i++)
	{
		if (!(i < prefix.count ? vso_node_holds(prefix.items[i], item, run)
							   : vso_plan_holds(step->items.plan, item, run)))
			return false;
	}
	return true;
}

/* How many items fit "contains", up to "enough". */
uint32
vso_count_contained(const VsoStep *step, VsoValue array, uint32 enough, VsoRun *run)
{
	uint32 count = 0;
	VsoValue item;

	for (VsoCursor c = vso_elements(array); count < enough && vso_next_element(&c, &item);)
		count += vso_plan_holds(step->plan, item, run);
	return count;
}

static bool
contains_enough(const VsoStep *step, VsoValue value, VsoRun *run)
{
	VsoRange range = step->node->contains_count;

	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	return within(range,
				  vso_count_contained(step, value,
									  range.max == VSO_UNBOUNDED ? range.min : range.max + 1, run));
}

/* Applies the patterns that match a name.  If any does, the property is not an additional one. */
static bool
patterns_hold(const VsoStep *step, VsoValue name, VsoValue member, bool *matched, VsoRun *run)
{
	const VsoProperties *patterns = &step->node->pattern_properties;

	run->fuel -= patterns->count;
	for (int i = 0; i < patterns->count; i++)
	{
		const VsoProperty *pattern = &patterns->items[i];

		if (!vso_pattern_matches(run, pattern->node, pattern->regex, name))
			continue;
		*matched = true;
		if (!vso_node_holds(pattern->node, member, run))
			return false;
	}
	return true;
}

/* Most of a document's time is spent here.  A value is read only if its type does not settle it. */
static pg_attribute_always_inline bool
walk_members(const VsoStep *step, VsoValue value, VsoRun *run, bool has_patterns)
{
	size_t span = sizeof(JEntry) * value.len; /* from a key's entry to its value's */
	const char *at = value.data + sizeof(uint32);
	const char *base = at + 2 * span;
	uint32 missing = step->members.required;
	uint32 key_end = 0;
	uint32 end;

	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	if (value.len < missing)
		return false;

	for (end = vso_child_offset(value.data, value.len); at + span < base; at += sizeof(JEntry))
	{
		JEntry entry = vso_word(at + span);
		VsoValue key = vso_string(base + key_end, vso_entry_end(vso_word(at), key_end) - key_end);
		const VsoName *name = vso_names_find(&step->members.names, key);
		uint32 start = end;
		bool matched = false;

		key_end += key.len;
		end = vso_entry_end(entry, start);
		if (name == NULL)
			name = &step->members.other;
		missing -= name->required;

		if (has_patterns && !name->patternless &&
			!patterns_hold(step, key, vso_entry_value(entry, base, start, end), &matched, run))
			return false;
		if ((name->unchecked & VSO_ENTRY_BIT(entry)) ||
			(matched && name->target == step->members.other.target))
			continue;
		if (!vso_plan_holds(name->target, vso_entry_value(entry, base, start, end), run))
			return false;
	}
	return missing == 0;
}

static bool
members_hold(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return walk_members(step, value, run, false);
}

static bool
members_and_patterns_hold(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return walk_members(step, value, run, true);
}

/* For an object that has no declared or required property. */
static bool
map_holds(const VsoStep *step, VsoValue value, VsoRun *run)
{
	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	return each_holds(vso_members(value), step->members.other.target, step->members.other.unchecked,
					  run);
}

/* For an object that may have anything else, as in most conditions. */
static bool
few_names_hold(const VsoStep *step, VsoValue value, VsoRun *run)
{
	const VsoNames *names = &step->members.names;

	if (value.len < step->members.required)
		return false;
	if (value.len <= FEW_NAMES)
		return members_hold(step, value, run);
	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	for (const VsoName *name = names->entries; name < names->entries + names->count; name++)
	{
		VsoValue member = vso_member(value, vso_string(name->data, name->len));

		if (vso_present(member) ? !vso_plan_holds(name->target, member, run) : name->required)
			return false;
	}
	return true;
}

static bool
names_hold(const VsoStep *step, VsoValue value, VsoRun *run)
{
	VsoValue name;
	VsoValue member;

	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	for (VsoCursor c = vso_members(value); vso_next_member(&c, &name, &member);)
	{
		if (!vso_plan_holds(step->plan, name, run))
			return false;
	}
	return true;
}

static bool
dependent_holds(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return !vso_present(vso_member(value, step->branch.name)) ||
		   vso_step_holds(step->branch.then, value, run);
}

static bool
all_hold(const VsoStep *step, VsoValue value, VsoRun *run)
{
	const VsoStep **item = step->list.steps.items;
	const VsoStep **last = item + step->list.steps.count - 1;

	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	for (; item < last; item++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!(*item)->function(*item, value, run))
			return false;
	}
	return (*last)->function(*last, value, run);
}

static bool
union_holds(const VsoStep *step, VsoValue value, VsoRun *run)
{
	VsoSteps branches = step->list.steps;
	bool found = false;

	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	for (int i = 0; i < branches.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!vso_step_holds(branches.items[i], value, run))
			continue;
		if (found || step->op == VSO_OP_ANY_OF)
			return !found;
		found = true;
	}
	return found;
}

static bool
tagged_union_holds(const VsoStep *step, VsoValue value, VsoRun *run)
{
	VsoValue tag = vso_member(value, step->list.tag);
	const VsoName *known;

	if (!vso_present(tag))
		return union_holds(step, value, run);
	known = vso_names_find(&step->list.by_tag, vso_tag_key(tag));
	return vso_step_holds(known != NULL ? known->target : step->list.other_tag, value, run);
}

static bool
not_holds(const VsoStep *step, VsoValue value, VsoRun *run)
{
	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	return !vso_step_holds(step->branch.test, value, run);
}

static bool
if_holds(const VsoStep *step, VsoValue value, VsoRun *run)
{
	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	return vso_step_holds(vso_step_holds(step->branch.test, value, run) ? step->branch.then
																		: step->branch.otherwise,
						  value, run);
}

static bool
unevaluated_hold(const VsoStep *step, VsoValue value, VsoRun *run)
{
	bool on_stack[STACK_FLAGS] = {0};
	bool *evaluated;
	VsoCursor cursor = vso_children(value);
	VsoValue name;
	VsoValue child;
	bool holds = true;

	if (cannot_pay(run, value))
		return vso_run_slowly(step, value, run);
	evaluated = value.len <= STACK_FLAGS ? on_stack : palloc0(value.len);
	vso_mark_evaluated(run, step->node, value, evaluated);
	for (int i = 0; holds && vso_next_child(&cursor, value, &name, &child); i++)
		holds = evaluated[i] || vso_plan_holds(step->plan, child, run);
	if (evaluated != on_stack)
		pfree(evaluated);
	return holds;
}

static VsoStepFunction
members_function(const VsoStep *step)
{
	if (step->node->pattern_properties.count > 0)
		return members_and_patterns_hold;
	if (step->members.names.count == 0)
		return map_holds;
	if (step->members.names.count <= FEW_NAMES && step->members.other.unchecked == VSO_EVERY_ENTRY)
		return few_names_hold;
	return members_hold;
}

/* The function for a step whose other fields are filled in. */
VsoStepFunction
vso_step_function(const VsoStep *step, VsoKind kind)
{
	switch (step->op)
	{
		case VSO_OP_ALL:
			return all_hold;
		case VSO_OP_TYPE:
			return step->node->draft == VSO_DRAFT_4 ? is_written_as_integer : is_integer;
		case VSO_OP_CONST:
		case VSO_OP_ENUM:
			if (kind == VSO_JSON_STRING)
				return is_listed_string;
			return step->values.count <= FEW_VALUES ? is_one_of_few : is_one_of_many;
		case VSO_OP_BOUND:
			return is_within_bound;
		case VSO_OP_MULTIPLE:
			return is_multiple;
		case VSO_OP_LENGTH:
			return has_length;
		case VSO_OP_PATTERN:
			return has_pattern;
		case VSO_OP_FORMAT:
			return has_format;
		case VSO_OP_COUNT:
			return has_count;
		case VSO_OP_UNIQUE:
			return is_unique;
		case VSO_OP_ITEMS:
			return step->node->prefix_items.count > 0 ? tuple_holds : items_hold;
		case VSO_OP_CONTAINS:
			return contains_enough;
		case VSO_OP_MEMBERS:
			return members_function(step);
		case VSO_OP_NAMES:
			return names_hold;
		case VSO_OP_DEPENDENT:
			return dependent_holds;
		case VSO_OP_ANY_OF:
		case VSO_OP_ONE_OF:
			return step->list.by_tag.count > 0 ? tagged_union_holds : union_holds;
		case VSO_OP_NOT:
			return not_holds;
		case VSO_OP_IF:
			return if_holds;
		case VSO_OP_UNEVALUATED:
			return unevaluated_hold;
	}
	pg_unreachable();
}
