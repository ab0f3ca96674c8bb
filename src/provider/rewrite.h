/*
 * rewrite.h
 *	  Writing a schema in a provider's subset.
 */
#ifndef VSO_REWRITE_H
#define VSO_REWRITE_H

#include "provider/profile.h"
#include "provider/written.h"

/* Marks a property that is optional in the registered schema, and is null where it was left out. */
#define VSO_NULL_IS_ABSENT "x-null-is-absent"

/* The same where the property may be null too, and the registered schema may tell the two apart. */
#define VSO_NULL_MAY_BE_ABSENT "x-null-may-be-absent"

/* Lists, by id, the nodes of the registered schema that an object or array stands for. */
#define VSO_STANDS_FOR "x-stands-for"

/* Marks a tuple whose "items" is a union, with a branch for each position. */
#define VSO_BRANCH_BY_POSITION "x-branch-by-position"

typedef struct VsoRewritten
{
	const char *json;
	const char *wrapper; /* the property that holds the document; NULL if it is the root */

	/* Why there is no "json". */
	const char *path;
	const char *reason;
} VsoRewritten;

/*
 * The result may still be beyond the provider, in its size or by recursion.  With "marked" it is
 * for vso to read: it has the marks above, and is sensitive throughout if the schema is
 * anywhere.
 */
extern VsoRewritten vso_rewrite(const VsoSchema *schema, List *documents, const VsoProfile *profile,
								bool marked);

#endif
