/*
 * equal.c
 *	  Equality and hashing of JSON values by value.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "json/equal.h"
#include "json/number.h"

/* Up to this many elements, comparing every pair is quicker than hashing. */
#define FEW_ELEMENTS 16

/* A hash table of up to this many slots lives on the stack. */
#define STACK_SLOTS 512

/* An object is read as the array of its keys and then its values, which equal objects share. */
static inline VsoCursor
children(VsoValue container)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (container.kind == VSO_JSON_OBJECT)
		container = (VsoValue){container.data, 2 * container.len, VSO_JSON_ARRAY};
	return vso_elements(container);
}

bool
vso_equal(VsoValue a, VsoValue b)
{
	VsoCursor left;
	VsoCursor right;

	if (a.kind != b.kind || a.len != b.len)
		return false;
	if (a.kind == VSO_JSON_STRING)
		return memcmp(a.data, b.data, a.len) == 0;
	if (a.kind == VSO_JSON_NUMBER)
		return vso_number_compare(vso_number(a), vso_number(b)) == 0;
	if (a.kind < VSO_JSON_ARRAY)
		return true;

	left = children(a);
	right = children(b);
	while (vso_next_element(&left, &a) && vso_next_element(&right, &b))
	{
		if (!vso_equal(a, b))
			return false;
	}
	return true;
}

static uint64
hash_value(VsoValue value, uint64 seed)
{
	seed = (seed ^ (seed >> 29)) * UINT64CONST(0x9E3779B97F4A7C15) + value.len * 8 + value.kind;
	if (value.kind == VSO_JSON_STRING)
		return hash_bytes_extended((const unsigned char *) value.data, value.len, seed);
	if (value.kind == VSO_JSON_NUMBER)
	{
		VsoNumber number = vso_number(value);

		if (number.sign != 0)
			seed = hash_bytes_extended((const unsigned char *) number.digits,
									   sizeof(int16) * number.ndigits,
									   seed + 4 * number.weight + number.sign);
	}
	else if (value.kind >= VSO_JSON_ARRAY)
	{
		VsoValue child;

		for (VsoCursor c = children(value); vso_next_element(&c, &child);)
			seed = hash_value(child, seed);
	}
	return seed;
}

uint64
vso_hash(VsoValue value)
{
	return hash_value(value, 1);
}

static bool
find_duplicate_by_pairs(VsoValue array, uint32 *first, uint32 *second)
{
	VsoValue seen[FEW_ELEMENTS];
	VsoValue element;
	uint32 n = 0;

	for (VsoCursor c = vso_elements(array); vso_next_element(&c, &element); seen[n++] = element)
	{
		for (uint32 i = 0; i < n; i++)
		{
			if (seen[i].len == element.len && vso_equal(seen[i], element))
			{
				*first = i;
				*second = n;
				return true;
			}
		}
	}
	return false;
}

bool
vso_find_duplicate(VsoValue array, uint32 *first, uint32 *second)
{
	struct Slot
	{
		uint32 hash;
		uint32 position; /* the element's index plus one; zero in an empty slot */
	} on_stack[STACK_SLOTS], *slots;
	VsoValue element;
	uint32 size;
	uint32 n = 0;
	bool found = false;

	if (array.len <= FEW_ELEMENTS)
		return find_duplicate_by_pairs(array, first, second);

	size = pg_nextpower2_32(array.len + array.len / 2);
	slots = size <= STACK_SLOTS
				? on_stack
				: MemoryContextAllocHuge(CurrentMemoryContext, sizeof(*slots) * size);
	memset(slots, 0, sizeof(*slots) * size);
	for (VsoCursor c = vso_elements(array); !found && vso_next_element(&c, &element); n++)
	{
		uint64 hash = vso_hash(element);
		uint32 at = (uint32) (hash >> 32) & (size - 1);

		CHECK_FOR_INTERRUPTS();
		for (; !found && slots[at].position != 0; at = (at + 1) & (size - 1))
		{
			*first = slots[at].position - 1;
			*second = n;
			found =
				slots[at].hash == (uint32) hash && vso_equal(vso_element(array, *first), element);
		}
		slots[at] = (struct Slot){(uint32) hash, n + 1};
	}
	if (slots != on_stack)
		pfree(slots);
	return found;
}
