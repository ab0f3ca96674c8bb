/*
 * format_time.c
 *	  Dates, times and durations, by RFC 3339.
 *
 * PostgreSQL's input functions will not do: they take "tomorrow", round leap seconds, and refuse
 * some offsets that the RFC allows.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "base/ascii.h"
#include "schema/format_checks.h"

#define DATE_LENGTH 10
#define MINUTES_PER_DAY (HOURS_PER_DAY * MINS_PER_HOUR)

/* Reads two digits that make at most "max". */
static inline bool
read_pair(const char *p, int max, int *value)
{
	*value = (p[0] - '0') * 10 + (p[1] - '0');
	return vso_is_digit(p[0]) && vso_is_digit(p[1]) && *value <= max;
}

static inline bool
read_date(const char *p, VsoDateTime *result)
{
	int century;

	memset(result, 0, sizeof(VsoDateTime));
	if (!read_pair(p, 99, &century) || !read_pair(p + 2, 99, &result->year) || p[4] != '-' ||
		!read_pair(p + 5, 12, &result->month) || p[7] != '-' || !read_pair(p + 8, 31, &result->day))
		return false;
	result->year += century * 100;
	return result->month > 0 && result->day > 0 &&
		   (result->day <= 28 || result->day <= day_tab[isleap(result->year)][result->month - 1]);
}

static inline bool
read_offset(const char *p, const char *end, int *minutes)
{
	int hours;

	if (end - p == 1)
		return *p == 'Z' || *p == 'z';
	if (end - p != 6 || (*p != '+' && *p != '-') || !read_pair(p + 1, 23, &hours) || p[3] != ':' ||
		!read_pair(p + 4, 59, minutes))
		return false;
	*minutes = (hours * MINS_PER_HOUR + *minutes) * (*p == '-' ? -1 : 1);
	return true;
}

/* The result's time fields must be zero. */
static inline bool
read_time(const char *p, const char *end, VsoDateTime *result)
{
	int utc_minute;

	if (end - p < 9 || !read_pair(p, 23, &result->hour) || p[2] != ':' ||
		!read_pair(p + 3, 59, &result->minute) || p[5] != ':' ||
		!read_pair(p + 6, 60, &result->second))
		return false;
	p += 8;

	if (*p == '.')
	{
		const char *first = ++p;

		for (int weight = 100000; p < end && vso_is_digit(*p); p++, weight /= 10)
			result->microsecond += (*p - '0') * weight;
		if (p == first)
			return false;
	}
	if (!read_offset(p, end, &result->offset_minutes))
		return false;

	/* A leap second ends a day in UTC.  Which days get one is not known ahead. */
	utc_minute = result->hour * MINS_PER_HOUR + result->minute - result->offset_minutes;
	return result->second < 60 || (utc_minute + 1) % MINUTES_PER_DAY == 0;
}

bool
vso_parse_date(const char *value, int len, VsoDateTime *result)
{
	return len == DATE_LENGTH && read_date(value, result);
}

bool
vso_parse_date_time(const char *value, int len, VsoDateTime *result)
{
	return len > DATE_LENGTH && read_date(value, result) &&
		   (value[DATE_LENGTH] == 'T' || value[DATE_LENGTH] == 't') &&
		   read_time(value + DATE_LENGTH + 1, value + len, result);
}

bool
vso_is_date(const char *value, int len)
{
	VsoDateTime fields;

	return vso_parse_date(value, len, &fields);
}

bool
vso_is_time(const char *value, int len)
{
	VsoDateTime fields = {0};

	return read_time(value, value + len, &fields);
}

bool
vso_is_date_time(const char *value, int len)
{
	VsoDateTime fields;

	return vso_parse_date_time(value, len, &fields);
}

/* One or more numbers, whose units follow one another in "units" with none left out between. */
static bool
are_amounts(const char *p, const char *end, const char *units)
{
	const char *unit = NULL;

	while (p < end)
	{
		const char *first = p;

		while (p < end && vso_is_digit(*p))
			p++;
		if (p == first || p == end || !vso_is_one_of(*p, units))
			return false;
		unit = unit == NULL ? strchr(units, *p) : unit + 1;
		if (*p++ != *unit)
			return false;
	}
	return unit != NULL;
}

/* Appendix A, which has no fractions and no signs. */
bool
vso_is_duration(const char *value, int len)
{
	const char *end = value + len;
	const char *time;

	if (len == 0 || *value++ != 'P')
		return false;
	time = memchr(value, 'T', end - value);
	if (time == NULL)
		return are_amounts(value, end, "YMD") || are_amounts(value, end, "W");
	return (time == value || are_amounts(value, time, "YMD")) && are_amounts(time + 1, end, "HMS");
}
