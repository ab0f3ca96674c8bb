/*
 * format.c
 *	  The table of formats, those too small for a file of their own, and hints on the usual slips.
 */
#include "postgres.h"

#include "base/ascii.h"
#include "json/pointer.h"
#include "schema/format_checks.h"
#include "schema/regex.h"

/* No slip is looked for in a longer value. */
#define MAX_HINTED_BYTES 200

/* With a fixed count and no branch, the compiler checks these bytes together. */
static inline int
count_hex(const char *p, int count)
{
	uint8 found = 0;

	for (int i = 0; i < count; i++)
		found += vso_is_hex(p[i]);
	return found;
}

static bool
is_uuid(const char *value, int len)
{
	return len == 36 && value[8] == '-' && value[13] == '-' && value[18] == '-' &&
		   value[23] == '-' && count_hex(value, 32) + count_hex(value + 32, 4) == 32;
}

static bool
is_json_pointer(const char *value, int len)
{
	return vso_pointer_is_valid(value, len);
}

/* The length of the number at the start, which has no leading zero. */
static int
number_length(const char *value, int len)
{
	int i = 0;

	while (i < len && vso_is_digit(value[i]) && (i == 0 || value[0] != '0'))
		i++;
	return i;
}

static bool
is_pointer_after(const char *value, int len, int prefix)
{
	return prefix > 0 && ((len == prefix + 1 && value[prefix] == '#') ||
						  is_json_pointer(value + prefix, len - prefix));
}

static bool
is_relative_json_pointer(const char *value, int len)
{
	return is_pointer_after(value, len, number_length(value, len));
}

/* From 2020-12, the levels to go up may be followed by a move along the array, as in 0+1/name. */
static bool
is_moving_json_pointer(const char *value, int len)
{
	int prefix = number_length(value, len);

	if (prefix > 0 && prefix < len && (value[prefix] == '+' || value[prefix] == '-'))
	{
		int move = number_length(value + prefix + 1, len - prefix - 1);

		prefix = move > 0 ? prefix + 1 + move : 0;
	}
	return is_pointer_after(value, len, prefix);
}

/* The first entry whose draft is not later than the schema's applies. */
static const struct
{
	int since;
	VsoFormat format;
} formats[] = {
	{4, {"date-time", vso_is_date_time, "2024-05-31T14:30:00Z"}},
	{4, {"date", vso_is_date, "2024-05-31"}},
	{4, {"time", vso_is_time, "14:30:00Z"}},
	{4, {"duration", vso_is_duration, "P1DT12H"}},
	{4, {"uuid", is_uuid, "3f2c8a1e-7b4d-4e9a-8c5f-0d6b1a2e9f47"}},
	{4, {"email", vso_is_email, "name@example.com"}},
	{4, {"idn-email", vso_is_idn_email, "name@example.com"}},
	{7, {"hostname", vso_is_hostname, "www.example.com"}},
	{4, {"hostname", vso_is_plain_hostname, "www.example.com"}},
	{4, {"idn-hostname", vso_is_idn_hostname, "www.example.com"}},
	{4, {"ipv4", vso_is_ipv4, "192.0.2.1"}},
	{4, {"ipv6", vso_is_ipv6, "2001:db8::1"}},
	{4, {"uri", vso_is_uri, "https://example.com/path"}},
	{4, {"uri-reference", vso_is_uri_reference, "/path?query"}},
	{4, {"iri", vso_is_iri, "https://example.com/path"}},
	{4, {"iri-reference", vso_is_iri_reference, "/path?query"}},
	{4, {"uri-template", vso_is_uri_template, "/items/{id}"}},
	{4, {"json-pointer", is_json_pointer, "/items/0"}},
	{2020, {"relative-json-pointer", is_moving_json_pointer, "1/name"}},
	{4, {"relative-json-pointer", is_relative_json_pointer, "1/name"}},
	{4, {"regex", vso_regex_is_valid, "^[a-z]+$", vso_regex_is_beyond_limit}},
};

const VsoFormat *
vso_format_find(const char *name, int len, int draft)
{
	for (int i = 0; i < lengthof(formats); i++)
	{
		const VsoFormat *format = &formats[i].format;

		if (draft >= formats[i].since && strlen(format->name) == len &&
			memcmp(format->name, name, len) == 0)
			return format;
	}
	return NULL;
}

static bool
passes_with(VsoFormatCheck check, const char *prefix, const char *value, int len,
			const char *suffix)
{
	char mended[MAX_HINTED_BYTES + 32];

	return check(mended, snprintf(mended, sizeof(mended), "%s%.*s%s", prefix, len, value, suffix));
}

/* Does it start as a date does, whatever the numbers? */
static bool
has_date_shape(const char *value, int len)
{
	for (int i = 0; i < 10; i++)
		if (i == len || (i == 4 || i == 7 ? value[i] != '-' : !vso_is_digit(value[i])))
			return false;
	return true;
}

const char *
vso_format_hint(const VsoFormat *format, const char *value, int len)
{
	VsoFormatCheck check = format->check;

	if (len == 0 || len > MAX_HINTED_BYTES)
		return NULL;
	if ((value[0] == ' ' && check(value + 1, len - 1)) ||
		(vso_is_one_of(value[len - 1], " \n") && check(value, len - 1)))
		return "There is white space around the value.";

	if (check == vso_is_date_time || check == vso_is_time)
	{
		if (passes_with(check, "", value, len, "Z"))
			return "The time has no UTC offset, such as Z or +02:00.";
		if (passes_with(check, "", value, len, ":00Z"))
			return "The time has no seconds and no UTC offset, such as Z or +02:00.";
	}
	if ((check == vso_is_date_time || check == vso_is_date) && has_date_shape(value, len))
	{
		if (!vso_is_date(value, 10))
			return "There is no such day.";
		if (check == vso_is_date)
			return "Nothing may follow the date.";
		if (len == 10)
			return "The date needs a time and a UTC offset.";
		if (value[10] == ' ')
			return "The date and the time are joined by T, not by a space.";
	}
	if (check == vso_is_duration && memchr(value, '.', len) != NULL)
		return "A duration has whole numbers only.";
	if (check == vso_is_uri || check == vso_is_iri)
	{
		if (memchr(value, ' ', len) != NULL)
			return "A space is written %20.";
		if (passes_with(check, "https://", value, len, ""))
			return "It has no scheme, such as https://.";
	}
	return NULL;
}
