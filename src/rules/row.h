/*
 * row.h
 *	  Finding and locking the row behind a resource.
 */
#ifndef VSO_ROW_H
#define VSO_ROW_H

#include "access/tupdesc.h"
#include "nodes/bitmapset.h"

#include "rules/row_index.h"
#include "rules/sandbox.h"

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
	const VsoSandbox *sandbox; /* its owner's privileges and policies apply; outlives the source */
	int nkeys;
	AttrNumber *key_columns;
	Bitmapset *read_columns;   /* the others that rules read */
	AttrNumber version_column; /* InvalidAttrNumber if there is none */
	bool advance;
	VsoRowLock lock;
} VsoRowSpec;

/* A spec with its index and access path worked out. */
typedef struct VsoRowSource VsoRowSource;

/* Where one version of a row lies. */
typedef struct VsoRowPlace
{
	Oid leaf;
	Oid file; /* changes when the table is rewritten, which makes "tid" meaningless */
	ItemPointerData tid;
} VsoRowPlace;

typedef struct VsoRow
{
	const VsoRowSource *source;
	TupleDesc desc; /* of the spec's relation, even if the row is in a partition */
	Datum *values;	/* one for each column, in the current memory context */
	bool *nulls;
	VsoRowPlace place;
	bool unseen;	  /* newer than the snapshot that the whole transaction works under */
	bool as_expected; /* set by the caller: the version is the expected one, or there is none */
} VsoRow;

/*
 * Raises, with a hint, unless the relation is a plain or partitioned table that has a unique index
 * within the key columns and on which the owner has the privileges that the spec needs.  The
 * result lives in the current memory context and copes with later changes to the table.
 */
extern VsoRowSource *vso_row_source_create(const VsoRowSpec *spec);

/* Raises for a virtual generated column, in whose place a row has only a NULL. */
extern void vso_row_require_stored(Oid relid, AttrNumber column);

/* The order in which rows are locked.  Keys have their columns' base types; none is NULL. */
extern int vso_row_compare(const VsoRowSource *a, const Datum *a_key, const VsoRowSource *b,
						   const Datum *b_key);

/*
 * The row, or NULL.  With "lock", takes the spec's lock until the transaction ends and returns the
 * latest version; call it outside any subtransaction of vso's.  Without, writes nothing and reads
 * under the active snapshot.
 */
extern VsoRow *vso_row_fetch(VsoRowSource *source, const Datum *key, bool lock);

/*
 * The spec as it is carried out: only an integer version is advanced, and a row that will be
 * advanced is locked for update in place of share, since two sharers could only deadlock.
 */
extern const VsoRowSpec *vso_row_spec(const VsoRowSource *source);

/* Opens the relation after checking it and the owner's privileges again.  Close it with NoLock. */
extern Relation vso_row_open(const VsoRowSource *source, LOCKMODE mode, const VsoUniqueKey **key);

/* Does row security stand between the owner and the relation? */
extern bool vso_row_is_secured(const VsoRowSource *source, Relation rel);

/*
 * Adds 1 to the version of the row that has these values in the key, by an UPDATE statement.  Call
 * it inside the sandbox.
 */
extern void vso_row_increment(const VsoRowSource *source, Relation rel, const VsoUniqueKey *key,
							  Datum *values);

#endif
