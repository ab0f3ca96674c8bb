/*
 * lint_subset.c
 *	  Checking each subschema against a provider's profile.
 *
 * A provider reads the JSON that it is sent and knows nothing of drafts, so these checks look at
 * what is written, even where a keyword has no effect.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "json/quote.h"
#include "provider/lint.h"

static void
check_feature(VsoLint *lint, const VsoNode *node, const char *keyword, VsoFeature feature,
			  const char *what, const char *remedy)
{
	vso_lint_support(lint, node, keyword, lint->profile->features[feature], what, remedy);
}

static bool
has(const VsoNode *node, const char *keyword)
{
	return vso_present(vso_property(node->source, keyword));
}

static void
check_literals(VsoLint *lint, const VsoNode *node, const char *keyword, VsoValue value)
{
	bool single = strcmp(keyword, "const") == 0;
	VsoValue worst = value;
	VsoSupport support = single ? vso_literal_support(lint->profile, value) : VSO_SUPPORTED;
	VsoValue literal;

	for (VsoCursor c = vso_elements(single ? VSO_ABSENT : value); vso_next_element(&c, &literal);)
	{
		if (vso_literal_support(lint->profile, literal) > support)
		{
			support = vso_literal_support(lint->profile, literal);
			worst = literal;
		}
	}
	if (support != VSO_SUPPORTED)
		vso_lint_support(lint, node, keyword, support,
						 psprintf("the value %s in \"%s\"", vso_quote(worst), keyword), NULL);
	if (!single && vso_property(node->source, "type").kind == VSO_JSON_ARRAY)
		check_feature(lint, node, keyword, VSO_ENUM_WITH_TYPE_LIST,
					  "\"enum\" beside a list of types", "leave out \"type\"");
}

static void
check_all_of(VsoLint *lint, const VsoNode *node)
{
	bool nested = false;

	if (lint->profile->features[VSO_COMPLEX_ALL_OF] == VSO_SUPPORTED || node->all_of.count < 2)
		return;
	for (int i = 0; i < node->all_of.count; i++)
	{
		const VsoNode *member = node->all_of.items[i];

		nested |= has(member, "$ref") || has(member, "anyOf") || has(member, "allOf");
	}
	if (nested)
		check_feature(lint, node, "allOf", VSO_COMPLEX_ALL_OF,
					  "\"$ref\", \"anyOf\" or \"allOf\" in one of several members of \"allOf\"",
					  "merge the members");
	else if (vso_lint_is_impossible(lint, node))
		check_feature(lint, node, "allOf", VSO_COMPLEX_ALL_OF, "members of \"allOf\" that conflict",
					  NULL);
}

/* The value of a keyword that the provider knows. */
static void
check_value(VsoLint *lint, const VsoNode *node, VsoValue key, VsoValue value)
{
	const VsoProfile *profile = lint->profile;
	const char *what = NULL;

	if (vso_string_is(key, "format") && value.kind == VSO_JSON_STRING)
		vso_lint_support(lint, node, "format", vso_format_support(profile, value),
						 psprintf("the format %s", vso_quote(value)), NULL);
	else if (vso_string_is(key, "pattern") && value.kind == VSO_JSON_STRING)
	{
		VsoSupport support = vso_pattern_support(profile, value, &what);

		vso_lint_support(lint, node, "pattern", support, what, NULL);
	}
	else if (vso_string_is(key, "enum") || vso_string_is(key, "const"))
		check_literals(lint, node, vso_cstring(key), value);
	else if (vso_string_is(key, "allOf"))
		check_all_of(lint, node);
	else if (vso_string_is(key, "items") && value.kind == VSO_JSON_ARRAY)
		vso_lint_support(
			lint, node, "items",
			Max(vso_keyword_support(profile, vso_string_of("prefixItems")), VSO_DISPUTED),
			"an array of schemas in \"items\"", NULL);
	else if (vso_string_is(key, "minItems") &&
			 node->item_count.min > profile->limits[VSO_LIMIT_MIN_ITEMS])
		vso_lint_support(
			lint, node, "minItems", VSO_REFUSED,
			psprintf("\"minItems\" above " INT64_FORMAT, profile->limits[VSO_LIMIT_MIN_ITEMS]),
			NULL);
	else if (vso_string_is(key, "$id") && node->parent != NULL)
		check_feature(lint, node, "$id", VSO_NESTED_IDS, "\"$id\" below the root", NULL);
	else if (vso_string_is(key, "$ref") && value.kind == VSO_JSON_STRING &&
			 (value.len == 0 || value.data[0] != '#'))
		check_feature(lint, node, "$ref", VSO_EXTERNAL_REFS,
					  "a reference that does not start with \"#\"",
					  "move its target into \"$defs\"");
}

static void
check_siblings(VsoLint *lint, const VsoNode *node, VsoValue key)
{
	bool constrains = vso_keyword_types(key) != 0;

	if ((key.len > 0 && key.data[0] == '$') || vso_string_is(key, "definitions"))
		return;
	if (has(node, "$ref") && (constrains || node->parent != NULL))
		check_feature(lint, node, "$ref", constrains ? VSO_REF_CONSTRAINTS : VSO_REF_ANNOTATIONS,
					  psprintf("%s beside \"$ref\"", vso_quote(key)),
					  "move it into the definition");
	if (has(node, "anyOf") && constrains && !vso_string_is(key, "anyOf"))
		check_feature(lint, node, "anyOf", VSO_ANY_OF_CONSTRAINTS,
					  psprintf("%s beside \"anyOf\"", vso_quote(key)), "move it into each branch");
}

static void
check_keywords(VsoLint *lint, const VsoNode *node)
{
	VsoValue key;
	VsoValue value;

	for (VsoCursor c = vso_members(node->source); vso_next_member(&c, &key, &value);)
	{
		VsoSupport support = vso_keyword_support(lint->profile, key);

		CHECK_FOR_INTERRUPTS();
		if (support == VSO_SUPPORTED || support == VSO_DISPUTED)
			check_value(lint, node, key, value);
		if (support > VSO_IGNORED || (support == VSO_IGNORED && vso_keyword_types(key) != 0))
			vso_lint_support(lint, node, vso_cstring(key), support, vso_quote(key), NULL);
		check_siblings(lint, node, key);
	}
}

static void
check_object(VsoLint *lint, const VsoNode *node)
{
	VsoValue name;

	if (vso_property(node->source, "additionalProperties").kind != VSO_JSON_FALSE)
		check_feature(lint, node, "additionalProperties", VSO_OPEN_OBJECTS, "an open object",
					  "set \"additionalProperties\" to false");
	for (VsoCursor c = vso_elements(node->required); vso_next_element(&c, &name);)
	{
		if (vso_properties_find(&node->properties, name) == NULL)
			check_feature(
				lint, node, "required", VSO_UNDECLARED_REQUIRED,
				psprintf("the required name %s, which is not in \"properties\"", vso_quote(name)),
				NULL);
	}
	for (int i = 0; i < node->properties.count; i++)
	{
		const VsoProperty *property = &node->properties.items[i];

		if (!lint->required[property->node->id] &&
			lint->profile->features[VSO_OPTIONAL_PROPERTIES] != VSO_SUPPORTED)
			check_feature(lint, property->node, "required", VSO_OPTIONAL_PROPERTIES,
						  psprintf("the optional property %s", vso_quote(property->name)),
						  "require it and allow null");
	}
}

static void
check_typed(VsoLint *lint, const VsoNode *node)
{
	static const char *const typing[] = {"type",  "$ref",  "anyOf", "enum",
										 "const", "oneOf", "allOf"};
	bool typed = false;

	for (int i = 0; i < lengthof(typing) && !typed; i++)
		typed = has(node, typing[i]);
	if (!typed)
		check_feature(lint, node, "type", VSO_UNTYPED_VALUES, "a value of no stated type",
					  "give it a \"type\"");
	else if (node->types != VSO_TYPE_ANY && (node->types & VSO_TYPE_ARRAY) && !has(node, "items") &&
			 !has(node, "prefixItems"))
		check_feature(lint, node, "items", VSO_UNTYPED_VALUES, "an array without \"items\"",
					  "say what it holds");
}

static void
check_node(VsoLint *lint, const VsoNode *node)
{
	if (vso_is_boolean(node->source))
	{
		if (node->parent == NULL || node != node->parent->additional_properties)
			check_feature(lint, node, node->keyword, VSO_BOOLEAN_SCHEMAS,
						  "true or false as a schema", NULL);
		return;
	}
	check_keywords(lint, node);
	check_typed(lint, node);
	if (vso_lint_is_object(node))
		check_object(lint, node);
}

/* What lies in another document, or under a keyword that is not read, needs no finding. */
static bool
is_read(const VsoProfile *profile, const VsoNode *node)
{
	if (node->document != NULL || node->source.kind == VSO_JSON_ARRAY)
		return false;
	for (; node->parent != NULL; node = node->parent)
	{
		VsoSupport support = VSO_SUPPORTED;

		if (node->keyword != NULL)
			support = vso_keyword_support(profile, vso_string_of(node->keyword));
		if (support == VSO_REFUSED ||
			(support == VSO_IGNORED && strcmp(node->keyword, "oneOf") != 0))
			return false;
	}
	return true;
}

void
vso_lint_subset(VsoLint *lint)
{
	const VsoNode *root = vso_schema_root(lint->schema);
	List *nodes = NIL;

	if (has(root, "anyOf") || root->types != VSO_TYPE_OBJECT)
		check_feature(lint, root, has(root, "anyOf") ? "anyOf" : "type", VSO_NON_OBJECT_ROOT,
					  "a root that is not one object", "make it a property of an object");
	for (int id = 0; id < vso_schema_node_count(lint->schema); id++)
	{
		const VsoNode *node = vso_schema_node(lint->schema, id);

		CHECK_FOR_INTERRUPTS();
		if (!is_read(lint->profile, node))
			continue;
		check_node(lint, node);
		nodes = vso_append_node(nodes, node);
	}
	vso_lint_size(lint, nodes);
}
