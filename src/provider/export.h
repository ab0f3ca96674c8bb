/*
 * export.h
 *	  Rewriting a schema into the subset that a provider accepts.
 */
#ifndef VSO_EXPORT_H
#define VSO_EXPORT_H

#include "schema/schema.h"

/* Where the documents that a schema refers to are found. */
typedef struct VsoSources
{
	VsoSchemaOptions options;

	/* Like options.resolve, and called with its argument, but gives the document as written. */
	const text *(*resolve_text)(const char *uri, void *arg);
} VsoSources;

/*
 * The JSON to send to "provider", which names a profile: "openai" or "openai@2027-01-02".  Raises
 * if there is no such profile, or with the reason if the schema cannot be put into its subset.
 */
extern text *vso_export_text(const text *source, const VsoSources *sources, const char *provider);

#endif
