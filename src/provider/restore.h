/*
 * restore.h
 *	  Undoing an export: from what a provider was asked to write, back to the registered form.
 */
#ifndef VSO_RESTORE_H
#define VSO_RESTORE_H

#include "provider/export.h"

/* One schema's exports, each made on first use in the context that was current at creation. */
typedef struct VsoExports VsoExports;

typedef struct VsoRestored
{
	VsoFailure failure;			  /* VSO_OK, VSO_PROVIDER_DRIFT or VSO_LIMIT_EXCEEDED */
	Jsonb *doc;					  /* if VSO_OK */
	List *findings;				  /* if not */
	const char *profile_revision; /* NULL if no profile applies */
} VsoRestored;

/* "source" and "schema" must live as long as the result.  "sources" is used only in this call. */
extern VsoExports *vso_exports_create(const text *source, const VsoSchema *schema,
									  const VsoSources *sources);

/* "provider" and "model" are NULL for an output that came without its envelope. */
extern VsoRestored vso_exports_restore(VsoExports *exports, const char *provider, const char *model,
									   Jsonb *doc);

#endif
