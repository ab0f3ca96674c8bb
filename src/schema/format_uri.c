/*
 * format_uri.c
 *	  URIs (RFC 3986), IRIs (RFC 3987) and URI templates (RFC 6570).
 */
#include "postgres.h"

#include "base/ascii.h"
#include "base/utf8.h"
#include "schema/format_checks.h"
#include "schema/uri.h"

/* Kinds of character, of which each component allows some. */
#define PLAIN 0x01 /* unreserved, and sub-delims */
#define COLON 0x02
#define PATH 0x04
#define GENERAL 0x08 /* the other delimiters, which only a template's text may hold */
#define ESCAPE 0x10
#define UNICODE 0x20
#define PRIVATE 0x40

static const uint8 punctuation[128] = {
	['-'] = PLAIN, ['.'] = PLAIN,	['_'] = PLAIN,	 ['~'] = PLAIN,	 ['!'] = PLAIN, ['$'] = PLAIN,
	['&'] = PLAIN, ['\''] = PLAIN,	['('] = PLAIN,	 [')'] = PLAIN,	 ['*'] = PLAIN, ['+'] = PLAIN,
	[','] = PLAIN, [';'] = PLAIN,	['='] = PLAIN,	 [':'] = COLON,	 ['@'] = PATH,	['/'] = PATH,
	['?'] = PATH,  ['#'] = GENERAL, ['['] = GENERAL, [']'] = GENERAL};

static int
kind_beyond_ascii(pg_wchar c)
{
	if ((c & 0xFFFE) == 0xFFFE)
		return 0;
	if ((c >= 0xE000 && c <= 0xF8FF) || c >= 0xF0000)
		return PRIVATE;
	if (c < 0xA0 || (c >= 0xFDD0 && c <= 0xFDEF) || (c >= 0xFFF0 && c <= 0xFFFF) ||
		(c >= 0xE0000 && c <= 0xE0FFF))
		return 0;
	return UNICODE;
}

/* Returns the first character that is not of the allowed kinds, or the end. */
static const char *
skip(const char *p, const char *end, int allowed)
{
	while (p < end)
	{
		const char *next = p;
		pg_wchar c = vso_utf8_next(&next);

		if (c >= 0x80 ? kind_beyond_ascii(c) & allowed
					  : vso_is_alpha(c) | vso_is_digit(c) | (punctuation[c] & allowed))
			p = next;
		else if ((allowed & ESCAPE) && vso_uri_escaped_byte(p, end) >= 0)
			p += 3;
		else
			break;
	}
	return p;
}

static bool
holds_only(VsoUriPart part, int allowed)
{
	return part.start == NULL || skip(part.start, part.end, allowed) == part.end;
}

/* What stands between the brackets. */
static bool
is_ip_literal(const char *start, const char *end)
{
	const char *p = start + 1;

	if (*start != 'v' && *start != 'V')
		return vso_is_ipv6(start, end - start);
	while (p < end && vso_is_hex(*p))
		p++;
	return p > start + 1 && end - p >= 2 && *p == '.' && skip(p, end, PLAIN | COLON) == end;
}

static bool
is_authority(const char *p, const char *end, int text)
{
	const char *at = memchr(p, '@', end - p);

	if (at != NULL)
	{
		if (skip(p, at, text | COLON) != at)
			return false;
		p = at + 1;
	}

	if (p < end && *p == '[')
	{
		const char *close = memchr(p, ']', end - p);

		if (close == NULL || !is_ip_literal(p + 1, close))
			return false;
		p = close + 1;
	}
	else
		p = skip(p, end, text);

	if (p < end && *p == ':')
		for (p++; p < end && vso_is_digit(*p);)
			p++;
	return p == end;
}

static bool
is_reference(const char *value, int len, bool absolute, bool unicode)
{
	int text = PLAIN | ESCAPE | (unicode ? UNICODE : 0);
	VsoUri uri;

	vso_uri_parse(value, len, &uri);
	if (uri.scheme.start == NULL)
	{
		/* A colon in the first segment would be read as the end of a scheme. */
		const char *colon = memchr(uri.path.start, ':', uri.path.end - uri.path.start);

		if (absolute || (colon && memchr(uri.path.start, '/', colon - uri.path.start) == NULL))
			return false;
	}
	return (uri.authority.start == NULL ||
			is_authority(uri.authority.start, uri.authority.end, text)) &&
		   holds_only(uri.path, text | COLON | PATH) &&
		   holds_only(uri.query, text | COLON | PATH | (unicode ? PRIVATE : 0)) &&
		   holds_only(uri.fragment, text | COLON | PATH);
}

bool
vso_is_uri(const char *value, int len)
{
	return is_reference(value, len, true, false);
}

bool
vso_is_uri_reference(const char *value, int len)
{
	return is_reference(value, len, false, false);
}

bool
vso_is_iri(const char *value, int len)
{
	return is_reference(value, len, true, true);
}

bool
vso_is_iri_reference(const char *value, int len)
{
	return is_reference(value, len, false, true);
}

/* Returns the end of a variable's name and modifier, or NULL.  A closing brace stands at "end". */
static const char *
skip_variable(const char *p, const char *end)
{
	for (;; p++)
	{
		const char *word = p;

		while (vso_is_alnum(*p) || *p == '_' || vso_uri_escaped_byte(p, end) >= 0)
			p++;
		if (p == word)
			return NULL;
		if (*p != '.')
			break;
	}

	if (*p == ':')
	{
		const char *length = ++p;

		while (p < length + 4 && vso_is_digit(*p))
			p++;
		return p > length && *length != '0' ? p : NULL;
	}
	return *p == '*' ? p + 1 : p;
}

bool
vso_is_uri_template(const char *value, int len)
{
	const int literal = PLAIN | COLON | PATH | GENERAL | ESCAPE | UNICODE | PRIVATE;
	const char *end = value + len;

	for (const char *p = value; (p = skip(p, end, literal)) < end; p++)
	{
		const char *close = memchr(p, '}', end - p);

		if (*p != '{' || close == NULL)
			return false;
		if (vso_is_one_of(p[1], "+#./;?&=,!@|"))
			p++;
		do
			p = skip_variable(p + 1, close);
		while (p != NULL && *p == ',');
		if (p != close)
			return false;
	}
	return true;
}
