/*
 * rule_store.h
 *	  Reading and writing the definitions of rules and resources.
 */
#ifndef VSO_RULE_STORE_H
#define VSO_RULE_STORE_H

#include "rules/definition.h"

typedef struct VsoStoredDefinition
{
	VsoDefinition definition; /* with a fault, it has no body and its parameters have no types */
	int64 id;
	Oid function;	   /* that holds its body */
	const char *fault; /* NULL, or the end of a sentence that begins with its name */
} VsoStoredDefinition;

/* Those that apply to a version, resources first, and in the order in which they were added. */
extern List *vso_definitions_read(int32 contract, int32 version, Oid owner);

/* What the names in them stand for. */
extern VsoScope vso_definitions_scope(List *stored, const VsoSchema *schema);

/* Stores one, as yet for no version, and returns its id. */
extern int64 vso_definition_write(int32 contract, const VsoDefinition *definition);

/* "doc/a/b" for each parameter, as a text[]. */
extern Datum vso_definition_parameters(const VsoDefinition *definition);

#endif
