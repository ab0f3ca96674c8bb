/*
 * prepared.c
 *	  A table's guards, read once and kept ready to fire.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_trigger.h"
#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "partitioning/partdesc.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/relation.h"
#include "gate/prepared.h"

static uint64
guard_identity(const Trigger *trigger)
{
	static uint64 key;
	uint64 hash;

	while (key == 0)
		key = pg_prng_uint64(&pg_global_prng_state);

	hash = key;
	for (int i = 0; i < trigger->tgnargs; i++)
		hash = hash_bytes_extended((const unsigned char *) trigger->tgargs[i],
								   (int) strlen(trigger->tgargs[i]), hash);
	return hash;
}

/* The table whose trigger this one is a partition's copy of. */
static Oid
attached_table(Relation rel, const Trigger *trigger)
{
	Oid relid = RelationGetRelid(rel);
	Oid next = trigger->tgoid;
	Relation catalog;

	if (!trigger->tgisclone)
		return relid;

	catalog = table_open(TriggerRelationId, AccessShareLock);
	while (OidIsValid(next))
	{
		ScanKeyData key;
		SysScanDesc scan;
		HeapTuple tuple;

		ScanKeyInit(&key, Anum_pg_trigger_oid, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(next));
		scan = systable_beginscan(catalog, TriggerOidIndexId, true, NULL, 1, &key);
		tuple = systable_getnext(scan);
		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "could not find trigger %u", next);
		relid = ((Form_pg_trigger) GETSTRUCT(tuple))->tgrelid;
		next = ((Form_pg_trigger) GETSTRUCT(tuple))->tgparentid;
		systable_endscan(scan);
	}
	table_close(catalog, AccessShareLock);
	return relid;
}

/* A trial must not change what an enforcing guard reads or has written. */
static void
yield_doc_column(VsoGuard *guard, List *guards)
{
	const VsoGuardColumn *doc = guard->column[VSO_USE_DOC];

	if (guard->mode != VSO_MODE_WARN || doc == NULL || !vso_guards_enforce(guards, doc->attnum))
		return;
	guard->columns = list_delete_ptr(guard->columns, unconstify(VsoGuardColumn *, doc));
	guard->column[VSO_USE_DOC] = NULL;
}

/* Returns an array that ends with a NULL guard. */
static void *
prepare_guards(Relation rel)
{
	List *guards = vso_guards_of(rel);
	VsoPreparedGuard *all = palloc0((list_length(guards) + 1) * sizeof(VsoPreparedGuard));
	ListCell *cell;

	foreach (cell, guards)
	{
		VsoGuard *guard = lfirst(cell);
		const Trigger *trigger = linitial(guard->triggers);

		yield_doc_column(guard, guards);
		all[foreach_current_index(cell)] =
			(VsoPreparedGuard){guard, guard_identity(trigger), attached_table(rel, trigger),
							   guard->problem == NULL ? vso_columns_prepare(guard) : NULL};
	}
	return all;
}

static bool
has_trigger(const VsoGuard *guard, Oid trigger)
{
	ListCell *cell;

	foreach (cell, guard->triggers)
	{
		if (((const Trigger *) lfirst(cell))->tgoid == trigger)
			return true;
	}
	return false;
}

const VsoPreparedGuard *
vso_prepared_guard(Relation rel, const Trigger *trigger)
{
	static VsoRelationCache cache = {prepare_guards};
	const VsoPreparedGuard *prepared = vso_relation_facts(&cache, rel);
	VsoGuard misfired = {.problem = "the trigger that lists its columns has fired",
						 .hint = "That trigger must have WHEN (false)."};

	while (prepared->guard != NULL && !has_trigger(prepared->guard, trigger->tgoid))
		prepared++;
	if (prepared->guard == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("a guard of table \"%s\" was dropped while it had rows to check",
					   RelationGetRelationName(rel)),
				errhint("Attach and detach in a statement of their own."));
	if (prepared->guard->mode != VSO_MODE_WARN)
		vso_guard_require_sound(prepared->guard, rel);
	if (trigger->tgnattr > 0)
		vso_guard_require_sound(&misfired, rel);
	return prepared;
}

static bool
has_trigger_like(Relation rel, const Trigger *like)
{
	for (int i = 0; rel->trigdesc != NULL && i < rel->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &rel->trigdesc->triggers[i];

		if (trigger->tgtype == like->tgtype && trigger->tgenabled == like->tgenabled &&
			vso_same_guard(trigger, like))
			return true;
	}
	return false;
}

/* Does the trigger fire alike in every partition that this transaction may be updating? */
static bool
fires_below(Oid relid, const Trigger *trigger)
{
	Relation rel = table_open(relid, AccessShareLock);
	bool fires = true;

	check_stack_depth();
	if (rel->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		fires = has_trigger_like(rel, trigger);
	else
	{
		PartitionDesc partitions = RelationGetPartitionDesc(rel, false);

		for (int i = 0; fires && i < partitions->nparts; i++)
		{
			if (!partitions->is_leaf[i] ||
				CheckRelationOidLockedByMe(partitions->oids[i], RowExclusiveLock, false))
				fires = fires_below(partitions->oids[i], trigger);
		}
	}
	table_close(rel, NoLock);
	return fires;
}

bool
vso_prepared_sees_moves(const VsoPreparedGuard *prepared, const Trigger *before)
{
	return !get_rel_relispartition(prepared->table) &&
		   (!before->tgisclone || fires_below(prepared->table, before));
}
