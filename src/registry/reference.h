/*
 * reference.h
 *	  Following a "$ref" to another contract's version, in a schema that is not yet stored.
 */
#ifndef VSO_REFERENCE_H
#define VSO_REFERENCE_H

#include "schema/schema.h"

/*
 * A VsoSchemaOptions.resolve for "vso:name@version", on behalf of the current user.  Its argument
 * is the address of a List, at first NIL, in which it collects the references.
 */
extern const Jsonb *vso_reference_resolve(const char *uri, void *arg);

/* An object from each reference's URI to its source, as a version stores it. */
extern Jsonb *vso_reference_sources(List *references);

/* SHA-256 in hex, of the schema and all that it refers to. */
extern char *vso_schema_hash(const Jsonb *schema, List *references);

#endif
