/*
 * tally.c
 *	  Proof that each admitted row was written, and each written row admitted.
 *
 * A BEFORE trigger cannot know what becomes of its row: ON CONFLICT may drop it, and a later
 * trigger may drop or change it.  So the BEFORE trigger adds a keyed hash of the guarded values to
 * a sum, the AFTER trigger takes off that of the values written, and the sum must be zero when the
 * outermost statement ends, and again before commit.  That needs no memory for each row.
 *
 * A trial, and most admissions without a key, leave nothing but an audit row.  That can be taken
 * back, so the statement need not fail.  Those guards list their rows in place of summing them.
 * AFTER triggers fire in the order of the rows, and so usually tick off the list from its start.
 *
 * Hooks find a statement's end, since statement triggers miss a write straight to a partition.
 * The hooks cannot catch the end of a COPY that itself loaded the library; the next statement or
 * the commit then fails in its place.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/quiet.h"
#include "audit/audit.h"
#include "gate/statement.h"
#include "gate/tally.h"

/* Of the entries with one hash, the written ones answer for the others in this order. */
typedef enum EntryKind
{
	WRITTEN,		  /* and must have been let through */
	WRITTEN_IN_TRIAL, /* whether it was or not */
	MUST_BE_WRITTEN,
	MAY_BE_WRITTEN, /* a trial let it through, and did not accept it */
	REVOCABLE
} EntryKind;

#define KIND_BITS 3

typedef struct Entry
{
	uint64 hash : 64 - KIND_BITS;
	uint64 kind : KIND_BITS;
	pg_uuid_t audit_id; /* if REVOCABLE */
} Entry;

/* Entries never change until the tally is settled, so a rollback needs only a copy of this. */
typedef struct Tally
{
	uint64 sum;
	int64 rows;
	size_t nentries;
	size_t nticked; /* so many of the first entries are known to be written */
} Tally;

/* The tally as it was before a subtransaction first changed it. */
typedef struct SavedTally
{
	SubTransactionId subxact;
	Tally tally;
	struct SavedTally *outer;
} SavedTally;

static Tally tally;
static Oid last_table;

/* These live in TopTransactionContext. */
static SavedTally *saved;
static Entry *entries;
static size_t capacity;

static ExecutorEnd_hook_type previous_executor_end;
static ProcessUtility_hook_type previous_process_utility;

static void
prepare_change(const VsoPreparedGuard *prepared)
{
	SubTransactionId subxact = GetCurrentSubTransactionId();
	SavedTally *copy;

	last_table = prepared->table;
	if (subxact == TopSubTransactionId || (saved != NULL && saved->subxact == subxact))
		return;
	copy = MemoryContextAlloc(TopTransactionContext, sizeof(SavedTally));
	*copy = (SavedTally){subxact, tally, saved};
	saved = copy;
}

static bool
lists_rows(const VsoGuard *guard)
{
	return guard->mode == VSO_MODE_WARN || (guard->column[VSO_USE_KEY] == NULL && !guard->response);
}

static Entry *
add_entry(uint64 hash, EntryKind kind)
{
	if (tally.nentries == capacity)
	{
		size_t larger = Max(capacity * 2, 16);

		entries = entries ? repalloc_huge(entries, larger * sizeof(Entry))
						  : MemoryContextAlloc(TopTransactionContext, larger * sizeof(Entry));
		capacity = larger;
	}
	entries[tally.nentries] = (Entry){hash >> KIND_BITS, kind};
	return &entries[tally.nentries++];
}

void
vso_tally_passed(const VsoPreparedGuard *prepared, uint64 hash, const pg_uuid_t *revocable)
{
	prepare_change(prepared);
	if (!lists_rows(prepared->guard))
	{
		tally.sum += hash;
		tally.rows++;
	}
	else if (revocable != NULL)
		add_entry(hash, REVOCABLE)->audit_id = *revocable;
	else
		add_entry(hash, prepared->guard->mode == VSO_MODE_WARN ? MAY_BE_WRITTEN : MUST_BE_WRITTEN);
}

void
vso_tally_written(const VsoPreparedGuard *prepared, uint64 hash)
{
	prepare_change(prepared);
	if (!lists_rows(prepared->guard))
	{
		tally.sum -= hash;
		tally.rows--;
	}
	else if (tally.nticked < tally.nentries && entries[tally.nticked].hash == hash >> KIND_BITS &&
			 entries[tally.nticked].kind >= MUST_BE_WRITTEN)
		tally.nticked++;
	else
		add_entry(hash, prepared->guard->mode == VSO_MODE_WARN ? WRITTEN_IN_TRIAL : WRITTEN);
}

static const char *
last_table_name(void)
{
	const char *name = get_rel_name(last_table);

	return name != NULL ? name : "(dropped)";
}

static void
raise_unwritten(void)
{
	ereport(
		ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
		errmsg("a row admitted for table \"%s\" was not written", last_table_name()),
		errdetail(
			"ON CONFLICT or another trigger left it out, so its key, version or approval would be used up without its row."),
		errhint(
			"To pass over replays, attach with key_column and on_duplicate => 'skip'. With DO UPDATE, set every guarded column from EXCLUDED."));
}

static void
raise_unchecked(void)
{
	ereport(
		ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
		errmsg("a row was written to table \"%s\" with values that its guard did not check",
			   last_table_name()),
		errdetail("A trigger that fires after the guard changed a guarded column."),
		errhint(
			"Triggers fire in order of name. Rename the other one so that the guard comes last."));
}

static int
compare_entries(const void *a, const void *b, void *arg)
{
	const Entry *x = a;
	const Entry *y = b;

	if (x->hash != y->hash)
		return x->hash < y->hash ? -1 : 1;
	return (int) x->kind - (int) y->kind;
}

/* Pairs the written rows with those that were let through, and deals with what is left over. */
static void
reconcile(Entry *open, size_t count)
{
	size_t written = 0; /* of this hash, and not yet paired */

	qsort_interruptible(open, count, sizeof(Entry), compare_entries, NULL);
	for (size_t first = 0, i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (open[i].kind < MUST_BE_WRITTEN)
			written++;
		else if (written > 0)
			written--;
		else if (open[i].kind == MUST_BE_WRITTEN)
			raise_unwritten();
		else if (open[i].kind == REVOCABLE)
			vso_audit_revoke(&open[i].audit_id);

		if (i + 1 < count && open[i + 1].hash == open[i].hash)
			continue;
		if (written > 0 && open[first].kind == WRITTEN)
			raise_unchecked();
		written = 0;
		first = i + 1;
	}
}

static bool
is_balanced(const Tally *t)
{
	return t->sum == 0 && t->rows == 0 && t->nticked == t->nentries;
}

static void
settle(void)
{
	Tally ended = tally;
	ErrorContextCallback quiet;

	tally = (Tally){0};
	if (is_balanced(&ended))
		return;

	vso_quiet_begin(&quiet);
	if (ended.rows > 0)
		raise_unwritten();
	if (ended.rows < 0 || ended.sum != 0)
		raise_unchecked();
	PushActiveSnapshot(GetTransactionSnapshot());
	reconcile(entries + ended.nticked, ended.nentries - ended.nticked);
	PopActiveSnapshot();
	vso_quiet_end(&quiet);
}

/* A subtransaction must not settle what it found open: its rollback would undo the settling. */
static bool
may_settle_here(void)
{
	for (const SavedTally *copy = saved; copy != NULL; copy = copy->outer)
	{
		if (!is_balanced(&copy->tally))
			return false;
	}
	return !IsSubTransaction() || (saved != NULL && saved->subxact == GetCurrentSubTransactionId());
}

static void
statement_ended(void)
{
	if ((tally.sum != 0 || tally.rows != 0 || tally.nentries != 0) && !vso_statement_is_running() &&
		may_settle_here())
		settle();
}

static void
executor_end(QueryDesc *query)
{
	(previous_executor_end ? previous_executor_end : standard_ExecutorEnd)(query);
	statement_ended();
}

static void
process_utility(PlannedStmt *statement, const char *sql, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				DestReceiver *dest, QueryCompletion *completion)
{
	bool is_copy = IsA(statement->utilityStmt, CopyStmt);

	(previous_process_utility ? previous_process_utility : standard_ProcessUtility)(
		statement, sql, read_only_tree, context, params, environment, dest, completion);

	/* COPY keeps its triggers' state in its caller's memory, which outlasts it. */
	if (is_copy)
	{
		vso_statement_end(CurrentMemoryContext);
		statement_ended();
	}
}

static void
transaction_event(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
	{
		settle();
		return;
	}
	tally = (Tally){0};
	saved = NULL;
	entries = NULL;
	capacity = 0;
}

static void
subtransaction_event(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
					 void *arg)
{
	SavedTally *copy = saved;

	if (copy == NULL || copy->subxact != subxact)
		return;

	if (event == SUBXACT_EVENT_ABORT_SUB)
		tally = copy->tally;
	else if (event != SUBXACT_EVENT_COMMIT_SUB)
		return;
	else if (parent != (copy->outer != NULL ? copy->outer->subxact : TopSubTransactionId))
	{
		copy->subxact = parent;
		return;
	}
	saved = copy->outer;
	pfree(copy);
}

void
vso_tally_init(void)
{
	vso_statement_init();
	previous_executor_end = ExecutorEnd_hook;
	ExecutorEnd_hook = executor_end;
	previous_process_utility = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
	RegisterXactCallback(transaction_event, NULL);
	RegisterSubXactCallback(subtransaction_event, NULL);
}
