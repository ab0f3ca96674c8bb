/*
 * utf8.h
 *	  Stepping through text that is known to be valid UTF-8.
 */
#ifndef VSO_UTF8_H
#define VSO_UTF8_H

#include "mb/pg_wchar.h"

#include "base/ascii.h"

/* A byte order mark, with which some editors start a file. */
#define VSO_BOM "\xEF\xBB\xBF"

static inline const char *
vso_skip_bom(const char *string)
{
	return strncmp(string, VSO_BOM, strlen(VSO_BOM)) == 0 ? string + strlen(VSO_BOM) : string;
}

static inline pg_wchar
vso_utf8_at(const char *p)
{
	return utf8_to_unicode((const unsigned char *) p);
}

/* Returns the character at "*p", and moves past it. */
static inline pg_wchar
vso_utf8_next(const char **p)
{
	const unsigned char *start = (const unsigned char *) *p;

	if (!IS_HIGHBIT_SET(*start))
	{
		(*p)++;
		return *start;
	}
	*p += pg_utf_mblen(start);
	return utf8_to_unicode(start);
}

/* Returns the character that ends before "*p", and moves to its start.  There must be one. */
static inline pg_wchar
vso_utf8_previous(const char **p)
{
	do
		(*p)--;
	while ((**p & 0xC0) == 0x80);
	return vso_utf8_at(*p);
}

/* The character that "first" makes with a \u escape at "p", if they are a surrogate pair; or 0. */
static inline pg_wchar
vso_surrogate_pair(pg_wchar first, const char *p, const char *end)
{
	pg_wchar second;

	if (!is_utf16_surrogate_first(first) || !vso_starts_with(p, end, "\\u"))
		return 0;
	second = vso_read_hex(p + 2, end, 4);
	return is_utf16_surrogate_second(second) ? surrogate_pair_to_codepoint(first, second) : 0;
}

#endif
