/*
 * message.c
 *	  The words for each way to fail a schema.
 *
 * A message says what the value must be, then what it is, then the likely slip.  It never quotes
 * an array or an object, which may hold something sensitive, and says nothing of a sensitive value
 * but its type.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "miscadmin.h"
#include "utils/formatting.h"
#include "utils/varlena.h"

#include "base/ascii.h"
#include "json/equal.h"
#include "json/parse.h"
#include "json/quote.h"
#include "schema/report.h"

/* How much of a list of values or names, or of a pattern or a subschema, a message shows. */
#define LIST_BYTES 300
#define SCHEMA_BYTES 120

/* Longer strings are not searched for slips. */
#define MAX_SLIP_BYTES 100

/* A shorter name is one letter away from too many others. */
#define MIN_TYPO_BYTES 4

static bool
is_shown(const VsoPlace *place)
{
	return !place->sensitive && !vso_is_container(place->value);
}

static const char *
plural(uint32 count, const char *one, const char *many)
{
	return psprintf("%u %s", count, count == 1 ? one : many);
}

static void
append_actual(StringInfo message, const VsoPlace *place)
{
	if (is_shown(place))
		appendStringInfo(message, ", not %s", vso_quote(place->value));
}

static void
append_null_hint(StringInfo message, const VsoPlace *place)
{
	if (place->value.kind == VSO_JSON_NULL && place->optional)
		appendStringInfoString(
			message, "; the property is optional, so leave it out instead of sending null");
}

/* Appends as many distinct values as fit. */
static void
append_list(StringInfo message, List *values)
{
	int limit = message->len + LIST_BYTES;
	int i;

	for (i = 0; i < list_length(values) && message->len < limit && i < LIST_BYTES; i++)
	{
		const VsoValue *value = list_nth(values, i);
		bool repeated = false;

		for (int j = 0; j < i; j++)
			repeated |= vso_equal(*value, *(VsoValue *) list_nth(values, j));
		if (repeated)
			continue;
		appendStringInfoString(message, i > 0 ? ", " : "");
		vso_quote_append(message, *value, SCHEMA_BYTES);
	}
	if (i < list_length(values))
		appendStringInfo(message, " and %d more", list_length(values) - i);
}

/* The JSON that a string spells, or an absent value. */
static VsoValue
spelled_value(VsoValue value)
{
	VsoParsed parsed;

	if (value.kind != VSO_JSON_STRING)
		return VSO_ABSENT;
	parsed = vso_parse(value.data, value.len);
	return parsed.failure == VSO_OK ? vso_value(parsed.doc) : VSO_ABSENT;
}

/* Lower case, without white space, and without a hyphen or underscore that joins two words. */
static char *
folded(VsoValue string)
{
	char *lower = str_tolower(string.data, string.len, DEFAULT_COLLATION_OID);
	char *out = lower;

	for (const char *in = lower; *in != '\0'; in++)
	{
		bool joins =
			vso_is_one_of(*in, "-_") && out > lower && vso_is_alpha(out[-1]) && vso_is_alpha(in[1]);

		if (!joins && !vso_is_one_of(*in, " \t\n"))
			*out++ = *in;
	}
	*out = '\0';
	return lower;
}

/* The string among "candidates" that differs from this one only in case or separators, or NULL. */
static const VsoValue *
respelling(VsoValue string, List *candidates)
{
	const char *wanted;
	ListCell *cell;

	if (string.kind != VSO_JSON_STRING || string.len > MAX_SLIP_BYTES)
		return NULL;
	wanted = folded(string);
	foreach (cell, candidates)
	{
		const VsoValue *candidate = lfirst(cell);
		char *spelling;
		bool same;

		CHECK_FOR_INTERRUPTS();
		if (candidate->kind != VSO_JSON_STRING || candidate->len > MAX_SLIP_BYTES)
			continue;
		spelling = folded(*candidate);
		same = strcmp(spelling, wanted) == 0 && !vso_equal(*candidate, string);
		pfree(spelling);
		if (same)
			return candidate;
	}
	return NULL;
}

static void
append_choice(StringInfo message, List *values)
{
	appendStringInfoString(message, list_length(values) > 1 ? "one of " : "");
	append_list(message, values);
}

char *
vso_explain_values(List *values, const VsoPlace *place)
{
	const VsoValue *meant = place->sensitive ? NULL : respelling(place->value, values);
	StringInfoData message;

	if (values == NIL)
		return pstrdup("no value is allowed here");
	initStringInfo(&message);
	appendStringInfoString(&message, "must be ");
	append_choice(&message, values);
	append_actual(&message, place);
	if (meant != NULL)
		appendStringInfo(&message, "; letter case and spelling matter, so write %s",
						 vso_quote(*meant));
	append_null_hint(&message, place);
	return message.data;
}

static void
explain_type(StringInfo message, uint8 types, const VsoPlace *place)
{
	VsoValue value = place->value;
	VsoValue spelled = spelled_value(value);
	bool as_string = vso_present(spelled) && (vso_type_of(spelled) & types);

	appendStringInfo(message, "must be %s, not ", vso_types_describe(types));

	/* A string in place of a container may hold the container's sensitive parts. */
	if (value.kind == VSO_JSON_STRING && is_shown(place) &&
		!(types & (VSO_TYPE_OBJECT | VSO_TYPE_ARRAY)))
		appendStringInfo(message, "the string %s", vso_quote(value));
	else if (value.kind != VSO_JSON_STRING && is_shown(place))
		appendStringInfoString(message, vso_quote(value));
	else
		appendStringInfoString(message, vso_types_describe((types & VSO_TYPE_INTEGER)
															   ? vso_type_of(value)
															   : vso_kind_types(value.kind)));

	if (as_string && vso_is_container(spelled))
		appendStringInfo(message, "; send the %s itself, not its JSON in a string",
						 vso_kind_name(spelled.kind));
	else if (as_string)
		appendStringInfoString(message, "; write it without quotes");
	else if (vso_type_of(value) & types)
		appendStringInfoString(message, "; write it without a decimal point");
	append_null_hint(message, place);
}

/* The types that a union's branches leave open. */
static uint8
union_types(const VsoSchema *schema, VsoNodes branches)
{
	uint8 types = 0;

	for (VsoKind kind = VSO_JSON_STRING; kind <= VSO_JSON_OBJECT; kind++)
	{
		ListCell *branch;

		foreach (branch, vso_viable_branches(schema, branches, kind))
		{
			uint8 allowed = vso_kind_types(kind);
			ListCell *cell;

			foreach (cell, vso_conjuncts(lfirst(branch)))
				allowed &= ((const VsoNode *) lfirst(cell))->types;
			types |= allowed;
		}
	}
	return types;
}

static void
explain_union(StringInfo message, uint8 types, const VsoPlace *place)
{
	if (types == 0 || (types & vso_kind_types(place->value.kind)))
		appendStringInfoString(message, "fits none of the alternatives");
	else
		explain_type(message, types, place);
}

static const char *
explain_bound(StringInfo message, const VsoStep *step, const VsoPlace *place)
{
	const VsoNode *node = step->node;
	bool lower = step->bound.side > 0;

	if (!step->bound.exclusive)
		appendStringInfo(message, "must be at %s %s", lower ? "least" : "most",
						 vso_quote(lower ? node->minimum : node->maximum));
	else
		appendStringInfo(message, "must be %s than %s", lower ? "greater" : "less",
						 vso_quote(lower ? node->exclusive_minimum : node->exclusive_maximum));
	append_actual(message, place);
	if (!step->bound.exclusive)
		return lower ? "minimum" : "maximum";
	return lower ? "exclusiveMinimum" : "exclusiveMaximum";
}

/* Returns true if there are too few, and false if too many. */
static bool
explain_count(StringInfo message, VsoRange range, uint32 count, const char *one, const char *many,
			  const VsoPlace *place)
{
	bool few = count < range.min;

	appendStringInfo(message, "must have %s %s",
					 range.min == range.max ? "exactly"
					 : few					? "at least"
											: "at most",
					 plural(few ? range.min : range.max, one, many));
	if (!place->sensitive)
		appendStringInfo(message, ", not %u", count);
	return few;
}

static void
explain_format(StringInfo message, const VsoFormat *format, const VsoPlace *place)
{
	const char *hint = vso_format_hint(format, place->value.data, place->value.len);

	appendStringInfo(message, "must be a valid %s such as %s", format->name,
					 vso_quote_text(format->example));
	append_actual(message, place);
	if (hint != NULL && !place->sensitive)
		appendStringInfo(message, ". %s", hint);
}

static void
explain_pattern(StringInfo message, const VsoNode *node, const VsoPlace *place)
{
	const VsoFormat *format =
		vso_format_find(node->format_name.data, node->format_name.len, node->draft);

	if (node->pattern.len <= SCHEMA_BYTES)
		appendStringInfo(message, "must match the pattern %.*s", (int) node->pattern.len,
						 node->pattern.data);
	else if (format != NULL)
		appendStringInfo(message, "must match the schema's pattern for a %s, such as %s",
						 format->name, vso_quote_text(format->example));
	else
		appendStringInfoString(message, "must match the schema's pattern");
	append_actual(message, place);
}

static const char *
explain_contains(StringInfo message, const VsoStep *step, const VsoPlace *place, VsoRun *run)
{
	VsoRange range = step->node->contains_count;
	const char *schema;
	StringInfoData quoted;

	initStringInfo(&quoted);
	vso_quote_append(&quoted, step->node->contains->source, SCHEMA_BYTES);
	schema = quoted.data;
	if (!explain_count(message, range, vso_count_contained(step, place->value, VSO_UNBOUNDED, run),
					   psprintf("item that fits %s", schema), psprintf("items that fit %s", schema),
					   place))
		return "maxContains";
	return range.min == 1 ? "contains" : "minContains";
}

/* The message for a step that fails on its own account, and the keyword that it stands for. */
char *
vso_explain_step(const VsoStep *step, const VsoPlace *place, VsoRun *run, const char **keyword)
{
	const VsoNode *node = step->node;
	VsoValue value = place->value;
	StringInfoData message;
	uint32 first;
	uint32 second;

	initStringInfo(&message);
	switch (step->op)
	{
		case VSO_OP_TYPE:
			*keyword = "type";
			explain_type(&message, node->types, place);
			break;
		case VSO_OP_CONST:
		case VSO_OP_ENUM:
			*keyword = step->op == VSO_OP_CONST ? "const" : "enum";
			return vso_explain_values(vso_listed_values(node, step->op), place);
		case VSO_OP_BOUND:
			*keyword = explain_bound(&message, step, place);
			break;
		case VSO_OP_MULTIPLE:
			*keyword = "multipleOf";
			appendStringInfo(&message, "must be a multiple of %s", vso_quote(node->multiple_of));
			append_actual(&message, place);
			break;
		case VSO_OP_LENGTH:
			*keyword = explain_count(&message, step->range, vso_string_length(value), "character",
									 "characters", place)
						   ? "minLength"
						   : "maxLength";
			break;
		case VSO_OP_PATTERN:
			*keyword = "pattern";
			explain_pattern(&message, node, place);
			break;
		case VSO_OP_FORMAT:
			*keyword = "format";
			explain_format(&message, node->format, place);
			break;
		case VSO_OP_COUNT:
			if (value.kind == VSO_JSON_ARRAY)
				*keyword = explain_count(&message, step->range, value.len, "item", "items", place)
							   ? "minItems"
							   : "maxItems";
			else
				*keyword =
					explain_count(&message, step->range, value.len, "property", "properties", place)
						? "minProperties"
						: "maxProperties";
			break;
		case VSO_OP_UNIQUE:
			*keyword = "uniqueItems";
			vso_find_duplicate(value, &first, &second);
			appendStringInfo(&message, "must not repeat an item, but items %u and %u are equal",
							 first, second);
			break;
		case VSO_OP_CONTAINS:
			*keyword = explain_contains(&message, step, place, run);
			break;
		case VSO_OP_ANY_OF:
		case VSO_OP_ONE_OF:
			*keyword = step->op == VSO_OP_ANY_OF ? "anyOf" : "oneOf";
			explain_union(
				&message,
				union_types(run->schema, step->op == VSO_OP_ANY_OF ? node->any_of : node->one_of),
				place);
			break;
		case VSO_OP_NOT:
			*keyword = "not";
			appendStringInfoString(&message, "must not fit ");
			vso_quote_append(&message, node->negated->source, SCHEMA_BYTES);
			break;
		default:
			elog(ERROR, "step %d cannot fail on its own account", step->op);
	}
	return message.data;
}

static const char *
property_name(const VsoPlace *place)
{
	return place->concealed ? "a property" : psprintf("property %s", vso_quote(place->name));
}

/* "values" are those that the property may have, if it is a union's tag. */
char *
vso_explain_missing(const VsoPlace *place, const VsoNode *requirer, List *values)
{
	StringInfoData message;

	initStringInfo(&message);
	appendStringInfo(&message, "missing required %s", property_name(place));
	if (requirer->source.kind == VSO_JSON_ARRAY)
		appendStringInfo(&message, ", which must come with %s", vso_quote(requirer->name));
	if (values != NIL)
	{
		appendStringInfoString(&message, ", which must be ");
		append_choice(&message, values);
	}
	return message.data;
}

/* The declared properties that the object does not have yet. */
static List *
unused_names(const VsoNode *node, VsoValue object)
{
	List *names = NIL;

	for (int i = 0; i < node->properties.count; i++)
	{
		VsoProperty *property = &node->properties.items[i];

		if (property->node->types != 0 && !vso_present(vso_member(object, property->name)))
			names = lappend(names, &property->name);
	}
	return names;
}

/* Do they differ by one letter, or by two neighbours that changed places? */
static bool
is_typo(VsoValue a, VsoValue b)
{
	uint32 i = 0;

	if (a.len < MIN_TYPO_BYTES || Max(a.len, b.len) > MAX_SLIP_BYTES)
		return false;
	while (i < Min(a.len, b.len) && a.data[i] == b.data[i])
		i++;
	if (a.len == b.len && i + 1 < a.len && a.data[i] == b.data[i + 1] && a.data[i + 1] == b.data[i])
		return memcmp(a.data + i + 2, b.data + i + 2, a.len - i - 2) == 0;
	return varstr_levenshtein_less_equal(a.data, a.len, b.data, b.len, 1, 1, 1, 1, true) == 1;
}

static const VsoValue *
similar_name(VsoValue name, List *names)
{
	const VsoValue *meant = respelling(name, names);

	for (int i = 0; meant == NULL && i < list_length(names); i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (is_typo(name, *(VsoValue *) list_nth(names, i)))
			meant = list_nth(names, i);
	}
	return meant;
}

/* For a value that meets the schema false. */
char *
vso_explain_unwanted(const VsoPlace *place, const VsoNode *refuser)
{
	const VsoValue *meant = NULL;

	if (place->parent == NULL)
		return pstrdup("no value is allowed here");
	if (!vso_present(place->name))
		return pstrdup("no item is allowed at this position");
	if (refuser->parent != NULL && !place->concealed &&
		(refuser == refuser->parent->additional_properties ||
		 refuser == refuser->parent->unevaluated_properties))
		meant = similar_name(place->name, unused_names(refuser->parent, place->parent->value));
	if (meant != NULL)
		return psprintf("%s is not allowed; did you mean %s?", property_name(place),
						vso_quote(*meant));
	return psprintf("%s is not allowed", property_name(place));
}

char *
vso_explain_name(const VsoPlace *place, const char *reason)
{
	return psprintf("the name of %s is not allowed: %s", property_name(place), reason);
}
