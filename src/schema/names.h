/*
 * names.h
 *	  A hash table of strings, built once and searched with strings that lie within a jsonb.
 *
 * A string of up to 16 bytes is known by its length and its first and last eight bytes, so a search
 * for one has no loop and no call.  A string of under eight is read together with the bytes before
 * it, which are then masked off.  Those bytes exist, because every string in a jsonb follows at
 * least a header and an entry.
 */
#ifndef VSO_NAMES_H
#define VSO_NAMES_H

#include "port/pg_bswap.h"

#include "json/value.h"

#define VSO_SHORT_NAME 16

typedef struct VsoName
{
	uint64 head;
	uint64 tail;
	uint32 len;
	uint8 unchecked; /* from here to "target", the fields are the owner's */
	bool required;
	bool patternless;
	const void *target;
	struct VsoName *next; /* in its bucket */
	const char *data;
} VsoName;

typedef struct VsoNames
{
	VsoName **buckets;
	int shift; /* from a hash to its bucket */
	int count;
	VsoName *entries;
} VsoNames;

extern VsoNames vso_names_create(int capacity);

/* Finds or adds.  Where two names share a bucket, the one that was added first is found sooner. */
extern VsoName *vso_names_add(VsoNames *names, VsoValue name);

extern const VsoName *vso_names_find_long(const VsoNames *names, VsoValue name);

static inline uint64
vso_eight_bytes(const char *at)
{
	uint64 bytes;

	memcpy(&bytes, at, sizeof(bytes));
	return bytes;
}

static inline uint64
vso_name_mix(uint64 a, uint64 b)
{
	return ((a >> 29 | a << 35) + b) * UINT64CONST(0x9E3779B97F4A7C15);
}

/* Gives a short name's first and last eight bytes, and its hash. */
static inline uint64
vso_name_ends(VsoValue name, uint64 *head, uint64 *tail)
{
	static const char masks[] = "\0\0\0\0\0\0\0\0\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";
	size_t taken = Min(name.len, 8);
	uint64 mask = vso_eight_bytes(masks + taken);

	*head = vso_eight_bytes(name.data + taken - 8) & mask;
	*tail = vso_eight_bytes(name.data + name.len - 8) & mask;
	return vso_name_mix(*head, pg_bswap64(*tail));
}

/* NULL if it is not there. */
static pg_attribute_always_inline const VsoName *
vso_names_find(const VsoNames *names, VsoValue name)
{
	const VsoName *entry;
	uint64 head;
	uint64 tail;

	if (unlikely(name.len > VSO_SHORT_NAME))
		return vso_names_find_long(names, name);
	entry = names->buckets[vso_name_ends(name, &head, &tail) >> names->shift];
	while (likely(entry != NULL) &&
		   unlikely(entry->head != head || entry->tail != tail || entry->len != name.len))
		entry = entry->next;
	return entry;
}

#endif
