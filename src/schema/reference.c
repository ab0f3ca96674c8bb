/*
 * reference.c
 *	  Ids, anchors and dialects, and finding what a reference names.
 *
 * Schemas in use often repeat an id.  That is an error only if a reference depends on it, and the
 * subschemas that share it differ.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "json/equal.h"
#include "json/pointer.h"
#include "json/quote.h"
#include "schema/compiler.h"
#include "schema/uri.h"

/* A meta-schema's own $schema may be another custom one, this many times over. */
#define MAX_META_SCHEMAS 8

/* A key is (NULL, a resource's URI), (a resource, an anchor) or (an object's source, ""). */
typedef struct Key
{
	const void *owner;
	const char *name;
} Key;

typedef struct Entry
{
	Key key;
	VsoSubschema *subschema;
	VsoSubschema *rival; /* a different one with the same key */
	char status;
} Entry;

static uint32
hash_key(Key key)
{
	return murmurhash32((uint32) (uintptr_t) key.owner) ^
		   hash_bytes((const unsigned char *) key.name, strlen(key.name));
}

#define SH_PREFIX directory
#define SH_ELEMENT_TYPE Entry
#define SH_KEY_TYPE Key
#define SH_KEY key
#define SH_HASH_KEY(table, key) hash_key(key)
#define SH_EQUAL(table, a, b) ((a).owner == (b).owner && strcmp((a).name, (b).name) == 0)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static void
declare(VsoCompiler *compiler, const void *owner, const char *name, VsoSubschema *subschema)
{
	Entry *entry;
	bool found;

	if (compiler->directory == NULL)
		compiler->directory = directory_create(CurrentMemoryContext, 4, NULL);
	entry = directory_insert(compiler->directory, (Key){owner, name}, &found);
	if (!found)
	{
		entry->subschema = subschema;
		entry->rival = NULL;
	}
	else if (!vso_equal(entry->subschema->node.source, subschema->node.source))
		entry->rival = subschema;
}

static VsoSubschema *
look_up(VsoCompiler *compiler, const void *owner, const char *name)
{
	Entry *entry = directory_lookup(compiler->directory, (Key){owner, name});

	if (entry != NULL && entry->rival != NULL)
		vso_compiler_fail(compiler, ERRCODE_INVALID_PARAMETER_VALUE,
						  vso_node_path(&entry->rival->node),
						  "Give each subschema an id of its own.",
						  "has the same id as \"%s\", so a reference to %s is ambiguous",
						  vso_node_path(&entry->subschema->node), vso_quote_text(name));
	return entry != NULL ? entry->subschema : NULL;
}

static const Jsonb *
supplied_document(VsoCompiler *compiler, const char *uri)
{
	const VsoSchemaOptions *options = compiler->options;

	return options->resolve != NULL ? options->resolve(uri, options->resolve_arg) : NULL;
}

/* Narrows a dialect to a meta-schema's $vocabulary.  Returns a required one that is unknown. */
static const char *
read_vocabularies(VsoValue declared, VsoDialect *dialect)
{
	VsoValue uri;
	VsoValue required;
	VsoDraft draft;

	if (declared.kind != VSO_JSON_OBJECT || dialect->draft < VSO_DRAFT_2019)
		return NULL;
	dialect->vocabularies = VSO_VOCAB_CORE;
	for (VsoCursor c = vso_members(declared); vso_next_member(&c, &uri, &required);)
	{
		int vocabularies = vso_vocabulary_by_uri(vso_cstring(uri), "vocab", &draft);

		if (vocabularies == 0 && required.kind != VSO_JSON_FALSE)
			return vso_quote(uri);
		dialect->vocabularies |= vocabularies;
	}
	return NULL;
}

/* The dialect that a $schema names: a draft, or a meta-schema that the caller supplied. */
static VsoDialect
named_dialect(VsoCompiler *compiler, const VsoNode *node, VsoValue name, VsoDialect inherited)
{
	VsoDialect dialect = {inherited.draft, VSO_VOCAB_STANDARD};
	VsoValue vocabularies = VSO_ABSENT;
	const char *unknown;

	for (int i = 0; name.kind == VSO_JSON_STRING; i++)
	{
		const char *uri = vso_cstring(name);
		const Jsonb *meta;

		if (vso_draft_by_uri(uri, &dialect.draft))
			break;
		meta = supplied_document(compiler, vso_uri_split(vso_uri_resolve("", uri), NULL));
		if (meta == NULL || i == MAX_META_SCHEMAS)
		{
			vso_compiler_fail(
				compiler, ERRCODE_FEATURE_NOT_SUPPORTED,
				vso_pointer_child(vso_node_path(node), "$schema"),
				"Name draft 4, 6, 7, 2019-09 or 2020-12, as in \"https://json-schema.org/draft/2020-12/schema\".",
				"unknown dialect %s", vso_quote(name));
			break;
		}
		if (i == 0)
			vocabularies = vso_property(vso_value(meta), "$vocabulary");
		name = vso_property(vso_value(meta), "$schema");
	}

	if ((unknown = read_vocabularies(vocabularies, &dialect)) != NULL)
		vso_compiler_fail(compiler, ERRCODE_FEATURE_NOT_SUPPORTED,
						  vso_pointer_child(vso_node_path(node), "$schema"),
						  "Name a standard draft in \"$schema\", or make that vocabulary optional.",
						  "the dialect requires the unknown vocabulary %s", unknown);
	return dialect;
}

/* Did a reference make this a schema, or one around it?  An id there identifies nothing. */
static bool
is_within_unknown_keyword(const VsoNode *node)
{
	for (; node->parent != NULL; node = node->parent)
	{
		if (node->keyword == NULL)
			return true;
	}
	return false;
}

static VsoValue
id_of(const VsoNode *node, VsoDraft draft)
{
	VsoValue id = vso_property(node->source, draft == VSO_DRAFT_4 ? "id" : "$id");

	/* Up to draft 7, $ref hides an id; but at the root, its author needs it as the base. */
	if (id.kind != VSO_JSON_STRING || (draft <= VSO_DRAFT_7 && node->parent != NULL &&
									   vso_present(vso_property(node->source, "$ref"))))
		return VSO_ABSENT;
	return id;
}

/* Makes the subschema a resource if it is one, with its own dialect or else the one given. */
void
vso_identify(VsoCompiler *compiler, VsoSubschema *subschema, VsoDialect dialect)
{
	const VsoNode *node = &subschema->node;
	bool root = node->parent == NULL;
	const char *base = !root ? subschema->resource->uri : node->document ? node->document : "";
	const char *uri = base;
	const char *fragment = "";
	VsoValue id = id_of(node, dialect.draft);

	if (root || vso_present(id) || vso_present(id_of(node, VSO_DRAFT_4)) ||
		vso_present(id_of(node, VSO_DRAFT_2020)))
	{
		VsoValue name = vso_property(node->source, "$schema");

		if (name.kind == VSO_JSON_STRING)
		{
			dialect = named_dialect(compiler, node, name, dialect);
			if (root || !vso_present(id))
				id = id_of(node, dialect.draft);
		}
	}
	if (vso_present(id))
		uri = vso_uri_split(vso_uri_resolve(base, vso_cstring(id)), &fragment);

	if (root || (uri != base && strcmp(uri, base) != 0))
	{
		subschema->resource = palloc(sizeof(VsoSchemaResource));
		*subschema->resource = (VsoSchemaResource){uri, dialect, subschema};
		if (!is_within_unknown_keyword(node))
			declare(compiler, NULL, uri, subschema);
		if (node->document != NULL && root)
			declare(compiler, NULL, base, subschema);
	}
	if (fragment[0] != '\0' && fragment[0] != '/')
		declare(compiler, subschema->resource, vso_uri_decode(fragment), subschema);
}

static void
declare_dynamic_anchor(VsoCompiler *compiler, VsoSubschema *subschema, char *name)
{
	VsoSchemaResource *resource = subschema->resource;

	declare(compiler, resource, name, subschema);
	resource->dynamic_anchors = lappend(resource->dynamic_anchors, name);
}

void
vso_declare_anchors(VsoCompiler *compiler, VsoSubschema *subschema)
{
	if (vso_present(subschema->anchor) && !is_within_unknown_keyword(&subschema->node))
		declare(compiler, subschema->resource, vso_cstring(subschema->anchor), subschema);
	if (vso_present(subschema->dynamic_anchor) && !is_within_unknown_keyword(&subschema->node))
		declare_dynamic_anchor(compiler, subschema, vso_cstring(subschema->dynamic_anchor));
	if (subschema->recursive_anchor && subschema->resource->root == subschema)
		declare_dynamic_anchor(compiler, subschema, "");
}

VsoSubschema *
vso_find_anchor(VsoCompiler *compiler, VsoSchemaResource *resource, const char *name)
{
	return look_up(compiler, resource, name);
}

/* The subschema that has been read from this object, if any. */
static VsoSubschema *
subschema_at(VsoCompiler *compiler, VsoValue source)
{
	for (; compiler->indexed < list_length(compiler->subschemas); compiler->indexed++)
	{
		VsoSubschema *subschema = list_nth(compiler->subschemas, compiler->indexed);

		if (subschema->node.source.kind == VSO_JSON_OBJECT)
			declare(compiler, subschema->node.source.data, "", subschema);
	}
	return source.kind == VSO_JSON_OBJECT ? look_up(compiler, source.data, "") : NULL;
}

static VsoSubschema *
follow_pointer(VsoCompiler *compiler, VsoSubschema *nearest, const char *pointer)
{
	VsoValue value = nearest->node.source;
	VsoValue name;

	if (!vso_pointer_is_valid(pointer, strlen(pointer)))
		return NULL;
	for (const char *rest = pointer; vso_pointer_next(&rest, &name);)
	{
		VsoSubschema *passed;

		value = vso_pointer_step(value, name);
		pfree(unconstify(char *, name.data));
		if (!vso_present(value))
			return NULL;
		if ((passed = subschema_at(compiler, value)) != NULL)
		{
			nearest = passed;
			pointer = rest;
		}
	}
	return pointer[0] == '\0' ? nearest : vso_read_at(compiler, nearest, value, pointer);
}

static VsoSchemaResource *
find_resource(VsoCompiler *compiler, const char *uri, VsoSchemaResource *referrer)
{
	VsoSubschema *root;
	const Jsonb *source;

	if (strcmp(uri, referrer->uri) == 0)
		return referrer;
	if ((root = look_up(compiler, NULL, uri)) == NULL &&
		((source = supplied_document(compiler, uri)) != NULL ||
		 (source = vso_meta_schema(uri)) != NULL))
		root = vso_read_document(compiler, source, uri, referrer->dialect);
	return root != NULL ? root->resource : NULL;
}

/* The target of a reference, before dynamic scope is considered; "anchor" gets its fragment. */
VsoSubschema *
vso_resolve(VsoCompiler *compiler, VsoSubschema *from, const char *keyword, VsoValue reference,
			const char **anchor)
{
	const char *text = vso_cstring(reference);
	VsoSchemaResource *resource = from->resource;
	const char *fragment = text + 1;
	VsoSubschema *target = NULL;

	if (text[0] != '#')
		resource = find_resource(
			compiler, vso_uri_split(vso_uri_resolve(resource->uri, text), &fragment), resource);
	*anchor = fragment = vso_uri_decode(fragment);

	if (resource != NULL && (fragment[0] == '\0' || fragment[0] == '/'))
		target = follow_pointer(compiler, resource->root, fragment);
	else if (resource != NULL)
		target = vso_find_anchor(compiler, resource, fragment);

	if (target == NULL)
	{
		StringInfoData quoted;

		initStringInfo(&quoted);
		vso_quote_append(&quoted, reference, MAXPGPATH);
		vso_compiler_fail(
			compiler, ERRCODE_INVALID_PARAMETER_VALUE,
			vso_pointer_child(vso_node_path(&from->node), keyword),
			resource == NULL
				? "Nothing is fetched. Put that schema under \"$defs\", pass it in \"refs\", or name a contract's version, as in \"vso:address@2\"."
			: resource->root->node.parent != NULL
				? psprintf("The fragment is looked for in \"%s\", which has an id of its own.",
						   vso_node_path(&resource->root->node))
				: NULL,
			"cannot resolve the reference %s", quoted.data);
	}
	return target;
}
