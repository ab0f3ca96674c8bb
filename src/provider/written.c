/*
 * written.c
 *	  A compiled schema's nodes as their author wrote them.
 *
 * Each document is walked as jsonb and as text together, which pairs every object's address in the
 * one with its tree in the other.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"

#include "json/print.h"
#include "provider/written.h"

struct VsoWritten
{
	HTAB *objects;
};

typedef struct Object
{
	const char *address;
	const VsoTree *tree;
} Object;

List *
vso_documents(const VsoSchema *schema, const text *source, const VsoSources *sources)
{
	List *roots = NIL;
	List *documents = NIL;

	for (int id = 0; id < vso_schema_node_count(schema); id++)
	{
		const VsoNode *root = vso_schema_node(schema, id);
		VsoDocument *document;

		CHECK_FOR_INTERRUPTS();
		while (root->parent != NULL)
			root = root->parent;
		if (list_member_ptr(roots, root->source.data))
			continue;
		roots = lappend(roots, unconstify(char *, root->source.data));

		document = palloc(sizeof(VsoDocument));
		document->value = root->source;
		document->source =
			root->document == NULL
				? source
				: sources->resolve_text(root->document, sources->options.resolve_arg);

		/* A standard meta-schema has no author's text. */
		if (document->source == NULL)
			document->source = cstring_to_text(vso_print(vso_value_jsonb(root->source)));
		documents = lappend(documents, document);
	}
	return documents;
}

static void
pair_objects(VsoWritten *written, const VsoTree *tree, VsoValue value)
{
	VsoCursor elements = vso_elements(value);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (value.kind == VSO_JSON_OBJECT)
		((Object *) hash_search(written->objects, &value.data, HASH_ENTER, NULL))->tree = tree;
	for (const VsoTree *child = tree->first; child != NULL; child = child->next)
	{
		VsoValue inner;

		if (vso_next_element(&elements, &inner) && child->first != NULL)
			pair_objects(written, child, inner);
		else if (child->first != NULL)
			pair_objects(written, child, vso_member(value, child->key));
	}
}

VsoWritten *
vso_written_read(List *documents)
{
	static const VsoTreeOptions options = {.max_values = PG_INT32_MAX};
	HASHCTL table = {
		.keysize = sizeof(char *), .entrysize = sizeof(Object), .hcxt = CurrentMemoryContext};
	VsoWritten *written = palloc(sizeof(VsoWritten));
	ListCell *cell;

	written->objects =
		hash_create("vso written schema", 32, &table, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	foreach (cell, documents)
	{
		const VsoDocument *document = lfirst(cell);
		VsoFailure failure;
		const VsoTree *tree = vso_tree_parse(
			VARDATA_ANY(document->source), VARSIZE_ANY_EXHDR(document->source), &options, &failure);

		if (tree == NULL)
			elog(ERROR, "a stored schema is not valid JSON");
		pair_objects(written, tree, document->value);
	}
	return written;
}

static const VsoTree *
find_object(VsoWritten *written, const VsoNode *node)
{
	const Object *object = NULL;

	if (node->source.kind == VSO_JSON_OBJECT)
		object = hash_search(written->objects, &node->source.data, HASH_FIND, NULL);
	return object != NULL ? object->tree : NULL;
}

const VsoTree *
vso_written_keywords(VsoWritten *written, const VsoNode *node)
{
	const VsoTree *object = find_object(written, node);

	return object != NULL ? object->first : NULL;
}

const VsoTree *
vso_written_keyword(VsoWritten *written, const VsoNode *node, const char *keyword)
{
	return vso_tree_member(find_object(written, node), keyword);
}
