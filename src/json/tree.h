/*
 * tree.h
 *	  JSON as it was written: members in their order, numbers in their spelling.
 *
 * A tree points into its source, which must outlive it.  It holds any text that is JSON by its
 * syntax, even what jsonb cannot: a property twice, \u0000, a number of any size.
 */
#ifndef VSO_TREE_H
#define VSO_TREE_H

#include "base/failure.h"
#include "json/value.h"

typedef struct VsoTree
{
	/* From text: its kind and its bytes, less a string's quotes.  From jsonb: the value itself. */
	VsoValue value;
	VsoValue key;		   /* decoded; absent unless this is a member of an object */
	struct VsoTree *first; /* NULL if there is nothing inside, or it was not opened */
	struct VsoTree *next;
	bool escaped; /* a string whose bytes hold escapes */
	bool stored;  /* from jsonb */
} VsoTree;

typedef struct VsoTreeOptions
{
	bool (*opens)(VsoValue key); /* does this member get nodes for its insides?  NULL: all do */
	int max_values;
} VsoTreeOptions;

/*
 * NULL, with VSO_MALFORMED_JSON or VSO_LIMIT_EXCEEDED, for bad text.  What is not opened may have
 * any size and depth.  A leading BOM is skipped.
 */
extern const VsoTree *vso_tree_parse(const char *source, size_t len, const VsoTreeOptions *options,
									 VsoFailure *failure);

/* NULL if a limit is exceeded. */
extern const VsoTree *vso_tree_from_value(VsoValue value, const VsoTreeOptions *options);

/* For text that is not JSON: a string under that name in its outermost object, or NULL. */
extern const VsoTree *vso_tree_salvage(const char *source, size_t len, const char *name);

/*
 * These take a string, and give its characters.  What text cannot hold (U+0000, half a surrogate
 * pair) stays an escape, so that JSON inside the string is still unstorable.
 */
extern void vso_tree_append_string(StringInfo out, const VsoTree *node);
extern VsoValue vso_tree_decode(const VsoTree *node);

/* The same, copying only if it must; absent if "node" is NULL or no string. */
static inline VsoValue
vso_tree_string(const VsoTree *node)
{
	if (node == NULL || node->value.kind != VSO_JSON_STRING)
		return VSO_ABSENT;
	return node->escaped ? vso_tree_decode(node) : node->value;
}

/* Appends a value's JSON.  False if it is from jsonb and would be far over VSO_MAX_BYTES. */
extern bool vso_tree_append_json(StringInfo out, const VsoTree *node);

/* The same without white space, for a tree from text that is opened throughout. */
extern void vso_tree_append_compact(StringInfo out, const VsoTree *node);

/* The first member of that name; NULL if there is none, or "object" is NULL. */
extern const VsoTree *vso_tree_member(const VsoTree *object, const char *name);

/* Is it this integer, written plainly? */
extern bool vso_tree_is_integer(const VsoTree *node, int integer);

#endif
