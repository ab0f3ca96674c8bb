/*
 * version_id.h
 *	  Naming one version of one row, whichever contract, index or partition led to it.
 */
#ifndef VSO_VERSION_ID_H
#define VSO_VERSION_ID_H

#include "rules/row.h"

/* Column numbers are those of "table". */
typedef struct VsoVersionId
{
	const VsoRowTable *table; /* the row's family */
	const VsoUniqueKey *key;  /* the first of its keys in which the row has no NULL */
	Datum values[INDEX_MAX_KEYS];

	AttrNumber column; /* InvalidAttrNumber if the resource has no version */
	Oid type;		   /* the column's base type */
	Datum version;
} VsoVersionId;

/* The row's version must not be NULL. */
extern void vso_version_id(const VsoRow *row, VsoVersionId *id);

static inline Form_pg_attribute
vso_version_column(const VsoVersionId *id, AttrNumber column)
{
	return TupleDescAttr(id->table->desc, column - 1);
}

/* Returns false if the version is not an integer. */
extern bool vso_version_number(const VsoVersionId *id, int64 *number);

/* Do both name rows of one table by the same columns, and versions by the same column? */
extern bool vso_version_same_kind(const VsoVersionId *a, const VsoVersionId *b);

/* Looks for the row as its table now stands. */
extern bool vso_version_find(const VsoVersionId *id, Snapshot snapshot, LOCKMODE mode,
							 VsoRowHit *hit);

/* Has this row of a partition, or of the table itself, the key?  The version? */
extern bool vso_version_key_matches(const VsoVersionId *id, const VsoRowHit *hit);
extern bool vso_version_matches(const VsoVersionId *id, const VsoRowHit *hit);

/* Stored forms, short enough for an index and the same under any settings. */
extern char *vso_version_row_text(const VsoVersionId *id);
extern char *vso_version_text(const VsoVersionId *id);

#endif
