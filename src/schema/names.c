/*
 * names.c
 *	  Building a table of names, and searching it for long ones.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "schema/names.h"

/* A second look costs a mispredicted branch, so a table that is small anyway is kept sparse. */
#define SMALL_TABLE 256
#define SPARSE_BUCKETS 6

VsoNames
vso_names_create(int capacity)
{
	int bits = pg_ceil_log2_32(Max(2, capacity * (capacity <= SMALL_TABLE ? SPARSE_BUCKETS : 2)));

	return (VsoNames){palloc0(sizeof(VsoName *) << bits), 64 - bits, 0,
					  palloc(sizeof(VsoName) * capacity)};
}

static inline uint64
long_name_ends(VsoValue name, uint64 *head, uint64 *tail)
{
	uint64 hash = vso_name_ends(name, head, tail);

	hash = vso_name_mix(hash, vso_eight_bytes(name.data + 8));
	for (size_t i = 16; i + 8 < name.len; i += 8)
		hash = vso_name_mix(hash, vso_eight_bytes(name.data + i));
	return hash;
}

const VsoName *
vso_names_find_long(const VsoNames *names, VsoValue name)
{
	uint64 head;
	uint64 tail;
	const VsoName *entry = names->buckets[long_name_ends(name, &head, &tail) >> names->shift];

	for (; entry != NULL; entry = entry->next)
	{
		if (entry->head == head && entry->tail == tail && entry->len == name.len &&
			vso_eight_bytes(entry->data + 8) == vso_eight_bytes(name.data + 8) &&
			(name.len <= 24 || memcmp(entry->data, name.data, name.len) == 0))
			break;
	}
	return entry;
}

VsoName *
vso_names_add(VsoNames *names, VsoValue name)
{
	VsoName entry = {.len = name.len, .data = name.data};
	uint64 hash = name.len > VSO_SHORT_NAME ? long_name_ends(name, &entry.head, &entry.tail)
											: vso_name_ends(name, &entry.head, &entry.tail);
	VsoName **link = &names->buckets[hash >> names->shift];

	CHECK_FOR_INTERRUPTS();
	while (*link != NULL && vso_key_compare(vso_string((*link)->data, (*link)->len), name) != 0)
		link = &(*link)->next;
	if (*link == NULL)
	{
		*link = &names->entries[names->count++];
		**link = entry;
	}
	return *link;
}
