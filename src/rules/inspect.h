/*
 * inspect.h
 *	  What a parsed expression reads, and what it must not do.
 */
#ifndef VSO_INSPECT_H
#define VSO_INSPECT_H

#include "nodes/nodes.h"

#include "rules/definition.h"

typedef struct VsoReads
{
	bool model;		   /* doc or item */
	bool world;		   /* anything else: a variable, a table, the clock, or a function that may */
	bool current_user; /* under any of its names */
} VsoReads;

/* "exprs" is an expression or a list of them. */
extern VsoReads vso_inspect_reads(const VsoDefinition *definition, Node *exprs);

/* Raises if a body orders jsonb values, locks rows or uses a temporary object. */
extern void vso_inspect_refuse_traps(const VsoDefinition *definition);

/* A field that, if the model makes it true, always keeps a confirm rule from firing; or NULL. */
extern const char *vso_inspect_waiver(const VsoDefinition *rule, const VsoScope *scope);

#endif
