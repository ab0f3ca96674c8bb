/*
 * pointer.c
 *	  JSON Pointers (RFC 6901).
 */
#include "postgres.h"

#include "base/ascii.h"
#include "json/pointer.h"

/* No jsonb array is so long that an index needs more. */
#define MAX_INDEX_DIGITS 9

void
vso_pointer_append(StringInfo pointer, VsoValue name)
{
	appendStringInfoChar(pointer, '/');
	for (uint32 i = 0; i < name.len; i++)
	{
		if (name.data[i] == '~' || name.data[i] == '/')
			appendStringInfoString(pointer, name.data[i] == '~' ? "~0" : "~1");
		else
			appendStringInfoCharMacro(pointer, name.data[i]);
	}
}

char *
vso_pointer_child(const char *pointer, const char *name)
{
	StringInfoData child;
	char *result;

	initStringInfo(&child);
	appendStringInfoString(&child, pointer);
	vso_pointer_append(&child, vso_string_of(name));
	result = pstrdup(child.data);
	pfree(child.data);
	return result;
}

bool
vso_pointer_is_valid(const char *pointer, size_t len)
{
	if (len > 0 && pointer[0] != '/')
		return false;
	for (size_t i = 0; i < len; i++)
	{
		if (pointer[i] == '~' && (i + 1 == len || (pointer[i + 1] != '0' && pointer[i + 1] != '1')))
			return false;
	}
	return true;
}

bool
vso_pointer_next(const char **rest, VsoValue *name)
{
	const char *at = *rest;
	char *text;
	size_t len = 0;

	if (*at++ != '/')
		return false;
	*rest = at + strcspn(at, "/");
	text = palloc(*rest - at + 1);
	for (; at < *rest; at++)
		text[len++] = *at != '~' ? *at : *++at == '0' ? '~' : '/';
	text[len] = '\0';
	*name = vso_string(text, len);
	return true;
}

VsoValue
vso_pointer_step(VsoValue parent, VsoValue name)
{
	uint32 index = 0;

	if (parent.kind != VSO_JSON_ARRAY)
		return vso_member(parent, name);

	if (name.len == 0 || name.len > MAX_INDEX_DIGITS || (name.len > 1 && name.data[0] == '0'))
		return VSO_ABSENT;
	for (uint32 i = 0; i < name.len; i++)
	{
		if (!vso_is_digit(name.data[i]))
			return VSO_ABSENT;
		index = 10 * index + (name.data[i] - '0');
	}
	return vso_element(parent, index);
}
