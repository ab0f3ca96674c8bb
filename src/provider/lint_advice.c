/*
 * lint_advice.c
 *	  Warnings about schemas that are valid, and with which models do badly.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "json/number.h"
#include "json/quote.h"
#include "provider/lint.h"
#include "schema/review.h"

/* Beyond these, models drop and misplace fields. */
#define ADVISED_FIELDS 15
#define ADVISED_DEPTH 4

/* A double holds every integer up to this one. */
#define MAX_SAFE_INTEGER (INT64CONST(1) << 53)

static void
warn(VsoLint *lint, const VsoNode *node, const char *keyword, const char *message)
{
	vso_lint_add(lint, node, keyword, false, message);
}

/* The subschema that applies this one to the same value, or NULL. */
static const VsoNode *
enclosing(const VsoNode *node)
{
	return vso_node_is_under(node, "allOf") || vso_node_is_under(node, "anyOf") ||
				   vso_node_is_under(node, "oneOf")
			   ? node->parent
			   : NULL;
}

/* Does it hold of the node, or of what is merged into it? */
static bool
holds_within(const VsoNode *node, bool (*test)(const VsoNode *))
{
	bool holds = test(node) || (node->ref != NULL && test(node->ref));

	for (int i = 0; i < node->all_of.count && !holds; i++)
	{
		const VsoNode *member = node->all_of.items[i];

		holds = test(member) || (member->ref != NULL && test(member->ref));
	}
	return holds;
}

static bool
holds_around(const VsoNode *node, bool (*test)(const VsoNode *))
{
	while (node != NULL && !holds_within(node, test))
		node = enclosing(node);
	return node != NULL;
}

static bool
has_floor(const VsoNode *node)
{
	return vso_present(node->minimum) || vso_present(node->exclusive_minimum) ||
		   vso_node_lists_values(node);
}

static bool
has_ceiling(const VsoNode *node)
{
	return vso_present(node->maximum) || vso_present(node->exclusive_maximum) ||
		   vso_node_lists_values(node);
}

static bool
limits_other_properties(const VsoNode *node)
{
	const VsoNode *others =
		node->additional_properties ? node->additional_properties : node->unevaluated_properties;

	return vso_node_lists_values(node) ||
		   (others != NULL && (others->source.kind == VSO_JSON_FALSE ||
							   (others->source.kind == VSO_JSON_OBJECT && others->source.len > 0)));
}

static bool
contains_word(VsoValue string, const char *const *words)
{
	for (; string.kind == VSO_JSON_STRING && *words != NULL; words++)
	{
		size_t len = strlen(*words);

		for (size_t at = 0; at + len <= string.len; at++)
		{
			if (pg_strncasecmp(string.data + at, *words, len) == 0)
				return true;
		}
	}
	return false;
}

/* Most integers are ids, which need no bounds. */
static bool
is_amount(const VsoNode *node)
{
	static const char *const words[] = {"amount", "balance", "cents",	 "cost",  "fee",
										"price",  "qty",	 "quantity", "total", NULL};

	return contains_word(node->name, words) || vso_present(vso_property(node->source, "x-unit")) ||
		   vso_present(vso_property(node->source, "x-currency"));
}

static bool
is_unsafe_integer(VsoValue value)
{
	int64 integer;

	if (value.kind != VSO_JSON_NUMBER || !vso_number_is_integer(vso_number(value)))
		return false;
	return !vso_number_to_int64(vso_number(value), &integer) || integer > MAX_SAFE_INTEGER ||
		   integer < -MAX_SAFE_INTEGER;
}

static void
check_precision(VsoLint *lint, const VsoNode *node)
{
	static const char *const keywords[] = {"minimum",		   "maximum", "exclusiveMinimum",
										   "exclusiveMaximum", "const",	  "enum"};
	const char *message = "integers beyond 2^53 lose digits in most JSON libraries; "
						  "ask for a string of digits";

	if (vso_string_is(node->format_name, "int64") || vso_string_is(node->format_name, "uint64"))
	{
		warn(lint, node, "format", message);
		return;
	}
	for (int i = 0; i < lengthof(keywords); i++)
	{
		VsoValue value = vso_property(node->source, keywords[i]);
		bool unsafe = is_unsafe_integer(value);

		for (VsoCursor c = vso_elements(value); !unsafe && vso_next_element(&c, &value);)
			unsafe = is_unsafe_integer(value);
		if (unsafe)
		{
			warn(lint, node, keywords[i], message);
			return;
		}
	}
}

static void
check_bounds(VsoLint *lint, const VsoNode *node)
{
	bool floor;
	bool ceiling;

	if (node->types == VSO_TYPE_ANY || !(node->types & VSO_TYPE_NUMBER) ||
		(!(node->types & VSO_TYPE_FRACTION) && !holds_around(node, is_amount)))
		return;
	floor = holds_around(node, has_floor);
	ceiling = holds_around(node, has_ceiling);
	if (!floor || !ceiling)
		warn(lint, node, ceiling ? "minimum" : "maximum",
			 psprintf("this amount is unbounded, so a slip of a sign or a digit passes; set %s",
					  floor		? "\"maximum\""
					  : ceiling ? "\"minimum\""
								: "\"minimum\" and \"maximum\""));
}

/* A constant is never unknown, and an array or object can be empty or has fields of its own. */
static bool
needs_no_way_out(const VsoNode *node)
{
	static const char *const words[] = {"unknown", "other", "none", "unspecified", "n/a", NULL};
	VsoValue value;

	for (VsoCursor c = vso_elements(node->enumeration); vso_next_element(&c, &value);)
	{
		if (contains_word(value, words))
			return true;
	}
	return vso_present(node->constant) || node->enumeration.len == 1 ||
		   (vso_node_types(node) & ~(VSO_TYPE_ARRAY | VSO_TYPE_OBJECT)) == 0;
}

static bool
can_say_unknown(VsoLint *lint, const VsoNode *node)
{
	const VsoNodes *branches = node->any_of.count > 0 ? &node->any_of : &node->one_of;

	for (int i = 0; i < branches->count; i++)
	{
		if (holds_within(branches->items[i], needs_no_way_out))
			return true;
	}
	return holds_within(node, needs_no_way_out) || vso_lint_allows_null(lint, node);
}

static void
check_object(VsoLint *lint, const VsoNode *node)
{
	bool reported =
		lint->profile != NULL && lint->profile->features[VSO_OPEN_OBJECTS] >= VSO_DISPUTED;

	if (!reported && !vso_node_is_under(node, "allOf") &&
		node->any_of.count + node->one_of.count == 0 &&
		!holds_around(node, limits_other_properties))
		warn(lint, node, "additionalProperties",
			 "this object is open, so an invented or misspelt property passes; "
			 "set \"additionalProperties\" to false");
}

/* With no provider named, says which would not run the pattern. */
static void
check_pattern(VsoLint *lint, const VsoNode *node)
{
	ListCell *cell;

	foreach (cell, vso_profiles(NULL))
	{
		const VsoProfile *profile = lfirst(cell);
		const char *what = NULL;

		if (profile->current &&
			vso_keyword_support(profile, vso_string_of("pattern")) == VSO_SUPPORTED &&
			vso_pattern_support(profile, node->pattern, &what) == VSO_REFUSED)
			warn(lint, node, "pattern", psprintf("%s cannot run %s", profile->provider, what));
	}
}

static void
check_node(VsoLint *lint, const VsoNode *node)
{
	if (vso_lint_is_object(node))
		check_object(lint, node);
	check_bounds(lint, node);
	check_precision(lint, node);
	if (lint->profile == NULL && vso_present(node->pattern))
		check_pattern(lint, node);
	if (lint->required[node->id] && !can_say_unknown(lint, node))
		warn(lint, node, "required",
			 psprintf("%s is required and cannot say \"unknown\", so a model that does not know it "
					  "will invent it; allow null if it can be missing",
					  vso_quote(node->name)));
	if (node->all_of.count > 0 && vso_lint_is_impossible(lint, node))
		warn(lint, node, "allOf", "\"allOf\" is unsatisfiable: no value fits all its members");
	if (node->types != VSO_TYPE_ANY && (node->types & VSO_TYPE_NULL) &&
		vso_node_lists_values(node) && !(vso_node_types(node) & VSO_TYPE_NULL))
		warn(lint, node, "enum",
			 "\"type\" allows null but the listed values do not; add null to them");
}

/* What stands under these only tests a value that is declared elsewhere. */
static bool
is_within_condition(const VsoNode *node)
{
	static const char *const keywords[] = {
		"not", "if", "then", "else", "contains", "dependencies", "dependentSchemas"};

	for (; node != NULL; node = node->parent)
	{
		for (int i = 0; i < lengthof(keywords); i++)
		{
			if (vso_node_is_under(node, keywords[i]))
				return true;
		}
	}
	return false;
}

static void
warn_of_fields(VsoLint *lint, const VsoNode *node, int fields)
{
	warn(lint, node, "properties",
		 psprintf("%d fields are more than the %d that models fill reliably; split the request",
				  fields, ADVISED_FIELDS));
}

void
vso_lint_advice(VsoLint *lint)
{
	const VsoNode *root = vso_schema_root(lint->schema);
	int depth = vso_lint_depth(lint->schema, true, true);
	int fields = 0;
	bool crowded = false;
	ListCell *cell;

	for (int id = 0; id < vso_schema_node_count(lint->schema); id++)
	{
		const VsoNode *node = vso_schema_node(lint->schema, id);

		CHECK_FOR_INTERRUPTS();
		if (node->source.kind != VSO_JSON_OBJECT || is_within_condition(node))
			continue;
		check_node(lint, node);
		fields += node->properties.count;
		if (node->properties.count > ADVISED_FIELDS)
			warn_of_fields(lint, node, node->properties.count);
		crowded |= node->properties.count > ADVISED_FIELDS;
	}
	if (fields > ADVISED_FIELDS && !crowded)
		warn_of_fields(lint, root, fields);
	if (depth > ADVISED_DEPTH)
		warn(
			lint, root, "properties",
			psprintf("nesting is %d levels deep, and models lose their place beyond %d; flatten it",
					 depth, ADVISED_DEPTH));

	foreach (cell, vso_schema_unknown_keywords(lint->schema))
	{
		const VsoRemark *remark = lfirst(cell);

		vso_lint_add_at(lint,
						(VsoLintFinding){remark->path, remark->keyword, false, remark->message});
	}
}
