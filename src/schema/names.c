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

/* The word at this offset, or the last word of a name that ends sooner. */
static inline uint64
word_at(const char *data, size_t len, size_t offset)
{
	return vso_eight_bytes(data + Min(offset, len - 8));
}

static inline uint64
long_name_ends(VsoValue name, uint64 *head, uint64 *tail)
{
	uint64 hash = vso_name_ends(name, head, tail);

	hash += 3 * vso_name_mix(word_at(name.data, name.len, 8), word_at(name.data, name.len, 16));
	hash += 5 * vso_name_mix(word_at(name.data, name.len, 24), word_at(name.data, name.len, 32));
	for (size_t i = 40; unlikely(i + 8 < name.len); i += 8)
		hash = vso_name_mix(hash, vso_eight_bytes(name.data + i));
	return hash;
}

/* Compares all but the ends of two names; up to 48 bytes, with no branch on their length. */
static inline bool
same_middle(const char *a, const char *b, size_t len)
{
	uint64 difference =
		(word_at(a, len, 8) ^ word_at(b, len, 8)) | (word_at(a, len, 16) ^ word_at(b, len, 16)) |
		(word_at(a, len, 24) ^ word_at(b, len, 24)) | (word_at(a, len, 32) ^ word_at(b, len, 32));

	for (size_t i = 40; unlikely(i + 8 < len); i += 8)
		difference |= vso_eight_bytes(a + i) ^ vso_eight_bytes(b + i);
	return difference == 0;
}

const VsoName *
vso_names_find_long(const VsoNames *names, VsoValue name)
{
	uint64 head;
	uint64 tail;
	const VsoName *entry = names->buckets[long_name_ends(name, &head, &tail) >> names->shift];

	while (entry != NULL && (entry->head != head || entry->tail != tail || entry->len != name.len ||
							 !same_middle(entry->data, name.data, name.len)))
		entry = entry->next;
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
