/*
 * keep.c
 *	  Writing a row that outlives its transaction's rollback.
 *
 * PostgreSQL has no autonomous transactions.  So the row is inserted and indexed as usual, and then
 * frozen in place, as VACUUM would freeze it much later: nothing asks any more whether its
 * transaction committed.  Until then it is an ordinary row, so an error or a crash between the
 * steps cannot leave a visible row that an index lacks.
 *
 * This is not what freezing was made for, and two things follow.  Logical decoding goes by the
 * transaction, and omits the row after a rollback.  And CREATE INDEX or REINDEX CONCURRENTLY counts
 * on its snapshot to hide the rows that writers are indexing themselves; it would see a frozen one
 * and index it a second time.  Meanwhile, therefore, rows go to a table that has no index.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/generic_xlog.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xlog.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "base/relation.h"
#include "audit/keep.h"

/* A build that is not yet this far will wait for our lock on the table before it looks for rows. */
static bool
is_being_indexed(VsoTable *table)
{
	Relation rel = vso_table_open(table);
	List *indexes = RelationGetIndexList(rel);
	bool building = false;

	for (int i = 0; i < list_length(indexes); i++)
	{
		Relation index = vso_relation_open(list_nth_oid(indexes, i), RowExclusiveLock);

		building |= index->rd_index->indisready && !index->rd_index->indisvalid;
		index_close(index, NoLock);
	}
	list_free(indexes);
	table_close(rel, NoLock);
	return building;
}

static void
freeze_row(VsoTable *table, ItemPointer place)
{
	Relation rel = vso_table_open(table);
	Buffer buffer = ReadBuffer(rel, ItemPointerGetBlockNumber(place));
	GenericXLogState *change = GenericXLogStart(rel);
	HeapTupleHeader row;
	Page page;

	/* The check of a generic record does not know to overlook a heap page's hint bits. */
	int flags = wal_consistency_checking[RM_GENERIC_ID] ? GENERIC_XLOG_FULL_IMAGE : 0;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	page = GenericXLogRegisterBuffer(change, buffer, flags);
	row =
		(HeapTupleHeader) PageGetItem(page, PageGetItemId(page, ItemPointerGetOffsetNumber(place)));
	if (row->t_infomask & HEAP_HASEXTERNAL)
		elog(ERROR, "a row of \"%s\" was toasted", table->name);
	row->t_infomask |= HEAP_XMIN_FROZEN;
	(void) GenericXLogFinish(change);
	UnlockReleaseBuffer(buffer);
	table_close(rel, NoLock);
}

void
vso_keep_row(VsoTable *table, VsoTable *unindexed, Datum *values, bool *nulls)
{
	VsoTable *target = is_being_indexed(table) ? unindexed : table;
	ItemPointerData place = vso_table_insert(target, values, nulls);

	freeze_row(target, &place);
}
