/*
 * value.h
 *	  Reading jsonb in place.
 *
 * A VsoValue points into a detoasted jsonb, which must outlive it.  It fits two registers, so it
 * is passed by value, and nothing here allocates unless its comment says so.
 *
 * A jsonb container is a header, one JEntry for each child (an object's keys first, sorted by
 * length and then by bytes; then its values), and the children's data.  Words are read with
 * memcpy and padding is counted from the container, so a jsonb with a short varlena header can be
 * read where it lies in its tuple.
 */
#ifndef VSO_VALUE_H
#define VSO_VALUE_H

#include "lib/stringinfo.h"
#include "utils/jsonb.h"

#include "base/compat.h"

/* From VSO_JSON_STRING to VSO_JSON_ARRAY, these are a JEntry's type bits plus one. */
typedef enum VsoKind
{
	VSO_JSON_ABSENT, /* no such property or element; a zeroed VsoValue is absent */
	VSO_JSON_STRING,
	VSO_JSON_NUMBER,
	VSO_JSON_FALSE,
	VSO_JSON_TRUE,
	VSO_JSON_NULL,
	VSO_JSON_ARRAY,
	VSO_JSON_OBJECT
} VsoKind;

typedef struct VsoValue
{
	const char *data; /* a string's bytes (not terminated), a Numeric, or a JsonbContainer */
	uint32 len;		  /* a string's bytes, an array's elements, or an object's properties */
	VsoKind kind;
} VsoValue;

#define VSO_ABSENT ((VsoValue){NULL, 0, VSO_JSON_ABSENT})

/* A string constant as the initializer of a VsoValue. */
/* clang-format off */
#define VSO_LITERAL(string) {string, sizeof(string) - 1, VSO_JSON_STRING}
/* clang-format on */

/* A walk over an array's elements or an object's properties. */
typedef struct VsoCursor
{
	const char *entry; /* the next element's or value's JEntry */
	const char *base;  /* the children's data, which follows the last JEntry */
	uint32 offset;	   /* of the next element or value, from base */
	uint32 key_offset;
	uint32 count;
} VsoCursor;

static inline uint32
vso_word(const char *at)
{
	uint32 word;

	memcpy(&word, at, sizeof(word));
	return word;
}

/* Where a child ends, given where it starts: an entry holds either that end or a length. */
static inline uint32
vso_entry_end(JEntry entry, uint32 start)
{
	return JBE_OFFLENFLD(entry) + (JBE_HAS_OFF(entry) ? 0 : start);
}

/* Where a container's child starts, counted from the children's data. */
static inline uint32
vso_child_offset(const char *container, uint32 index)
{
	uint32 offset = 0;

	for (; index > 0; index--)
	{
		JEntry entry = vso_word(container + sizeof(JEntry) * index);

		offset += JBE_OFFLENFLD(entry);
		if (JBE_HAS_OFF(entry))
			break;
	}
	return offset;
}

static inline VsoValue
vso_container_value(const char *container)
{
	uint32 header = vso_word(container);

	return (VsoValue){container, header & JB_CMASK,
					  (header & JB_FOBJECT) ? VSO_JSON_OBJECT : VSO_JSON_ARRAY};
}

static inline VsoValue
vso_entry_value(JEntry entry, const char *base, uint32 start, uint32 end)
{
	if (JBE_ISSTRING(entry))
		return (VsoValue){base + start, end - start, VSO_JSON_STRING};
	if (JBE_ISCONTAINER(entry))
		return vso_container_value(base + INTALIGN(start));
	return (VsoValue){base + INTALIGN(start), 0, (VsoKind) (((entry & JENTRY_TYPEMASK) >> 28) + 1)};
}

/* The value that a jsonb's bytes, less their varlena header, stand for. */
static inline VsoValue
vso_value_at(const char *root)
{
	if (vso_word(root) & JB_FSCALAR)
	{
		JEntry entry = vso_word(root + sizeof(uint32));

		return vso_entry_value(entry, root + 2 * sizeof(uint32), 0, JBE_OFFLENFLD(entry));
	}
	return vso_container_value(root);
}

static inline VsoValue
vso_value(const Jsonb *doc)
{
	return vso_value_at((const char *) &doc->root);
}

/* Wraps text, which is not copied. */
static inline VsoValue
vso_string(const char *data, size_t len)
{
	return (VsoValue){data, (uint32) len, VSO_JSON_STRING};
}

static inline VsoValue
vso_string_of(const char *cstring)
{
	return vso_string(cstring, strlen(cstring));
}

static inline bool
vso_present(VsoValue value)
{
	return value.kind != VSO_JSON_ABSENT;
}

static inline bool
vso_is_boolean(VsoValue value)
{
	return value.kind == VSO_JSON_TRUE || value.kind == VSO_JSON_FALSE;
}

static inline bool
vso_is_container(VsoValue value)
{
	return value.kind >= VSO_JSON_ARRAY;
}

/* Is it a string, and this one? */
static inline bool
vso_string_is(VsoValue value, const char *string)
{
	return value.kind == VSO_JSON_STRING && value.len == strlen(string) &&
		   memcmp(value.data, string, value.len) == 0;
}

/* Compares two strings as jsonb orders keys. */
static inline int
vso_key_compare(VsoValue a, VsoValue b)
{
	if (a.len != b.len)
		return a.len < b.len ? -1 : 1;
	return memcmp(a.data, b.data, a.len);
}

/*
 * for (VsoCursor c = vso_elements(array); vso_next_element(&c, &element);)
 *
 * Anything but an array has no elements.
 */
static inline VsoCursor
vso_elements(VsoValue array)
{
	const char *entries;

	if (array.kind != VSO_JSON_ARRAY)
		return (VsoCursor){0};
	entries = array.data + sizeof(uint32);
	return (VsoCursor){entries, entries + sizeof(JEntry) * array.len, 0, 0, array.len};
}

static inline bool
vso_next_element(VsoCursor *cursor, VsoValue *element)
{
	uint32 start = cursor->offset;
	JEntry entry;

	if (cursor->entry == cursor->base)
		return false;
	entry = vso_word(cursor->entry);
	cursor->entry += sizeof(JEntry);
	cursor->offset = vso_entry_end(entry, start);
	*element = vso_entry_value(entry, cursor->base, start, cursor->offset);
	return true;
}

/*
 * for (VsoCursor c = vso_members(object); vso_next_member(&c, &key, &value);)
 *
 * Anything but an object has no members.
 */
static inline VsoCursor
vso_members(VsoValue object)
{
	const char *entries;

	if (object.kind != VSO_JSON_OBJECT)
		return (VsoCursor){0};
	entries = object.data + sizeof(uint32) + sizeof(JEntry) * object.len;
	return (VsoCursor){entries, entries + sizeof(JEntry) * object.len,
					   vso_child_offset(object.data, object.len), 0, object.len};
}

static inline bool
vso_next_member(VsoCursor *cursor, VsoValue *key, VsoValue *value)
{
	uint32 start = cursor->key_offset;

	if (cursor->entry == cursor->base)
		return false;
	cursor->key_offset =
		vso_entry_end(vso_word(cursor->entry - sizeof(JEntry) * cursor->count), start);
	*key = vso_string(cursor->base + start, cursor->key_offset - start);
	return vso_next_element(cursor, value);
}

/* Walks an array's items, with no names, or an object's properties. */
static inline VsoCursor
vso_children(VsoValue container)
{
	return container.kind == VSO_JSON_OBJECT ? vso_members(container) : vso_elements(container);
}

static inline bool
vso_next_child(VsoCursor *cursor, VsoValue container, VsoValue *name, VsoValue *child)
{
	*name = VSO_ABSENT;
	return container.kind == VSO_JSON_OBJECT ? vso_next_member(cursor, name, child)
											 : vso_next_element(cursor, child);
}

/* These give an absent value if there is no such child, or the parent is of another kind. */
extern VsoValue vso_member(VsoValue object, VsoValue key);
extern VsoValue vso_element(VsoValue array, uint32 index);

static inline VsoValue
vso_property(VsoValue object, const char *name)
{
	return vso_member(object, vso_string_of(name));
}

/* A string's length in code points. */
extern uint32 vso_string_length(VsoValue string);

/* "string", "number", "boolean", "null", "array" or "object". */
extern const char *vso_kind_name(VsoKind kind);

/* These allocate.  The value must be present, and for the first a string. */
extern char *vso_cstring(VsoValue string);
extern Jsonb *vso_value_jsonb(VsoValue value);

/* The server's form of a value, pointing at the same bytes; a container is jbvBinary. */
extern JsonbValue vso_value_unpack(VsoValue value);

#endif
