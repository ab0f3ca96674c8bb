/*
 * row.h
 *	  Finding and locking the row behind a resource.
 */
#ifndef VSO_ROW_H
#define VSO_ROW_H

#include "access/htup.h"
#include "access/tupdesc.h"

typedef enum VsoRowLock
{
	VSO_LOCK_NONE,
	VSO_LOCK_SHARE,
	VSO_LOCK_UPDATE
} VsoRowLock;

/* Where a resource's row comes from.  Column numbers are those of "relid". */
typedef struct VsoRowSpec
{
	const char *name; /* the resource's */
	Oid relid;
	Oid owner; /* whose privileges and row security apply */
	int nkeys;
	AttrNumber *key_columns;
	AttrNumber version_column; /* InvalidAttrNumber if there is none */
	bool advance;
	VsoRowLock lock;
} VsoRowSpec;

/* A spec with its index and access path worked out. */
typedef struct VsoRowSource VsoRowSource;

typedef struct VsoRow
{
	const VsoRowSource *source;
	TupleDesc desc; /* of the spec's relation, even if the row is in a partition */
	Datum *values;	/* one for each column, in the current memory context */
	bool *nulls;
	bool as_expected; /* set by the caller: the version is the expected one, or there is none */
} VsoRow;

/*
 * Raises, with a hint, unless the relation is a plain or partitioned table that has a unique index
 * within the key columns and on which the owner has the privileges that the spec needs.  The
 * result lives in the current memory context and copes with later changes to the table.
 */
extern VsoRowSource *vso_row_source_create(const VsoRowSpec *spec);

/* The order in which rows are locked.  Keys have their columns' types, and none is NULL. */
extern int vso_row_compare(const VsoRowSource *a, const Datum *a_key, const VsoRowSource *b,
						   const Datum *b_key);

/*
 * The row, or NULL.  With "lock", takes the spec's lock until the transaction ends and returns the
 * latest version; call it outside any subtransaction of vso's.  Without, writes nothing and reads
 * under the active snapshot.
 */
extern VsoRow *vso_row_fetch(VsoRowSource *source, const Datum *key, bool lock);

#endif
