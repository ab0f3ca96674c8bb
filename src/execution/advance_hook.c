/*
 * advance_hook.c
 *	  Getting control at commit, at a point where users' code may still run.
 *
 * The advance must come after all that the application does, and may fire triggers.  A deferred
 * trigger of vso's would run early after SET CONSTRAINTS ALL IMMEDIATE.  A pre-commit callback runs
 * too late: postgres_fdw may have had its turn, and a trigger that then used a foreign table would
 * bring the server down.
 *
 * Between the two, commit drops the transaction's portals, allows that their clean-up runs any
 * code, and goes round again for what that code left behind.  So vso opens an empty, unlisted
 * portal, and advances when it is dropped.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "utils/portal.h"
#include "utils/snapmgr.h"

#include "base/quiet.h"
#include "execution/advance.h"
#include "execution/spent_set.h"

#define PORTAL_NAME "<vso advance>"

static bool portal_is_open;

static void
reopen_portal(void *arg)
{
	if (vso_spent_set_is_pending())
		vso_advance_at_commit();
}

/* CLOSE ALL would close a new portal as well, so wait until the command's memory is freed. */
static void
reopen_portal_later(void)
{
	MemoryContextCallback *callback = palloc0(sizeof(MemoryContextCallback));

	callback->func = reopen_portal;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
}

static void
advance_all(void)
{
	ErrorContextCallback quiet;

	vso_quiet_begin(&quiet);
	do
	{
		/* Closing another portal may have queued triggers, which must not run as the owner. */
		AfterTriggerFireDeferred();
		PushActiveSnapshot(GetTransactionSnapshot());
		vso_advance();
		PopActiveSnapshot();
	} while (vso_spent_set_is_pending());
	vso_quiet_end(&quiet);
}

static void
drop_portal(Portal portal)
{
	portal->cleanup = NULL;

	if (!IsTransactionState() || !vso_spent_set_is_pending())
		portal_is_open = false;
	else if (ActiveSnapshotSet() || IsSubTransaction())
	{
		/* Every command has a snapshot, and a commit has none. */
		portal_is_open = false;
		reopen_portal_later();
	}
	else
	{
		PG_TRY();
		{
			/* Keep a trigger from closing it a second time. */
			portal->status = PORTAL_ACTIVE;
			advance_all();
		}
		PG_FINALLY();
		{
			portal->status = PORTAL_DONE;
			portal_is_open = false;
		}
		PG_END_TRY();
	}
}

/* Whatever became of the portal, a spent version must not be committed as if it were not. */
static void
check_advanced(XactEvent event, void *arg)
{
	if ((event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) &&
		vso_spent_set_is_pending())
		elog(ERROR, "spent resource versions were not advanced");
}

void
vso_advance_at_commit(void)
{
	static bool registered;
	Portal portal;

	if (portal_is_open)
		return;
	if (!registered)
		RegisterXactCallback(check_advanced, NULL);
	registered = true;

	portal = CreatePortal(PORTAL_NAME, false, false);
	portal->status = PORTAL_DONE;
	portal->visible = false;
	portal->cleanup = drop_portal;

	/* It belongs to the whole transaction, and holds no resources. */
	portal->createSubid = portal->activeSubid = TopSubTransactionId;
	portal->createLevel = 1;
	ResourceOwnerDelete(portal->resowner);
	portal->resowner = NULL;
	portal_is_open = true;
}
