/*
 * uri.h
 *	  URI references (RFC 3986), as "$id" and "$ref" use them.
 *
 * Results are palloc'd.  Nothing here refuses a reference: real schemas hold spaces and other
 * characters that a URI may not, and those are compared as they stand.
 */
#ifndef VSO_URI_H
#define VSO_URI_H

/*
 * Resolves a reference against a base, which may be relative or empty, and keeps the reference's
 * fragment.  Equivalent spellings (dot segments, the case of scheme, host and escapes, needless
 * escapes) give the same result, except in the fragment, which is left as written.
 */
extern char *vso_uri_resolve(const char *base, const char *reference);

/* The URI less its fragment.  "fragment", if given, points into "uri" after the "#", or at "". */
extern char *vso_uri_split(const char *uri, const char **fragment);

/* Does the reference start with a scheme? */
extern bool vso_uri_is_absolute(const char *reference);

/* Undoes percent-encoding.  An escape stays as written unless the result is UTF-8 without NUL. */
extern char *vso_uri_decode(const char *encoded);

#endif
