/*
 * table.c
 *	  Direct access to vso's own tables, for what is done once per document.
 *
 * Starting the executor costs several times as much as the heap and btree work that it would do
 * here.  Nor can SQL see, at every isolation level, the rows that a unique index sees, and under
 * SERIALIZABLE its predicate locks would make callers with different keys conflict.
 *
 * Rows are found with a dirty snapshot and claimed by speculative insertion, as INSERT ... ON
 * CONFLICT does it, so the loser of a race leaves nothing for logical decoding to replay.  A cached
 * OID is trusted only while its relation still bears the name, which is all it takes to follow
 * DROP EXTENSION and REINDEX CONCURRENTLY.  Locks are kept until the transaction ends.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/nbtree.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "catalog/pg_am.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/relation.h"
#include "base/store.h"
#include "base/table.h"

/* Opens the relation that "name" stands for now, trying *relid first. */
static Relation
open_by_name(const char *name, Oid *relid, LOCKMODE lock)
{
	for (;;)
	{
		Relation rel = OidIsValid(*relid) ? vso_relation_try(*relid, lock) : NULL;

		if (rel != NULL)
		{
			if (strcmp(RelationGetRelationName(rel), name) == 0)
				return rel;
			relation_close(rel, NoLock);
		}
		*relid = vso_store_relid(name);
	}
}

static Relation
open_table(VsoTable *table, LOCKMODE lock)
{
	Relation rel = open_by_name(table->name, &table->relid, lock);

	if (RelationGetNumberOfAttributes(rel) != table->ncolumns ||
		rel->rd_tableam != GetHeapamTableAmRoutine())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s.%s\" is not as this release of vso defines it", VSO_STORE_SCHEMA,
					   table->name),
				errhint("Run ALTER EXTENSION vso UPDATE. The table must use the heap access method "
						"and keep its columns."));
	return rel;
}

Relation
vso_table_open(VsoTable *table)
{
	PreventCommandIfReadOnly("a write by vso");
	return open_table(table, RowExclusiveLock);
}

static Relation
open_index(VsoTable *table, LOCKMODE lock)
{
	Relation index = open_by_name(table->index, &table->index_relid, lock);

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
	{
		Oid type = index->rd_opcintype[i];

		Assert(i < VSO_TABLE_MAX_KEYS);
		if (!RegProcedureIsValid(table->equals[i]))
			table->equals[i] = get_opcode(
				get_opfamily_member(index->rd_opfamily[i], type, type, BTEqualStrategyNumber));
	}
	return index;
}

/*
 * A copy of the first row with the key that "dirty" can see.  "passed" gets a hash of the places of
 * those that it cannot, or zero if there are none.
 */
static HeapTuple
scan_index(const VsoTable *table, Relation rel, Relation index, const Datum *key, Snapshot dirty,
		   uint64 *passed)
{
	int nkeys = IndexRelationGetNumberOfKeyAttributes(index);
	ScanKeyData keys[VSO_TABLE_MAX_KEYS];
	SysScanDesc scan;
	HeapTuple row = NULL;
	ItemPointer place;

	for (int i = 0; i < nkeys; i++)
		ScanKeyEntryInitialize(&keys[i], 0, index->rd_index->indkey.values[i],
							   BTEqualStrategyNumber, InvalidOid, index->rd_indcollation[i],
							   table->equals[i], key[i]);
	scan = systable_beginscan_ordered(rel, index, dirty, nkeys, keys);
	*passed = 0;
	while (row == NULL && (place = index_getnext_tid(scan->iscan, ForwardScanDirection)) != NULL)
	{
		if (index_fetch_heap(scan->iscan, scan->slot))
			row = ExecCopySlotHeapTuple(scan->slot);
		else
			*passed = hash_combine64(*passed, itemptr_encode(place));
	}
	systable_endscan_ordered(scan);
	return row;
}

/*
 * An update that commits between the reading of the index and that of the table hides the old row
 * without showing the new one.  So a row is absent only once two scans have met the same dead ones.
 */
static HeapTuple
find_dirty(const VsoTable *table, Relation rel, Relation index, const Datum *key, Snapshot dirty)
{
	uint64 passed = 0;
	uint64 before;
	HeapTuple row;

	do
	{
		before = passed;
		row = scan_index(table, rel, index, key, dirty, &passed);
	} while (row == NULL && passed != before);
	return row;
}

bool
vso_table_is_unused(VsoTable *table)
{
	Relation rel = open_table(table, AccessShareLock);
	Relation index = open_index(table, AccessShareLock);
	Buffer buffer = ReadBuffer(index, BTREE_METAPAGE);
	bool empty;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	empty = BTPageGetMeta(BufferGetPage(buffer))->btm_root == P_NONE;
	UnlockReleaseBuffer(buffer);
	relation_close(index, NoLock);
	table_close(rel, NoLock);
	return empty;
}

HeapTuple
vso_table_find(VsoTable *table, const Datum *key, Datum *values, bool *nulls)
{
	/* A write usually follows, and a lock costs least when it is held already. */
	LOCKMODE lock = RecoveryInProgress() ? AccessShareLock : RowExclusiveLock;
	Relation rel = open_table(table, lock);
	Relation index = open_index(table, lock);
	SnapshotData dirty;
	HeapTuple row;

	InitDirtySnapshot(dirty);
	while ((row = find_dirty(table, rel, index, key, &dirty)) != NULL)
	{
		TransactionId writer = TransactionIdIsValid(dirty.xmin) ? dirty.xmin : dirty.xmax;

		if (!TransactionIdIsValid(writer))
		{
			heap_deform_tuple(row, RelationGetDescr(rel), values, nulls);
			break;
		}
		if (dirty.speculativeToken != 0)
			SpeculativeInsertionWait(writer, dirty.speculativeToken);
		else
			XactLockTableWait(writer, rel, &row->t_self, XLTW_InsertIndexUnique);
		heap_freetuple(row);
		CHECK_FOR_INTERRUPTS();
	}
	relation_close(index, NoLock);
	table_close(rel, NoLock);
	return row;
}

/* Is it a btree of whole columns, as all of vso's own indexes are? */
static bool
is_plain(Relation index)
{
	return index->rd_rel->relam == BTREE_AM_OID &&
		   heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs, NULL) &&
		   heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
}

static bool
has_same_columns(Relation a, Relation b)
{
	return a->rd_index->indnatts == b->rd_index->indnatts &&
		   memcmp(a->rd_index->indkey.values, b->rd_index->indkey.values,
				  a->rd_index->indnatts * sizeof(int16)) == 0;
}

/* Enters a row in the indexes that are not plain, which only an administrator can have added. */
static void
index_row_by_executor(Relation rel, HeapTuple row)
{
	CatalogIndexState indexes = CatalogOpenIndexes(rel);
	EState *estate = CreateExecutorState();
	ExprContext *context = GetPerTupleExprContext(estate);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(rel), &TTSOpsHeapTuple);

	context->ecxt_scantuple = ExecStoreHeapTuple(row, slot, false);
	for (int i = 0; i < indexes->ri_NumIndices; i++)
	{
		Relation index = indexes->ri_IndexRelationDescs[i];
		IndexInfo *info = indexes->ri_IndexRelationInfo[i];
		Datum values[INDEX_MAX_KEYS];
		bool nulls[INDEX_MAX_KEYS];

		if (is_plain(index) || !info->ii_ReadyForInserts ||
			!ExecQual(ExecPrepareQual(info->ii_Predicate, estate), context))
			continue;
		FormIndexDatum(info, slot, estate, values, nulls);
		(void) index_insert(index, values, nulls, &row->t_self, rel,
							info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, info);
	}
	ExecDropSingleTupleTableSlot(slot);
	FreeExecutorState(estate);
	CatalogCloseIndexes(indexes);
}

/* Returns false if the key may be taken in "arbiter", or in a copy of it that is being built. */
static bool
index_row_plainly(Relation rel, Relation index, HeapTuple row, Datum *values, bool *nulls,
				  Relation arbiter)
{
	Datum key[INDEX_MAX_KEYS];
	bool key_nulls[INDEX_MAX_KEYS];
	IndexUniqueCheck check = UNIQUE_CHECK_NO;

	for (int i = 0; i < index->rd_index->indnatts; i++)
	{
		key[i] = values[index->rd_index->indkey.values[i] - 1];
		key_nulls[i] = nulls[index->rd_index->indkey.values[i] - 1];
	}
	if (index->rd_index->indisunique)
		check =
			arbiter && has_same_columns(index, arbiter) ? UNIQUE_CHECK_PARTIAL : UNIQUE_CHECK_YES;

	/* A btree has no use for an IndexInfo. */
	return index_insert(index, key, key_nulls, &row->t_self, rel, check, false, NULL) ||
		   check != UNIQUE_CHECK_PARTIAL;
}

/* Enters a row in every index.  Stops and returns false if its key may be taken in "arbiter". */
static bool
index_row(Relation rel, HeapTuple row, Datum *values, bool *nulls, Relation arbiter)
{
	List *indexes = RelationGetIndexList(rel);
	bool all_plain = true;
	bool unique = true;

	for (int i = 0; unique && i < list_length(indexes); i++)
	{
		Relation index = vso_relation_open(list_nth_oid(indexes, i), RowExclusiveLock);

		if (index->rd_index->indisexclusion)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("vso cannot enforce exclusion constraint \"%s\" on its own table",
						   RelationGetRelationName(index)),
					errhint("Drop the constraint."));
		if (!is_plain(index))
			all_plain = false;
		else if (index->rd_index->indisready)
			unique = index_row_plainly(rel, index, row, values, nulls, arbiter);
		index_close(index, NoLock);
	}
	list_free(indexes);

	if (unique && !all_plain)
		index_row_by_executor(rel, row);
	return unique;
}

ItemPointerData
vso_table_insert(VsoTable *table, Datum *values, bool *nulls)
{
	Relation rel = vso_table_open(table);
	HeapTuple row = heap_form_tuple(RelationGetDescr(rel), values, nulls);
	ItemPointerData place;

	simple_heap_insert(rel, row);
	(void) index_row(rel, row, values, nulls, NULL);
	place = row->t_self;
	heap_freetuple(row);
	table_close(rel, NoLock);
	return place;
}

bool
vso_table_claim(VsoTable *table, Datum *values, bool *nulls)
{
	Relation rel = vso_table_open(table);
	Relation arbiter = open_index(table, RowExclusiveLock);
	HeapTuple row = heap_form_tuple(RelationGetDescr(rel), values, nulls);
	TransactionId xid = GetCurrentTransactionId();
	uint32 token;
	bool claimed;

	CHECK_FOR_INTERRUPTS();
	token = SpeculativeInsertionLockAcquire(xid);
	HeapTupleHeaderSetSpeculativeToken(row->t_data, token);
	heap_insert(rel, row, GetCurrentCommandId(true), HEAP_INSERT_SPECULATIVE, NULL);
	claimed = index_row(rel, row, values, nulls, arbiter);
	if (claimed)
		heap_finish_speculative(rel, &row->t_self);
	else
		heap_abort_speculative(rel, &row->t_self);
	SpeculativeInsertionLockRelease(xid);

	heap_freetuple(row);
	relation_close(arbiter, NoLock);
	table_close(rel, NoLock);
	return claimed;
}

bool
vso_table_lock(VsoTable *table, HeapTuple row)
{
	Relation rel = vso_table_open(table);
	HeapTupleData locked = {.t_self = row->t_self};
	TM_FailureData failure;
	TM_Result result;
	Buffer buffer;

	/* The current command may be the one that wrote the row. */
	CommandCounterIncrement();
	result = heap_lock_tuple(rel, &locked, GetCurrentCommandId(true), LockTupleExclusive,
							 LockWaitBlock, false, &buffer, &failure);
	ReleaseBuffer(buffer);
	table_close(rel, NoLock);
	return result == TM_Ok;
}

bool
vso_table_update(VsoTable *table, HeapTuple row, Datum *values, bool *nulls)
{
	Relation rel;
	HeapTuple changed;

	if (!vso_table_lock(table, row))
		return false;

	rel = vso_table_open(table);
	changed = heap_form_tuple(RelationGetDescr(rel), values, nulls);
	vso_heap_update(rel, &row->t_self, changed);
	if (!HeapTupleIsHeapOnly(changed))
		(void) index_row(rel, changed, values, nulls, NULL);
	heap_freetuple(changed);
	table_close(rel, NoLock);
	return true;
}

bool
vso_table_delete(VsoTable *table, HeapTuple row)
{
	Relation rel;

	if (!vso_table_lock(table, row))
		return false;

	rel = vso_table_open(table);
	simple_heap_delete(rel, &row->t_self);
	table_close(rel, NoLock);
	return true;
}
