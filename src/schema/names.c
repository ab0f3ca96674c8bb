/*
 * names.c
 *	  Building a table of names.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "schema/names.h"

VsoNames
vso_names_create(int capacity)
{
	uint32 size = pg_nextpower2_32(2 * capacity + 1);

	return (VsoNames){palloc_extended(sizeof(VsoName) * size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO),
					  size - 1};
}

VsoName *
vso_names_add(VsoNames names, VsoValue name)
{
	uint64 head;
	uint64 tail;
	VsoName *slot = vso_names_probe(names, name, &head, &tail);

	CHECK_FOR_INTERRUPTS();
	if (slot->data == NULL)
		*slot = (VsoName){head, tail, name.data, NULL, name.len};
	return slot;
}
