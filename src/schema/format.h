/*
 * format.h
 *	  The values of the "format" keyword.
 */
#ifndef VSO_FORMAT_H
#define VSO_FORMAT_H

/* Takes valid UTF-8, not terminated.  Leaves nothing allocated. */
typedef bool (*VsoFormatCheck)(const char *value, int len);

typedef struct VsoFormat
{
	const char *name;
	VsoFormatCheck check;
	const char *example;	/* a valid value, for messages */
	VsoFormatCheck gave_up; /* did "check" say no only because of a limit?  Often NULL. */
} VsoFormat;

/*
 * The format of that name, or NULL.  "draft" is 4, 6, 7, 2019 or 2020.  Every draft knows every
 * format, since whoever writes "uuid" under draft 7 means it, but a few grammars differ.
 */
extern const VsoFormat *vso_format_find(const char *name, int len, int draft);

/* For a value that failed: a sentence on the likely slip, such as a missing offset, or NULL. */
extern const char *vso_format_hint(const VsoFormat *format, const char *value, int len);

/* An RFC 3339 date or date-time, as written. */
typedef struct VsoDateTime
{
	int year; /* 0 to 9999 */
	int month;
	int day;
	int hour;
	int minute;
	int second;			/* 60 in a leap second */
	int microsecond;	/* the fraction, cut off after six digits */
	int offset_minutes; /* east of UTC */
} VsoDateTime;

/* Each accepts exactly what its format does.  A date's other fields are zero. */
extern bool vso_parse_date(const char *value, int len, VsoDateTime *result);
extern bool vso_parse_date_time(const char *value, int len, VsoDateTime *result);

#endif
