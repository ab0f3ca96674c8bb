/*
 * table.h
 *	  Direct access to vso's own tables, for what is done once per document.
 *
 * These functions check no privilege, constraint or default, fire no trigger and take no predicate
 * lock.  They keep every index up to date.  A row is "values" and "nulls", in column order.
 */
#ifndef VSO_TABLE_H
#define VSO_TABLE_H

#include "access/htup.h"
#include "utils/relcache.h"

#define VSO_TABLE_MAX_KEYS 4

/* Declare it static: {.name = "key", .index = "key_pkey", .ncolumns = 9}. */
typedef struct VsoTable
{
	const char *name;  /* in schema vso_store */
	const char *index; /* the unique index to find and claim by; NULL if neither is done */
	int ncolumns;

	/* Private: what the names last stood for. */
	Oid relid;
	Oid index_relid;
	RegProcedure equals[VSO_TABLE_MAX_KEYS];
} VsoTable;

/*
 * Finds the row whose index columns equal "key", as last committed or as this transaction left it,
 * at any isolation level.  Waits for a transaction that is inserting, changing or deleting it.
 * Returns NULL, or a copy of the row into which "values" points; a long value may be toasted.
 */
extern HeapTuple vso_table_find(VsoTable *table, const Datum *key, Datum *values, bool *nulls);

/* Has it never had a row?  That is much quicker to learn than that it lacks one. */
extern bool vso_table_is_unused(VsoTable *table);

/* Returns the new row's place. */
extern ItemPointerData vso_table_insert(VsoTable *table, Datum *values, bool *nulls);

/*
 * Inserts the row unless the index has, or may be about to have, one with the same key.  Does not
 * wait, so the idiom is:
 *
 *		while (!vso_table_claim(...))
 *			if (vso_table_find(...))
 *				return <taken>;
 */
extern bool vso_table_claim(VsoTable *table, Datum *values, bool *nulls);

/*
 * Each takes a row that vso_table_find() returned, and waits for whoever has locked it.  If the row
 * has changed since it was found, they do nothing and return false: find it again.
 */
extern bool vso_table_lock(VsoTable *table, HeapTuple row);
extern bool vso_table_update(VsoTable *table, HeapTuple row, Datum *values, bool *nulls);
extern bool vso_table_delete(VsoTable *table, HeapTuple row);

/* Opens the table, locked for writing until the transaction ends.  Close it with NoLock. */
extern Relation vso_table_open(VsoTable *table);

#endif
