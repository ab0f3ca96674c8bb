/*
 * print.c
 *	  A jsonb as text of bounded length.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/json.h"

#include "json/number.h"
#include "json/print.h"

/* A number that needs more zeros than this is written with an exponent. */
#define MAX_ZEROS 64

static void
print_number(StringInfo out, VsoValue value)
{
	VsoNumber number = vso_number(value);
	int scale = Min(vso_number_scale(value), MAX_ZEROS);

	if (number.sign == 0 && scale > 0)
		appendStringInfo(out, "0.%0*d", scale, 0);
	else
		vso_number_append(out, value, number.ndigits * VSO_DIGIT_WIDTH + MAX_ZEROS);
}

static void
print_value(StringInfo out, VsoValue value)
{
	bool object = value.kind == VSO_JSON_OBJECT;
	const char *separator = "";
	VsoValue key;
	VsoValue child;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (vso_is_container(value))
	{
		appendStringInfoChar(out, object ? '{' : '[');
		for (VsoCursor c = vso_children(value); vso_next_child(&c, value, &key, &child);)
		{
			appendStringInfoString(out, separator);
			separator = ", ";
			if (object)
			{
				print_value(out, key);
				appendStringInfoString(out, ": ");
			}
			print_value(out, child);
		}
		appendStringInfoChar(out, object ? '}' : ']');
	}
	else if (value.kind == VSO_JSON_STRING)
		escape_json(out, vso_cstring(value));
	else if (value.kind == VSO_JSON_NUMBER)
		print_number(out, value);
	else if (vso_is_boolean(value))
		appendStringInfoString(out, value.kind == VSO_JSON_TRUE ? "true" : "false");
	else
		appendStringInfoString(out, "null");
}

char *
vso_print(const Jsonb *doc)
{
	StringInfoData out;

	initStringInfo(&out);
	print_value(&out, vso_value(doc));
	return out.data;
}
