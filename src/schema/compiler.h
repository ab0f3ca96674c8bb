/*
 * compiler.h
 *	  What the passes of the compiler share.  README.md describes the passes.
 */
#ifndef VSO_COMPILER_H
#define VSO_COMPILER_H

#include "schema/keyword.h"
#include "schema/node.h"

typedef struct VsoSubschema VsoSubschema;

/* A document, or a subschema with an id of its own: the base of references, and home of anchors. */
typedef struct VsoSchemaResource
{
	const char *uri; /* "" for a schema with no id */
	VsoDialect dialect;
	VsoSubschema *root;
	List *dynamic_anchors; /* names; "" stands for $recursiveAnchor */
} VsoSchemaResource;

/* The resources that have bound a dynamic anchor on the way to a subschema; innermost first. */
typedef struct VsoDynamicScope
{
	struct VsoDynamicScope *outer;
	VsoSchemaResource *resource;
	List *inner; /* the scopes made from this one, so that equal scopes are one object */
} VsoDynamicScope;

/* A node, with what only the compiler needs.  Every VsoNode is one of these. */
struct VsoSubschema
{
	VsoNode node;
	VsoSchemaResource *resource;
	bool definition; /* under $defs or definitions */

	/* As written, until they are resolved or put in the model's form */
	VsoValue ref;
	VsoValue dynamic_ref;
	VsoValue anchor;
	VsoValue dynamic_anchor;
	const VsoNode *additional_items;
	bool recursive_anchor;

	/* A subschema is copied for each dynamic scope but the first in which it is reached. */
	VsoSubschema *original;
	VsoSubschema *next_copy;
	VsoDynamicScope *scope; /* NULL until it is reached */
};

typedef struct VsoCompiler
{
	const VsoSchemaOptions *options;
	VsoSchemaFault fault; /* the first; once there is one, each pass only winds down */
	List *subschemas;	  /* all that have been read */
	List *nodes;		  /* all that have been reached, by id */
	int made;			  /* subschemas and copies */
	int indexed;		  /* how many subschemas can be found by their source */
	Size pattern_memory;
	struct directory_hash *directory; /* of ids, anchors and sources; see reference.c */
} VsoCompiler;

/* compile.c */
extern void vso_compiler_fail(VsoCompiler *compiler, int sqlstate, const char *path,
							  const char *hint, const char *format, ...) pg_attribute_printf(5, 6);
extern VsoSubschema *vso_subschema_create(VsoCompiler *compiler);

static inline bool
vso_compiler_failed(const VsoCompiler *compiler)
{
	return compiler->fault.message != NULL;
}

/* read.c: these return NULL only after a fault. */
extern VsoSubschema *vso_read_document(VsoCompiler *compiler, const Jsonb *source, const char *uri,
									   VsoDialect dialect);
extern VsoSubschema *vso_read_at(VsoCompiler *compiler, VsoSubschema *parent, VsoValue source,
								 const char *pointer);

/* reference.c */
extern void vso_identify(VsoCompiler *compiler, VsoSubschema *subschema, VsoDialect dialect);
extern void vso_declare_anchors(VsoCompiler *compiler, VsoSubschema *subschema);
extern VsoSubschema *vso_find_anchor(VsoCompiler *compiler, VsoSchemaResource *resource,
									 const char *name);
extern VsoSubschema *vso_resolve(VsoCompiler *compiler, VsoSubschema *from, const char *keyword,
								 VsoValue reference, const char **anchor);

/* link.c */
extern void vso_link(VsoCompiler *compiler, VsoSubschema *root);

/* node.c: calls "visit" on each place where a node holds another. */
typedef void (*VsoSlotVisitor)(const VsoNode **slot, void *arg);

extern void vso_node_visit(const VsoNode *node, bool in_place, VsoSlotVisitor visit, void *arg);
extern void vso_node_unshare(VsoNode *node);

#endif
