/*
 * utf8.h
 *	  Stepping through text that is known to be valid UTF-8.
 */
#ifndef VSO_UTF8_H
#define VSO_UTF8_H

#include "mb/pg_wchar.h"

/* A byte order mark, with which some editors start a file. */
#define VSO_BOM "\xEF\xBB\xBF"

static inline const char *
vso_skip_bom(const char *string)
{
	return strncmp(string, VSO_BOM, strlen(VSO_BOM)) == 0 ? string + strlen(VSO_BOM) : string;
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

#endif
