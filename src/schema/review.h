/*
 * review.h
 *	  What is worth knowing about a schema, or a change to one, before it is put to use.
 *
 * Results are allocated in the current context, and come in a stable order.
 */
#ifndef VSO_REVIEW_H
#define VSO_REVIEW_H

#include "schema/schema.h"

typedef struct VsoRemark
{
	const char *path;	 /* JSON Pointer */
	const char *keyword; /* the keyword that it is about */
	const char *message; /* in lower case, without the path or a full stop */
} VsoRemark;

/* From best to worst, so that the verdict on several changes is the greatest. */
typedef enum VsoCompatibility
{
	VSO_COMPATIBLE,
	VSO_UNKNOWN,
	VSO_BREAKING
} VsoCompatibility;

typedef struct VsoChange
{
	const char *path;		   /* JSON Pointer into documents, with "*" for any item or name */
	const char *change;		   /* in lower case, without the path or a full stop */
	VsoCompatibility backward; /* does the new schema accept all that the old one did? */
	VsoCompatibility forward;  /* does the old schema accept all that the new one does? */
	bool notice;			   /* tell the author even if compatible: a new optional property */
} VsoChange;

extern const char *const vso_compatibility_names[];

/* The VsoChange for each difference in what the schemas accept. */
extern List *vso_schema_diff(const VsoSchema *before, const VsoSchema *after);

/* A VsoRemark for each keyword or format that checks nothing.  Paths point into the schema. */
extern List *vso_schema_unknown_keywords(const VsoSchema *schema);

/*
 * Compares the fields that both schemas declare.  Returns a VsoRemark for each that changed its
 * type, nullability, format, x-unit or x-currency, and sets "descriptions" to one for each whose
 * description changed.  Paths point into documents.
 */
extern List *vso_schema_meaning_changes(const VsoSchema *before, const VsoSchema *after,
										List **descriptions);

#endif
