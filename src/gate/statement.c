/*
 * statement.c
 *	  The running statements in which a guard has fired.
 *
 * A trigger cannot see its statement, only the memory context in which the statement keeps the
 * trigger's state.  So that context stands for the statement.
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "utils/fmgrprotos.h"

#include "base/quiet.h"
#include "gate/statement.h"

static dlist_head running = DLIST_STATIC_INIT(running); /* the innermost first */

static void
forget(VsoStatement *statement)
{
	dlist_delete(&statement->link);
	statement->running = false;
}

static void
end_statement(void *arg)
{
	VsoStatement *statement = arg;
	ErrorContextCallback quiet;

	if (!statement->running)
		return;
	forget(statement);
	if (statement->quarantined + statement->duplicates == 0 || !IsTransactionState())
		return;

	vso_quiet_begin(&quiet);
	ereport(NOTICE,
			errmsg("rows quarantined: %lld, duplicates skipped: %lld",
				   (long long) statement->quarantined, (long long) statement->duplicates),
			statement->quarantined > 0 ? errhint("See vso.quarantine.") : 0);
	vso_quiet_end(&quiet);
}

static VsoStatement *
find_statement(MemoryContext context)
{
	dlist_iter iter;

	dlist_foreach (iter, &running)
	{
		VsoStatement *statement = dlist_container(VsoStatement, link, iter.cur);

		if (statement->context == context)
			return statement;
	}
	return NULL;
}

VsoStatement *
vso_statement(MemoryContext context)
{
	VsoStatement *statement = find_statement(context);

	if (statement != NULL)
		return statement;

	statement = MemoryContextAlloc(context, sizeof(VsoStatement));
	*statement = (VsoStatement){.context = context,
								.running = true,
								.subxact = GetCurrentSubTransactionId(),
								.on_end = {.func = end_statement, .arg = statement}};
	MemoryContextRegisterResetCallback(context, &statement->on_end);
	dlist_push_head(&running, &statement->link);
	return statement;
}

void
vso_statement_end(MemoryContext context)
{
	VsoStatement *statement = find_statement(context);

	if (statement != NULL)
		end_statement(statement);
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
bool
vso_statement_is_running(void)
{
	return !dlist_is_empty(&running) || vso_trigger_depth() > 0;
}

/* The memory of a statement that failed in an SQL function can last as long as the transaction. */
static void
subtransaction_event(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
					 void *arg)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && !dlist_is_empty(&running))
	{
		VsoStatement *statement = dlist_head_element(VsoStatement, link, &running);

		if (statement->subxact < subxact)
			break;
		forget(statement);
	}
}

void
vso_statement_init(void)
{
	RegisterSubXactCallback(subtransaction_event, NULL);
}
