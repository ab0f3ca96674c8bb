/*
 * uri.h
 *	  URI references (RFC 3986), as "$id" and "$ref" use them.
 *
 * Results are palloc'd.  Nothing here refuses a reference: real schemas hold spaces and other
 * characters that a URI may not, and those are compared as they stand.
 */
#ifndef VSO_URI_H
#define VSO_URI_H

#include "base/ascii.h"

/* A component, less its delimiter.  "start" is NULL if it is absent, which a path never is. */
typedef struct VsoUriPart
{
	const char *start;
	const char *end;
} VsoUriPart;

typedef struct VsoUri
{
	VsoUriPart scheme;
	VsoUriPart authority;
	VsoUriPart path;
	VsoUriPart query;
	VsoUriPart fragment;
} VsoUri;

/* Finds the components, without checking what is in them. */
extern void vso_uri_parse(const char *reference, int len, VsoUri *uri);

/*
 * Resolves a reference against a base, which may be relative or empty, and keeps the reference's
 * fragment.  Equivalent spellings (dot segments, the case of scheme, host and escapes, needless
 * escapes) give the same result, except in the fragment, which is left as written.
 */
extern char *vso_uri_resolve(const char *base, const char *reference);

/* The URI less its fragment.  "fragment", if given, points into "uri" after the "#", or at "". */
extern char *vso_uri_split(const char *uri, const char **fragment);

/* Undoes percent-encoding.  The text stays as it is unless the result is UTF-8 without NUL. */
extern char *vso_uri_decode(const char *encoded);

/* The byte that an escape at "p" stands for, or -1. */
static inline int
vso_uri_escaped_byte(const char *p, const char *end)
{
	return *p == '%' ? vso_read_hex(p + 1, end, 2) : -1;
}

#endif
