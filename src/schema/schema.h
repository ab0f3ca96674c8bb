/*
 * schema.h
 *	  Compiling a JSON Schema, and checking documents against it.
 */
#ifndef VSO_SCHEMA_H
#define VSO_SCHEMA_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "base/failure.h"

typedef struct VsoSchema VsoSchema;

typedef struct VsoSchemaOptions
{
	bool formats; /* assert "format" */

	/* Finds the document that an absolute URI, less its fragment, names; NULL if there is none. */
	const Jsonb *(*resolve)(const char *uri, void *arg);
	void *resolve_arg;
} VsoSchemaOptions;

/* Why a schema is invalid. */
typedef struct VsoSchemaFault
{
	int sqlstate;
	const char *path; /* JSON Pointer into the schema */
	const char *message;
	const char *hint;
} VsoSchemaFault;

/*
 * Compiles into the current memory context, copying what it needs; deleting that context frees
 * everything.  An invalid schema raises or, if "fault" is given, fills it in and returns NULL.
 */
extern VsoSchema *vso_schema_compile(const Jsonb *source, const VsoSchemaOptions *options,
									 VsoSchemaFault *fault);

/* "draft4", "draft6", "draft7", "2019-09" or "2020-12". */
extern const char *vso_schema_dialect(const VsoSchema *schema);

/*
 * Returns VSO_OK, VSO_SCHEMA_VIOLATION or VSO_LIMIT_EXCEEDED.  On failure, and if "findings" is
 * given, appends at least one VsoFinding; none shows a writeOnly or x-sensitive value.
 */
extern VsoFailure vso_schema_check(const VsoSchema *schema, const Jsonb *doc, List **findings);

#endif
