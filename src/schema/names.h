/*
 * names.h
 *	  A hash table of strings, built once and searched with strings that lie within a jsonb.
 *
 * A string is summed up by its length and its first and last eight bytes, which for most names is
 * the whole of it, so a search seldom loops or calls anything.  A shorter string is read together
 * with the bytes before it, which are then masked off.  Those bytes exist, because every string in
 * a jsonb follows at least a header and an entry.
 */
#ifndef VSO_NAMES_H
#define VSO_NAMES_H

#include "json/value.h"

typedef struct VsoName
{
	uint64 head;
	uint64 tail;
	const char *data; /* NULL in an empty slot */
	const void *target;
	uint32 len;
	bool required;
} VsoName;

typedef struct VsoNames
{
	VsoName *slots;
	uint32 mask;
} VsoNames;

extern VsoNames vso_names_create(int capacity);

/* Finds or adds; a new entry has no target. */
extern VsoName *vso_names_add(VsoNames names, VsoValue name);

static inline uint64
vso_eight_bytes(const char *at)
{
	uint64 bytes;

	memcpy(&bytes, at, sizeof(bytes));
	return bytes;
}

/* The slot that holds the name, or else the empty one where it belongs. */
static pg_attribute_always_inline VsoName *
vso_names_probe(VsoNames names, VsoValue name, uint64 *head, uint64 *tail)
{
	static const char masks[] = "\0\0\0\0\0\0\0\0\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";
	const uint64 mixer = UINT64CONST(0x9E3779B97F4A7C15);
	size_t taken = Min(name.len, 8);
	uint64 mask = vso_eight_bytes(masks + taken);
	uint64 hash;

	*head = vso_eight_bytes(name.data + taken - 8) & mask;
	*tail = vso_eight_bytes(name.data + name.len - 8) & mask;
	hash = (*head >> 29) + (*head << 35) + *tail + name.len;
	for (size_t i = 8; unlikely(i + 8 < name.len); i += 8)
		hash = (hash ^ (hash >> 32)) * mixer + vso_eight_bytes(name.data + i);

	for (uint32 at = ((hash ^ (hash >> 32)) * mixer) >> 40;; at++)
	{
		VsoName *slot = &names.slots[at & names.mask];

		if (likely(slot->head == *head && slot->tail == *tail && slot->len == name.len))
		{
			size_t i = 8;

			while (unlikely(i + 8 < name.len) &&
				   vso_eight_bytes(slot->data + i) == vso_eight_bytes(name.data + i))
				i += 8;
			if (likely(i + 8 >= name.len))
				return slot;
		}
		if (slot->data == NULL)
			return slot;
	}
}

/* A name that is not there gives an empty slot, whose fields are all zero. */
static pg_attribute_always_inline const VsoName *
vso_names_find(VsoNames names, VsoValue name)
{
	uint64 head;
	uint64 tail;

	return vso_names_probe(names, name, &head, &tail);
}

#endif
