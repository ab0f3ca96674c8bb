/*
 * ascii.h
 *	  Character tests for grammars, which unlike <ctype.h> ignore the locale.
 */
#ifndef VSO_ASCII_H
#define VSO_ASCII_H

static inline bool
vso_is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static inline bool
vso_is_alpha(int c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool
vso_is_alnum(int c)
{
	return vso_is_digit(c) || vso_is_alpha(c);
}

static inline bool
vso_is_hex(int c)
{
	return vso_is_digit(c) | ((unsigned) ((c | 0x20) - 'a') < 6);
}

/* Unlike strchr(), never finds the terminator or a character beyond ASCII. */
static inline bool
vso_is_one_of(int c, const char *set)
{
	return c > 0 && c < 0x80 && strchr(set, c) != NULL;
}

static inline bool
vso_starts_with(const char *p, const char *end, const char *prefix)
{
	return end - p >= strlen(prefix) && memcmp(p, prefix, strlen(prefix)) == 0;
}

/* The value of exactly "count" hexadecimal digits before "end", or -1. */
static inline int
vso_read_hex(const char *p, const char *end, int count)
{
	int value = 0;

	if (end - p < count)
		return -1;
	for (int i = 0; i < count; i++)
	{
		if (!vso_is_hex(p[i]))
			return -1;
		value = value * 16 + (p[i] <= '9' ? p[i] - '0' : (p[i] | 0x20) - 'a' + 10);
	}
	return value;
}

#endif
