/*
 * diff.c
 *	  Whether one schema accepts all that another does, and if not, what changed.
 *
 * The two schemas are walked together, from one place in their documents to the next.  What a
 * schema asks at a place is a shape, and a shape is a union of cases, each a plain conjunction of
 * keywords.  Values that can be listed (null, booleans, "const" and "enum") are settled exactly,
 * by running both schemas on them.  The other cases are paired up, type by type, and compared
 * keyword by keyword.  "Compatible" thus always has a proof: each case of one side lies within a
 * case of the other.  "Breaking" means that a keyword asks for more; the walk does not look
 * whether other keywords had already ruled out all that it newly rejects.
 *
 * A recursive schema leads back to a comparison that is under way, whose outcome is then assumed,
 * at first as compatible.  If an assumption proves too kind, the walk is repeated with what was
 * found.  Once none does, the verdicts hold by induction on the depth of a document.
 *
 * All work is paid from one budget.  When that is spent the walk is abandoned by a long jump, and
 * the answer is a single "unknown".  So the parts must hold nothing but memory, and use no PG_TRY.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/limits.h"
#include "json/equal.h"
#include "json/quote.h"
#include "schema/diff.h"

/* A second or two, and a few hundred megabytes at the very most. */
#define BUDGET 20000000

/* Each level of a document can take a comparison of its own and one of a conditional. */
#define MAX_COMPARISON_DEPTH (2 * VSO_MAX_DEPTH)

#define MAX_VALUES_SHOWN 5

const char *const vso_compatibility_names[] = {"compatible", "unknown", "breaking"};

typedef struct ComparisonKey
{
	VsoShape *shapes[2];
	uintptr_t strict; /* as wide as a pointer, so that the key has no padding */
} ComparisonKey;

typedef struct Comparison
{
	ComparisonKey key;
	int round; /* the one in which it was last begun */
	bool under_way;
	bool assumed; /* was its outcome asked for meanwhile? */
	VsoCompatibility assumption[2];
	List *edits;
} Comparison;

/* The types whose values cannot all be listed. */
static const uint8 open_types[] = {VSO_TYPE_NUMBER, VSO_TYPE_STRING, VSO_TYPE_ARRAY,
								   VSO_TYPE_OBJECT};

/* Does not return once the budget is spent. */
void
vso_diff_spend(VsoDiff *diff, int64 steps)
{
	CHECK_FOR_INTERRUPTS();
	diff->budget -= steps;
	if (diff->budget < 0)
		vso_diff_give_up(diff);
}

void
vso_diff_give_up(VsoDiff *diff)
{
	siglongjmp(diff->given_up, 1);
}

static List *
accepted_among(VsoDiff *diff, const VsoShape *shape, const List *candidates)
{
	List *values = NIL;
	ListCell *cell;

	foreach (cell, candidates)
	{
		VsoValue *value = lfirst(cell);

		if ((vso_type_of(*value) & shape->types) &&
			vso_nodes_accept(diff, shape->side, shape->nodes, *value))
			values = lappend(values, value);
	}
	return values;
}

/* The values that a shape accepts, of those that can be listed. */
static List *
listed_values(VsoDiff *diff, VsoShape *shape)
{
	static VsoValue constants[] = {
		{.kind = VSO_JSON_NULL}, {.kind = VSO_JSON_FALSE}, {.kind = VSO_JSON_TRUE}};
	List *candidates = list_make3(&constants[0], &constants[1], &constants[2]);
	ListCell *cell;

	foreach (cell, vso_shape_cases(diff, shape))
		candidates = list_concat(candidates, ((VsoCase *) lfirst(cell))->values);
	return accepted_among(diff, shape, candidates);
}

static List *
unlisted_cases(VsoDiff *diff, VsoShape *shape, uint8 type)
{
	List *cases = NIL;
	ListCell *cell;

	foreach (cell, vso_shape_cases(diff, shape))
	{
		VsoCase *one = lfirst(cell);

		if (!one->listed && (one->types & type))
			cases = lappend(cases, one);
	}
	return cases;
}

static uint8
accepted_types(VsoDiff *diff, VsoShape *shape, const List *values)
{
	uint8 types = 0;
	ListCell *cell;

	foreach (cell, values)
		types |= vso_type_of(*(VsoValue *) lfirst(cell));
	foreach (cell, vso_shape_cases(diff, shape))
	{
		const VsoCase *one = lfirst(cell);

		if (!one->listed)
			types |= one->types & ~(VSO_TYPE_NULL | VSO_TYPE_BOOLEAN);
	}
	return types;
}

/* Integers against other numbers is a matter for the comparison of numbers. */
static uint8
whole_types(uint8 types)
{
	return types & VSO_TYPE_NUMBER ? types | VSO_TYPE_NUMBER : types;
}

static void
compare_types(const uint8 types[2], List **edits)
{
	uint8 before = whole_types(types[VSO_BEFORE]);
	uint8 after = whole_types(types[VSO_AFTER]);
	VsoCompatibility verdicts[2] = {vso_breaks_if(before & ~after), vso_breaks_if(after & ~before)};

	if (before == after)
		return;
	if (before == 0 || after == 0)
		vso_edit_note(edits, verdicts, "%s allowed", after ? "now" : "no longer");
	else if ((before ^ after) == VSO_TYPE_NULL)
		vso_edit_note(edits, verdicts, "null %s allowed", after > before ? "now" : "no longer");
	else
		vso_edit_note(edits, verdicts, "type changed from %s to %s",
					  vso_types_describe(types[VSO_BEFORE]), vso_types_describe(types[VSO_AFTER]));
}

/* Notes the values that the other shape rejects, although it has others of their type. */
static void
compare_values(VsoDiff *diff, const List *values, VsoShape *other, uint8 other_types, List **edits)
{
	VsoCompatibility verdicts[2] = {VSO_COMPATIBLE, VSO_COMPATIBLE};
	VsoValue shown[MAX_VALUES_SHOWN];
	const char *text = NULL;
	int count = 0;
	ListCell *cell;

	foreach (cell, values)
	{
		VsoValue value = *(VsoValue *) lfirst(cell);
		bool skip = !(vso_type_of(value) & whole_types(other_types));

		for (int i = 0; i < count; i++)
			skip |= vso_equal(shown[i], value);
		if (skip || vso_nodes_accept(diff, other->side, other->nodes, value))
			continue;
		if (count == MAX_VALUES_SHOWN)
		{
			text = psprintf("%s and more", text);
			break;
		}
		shown[count++] = value;
		text = text ? psprintf("%s, %s", text, vso_quote(value)) : vso_quote(value);
	}

	if (text)
	{
		verdicts[!other->side] = VSO_BREAKING;
		vso_edit_note(edits, verdicts, "%s %s allowed", text,
					  other->side == VSO_BEFORE ? "now" : "no longer");
	}
}

/* For a type of which one side allows only listed values, and the other side has these cases. */
static void
compare_with_list(VsoDiff *diff, VsoShape *shapes[2], const List *cases, uint8 type, List **edits)
{
	int side = ((VsoCase *) linitial(cases))->side;
	VsoCompatibility verdicts[2] = {VSO_COMPATIBLE, VSO_COMPATIBLE};
	List *numbers = NIL;

	if (type == VSO_TYPE_NUMBER && vso_cases_numbers(diff, cases, &numbers))
	{
		compare_values(diff, accepted_among(diff, shapes[side], numbers), shapes[!side], type,
					   edits);
		return;
	}
	verdicts[side] = VSO_BREAKING;
	vso_edit_note(edits, verdicts, "%s limited to listed values",
				  side == VSO_BEFORE ? "now" : "no longer");
}

static List *
compare(VsoDiff *diff, VsoShape *shapes[2], bool strict)
{
	List *edits = NIL;
	List *values[2];
	uint8 types[2];

	for (int side = 0; side < 2; side++)
	{
		values[side] = listed_values(diff, shapes[side]);
		types[side] = accepted_types(diff, shapes[side], values[side]);
	}
	compare_types(types, &edits);
	for (int side = 0; side < 2; side++)
		compare_values(diff, values[side], shapes[!side], types[!side], &edits);

	for (int i = 0; i < lengthof(open_types); i++)
	{
		uint8 type = open_types[i];
		List *cases[2] = {unlisted_cases(diff, shapes[VSO_BEFORE], type),
						  unlisted_cases(diff, shapes[VSO_AFTER], type)};
		int side = cases[VSO_BEFORE] ? VSO_BEFORE : VSO_AFTER;

		if (cases[VSO_BEFORE] && cases[VSO_AFTER])
			edits = list_concat(edits, vso_diff_alternatives(diff, cases, type, strict));
		else if (cases[side] && (types[!side] & type))
			compare_with_list(diff, shapes, cases[side], type, &edits);
	}
	return vso_edits_tidy(edits);
}

static bool
are_twins(VsoDiff *diff, const VsoShape *before, const VsoShape *after)
{
	ListCell *a;
	ListCell *b;

	if (list_length(before->nodes) != list_length(after->nodes))
		return false;
	forboth (a, before->nodes, b, after->nodes)
	{
		if (!vso_nodes_are_twins(diff, lfirst(a), lfirst(b)))
			return false;
	}
	return true;
}

static const List *
assume(Comparison *comparison)
{
	List *edits = NIL;

	comparison->assumed = true;
	if (comparison->assumption[VSO_BEFORE] != VSO_COMPATIBLE ||
		comparison->assumption[VSO_AFTER] != VSO_COMPATIBLE)
		vso_edit_add(&edits, comparison->assumption, "changed through recursion")->echo = true;
	return edits;
}

static void
check_assumption(VsoDiff *diff, Comparison *comparison)
{
	for (int side = 0; side < 2; side++)
	{
		VsoCompatibility found = vso_edits_verdict(comparison->edits, side);

		if (found > comparison->assumption[side])
		{
			comparison->assumption[side] = found;
			diff->unsettled |= comparison->assumed;
		}
	}
}

/* The edits are shared, so pass them through vso_edits_nest() before changing any. */
const List *
vso_diff_shapes(VsoDiff *diff, VsoShape *before, VsoShape *after, bool strict)
{
	ComparisonKey key = {{before, after}, strict};
	Comparison *comparison;
	bool found;

	Assert(before->side == VSO_BEFORE && after->side == VSO_AFTER && before->types == after->types);
	check_stack_depth();
	if (diff->depth > MAX_COMPARISON_DEPTH)
		vso_diff_give_up(diff);
	vso_diff_spend(diff, 1);
	if (are_twins(diff, before, after))
		return NIL;

	comparison = hash_search(diff->comparisons, &key, HASH_ENTER, &found);
	if (!found)
		*comparison = (Comparison){.key = key};
	if (comparison->under_way)
		return assume(comparison);

	if (comparison->round != diff->round)
	{
		vso_diff_spend(diff, 32);
		comparison->round = diff->round;
		comparison->under_way = true;
		comparison->assumed = false;
		diff->depth++;
		comparison->edits = compare(diff, key.shapes, strict);
		diff->depth--;
		comparison->under_way = false;
		check_assumption(diff, comparison);
	}
	return comparison->edits;
}

/* Is every value of "inner" sure to fit "outer", which is of the other side? */
bool
vso_diff_includes(VsoDiff *diff, VsoShape *outer, VsoShape *inner)
{
	VsoShape *shapes[2];

	shapes[outer->side] = outer;
	shapes[inner->side] = inner;
	return vso_edits_verdict(vso_diff_shapes(diff, shapes[VSO_BEFORE], shapes[VSO_AFTER], true),
							 inner->side) == VSO_COMPATIBLE;
}

static List *
find_edits(VsoDiff *diff)
{
	HASHCTL table = {.keysize = sizeof(ComparisonKey),
					 .entrysize = sizeof(Comparison),
					 .hcxt = CurrentMemoryContext};
	VsoShape *roots[2];
	const List *found;

	diff->trial =
		AllocSetContextCreate(CurrentMemoryContext, "vso diff trial", ALLOCSET_SMALL_SIZES);
	diff->conditional = vso_conditional_nodes(diff->schemas[VSO_BEFORE]);
	diff->shapes = vso_shapes_create();
	diff->disjoint = vso_disjoint_create();
	diff->twins = vso_twins_create();
	diff->comparisons =
		hash_create("vso comparisons", 64, &table, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	for (int side = 0; side < 2; side++)
	{
		const VsoSchema *schema = diff->schemas[side];

		for (int id = 0; id < vso_schema_node_count(schema); id++)
			diff->scale_matters |= vso_node_counts_scale(vso_schema_node(schema, id));
		roots[side] = vso_shape_of(diff, side, VSO_TYPE_ANY, vso_schema_root(schema));
	}

	do
	{
		diff->round++;
		diff->unsettled = false;
		found = vso_diff_shapes(diff, roots[VSO_BEFORE], roots[VSO_AFTER], false);
	} while (diff->unsettled);
	return vso_edits_finish(list_copy(found));
}

static List *
too_complex(void)
{
	List *edits = NIL;

	vso_edit_add(&edits, (VsoCompatibility[]){VSO_UNKNOWN, VSO_UNKNOWN}, "too complex to compare");
	return edits;
}

static List *
find_edits_within_budget(const VsoSchema *before, const VsoSchema *after)
{
	VsoDiff diff = {.schemas = {before, after}, .budget = BUDGET};

	if (sigsetjmp(diff.given_up, 0) != 0)
		return too_complex();
	return find_edits(&diff);
}

List *
vso_schema_diff(const VsoSchema *before, const VsoSchema *after)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "vso diff", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	List *edits = find_edits_within_budget(before, after);
	List *changes = NIL;
	ListCell *cell;

	MemoryContextSwitchTo(caller);
	foreach (cell, edits)
	{
		const VsoEdit *edit = lfirst(cell);
		VsoChange *change = palloc(sizeof(VsoChange));

		*change = (VsoChange){
			pstrdup(edit->path),
			psprintf("%s%s", edit->change, edit->elsewhere ? ", here and at other paths" : ""),
			edit->verdicts[VSO_BEFORE], edit->verdicts[VSO_AFTER], edit->notice};
		changes = lappend(changes, change);
	}
	MemoryContextDelete(scratch);
	return changes;
}
