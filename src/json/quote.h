/*
 * quote.h
 *	  Showing a value in a message, as short JSON on one line.
 */
#ifndef VSO_QUOTE_H
#define VSO_QUOTE_H

#include "json/value.h"

/* Enough to recognise a value by, and too little to carry instructions to a model. */
#define VSO_QUOTE_BYTES 60

/*
 * Appends about "max_bytes" of a value's JSON, however large the value is.  "..." marks what is
 * left out; quotes and brackets are always closed.
 */
extern void vso_quote_append(StringInfo out, VsoValue value, int max_bytes);

/* The same in a new string, at the usual length. */
extern char *vso_quote(VsoValue value);
extern char *vso_quote_text(const char *string);

#endif
