/*
 * occurs_fold.c
 *	  Takes out of a text the differences that a reader does not notice.
 *
 * Unicode's compatibility forms would go too far: they turn 2 squared into 22, and join a trade
 * mark to its name.  Nothing here depends on the database's locale.
 */
#include "postgres.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/unicode_norm.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/ascii.h"
#include "base/compat.h"
#include "base/utf8.h"
#include "rules/occurs.h"
#include "schema/regex.h"

/* The server's normalization cannot be interrupted, and is quadratic in a row of accents. */
#define CHUNK 256

#define DROPPED 0

typedef struct Mapping
{
	pg_wchar first;
	pg_wchar last;
	pg_wchar to;
	bool counting; /* "to" is for the first, and the others follow it */
} Mapping;

/* In order. */
static const Mapping mappings[] = {
	{0x00A0, 0x00A0, ' '},		  {0x00AD, 0x00AD, DROPPED}, /* soft hyphen */
	{0x0660, 0x0669, '0', true},							 /* Arabic */
	{0x066B, 0x066B, '.'},		  {0x066C, 0x066C, ','},
	{0x06F0, 0x06F9, '0', true}, /* Persian */
	{0x0966, 0x096F, '0', true}, /* Devanagari */
	{0x09E6, 0x09EF, '0', true}, /* Bengali */
	{0x0E50, 0x0E59, '0', true}, /* Thai */
	{0x2000, 0x200A, ' '},		  {0x200B, 0x200F, DROPPED},
	{0x2010, 0x2013, '-'},		  {0x2018, 0x201B, '\''},
	{0x201C, 0x201F, '"'},		  {0x2028, 0x2029, '\n'},
	{0x202A, 0x202E, DROPPED},	  {0x202F, 0x202F, ' '},
	{0x2060, 0x2069, DROPPED},	  {0x2212, 0x2212, '-'},
	{0x3000, 0x3000, '\n'},		  {0xFE00, 0xFE0F, DROPPED},
	{0xFEFF, 0xFEFF, DROPPED},	  {0xFF01, 0xFF5E, '!', true}, /* wide ASCII */
	{0xFFE0, 0xFFE1, 0xA2, true}, {0xFFE5, 0xFFE5, 0xA5}};

static pg_wchar
map_character(pg_wchar c)
{
	/* Spare Chinese, Japanese and Korean the search. */
	if (c > 0x3000 && c < 0xFE00)
		return c;
	for (const Mapping *m = mappings; m < mappings + lengthof(mappings) && c >= m->first; m++)
		if (c <= m->last)
			return m->to + (m->counting ? c - m->first : 0);
	return c;
}

static void
append_character(StringInfo out, pg_wchar c)
{
	unsigned char bytes[MAX_MULTIBYTE_CHAR_LEN];

	unicode_to_utf8(c, bytes);
	appendBinaryStringInfo(out, (char *) bytes, pg_utf_mblen(bytes));
}

/* The ligatures that come out of PDF files, and narrow katakana. */
static bool
is_typeset(pg_wchar c)
{
	return (c >= 0xFB00 && c <= 0xFB06) || (c >= 0xFF61 && c <= 0xFF9F);
}

/* Appends some of the characters beyond ASCII at "p", decomposed, and returns where it stopped. */
static const char *
decompose(StringInfo out, const char *p)
{
	pg_wchar chunk[CHUNK + 1];
	bool typeset = is_typeset(vso_utf8_at(p));
	pg_wchar *decomposed;
	int count = 0;

	CHECK_FOR_INTERRUPTS();
	while (count < CHUNK && IS_HIGHBIT_SET(*p) && is_typeset(vso_utf8_at(p)) == typeset)
		chunk[count++] = vso_utf8_next(&p);
	chunk[count] = 0;

	decomposed = unicode_normalize(typeset ? UNICODE_NFKD : UNICODE_NFD, chunk);
	for (const pg_wchar *c = decomposed; *c != 0; c++)
	{
		/* In capitals, sharp s is SS and final sigma is like any other. */
		if (*c == 0xDF || *c == 0x1E9E)
			appendStringInfoString(out, "ss");
		else
			append_character(out, *c == 0x3C2 ? 0x3C3 : *c);
	}
	pfree(decomposed);
	return p;
}

/* PCRE2 has Unicode's case tables, which before version 17 the server lacks. */
static char *
lower(const char *source, Size len)
{
	static pcre2_code *everything;
	PCRE2_SIZE size = len + len / 2 + 1; /* two bytes may become three */
	char *result = palloc(size);
	PCRE2_SIZE offset;
	int status;

	if (everything == NULL)
		everything = pcre2_compile((PCRE2_SPTR) ".*", PCRE2_ZERO_TERMINATED,
								   PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL, &status, &offset, NULL);
	if (everything != NULL)
		status = pcre2_substitute(
			everything, (PCRE2_SPTR) source, len, 0, PCRE2_SUBSTITUTE_EXTENDED | PCRE2_NO_UTF_CHECK,
			NULL, NULL, (PCRE2_SPTR) "\\L$0", PCRE2_ZERO_TERMINATED, (PCRE2_UCHAR *) result, &size);
	if (status != 1)
		elog(ERROR, "could not fold case: PCRE2 error %d", status);
	return result;
}

static char *
fold_letters(const char *p)
{
	StringInfoData out;
	char *result;

	initStringInfo(&out);
	while (*p != '\0')
	{
		const char *start = p;

		while (*p != '\0' && !IS_HIGHBIT_SET(*p))
			p++;
		appendBinaryStringInfo(&out, start, p - start);
		if (*p != '\0')
			p = decompose(&out, p);
	}
	result = lower(out.data, out.len);
	pfree(out.data);
	return result;
}

char *
vso_fold(const text *source, bool letters)
{
	const char *p = VARDATA_ANY(source);
	const char *end = p + VARSIZE_ANY_EXHDR(source);
	char *folded = palloc(end - p + 2);
	char *out = folded;
	bool ascii = true;

	*out++ = '\n';
	while (p < end)
	{
		pg_wchar c = vso_utf8_next(&p);

		if (unlikely(c >= 0x80))
		{
			CHECK_FOR_INTERRUPTS();
			c = map_character(c);
		}
		if (unlikely(c >= 0x80))
		{
			out += pg_utf_mblen(unicode_to_utf8(c, (unsigned char *) out));
			ascii = false;
		}
		else if (c > ' ')
			*out++ = c + (c >= 'A' && c <= 'Z' ? 'a' - 'A' : 0);
		else if (c == DROPPED)
			continue;
		else if (out[-1] == ' ' || out[-1] == '\n')
			out[-1] = '\n';
		else
			*out++ = c == ' ' ? ' ' : '\n';
	}
	*out = '\0';
	return (letters && !ascii ? fold_letters(folded) : folded) + 1;
}

/* "*regex" is compiled on first use, and kept. */
static bool
is_in_set(VsoRegex **regex, const char *pattern, pg_wchar c)
{
	unsigned char bytes[MAX_MULTIBYTE_CHAR_LEN];

	if (*regex == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
		const char *error;

		*regex = vso_regex_compile(pattern, strlen(pattern), &error);
		MemoryContextSwitchTo(caller);
		if (*regex == NULL)
			elog(ERROR, "could not compile %s: %s", pattern, error);
	}
	unicode_to_utf8(c, bytes);
	return vso_regex_match(*regex, (char *) bytes, pg_utf_mblen(bytes)) != VSO_MATCH_NO;
}

/* Left out: Thai, Lao, Burmese, Khmer, Chinese, Japanese, and Korean, whose particles attach. */
bool
vso_is_word_character(pg_wchar c)
{
	static VsoRegex *regex;

	if (c < 0x80)
		return vso_is_alnum(c);
	return is_in_set(&regex,
					 "(?![\\u0E00-\\u0EFF\\u1000-\\u109F\\u1100-\\u11FF\\u1780-\\u17FF"
					 "\\u2E80-\\u9FFF\\uF900-\\uFAFF\\u{20000}-\\u{3FFFF}])[\\p{L}\\p{Nd}\\p{M}]",
					 c);
}

/* The vowel and last consonant of a Korean syllable count too. */
bool
vso_is_mark(pg_wchar c)
{
	static VsoRegex *regex;

	return c >= 0x80 && is_in_set(&regex, "[\\p{M}\\u1160-\\u11FF]", c);
}
