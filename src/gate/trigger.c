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
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/quiet.h"
#include "base/relation.h"
#include "provider/output.h"
#include "rules/row_index.h"
#include "gate/prepared.h"
#include "gate/quarantine.h"
#include "gate/release.h"
#include "gate/statement.h"
#include "gate/tally.h"
#include "gate/verdict.h"

PG_FUNCTION_INFO_V1(vso_sql_guard);

/* A BEFORE firing that let its row through. */
typedef struct Firing
{
	Oid relid; /* InvalidOid if there is none that another could continue */
	bool is_update;
	bool tallied;			  /* false for an UPDATE that left the guarded columns alone */
	ItemPointerData old_row;  /* if is_update */
	TupleTableSlot *inserted; /* the executor's slot for an inserted row, or NULL */
	uint64 inputs;			  /* the hash of the columns read */
	uint64 hash;			  /* and of the one written */
	Jsonb *doc;				  /* what doc_column got, in the statement's memory */
} Firing;

/* One guard in one statement, in whichever partition. */
typedef struct GuardState
{
	uint64 identity;
	Firing last;
	bool sees_moves; /* known to, and so may leave rows out */
	bool abandoned;	 /* it is a trial that could not run */
} GuardState;

/* One trigger on one relation, for the length of a statement. */
typedef struct TriggerState
{
	const VsoPreparedGuard *prepared;
	const VsoGuard *guard;
	VsoStatement *statement;
	GuardState *shared;

	/* For the BEFORE trigger only: */
	const char *table_name;
	VsoQuarantine *quarantine; /* made on first use */
	TupleTableSlot *keyed_row; /* likewise */
} TriggerState;

/* A row on its way through the gates. */
typedef struct Candidate
{
	HeapTuple tuple;
	TupleTableSlot *slot; /* holds "tuple" */
	bool inserted;		  /* by an INSERT, and not by a move */
	VsoRelease *release;
	VsoRequest request;
	VsoVerdict verdict;
} Candidate;

static GuardState *
guard_state(VsoStatement *statement, uint64 identity)
{
	GuardState *shared;
	ListCell *cell;

	foreach (cell, statement->guards)
	{
		shared = lfirst(cell);
		if (shared->identity == identity)
			return shared;
	}
	shared = palloc0(sizeof(GuardState));
	shared->identity = identity;
	statement->guards = lappend(statement->guards, shared);
	return shared;
}

/* A trial must not fail the write.  Going on would cost each row the same error. */
static void
abandon_trial(TriggerState *state, Relation rel, const char *reason, const char *hint)
{
	if (!state->shared->abandoned)
		ereport(WARNING,
				errmsg("the guard in warn mode on table \"%s\" cannot run: %s",
					   RelationGetRelationName(rel), reason),
				errdetail("It passes over the rest of this statement's rows."),
				hint ? errhint("%s", hint) : 0, errtable(rel));
	state->shared->abandoned = true;
}

static TriggerState *
prepare_state(const TriggerData *event, MemoryContext context)
{
	MemoryContext previous = MemoryContextSwitchTo(context);
	TriggerState *state = palloc0(sizeof(TriggerState));

	state->prepared = vso_prepared_guard(event->tg_relation, event->tg_trigger);
	state->guard = state->prepared->guard;
	state->statement = vso_statement(context);
	state->shared = guard_state(state->statement, state->prepared->identity);
	if (TRIGGER_FIRED_BEFORE(event->tg_event))
		state->table_name = vso_qualified_name(state->prepared->table);
	MemoryContextSwitchTo(previous);

	if (state->guard->problem != NULL)
		abandon_trial(state, event->tg_relation, state->guard->problem, state->guard->hint);
	return state;
}

static uint64
input_hash(const TriggerState *state, TupleTableSlot *row)
{
	return vso_columns_hash_inputs(state->guard, row, state->prepared->identity);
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
	return row_hash(state->guard, input_hash(state, row), stored_doc(state->guard, row));
}

/* Tallies the row that the last firing let through. */
static void
tally_last(TriggerState *state, const pg_uuid_t *revocable)
{
	vso_tally_passed(state->prepared, state->shared->last.hash, revocable);
	state->shared->last.tallied = true;
}

/* The row to write: the one given, with the last firing's document in doc_column. */
static HeapTuple
with_doc(const TriggerState *state, const TriggerData *event, HeapTuple row)
{
	const VsoGuardColumn *column = state->guard->column[VSO_USE_DOC];
	int attnum = column ? column->attnum : 0;
	Datum doc = PointerGetDatum(state->shared->last.doc);
	bool isnull = state->shared->last.doc == NULL;

	if (column == NULL)
		return row;
	return heap_modify_tuple_by_cols(row, RelationGetDescr(event->tg_relation), 1, &attnum, &doc,
									 &isnull);
}

static void
remember(TriggerState *state, const TriggerData *event, TupleTableSlot *row, const Jsonb *doc)
{
	Firing *last = &state->shared->last;

	last->relid = RelationGetRelid(event->tg_relation);
	last->is_update = TRIGGER_FIRED_BY_UPDATE(event->tg_event);
	last->tallied = false;
	last->inputs = input_hash(state, row);
	last->hash = row_hash(state->guard, last->inputs, doc);

	/* Only a slot in the statement's own memory is sure to last until the next firing. */
	last->inserted = NULL;
	if (last->is_update)
		last->old_row = event->tg_trigtuple->t_self;
	else if (event->tg_trigslot->tts_mcxt == state->statement->context)
	{
		/* Writing the row will put its place here, over that of any row that it was copied from. */
		last->inserted = event->tg_trigslot;
		ItemPointerSetInvalid(&last->inserted->tts_tid);
	}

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

/* Does the executor still hold the last firing's inserted row, without having written it? */
static bool
is_held_back(const Firing *last, const TriggerData *event)
{
	TupleTableSlot *scratch;
	bool written;

	/* MERGE forms the rows that it inserts and those that it updates in one slot. */
	if (last->inserted == event->tg_newslot || TTS_EMPTY(last->inserted))
		return false;
	if (!ItemPointerIsValid(&last->inserted->tts_tid))
		return true;

	/* ON CONFLICT takes back a row that has lost a race for its unique index. */
	scratch = table_slot_create(event->tg_relation, NULL);
	written = table_tuple_fetch_row_version(event->tg_relation, &last->inserted->tts_tid,
											SnapshotSelf, scratch);
	ExecDropSingleTupleTableSlot(scratch);
	return !written;
}

/*
 * Is this UPDATE the second half of the last firing's INSERT ... ON CONFLICT?  MERGE and WITH can
 * also insert one row and then update another to the same values.
 */
static bool
is_upsert(const TriggerState *state, const TriggerData *event)
{
	const Firing *last = &state->shared->last;

	return last->relid == RelationGetRelid(event->tg_relation) && last->inserted != NULL &&
		   last->inputs == input_hash(state, event->tg_newslot) && is_held_back(last, event);
}

/* Leaving out a row that is moving between partitions would delete it. */
static bool
may_leave_out(TriggerState *state, const TriggerData *event, const Candidate *row)
{
	if (!row->inserted || !state->guard->skip_duplicates ||
		(state->guard->mode != VSO_MODE_QUARANTINE && row->verdict.failure != VSO_DUPLICATE))
		return false;
	if (!state->shared->sees_moves)
		state->shared->sees_moves = vso_prepared_sees_moves(state->prepared, event->tg_trigger);
	return state->shared->sees_moves;
}

/* Leaves a rejected row out of an INSERT, or raises. */
static void
reject_row(TriggerState *state, const TriggerData *event, const Candidate *row)
{
	if (!may_leave_out(state, event, row))
		vso_verdict_raise(&row->request, &row->verdict, event->tg_relation);

	if (row->verdict.failure == VSO_DUPLICATE)
	{
		state->statement->duplicates += state->guard->mode == VSO_MODE_QUARANTINE;
		return;
	}
	if (state->quarantine == NULL)
		state->quarantine = vso_quarantine_prepare(
			state->guard, event->tg_relation, state->prepared->table, state->statement->context);
	vso_quarantine_row(state->quarantine, row->slot, &row->request, &row->verdict);
	state->statement->quarantined++;
}

/* Puts a batch line's custom_id into a key_column that is NULL and takes any text. */
static void
fill_key(TriggerState *state, const VsoOutput *output, Candidate *row)
{
	const VsoGuardColumn *column = state->guard->column[VSO_USE_KEY];
	TupleDesc desc = row->slot->tts_tupleDescriptor;
	int attnum = column ? column->attnum : 0;
	bool isnull = false;
	Datum key;

	if (column == NULL || output->custom_id == NULL || !slot_attisnull(row->slot, attnum) ||
		TupleDescAttr(desc, attnum - 1)->atttypid != TEXTOID)
		return;

	if (state->keyed_row == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(state->statement->context);

		state->keyed_row =
			MakeSingleTupleTableSlot(CreateTupleDescCopyConstr(desc), &TTSOpsHeapTuple);
		MemoryContextSwitchTo(previous);
	}
	key = CStringGetTextDatum(output->custom_id);
	row->tuple = heap_modify_tuple_by_cols(row->tuple, desc, 1, &attnum, &key, &isnull);
	row->slot = ExecStoreHeapTuple(row->tuple, state->keyed_row, false);
}

static void
run_gates(TriggerState *state, Candidate *row)
{
	VsoRequest *request = &row->request;
	bool delegated = false;
	const char *principal = row->release ? vso_release_principal(row->release, &delegated) : NULL;

	vso_columns_output(state->guard, row->slot, request);
	if (row->inserted && request->outputs != NIL)
		fill_key(state, linitial(request->outputs), row);
	vso_columns_request(state->prepared->columns, row->slot, principal == NULL, request);
	request->guard_mode = vso_guard_mode_names[state->guard->mode];
	request->action.relation = state->table_name;
	if (row->release != NULL)
		vso_release_output(row->release, request);
	if (principal != NULL)
	{
		request->action.principal = principal;
		request->action.delegated = delegated;
	}
	vso_judge(request, &row->verdict);
}

/* Returns whether the row is admitted. */
static bool
admit_row(TriggerState *state, const TriggerData *event, Candidate *row)
{
	row->request.purpose = VSO_ADMIT;
	row->request.audited = true;
	row->request.may_request = row->inserted && state->guard->mode == VSO_MODE_QUARANTINE;
	if (row->inserted)
		row->release = vso_release_for(state->guard, state->prepared->table);

	run_gates(state, row);
	if (row->release != NULL)
		vso_release_judged(row->release, &row->request, &row->verdict);
	else if (row->verdict.failure != VSO_OK)
		reject_row(state, event, row);
	return row->verdict.failure == VSO_OK;
}

/*
 * Returns whether the row would have been admitted.  The audit row is written outside the
 * subtransaction, which therefore needs no transaction id.
 */
static bool
try_row(TriggerState *state, const TriggerData *event, Candidate *row)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	row->request.purpose = VSO_TRY;
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		/* As an admission would, it reads the latest data and the statement's earlier rows. */
		(void) vso_row_push_latest();
		run_gates(state, row);
		PopActiveSnapshot();
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error == NULL)
	{
		vso_verdict_audit(&row->request, &row->verdict);
		return row->verdict.failure == VSO_OK;
	}
	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION ||
		ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK)
		ReThrowError(error);
	abandon_trial(state, event->tg_relation, error->message, error->hint);
	return false;
}

/* Returns the row to write, or NULL. */
static HeapTuple
judge_row(TriggerState *state, const TriggerData *event, TupleTableSlot *slot, HeapTuple tuple,
		  bool inserted)
{
	Candidate row = {.tuple = tuple, .slot = slot, .inserted = inserted};
	bool ok;

	state->shared->last.relid = InvalidOid;
	if (state->guard->mode == VSO_MODE_WARN)
		ok = !state->shared->abandoned && try_row(state, event, &row);
	else if (!(ok = admit_row(state, event, &row)))
		return NULL;

	remember(state, event, row.slot, ok ? row.request.action.doc : NULL);
	tally_last(state, ok && !row.verdict.spent && !row.release ? &row.request.action.id : NULL);
	return with_doc(state, event, row.tuple);
}

static HeapTuple
before_insert(TriggerState *state, const TriggerData *event)
{
	Firing *last = &state->shared->last;
	bool moving = is_moving(last);

	if (!moving || last->inputs != input_hash(state, event->tg_trigslot))
		return judge_row(state, event, event->tg_trigslot, event->tg_trigtuple, !moving);

	/* The row has been deleted, so it must arrive, whether it was judged or is unchanged. */
	if (last->tallied)
		vso_tally_written(state->prepared, last->hash);
	tally_last(state, NULL);
	last->relid = InvalidOid;
	return with_doc(state, event, event->tg_trigtuple);
}

static HeapTuple
before_update(TriggerState *state, const TriggerData *event)
{
	const VsoGuard *guard = state->guard;
	Firing *last = &state->shared->last;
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
			remember(state, event, event->tg_newslot, stored_doc(guard, event->tg_newslot));
		return event->tg_newtuple;
	}

	/* If the old row already is what was admitted, the AFTER trigger will see no change. */
	if (last->hash == stored_hash(state, event->tg_trigslot))
	{
		vso_tally_written(state->prepared, last->hash);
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
		vso_tally_written(state->prepared, stored_hash(state, row));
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

	if (state->guard->problem != NULL)
		result =
			TRIGGER_FIRED_BY_UPDATE(event->tg_event) ? event->tg_newtuple : event->tg_trigtuple;
	else if (TRIGGER_FIRED_AFTER(event->tg_event))
		after_write(state, event);
	else if (TRIGGER_FIRED_BY_INSERT(event->tg_event))
		result = before_insert(state, event);
	else
		result = before_update(state, event);
	vso_quiet_end(&quiet);
	return PointerGetDatum(result);
}
