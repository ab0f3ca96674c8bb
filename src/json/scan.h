/*
 * scan.h
 *	  The tokens of JSON text (RFC 8259).
 *
 * PostgreSQL's lexer raises on some input, and before version 16 that cannot be caught without a
 * subtransaction.  These functions never raise or allocate.  A scanner moves "*p" past its token
 * or, if it returns false, to the first byte that does not belong, which may be "end".
 */
#ifndef VSO_SCAN_H
#define VSO_SCAN_H

#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"

static inline const char *
vso_skip_space(const char *p, const char *end)
{
	while (p < end && (uint8) *p <= ' ' && (*p == ' ' || *p == '\n' || *p == '\r' || *p == '\t'))
		p++;
	return p;
}

/* Returns the first quote, backslash or control character, or "end". */
static inline const char *
vso_skip_plain_text(const char *p, const char *end)
{
	const uint64 ones = UINT64CONST(0x0101010101010101);

	for (; end - p >= sizeof(uint64); p += sizeof(uint64))
	{
		uint64 word;
		uint64 stops;

		memcpy(&word, p, sizeof(word));
#ifdef WORDS_BIGENDIAN
		word = pg_bswap64(word);
#endif
		/* Subtraction sets the top bit of a byte that is too small; only the first is to be
		 * trusted. */
		stops = ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
		stops &= ~word & ones * 0x80;
		if (stops != 0)
			return p + pg_rightmost_one_pos64(stops) / BITS_PER_BYTE;
	}
	while (p < end && *p != '"' && *p != '\\' && (uint8) *p >= ' ')
		p++;
	return p;
}

/* "*p" is at a backslash, and stays there if the escape is unknown. */
extern bool vso_scan_escape(const char **p, const char *end);

/* "*p" is at the opening quote. */
static inline bool
vso_scan_string(const char **p, const char *end, bool *escaped)
{
	*escaped = false;
	for ((*p)++; (*p = vso_skip_plain_text(*p, end)) < end;)
	{
		if (likely(**p == '"'))
		{
			(*p)++;
			return true;
		}
		*escaped = true;
		if (**p != '\\' || !vso_scan_escape(p, end))
			break;
	}
	return false;
}

extern bool vso_scan_number(const char **p, const char *end);

/*
 * Decodes what stands between the quotes of a scanned string, and returns its length, which is at
 * most end - p.  \u0000 and half a surrogate pair, which text cannot hold, become U+FFFD, and
 * "*unstorable" points at the first such escape; otherwise it is NULL.
 */
extern int vso_unescape(const char *p, const char *end, char *out, const char **unstorable);

#endif
