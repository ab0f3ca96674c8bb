/*
 * tally.c
 *	  Proof that each admitted row was written, and each written row admitted.
 *
 * A BEFORE trigger cannot know what becomes of its row: ON CONFLICT may drop it, and a later
 * trigger may drop or change it.  So the BEFORE trigger adds a keyed hash of the guarded values to
 * a sum, the AFTER trigger takes off that of the values written, and the sum must be zero when the
 * outermost statement ends, and again before commit.  That needs no memory for each row.
 *
 * Hooks find a statement's end, since statement triggers miss a write straight to a partition.
 * The hooks cannot catch the end of a COPY that itself loaded the library; the next statement or
 * the commit then fails in its place.
 *
 * A guard in warn mode must not fail a statement.  It lists its rows instead, and takes back the
 * acceptances of those that were not written.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/quiet.h"
#include "base/store.h"
#include "gate/tally.h"

typedef struct Tally
{
	uint64 sum;
	int64 rows;
	uint64 trial_sum;
	size_t ntrials;
} Tally;

/* The tally as it was before a subtransaction first changed it. */
typedef struct SavedTally
{
	SubTransactionId subxact;
	Tally tally;
	struct SavedTally *outer;
} SavedTally;

/* One firing of a guard in warn mode. */
typedef struct Trial
{
	uint64 hash;
	enum
	{
		TRIAL_WRITTEN,
		TRIAL_REJECTED,
		TRIAL_ACCEPTED
	} event;
	pg_uuid_t audit_id;
} Trial;

static Tally tally;
static Oid last_table;
static dlist_head statements = DLIST_STATIC_INIT(statements);

/* These live in TopTransactionContext. */
static SavedTally *saved;
static Trial *trials;
static size_t trials_capacity;

static ExecutorEnd_hook_type previous_executor_end;
static ProcessUtility_hook_type previous_process_utility;

static void
save_for_rollback(void)
{
	SubTransactionId subxact = GetCurrentSubTransactionId();
	SavedTally *entry;

	if (subxact == TopSubTransactionId || (saved != NULL && saved->subxact == subxact))
		return;
	entry = MemoryContextAlloc(TopTransactionContext, sizeof(SavedTally));
	*entry = (SavedTally){subxact, tally, saved};
	saved = entry;
}

void
vso_tally_admitted(Oid table, uint64 hash)
{
	save_for_rollback();
	tally.sum += hash;
	tally.rows++;
	last_table = table;
}

void
vso_tally_written(Oid table, uint64 hash)
{
	save_for_rollback();
	tally.sum -= hash;
	tally.rows--;
	last_table = table;
}

static void
add_trial(Trial trial)
{
	save_for_rollback();
	if (tally.ntrials == trials_capacity)
	{
		size_t capacity = Max(trials_capacity * 2, 16);

		trials = trials ? repalloc_huge(trials, capacity * sizeof(Trial))
						: MemoryContextAlloc(TopTransactionContext, capacity * sizeof(Trial));
		trials_capacity = capacity;
	}
	trials[tally.ntrials++] = trial;
	tally.trial_sum += trial.event == TRIAL_WRITTEN ? -trial.hash : trial.hash;
}

void
vso_tally_tried(uint64 hash, const pg_uuid_t *audit_id)
{
	add_trial(audit_id ? (Trial){hash, TRIAL_ACCEPTED, *audit_id} : (Trial){hash, TRIAL_REJECTED});
}

void
vso_tally_trial_written(uint64 hash)
{
	add_trial((Trial){hash, TRIAL_WRITTEN});
}

static int
compare_trials(const void *a, const void *b, void *arg)
{
	const Trial *x = a;
	const Trial *y = b;

	if (x->hash != y->hash)
		return x->hash < y->hash ? -1 : 1;
	return (int) x->event - (int) y->event;
}

static void
retract_unwritten_trials(size_t ntrials)
{
	static VsoQuery retract = {"DELETE FROM vso_store.audit WHERE id = $1", 1, {UUIDOID}, true};
	size_t written = 0;

	qsort_interruptible(trials, ntrials, sizeof(Trial), compare_trials, NULL);
	for (size_t i = 0; i < ntrials; i++)
	{
		Datum id = UUIDPGetDatum(&trials[i].audit_id);

		CHECK_FOR_INTERRUPTS();
		if (i > 0 && trials[i].hash != trials[i - 1].hash)
			written = 0;

		if (trials[i].event == TRIAL_WRITTEN)
			written++;
		else if (written > 0)
			written--;
		else if (trials[i].event == TRIAL_ACCEPTED)
			(void) vso_store_query(&retract, &id, NULL);
	}
}

static void
raise_imbalance(void)
{
	const char *table = get_rel_name(last_table);

	if (table == NULL)
		table = "(dropped)";

	if (tally.rows > 0)
		ereport(
			ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("a row admitted for table \"%s\" was not written", table),
			errdetail(
				"ON CONFLICT or another trigger left it out, so its key would be used up without its row."),
			errhint(
				"To pass over replays, attach with on_duplicate => 'skip'. With DO UPDATE, set every guarded column from EXCLUDED."));
	ereport(
		ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
		errmsg("a row was written to table \"%s\" with values that its guard did not check", table),
		errdetail("A trigger that fires after the guard changed a guarded column."),
		errhint(
			"Triggers fire in order of name. Rename the other one so that the guard comes last."));
}

static void
settle(void)
{
	Tally ended = tally;
	ErrorContextCallback quiet;

	vso_quiet_begin(&quiet);
	if (tally.sum != 0 || tally.rows != 0)
		raise_imbalance();

	tally = (Tally){0};
	if (ended.trial_sum != 0)
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		retract_unwritten_trials(ended.ntrials);
		PopActiveSnapshot();
	}
	vso_quiet_end(&quiet);
}

static bool
unsettled(void)
{
	return tally.sum != 0 || tally.rows != 0 || tally.ntrials != 0;
}

int
vso_trigger_depth(void)
{
	LOCAL_FCINFO(fcinfo, 0);

	InitFunctionCallInfoData(*fcinfo, NULL, 0, InvalidOid, NULL, NULL);
	return DatumGetInt32(pg_trigger_depth(fcinfo));
}

/*
 * Inside a trigger, the rows of a foreign key's cascade can still be waiting for their AFTER
 * triggers although their own statement has ended.
 */
static void
executor_end(QueryDesc *query)
{
	(previous_executor_end ? previous_executor_end : standard_ExecutorEnd)(query);

	if (unsettled() && dlist_is_empty(&statements) && vso_trigger_depth() == 0)
		settle();
}

static void
process_utility(PlannedStmt *statement, const char *sql, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				DestReceiver *dest, QueryCompletion *completion)
{
	bool outermost_copy = IsA(statement->utilityStmt, CopyStmt) && dlist_is_empty(&statements);

	(previous_process_utility ? previous_process_utility : standard_ProcessUtility)(
		statement, sql, read_only_tree, context, params, environment, dest, completion);

	if (outermost_copy && unsettled() && vso_trigger_depth() == 0)
		settle();
}

static void
transaction_event(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
	{
		if (unsettled())
			settle();
		return;
	}
	tally = (Tally){0};
	saved = NULL;
	trials = NULL;
	trials_capacity = 0;
}

static void
subtransaction_event(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
					 void *arg)
{
	SavedTally *entry = saved;

	if (entry == NULL || entry->subxact != subxact)
		return;

	if (event == SUBXACT_EVENT_ABORT_SUB)
	{
		/* Trials that have been settled since are not brought back. */
		entry->tally.ntrials = Min(entry->tally.ntrials, tally.ntrials);
		tally = entry->tally;
	}
	else if (event != SUBXACT_EVENT_COMMIT_SUB)
		return;
	else if (entry->outer == NULL || entry->outer->subxact != parent)
	{
		entry->subxact = parent;
		return;
	}
	saved = entry->outer;
	pfree(entry);
}

static void
end_statement(void *arg)
{
	VsoStatement *statement = arg;
	ErrorContextCallback quiet;

	dlist_delete(&statement->link);
	if (statement->quarantined + statement->duplicates == 0 || !IsTransactionState())
		return;

	vso_quiet_begin(&quiet);
	ereport(NOTICE,
			errmsg("rows quarantined: %lld, duplicates skipped: %lld",
				   (long long) statement->quarantined, (long long) statement->duplicates),
			statement->quarantined > 0 ? errhint("See vso.quarantine.") : 0);
	vso_quiet_end(&quiet);
}

VsoStatement *
vso_statement(MemoryContext context)
{
	VsoStatement *statement;
	dlist_iter iter;

	dlist_foreach (iter, &statements)
	{
		statement = dlist_container(VsoStatement, link, iter.cur);
		if (statement->context == context)
			return statement;
	}

	statement = MemoryContextAllocZero(context, sizeof(VsoStatement));
	statement->context = context;
	statement->on_end.func = end_statement;
	statement->on_end.arg = statement;
	MemoryContextRegisterResetCallback(context, &statement->on_end);
	dlist_push_head(&statements, &statement->link);
	return statement;
}

void
vso_tally_init(void)
{
	previous_executor_end = ExecutorEnd_hook;
	ExecutorEnd_hook = executor_end;
	previous_process_utility = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
	RegisterXactCallback(transaction_event, NULL);
	RegisterSubXactCallback(subtransaction_event, NULL);
}
