/*
 * occurs_date.c
 *	  Finds a date in a text.
 *
 * A date needs its day, month and year.  One such as 01/02/2024 counts as either of its readings,
 * unless the text's other dates show which of them its author means.
 *
 * Each read_ function takes a place in folded text, and returns where it stopped, or NULL if what
 * it reads is not there.  Given NULL, it returns NULL, so that calls can be chained.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datetime.h"

#include "base/ascii.h"
#include "rules/occurs.h"

#define MIN_ABBREVIATION 3
#define MAX_MONTH_NAME 10

/* As in PostgreSQL's own input, a year of two digits is from 1970 to 2069. */
#define FIRST_SHORT_YEAR 1970

typedef struct Date
{
	int year;
	int month;
	int day;
	bool either_order; /* "day" was written first, but may be the month */
} Date;

/* English, German, French, Spanish, Italian, Portuguese and Dutch, without accents. */
static const char *const month_names[MONTHS_PER_YEAR] = {
	" january januar janner janvier enero gennaio janeiro januari",
	" february februar fevrier febrero febbraio fevereiro februari",
	" march marz maerz mrz mars marzo marco maart mrt",
	" april avril abril aprile",
	" may mai mayo maggio maio mei",
	" june juni juin junio giugno junho",
	" july juli juillet julio luglio julho",
	" august aout agosto augustus",
	" september septembre septiembre settembre setembro",
	" october oktober octobre octubre ottobre outubro",
	" november novembre noviembre novembro",
	" december dezember decembre diciembre dicembre dezembro"};

/* Reiwa, Heisei and Showa, each with the year before its first. */
static const struct
{
	const char *name;
	int offset;
} eras[] = {{"令和", 2018}, {"平成", 1988}, {"昭和", 1925}};

static inline const char *
read_text(const char *p, const char *expected)
{
	return p != NULL && strncmp(p, expected, strlen(expected)) == 0 ? p + strlen(expected) : NULL;
}

static const char *
read_optional(const char *p, const char *expected)
{
	const char *after = read_text(p, expected);

	return after != NULL ? after : p;
}

static const char *
read_mark(const char *p, char mark)
{
	return p != NULL && *p == mark ? p + 1 : NULL;
}

/* Any white space, or none. */
static const char *
read_space(const char *p)
{
	return p != NULL && (*p == ' ' || *p == '\n') ? p + 1 : p;
}

/* A whole row of "min" to "max" digits. */
static const char *
read_number(const char *p, int min, int max, int *number)
{
	int len = 0;

	if (p == NULL)
		return NULL;
	for (*number = 0; len < max && vso_is_digit(p[len]); len++)
		*number = *number * 10 + (p[len] - '0');
	return len >= min && !vso_is_digit(p[len]) ? p + len : NULL;
}

/* Not the start of a time or an amount, as in 31 May 2024.50. */
static const char *
read_year(const char *p, bool may_be_short, int *year)
{
	const char *after = read_number(p, 4, 4, year);

	if (after != NULL)
		return *after == '.' && vso_is_digit(after[1]) ? NULL : after;
	after = may_be_short ? read_number(p, 2, 2, year) : NULL;
	if (after == NULL || (vso_is_one_of(*after, ".:") && vso_is_digit(after[1])))
		return NULL;
	*year = FIRST_SHORT_YEAR + (*year + 100 - FIRST_SHORT_YEAR % 100) % 100;
	return after;
}

static inline const char *
skip_accent(const char *p)
{
	return (uint8) *p == 0xCC ? p + 2 : p;
}

/* A month's name, or a beginning that no other month's has. */
static const char *
read_month(const char *p, int *month)
{
	char word[MAX_MONTH_NAME + 2] = " ";
	int len = 0;

	if (p == NULL)
		return NULL;
	while (vso_is_alpha(*p) && len < MAX_MONTH_NAME)
	{
		word[++len] = *p;
		p = skip_accent(p + 1);
	}
	if (len < MIN_ABBREVIATION || vso_is_alpha(*p))
		return NULL;

	*month = 0;
	for (int i = 0; i < MONTHS_PER_YEAR; i++)
	{
		if (strstr(month_names[i], word) == NULL)
			continue;
		if (*month != 0)
			return NULL;
		*month = i + 1;
	}
	return *month != 0 ? read_optional(p, ".") : NULL;
}

/* 31, 31st, 31. or 1er. */
static const char *
read_day(const char *p, int *day)
{
	static const char *const endings[] = {"st", "nd", "rd", "th", "er", ".", "º", "°"};

	p = read_number(p, 1, 2, day);
	for (int i = 0; i < lengthof(endings) && p != NULL; i++)
	{
		const char *after = read_text(p, endings[i]);

		if (after != NULL && !vso_is_digit(*after))
			return after;
	}
	return p;
}

/* What stands between the parts of "31st of May, 2024" and "31 de mayo de 2024". */
static const char *
read_gap(const char *p)
{
	static const char *const words[] = {"day", "of", "del", "de"};

	p = read_space(read_optional(p, ","));
	for (int i = 0; i < lengthof(words) && p != NULL; i++)
	{
		const char *after = read_text(p, words[i]);

		if (read_space(after) != after)
			p = after + 1;
	}
	return p;
}

/* 31 May 2024, 31st of May, 2024 and 31 May '24. */
static const char *
read_day_then_name(const char *p, Date *date)
{
	p = read_day(p, &date->day);
	if (read_mark(p, ',') != NULL)
		return NULL;
	p = read_gap(read_month(read_gap(p), &date->month));
	return read_year(read_optional(p, "'"), read_mark(p, '\'') != NULL, &date->year);
}

/* May 31st, 2024 and May the 31st 2024. */
static const char *
read_name_then_day(const char *p, Date *date)
{
	p = read_optional(read_space(read_month(p, &date->month)), "the ");
	return read_year(read_gap(read_day(p, &date->day)), false, &date->year);
}

/* 20240531 and 31MAY24. */
static const char *
read_compact(const char *p, Date *date)
{
	int number;
	const char *after = read_number(p, 8, 8, &number);

	if (after == NULL)
		return read_year(read_month(read_number(p, 2, 2, &date->day), &date->month), true,
						 &date->year);
	*date = (Date){number / 10000, number / 100 % 100, number % 100};
	return *after == '.' && vso_is_digit(after[1]) ? NULL : after;
}

/* 2024年5月31日 and 令和6年5月31日. */
static const char *
read_ideographic(const char *p, Date *date)
{
	const char *after = read_number(p, 4, 4, &date->year);

	for (int i = 0; i < lengthof(eras) && IS_HIGHBIT_SET(*p); i++)
	{
		const char *year = read_space(read_text(p, eras[i].name));

		if (year != NULL)
		{
			after = read_number(year, 1, 2, &date->year);
			if (after == NULL && (after = read_text(year, "元")) != NULL)
				date->year = 1;
			date->year += eras[i].offset;
		}
	}
	p = read_number(read_space(read_text(read_space(after), "年")), 1, 2, &date->month);
	p = read_number(read_space(read_text(read_space(p), "月")), 1, 2, &date->day);
	return read_text(read_space(p), "日");
}

/* A space may follow a full stop, as in 31. 5. 2024. */
static const char *
read_divider(const char *p, char mark)
{
	p = read_mark(p, mark);
	return mark == '.' ? read_optional(p, " ") : p;
}

/* Three parts with one mark between them, such as 2024-05-31, 5/31/24 and 31-May-2024. */
static const char *
read_divided(const char *start, Date *date)
{
	int first = 0;
	int second = 0;
	const char *named = read_month(start, &first);
	const char *p = named != NULL ? named : read_number(start, 1, 4, &first);
	int width = p != NULL && named == NULL ? p - start : 0;
	const char *middle;
	char mark;

	if (p == NULL || width == 3 || !vso_is_one_of(mark = *p, "-/.") ||
		(start[-1] == mark && vso_is_digit(start[-2])))
		return NULL;
	middle = read_divider(p, mark);
	p = read_number(middle, 1, 2, &second);
	if (p == NULL && named == NULL && mark != '.')
		p = read_month(middle, &second);
	p = read_divider(p, mark);

	if (width == 4)
	{
		*date = (Date){.year = first, .month = second};
		p = read_number(p, 1, 2, &date->day);
	}
	else
	{
		*date = named != NULL ? (Date){.month = first, .day = second}
							  : (Date){.month = second, .day = first};

		/* With full stops the day comes first wherever it can, and 1.2.24 is a version. */
		date->either_order =
			named == NULL && vso_is_digit(*middle) && (mark != '.' || second > MONTHS_PER_YEAR);
		p = read_year(p, mark != '.' || (width == 2 && p == start + 6), &date->year);
	}
	return p != NULL && *p == mark && vso_is_digit(p[1]) ? NULL : p;
}

static const char *
read_date(const char *p, Date *date)
{
	static const char *(*const readers[])(const char *, Date *) = {
		read_divided, read_day_then_name, read_name_then_day, read_compact, read_ideographic};

	for (int i = 0; i < lengthof(readers); i++)
	{
		const char *after;

		*date = (Date){0};
		if ((after = readers[i](p, date)) != NULL)
			return after;
	}
	return NULL;
}

/* Spares looking up most words, since a month's name that starts a date has a day after it. */
static bool
is_before_day(const char *p)
{
	for (int i = 0; i < MAX_MONTH_NAME && vso_is_alpha(*p); i++)
		p = skip_accent(p + 1);
	for (int i = 0; i < 2 && (*p == ' ' || *p == '\n' || (*p >= '-' && *p <= '/')); i++)
		p++;
	return vso_is_digit(*read_optional(p, "the "));
}

/* Is this the first character of a word or number?  The 31 in 14:31 or 2.31 is not. */
static inline bool
may_start_date(const char *p)
{
	if (vso_is_digit(*p))
		return !vso_is_digit(p[-1]) && !((p[-1] == ':' || p[-1] == '.') && vso_is_digit(p[-2]));
	if (vso_is_alpha(*p))
		return !vso_is_alpha(p[-1]) && is_before_day(p);
	for (int i = 0; i < lengthof(eras); i++)
		if (*p == *eras[i].name && read_text(p, eras[i].name) != NULL)
			return true;
	return false;
}

bool
vso_date_occurs(DateADT value, const text *source)
{
	Date sought;
	bool day_first = false; /* some date can be read only so */
	bool month_first = false;
	bool found_day_first = false;
	bool found_month_first = false;

	if (DATE_NOT_FINITE(value))
		return false;
	j2date(value + POSTGRES_EPOCH_JDATE, &sought.year, &sought.month, &sought.day);

	for (const char *p = vso_fold(source, true); *p != '\0';)
	{
		Date date;
		const char *after = may_start_date(p) ? read_date(p, &date) : NULL;
		bool as_written;

		CHECK_FOR_INTERRUPTS();
		p = after != NULL ? after : p + 1;
		if (after == NULL)
			continue;
		as_written =
			date.year == sought.year && date.month == sought.month && date.day == sought.day;
		if (!date.either_order)
		{
			if (as_written)
				return true;
			continue;
		}
		day_first |= date.day > MONTHS_PER_YEAR && date.month <= MONTHS_PER_YEAR;
		month_first |= date.month > MONTHS_PER_YEAR && date.day <= MONTHS_PER_YEAR;
		found_day_first |= as_written;
		found_month_first |=
			date.year == sought.year && date.day == sought.month && date.month == sought.day;
	}
	return (found_day_first && (day_first || !month_first)) ||
		   (found_month_first && (month_first || !day_first));
}
