/*
 * occurs_text.c
 *	  Finds a text in another, as whole words.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/ascii.h"
#include "base/utf8.h"
#include "rules/occurs.h"

typedef struct Sought
{
	bool address; /* has an @ */
	bool figures; /* has no letters */
} Sought;

static char *
fold_words(const text *source)
{
	char *folded = vso_fold(source, true);

	for (char *p = folded; *p != '\0'; p++)
		*p = *p == '\n' ? ' ' : *p;
	return folded;
}

/*
 * Does the source go on past one end of the value, as jim.bob@example.com, INV-204-B and 11,234.50
 * do?  "edge" is the value's outermost character, and "near" and "far" are the next two outwards.
 */
static bool
goes_on(const Sought *sought, pg_wchar edge, pg_wchar near, pg_wchar far)
{
	if (!vso_is_word_character(edge))
		return vso_is_digit(near) && vso_is_one_of(edge, ".,");
	if (vso_is_word_character(near))
		return true;
	if (vso_is_one_of(near, "._@") || (sought->address && vso_is_one_of(near, "-+'")))
		return vso_is_word_character(far);
	if (near == '-')
		return vso_is_digit(far) || (vso_is_digit(edge) && vso_is_word_character(far));
	return sought->figures && vso_is_one_of(near, ",:/'") && vso_is_digit(far);
}

static bool
starts_cleanly(const Sought *sought, const char *p)
{
	pg_wchar edge = vso_utf8_at(p);
	pg_wchar near = vso_utf8_previous(&p);

	return !goes_on(sought, edge, near, near == '\n' ? near : vso_utf8_previous(&p));
}

static bool
ends_cleanly(const Sought *sought, const char *p)
{
	const char *last = p;
	pg_wchar near = vso_utf8_next(&p);

	return near == '\0' || !(vso_is_mark(near) ||
							 goes_on(sought, vso_utf8_previous(&last), near, vso_utf8_next(&p)));
}

bool
vso_text_occurs(const text *value, const text *source)
{
	char *words = fold_words(value);
	Size len = strlen(words);
	Sought sought = {.address = strchr(words, '@') != NULL, .figures = true};

	if (len > 0 && words[len - 1] == ' ')
		words[--len] = '\0';
	if (len == 0)
		return false;
	for (Size i = 0; i < len; i++)
		sought.figures &= !vso_is_alpha(words[i]);

	for (const char *p = fold_words(source); (p = strstr(p, words)) != NULL; p++)
	{
		CHECK_FOR_INTERRUPTS();
		if (starts_cleanly(&sought, p) && ends_cleanly(&sought, p + len))
			return true;
	}
	return false;
}
