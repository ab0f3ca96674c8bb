/*
 * row_index.h
 *	  Reaching one row of a user's table through a unique index, without the executor.
 *
 * Nothing here checks a privilege or a policy, or runs code that a user wrote.
 */
#ifndef VSO_ROW_INDEX_H
#define VSO_ROW_INDEX_H

#include "access/genam.h"
#include "executor/tuptable.h"
#include "nodes/lockoptions.h"
#include "nodes/pg_list.h"
#include "storage/lockdefs.h"
#include "utils/snapshot.h"

/* Columns whose values, unless one is NULL, belong to at most one row at any moment. */
typedef struct VsoUniqueKey
{
	Oid index;
	bool primary;
	int ncolumns;
	ScanKeyData columns[FLEXIBLE_ARRAY_MEMBER]; /* in the index's order; sk_attno is the table's */
} VsoUniqueKey;

/* What is cached about a table.  It stays readable until the transaction ends. */
typedef struct VsoRowTable
{
	Oid relid;
	TupleDesc desc;
	bool has_heirs;			  /* by inheritance; its indexes say nothing about their rows */
	bool indexes_expressions; /* some index has an expression or a predicate */

	/* Of VsoUniqueKey: the primary key first, then in an order that a restore does not change. */
	List *keys;

	/* The topmost table with a key of which this is a partition, or else this one. */
	Oid family;

	/* Private */
	List *maps;
} VsoRowTable;

/* A row that was found, pinned until vso_row_release(). */
typedef struct VsoRowHit
{
	Relation leaf;		   /* the table itself, or the partition that has the row */
	const AttrNumber *map; /* from the table's column numbers, less one, to the leaf's; or NULL */
	TupleTableSlot *slot;

	/* Private */
	Relation index;
	SysScanDesc scan;
} VsoRowHit;

extern VsoRowTable *vso_row_table(Relation rel);

/* The number in a partition of each of an ancestor's columns, or NULL if the two are one table. */
extern const AttrNumber *vso_row_map(const VsoRowTable *ancestor, VsoRowTable *partition);

static inline AttrNumber
vso_row_mapped(const AttrNumber *map, AttrNumber column)
{
	return map == NULL ? column : map[column - 1];
}

/*
 * Looks for the row that has "values", in the key's order, in one of the table's keys.  Partitions
 * and indexes are locked in "mode" until the transaction ends.
 */
extern bool vso_row_find(Relation rel, const VsoUniqueKey *key, const Datum *values,
						 Snapshot snapshot, LOCKMODE mode, VsoRowHit *hit);
extern void vso_row_release(VsoRowHit *hit);

/* Returns false if, perhaps after a wait, the row has been changed or deleted: find it again. */
extern bool vso_row_lock(VsoRowHit *hit, LockTupleMode mode);

/* Waits, and returns true, if another transaction is changing the row or has locked it to. */
extern bool vso_row_await(VsoRowHit *hit);

/* Makes all that has committed, and all that this transaction has done, the active snapshot. */
extern Snapshot vso_row_push_latest(void);

#endif
