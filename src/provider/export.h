/*
 * export.h
 *	  The schema to send to a provider: rewritten, then linted as any other would be.
 */
#ifndef VSO_EXPORT_H
#define VSO_EXPORT_H

#include "provider/rewrite.h"

/* The unmarked rewriting, if it passes lint for the provider. */
extern VsoRewritten vso_export(const VsoSchema *schema, List *documents, const VsoProfile *profile);

/* Compiles into the current context.  NULL if there is no schema, and then "rewritten" says why. */
extern VsoSchema *vso_export_compile(VsoRewritten *rewritten, bool formats);

/*
 * The JSON to send to "provider", which names a profile: "openai" or "openai@2027-01-02".  Raises
 * if there is no such profile, or with the reason if the schema cannot be put into its subset.
 */
extern text *vso_export_text(const text *source, const VsoSources *sources, const char *provider);

#endif
