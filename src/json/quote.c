/*
 * quote.c
 *	  Showing a value in a message, as short JSON on one line.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "json/number.h"
#include "json/quote.h"

/* However little room is left, a scalar shows this much of itself. */
#define MIN_SCALAR_BYTES 12

/* Would a reader miss this character, or take it for the end of a line? */
static bool
is_invisible(pg_wchar c)
{
	return c < 0x20 || (c >= 0x7F && c <= 0xA0) || c == 0xAD || (c >= 0x200B && c <= 0x200F) ||
		   (c >= 0x2028 && c <= 0x202F) || (c >= 0x2060 && c <= 0x206F) || c == 0xFEFF ||
		   (c >= 0x0300 && c <= 0x036F) || c == 0x3099 || c == 0x309A; /* accents written apart */
}

static void
append_string(StringInfo out, VsoValue string, int limit)
{
	uint32 at = 0;

	appendStringInfoChar(out, '"');
	while (at < string.len && out->len < limit)
	{
		const unsigned char *bytes = (const unsigned char *) string.data + at;
		int len = pg_utf_mblen(bytes);
		pg_wchar c;

		if (at + len > string.len)
			break;
		c = utf8_to_unicode(bytes);
		if (c == '"' || c == '\\')
			appendStringInfo(out, "\\%c", (char) c);
		else if (c == '\n' || c == '\r' || c == '\t')
			appendStringInfoString(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
		else if (is_invisible(c))
			appendStringInfo(out, "\\u%04x", c);
		else
			appendBinaryStringInfo(out, string.data + at, len);
		at += len;
	}
	appendStringInfoString(out, at < string.len ? "...\"" : "\"");
}

/* Stops soon after "out" has "limit" bytes. */
static void
append_value(StringInfo out, VsoValue value, int limit)
{
	int room = Max(limit - out->len, MIN_SCALAR_BYTES);
	bool object = value.kind == VSO_JSON_OBJECT;
	VsoCursor cursor;
	VsoValue key;
	VsoValue child;

	check_stack_depth();
	if (value.kind == VSO_JSON_STRING)
		append_string(out, value, out->len + room);
	else if (value.kind == VSO_JSON_NUMBER)
		vso_number_append(out, value, room);
	else if (vso_is_boolean(value))
		appendStringInfoString(out, value.kind == VSO_JSON_TRUE ? "true" : "false");
	else if (!vso_is_container(value))
		appendStringInfoString(out, vso_kind_name(value.kind));
	else
	{
		appendStringInfoChar(out, object ? '{' : '[');
		cursor = vso_children(value);
		for (uint32 i = 0; vso_next_child(&cursor, value, &key, &child); i++)
		{
			if (i > 0)
				appendStringInfoString(out, ", ");
			if (out->len >= limit)
			{
				appendStringInfoString(out, "...");
				break;
			}
			if (object)
			{
				append_value(out, key, limit);
				appendStringInfoString(out, ": ");
			}
			append_value(out, child, limit);
		}
		appendStringInfoChar(out, object ? '}' : ']');
	}
}

void
vso_quote_append(StringInfo out, VsoValue value, int max_bytes)
{
	append_value(out, value, out->len + max_bytes);
}

char *
vso_quote(VsoValue value)
{
	StringInfoData out;

	initStringInfo(&out);
	vso_quote_append(&out, value, VSO_QUOTE_BYTES);
	return out.data;
}

char *
vso_quote_text(const char *string)
{
	return vso_quote(vso_string_of(string));
}
