/*
 * parse.c
 *	  Strict parsing of a model's text into jsonb.
 *
 * This first pass checks the syntax and lists the tokens.  The second (parse_write.c) writes them
 * as jsonb, and finds what only then shows: a repeated property, or a value that cannot be stored.
 * So text that is not JSON at all is always called malformed, whatever else is wrong with it.
 *
 * The functions that read return where they stopped, or NULL once the failure has been set.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "fmgr.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/ascii.h"
#include "base/datum.h"
#include "base/limits.h"
#include "base/quiet.h"
#include "base/utf8.h"
#include "json/number.h"
#include "json/parse_state.h"
#include "json/scan.h"

#define MIN_FENCE 3

/* Enough for a typical tool call, so that parsing one allocates only its result. */
#define LOCAL_TOKENS 256

static const char *read_value(VsoParser *parser, const char *p, int depth);

static char *
too_large(void)
{
	return psprintf("the document is larger than %d MB", VSO_MAX_BYTES / (1024 * 1024));
}

static char *
too_deep(void)
{
	return psprintf("arrays and objects are nested more than %d deep", VSO_MAX_DEPTH);
}

static const char *
expected(VsoParser *parser, const char *at, VsoExpected what)
{
	vso_parse_expected(parser, at, what);
	return NULL;
}

static pg_noinline void
grow_tokens(VsoParser *parser)
{
	Size size = parser->allocated * sizeof(VsoToken);

	CHECK_FOR_INTERRUPTS();
	if (parser->allocated == LOCAL_TOKENS)
		parser->tokens = memcpy(palloc(size * 2), parser->tokens, size);
	else
		parser->tokens = repalloc(parser->tokens, size * 2);
	parser->allocated *= 2;
}

static inline uint32
add_token(VsoParser *parser, VsoKind kind, const char *start, uint32 len, bool escaped)
{
	uint32 index = parser->count++;

	if (unlikely(index == parser->allocated))
		grow_tokens(parser);
	parser->tokens[index] = (VsoToken){start - parser->source, len, index + 1, kind, escaped};
	return index;
}

static inline bool
is_at(const VsoParser *parser, const char *p, char c)
{
	return p < parser->end && *p == c;
}

static pg_attribute_always_inline const char *
read_string(VsoParser *parser, const char *start)
{
	const char *p = start;
	bool escaped;

	if (!vso_scan_string(&p, parser->end, &escaped))
		return expected(parser, p, VSO_EXPECT_REST_OF_STRING);
	add_token(parser, VSO_JSON_STRING, start + 1, p - start - 2, escaped);
	return p;
}

static const char *
read_number(VsoParser *parser, const char *start)
{
	const char *p = start;

	if (!vso_scan_number(&p, parser->end))
		return expected(parser, p, VSO_EXPECT_REST_OF_NUMBER);
	add_token(parser, VSO_JSON_NUMBER, start, p - start, false);
	return p;
}

static const char *
read_word(VsoParser *parser, const char *p, int depth)
{
	VsoKind kind;

	if (vso_starts_with(p, parser->end, "true"))
		kind = VSO_JSON_TRUE;
	else if (vso_starts_with(p, parser->end, "false"))
		kind = VSO_JSON_FALSE;
	else if (vso_starts_with(p, parser->end, "null"))
		kind = VSO_JSON_NULL;
	else
		return expected(parser, p, depth == 0 ? VSO_EXPECT_DOCUMENT : VSO_EXPECT_VALUE);
	add_token(parser, kind, p, 0, false);
	return p + (kind == VSO_JSON_FALSE ? 5 : 4);
}

/* Reads a property's name and its colon. */
static inline const char *
read_name(VsoParser *parser, const char *p)
{
	if (!is_at(parser, p, '"'))
		return expected(parser, p, VSO_EXPECT_NAME);
	p = read_string(parser, p);
	if (p == NULL)
		return NULL;
	p = vso_skip_space(p, parser->end);
	if (!is_at(parser, p, ':'))
		return expected(parser, p, VSO_EXPECT_COLON);
	parser->properties++;
	return vso_skip_space(p + 1, parser->end);
}

/* The limit on depth keeps the recursion to a few kilobytes of stack. */
static const char *
read_container(VsoParser *parser, const char *p, int depth)
{
	bool object = *p == '{';
	char close = object ? '}' : ']';
	uint32 index = add_token(parser, object ? VSO_JSON_OBJECT : VSO_JSON_ARRAY, p, 0, false);
	uint32 count;

	if (depth > VSO_MAX_DEPTH)
	{
		vso_parse_fail(parser, VSO_LIMIT_EXCEEDED, p, too_deep());
		return NULL;
	}

	p = vso_skip_space(p + 1, parser->end);
	for (count = 0; !is_at(parser, p, close); count++)
	{
		if (count > 0)
		{
			if (!is_at(parser, p, ','))
				return expected(parser, p,
								object ? VSO_EXPECT_MORE_PROPERTIES : VSO_EXPECT_MORE_ELEMENTS);
			p = vso_skip_space(p + 1, parser->end);
		}
		if (object && (p = read_name(parser, p)) == NULL)
			return NULL;
		if ((p = read_value(parser, p, depth)) == NULL)
			return NULL;
		p = vso_skip_space(p, parser->end);
	}
	parser->tokens[index].len = count;
	parser->tokens[index].next = parser->count;
	return p + 1;
}

/* "depth" counts the containers around the value. */
static inline const char *
read_value(VsoParser *parser, const char *p, int depth)
{
	char c = p < parser->end ? *p : '\0';

	if (c == '"')
		return read_string(parser, p);
	if (c == '{' || c == '[')
		return read_container(parser, p, depth + 1);
	if (c == '-' || vso_is_digit(c))
		return read_number(parser, p);
	return read_word(parser, p, depth);
}

static const char *
skip_any(const char *p, const char *end, const char *set)
{
	while (p < end && vso_is_one_of(*p, set))
		p++;
	return p;
}

/* The length of the row of backticks or of tildes at "p", or 0 if it is too short for a fence. */
static int
fence_length(const VsoParser *parser, const char *p)
{
	int len = 0;

	if (is_at(parser, p, '`') || is_at(parser, p, '~'))
		while (is_at(parser, p + len, *p))
			len++;
	return len >= MIN_FENCE ? len : 0;
}

/* The opening line may name a language, but hold nothing else that would be thrown away. */
static const char *
read_opening_line(VsoParser *parser, const char *p)
{
	p = skip_any(p, parser->end, " \t");
	if (p < parser->end && vso_is_alpha(*p))
		while (p < parser->end && (vso_is_alnum(*p) || vso_is_one_of(*p, "+-./_")))
			p++;
	p = skip_any(p, parser->end, " \t");
	if (!is_at(parser, p, '\n') && !is_at(parser, p, '\r'))
		return expected(parser, p, VSO_EXPECT_END_OF_LINE);
	return vso_skip_space(p, parser->end);
}

/* As in CommonMark, the closing fence starts a line and is at least as long as the opening one. */
static const char *
read_fenced(VsoParser *parser, const char *open)
{
	int len = fence_length(parser, open);
	const char *p = read_opening_line(parser, open + len);
	const char *close;

	if (p == NULL || (p = read_value(parser, p, 0)) == NULL)
		return NULL;
	close = vso_skip_space(p, parser->end);
	if (skip_any(p, close, " \t") == close || fence_length(parser, close) < len || *close != *open)
		return expected(parser, close, VSO_EXPECT_FENCE);
	return close + fence_length(parser, close);
}

VsoParsed
vso_parse(const char *source, size_t len)
{
	VsoToken local[LOCAL_TOKENS];
	VsoParser parser = {
		.source = source, .end = source + len, .tokens = local, .allocated = LOCAL_TOKENS};
	const char *p;

	if (vso_starts_with(source, parser.end, VSO_BOM))
		parser.source += strlen(VSO_BOM);
	if (parser.end - parser.source > VSO_MAX_BYTES)
		return (VsoParsed){.failure = VSO_LIMIT_EXCEEDED, .message = too_large()};

	p = vso_skip_space(parser.source, parser.end);
	parser.result.fenced = fence_length(&parser, p) > 0;
	p = parser.result.fenced ? read_fenced(&parser, p) : read_value(&parser, p, 0);
	if (p != NULL)
	{
		p = vso_skip_space(p, parser.end);
		if (p < parser.end)
			vso_parse_expected(&parser, p, VSO_EXPECT_NOTHING);
		else
			vso_parse_write(&parser);
	}

	if (parser.tokens != local)
		pfree(parser.tokens);
	parser.result.fenced &= parser.result.failure == VSO_OK;
	return parser.result;
}

/* No more than the value takes as text.  Its depth must be within the limit. */
static int64
least_text_bytes(VsoValue value)
{
	int64 bytes = 1 + value.len;
	VsoValue key;
	VsoValue child;

	if (value.kind == VSO_JSON_STRING)
		return value.len + 2;
	if (value.kind == VSO_JSON_NUMBER)
		return Max(1, (vso_number(value).ndigits - 2) * VSO_DIGIT_WIDTH + 2);
	if (value.kind < VSO_JSON_ARRAY)
		return 4;
	for (VsoCursor c = vso_elements(value); vso_next_element(&c, &child);)
		bytes += least_text_bytes(child);
	for (VsoCursor c = vso_members(value); vso_next_member(&c, &key, &child);)
		bytes += key.len + 3 + least_text_bytes(child);
	return bytes;
}

/* Skips containers too small to be too deep: each level takes a header and an entry. */
static bool
is_too_deep(VsoValue container, int levels_left)
{
	uint32 enough = levels_left * (sizeof(uint32) + sizeof(JEntry)) - sizeof(JEntry);
	VsoCursor cursor = vso_children(container);
	VsoValue child;

	if (levels_left == 0)
		return container.kind >= VSO_JSON_ARRAY;
	for (uint32 start = cursor.offset; vso_next_element(&cursor, &child); start = cursor.offset)
	{
		if (cursor.offset - start >= enough && is_too_deep(child, levels_left - 1))
			return true;
	}
	return false;
}

/* jsonb can be several times larger than its text, and what vso_parse() accepts must pass here. */
const char *
vso_exceeded_limit(const Jsonb *doc)
{
	if (VARSIZE(doc) < VSO_MAX_DEPTH * (sizeof(uint32) + sizeof(JEntry)))
		return NULL;
	if (is_too_deep(vso_value(doc), VSO_MAX_DEPTH))
		return too_deep();

	/* No value's least text is over twice its jsonb. */
	if (VARSIZE(doc) > VSO_MAX_BYTES / 2 && least_text_bytes(vso_value(doc)) > VSO_MAX_BYTES)
		return too_large();
	return NULL;
}

PG_FUNCTION_INFO_V1(vso_sql_parse);

Datum
vso_sql_parse(PG_FUNCTION_ARGS)
{
	VsoParsed parsed = {.failure = VSO_NO_OUTPUT, .message = "there is no output"};
	ErrorContextCallback quiet;
	Datum values[3] = {0};
	bool nulls[3];

	vso_quiet_begin(&quiet);
	if (!PG_ARGISNULL(0))
	{
		text *output = PG_GETARG_TEXT_PP(0);

		parsed = vso_parse(VARDATA_ANY(output), VARSIZE_ANY_EXHDR(output));
	}
	vso_quiet_end(&quiet);

	nulls[0] = parsed.failure != VSO_OK;
	nulls[1] = nulls[2] = parsed.failure == VSO_OK;
	if (parsed.failure == VSO_OK)
		values[0] = JsonbPGetDatum(parsed.doc);
	else
	{
		values[1] = CStringGetTextDatum(vso_failure_classes[parsed.failure].name);
		values[2] = CStringGetTextDatum(parsed.message);
	}

	/* A set of one row may be returned as a plain value, which spares a second call. */
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(vso_result_row_type(fcinfo), values, nulls)));
}
