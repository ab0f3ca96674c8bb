/*
 * occurs.h
 *	  Is a value written in a text?  Private to the occurs files.
 *
 * The answer guards against values that a model made up, so a spelling that is not understood is
 * a miss, and a part of a longer number, date or word is not an occurrence.
 */
#ifndef VSO_OCCURS_H
#define VSO_OCCURS_H

#include "mb/pg_wchar.h"
#include "utils/date.h"
#include "utils/numeric.h"

/*
 * Returns a copy in which ASCII letters are small, and digits, dashes, quotes and wide forms are
 * ASCII.  With "letters", all letters are small, and their accents stand apart.  A lone space stays
 * one, and other white space becomes one line feed.  Another, at index -1, ends any walk backwards.
 */
extern char *vso_fold(const text *source, bool letters);

/* A letter, digit or accent, in a script that puts spaces between words. */
extern bool vso_is_word_character(pg_wchar c);

/* An accent or the like, which belongs to the character before it. */
extern bool vso_is_mark(pg_wchar c);

extern bool vso_number_occurs(Numeric value, const text *source);
extern bool vso_date_occurs(DateADT value, const text *source);
extern bool vso_text_occurs(const text *value, const text *source);

#endif
