/*
 * dialect.c
 *	  The drafts of JSON Schema, their vocabularies and their keywords.
 */
#include "postgres.h"

#include "schema/compiler.h"

/* A keyword that is only checked names "node", whose offset is zero, as its field. */
#define KEYWORD(name, first, last, vocabulary, shape, types, field)                                \
	{                                                                                              \
		name, sizeof(name) - 1, VSO_DRAFT_##first, VSO_DRAFT_##last, VSO_VOCAB_##vocabulary,       \
			VSO_SHAPE_##shape, VSO_TYPE_##types, offsetof(VsoSubschema, field)                     \
	}

/* Searched from the top, so the commonest come first. */
const VsoKeyword vso_keywords[] = {
	KEYWORD("type", 4, 2020, VALIDATION, TYPES, ANY, node.types),
	KEYWORD("description", 4, 2020, META_DATA, STRING, NONE, node),
	KEYWORD("properties", 4, 2020, APPLICATOR, PROPERTIES, OBJECT, node.properties),
	KEYWORD("required", 4, 2020, VALIDATION, NAMES, OBJECT, node.required),
	KEYWORD("title", 4, 2020, META_DATA, STRING, NONE, node),
	KEYWORD("default", 4, 2020, META_DATA, ANY, NONE, node),
	KEYWORD("examples", 6, 2020, META_DATA, ARRAY, NONE, node),
	KEYWORD("readOnly", 7, 2020, META_DATA, BOOLEAN, NONE, node),
	KEYWORD("writeOnly", 7, 2020, META_DATA, BOOLEAN, NONE, node),
	KEYWORD("deprecated", 2019, 2020, META_DATA, BOOLEAN, NONE, node),

	KEYWORD("$ref", 4, 2020, CORE, REFERENCE, ANY, ref),
	KEYWORD("$schema", 4, 2020, CORE, STRING, NONE, node),
	KEYWORD("id", 4, 4, CORE, STRING, NONE, node),
	KEYWORD("$id", 6, 2020, CORE, ID, NONE, node),
	KEYWORD("$comment", 7, 2020, CORE, STRING, NONE, node),
	KEYWORD("$defs", 4, 2020, CORE, DEFINITIONS, NONE, node),
	KEYWORD("definitions", 4, 2020, CORE, DEFINITIONS, NONE, node),
	KEYWORD("$anchor", 2019, 2020, CORE, ANCHOR, NONE, anchor),
	KEYWORD("$vocabulary", 2019, 2020, CORE, SWITCHES, NONE, node),
	KEYWORD("$recursiveRef", 2019, 2019, CORE, REFERENCE, ANY, dynamic_ref),
	KEYWORD("$recursiveAnchor", 2019, 2019, CORE, BOOLEAN, NONE, recursive_anchor),
	KEYWORD("$dynamicRef", 2020, 2020, CORE, REFERENCE, ANY, dynamic_ref),
	KEYWORD("$dynamicAnchor", 2020, 2020, CORE, ANCHOR, NONE, dynamic_anchor),

	KEYWORD("const", 6, 2020, VALIDATION, ANY, ANY, node.constant),
	KEYWORD("enum", 4, 4, VALIDATION, SET, ANY, node.enumeration),
	KEYWORD("enum", 6, 2020, VALIDATION, ARRAY, ANY, node.enumeration),
	KEYWORD("minimum", 4, 2020, VALIDATION, NUMBER, NUMBER, node.minimum),
	KEYWORD("maximum", 4, 2020, VALIDATION, NUMBER, NUMBER, node.maximum),
	KEYWORD("exclusiveMinimum", 4, 4, VALIDATION, SWITCH, NUMBER, node.exclusive_minimum),
	KEYWORD("exclusiveMaximum", 4, 4, VALIDATION, SWITCH, NUMBER, node.exclusive_maximum),
	KEYWORD("exclusiveMinimum", 6, 2020, VALIDATION, NUMBER, NUMBER, node.exclusive_minimum),
	KEYWORD("exclusiveMaximum", 6, 2020, VALIDATION, NUMBER, NUMBER, node.exclusive_maximum),
	KEYWORD("multipleOf", 4, 2020, VALIDATION, POSITIVE, NUMBER, node.multiple_of),

	KEYWORD("minLength", 4, 2020, VALIDATION, COUNT, STRING, node.length.min),
	KEYWORD("maxLength", 4, 2020, VALIDATION, COUNT, STRING, node.length.max),
	KEYWORD("pattern", 4, 2020, VALIDATION, REGEX, STRING, node.pattern),
	KEYWORD("format", 4, 2020, FORMAT, STRING, STRING, node.format_name),
	KEYWORD("contentEncoding", 7, 2020, CONTENT, STRING, NONE, node),
	KEYWORD("contentMediaType", 7, 2020, CONTENT, STRING, NONE, node),
	KEYWORD("contentSchema", 2019, 2020, CONTENT, SCHEMA, NONE, node),

	KEYWORD("items", 4, 2019, APPLICATOR, ITEMS, ARRAY, node.items),
	KEYWORD("items", 2020, 2020, APPLICATOR, SCHEMA, ARRAY, node.items),
	KEYWORD("prefixItems", 2020, 2020, APPLICATOR, SCHEMAS, ARRAY, node.prefix_items),
	KEYWORD("additionalItems", 4, 2019, APPLICATOR, SCHEMA_OR_BOOLEAN, ARRAY, additional_items),
	KEYWORD("unevaluatedItems", 2019, 2020, UNEVALUATED, SCHEMA, ARRAY, node.unevaluated_items),
	KEYWORD("minItems", 4, 2020, VALIDATION, COUNT, ARRAY, node.item_count.min),
	KEYWORD("maxItems", 4, 2020, VALIDATION, COUNT, ARRAY, node.item_count.max),
	KEYWORD("uniqueItems", 4, 2020, VALIDATION, BOOLEAN, ARRAY, node.unique_items),
	KEYWORD("contains", 6, 2020, APPLICATOR, SCHEMA, ARRAY, node.contains),
	KEYWORD("minContains", 2019, 2020, VALIDATION, COUNT, ARRAY, node.contains_count.min),
	KEYWORD("maxContains", 2019, 2020, VALIDATION, COUNT, ARRAY, node.contains_count.max),

	KEYWORD("additionalProperties", 4, 2020, APPLICATOR, SCHEMA_OR_BOOLEAN, OBJECT,
			node.additional_properties),
	KEYWORD("patternProperties", 4, 2020, APPLICATOR, PATTERNS, OBJECT, node.pattern_properties),
	KEYWORD("propertyNames", 6, 2020, APPLICATOR, SCHEMA, OBJECT, node.property_names),
	KEYWORD("unevaluatedProperties", 2019, 2020, UNEVALUATED, SCHEMA, OBJECT,
			node.unevaluated_properties),
	KEYWORD("minProperties", 4, 2020, VALIDATION, COUNT, OBJECT, node.property_count.min),
	KEYWORD("maxProperties", 4, 2020, VALIDATION, COUNT, OBJECT, node.property_count.max),
	KEYWORD("dependencies", 4, 2020, APPLICATOR, DEPENDENCIES, OBJECT, node.dependents),
	KEYWORD("dependentRequired", 2019, 2020, VALIDATION, NAME_LISTS, OBJECT, node.dependents),
	KEYWORD("dependentSchemas", 2019, 2020, APPLICATOR, PROPERTIES, OBJECT, node.dependents),

	KEYWORD("allOf", 4, 2020, APPLICATOR, SCHEMAS, ANY, node.all_of),
	KEYWORD("anyOf", 4, 2020, APPLICATOR, SCHEMAS, ANY, node.any_of),
	KEYWORD("oneOf", 4, 2020, APPLICATOR, SCHEMAS, ANY, node.one_of),
	KEYWORD("not", 4, 2020, APPLICATOR, SCHEMA, ANY, node.negated),
	KEYWORD("if", 7, 2020, APPLICATOR, SCHEMA, ANY, node.condition),
	KEYWORD("then", 7, 2020, APPLICATOR, SCHEMA, ANY, node.then),
	KEYWORD("else", 7, 2020, APPLICATOR, SCHEMA, ANY, node.otherwise),
	{NULL},
};

static const struct
{
	VsoDraft draft;
	const char *name;
	const char *uri;
} drafts[] = {
	{VSO_DRAFT_4, "draft4", "http://json-schema.org/draft-04/schema"},
	{VSO_DRAFT_6, "draft6", "http://json-schema.org/draft-06/schema"},
	{VSO_DRAFT_7, "draft7", "http://json-schema.org/draft-07/schema"},
	{VSO_DRAFT_2019, "2019-09", "https://json-schema.org/draft/2019-09/schema"},
	{VSO_DRAFT_2020, "2020-12", "https://json-schema.org/draft/2020-12/schema"},
	{VSO_DRAFT_2020, "2020-12", "http://json-schema.org/schema"}, /* "the latest" */
};

static const struct
{
	const char *name;
	int in_2019;
	int in_2020;
} vocabularies[] = {
	{"core", VSO_VOCAB_CORE, VSO_VOCAB_CORE},
	{"applicator", VSO_VOCAB_APPLICATOR | VSO_VOCAB_UNEVALUATED, VSO_VOCAB_APPLICATOR},
	{"unevaluated", 0, VSO_VOCAB_UNEVALUATED},
	{"validation", VSO_VOCAB_VALIDATION, VSO_VOCAB_VALIDATION},
	{"meta-data", VSO_VOCAB_META_DATA, VSO_VOCAB_META_DATA},
	{"format", VSO_VOCAB_FORMAT, 0},
	{"format-annotation", 0, VSO_VOCAB_FORMAT},
	{"format-assertion", 0, VSO_VOCAB_FORMAT | VSO_VOCAB_FORMAT_ASSERTION},
	{"content", VSO_VOCAB_CONTENT, VSO_VOCAB_CONTENT},
};

static int
draft_index(VsoDraft draft)
{
	int i = 0;

	while (drafts[i].draft != draft)
		i++;
	return i;
}

const char *
vso_draft_name(VsoDraft draft)
{
	return drafts[draft_index(draft)].name;
}

const char *
vso_draft_uri(VsoDraft draft)
{
	return drafts[draft_index(draft)].uri;
}

/* Schemas in use give every draft either scheme, with or without an empty fragment. */
bool
vso_draft_by_uri(const char *uri, VsoDraft *draft)
{
	if (strncmp(uri, "http:", 5) != 0 && strncmp(uri, "https:", 6) != 0)
		return false;
	uri = strchr(uri, ':');
	for (int i = 0; i < lengthof(drafts); i++)
	{
		const char *known = strchr(drafts[i].uri, ':');
		size_t len = strlen(known);

		if (strncmp(uri, known, len) == 0 && (uri[len] == '\0' || strcmp(uri + len, "#") == 0))
		{
			*draft = drafts[i].draft;
			return true;
		}
	}
	return false;
}

int
vso_vocabulary_by_uri(const char *uri, const char *folder, VsoDraft *draft)
{
	for (*draft = VSO_DRAFT_2019; *draft <= VSO_DRAFT_2020; (*draft)++)
	{
		char prefix[64];
		int len = snprintf(prefix, sizeof(prefix), "https://json-schema.org/draft/%s/%s/",
						   vso_draft_name(*draft), folder);

		for (int i = 0; i < lengthof(vocabularies) && strncmp(uri, prefix, len) == 0; i++)
		{
			if (strcmp(uri + len, vocabularies[i].name) == 0)
				return *draft == VSO_DRAFT_2019 ? vocabularies[i].in_2019 : vocabularies[i].in_2020;
		}
	}
	return 0;
}

bool
vso_dialect_has(VsoDialect dialect, const VsoKeyword *keyword)
{
	return dialect.draft >= keyword->first && dialect.draft <= keyword->last &&
		   (dialect.vocabularies & keyword->vocabulary) != 0;
}

static inline bool
has_name(const VsoKeyword *keyword, VsoValue name)
{
	return keyword->len == name.len && memcmp(keyword->name, name.data, name.len) == 0;
}

const VsoKeyword *
vso_keyword_find(VsoDialect dialect, VsoValue name)
{
	for (const VsoKeyword *keyword = vso_keywords; keyword->name != NULL; keyword++)
	{
		if (has_name(keyword, name) && vso_dialect_has(dialect, keyword))
			return keyword;
	}
	return NULL;
}

bool
vso_is_keyword(VsoDraft draft, VsoValue name)
{
	return vso_keyword_find((VsoDialect){draft, VSO_VOCAB_STANDARD}, name) != NULL;
}

uint8
vso_keyword_types(VsoValue name)
{
	for (const VsoKeyword *keyword = vso_keywords; keyword->name != NULL; keyword++)
	{
		if (has_name(keyword, name))
			return keyword->types;
	}
	return VSO_TYPE_NONE;
}

List *
vso_keyword_names(VsoDraft draft)
{
	List *names = NIL;

	for (const VsoKeyword *keyword = vso_keywords; keyword->name != NULL; keyword++)
	{
		if (vso_dialect_has((VsoDialect){draft, VSO_VOCAB_STANDARD}, keyword))
			names = lappend(names, unconstify(char *, keyword->name));
	}
	return names;
}
