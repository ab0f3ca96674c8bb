/*
 * shield.c
 *	  Evaluating rules so that they cannot write, and their errors do not end the transaction.
 *
 * A subtransaction, a user switch and a snapshot cost more than most rules, so an attempt starts
 * without them and takes them on when the first expression asks.  They end with the attempt: an
 * error raised between two attempts must not find a subtransaction of ours on top of its handler's.
 */
#include "postgres.h"

#include "access/xact.h"
#include "pgtime.h"
#include "utils/snapmgr.h"

#include "rules/row_index.h"
#include "rules/shield.h"

static int raised_count;

/* Leaves xmin alone: snapmgr.c orders snapshots by it, and an older one is always right. */
static void
copy_visibility(Snapshot to, const SnapshotData *from)
{
	to->xmax = from->xmax;
	to->xip = from->xip;
	to->xcnt = from->xcnt;
	to->subxip = from->subxip;
	to->subxcnt = from->subxcnt;
	to->suboverflowed = from->suboverflowed;
}

/*
 * A VOLATILE function ignores the active snapshot and asks for the transaction's, which above READ
 * COMMITTED predates the resources' locks.  So that one shows the latest data too for the while.
 */
static void
read_latest(VsoShield *shield)
{
	Snapshot latest = vso_row_push_latest();

	if (!IsolationUsesXactSnapshot())
		return;
	shield->lent = GetTransactionSnapshot();
	shield->lent_content = *shield->lent;
	copy_visibility(shield->lent, latest);
}

void
vso_shield_raise(VsoShield *shield, const VsoSandbox *sandbox)
{
	MemoryContext memory = CurrentMemoryContext;

	if (shield->sandbox == sandbox)
		return;

	if (shield->raised)
		vso_revert(&shield->caller);
	else
	{
		shield->resources = CurrentResourceOwner;
		BeginInternalSubTransaction(NULL);
		MemoryContextSwitchTo(memory);
		shield->raised = true;
		raised_count++;
		XactReadOnly = true; /* until the subtransaction ends */
		if (shield->latest)
			read_latest(shield);
	}
	vso_sandbox_enter(sandbox, &shield->caller);
	shield->sandbox = sandbox;
}

/*
 * Rolls back even after success.  That restores the user, the settings and the snapshot, and also
 * takes away what a read-only transaction can still leave for the caller, such as open cursors.
 */
static void
lower(VsoShield *shield)
{
	if (shield->lent != NULL)
		copy_visibility(shield->lent, &shield->lent_content);
	shield->lent = NULL;

	RollbackAndReleaseCurrentSubTransaction();
	CurrentResourceOwner = shield->resources;
	shield->raised = false;
	shield->sandbox = NULL;
	raised_count--;
}

static bool
is_rules_own(int sqlstate, bool in_subtransaction)
{
	switch (ERRCODE_TO_CATEGORY(sqlstate))
	{
		case ERRCODE_DATA_EXCEPTION:
		case ERRCODE_PROGRAM_LIMIT_EXCEEDED:
			return true;
		case ERRCODE_CONNECTION_EXCEPTION:
		case ERRCODE_INVALID_TRANSACTION_STATE:
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
		case ERRCODE_INTERNAL_ERROR:
			return false;
		default:
			return in_subtransaction && sqlstate != ERRCODE_INSUFFICIENT_PRIVILEGE;
	}
}

int
vso_shield_attempt(VsoShield *shield, void (*work)(void *arg), void *arg)
{
	MemoryContext memory = CurrentMemoryContext;
	pg_tz *zone = session_timezone;
	volatile int sqlstate = 0;

	PG_TRY();
	{
		work(arg);
		if (shield->raised)
			lower(shield);
	}
	PG_CATCH();
	{
		ErrorData *passed_on = NULL;

		MemoryContextSwitchTo(memory);
		sqlstate = geterrcode();
		if (!is_rules_own(sqlstate, shield->raised))
			passed_on = CopyErrorData();
		FlushErrorState();
		if (shield->raised)
			lower(shield);
		session_timezone = zone;
		if (passed_on != NULL)
			ReThrowError(passed_on);
	}
	PG_END_TRY();

	MemoryContextSwitchTo(memory);
	return sqlstate;
}

bool
vso_shield_is_nested(void)
{
	return raised_count > 1;
}
