/*
 * read.c
 *	  The compiler's first pass: checks a document's keywords and reads them into a tree of nodes.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/limits.h"
#include "json/number.h"
#include "json/parse.h"
#include "json/pointer.h"
#include "json/quote.h"
#include "schema/compiler.h"

static void read_keywords(VsoCompiler *compiler, VsoSubschema *subschema, VsoDialect dialect);

/* Most invalid schemas were written for another draft, or for OpenAPI. */
static const char *
shape_hint(const char *keyword, VsoValue value)
{
	if (keyword == NULL)
		return NULL;
	if (strcmp(keyword, "items") == 0 && value.kind == VSO_JSON_ARRAY && value.len > 0)
		return "Draft 2020-12 calls a list of item schemas \"prefixItems\". Rename it, or name an older draft in \"$schema\".";
	if (strncmp(keyword, "exclusiveM", 10) == 0 && vso_is_boolean(value))
		return "Only draft 4 has the boolean form. Give the bound itself, or name draft 4 in \"$schema\".";
	if (strcmp(keyword, "required") == 0 && vso_is_boolean(value))
		return "List the property's name under \"required\" in the object that holds it.";
	if (strcmp(keyword, "$id") == 0 && value.kind == VSO_JSON_STRING)
		return "Use \"$anchor\", or name an older draft in \"$schema\".";
	return NULL;
}

static void
fail_shape(VsoCompiler *compiler, const char *path, const char *keyword, const char *expected,
		   VsoValue value)
{
	vso_compiler_fail(compiler, ERRCODE_INVALID_PARAMETER_VALUE, path, shape_hint(keyword, value),
					  "must be %s, not %s", expected, vso_quote(value));
}

static VsoSubschema *
new_subschema(VsoCompiler *compiler, VsoSubschema *parent, VsoValue source)
{
	VsoSubschema *subschema = vso_subschema_create(compiler);
	VsoNode *node = &subschema->node;

	node->id = -1;
	node->source = source;
	node->index = -1;
	node->types = source.kind == VSO_JSON_FALSE ? 0 : VSO_TYPE_ANY;
	node->length.max = VSO_UNBOUNDED;
	node->item_count.max = VSO_UNBOUNDED;
	node->property_count.max = VSO_UNBOUNDED;
	node->contains_count = (VsoRange){1, VSO_UNBOUNDED};
	if (parent != NULL)
	{
		node->parent = &parent->node;
		node->document = parent->node.document;
		node->draft = parent->node.draft;
		subschema->resource = parent->resource;
	}
	subschema->original = subschema;
	compiler->subschemas = lappend(compiler->subschemas, subschema);
	return subschema;
}

/* Reads a subschema whose place has been filled in, if its source has the given shape. */
static void
read_subschema(VsoCompiler *compiler, VsoSubschema *subschema, VsoKeywordShape shape,
			   VsoDialect dialect)
{
	VsoNode *node = &subschema->node;
	const char *expected = vso_keyword_shape_check(shape, dialect.draft, node->source);

	if (expected != NULL)
		fail_shape(compiler, vso_node_path(node), NULL, expected, node->source);
	else if (shape == VSO_SHAPE_NAMES)
		node->required = node->source;
	else
		read_keywords(compiler, subschema, dialect);
}

static VsoSubschema *
read_child(VsoCompiler *compiler, VsoSubschema *parent, const VsoKeyword *keyword, VsoValue name,
		   int index, VsoValue source)
{
	VsoSubschema *child = new_subschema(compiler, parent, source);
	VsoKeywordShape shape = VSO_SHAPE_SCHEMA;

	if (keyword->shape == VSO_SHAPE_SCHEMA_OR_BOOLEAN)
		shape = VSO_SHAPE_SCHEMA_OR_BOOLEAN;
	else if (keyword->shape == VSO_SHAPE_NAME_LISTS ||
			 (keyword->shape == VSO_SHAPE_DEPENDENCIES && source.kind == VSO_JSON_ARRAY))
		shape = VSO_SHAPE_NAMES;

	child->node.keyword = keyword->name;
	child->node.name = name;
	child->node.index = index;
	child->definition = keyword->shape == VSO_SHAPE_DEFINITIONS;
	read_subschema(compiler, child, shape, parent->resource->dialect);
	return child;
}

static VsoNodes
read_list(VsoCompiler *compiler, VsoSubschema *parent, const VsoKeyword *keyword, VsoValue array)
{
	VsoNodes list = {0, palloc(sizeof(VsoNode *) * array.len)};
	VsoValue source;

	for (VsoCursor c = vso_elements(array);
		 !vso_compiler_failed(compiler) && vso_next_element(&c, &source); list.count++)
		list.items[list.count] =
			&read_child(compiler, parent, keyword, VSO_ABSENT, list.count, source)->node;
	return list;
}

/* "keyword" is NULL if the pattern is the node's name. */
static VsoRegex *
read_regex(VsoCompiler *compiler, const VsoNode *node, const char *keyword, VsoValue pattern)
{
	const char *error;
	VsoRegex *regex = vso_regex_compile(pattern.data, pattern.len, &error);

	if (regex == NULL)
		vso_compiler_fail(compiler, ERRCODE_INVALID_REGULAR_EXPRESSION,
						  keyword ? vso_pointer_child(vso_node_path(node), keyword)
								  : vso_node_path(node),
						  "Patterns are ECMA-262 (JavaScript) regular expressions.",
						  "cannot use the regular expression %s: %s", vso_quote(pattern), error);
	else if ((compiler->pattern_memory += vso_regex_size(regex)) > VSO_MAX_PATTERN_MEMORY)
		vso_compiler_fail(
			compiler, ERRCODE_PROGRAM_LIMIT_EXCEEDED, "",
			"Bound lengths with maxLength, and write what repeats once, under \"$defs\".",
			"its patterns would take more than %d MB of memory",
			VSO_MAX_PATTERN_MEMORY / (1024 * 1024));
	return regex;
}

static int
compare_properties(const void *a, const void *b)
{
	return vso_key_compare(((const VsoProperty *) a)->name, ((const VsoProperty *) b)->name);
}

/* Adds to "map", which several keywords may share. */
static void
read_map(VsoCompiler *compiler, VsoSubschema *parent, const VsoKeyword *keyword, VsoValue object,
		 VsoProperties *map)
{
	VsoProperties earlier = *map;
	VsoValue name;
	VsoValue source;

	map->items =
		palloc_extended(sizeof(VsoProperty) * (earlier.count + object.len), MCXT_ALLOC_HUGE);
	for (VsoCursor c = vso_members(object);
		 !vso_compiler_failed(compiler) && vso_next_member(&c, &name, &source);)
	{
		VsoProperty *property = &map->items[map->count++];

		*property =
			(VsoProperty){name, &read_child(compiler, parent, keyword, name, -1, source)->node};
		if (keyword->shape == VSO_SHAPE_PATTERNS)
			property->regex = read_regex(compiler, property->node, NULL, name);
	}
	if (earlier.count > 0)
	{
		memcpy(map->items, earlier.items, sizeof(VsoProperty) * earlier.count);
		qsort(map->items, map->count, sizeof(VsoProperty), compare_properties);
	}
}

static uint32
read_count(VsoValue value)
{
	int64 count;

	return vso_number_to_int64(vso_number(value), &count) ? Min(count, VSO_UNBOUNDED)
														  : VSO_UNBOUNDED;
}

static void
read_keyword(VsoCompiler *compiler, VsoSubschema *subschema, const VsoKeyword *keyword,
			 VsoValue value)
{
	const char *expected = vso_keyword_shape_check(keyword->shape, subschema->node.draft, value);
	union
	{
		VsoValue value;
		VsoProperties map;
	} unused = {0};
	void *field = keyword->field != 0 ? (char *) subschema + keyword->field : (char *) &unused;

	if (expected != NULL)
	{
		fail_shape(compiler, vso_pointer_child(vso_node_path(&subschema->node), keyword->name),
				   keyword->name, expected, value);
		return;
	}

	switch (keyword->shape)
	{
		case VSO_SHAPE_BOOLEAN:
			*(bool *) field = value.kind == VSO_JSON_TRUE;
			break;
		case VSO_SHAPE_COUNT:
			*(uint32 *) field = read_count(value);
			break;
		case VSO_SHAPE_TYPES:
			*(uint8 *) field = vso_types_read(value);
			break;
		case VSO_SHAPE_ITEMS:
		case VSO_SHAPE_SCHEMA:
		case VSO_SHAPE_SCHEMA_OR_BOOLEAN:
			if (value.kind == VSO_JSON_ARRAY)
				subschema->node.prefix_items = read_list(compiler, subschema, keyword, value);
			else
				*(const VsoNode **) field =
					&read_child(compiler, subschema, keyword, VSO_ABSENT, -1, value)->node;
			break;
		case VSO_SHAPE_SCHEMAS:
			*(VsoNodes *) field = read_list(compiler, subschema, keyword, value);
			break;
		case VSO_SHAPE_DEFINITIONS:
		case VSO_SHAPE_PROPERTIES:
		case VSO_SHAPE_PATTERNS:
		case VSO_SHAPE_NAME_LISTS:
		case VSO_SHAPE_DEPENDENCIES:
			read_map(compiler, subschema, keyword, value, field);
			break;
		default:
			*(VsoValue *) field = value;
	}
}

/* Draft 4's exclusiveMinimum and exclusiveMaximum are switches on another keyword. */
static void
exclude_bound(VsoCompiler *compiler, VsoNode *node, const char *keyword, VsoValue *bound,
			  VsoValue *exclusive)
{
	if (!vso_present(*bound))
		vso_compiler_fail(compiler, ERRCODE_INVALID_PARAMETER_VALUE,
						  vso_pointer_child(vso_node_path(node), keyword),
						  "In draft 4 it qualifies \"minimum\" or \"maximum\".",
						  "has no bound beside it");
	*exclusive = exclusive->kind == VSO_JSON_TRUE ? *bound : VSO_ABSENT;
	if (vso_present(*exclusive))
		*bound = VSO_ABSENT;
}

/* Puts what was read into the model's form, which is the same for every draft. */
static void
normalize(VsoCompiler *compiler, VsoSubschema *subschema)
{
	VsoNode *node = &subschema->node;

	if (vso_is_boolean(node->exclusive_minimum))
		exclude_bound(compiler, node, "exclusiveMinimum", &node->minimum, &node->exclusive_minimum);
	if (vso_is_boolean(node->exclusive_maximum))
		exclude_bound(compiler, node, "exclusiveMaximum", &node->maximum, &node->exclusive_maximum);
	if (node->draft < VSO_DRAFT_2020 && node->prefix_items.count > 0)
		node->items = subschema->additional_items;
	if (node->condition == NULL)
		node->then = node->otherwise = NULL;
	if (node->contains == NULL)
		node->contains_count = (VsoRange){1, VSO_UNBOUNDED};
	if (vso_present(node->pattern))
		node->regex = read_regex(compiler, node, "pattern", node->pattern);
	if (vso_present(node->format_name) &&
		(compiler->options->formats ||
		 (subschema->resource->dialect.vocabularies & VSO_VOCAB_FORMAT_ASSERTION)))
		node->format = vso_format_find(node->format_name.data, node->format_name.len, node->draft);
}

static void
read_keywords(VsoCompiler *compiler, VsoSubschema *subschema, VsoDialect dialect)
{
	VsoNode *node = &subschema->node;
	VsoValue name;
	VsoValue value;
	bool only_ref;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	vso_identify(compiler, subschema, dialect);
	dialect = subschema->resource->dialect;
	node->draft = dialect.draft;

	/* Up to draft 7, $ref hides its siblings; but schemas keep their definitions beside it. */
	only_ref = dialect.draft <= VSO_DRAFT_7 && vso_present(vso_property(node->source, "$ref"));

	for (VsoCursor c = vso_members(node->source);
		 !vso_compiler_failed(compiler) && vso_next_member(&c, &name, &value);)
	{
		const VsoKeyword *keyword = vso_keyword_find(dialect, name);

		if (vso_string_is(name, "writeOnly") || vso_string_is(name, "x-sensitive"))
			node->sensitive |= value.kind != VSO_JSON_FALSE;
		if (keyword != NULL && (!only_ref || keyword->shape == VSO_SHAPE_REFERENCE ||
								keyword->shape == VSO_SHAPE_DEFINITIONS))
			read_keyword(compiler, subschema, keyword, value);
	}
	normalize(compiler, subschema);
	vso_declare_anchors(compiler, subschema);
}

/* "uri" is NULL for the schema itself.  "dialect" applies unless the document names its own. */
VsoSubschema *
vso_read_document(VsoCompiler *compiler, const Jsonb *source, const char *uri, VsoDialect dialect)
{
	const char *limit = vso_exceeded_limit(source);
	VsoSubschema *root;

	if (limit != NULL)
	{
		vso_compiler_fail(compiler, ERRCODE_PROGRAM_LIMIT_EXCEEDED, uri ? psprintf("%s#", uri) : "",
						  NULL, "%s", limit);
		return NULL;
	}
	root = new_subschema(compiler, NULL,
						 vso_value(memcpy(palloc(VARSIZE(source)), source, VARSIZE(source))));
	root->node.document = uri;
	if (root->node.source.kind == VSO_JSON_STRING)
		vso_compiler_fail(
			compiler, ERRCODE_INVALID_PARAMETER_VALUE, vso_node_path(&root->node),
			"If the string holds the schema's JSON, it was encoded twice; pass the JSON itself.",
			"must be a schema (an object, true or false), not a string");
	else
		read_subschema(compiler, root, VSO_SHAPE_SCHEMA, dialect);
	return vso_compiler_failed(compiler) ? NULL : root;
}

/* Reads a value that only a reference makes a schema.  "pointer" leads to it from "parent". */
VsoSubschema *
vso_read_at(VsoCompiler *compiler, VsoSubschema *parent, VsoValue source, const char *pointer)
{
	VsoSubschema *subschema = new_subschema(compiler, parent, source);

	subschema->node.name = vso_string_of(pointer);
	read_subschema(compiler, subschema, VSO_SHAPE_SCHEMA_OR_BOOLEAN, parent->resource->dialect);
	return vso_compiler_failed(compiler) ? NULL : subschema;
}
