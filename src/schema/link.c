/*
 * link.c
 *	  The compiler's second pass: turns trees of subschemas into the graph of nodes that can apply.
 *
 * What a dynamic reference names depends on the resources entered on the way to it, and those are
 * known without a document.  So a subschema gets a node for each dynamic scope that reaches it,
 * and the evaluator sees only plain references.  Without dynamic anchors there is just one scope.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/limits.h"
#include "schema/compiler.h"

/* Dynamic scopes can multiply exponentially; a real schema has a handful. */
#define MAX_SCOPES 256

typedef struct Linker
{
	VsoCompiler *compiler;
	VsoDynamicScope *scope; /* of the node being linked */
	int scopes;
	int linked; /* nodes */
} Linker;

/* How many nodes a node applies in place, itself included, and how deep they go. */
typedef struct Extent
{
	int64 size; /* 0 before it is measured, and -1 while it is */
	int depth;
} Extent;

typedef struct Measure
{
	VsoCompiler *compiler;
	Extent *extents; /* by id */
	Extent sum;		 /* of the nodes visited so far */
	int level;
} Measure;

static bool
has_dynamic_anchor(const VsoSchemaResource *resource, const char *name)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach (cell, resource->dynamic_anchors)
	{
		if (strcmp(lfirst(cell), name) == 0)
			return true;
	}
	return false;
}

/* The outermost resource in scope that has this dynamic anchor, or NULL. */
static VsoSchemaResource *
binding(const VsoDynamicScope *scope, const char *name)
{
	VsoSchemaResource *outermost = NULL;

	for (; scope->resource != NULL; scope = scope->outer)
	{
		if (has_dynamic_anchor(scope->resource, name))
			outermost = scope->resource;
	}
	return outermost;
}

static bool
binds_anything(const VsoDynamicScope *scope, const VsoSchemaResource *resource)
{
	ListCell *cell;

	for (const VsoDynamicScope *entered = scope; entered != NULL; entered = entered->outer)
	{
		if (entered->resource == resource)
			return false;
	}
	foreach (cell, resource->dynamic_anchors)
	{
		if (binding(scope, lfirst(cell)) == NULL)
			return true;
	}
	return false;
}

static VsoDynamicScope *
enter(Linker *linker, VsoSchemaResource *resource)
{
	VsoDynamicScope *outer = linker->scope;
	VsoDynamicScope *inner;
	ListCell *cell;

	if (!binds_anything(outer, resource))
		return outer;
	foreach (cell, outer->inner)
	{
		inner = lfirst(cell);
		if (inner->resource == resource)
			return inner;
	}
	if (++linker->scopes > MAX_SCOPES)
		vso_compiler_fail(linker->compiler, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
						  vso_node_path(&resource->root->node), "Use fewer dynamic anchors.",
						  "dynamic anchors combine in more than %d ways", MAX_SCOPES);
	inner = palloc(sizeof(VsoDynamicScope));
	*inner = (VsoDynamicScope){outer, resource};
	outer->inner = lappend(outer->inner, inner);
	return inner;
}

/* Replaces a subschema by its node in the current scope, which is queued for linking if new. */
static void
reach(const VsoNode **slot, void *arg)
{
	Linker *linker = arg;
	VsoCompiler *compiler = linker->compiler;
	VsoSubschema *original = ((const VsoSubschema *) *slot)->original;
	VsoDynamicScope *scope = enter(linker, original->resource);
	VsoSubschema *copy = original;

	if (vso_compiler_failed(compiler))
		return;
	while (copy != NULL && copy->scope != NULL && copy->scope != scope)
		copy = copy->next_copy;
	if (copy == NULL)
	{
		copy = vso_subschema_create(compiler);
		*copy = *original;
		copy->scope = NULL;
		vso_node_unshare(&copy->node);
		original->next_copy = copy;
	}
	if (copy->scope == NULL)
	{
		copy->scope = scope;
		copy->node.id = list_length(compiler->nodes);
		compiler->nodes = lappend(compiler->nodes, copy);
	}
	*slot = &copy->node;
}

static VsoSubschema *
resolve_dynamic(Linker *linker, VsoSubschema *from)
{
	const char *keyword = from->node.draft == VSO_DRAFT_2019 ? "$recursiveRef" : "$dynamicRef";
	const char *anchor;
	VsoSubschema *target = vso_resolve(linker->compiler, from, keyword, from->dynamic_ref, &anchor);
	VsoSchemaResource *bound;

	/* It is dynamic only if what it names statically is itself a dynamic anchor. */
	if (target == NULL || !has_dynamic_anchor(target->resource, anchor) ||
		(bound = binding(linker->scope, anchor)) == NULL)
		return target;
	return vso_find_anchor(linker->compiler, bound, anchor);
}

/* Links a subschema and all that it leads to. */
static void
link_from(Linker *linker, VsoSubschema *start)
{
	VsoCompiler *compiler = linker->compiler;
	const VsoNode *first = &start->node;

	reach(&first, linker);
	while (linker->linked < list_length(compiler->nodes) && !vso_compiler_failed(compiler))
	{
		VsoSubschema *subschema = list_nth(compiler->nodes, linker->linked++);
		VsoNode *node = &subschema->node;
		const char *anchor;

		CHECK_FOR_INTERRUPTS();
		linker->scope = subschema->scope;
		if (vso_present(subschema->ref))
			node->ref =
				(VsoNode *) vso_resolve(compiler, subschema, "$ref", subschema->ref, &anchor);
		if (vso_present(subschema->dynamic_ref))
			node->dynamic_ref = (VsoNode *) resolve_dynamic(linker, subschema);
		vso_node_visit(node, true, reach, linker);
		vso_node_visit(node, false, reach, linker);
	}
}

/* Refuses cycles and explosions among the applicators that consume nothing of the document. */
static void
measure(const VsoNode **slot, void *arg)
{
	Measure *outer = arg;
	VsoCompiler *compiler = outer->compiler;
	const VsoNode *node = *slot;
	Extent *extent = &outer->extents[node->id];

	if (vso_compiler_failed(compiler))
		return;
	if (extent->size < 0)
		vso_compiler_fail(compiler, ERRCODE_INVALID_RECURSION, vso_node_path(node),
						  "A schema may refer to itself only for a property or an item.",
						  "a cycle of $ref leads back here without consuming any of the document");
	else if (extent->size == 0 && outer->level < VSO_MAX_REF_DEPTH)
	{
		Measure inner = {compiler, outer->extents, .level = outer->level + 1};

		check_stack_depth();
		extent->size = -1;
		vso_node_visit(node, true, measure, &inner);
		*extent = (Extent){inner.sum.size + 1, inner.sum.depth + 1};
		unconstify(VsoNode *, node)->fan_out = (int) Min(extent->size, VSO_MAX_SUBSCHEMAS);
	}

	if (outer->level + Max(extent->depth, 1) > VSO_MAX_REF_DEPTH)
		vso_compiler_fail(compiler, ERRCODE_PROGRAM_LIMIT_EXCEEDED, vso_node_path(node),
						  "Shorten the chain of references.",
						  "more than %d subschemas apply to one value, each within the last",
						  VSO_MAX_REF_DEPTH);
	if (extent->size > VSO_MAX_SUBSCHEMAS)
		vso_compiler_fail(compiler, ERRCODE_PROGRAM_LIMIT_EXCEEDED, vso_node_path(node),
						  "Refer to each definition fewer times.",
						  "$ref fans out to more than %d subschemas for one value",
						  VSO_MAX_SUBSCHEMAS);
	outer->sum.size += extent->size;
	outer->sum.depth = Max(outer->sum.depth, extent->depth);
}

void
vso_link(VsoCompiler *compiler, VsoSubschema *root)
{
	Linker linker = {compiler, palloc0(sizeof(VsoDynamicScope))};
	Measure all = {compiler};
	ListCell *cell;

	link_from(&linker, root);

	/* A mistake in a definition is reported even if nothing uses it yet. */
	foreach (cell, compiler->subschemas)
	{
		VsoSubschema *subschema = lfirst(cell);

		linker.scope = root->scope;
		if (subschema->definition && subschema->node.document == NULL && subschema->scope == NULL &&
			!vso_compiler_failed(compiler))
			link_from(&linker, subschema);
	}

	all.extents = palloc0(sizeof(Extent) * list_length(compiler->nodes));
	foreach (cell, compiler->nodes)
	{
		const VsoNode *node = lfirst(cell);

		measure(&node, &all);
	}
	pfree(all.extents);
}
