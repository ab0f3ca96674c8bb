/*
 * keyword_shape.c
 *	  What each keyword's value must be.
 *
 * A shape is known in two forms: as a check, which the compiler runs on every keyword, and as a
 * schema, from which the standard meta-schemas are put together when a $ref asks for one.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/ascii.h"
#include "json/equal.h"
#include "json/number.h"
#include "schema/keyword.h"
#include "schema/node.h"

/*
 * The schemas are written with ' for ", @ for a subschema, and <name> for a reference to one of
 * the definitions below.
 */
static const struct
{
	const char *words;
	const char *schema;
} shapes[] = {
	[VSO_SHAPE_ANY] = {"any value", "{}"},
	[VSO_SHAPE_STRING] = {"a string", "{'type':'string'}"},
	[VSO_SHAPE_REGEX] = {"a string", "{'type':'string','format':'regex'}"},
	[VSO_SHAPE_REFERENCE] = {"a string", "{'type':'string','format':'uri-reference'}"},
	[VSO_SHAPE_ID] = {"a URI, with no fragment from draft 2019-09 on",
					  "{'type':'string','format':'uri-reference'}"},
	[VSO_SHAPE_ANCHOR] =
		{"a name of letters, digits, \"-\", \"_\" and \".\" that starts with a letter",
		 "{'type':'string','pattern':'^[A-Za-z_][-A-Za-z0-9._:]*$'}"},
	[VSO_SHAPE_ARRAY] = {"an array", "{'type':'array'}"},
	[VSO_SHAPE_SET] = {"an array of one or more distinct values",
					   "{'type':'array','minItems':1,'uniqueItems':true}"},
	[VSO_SHAPE_NAMES] = {"an array of distinct property names", "<stringArray>"},
	[VSO_SHAPE_NUMBER] = {"a number", "{'type':'number'}"},
	[VSO_SHAPE_POSITIVE] = {"a number above 0",
							"{'type':'number','not':{'type':'number','maximum':0}}"},
	[VSO_SHAPE_SWITCH] = {"true or false", "{'type':'boolean'}"},
	[VSO_SHAPE_SWITCHES] = {"an object of booleans",
							"{'type':'object','additionalProperties':{'type':'boolean'}}"},
	[VSO_SHAPE_BOOLEAN] = {"true or false", "{'type':'boolean'}"},
	[VSO_SHAPE_COUNT] = {"a whole number, 0 or more", "<nonNegativeInteger>"},
	[VSO_SHAPE_TYPES] =
		{"\"string\", \"number\", \"integer\", \"boolean\", \"null\", \"array\", \"object\" or a list of these",
		 "{'anyOf':[<simpleTypes>,{'type':'array','items':<simpleTypes>,'minItems':1,'uniqueItems':true}]}"},
	[VSO_SHAPE_SCHEMA] = {"a schema", "@"},
	[VSO_SHAPE_SCHEMA_OR_BOOLEAN] = {"a schema, true or false", "{'anyOf':[{'type':'boolean'},@]}"},
	[VSO_SHAPE_SCHEMAS] = {"an array of one or more schemas", "<schemaArray>"},
	[VSO_SHAPE_ITEMS] = {"a schema, or an array of one or more schemas",
						 "{'anyOf':[@,<schemaArray>]}"},
	[VSO_SHAPE_DEFINITIONS] = {"an object of schemas",
							   "{'type':'object','additionalProperties':@}"},
	[VSO_SHAPE_PROPERTIES] = {"an object of schemas", "{'type':'object','additionalProperties':@}"},
	[VSO_SHAPE_PATTERNS] =
		{"an object of schemas",
		 "{'type':'object','additionalProperties':@,'propertyNames':{'format':'regex'}}"},
	[VSO_SHAPE_NAME_LISTS] = {"an object of arrays of property names",
							  "{'type':'object','additionalProperties':<stringArray>}"},
	[VSO_SHAPE_DEPENDENCIES] =
		{"an object of schemas or arrays of property names",
		 "{'type':'object','additionalProperties':{'anyOf':[@,<stringArray>]}}"},
};

/* Other schemas refer to these by the names that they have in the published meta-schemas. */
static const char definitions[] =
	"'schemaArray':{'type':'array','minItems':1,'items':@},"
	"'nonNegativeInteger':{'type':'integer','minimum':0},"
	"'nonNegativeIntegerDefault0':<nonNegativeInteger>,"
	"'positiveInteger':<nonNegativeInteger>,"
	"'positiveIntegerDefault0':<nonNegativeInteger>,"
	"'simpleTypes':{'enum':['array','boolean','integer','null','number','object','string']},"
	"'stringArray':{'type':'array','items':{'type':'string'},'uniqueItems':true";

/* In the order in which they are written out. */
static const struct
{
	char *name;
	uint8 types;
} type_names[] = {{"object", VSO_TYPE_OBJECT},	 {"array", VSO_TYPE_ARRAY},
				  {"string", VSO_TYPE_STRING},	 {"number", VSO_TYPE_NUMBER},
				  {"integer", VSO_TYPE_INTEGER}, {"boolean", VSO_TYPE_BOOLEAN},
				  {"null", VSO_TYPE_NULL}};

static uint8
type_by_name(VsoValue name)
{
	for (int i = 0; i < lengthof(type_names); i++)
	{
		if (vso_string_is(name, type_names[i].name))
			return type_names[i].types;
	}
	return 0;
}

List *
vso_type_names(uint8 types)
{
	List *names = NIL;

	if (types & VSO_TYPE_FRACTION)
		types |= VSO_TYPE_NUMBER;
	for (int i = 0; i < lengthof(type_names); i++)
	{
		if ((types & type_names[i].types) != type_names[i].types)
			continue;
		types &= ~type_names[i].types;
		names = lappend(names, type_names[i].name);
	}
	return names;
}

uint8
vso_types_read(VsoValue value)
{
	uint8 types = type_by_name(value);
	VsoValue name;

	for (VsoCursor c = vso_elements(value); vso_next_element(&c, &name);)
	{
		if (type_by_name(name) == 0)
			return 0;
		types |= type_by_name(name);
	}
	return types;
}

static bool
is_set(VsoValue value, uint32 at_least)
{
	uint32 first;
	uint32 second;

	return value.kind == VSO_JSON_ARRAY && value.len >= at_least &&
		   !vso_find_duplicate(value, &first, &second);
}

static bool
is_name_list(VsoValue value, VsoDraft draft)
{
	VsoValue name;

	for (VsoCursor c = vso_elements(value); vso_next_element(&c, &name);)
	{
		if (name.kind != VSO_JSON_STRING)
			return false;
	}
	return is_set(value, draft == VSO_DRAFT_4 ? 1 : 0);
}

static bool
is_anchor(VsoValue value)
{
	if (value.kind != VSO_JSON_STRING || value.len == 0 ||
		!(vso_is_alpha(value.data[0]) || value.data[0] == '_'))
		return false;
	for (uint32 i = 1; i < value.len; i++)
	{
		if (!vso_is_alnum(value.data[i]) && !vso_is_one_of(value.data[i], "-._:"))
			return false;
	}
	return true;
}

static bool
is_switches(VsoValue value)
{
	VsoValue name;
	VsoValue member;

	for (VsoCursor c = vso_members(value); vso_next_member(&c, &name, &member);)
	{
		if (!vso_is_boolean(member))
			return false;
	}
	return value.kind == VSO_JSON_OBJECT;
}

static bool
has_shape(VsoKeywordShape shape, VsoDraft draft, VsoValue value)
{
	switch (shape)
	{
		case VSO_SHAPE_ANY:
			return true;
		case VSO_SHAPE_STRING:
		case VSO_SHAPE_REGEX:
		case VSO_SHAPE_REFERENCE:
			return value.kind == VSO_JSON_STRING;
		case VSO_SHAPE_ID:
			return value.kind == VSO_JSON_STRING &&
				   (draft < VSO_DRAFT_2019 || value.len == 0 ||
					memchr(value.data, '#', value.len - 1) == NULL);
		case VSO_SHAPE_ANCHOR:
			return is_anchor(value);
		case VSO_SHAPE_ARRAY:
			return value.kind == VSO_JSON_ARRAY;
		case VSO_SHAPE_SET:
			return is_set(value, 1);
		case VSO_SHAPE_NAMES:
			return is_name_list(value, draft);
		case VSO_SHAPE_NUMBER:
			return value.kind == VSO_JSON_NUMBER;
		case VSO_SHAPE_POSITIVE:
			return value.kind == VSO_JSON_NUMBER && vso_number(value).sign > 0;
		case VSO_SHAPE_SWITCHES:
			return is_switches(value);
		case VSO_SHAPE_SWITCH:
		case VSO_SHAPE_BOOLEAN:
			return vso_is_boolean(value);
		case VSO_SHAPE_COUNT:
			return vso_type_of(value) == VSO_TYPE_INTEGER && vso_number(value).sign >= 0;
		case VSO_SHAPE_TYPES:
			return vso_types_read(value) != 0 &&
				   (value.kind == VSO_JSON_STRING || is_set(value, 1));
		case VSO_SHAPE_SCHEMA:
			return value.kind == VSO_JSON_OBJECT || (draft > VSO_DRAFT_4 && vso_is_boolean(value));
		case VSO_SHAPE_SCHEMA_OR_BOOLEAN:
			return value.kind == VSO_JSON_OBJECT || vso_is_boolean(value);
		case VSO_SHAPE_SCHEMAS:
			return value.kind == VSO_JSON_ARRAY && value.len > 0;
		case VSO_SHAPE_ITEMS:
			return has_shape(VSO_SHAPE_SCHEMA, draft, value) ||
				   has_shape(VSO_SHAPE_SCHEMAS, draft, value);
		case VSO_SHAPE_DEFINITIONS:
		case VSO_SHAPE_PROPERTIES:
		case VSO_SHAPE_PATTERNS:
		case VSO_SHAPE_NAME_LISTS:
		case VSO_SHAPE_DEPENDENCIES:
			return value.kind == VSO_JSON_OBJECT;
	}
	pg_unreachable();
}

const char *
vso_keyword_shape_check(VsoKeywordShape shape, VsoDraft draft, VsoValue value)
{
	if (has_shape(shape, draft, value))
		return NULL;
	if (shape == VSO_SHAPE_NAMES && draft == VSO_DRAFT_4)
		return "an array of one or more distinct property names";
	if (shape == VSO_SHAPE_SCHEMA)
		return draft == VSO_DRAFT_4 ? "a schema (an object)"
									: "a schema (an object, true or false)";
	return shapes[shape].words;
}

static const char *
definitions_keyword(VsoDraft draft)
{
	return draft < VSO_DRAFT_2019 ? "definitions" : "$defs";
}

static void
expand(StringInfo out, VsoDraft draft, const char *text)
{
	for (; *text != '\0'; text++)
	{
		if (*text == '@')
			expand(out, draft,
				   draft == VSO_DRAFT_2020	 ? "{'$dynamicRef':'#meta'}"
				   : draft == VSO_DRAFT_2019 ? "{'$recursiveRef':'#'}"
											 : "{'$ref':'#'}");
		else if (*text == '<')
			appendStringInfo(out, "{\"$ref\":\"#/%s/", definitions_keyword(draft));
		else if (*text == '>')
			appendStringInfoString(out, "\"}");
		else
			appendStringInfoChar(out, *text == '\'' ? '"' : *text);
	}
}

const Jsonb *
vso_meta_schema(const char *uri)
{
	VsoDialect dialect = {.vocabularies = VSO_VOCAB_STANDARD};
	StringInfoData text;
	StringInfoData json;

	if (!vso_draft_by_uri(uri, &dialect.draft) &&
		(dialect.vocabularies = vso_vocabulary_by_uri(uri, "meta", &dialect.draft)) == 0)
		return NULL;

	initStringInfo(&text);
	appendStringInfo(&text, "{'$schema':'%s','properties':{", vso_draft_uri(dialect.draft));
	for (const VsoKeyword *keyword = vso_keywords; keyword->name != NULL; keyword++)
	{
		/* vso reads $defs in every draft, but the older meta-schemas do not know it. */
		if (!vso_dialect_has(dialect, keyword) ||
			(dialect.draft < VSO_DRAFT_2019 && strcmp(keyword->name, "$defs") == 0))
			continue;
		appendStringInfo(&text, "'%s':%s,", keyword->name,
						 keyword->shape == VSO_SHAPE_ID && dialect.draft >= VSO_DRAFT_2019
							 ? "{'type':'string','format':'uri-reference','pattern':'^[^#]*#?$'}"
							 : shapes[keyword->shape].schema);
	}
	text.len--;
	appendStringInfo(&text, "},'%s':{%s", definitions_keyword(dialect.draft), definitions);
	if (dialect.draft == VSO_DRAFT_4)
		appendStringInfoString(&text,
							   ",'minItems':1}},'type':'object','dependencies':"
							   "{'exclusiveMinimum':['minimum'],'exclusiveMaximum':['maximum']}}");
	else
		appendStringInfo(&text, "}},'type':['object','boolean'],%s}",
						 dialect.draft == VSO_DRAFT_2020 ? "'$dynamicAnchor':'meta'"
														 : "'$recursiveAnchor':true");

	initStringInfo(&json);
	expand(&json, dialect.draft, text.data);
	return DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(json.data)));
}
