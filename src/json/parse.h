/*
 * parse.h
 *	  Strict parsing of a model's text into jsonb.
 */
#ifndef VSO_PARSE_H
#define VSO_PARSE_H

#include "utils/jsonb.h"

#include "base/failure.h"

typedef struct VsoParsed
{
	Jsonb *doc; /* NULL unless failure is VSO_OK */
	VsoFailure failure;
	const char *message; /* with line and column; may quote the text, so never log it */
	bool fenced;		 /* an enclosing code fence was taken off */
} VsoParsed;

/* Never raises on bad text, and starts no subtransaction. */
extern VsoParsed vso_parse(const char *source, size_t len);

/* For a document that arrives already parsed: the limit that it exceeds, in words, or NULL. */
extern const char *vso_exceeded_limit(const Jsonb *doc);

#endif
