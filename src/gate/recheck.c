/*
 * recheck.c
 *	  Admitting a document once, although PostgreSQL evaluates the call again.
 *
 * When UPDATE, DELETE or FOR UPDATE finds that another transaction has changed its row, it runs the
 * plan a second time for that row (EvalPlanQual).  In UPDATE ... SET x = vso.enforce(...) the call
 * would then find its own key taken, and report as done what the error is about to roll back.
 *
 * The second run has an executor of its own, whose memory is a child of the first one's, for the
 * same plan nodes.  That is how a call finds its original, and can give the same answer.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "lib/stringinfo.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "audit/audit.h"
#include "gate/recheck.h"

struct VsoAdmissions
{
	const void *node; /* the call in the plan */
	MemoryContext context;
	VsoAdmissions *original; /* NULL unless this is a second run */
	dlist_node link;
	MemoryContextCallback on_end;

	/* The last call, if it was admitted. */
	bool admitted;
	bool spent;
	pg_uuid_t id;
	StringInfoData request;
	List *warnings;
	MemoryContext warnings_context; /* made on first use */
};

static dlist_head all = DLIST_STATIC_INIT(all);

static void
forget(void *arg)
{
	dlist_delete(&((VsoAdmissions *) arg)->link);
}

VsoAdmissions *
vso_admissions_create(const FmgrInfo *call)
{
	MemoryContext previous = MemoryContextSwitchTo(call->fn_mcxt);
	VsoAdmissions *admissions = palloc0(sizeof(VsoAdmissions));
	dlist_iter iter;

	admissions->node = call->fn_expr;
	admissions->context = call->fn_mcxt;
	initStringInfo(&admissions->request);
	MemoryContextSwitchTo(previous);

	dlist_foreach (iter, &all)
	{
		VsoAdmissions *other = dlist_container(VsoAdmissions, link, iter.cur);

		if (other->node != NULL && other->node == call->fn_expr &&
			other->context == MemoryContextGetParent(call->fn_mcxt))
			admissions->original = other;
	}
	admissions->on_end = (MemoryContextCallback){.func = forget, .arg = admissions};
	MemoryContextRegisterResetCallback(call->fn_mcxt, &admissions->on_end);
	dlist_push_head(&all, &admissions->link);
	return admissions;
}

static void
append_string(StringInfo bytes, const char *string)
{
	appendBinaryStringInfo(bytes, string, (int) strlen(string) + 1);
}

/* All that a verdict on a parsed document depends on, apart from the data. */
static void
describe_request(const VsoAction *action, StringInfo bytes)
{
	int32 contract[] = {action->contract->id, action->contract->version};

	resetStringInfo(bytes);
	appendBinaryStringInfo(bytes, (const char *) contract, sizeof(contract));
	appendBinaryStringInfo(bytes, (const char *) &action->fingerprint, sizeof(VsoFingerprint));
	append_string(bytes, action->key != NULL ? action->key : "");
	append_string(bytes, action->principal);
	appendBinaryStringInfo(bytes, VARDATA(action->context), VARSIZE(action->context) - VARHDRSZ);
}

/* Keeps what a verdict shows of them. */
static void
keep_warnings(VsoAdmissions *last, List *warnings)
{
	MemoryContext previous;
	ListCell *cell;

	last->warnings = NIL;
	if (warnings == NIL)
		return;

	if (last->warnings_context == NULL)
		last->warnings_context =
			AllocSetContextCreate(last->context, "vso warnings", ALLOCSET_SMALL_SIZES);
	MemoryContextReset(last->warnings_context);
	previous = MemoryContextSwitchTo(last->warnings_context);
	foreach (cell, warnings)
	{
		const VsoFinding *warning = lfirst(cell);
		VsoFinding *copy = palloc(sizeof(VsoFinding));

		*copy = (VsoFinding){.path = pstrdup(warning->path),
							 .keyword = warning->keyword ? pstrdup(warning->keyword) : NULL,
							 .rule = warning->rule ? pstrdup(warning->rule) : NULL,
							 .message = pstrdup(warning->message)};
		last->warnings = lappend(last->warnings, copy);
	}
	MemoryContextSwitchTo(previous);
}

/* If the request is the one that was last admitted, gives it that verdict. */
static bool
repeat_verdict(const VsoAdmissions *last, VsoRequest *request, VsoVerdict *verdict)
{
	VsoRequest shape = *request;
	StringInfoData bytes;

	shape.purpose = VSO_SHAPE;
	shape.audited = false;
	vso_judge(&shape, verdict);
	if (verdict->failure != VSO_OK)
		return false;

	vso_fingerprint(shape.action.doc, &shape.action.fingerprint);
	initStringInfo(&bytes);
	describe_request(&shape.action, &bytes);
	if (bytes.len != last->request.len || memcmp(bytes.data, last->request.data, bytes.len) != 0)
		return false;

	request->action.doc = shape.action.doc;
	request->action.id = last->id;
	verdict->gates[VSO_GATE_SEMANTIC] = verdict->gates[VSO_GATE_EXECUTION] = VSO_PASS;
	verdict->next = VSO_NEXT_PROCEED;
	verdict->warnings = last->warnings;
	return true;
}

void
vso_admit_once(VsoAdmissions *admissions, VsoRequest *request, VsoVerdict *verdict)
{
	VsoAdmissions *last = admissions->original ? admissions->original : admissions;

	if (admissions->original != NULL && last->admitted)
	{
		if (repeat_verdict(last, request, verdict))
			return;
		if (last->spent)
			ereport(
				ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to concurrent update"),
				errdetail("A request was admitted with values from a row that has changed since."),
				errhint("Retry the transaction with the same key."));
		vso_audit_revoke(&last->id);
	}

	last->admitted = false;
	vso_judge(request, verdict);
	if (verdict->failure != VSO_OK)
		return;

	describe_request(&request->action, &last->request);
	keep_warnings(last, verdict->warnings);
	last->id = request->action.id;
	last->spent = verdict->spent;
	last->admitted = true;
}
