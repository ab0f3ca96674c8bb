/*
 * lint_size.c
 *	  Checking a schema as a whole against a provider's profile: its totals, depth and cycles.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "provider/lint.h"

/* A walk goes no further down a chain of references, which by then is too deep for any model. */
#define MAX_PATH 2000

/* Which steps a search for cycles may take. */
typedef enum Steps
{
	ALL_STEPS,
	REQUIRED_STEPS, /* none through an optional property */
	STRICT_STEPS	/* nor through a value that may be null */
} Steps;

typedef enum Visit
{
	UNVISITED,
	VISITING,
	VISITED
} Visit;

static List *
successors(const VsoNode *node)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	return vso_node_applied(node);
}

/* "depths" holds each node's depth plus one, once its walk has begun. */
static int
depth_below(const VsoNode *node, int path, int *depths, bool arrays, bool references)
{
	int in_place = list_length(vso_node_in_place(node));
	int level = vso_lint_is_object(node) || (arrays && vso_node_children(node) != NIL);
	int deepest = level;
	ListCell *cell;

	depths[node->id] = 1;
	foreach (cell, successors(node))
	{
		const VsoNode *next = lfirst(cell);
		int depth = depths[next->id] - 1;

		if (!references && (next == node->ref || next == node->dynamic_ref))
			continue;
		if (depth < 0 && path < MAX_PATH)
			depth = depth_below(next, path + 1, depths, arrays, references);
		deepest = Max(deepest, depth + (foreach_current_index(cell) < in_place ? 0 : level));
	}
	depths[node->id] = deepest + 1;
	return deepest;
}

int
vso_lint_depth(const VsoSchema *schema, bool arrays, bool references)
{
	return depth_below(vso_schema_root(schema), 0,
					   palloc0(sizeof(int) * vso_schema_node_count(schema)), arrays, references);
}

static bool
may_step(VsoLint *lint, const VsoNode *node, const VsoNode *next, Steps steps)
{
	if (steps == ALL_STEPS || next == node->ref || next == node->dynamic_ref)
		return true;
	if (next == node->additional_properties)
		return false;
	if (!vso_node_is_under(next, "properties"))
		return true;
	return lint->required[next->id] &&
		   (steps == REQUIRED_STEPS || !vso_lint_allows_null(lint, next));
}

/* A node on a cycle that can be reached from this one, or NULL. */
static const VsoNode *
find_cycle_from(VsoLint *lint, const VsoNode *node, int path, Steps steps, uint8 *visits)
{
	ListCell *cell;

	if (visits[node->id] == VISITED || path == MAX_PATH)
		return NULL;
	visits[node->id] = VISITING;
	foreach (cell, successors(node))
	{
		const VsoNode *next = lfirst(cell);
		const VsoNode *found;

		if (!may_step(lint, node, next, steps))
			continue;
		found = visits[next->id] == VISITING ? node
											 : find_cycle_from(lint, next, path + 1, steps, visits);
		if (found != NULL)
			return found;
	}
	visits[node->id] = VISITED;
	return NULL;
}

static const VsoNode *
find_cycle(VsoLint *lint, List *nodes, Steps steps)
{
	uint8 *visits = palloc0(vso_schema_node_count(lint->schema));
	const VsoNode *found = NULL;

	for (int i = 0; i < list_length(nodes) && found == NULL; i++)
		found = find_cycle_from(lint, list_nth(nodes, i), 0, steps, visits);
	return found;
}

static void
check_cycles(VsoLint *lint, List *nodes)
{
	VsoSupport any = lint->profile->features[VSO_RECURSION];
	VsoSupport required = lint->profile->features[VSO_REQUIRED_RECURSION];
	const char *remedy = "make a property on the cycle optional";
	const VsoNode *node;

	if (any != VSO_SUPPORTED && (node = find_cycle(lint, nodes, ALL_STEPS)) != NULL)
		vso_lint_support(lint, node, "$ref", any, "recursion",
						 "write out as many levels as are needed, or use a flat list with ids");
	if (required == VSO_SUPPORTED)
		return;
	if ((node = find_cycle(lint, nodes, STRICT_STEPS)) != NULL)
		vso_lint_support(lint, node, "$ref", required, "recursion through required properties",
						 remedy);
	else if ((node = find_cycle(lint, nodes, REQUIRED_STEPS)) != NULL)
		vso_lint_support(lint, node, "$ref", Min(required, VSO_DISPUTED),
						 "recursion that only null can end", remedy);
}

static void
check_limit(VsoLint *lint, const VsoNode *node, const char *keyword, VsoSizeLimit limit,
			int64 count, const char *unit, VsoSupport support)
{
	if (count > lint->profile->limits[limit])
		vso_lint_support(
			lint, node, keyword, support,
			psprintf("more than " INT64_FORMAT " %s", lint->profile->limits[limit], unit),
			psprintf("here there are " INT64_FORMAT, count));
}

static int64
characters(VsoValue value)
{
	return value.kind == VSO_JSON_STRING ? vso_string_length(value) : 0;
}

static bool
is_union(const VsoNode *node)
{
	VsoValue type = vso_property(node->source, "type");

	return node->any_of.count > 0 || (type.kind == VSO_JSON_ARRAY && type.len > 1);
}

static void
count_node(VsoLint *lint, const VsoNode *node, int64 *totals)
{
	int64 listed = 0;
	VsoValue value;

	for (VsoCursor c = vso_elements(node->enumeration); vso_next_element(&c, &value);)
		listed += characters(value);
	if (node->enumeration.len > lint->profile->limits[VSO_LIMIT_SMALL_ENUM_VALUES])
		check_limit(lint, node, "enum", VSO_LIMIT_LARGE_ENUM_CHARACTERS, listed,
					"characters in a large enum", VSO_REFUSED);
	totals[VSO_LIMIT_ENUM_VALUES] += node->enumeration.len;
	totals[VSO_LIMIT_CHARACTERS] += listed + characters(node->constant) + characters(node->name);
	totals[VSO_LIMIT_PROPERTIES] += node->properties.count;
	for (int i = 0; i < node->properties.count; i++)
	{
		const VsoNode *property = node->properties.items[i].node;

		totals[VSO_LIMIT_OPTIONAL_PROPERTIES] += !lint->required[property->id];
		totals[VSO_LIMIT_UNIONS] +=
			is_union(property) || (property->ref && is_union(property->ref));
	}
}

/* No provider says whether arrays and references count, so only plain nesting is an error. */
static void
check_depth(VsoLint *lint)
{
	int64 limit = lint->profile->limits[VSO_LIMIT_DEPTH];
	int widest = limit < PG_INT64_MAX ? vso_lint_depth(lint->schema, true, true) : 0;
	int plain = widest > limit ? vso_lint_depth(lint->schema, false, false) : 0;

	check_limit(lint, vso_schema_root(lint->schema), "properties", VSO_LIMIT_DEPTH,
				plain > limit ? plain : widest, "levels of nesting",
				plain > limit ? VSO_REFUSED : VSO_DISPUTED);
}

void
vso_lint_size(VsoLint *lint, List *nodes)
{
	static const struct
	{
		VsoSizeLimit limit;
		const char *keyword;
		const char *unit;
	} checks[] = {
		{VSO_LIMIT_PROPERTIES, "properties", "properties in all"},
		{VSO_LIMIT_CHARACTERS, "properties", "characters in names, enums and constants"},
		{VSO_LIMIT_ENUM_VALUES, "enum", "enum values in all"},
		{VSO_LIMIT_OPTIONAL_PROPERTIES, "required", "optional properties in one request"},
		{VSO_LIMIT_UNIONS, "anyOf", "properties with \"anyOf\" or a list of types in one request"},
	};
	int64 totals[VSO_NUM_LIMITS] = {0};
	ListCell *cell;

	foreach (cell, nodes)
		count_node(lint, lfirst(cell), totals);
	for (int i = 0; i < lengthof(checks); i++)
		check_limit(lint, vso_schema_root(lint->schema), checks[i].keyword, checks[i].limit,
					totals[checks[i].limit], checks[i].unit, VSO_REFUSED);
	check_depth(lint);
	check_cycles(lint, nodes);
}
