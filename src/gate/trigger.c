/*
 * trigger.c
 *	  The pipeline as a trigger: vso.guard().
 *
 * One row can fire the BEFORE trigger twice, and must be admitted once.  ON CONFLICT DO UPDATE
 * fires it for an INSERT and then for an UPDATE; a move between partitions fires it for an UPDATE
 * and then for an INSERT, at which point leaving the row out would delete it.  The two firings
 * follow each other, so each guard remembers only its last one in each statement.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "storage/bufmgr.h"
#include "tcop/pquery.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/quiet.h"
#include "base/store.h"
#include "provider/output.h"
#include "gate/prepared.h"
#include "gate/quarantine.h"
#include "gate/release.h"
#include "gate/tally.h"
#include "gate/verdict.h"

PG_FUNCTION_INFO_V1(vso_sql_guard);

/* A guard's last BEFORE firing in a statement, in whichever partition. */
typedef struct Firing
{
	uint64 identity; /* the guard's */
	Oid relid;		 /* InvalidOid if there is none that another could continue */
	bool is_update;
	bool tallied;			 /* false for an UPDATE that left the guarded columns alone */
	ItemPointerData old_row; /* if is_update */
	uint64 inputs;			 /* the hash of the columns read */
	uint64 hash;			 /* and of the one written */
	Jsonb *doc;				 /* what doc_column got, in the statement's memory */
} Firing;

/* One trigger on one relation, for the length of a statement. */
typedef struct TriggerState
{
	const VsoPreparedGuard *prepared;
	const VsoGuard *guard;
	VsoStatement *statement;

	/* For the BEFORE trigger only: */
	const char *table_name;
	Firing *last;
	VsoQuarantine *quarantine; /* made on first use */
} TriggerState;

static Firing *
last_firing(VsoStatement *statement, uint64 identity)
{
	Firing *firing;
	ListCell *cell;

	foreach (cell, statement->firings)
	{
		firing = lfirst(cell);
		if (firing->identity == identity)
			return firing;
	}
	firing = palloc0(sizeof(Firing));
	firing->identity = identity;
	statement->firings = lappend(statement->firings, firing);
	return firing;
}

static TriggerState *
prepare_state(const TriggerData *event, MemoryContext context)
{
	MemoryContext previous = MemoryContextSwitchTo(context);
	TriggerState *state = palloc0(sizeof(TriggerState));

	state->prepared = vso_prepared_guard(event->tg_relation, event->tg_trigger);
	state->guard = state->prepared->guard;
	state->statement = vso_statement(context);
	if (TRIGGER_FIRED_BEFORE(event->tg_event))
	{
		state->table_name = vso_qualified_name(state->prepared->table);
		state->last = last_firing(state->statement, state->prepared->identity);
	}
	MemoryContextSwitchTo(previous);
	return state;
}

static Jsonb *
stored_doc(const VsoGuard *guard, TupleTableSlot *row)
{
	bool isnull = true;
	Datum doc = 0;

	if (guard->column[VSO_USE_DOC] != NULL)
		doc = slot_getattr(row, guard->column[VSO_USE_DOC]->attnum, &isnull);
	return isnull ? NULL : DatumGetJsonbP(doc);
}

static uint64
row_hash(const VsoGuard *guard, uint64 inputs, const Jsonb *doc)
{
	return guard->column[VSO_USE_DOC] ? vso_columns_hash_doc(doc, inputs) : inputs;
}

static uint64
stored_hash(const TriggerState *state, TupleTableSlot *row)
{
	return row_hash(state->guard,
					vso_columns_hash_inputs(state->guard, row, state->prepared->identity),
					stored_doc(state->guard, row));
}

static void
tally_written(const TriggerState *state, Oid table, uint64 hash)
{
	if (state->guard->mode == VSO_MODE_WARN)
		vso_tally_trial_written(hash);
	else
		vso_tally_written(table, hash);
}

/* Tallies the row that the last firing let through.  "audit_id" is NULL unless it was accepted. */
static void
tally_last(TriggerState *state, const pg_uuid_t *audit_id)
{
	if (state->guard->mode == VSO_MODE_WARN)
		vso_tally_tried(state->last->hash, audit_id);
	else
		vso_tally_admitted(state->prepared->table, state->last->hash);
	state->last->tallied = true;
}

/* The row to write: the one given, with the last firing's document in doc_column. */
static HeapTuple
with_doc(const TriggerState *state, const TriggerData *event, HeapTuple row)
{
	const VsoGuardColumn *column = state->guard->column[VSO_USE_DOC];
	int attnum = column ? column->attnum : 0;
	Datum doc = PointerGetDatum(state->last->doc);
	bool isnull = state->last->doc == NULL;

	if (column == NULL)
		return row;
	return heap_modify_tuple_by_cols(row, RelationGetDescr(event->tg_relation), 1, &attnum, &doc,
									 &isnull);
}

static void
remember(TriggerState *state, const TriggerData *event, uint64 inputs, const Jsonb *doc)
{
	Firing *last = state->last;

	last->relid = RelationGetRelid(event->tg_relation);
	last->is_update = TRIGGER_FIRED_BY_UPDATE(event->tg_event);
	last->old_row = event->tg_trigtuple->t_self;
	last->tallied = false;
	last->inputs = inputs;
	last->hash = row_hash(state->guard, inputs, doc);

	if (last->doc != NULL)
		pfree(last->doc);
	last->doc = NULL;
	if (doc != NULL && state->guard->column[VSO_USE_DOC] != NULL)
		last->doc =
			memcpy(MemoryContextAlloc(state->statement->context, VARSIZE(doc)), doc, VARSIZE(doc));
}

/* Was the row of the last firing deleted in order to move it to another partition? */
static bool
is_moving(const Firing *last)
{
	HeapTupleData tuple = {.t_self = last->old_row};
	Relation source;
	Buffer buffer;
	bool moving = false;

	if (!OidIsValid(last->relid) || !last->is_update)
		return false;

	source = table_open(last->relid, NoLock);
	if (source->rd_tableam != GetHeapamTableAmRoutine())
		moving = source->rd_tableam != NULL; /* there is no telling, so never leave it out */
	else if (heap_fetch(source, SnapshotAny, &tuple, &buffer, false))
	{
		moving = ItemPointerIndicatesMovedPartitions(&tuple.t_data->t_ctid);
		ReleaseBuffer(buffer);
	}
	table_close(source, NoLock);
	return moving;
}

/*
 * Is this UPDATE the second half of the last firing's INSERT ... ON CONFLICT?  MERGE can insert one
 * row and update another to the same values; where that goes unrecognized, the tally fails it.
 */
static bool
is_upsert(const TriggerState *state, const TriggerData *event)
{
	const Firing *last = state->last;

	return last->relid == RelationGetRelid(event->tg_relation) && !last->is_update &&
		   (ActivePortal == NULL || ActivePortal->commandTag != CMDTAG_MERGE) &&
		   last->inputs ==
			   vso_columns_hash_inputs(state->guard, event->tg_newslot, state->prepared->identity);
}

/*
 * Leaves a rejected row out of an INSERT, or raises.  If the guard's table is a partition, the
 * INSERT could be a move from an unguarded one.
 */
static void
reject_row(TriggerState *state, const TriggerData *event, TupleTableSlot *slot, bool inserted,
		   const VsoRequest *request, const VsoVerdict *verdict)
{
	const VsoGuard *guard = state->guard;
	bool duplicate = verdict->failure == VSO_DUPLICATE;
	bool quarantining = guard->mode == VSO_MODE_QUARANTINE;

	if (!inserted || !(quarantining || (duplicate && guard->skip_duplicates)) ||
		get_rel_relispartition(state->prepared->table))
		vso_verdict_raise(request, verdict, event->tg_relation);

	if (duplicate)
	{
		state->statement->duplicates += quarantining;
		return;
	}
	if (state->quarantine == NULL)
		state->quarantine = vso_quarantine_prepare(
			guard, event->tg_relation, state->prepared->table, state->statement->context);
	vso_quarantine_row(state->quarantine, slot, request, verdict);
	state->statement->quarantined++;
}

/* Puts a batch line's custom_id into a key_column that is NULL and takes any text. */
static void
fill_key(const TriggerState *state, const VsoOutput *output, TupleTableSlot **slot, HeapTuple *row)
{
	const VsoGuardColumn *column = state->guard->column[VSO_USE_KEY];
	TupleDesc desc = (*slot)->tts_tupleDescriptor;
	int attnum = column ? column->attnum : 0;
	bool isnull = false;
	Datum key;

	if (column == NULL || output->custom_id == NULL || !slot_attisnull(*slot, attnum) ||
		TupleDescAttr(desc, attnum - 1)->atttypid != TEXTOID)
		return;

	key = CStringGetTextDatum(output->custom_id);
	*row = heap_modify_tuple_by_cols(*row, desc, 1, &attnum, &key, &isnull);
	*slot = ExecStoreHeapTuple(
		*row, MakeSingleTupleTableSlot(CreateTupleDescCopy(desc), &TTSOpsHeapTuple), false);
}

/* Runs the gates on a row.  Returns the row to write, or NULL. */
static HeapTuple
judge_row(TriggerState *state, const TriggerData *event, TupleTableSlot *slot, HeapTuple row,
		  bool inserted)
{
	const VsoGuard *guard = state->guard;
	bool trial = guard->mode == VSO_MODE_WARN;
	VsoRelease *release =
		inserted && !trial ? vso_release_for(guard, state->prepared->table) : NULL;
	bool delegated = false;
	const char *principal = release ? vso_release_principal(release, &delegated) : NULL;
	VsoRequest request = {.purpose = trial ? VSO_TRY : VSO_ADMIT,
						  .audited = true,
						  .may_request = inserted && guard->mode == VSO_MODE_QUARANTINE,
						  .guard_mode = vso_guard_mode_names[guard->mode]};
	VsoVerdict verdict;
	bool ok;

	state->last->relid = InvalidOid;
	vso_columns_output(guard, slot, &request);
	if (inserted && request.outputs != NIL)
		fill_key(state, linitial(request.outputs), &slot, &row);
	vso_columns_request(state->prepared->columns, slot, principal == NULL, &request);
	request.action.relation = state->table_name;
	if (principal != NULL)
	{
		request.action.principal = principal;
		request.action.delegated = delegated;
	}

	vso_judge(&request, &verdict);
	ok = verdict.failure == VSO_OK;
	if (release != NULL)
		vso_release_judged(release, &request, &verdict);
	if (!ok && !trial)
	{
		if (release == NULL)
			reject_row(state, event, slot, inserted, &request, &verdict);
		return NULL;
	}

	remember(state, event, vso_columns_hash_inputs(guard, slot, state->prepared->identity),
			 ok ? request.action.doc : NULL);
	tally_last(state, ok ? &request.action.id : NULL);
	return with_doc(state, event, row);
}

static HeapTuple
before_insert(TriggerState *state, const TriggerData *event)
{
	Firing *last = state->last;
	bool moving = is_moving(last);

	if (!moving || last->inputs != vso_columns_hash_inputs(state->guard, event->tg_trigslot,
														   state->prepared->identity))
		return judge_row(state, event, event->tg_trigslot, event->tg_trigtuple, !moving);

	/* Even an unchanged row fires AFTER INSERT when it arrives. */
	if (!last->tallied)
		tally_last(state, NULL);
	last->relid = InvalidOid;
	return with_doc(state, event, event->tg_trigtuple);
}

static HeapTuple
before_update(TriggerState *state, const TriggerData *event)
{
	const VsoGuard *guard = state->guard;
	Firing *last = state->last;
	HeapTuple row;

	if (is_upsert(state, event))
	{
		last->relid = InvalidOid;
		row = with_doc(state, event, event->tg_newtuple);
	}
	else if (!vso_columns_equal(guard, event->tg_trigslot, event->tg_newslot))
		row = judge_row(state, event, event->tg_newslot, event->tg_newtuple, false);
	else
	{
		last->relid = InvalidOid;
		if (event->tg_relation->rd_rel->relispartition)
			remember(state, event,
					 vso_columns_hash_inputs(guard, event->tg_newslot, state->prepared->identity),
					 stored_doc(guard, event->tg_newslot));
		return event->tg_newtuple;
	}

	/* If the old row already is what was admitted, the AFTER trigger will see no change. */
	if (last->hash == stored_hash(state, event->tg_trigslot))
	{
		tally_written(state, state->prepared->table, last->hash);
		last->tallied = false;
	}
	return row;
}

static void
after_write(TriggerState *state, const TriggerData *event)
{
	bool is_update = TRIGGER_FIRED_BY_UPDATE(event->tg_event);
	TupleTableSlot *row = is_update ? event->tg_newslot : event->tg_trigslot;

	if (!is_update || !vso_columns_equal(state->guard, event->tg_trigslot, row))
		tally_written(state, RelationGetRelid(event->tg_relation), stored_hash(state, row));
}

Datum
vso_sql_guard(PG_FUNCTION_ARGS)
{
	const TriggerData *event = (TriggerData *) fcinfo->context;
	ErrorContextCallback quiet;
	TriggerState *state;
	HeapTuple result = NULL;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("vso.guard() can only be called as a trigger"),
				errhint("To guard a table, call vso.attach."));

	vso_quiet_begin(&quiet);
	if (fcinfo->flinfo->fn_extra == NULL)
		fcinfo->flinfo->fn_extra = prepare_state(event, fcinfo->flinfo->fn_mcxt);
	state = fcinfo->flinfo->fn_extra;

	if (TRIGGER_FIRED_AFTER(event->tg_event))
		after_write(state, event);
	else if (TRIGGER_FIRED_BY_INSERT(event->tg_event))
		result = before_insert(state, event);
	else
		result = before_update(state, event);
	vso_quiet_end(&quiet);
	return PointerGetDatum(result);
}
