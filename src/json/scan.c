/*
 * scan.c
 *	  The tokens of JSON text.
 */
#include "postgres.h"

#include "base/ascii.h"
#include "base/utf8.h"
#include "json/scan.h"

#define REPLACEMENT_CHARACTER 0xFFFD

/* What each one-letter escape stands for. */
static const char escapes[256] = {['"'] = '"',	['\\'] = '\\', ['/'] = '/',	 ['b'] = '\b',
								  ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

bool
vso_scan_escape(const char **p, const char *end)
{
	const char *next = *p + 1;

	if (next < end && escapes[(uint8) *next] != '\0')
	{
		*p += 2;
		return true;
	}
	if (next < end && *next == 'u')
		for (next++; next < end && next < *p + 6 && vso_is_hex(*next);)
			next++;
	if (next == *p + 6)
	{
		*p = next;
		return true;
	}
	if (next == end)
		*p = end;
	return false;
}

static inline bool
scan_digits(const char **p, const char *end)
{
	const char *start = *p;
	const char *next = start;

	while (next < end && vso_is_digit(*next))
		next++;
	*p = next;
	return next > start;
}

bool
vso_scan_number(const char **p, const char *end)
{
	if (*p < end && **p == '-')
		(*p)++;
	if (*p < end && **p == '0')
	{
		if (++*p < end && vso_is_digit(**p))
			return false;
	}
	else if (!scan_digits(p, end))
		return false;

	if (*p < end && **p == '.')
	{
		(*p)++;
		if (!scan_digits(p, end))
			return false;
	}
	if (*p == end || (**p != 'e' && **p != 'E'))
		return true;
	if (++*p < end && (**p == '+' || **p == '-'))
		(*p)++;
	return scan_digits(p, end);
}

/* Reads a \u escape, or two that are a surrogate pair.  Returns 0 for what text cannot hold. */
static pg_wchar
read_unicode_escape(const char **p, const char *end)
{
	pg_wchar first = vso_read_hex(*p + 2, end, 4);
	pg_wchar pair;

	*p += 6;
	if ((pair = vso_surrogate_pair(first, *p, end)) != 0)
	{
		*p += 6;
		return pair;
	}
	return is_utf16_surrogate_first(first) || is_utf16_surrogate_second(first) ? 0 : first;
}

int
vso_unescape(const char *p, const char *end, char *out, const char **unstorable)
{
	char *next = out;

	*unstorable = NULL;
	while (p < end)
	{
		const char *start = p;

		if (*p != '\\')
		{
			p = vso_skip_plain_text(p, end);
			memcpy(next, start, p - start);
			next += p - start;
		}
		else if (p[1] != 'u')
		{
			*next++ = escapes[(uint8) p[1]];
			p += 2;
		}
		else
		{
			pg_wchar c = read_unicode_escape(&p, end);

			if (c == 0 && *unstorable == NULL)
				*unstorable = start;
			unicode_to_utf8(c != 0 ? c : REPLACEMENT_CHARACTER, (unsigned char *) next);
			next += pg_utf_mblen((unsigned char *) next);
		}
	}
	return next - out;
}
