/*
 * occurs_number.c
 *	  Finds a number in a text.
 *
 * The text is cut into figures, each as many digits and marks as hang together, and a figure is
 * read whole: once with a decimal point, and once with a decimal comma.  Only a figure such as
 * 1,234 makes sense both ways.  It counts as either, unless the text's other figures show which
 * way its author writes.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/ascii.h"
#include "base/utf8.h"
#include "json/number.h"
#include "rules/occurs.h"

#define DIGITS "0123456789"
#define MAX_EXPONENT_DIGITS 3

/* 0.DIGITS times ten to the power of "point", with no zero at either end of the digits. */
typedef struct Sought
{
	char *digits;
	int point;
	bool negative;
} Sought;

/* What a text's unmistakable figures show. */
typedef struct Habits
{
	bool point;
	bool comma;
	bool marked_groups; /* so a space between digits parts two numbers */
} Habits;

typedef struct Figure
{
	const char *start;
	const char *end;
	const char *after; /* past the exponent, if there is one */
	int exponent;
} Figure;

static Sought
spell(Numeric value)
{
	VsoNumber number = vso_number(vso_numeric_value(value));
	Sought sought = {palloc0(number.ndigits * VSO_DIGIT_WIDTH + 1),
					 (number.weight + 1) * VSO_DIGIT_WIDTH, number.sign < 0};
	char *end = sought.digits;

	for (int i = 0; i < number.ndigits; i++)
		end = pg_ultostr_zeropad(end, vso_digit(number, i), VSO_DIGIT_WIDTH);
	while (end > sought.digits && end[-1] == '0')
		*--end = '\0';
	for (; *sought.digits == '0'; sought.digits++)
		sought.point--;
	return sought;
}

static inline const char *
skip_digits(const char *p)
{
	while (vso_is_digit(*p))
		p++;
	return p;
}

static inline bool
is_before_group(const char *mark)
{
	return skip_digits(mark + 1) == mark + 4;
}

static bool
follows_figure(const char *p, const char *marks)
{
	return vso_is_one_of(p[-1], marks) && vso_is_digit(p[-2]);
}

/* Finds the first figure from "p" on. */
static bool
next_figure(const char *p, bool spaces_group, Figure *figure)
{
	const char *start = strpbrk(p, DIGITS);

	CHECK_FOR_INTERRUPTS();
	if (start == NULL)
		return false;
	p = skip_digits(start);
	if (start[-1] == '.' && (start[-2] == '\n' || vso_is_one_of(start[-2], " ($-+=:<>~")))
		start--;
	else if (spaces_group && p - start <= 3 && *start != '0' && !follows_figure(start, "-/:") &&
			 !vso_is_alpha(start[-1]))
		while (*p == ' ' && is_before_group(p))
			p += 4;
	while (((*p == '.' || *p == ',') && vso_is_digit(p[1])) || (*p == '\'' && is_before_group(p)))
		p = skip_digits(p + 1);
	*figure = (Figure){start, p, p, 0};

	if (*p == 'e')
	{
		const char *digits = p + 1 + (p[1] == '-' || p[1] == '+');
		const char *after = skip_digits(digits);

		if (after > digits && after - digits <= MAX_EXPONENT_DIGITS)
			*figure = (Figure){start, p, after, atoi(p + 1)};
	}
	return true;
}

/*
 * Where the whole part ends, if the figure makes sense with this decimal mark; else NULL.  Groups
 * have one mark throughout and three digits each, or as in India, two in all but the last.
 */
static const char *
find_point(const Figure *figure, char decimal)
{
	const char *p = skip_digits(figure->start);
	char mark = *p;

	if (p < figure->end && mark != decimal)
	{
		int first = p - figure->start;
		int size = skip_digits(p + 1) - (p + 1);
		int last = size;

		if (first == 0 || first > size || *figure->start == '0' ||
			(size != 3 && (size != 2 || mark != ',')))
			return NULL;
		for (; p < figure->end && *p == mark && last == size; p += 1 + last)
			last = skip_digits(p + 1) - (p + 1);
		if (last != 3)
			return NULL;
	}
	return p == figure->end || (*p == decimal && skip_digits(p + 1) == figure->end) ? p : NULL;
}

/* A fraction shows a habit only if it looks like money; 2.1 may be a section, and 1,2 a list. */
static Habits
learn_habits(const char *p)
{
	Habits habits = {0};

	for (Figure figure; next_figure(p, false, &figure); p = figure.after)
	{
		const char *point = find_point(&figure, '.');
		const char *comma = find_point(&figure, ',');
		const char *mark = point != NULL ? point : comma;
		bool grouped;

		if ((point == NULL) == (comma == NULL))
			continue;
		grouped = skip_digits(figure.start) < mark;
		habits.marked_groups |= grouped;
		if (grouped || figure.end - mark == 3)
			*(point != NULL ? &habits.point : &habits.comma) = true;
	}
	return habits;
}

static bool
has_digits(const Figure *figure, const char *point, const Sought *sought)
{
	const char *digit = sought->digits;
	int place = figure->exponent;

	for (const char *p = figure->start; p < figure->end; p++)
	{
		if (!vso_is_digit(*p))
			continue;
		if (*p == '0' && digit == sought->digits)
		{
			place -= p > point;
			continue;
		}
		if (*p != (*digit != '\0' ? *digit++ : '0'))
			return false;
		place += p < point;
	}
	return *digit == '\0' && (digit == sought->digits || place == sought->point);
}

/* Steps back over a currency's sign, as in $5, R$ 5 and US$5. */
static const char *
skip_currency(const char *start)
{
	const char *p = start - (start[-1] == ' ');
	pg_wchar c = vso_utf8_previous(&p);

	if (c != '$' && (c < 0xA2 || c > 0xA5) && (c < 0x20A0 || c > 0x20CF))
		return start;
	for (int i = 0; i < 2 && c == '$' && vso_is_alpha(p[-1]); i++)
		p--;
	return p;
}

/* The dash in 10-20, 5%-8%, INV-204 or a row of dashes is no minus. */
static bool
follows_minus(const char *p)
{
	pg_wchar c = vso_utf8_previous(&p);
	const char *symbol;

	/* Japanese accounts have a triangle. */
	if (c == 0x25B2 || c == 0x25B3)
		return true;
	if (c != '-')
		return false;
	symbol = skip_currency(p);
	if (p[-1] != ' ' && symbol < p)
		return !vso_is_digit(symbol[-1]);
	c = vso_utf8_previous(&p);
	return !vso_is_word_character(c) && !vso_is_one_of(c, "-%)");
}

/* Accounts write a negative amount as 5.00- or (5.00), though the last may be a mere aside. */
static bool
has_sign(const Figure *figure, const Sought *sought)
{
	const char *before = skip_currency(figure->start);
	const char *after = figure->after;
	bool amount = skip_digits(figure->start) < figure->end || before < figure->start;

	if (*sought->digits == '\0')
		return true;
	if (follows_minus(figure->start) || follows_minus(before) ||
		(amount && after[0] == '-' && (uint8) after[1] <= ' '))
		return sought->negative;
	return !sought->negative || (amount && before[-1] == '(' && after[0] == ')');
}

/* How many figures, up to two, are linked to this one by dashes or slashes on one side. */
static int
count_links(const char *p, int step)
{
	int links = 0;

	while (links < 2 && (*p == '-' || *p == '/') && vso_is_digit(p[step]))
	{
		for (p += step; vso_is_digit(*p);)
			p += step;
		links++;
	}
	return links;
}

/* Do letters and then more digits come next, as in 3f2c?  The x in 2x19.99 does not count. */
static bool
runs_into_code(const char *start, int step)
{
	const char *p = start;

	while (vso_is_alpha(*p))
		p += step;
	return p != start && vso_is_digit(*p) && !(*start == 'x' && p == start + step);
}

/* Is it a number of its own, and no part of a time, date, code, power or fraction? */
static bool
stands_alone(const Figure *figure)
{
	const char *after = figure->after;
	pg_wchar next = vso_utf8_at(after);

	return !follows_figure(figure->start, ":") && !(next == ':' && vso_is_digit(after[1])) &&
		   count_links(figure->start - 1, -1) + count_links(after, 1) < 2 &&
		   !runs_into_code(figure->start - 1, -1) && !runs_into_code(after, 1) && next != 0xB2 &&
		   next != 0xB3 && next != 0xB9 && (next < 0xBC || next > 0xBE) &&
		   (next < 0x2070 || next > 0x207B) && (next < 0x2150 || next > 0x215E);
}

static bool
reads_as(const Figure *figure, const char *point, const Sought *sought)
{
	return point != NULL && has_digits(figure, point, sought) && has_sign(figure, sought) &&
		   stands_alone(figure);
}

/* Reads 1001,2,19.99 as a list, but never cuts at a comma that might group digits. */
static bool
is_in_list(const Figure *list, const Sought *sought)
{
	for (const char *p = list->start; p < list->end; p++)
	{
		Figure item = {.start = p};

		CHECK_FOR_INTERRUPTS();
		while (p < list->end && (*p != ',' || is_before_group(p)))
			p++;
		item.end = item.after = p;
		if (memchr(item.start, ',', p - item.start) == NULL && list->after == list->end &&
			reads_as(&item, find_point(&item, '.'), sought))
			return true;
	}
	return false;
}

bool
vso_number_occurs(Numeric value, const text *source)
{
	const char *p = vso_fold(source, false);
	Habits habits = learn_habits(p);
	Sought sought;

	if (numeric_is_nan(value) || numeric_is_inf(value))
		return false;
	sought = spell(value);

	for (Figure figure; next_figure(p, !habits.marked_groups, &figure); p = figure.after)
	{
		const char *point = find_point(&figure, '.');
		const char *comma = find_point(&figure, ',');

		if (point != NULL && comma != NULL && habits.point != habits.comma)
			point = comma = habits.point ? point : comma;
		if (point == NULL && comma == NULL
				? is_in_list(&figure, &sought)
				: reads_as(&figure, point, &sought) || reads_as(&figure, comma, &sought))
			return true;
	}
	return false;
}
