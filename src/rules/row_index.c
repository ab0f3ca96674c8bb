/*
 * row_index.c
 *	  Reaching one row of a user's table through a unique index, without the executor.
 *
 * A unique index of a partitioned table holds the partition key of every level, so the values that
 * probe the index also lead to the one partition that can have the row.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/multixact.h"
#include "access/relscan.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "base/relation.h"
#include "rules/row_index.h"

typedef struct ColumnMap
{
	Oid ancestor;
	int ncolumns;
	AttrNumber columns[FLEXIBLE_ARRAY_MEMBER];
} ColumnMap;

/* Does the index's column hold apart just the values that "=" on the table's column does? */
static bool
has_column_equality(Relation index, int i, Form_pg_attribute column, Oid equals)
{
	Oid type = index->rd_opcintype[i];
	Oid collation = index->rd_indcollation[i];

	if (get_opfamily_member(index->rd_opfamily[i], type, type, BTEqualStrategyNumber) != equals)
		return false;
	return collation == column->attcollation || get_collation_isdeterministic(column->attcollation);
}

/* NULL unless the index, which is of whole columns and all rows, is unique at every moment. */
static VsoUniqueKey *
key_of_index(Relation rel, Relation index)
{
	Form_pg_index form = index->rd_index;
	Bitmapset *seen = NULL;
	VsoUniqueKey *key;

	if (!form->indisunique || !form->indimmediate || !form->indisvalid ||
		index->rd_rel->relam != BTREE_AM_OID)
		return NULL;

	key = palloc(offsetof(VsoUniqueKey, columns) + form->indnkeyatts * sizeof(ScanKeyData));
	key->index = RelationGetRelid(index);
	key->primary = form->indisprimary;
	key->ncolumns = form->indnkeyatts;
	for (int i = 0; i < key->ncolumns; i++)
	{
		AttrNumber number = index->rd_index->indkey.values[i];
		Form_pg_attribute column;
		Oid equals;

		if (bms_is_member(number, seen))
			return NULL;
		seen = bms_add_member(seen, number);

		column = TupleDescAttr(RelationGetDescr(rel), number - 1);
		equals = lookup_type_cache(getBaseType(column->atttypid), TYPECACHE_EQ_OPR)->eq_opr;
		if (!has_column_equality(index, i, column, equals))
			return NULL;
		ScanKeyEntryInitialize(&key->columns[i], 0, number, BTEqualStrategyNumber, InvalidOid,
							   index->rd_indcollation[i], get_opcode(equals), (Datum) 0);
	}
	return key;
}

/* Columns keep their order through a dump and restore, which OIDs and names need not. */
static int
compare_keys(const ListCell *a_cell, const ListCell *b_cell)
{
	const VsoUniqueKey *a = lfirst(a_cell);
	const VsoUniqueKey *b = lfirst(b_cell);

	if (a->primary != b->primary)
		return a->primary ? -1 : 1;
	if (a->ncolumns != b->ncolumns)
		return a->ncolumns - b->ncolumns;
	for (int i = 0; i < a->ncolumns; i++)
	{
		if (a->columns[i].sk_attno != b->columns[i].sk_attno)
			return a->columns[i].sk_attno - b->columns[i].sk_attno;
	}
	return 0;
}

static void
load_indexes(VsoRowTable *table, Relation rel)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(rel))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		VsoUniqueKey *key;

		if (!heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs, NULL) ||
			!heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL))
			table->indexes_expressions = true;
		else if ((key = key_of_index(rel, index)) != NULL)
			table->keys = lappend(table->keys, key);
		index_close(index, AccessShareLock);
	}
	list_sort(table->keys, compare_keys);
}

static Oid
find_family(Relation rel)
{
	Relation parent;
	VsoRowTable *table;

	if (!rel->rd_rel->relispartition)
		return RelationGetRelid(rel);

	parent = table_open(get_partition_parent(RelationGetRelid(rel), true), AccessShareLock);
	table = vso_row_table(parent);
	table_close(parent, NoLock);
	return table->keys != NIL ? table->family : RelationGetRelid(rel);
}

static void *
load_table(Relation rel)
{
	VsoRowTable *table = palloc0(sizeof(VsoRowTable));

	table->relid = RelationGetRelid(rel);
	table->desc = CreateTupleDescCopy(RelationGetDescr(rel));
	table->has_heirs = rel->rd_rel->relkind == RELKIND_RELATION &&
					   find_inheritance_children(table->relid, NoLock) != NIL;
	table->family = find_family(rel);
	load_indexes(table, rel);
	return table;
}

VsoRowTable *
vso_row_table(Relation rel)
{
	static VsoRelationCache tables = {load_table};

	return vso_relation_facts(&tables, rel);
}

const AttrNumber *
vso_row_map(const VsoRowTable *ancestor, VsoRowTable *partition)
{
	MemoryContext caller_context;
	ColumnMap *map;
	ListCell *cell;

	if (ancestor->relid == partition->relid)
		return NULL;

	/* A change to an ancestor's columns changes the partition's too, and so drops its maps. */
	foreach (cell, partition->maps)
	{
		map = lfirst(cell);
		if (map->ancestor == ancestor->relid && map->ncolumns == ancestor->desc->natts)
			return map->columns;
	}

	caller_context = MemoryContextSwitchTo(GetMemoryChunkContext(partition));
	map = palloc(offsetof(ColumnMap, columns) + ancestor->desc->natts * sizeof(AttrNumber));
	map->ancestor = ancestor->relid;
	map->ncolumns = ancestor->desc->natts;
	for (int i = 0; i < map->ncolumns; i++)
	{
		/* The ancestor's entry may be a stale one, from before a rename. */
		char *name = get_attname(ancestor->relid, i + 1, true);

		map->columns[i] = name != NULL ? get_attnum(partition->relid, name) : InvalidAttrNumber;
	}
	partition->maps = lappend(partition->maps, map);
	MemoryContextSwitchTo(caller_context);
	return map->columns;
}

/* The position of a column in a key, or -1.  "column" is a partition's if there is a map. */
static int
key_position(const VsoUniqueKey *key, const AttrNumber *map, AttrNumber column)
{
	for (int i = 0; i < key->ncolumns; i++)
	{
		if (vso_row_mapped(map, key->columns[i].sk_attno) == column)
			return i;
	}
	return -1;
}

/* The partition whose bounds hold the key, or InvalidOid.  The executor's routing would raise. */
static Oid
route(Relation parent, const VsoUniqueKey *key, const AttrNumber *map, const Datum *key_values)
{
	PartitionKey by = RelationGetPartitionKey(parent);
	PartitionDesc partitions = RelationGetPartitionDesc(parent, true);
	PartitionBoundInfo bounds = partitions->boundinfo;
	Datum values[PARTITION_MAX_KEYS];
	bool nulls[PARTITION_MAX_KEYS] = {0};
	bool equal = false;
	int bound;
	int found;

	if (partitions->nparts == 0)
		return InvalidOid;

	for (int i = 0; i < by->partnatts; i++)
	{
		int position = key_position(key, map, by->partattrs[i]);

		if (position < 0)
			elog(ERROR, "unique index %u lacks a partition key", key->index);
		values[i] = key_values[position];
	}

	if (by->strategy == PARTITION_STRATEGY_HASH)
	{
		uint64 hash = compute_partition_hash_value(by->partnatts, by->partsupfunc,
												   by->partcollation, values, nulls);

		found = bounds->indexes[hash % bounds->nindexes];
	}
	else if (by->strategy == PARTITION_STRATEGY_LIST)
	{
		bound =
			partition_list_bsearch(by->partsupfunc, by->partcollation, bounds, values[0], &equal);
		found = bound >= 0 && equal ? bounds->indexes[bound] : -1;
	}
	else
	{
		bound = partition_range_datum_bsearch(by->partsupfunc, by->partcollation, bounds,
											  by->partnatts, values, &equal);
		found = bounds->indexes[bound + 1];
	}

	if (found < 0)
		found = bounds->default_index;
	return found < 0 ? InvalidOid : partitions->oids[found];
}

/* A partition's own copy of its ancestor's key. */
static const VsoUniqueKey *
partition_key(const VsoRowTable *partition, const VsoUniqueKey *key, const AttrNumber *map)
{
	ListCell *cell;

	foreach (cell, partition->keys)
	{
		const VsoUniqueKey *own = lfirst(cell);
		bool same = own->ncolumns == key->ncolumns;

		for (int i = 0; same && i < key->ncolumns; i++)
			same = own->columns[i].sk_attno == map[key->columns[i].sk_attno - 1];
		if (same)
			return own;
	}
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("partition \"%s\" has no valid copy of index \"%s\"",
				   get_rel_name(partition->relid), get_rel_name(key->index)),
			errhint("REINDEX the partition."));
}

bool
vso_row_find(Relation rel, const VsoUniqueKey *key, const Datum *values, Snapshot snapshot,
			 LOCKMODE mode, VsoRowHit *hit)
{
	ScanKeyData columns[INDEX_MAX_KEYS];
	VsoRowTable *partition = NULL;

	*hit = (VsoRowHit){.leaf = rel};
	RelationIncrementReferenceCount(rel);
	while (hit->leaf->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
	{
		Oid child = route(hit->leaf, key, hit->map, values);

		table_close(hit->leaf, NoLock);
		if (!OidIsValid(child) || (hit->leaf = vso_relation_try(child, mode)) == NULL)
			return false;
		partition = vso_row_table(hit->leaf);
		hit->map = vso_row_map(vso_row_table(rel), partition);
	}
	if (partition != NULL)
		key = partition_key(partition, key, hit->map);

	for (int i = 0; i < key->ncolumns; i++)
	{
		columns[i] = key->columns[i];
		columns[i].sk_argument = values[i];

		/* What a comparison caches must not pile up in the cached key's memory. */
		columns[i].sk_func.fn_mcxt = CurrentMemoryContext;
	}
	hit->index = vso_relation_open(key->index, mode);
	hit->scan = systable_beginscan_ordered(hit->leaf, hit->index, snapshot, key->ncolumns, columns);
	hit->slot = hit->scan->slot;
	if (systable_getnext_ordered(hit->scan, ForwardScanDirection) != NULL)
		return true;

	vso_row_release(hit);
	return false;
}

void
vso_row_release(VsoRowHit *hit)
{
	systable_endscan_ordered(hit->scan);
	index_close(hit->index, NoLock);
	table_close(hit->leaf, NoLock);
}

/*
 * The executor would follow the row to its newest version, and raise if that is in another
 * partition.  Searching afresh also copes with a changed key, and with a row that took its place.
 */
bool
vso_row_lock(VsoRowHit *hit, LockTupleMode mode)
{
	ItemPointerData place = hit->slot->tts_tid;
	TM_FailureData failure;
	TM_Result result;

	result = table_tuple_lock(hit->leaf, &place, hit->scan->iscan->xs_snapshot, hit->slot,
							  GetCurrentCommandId(false), mode, LockWaitBlock,
							  TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS, &failure);
	if (result != TM_Ok && result != TM_Updated && result != TM_Deleted)
		elog(ERROR, "unexpected table_tuple_lock status: %u", result);
	return result == TM_Ok;
}

static bool
await_transaction(VsoRowHit *hit, TransactionId xid)
{
	if (TransactionIdIsCurrentTransactionId(xid) || !TransactionIdIsInProgress(xid))
		return false;
	XactLockTableWait(xid, hit->leaf, &hit->slot->tts_tid, XLTW_Lock);
	return true;
}

bool
vso_row_await(VsoRowHit *hit)
{
	BufferHeapTupleTableSlot *slot = (BufferHeapTupleTableSlot *) hit->slot;
	MultiXactMember *members;
	int nmembers;
	TransactionId xmax;
	uint16 flags;

	/* The table interface has no way to wait for a row's lock without taking it. */
	if (!TTS_IS_BUFFERTUPLE(hit->slot))
		return !vso_row_lock(hit, LockTupleShare);

	LockBuffer(slot->buffer, BUFFER_LOCK_SHARE);
	flags = slot->base.tuple->t_data->t_infomask;
	xmax = HeapTupleHeaderGetRawXmax(slot->base.tuple->t_data);
	LockBuffer(slot->buffer, BUFFER_LOCK_UNLOCK);

	if ((flags & HEAP_XMAX_INVALID) || HEAP_XMAX_IS_KEYSHR_LOCKED(flags) ||
		HEAP_XMAX_IS_SHR_LOCKED(flags))
		return false;
	if (!(flags & HEAP_XMAX_IS_MULTI))
		return await_transaction(hit, xmax);

	nmembers = GetMultiXactIdMembers(xmax, &members, HEAP_LOCKED_UPGRADED(flags),
									 HEAP_XMAX_IS_LOCKED_ONLY(flags));
	for (int i = 0; i < nmembers; i++)
	{
		if (members[i].status >= MultiXactStatusForNoKeyUpdate &&
			await_transaction(hit, members[i].xid))
			return true;
	}
	return false;
}

Snapshot
vso_row_push_latest(void)
{
	/* Include what the running statement has written so far. */
	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	return GetActiveSnapshot();
}
