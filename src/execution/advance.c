/*
 * advance.c
 *	  Adding 1 to spent versions as their transaction commits.
 *
 * The rows of one resource are advanced together, as the contract's owner.  A row that has been
 * locked since its admission is found from its place, through the transaction's own updates; any
 * other by its key.  It is then updated as logical replication would do it or, where triggers,
 * rules or policies have a say, by an UPDATE statement.
 *
 * The table's code runs in the owner's sandbox, which it must not outlast, so its deferred triggers
 * are made immediate.  All of the application's own have fired by then.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/relation.h"
#include "execution/advance.h"
#include "execution/spent_set.h"
#include "execution/version_record.h"

/* The table or partition of one group, opened on first use. */
typedef struct Leaf
{
	bool opened;
	VsoRowHit row;		/* its "leaf" is NULL if the group's places mean nothing any more */
	TableScanDesc scan; /* for following a row's updates; begun on first use */

	/* Set up when the first row is to be advanced; NULL if that takes a statement. */
	bool examined;
	ResultRelInfo *target;
	TupleTableSlot *new_row;
} Leaf;

/* The advance of one resource's rows. */
typedef struct Pass
{
	const VsoRowSource *source;
	const VsoRowSpec *spec;
	Relation rel;
	const VsoUniqueKey *key; /* the resource's own, which the owner may read */
	Leaf *leaves;			 /* by group number */
	EState *estate;
	bool sandboxed;
	VsoIdentity caller;
} Pass;

static void
enter_sandbox(Pass *pass)
{
	ConstraintsSetStmt all_immediate = {.type = T_ConstraintsSetStmt, .deferred = false};

	if (pass->sandboxed)
		return;
	vso_sandbox_enter(pass->spec->sandbox, &pass->caller);
	AfterTriggerSetState(&all_immediate);
	pass->sandboxed = true;
}

static void
open_leaf(Pass *pass, Leaf *leaf, const VsoSpentGroup *group)
{
	MemoryContext caller_context = MemoryContextSwitchTo(pass->estate->es_query_cxt);
	Relation rel = vso_relation_try(group->leaf, RowExclusiveLock);

	if (rel != NULL && rel->rd_rel->relfilenode == group->file)
	{
		leaf->row.leaf = rel;
		leaf->row.map = vso_row_map(group->kind.table, vso_row_table(rel));
		leaf->row.slot = table_slot_create(rel, &pass->estate->es_tupleTable);
	}
	else if (rel != NULL)
		table_close(rel, NoLock);
	leaf->opened = true;
	MemoryContextSwitchTo(caller_context);
}

static void
close_leaf(Leaf *leaf)
{
	if (leaf->target != NULL)
		ExecCloseIndices(leaf->target);
	if (leaf->scan != NULL)
		table_endscan(leaf->scan);
	if (leaf->row.leaf != NULL)
		table_close(leaf->row.leaf, NoLock);
}

/* Beginning a scan takes a system call, which a single admission can usually do without. */
static TableScanDesc
leaf_scan(Leaf *leaf)
{
	if (leaf->scan == NULL)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(leaf->row.slot->tts_mcxt);

		leaf->scan = table_beginscan_tid(leaf->row.leaf, SnapshotSelf);
		MemoryContextSwitchTo(caller_context);
	}
	return leaf->scan;
}

/* If this transaction made a file, TRUNCATE empties it in place, and other rows get its places. */
static bool
may_have_been_emptied(Relation rel)
{
	return rel->rd_createSubid != InvalidSubTransactionId ||
		   rel->rd_firstRelfilelocatorSubid != InvalidSubTransactionId;
}

/* Fetches what this transaction has made of the row that it locked at "tid". */
static bool
follow_row(Leaf *leaf, ItemPointerData tid)
{
	if (leaf->row.leaf == NULL || may_have_been_emptied(leaf->row.leaf))
		return false;
	if (table_tuple_fetch_row_version(leaf->row.leaf, &tid, SnapshotSelf, leaf->row.slot))
		return true;
	table_tuple_get_latest_tid(leaf_scan(leaf), &tid);
	return table_tuple_fetch_row_version(leaf->row.leaf, &tid, SnapshotSelf, leaf->row.slot);
}

/* Finds the row by its key and locks it, if it still has the version. */
static bool
lock_row(const VsoVersionId *id, VsoRowHit *hit)
{
	for (;;)
	{
		bool found = vso_version_find(id, vso_row_push_latest(), RowExclusiveLock, hit);
		bool settled =
			!found || !vso_version_matches(id, hit) || vso_row_lock(hit, LockTupleNoKeyExclusive);

		PopActiveSnapshot();
		if (settled)
			return found;
		vso_row_release(hit);
		CHECK_FOR_INTERRUPTS();
	}
}

/*
 * Returns NULL, the leaf's own row, or "by_key", which is to be released.  A row whose key has been
 * changed counts unless another has been given the old key.
 */
static VsoRowHit *
locate_row(Pass *pass, Leaf *leaf, const VsoVersionId *id, ItemPointerData tid, VsoRowHit *by_key)
{
	bool followed = pass->spec->lock == VSO_LOCK_UPDATE && follow_row(leaf, tid);

	if (followed && vso_version_key_matches(id, &leaf->row))
		return &leaf->row;
	if (lock_row(id, by_key))
		return by_key;
	return followed ? &leaf->row : NULL;
}

static bool
is_in_foreign_key(Relation rel, AttrNumber column)
{
	ListCell *cell;

	foreach (cell, RelationGetFKeyList(rel))
	{
		ForeignKeyCacheInfo *key = lfirst(cell);

		for (int i = 0; i < key->nkeys; i++)
		{
			if (key->conkey[i] == column)
				return true;
		}
	}
	return false;
}

/* Could anything fire if only this column, which is in no unique index, is updated? */
static bool
has_triggers_or_rules(Relation rel, AttrNumber column)
{
	for (int i = 0; rel->trigdesc != NULL && i < rel->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &rel->trigdesc->triggers[i];

		if (TRIGGER_FOR_UPDATE(trigger->tgtype) &&
			RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_NONE)
			return true;
	}
	return rel->rd_rules != NULL || (rel->trigdesc != NULL && is_in_foreign_key(rel, column));
}

static bool
needs_statement(Pass *pass, Relation rel, const VsoVersionId *id, AttrNumber column)
{
	/* A column of a unique index may be the target of a foreign key, or a partition key. */
	return vso_version_column(id, id->column)->atttypid != id->type ||
		   vso_row_is_secured(pass->source, pass->rel) ||
		   bms_is_member(column - FirstLowInvalidHeapAttributeNumber,
						 RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_KEY)) ||
		   has_triggers_or_rules(rel, column) ||
		   (rel != pass->rel && has_triggers_or_rules(pass->rel, pass->spec->version_column));
}

static bool
has_expressions(Relation rel)
{
	const TupleConstr *constraints = RelationGetDescr(rel)->constr;

	return rel->rd_rel->relispartition || vso_row_table(rel)->indexes_expressions ||
		   (constraints != NULL &&
			(constraints->num_check > 0 || constraints->has_generated_stored));
}

static void
examine_leaf(Pass *pass, Leaf *leaf, const VsoVersionId *id)
{
	Relation rel = leaf->row.leaf;
	MemoryContext caller_context;

	leaf->examined = true;
	if (rel == NULL || needs_statement(pass, rel, id, vso_row_mapped(leaf->row.map, id->column)))
		return;
	if (has_expressions(rel))
		enter_sandbox(pass);

	caller_context = MemoryContextSwitchTo(pass->estate->es_query_cxt);
	leaf->target = makeNode(ResultRelInfo);
	InitResultRelInfo(leaf->target, rel, 0, NULL, 0);
	leaf->target->ri_TrigDesc = NULL;
	ExecOpenIndices(leaf->target, false);
	leaf->new_row = ExecInitExtraTupleSlot(pass->estate, RelationGetDescr(rel), &TTSOpsVirtual);
	MemoryContextSwitchTo(caller_context);
}

static Datum
next_version(const Pass *pass, const VsoVersionId *id)
{
	int64 version = 0;

	(void) vso_version_number(id, &version);
	if (id->type == INT2OID && version < PG_INT16_MAX)
		return Int16GetDatum(version + 1);
	if (id->type == INT4OID && version < PG_INT32_MAX)
		return Int32GetDatum(version + 1);
	if (id->type == INT8OID && version < PG_INT64_MAX)
		return Int64GetDatum(version + 1);
	ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("the version of resource \"%s\" is the largest that its type can hold",
				   pass->spec->name),
			errhint("Widen the column, or set the new version in the same transaction."));
}

static void
update_directly(Pass *pass, Leaf *leaf, const VsoRowHit *hit, AttrNumber column, Datum version)
{
	TupleTableSlot *old_row = hit->slot;
	TupleTableSlot *new_row = ExecClearTuple(leaf->new_row);
	int ncolumns = new_row->tts_tupleDescriptor->natts;
	bool isnull;

	/* A command cannot update what it has written itself. */
	if (TransactionIdIsCurrentTransactionId(DatumGetTransactionId(
			slot_getsysattr(old_row, MinTransactionIdAttributeNumber, &isnull))))
		CommandCounterIncrement();

	slot_getallattrs(old_row);
	memcpy(new_row->tts_values, old_row->tts_values, ncolumns * sizeof(Datum));
	memcpy(new_row->tts_isnull, old_row->tts_isnull, ncolumns * sizeof(bool));
	new_row->tts_values[vso_row_mapped(hit->map, column) - 1] = version;
	ExecSimpleRelationUpdate(leaf->target, pass->estate, NULL, old_row,
							 ExecStoreVirtualTuple(new_row));
}

static void
update_by_statement(Pass *pass, const VsoRowHit *hit)
{
	const AttrNumber *map = vso_row_map(vso_row_table(pass->rel), vso_row_table(hit->leaf));
	Datum values[INDEX_MAX_KEYS];
	bool isnull;

	for (int i = 0; i < pass->key->ncolumns; i++)
	{
		values[i] =
			slot_getattr(hit->slot, vso_row_mapped(map, pass->key->columns[i].sk_attno), &isnull);
		if (isnull)
			return;
	}

	enter_sandbox(pass);
	(void) vso_row_push_latest();
	vso_row_increment(pass->source, pass->rel, pass->key, values);
	PopActiveSnapshot();
}

/* Returns whether the row still had the version, and was given to a statement to advance. */
static bool
advance_row(Pass *pass, Leaf *leaf, const VsoVersionId *id, ItemPointerData tid)
{
	VsoRowHit by_key;
	VsoRowHit *hit = locate_row(pass, leaf, id, tid, &by_key);
	bool by_statement = false;

	if (hit != NULL && vso_version_matches(id, hit))
	{
		Datum version = next_version(pass, id);

		if (!leaf->examined)
			examine_leaf(pass, leaf, id);
		by_statement = leaf->target == NULL || hit->leaf != leaf->row.leaf;
		if (by_statement)
			update_by_statement(pass, hit);
		else
			update_directly(pass, leaf, hit, id->column, version);
	}
	if (hit == &by_key)
		vso_row_release(hit);
	return by_statement;
}

static void
advance_entry(Pass *pass, const VsoSpentGroup *group, VsoSpentPosition position)
{
	Leaf *leaf = &pass->leaves[group->number];
	ItemPointerData tid;
	VsoVersionId id;
	VsoRowHit by_key;
	VsoRowHit *hit;

	vso_spent_set_read(position, &id, &tid);
	if (!leaf->opened)
		open_leaf(pass, leaf, group);
	if (!advance_row(pass, leaf, &id, tid))
		return;

	/* A trigger or a policy may have kept the old version, which is spent all the same. */
	hit = locate_row(pass, leaf, &id, tid, &by_key);
	if (hit != NULL && vso_version_matches(&id, hit))
		(void) vso_version_record(&id, group->contract);
	if (hit == &by_key)
		vso_row_release(hit);
}

static void
describe_pass(void *pass)
{
	/* A broken constraint would show the owner's view of the row to the caller, and to the log. */
	if (ERRCODE_TO_CATEGORY(geterrcode()) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
		errdetail("The version of resource \"%s\" could not be advanced.",
				  ((Pass *) pass)->spec->name);
	errcontext("advancing the version of resource \"%s\"", ((Pass *) pass)->spec->name);
}

static void
advance_resource(const VsoRowSource *source, int ngroups, VsoSpentPosition start,
				 VsoSpentPosition end)
{
	Pass pass = {.source = source, .spec = vso_row_spec(source)};
	ErrorContextCallback context = {error_context_stack, describe_pass, &pass};
	MemoryContext row_context;
	MemoryContext caller_context;

	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(pass.spec->relid)))
		return;

	error_context_stack = &context;
	pass.rel = vso_row_open(source, RowExclusiveLock, &pass.key);
	pass.estate = CreateExecutorState();
	pass.estate->es_snapshot = GetActiveSnapshot();
	pass.leaves = MemoryContextAllocZero(pass.estate->es_query_cxt, ngroups * sizeof(Leaf));
	row_context = GetPerTupleMemoryContext(pass.estate);

	caller_context = MemoryContextSwitchTo(row_context);
	for (VsoSpentPosition next = start; next < end;)
	{
		VsoSpentPosition position = next;
		const VsoSpentGroup *group = vso_spent_set_next(&next);

		CHECK_FOR_INTERRUPTS();
		if (group->source != source)
			continue;
		advance_entry(&pass, group, position);
		MemoryContextReset(row_context);
	}
	MemoryContextSwitchTo(caller_context);

	ExecResetTupleTable(pass.estate->es_tupleTable, false);
	for (int i = 0; i < ngroups; i++)
		close_leaf(&pass.leaves[i]);
	FreeExecutorState(pass.estate);
	table_close(pass.rel, NoLock);
	if (pass.sandboxed)
		vso_revert(&pass.caller);
	error_context_stack = context.previous;
}

void
vso_advance(void)
{
	VsoSpentPosition start;
	VsoSpentPosition end;
	int ngroups = vso_spent_set_take(&start, &end);
	List *done = NIL;

	for (VsoSpentPosition next = start; next < end;)
	{
		VsoSpentPosition position = next;
		const VsoRowSource *source = vso_spent_set_next(&next)->source;

		if (list_member_ptr(done, source))
			continue;
		advance_resource(source, ngroups, position, end);
		done = lappend(done, (void *) source);
	}
	CommandCounterIncrement();
}
