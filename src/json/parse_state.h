/*
 * parse_state.h
 *	  What the two passes of the parser and its messages share.  Private to the parse files.
 */
#ifndef VSO_PARSE_STATE_H
#define VSO_PARSE_STATE_H

#include "json/parse.h"
#include "json/value.h"

/* A value or a property's name.  A container's children follow it, names and values in turn. */
typedef struct VsoToken
{
	uint32 start; /* in the source; for a string, after the quote */
	uint32 len;	  /* bytes of source, or a container's elements or properties */
	uint32 next;  /* the token after this one's children */
	uint8 kind;	  /* a VsoKind */
	bool escaped;
} VsoToken;

typedef struct VsoParser
{
	const char *source;
	const char *end;
	VsoToken *tokens;
	uint32 count;
	uint32 allocated;
	uint32 properties; /* in the whole document */
	VsoParsed result;
} VsoParser;

/* What had to come where the text went wrong. */
typedef enum VsoExpected
{
	VSO_EXPECT_DOCUMENT,
	VSO_EXPECT_VALUE,
	VSO_EXPECT_NAME,
	VSO_EXPECT_COLON,
	VSO_EXPECT_MORE_ELEMENTS,
	VSO_EXPECT_MORE_PROPERTIES,
	VSO_EXPECT_REST_OF_STRING,
	VSO_EXPECT_REST_OF_NUMBER,
	VSO_EXPECT_END_OF_LINE, /* after the opening fence */
	VSO_EXPECT_FENCE,
	VSO_EXPECT_NOTHING
} VsoExpected;

/* parse_message.c: each sets the result's failure and message. */
extern pg_noinline void vso_parse_fail(VsoParser *parser, VsoFailure failure, const char *at,
									   const char *reason);
extern pg_noinline void vso_parse_expected(VsoParser *parser, const char *at, VsoExpected expected);

/* parse_write.c: sets the result's document, or its failure. */
extern void vso_parse_write(VsoParser *parser);

#endif
