/*
 * node.h
 *	  The model of a compiled schema: a read-only graph with one node for each subschema.
 *
 * The model is the same for every draft.  Draft 4's boolean exclusiveMinimum, the array form of
 * "items" and "dependencies" appear in their 2020-12 form.  A keyword that has no effect (beside
 * a draft-7 $ref, outside the dialect's vocabularies, "then" without "if") appears only in
 * "source".  Every reference is resolved, dynamic ones included: a subschema that is reached in
 * several dynamic scopes has a node for each.
 *
 * The graph may have cycles, but each passes through a property or an item.  A walk that follows
 * only the in-place applicators therefore ends, and visits a bounded number of nodes.
 */
#ifndef VSO_NODE_H
#define VSO_NODE_H

#include "json/value.h"
#include "schema/dialect.h"
#include "schema/format.h"
#include "schema/regex.h"
#include "schema/schema.h"

/* A set of types.  The two kinds of number are disjoint, so sets can be joined and met bitwise. */
#define VSO_TYPE_NONE 0x00
#define VSO_TYPE_NULL 0x01
#define VSO_TYPE_BOOLEAN 0x02
#define VSO_TYPE_INTEGER 0x04
#define VSO_TYPE_FRACTION 0x08 /* a number that is not an integer */
#define VSO_TYPE_STRING 0x10
#define VSO_TYPE_ARRAY 0x20
#define VSO_TYPE_OBJECT 0x40
#define VSO_TYPE_NUMBER (VSO_TYPE_INTEGER | VSO_TYPE_FRACTION)
#define VSO_TYPE_ANY 0x7F

/* A count with no upper bound.  Larger counts than this, which nothing can reach, are cut to it. */
#define VSO_UNBOUNDED PG_UINT32_MAX

typedef struct VsoNode VsoNode;

typedef struct VsoNodes
{
	int count;
	const VsoNode **items;
} VsoNodes;

typedef struct VsoProperty
{
	VsoValue name; /* or the pattern */
	const VsoNode *node;
	VsoRegex *regex; /* in patternProperties only */
} VsoProperty;

/* Sorted by vso_key_compare(). */
typedef struct VsoProperties
{
	int count;
	VsoProperty *items;
} VsoProperties;

typedef struct VsoRange
{
	uint32 min; /* 0 if there is none */
	uint32 max; /* VSO_UNBOUNDED if there is none */
} VsoRange;

/* A keyword that is not there is an absent VsoValue, a NULL node or an empty list. */
struct VsoNode
{
	int id;			 /* from 0 to vso_schema_node_count() - 1, for side tables */
	VsoValue source; /* an object or a boolean; annotations are read from here */
	VsoDraft draft;
	const char *document; /* the URI of the document that holds it; NULL for the schema itself */

	/* Where it is written: parent, then keyword, then a name or an index if the keyword has any. */
	const VsoNode *parent; /* NULL at a document's root */
	const char *keyword;   /* NULL if a $ref reached it within an unknown keyword */
	VsoValue name;		   /* with a NULL keyword, the whole pointer from the parent */
	int index;			   /* -1 if there is none */

	bool sensitive; /* marked writeOnly or x-sensitive, in any draft */

	/* Any value */
	uint8 types; /* VSO_TYPE_ANY without "type"; 0 for the schema false */
	VsoValue constant;
	VsoValue enumeration; /* an array */

	/* Numbers */
	VsoValue minimum;
	VsoValue maximum;
	VsoValue exclusive_minimum;
	VsoValue exclusive_maximum;
	VsoValue multiple_of;

	/* Strings */
	VsoRange length;
	VsoValue pattern;
	VsoRegex *regex;
	VsoValue format_name;
	const VsoFormat *format; /* NULL unless the format is both known and asserted */

	/* Arrays */
	VsoRange item_count;
	bool unique_items;
	VsoNodes prefix_items;
	const VsoNode *items; /* those after the prefix */
	const VsoNode *contains;
	VsoRange contains_count; /* min is 1 by default */
	const VsoNode *unevaluated_items;

	/* Objects */
	VsoRange property_count;
	VsoValue required; /* an array of distinct strings */
	VsoProperties properties;
	VsoProperties pattern_properties;
	const VsoNode *additional_properties;
	const VsoNode *property_names;
	const VsoNode *unevaluated_properties;

	/*
	 * In-place applicators.  "dependents" holds dependentSchemas, dependencies and
	 * dependentRequired, so a name may repeat.  A list of names becomes a node that has only
	 * "required", and whose source is that array.
	 */
	const VsoNode *ref;
	const VsoNode *dynamic_ref; /* $dynamicRef or $recursiveRef; applies just as "ref" does */
	VsoNodes all_of;
	VsoNodes any_of;
	VsoNodes one_of;
	const VsoNode *negated;	  /* "not" */
	const VsoNode *condition; /* "if" */
	const VsoNode *then;
	const VsoNode *otherwise; /* "else" */
	VsoProperties dependents;
	int fan_out; /* itself and all that these lead to, each as often as it is reached */
};

extern const VsoNode *vso_schema_root(const VsoSchema *schema);

/* Every node that can apply, in any document, and the schema's own unused definitions. */
extern int vso_schema_node_count(const VsoSchema *schema);
extern const VsoNode *vso_schema_node(const VsoSchema *schema, int id);

extern bool vso_schema_asserts_formats(const VsoSchema *schema);

/* A JSON Pointer into the schema or, for a node of another document, its URI, "#" and a pointer. */
extern char *vso_node_path(const VsoNode *node);

/* The node under that name, or NULL. */
extern const VsoNode *vso_properties_find(const VsoProperties *properties, VsoValue name);

/* Is the name in the node's own "required"?  And is it there or in its "properties"? */
extern bool vso_node_requires(const VsoNode *node, VsoValue name);
extern bool vso_node_declares(const VsoNode *node, VsoValue name);

/* The one value that a node allows a property, as a union's branch does its tag; else absent. */
extern VsoValue vso_node_tag(const VsoNode *node, VsoValue name);

/* The nodes that it applies in place; those applied to items, properties and names; and both. */
extern List *vso_node_in_place(const VsoNode *node);
extern List *vso_node_children(const VsoNode *node);
extern List *vso_node_applied(const VsoNode *node);

/* These nodes and all that they apply, at whatever depth, each once. */
extern List *vso_nodes_beneath(const List *nodes);

/* The node, and those that always apply with it, through references and "allOf" at any depth. */
extern List *vso_conjuncts(const VsoNode *node);

/* The VSO_TYPE_ bits that values of a kind can have, and the one bit of a value. */
extern uint8 vso_kind_types(VsoKind kind);
extern uint8 vso_type_of(VsoValue value);

/* The VSO_TYPE_ bits that a node's own "type", "const" and "enum" leave. */
extern uint8 vso_node_types(const VsoNode *node);

/* A set of types in words: "a string or null". */
extern char *vso_types_describe(uint8 types);

/* Returns VSO_OK, VSO_SCHEMA_VIOLATION or VSO_LIMIT_EXCEEDED. */
extern VsoFailure vso_node_check(const VsoSchema *schema, const VsoNode *node, VsoValue value);

/* Is it written directly under this keyword? */
static inline bool
vso_node_is_under(const VsoNode *node, const char *keyword)
{
	return node->keyword != NULL && strcmp(node->keyword, keyword) == 0;
}

static inline bool
vso_node_lists_values(const VsoNode *node)
{
	return vso_present(node->constant) || vso_present(node->enumeration);
}

/* What "prefixItems" or "items" applies to the item at that index, or NULL. */
static inline const VsoNode *
vso_node_item(const VsoNode *node, uint32 index)
{
	return index < (uint32) node->prefix_items.count ? node->prefix_items.items[index]
													 : node->items;
}

/* Appends a node to a list, unless it is NULL. */
static inline List *
vso_append_node(List *nodes, const VsoNode *node)
{
	return node != NULL ? lappend(nodes, unconstify(VsoNode *, node)) : nodes;
}

#endif
