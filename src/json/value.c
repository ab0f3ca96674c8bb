/*
 * value.c
 *	  Reading jsonb in place.
 */
#include "postgres.h"

#include "json/value.h"

/* Up to this many keys, a scan beats a binary search, which must add up lengths at each step. */
#define SCAN_KEYS JB_OFFSET_STRIDE

static inline JEntry
child_entry(const char *container, uint32 index)
{
	return vso_word(container + sizeof(uint32) + sizeof(JEntry) * index);
}

static inline VsoValue
child(const char *container, uint32 entries, uint32 index)
{
	JEntry entry = child_entry(container, index);
	uint32 start = vso_child_offset(container, index);

	return vso_entry_value(entry, container + sizeof(uint32) + sizeof(JEntry) * entries, start,
						   vso_entry_end(entry, start));
}

/* Keys are short, and most differ in their first bytes, so a call to memcmp() costs more. */
static inline bool
same_bytes(const char *a, const char *b, uint32 len)
{
	if (len < sizeof(uint32))
		return len == 0 || (a[0] == b[0] && a[len / 2] == b[len / 2] && a[len - 1] == b[len - 1]);
	for (uint32 i = 0; i + sizeof(uint32) < len; i += sizeof(uint32))
	{
		if (vso_word(a + i) != vso_word(b + i))
			return false;
	}
	return vso_word(a + len - sizeof(uint32)) == vso_word(b + len - sizeof(uint32));
}

VsoValue
vso_member(VsoValue object, VsoValue key)
{
	uint32 entries = 2 * object.len;
	uint32 low = 0;
	uint32 high = object.len;
	uint32 start;
	const char *base;

	if (object.kind != VSO_JSON_OBJECT)
		return VSO_ABSENT;

	/* Halve on stride boundaries, just after which a key's offset is stored. */
	while (high - low > 2 * SCAN_KEYS)
	{
		uint32 middle = (low + high) / 2 / SCAN_KEYS * SCAN_KEYS + 1;

		if (vso_key_compare(child(object.data, entries, middle), key) <= 0)
			low = middle;
		else
			high = middle;
	}

	base = object.data + sizeof(uint32) + sizeof(JEntry) * entries;
	start = vso_child_offset(object.data, low);
	for (uint32 i = low; i < high; i++)
	{
		uint32 end = vso_entry_end(child_entry(object.data, i), start);

		if (end - start > key.len)
			break;
		if (end - start == key.len && same_bytes(base + start, key.data, key.len))
			return child(object.data, entries, object.len + i);
		start = end;
	}
	return VSO_ABSENT;
}

VsoValue
vso_element(VsoValue array, uint32 index)
{
	if (array.kind != VSO_JSON_ARRAY || index >= array.len)
		return VSO_ABSENT;
	return child(array.data, array.len, index);
}

uint32
vso_string_length(VsoValue string)
{
	uint32 length = 0;

	for (uint32 i = 0; i < string.len; i++)
		length += (string.data[i] & 0xC0) != 0x80;
	return length;
}

const char *
vso_kind_name(VsoKind kind)
{
	static const char *const names[] = {"nothing", "string", "number", "boolean",
										"boolean", "null",	 "array",  "object"};

	return names[kind];
}

char *
vso_cstring(VsoValue string)
{
	Assert(string.kind == VSO_JSON_STRING);
	return pnstrdup(string.data, string.len);
}

JsonbValue
vso_value_unpack(VsoValue value)
{
	uint32 entries = value.kind == VSO_JSON_OBJECT ? 2 * value.len : value.len;

	switch (value.kind)
	{
		case VSO_JSON_STRING:
			return (JsonbValue){jbvString, .val.string = {value.len, (char *) value.data}};
		case VSO_JSON_NUMBER:
			return (JsonbValue){jbvNumeric, .val.numeric = (Numeric) value.data};
		case VSO_JSON_FALSE:
		case VSO_JSON_TRUE:
			return (JsonbValue){jbvBool, .val.boolean = value.kind == VSO_JSON_TRUE};
		case VSO_JSON_NULL:
			return (JsonbValue){jbvNull};
		case VSO_JSON_ARRAY:
		case VSO_JSON_OBJECT:
			return (JsonbValue){jbvBinary,
								.val.binary = {sizeof(uint32) + sizeof(JEntry) * entries +
												   vso_child_offset(value.data, entries),
											   (JsonbContainer *) value.data}};
		case VSO_JSON_ABSENT:
			break;
	}
	elog(ERROR, "an absent value has no jsonb form");
}

Jsonb *
vso_value_jsonb(VsoValue value)
{
	JsonbValue unpacked = vso_value_unpack(value);

	return JsonbValueToJsonb(&unpacked);
}
