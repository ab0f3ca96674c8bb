/*
 * parse_message.c
 *	  Says why text is not JSON, in words that a model can act on.
 *
 * No message quotes a value: before parsing, nothing tells which of them are sensitive.
 */
#include "postgres.h"

#include "base/ascii.h"
#include "base/utf8.h"
#include "json/parse_state.h"
#include "json/scan.h"

static const char *const expectations[] = {
	[VSO_EXPECT_DOCUMENT] =
		"this does not start with JSON; send the JSON alone, with no text before it",
	[VSO_EXPECT_VALUE] = "expected a value",
	[VSO_EXPECT_NAME] = "expected a property name in double quotes",
	[VSO_EXPECT_COLON] = "expected a colon after the property name",
	[VSO_EXPECT_MORE_ELEMENTS] = "expected a comma or ]",
	[VSO_EXPECT_MORE_PROPERTIES] = "expected a comma or }",
	[VSO_EXPECT_REST_OF_STRING] =
		"a string holds a control character; write it as an escape, such as \\n or \\t",
	[VSO_EXPECT_REST_OF_NUMBER] = "a number lacks a digit",
	[VSO_EXPECT_END_OF_LINE] = "the code fence is not on a line of its own; send the JSON alone",
	[VSO_EXPECT_FENCE] =
		"the JSON is not followed by a closing code fence on a line of its own; send the JSON alone",
	[VSO_EXPECT_NOTHING] = "there is text after the JSON; send the JSON alone"};

#define PYTHON_WORD "True, False and None are Python; JSON has true, false and null"
#define NOT_FINITE "JSON has no NaN or Infinity"
#define QUOTES "strings and property names take plain double quotes"
#define COMMENT "JSON has no comments"
#define ELLIPSIS "an ellipsis stands for something that was left out; write the document in full"

/* What other languages write where JSON has a value. */
static const char *const foreign_words[][2] = {
	{"True", PYTHON_WORD},
	{"False", PYTHON_WORD},
	{"None", PYTHON_WORD},
	{"NaN", NOT_FINITE},
	{"nan", NOT_FINITE},
	{"Infinity", NOT_FINITE},
	{"inf", NOT_FINITE},
	{"undefined", "JSON has no undefined; write null or leave the property out"}};

/* Marks that give the cause away wherever they stand between tokens. */
static const char *const foreign_marks[][2] = {
	{"'", QUOTES},
	{"\xE2\x80\x9C", QUOTES},
	{"\xE2\x80\x9D", QUOTES},
	{"\xE2\x80\x98", QUOTES},
	{"//", COMMENT},
	{"/*", COMMENT},
	{"#", COMMENT},
	{"...", ELLIPSIS},
	{"\xE2\x80\xA6", ELLIPSIS},
	{"```",
	 "the JSON stops short of its end: a bracket or a value is missing before the code fence"}};

/* Lines end in LF, CRLF or CR.  Columns count characters, from 1. */
void
vso_parse_fail(VsoParser *parser, VsoFailure failure, const char *at, const char *reason)
{
	int line = 1;
	int column = 1;

	for (const char *p = parser->source; p < at; p++)
	{
		if (*p == '\n' || (*p == '\r' && (p + 1 == parser->end || p[1] != '\n')))
		{
			line++;
			column = 1;
		}
		else
			column += (*p & 0xC0) != 0x80;
	}
	parser->result.failure = failure;
	parser->result.message = psprintf("line %d, column %d: %s", line, column, reason);
}

static const char *
foreign_word(const char *p, const char *end)
{
	for (int i = 0; i < lengthof(foreign_words); i++)
	{
		size_t len = strlen(foreign_words[i][0]);

		if (vso_starts_with(p, end, foreign_words[i][0]) &&
			(p + len == end || !vso_is_alnum(p[len])))
			return foreign_words[i][1];
	}
	return NULL;
}

/* Is the rest of the text the beginning of true, false or null? */
static bool
is_cut_word(const char *p, const char *end)
{
	const char *word = *p == 't' ? "true" : *p == 'f' ? "false" : "null";

	return end - p < strlen(word) && memcmp(p, word, end - p) == 0;
}

/* The last character before "at" that is not white space.  There must be one. */
static char
previous_mark(const char *at)
{
	while (vso_is_one_of(at[-1], " \t\r\n"))
		at--;
	return at[-1];
}

/* A better reason than "expected ...", for a fault between the tokens of a document, or NULL. */
static const char *
explain_inside(const char *at, const char *end, VsoExpected expected)
{
	char previous = previous_mark(at);

	for (int i = 0; i < lengthof(foreign_marks); i++)
		if (vso_starts_with(at, end, foreign_marks[i][0]))
			return foreign_marks[i][1];
	if (previous == ',' && (*at == '}' || *at == ']'))
		return "a comma stands before the closing bracket; remove it";

	if (expected == VSO_EXPECT_VALUE)
	{
		if (foreign_word(at, end) != NULL)
			return foreign_word(at, end);
		if (vso_is_alpha(*at))
			return "expected a value; a string needs double quotes";
		if (*at == '+' || *at == '.')
			return "a number starts with a digit or a minus sign";
	}
	else if (expected != VSO_EXPECT_NAME && previous == '"' && vso_is_alnum(*at))
		return psprintf("%s; a double quote inside a string is written \\\"",
						expectations[expected]);

	/* These are invisible, or look like what was expected. */
	if (IS_HIGHBIT_SET(*at) || *at < ' ')
		return psprintf("%s, not the character U+%04X", expectations[expected], vso_utf8_next(&at));
	return NULL;
}

static const char *
explain(const VsoParser *parser, const char *at, VsoExpected expected)
{
	const char *end = parser->end;

	if (at == end && expected == VSO_EXPECT_DOCUMENT && !parser->result.fenced)
		return "the output is empty";
	if (at == end && expected == VSO_EXPECT_FENCE)
		return "the code fence is never closed, so the output may have been cut off";
	if (vso_skip_space(at, end) == end || (expected == VSO_EXPECT_VALUE && is_cut_word(at, end)))
		return "the output ends before the JSON is complete, so it was probably cut off";

	switch (expected)
	{
		case VSO_EXPECT_DOCUMENT:
			if (parser->result.fenced && *at == '`')
				return "the code fence is empty";
			return NULL;
		case VSO_EXPECT_REST_OF_STRING:
			if (*at == '\\')
				return "a string holds an invalid escape; a backslash itself is written \\\\";
			if (*at == '\n' || *at == '\r')
				return "a string holds a line break; write it as \\n, or close the string";
			return NULL;
		case VSO_EXPECT_REST_OF_NUMBER:
			return vso_is_digit(*at) ? "a number starts with a needless zero"
									 : foreign_word(at, end);
		case VSO_EXPECT_END_OF_LINE:
			return NULL;
		case VSO_EXPECT_FENCE:
		case VSO_EXPECT_NOTHING:
			if (*at == '{' || *at == '[')
				return "a second JSON document follows the first; send exactly one";
			if (*at == '}' || *at == ']')
				return "there is a closing bracket too many";
			return NULL;
		default:
			return explain_inside(at, end, expected);
	}
}

void
vso_parse_expected(VsoParser *parser, const char *at, VsoExpected expected)
{
	const char *reason = explain(parser, at, expected);

	vso_parse_fail(parser, VSO_MALFORMED_JSON, at,
				   reason != NULL ? reason : expectations[expected]);
}
