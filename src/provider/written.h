/*
 * written.h
 *	  A compiled schema's nodes as their author wrote them.
 *
 * jsonb keeps neither the order of properties, which steers a model, nor the spelling of numbers.
 */
#ifndef VSO_WRITTEN_H
#define VSO_WRITTEN_H

#include "json/tree.h"
#include "schema/node.h"

/* Where the documents that a schema refers to are found. */
typedef struct VsoSources
{
	VsoSchemaOptions options;

	/* Like options.resolve, and called with its argument, but gives the document as written. */
	const text *(*resolve_text)(const char *uri, void *arg);
} VsoSources;

/* The text of one of a schema's documents. */
typedef struct VsoDocument
{
	VsoValue value;
	const text *source;
} VsoDocument;

typedef struct VsoWritten VsoWritten;

/* A VsoDocument for the schema, whose text is "source", and for each that it refers to. */
extern List *vso_documents(const VsoSchema *schema, const text *source, const VsoSources *sources);

extern VsoWritten *vso_written_read(List *documents);

/* The first of a node's keywords; NULL if it has none. */
extern const VsoTree *vso_written_keywords(VsoWritten *written, const VsoNode *node);

/* One of them, or NULL. */
extern const VsoTree *vso_written_keyword(VsoWritten *written, const VsoNode *node,
										  const char *keyword);

#endif
