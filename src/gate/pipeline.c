/*
 * pipeline.c
 *	  The five gates, in the one order in which every caller runs them.
 *
 * Each step returns true to go on, or fills in the verdict and returns false.  Nothing is written
 * until every check has passed, so a rejection needs no undoing and never uses up a key.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/compat.h"
#include "base/limits.h"
#include "json/parse.h"
#include "provider/output.h"
#include "execution/key.h"
#include "execution/version.h"
#include "audit/audit.h"
#include "gate/pipeline.h"

typedef struct Judgement
{
	VsoRequest *request;
	VsoAction *action;
	const VsoContract *contract;
	VsoVerdict *verdict;
	const VsoOutput *output; /* NULL without an envelope */
	VsoVerdict before_key;
	List *fired; /* the confirm rules that ask for approval */
} Judgement;

/* For the classes that have nothing more particular to say. */
static const char *const explanations[VSO_NUM_FAILURES] = {
	[VSO_REFUSAL] = "the model refused to answer",
	[VSO_SAFETY_STOP] = "the provider's safety filter stopped the output",
	[VSO_TRUNCATED] = "the output was cut off at the token limit; keep it shorter",
	[VSO_INCOMPLETE] = "the model had not finished",
	[VSO_TIMEOUT] = "the request to the provider timed out",
	[VSO_PROVIDER_ERROR] = "the provider reported an error, or its response is of an unknown kind",
	[VSO_NO_OUTPUT] = "there was no output; answer with one JSON document",
	[VSO_AMBIGUOUS_OUTPUT] = "there were several answers or tool calls; give exactly one",
	[VSO_SCHEMA_VERSION_MISMATCH] = "this version of the contract is retired or does not exist",
	[VSO_UNAUTHORIZED_TOOL] = "the model called a tool that is not this contract's",
	[VSO_MISSING_KEY] = "this contract needs an idempotency key; pass one that names the action",
	[VSO_DUPLICATE] = "this key has already been admitted with the same document",
	[VSO_IN_PROGRESS] = "this key has been admitted, and its result is not yet recorded",
	[VSO_KEY_CONFLICT] = "this key has already been admitted with another document",
	[VSO_STALE_VERSION] = "the row has changed since it was read, or its version is already used",
	[VSO_CONFIRMATION_DENIED] = "a person has denied the request with this key",
};

static VsoFinding *
whole_document_finding(const char *keyword, const char *message)
{
	VsoFinding *finding = palloc(sizeof(VsoFinding));

	*finding =
		(VsoFinding){.path = "", .declared_path = "", .keyword = keyword, .message = message};
	return finding;
}

static bool
reject_with(Judgement *j, VsoGate gate, VsoFailure failure, List *errors)
{
	VsoVerdict *verdict = j->verdict;

	verdict->failure = failure;
	verdict->class_name = vso_failure_classes[failure].name;
	verdict->next = vso_failure_classes[failure].next;
	verdict->gate = gate;
	verdict->gates[gate] = VSO_FAIL;
	verdict->errors = errors;
	return false;
}

static bool
reject_saying(Judgement *j, VsoFailure failure, const char *message)
{
	const VsoFailureClass *class = &vso_failure_classes[failure];

	return reject_with(j, class->gate, failure,
					   list_make1(whole_document_finding(class->name, message)));
}

/* Passes on VSO_OK, so that a step can end with another module's answer. */
static bool
accept_if_ok(Judgement *j, VsoFailure failure)
{
	return failure == VSO_OK || reject_saying(j, failure, explanations[failure]);
}

static bool
accept_if_fresh(Judgement *j, const char *stale_resource)
{
	VsoFinding *finding;

	if (stale_resource == NULL)
		return true;
	finding = whole_document_finding(NULL, explanations[VSO_STALE_VERSION]);
	finding->rule = stale_resource;
	return reject_with(j, VSO_GATE_EXECUTION, VSO_STALE_VERSION, list_make1(finding));
}

static bool
check_envelope(Judgement *j)
{
	List *outputs = j->request->outputs;
	const char *tool = j->contract->tool;

	if (outputs == NIL)
		return j->request->source || j->action->doc || accept_if_ok(j, VSO_NO_OUTPUT);

	j->output = linitial(outputs);
	if (j->output->status != VSO_OK)
		return accept_if_ok(j, j->output->status);
	if (list_length(outputs) > 1)
		return accept_if_ok(j, VSO_AMBIGUOUS_OUTPUT);
	if (j->output->body == NULL)
		return accept_if_ok(j, VSO_NO_OUTPUT);
	if (j->output->tool == NULL && tool != NULL)
		return reject_saying(j, VSO_NO_OUTPUT,
							 psprintf("there was no tool call; call the tool \"%s\"", tool));

	j->verdict->gates[VSO_GATE_PROVIDER] = VSO_PASS;
	if (j->output->tool != NULL && strcmp(j->output->tool, tool ? tool : j->contract->name) != 0)
		return accept_if_ok(j, VSO_UNAUTHORIZED_TOOL);
	return true;
}

static bool
check_syntax(Judgement *j)
{
	const text *source = j->output ? j->output->body : j->request->source;
	VsoParsed parsed;

	if (source == NULL)
	{
		const char *limit = vso_exceeded_limit(j->action->doc);

		if (limit == NULL)
			return true;
		j->action->doc = NULL;
		return reject_saying(j, VSO_LIMIT_EXCEEDED, limit);
	}

	parsed = vso_parse(VARDATA_ANY(source), VARSIZE_ANY_EXHDR(source));
	if (parsed.failure != VSO_OK)
		return reject_saying(j, parsed.failure, parsed.message);
	if (parsed.fenced)
		j->verdict->warnings = list_make1(
			whole_document_finding("code_fence", "the output was inside a Markdown code fence"));
	j->action->doc = parsed.doc;
	j->verdict->gates[VSO_GATE_PARSE] = VSO_PASS;
	return true;
}

static bool
undo_export(Judgement *j)
{
	VsoRestored restored;

	if (j->contract->exports == NULL || j->contract->retired || j->request->restored)
		return true;

	restored = vso_exports_restore(j->contract->exports, j->output ? j->output->provider : NULL,
								   j->output ? j->output->model : NULL, j->action->doc);
	j->verdict->profile_revision = restored.profile_revision;
	if (restored.failure != VSO_OK)
		return reject_with(j, VSO_GATE_PROVIDER, restored.failure, restored.findings);
	if (restored.profile_revision != NULL)
		j->verdict->gates[VSO_GATE_PROVIDER] = VSO_PASS;
	j->action->doc = restored.doc;
	return true;
}

static bool
check_schema(Judgement *j)
{
	List *errors = NIL;
	VsoFailure failure;

	if (j->contract->retired)
		return accept_if_ok(j, VSO_SCHEMA_VERSION_MISMATCH);

	failure = vso_schema_check(j->contract->schema, j->action->doc, &errors);
	if (failure != VSO_OK)
		return reject_with(j, VSO_GATE_SCHEMA, failure, errors);
	j->verdict->gates[VSO_GATE_SCHEMA] = VSO_PASS;
	return true;
}

static bool
check_principal(Judgement *j)
{
	return !j->request->bad_principal ||
		   reject_saying(j, VSO_UNAUTHORIZED,
						 "a principal is 1 to " CppAsString2(VSO_MAX_KEY_BYTES) " bytes long");
}

static bool
check_context(Judgement *j)
{
	return !j->request->bad_context ||
		   reject_saying(
			   j, VSO_RULE_ERROR,
			   "a json context column has a repeated property, or a value that jsonb cannot hold");
}

static bool
check_key_given(Judgement *j)
{
	if (j->request->bad_key)
		return reject_saying(j, VSO_MISSING_KEY,
							 "a key is 1 to " CppAsString2(VSO_MAX_KEY_BYTES) " bytes long");
	return j->action->key != NULL || !j->contract->require_key || accept_if_ok(j, VSO_MISSING_KEY);
}

/* A key that is taken outranks whatever has been found since its turn. */
static bool
check_key(Judgement *j, VsoFailure (*ask)(const VsoAction *, Jsonb **))
{
	Jsonb *result;
	VsoFailure failure = ask(j->action, &result);

	if (failure == VSO_OK)
		return true;
	*j->verdict = j->before_key;
	j->verdict->result = result;
	return accept_if_ok(j, failure);
}

static bool
accept_outcome(Judgement *j, VsoGate gate, const VsoRuleOutcome *outcome)
{
	VsoVerdict *verdict = j->verdict;

	if (outcome->warnings != NIL)
		verdict->warnings = list_concat_copy(verdict->warnings, outcome->warnings);
	if (outcome->failure == VSO_OK)
		return true;

	reject_with(j, gate, outcome->failure, outcome->errors);
	if (outcome->own_class != NULL)
		verdict->class_name = outcome->own_class;
	if (outcome->retry)
		verdict->next = VSO_NEXT_RETRY;
	return false;
}

static bool
check_rules(Judgement *j, VsoRuleRun *run, VsoRuleKind kind)
{
	VsoGate gate = kind == VSO_RULE_SEMANTIC ? VSO_GATE_SEMANTIC : VSO_GATE_EXECUTION;
	VsoRuleOutcome outcome = {0};

	vso_rules_check(run, kind, &outcome);
	if (outcome.failure == VSO_CONFIRMATION_REQUIRED)
	{
		j->fired = outcome.errors;
		return true;
	}
	if (!accept_outcome(j, gate, &outcome))
		return false;
	if (kind == VSO_RULE_SEMANTIC)
		j->verdict->gates[gate] = VSO_PASS;
	return true;
}

static bool
check_found(Judgement *j, VsoRuleRun *run)
{
	VsoRuleOutcome outcome = {0};

	vso_rules_check_found(run, &outcome);
	return accept_outcome(j, VSO_GATE_SEMANTIC, &outcome);
}

/*
 * A replay finds its version spent.  So an admission whose versions are fresh leaves the key to its
 * claim, which saves a descent of the index, and looks it up only if it will not get that far.
 */
static bool
check_execution(Judgement *j, VsoRuleRun *run)
{
	bool key_can_wait = j->request->purpose == VSO_ADMIT && vso_versions_exist(j->action) &&
						vso_versions_check(j->action) == NULL;
	bool ok;

	j->before_key = *j->verdict;
	if (!key_can_wait && !check_key(j, vso_key_check))
		return false;
	ok = check_found(j, run) &&
		 (key_can_wait || accept_if_fresh(j, vso_versions_check(j->action))) &&
		 check_rules(j, run, VSO_RULE_SEMANTIC) && check_rules(j, run, VSO_RULE_PRECONDITION) &&
		 check_rules(j, run, VSO_RULE_CONFIRM);
	if (key_can_wait && (!ok || j->fired != NIL))
		return check_key(j, vso_key_check) && ok;
	return ok;
}

/*
 * Everything that looks at the data.  The key comes after the locks, so that a replay that had to
 * wait for the first call is a duplicate rather than stale; and after "authorize", so that a
 * stranger learns nothing of it.
 */
static bool
check_against_data(Judgement *j)
{
	VsoAction *action = j->action;
	VsoRuleArguments given = {.doc = action->doc,
							  .context = action->context,
							  .principal = action->principal,
							  .lock = j->request->purpose == VSO_ADMIT};
	VsoRuleRun *run = vso_rules_begin(j->contract->rules, &given);

	if (!check_rules(j, run, VSO_RULE_AUTHORIZE))
		return false;
	if (j->request->purpose == VSO_VALIDATE)
		return check_found(j, run) && check_rules(j, run, VSO_RULE_SEMANTIC);
	action->rows = vso_rules_rows(run);
	return check_key_given(j) && check_execution(j, run);
}

static bool
check_approval(Judgement *j)
{
	VsoFailure failure = VSO_CONFIRMATION_REQUIRED;

	if (j->fired == NIL)
		return true;

	/* Looking for an approval locks it, which a trial must not do. */
	if (j->request->purpose == VSO_ADMIT)
		failure = vso_confirmation_check(j->action, j->fired, j->request->may_request,
										 &j->verdict->confirmation);
	if (failure == VSO_CONFIRMATION_REQUIRED)
		return reject_with(j, VSO_GATE_EXECUTION, failure, j->fired);
	return accept_if_ok(j, failure);
}

/* Takes all that an admission uses up; or none of it, if another transaction got there first. */
static bool
claim(Judgement *j)
{
	const VsoAction *action = j->action;

	if (!check_key(j, vso_key_claim))
		return false;
	if (!accept_if_fresh(j, vso_versions_spend(action)))
	{
		vso_key_unclaim(action);
		return false;
	}
	if (j->fired != NIL)
		vso_confirmation_use(action, &j->verdict->confirmation);
	j->verdict->spent = action->key != NULL || j->fired != NIL || vso_versions_exist(action);
	return true;
}

static bool
run_gates(Judgement *j)
{
	VsoPurpose purpose = j->request->purpose;
	bool parsed = check_envelope(j) && check_syntax(j);
	bool restored = parsed && undo_export(j);

	if (purpose >= VSO_TRY && j->action->doc != NULL)
		vso_fingerprint(j->action->doc, &j->action->fingerprint);
	if (!(restored && check_schema(j)))
		return false;
	if (purpose == VSO_SHAPE)
		return true;
	if (!(check_principal(j) && check_context(j) && check_against_data(j)))
		return false;
	if (purpose == VSO_VALIDATE)
		return true;
	if (!check_approval(j) || (purpose == VSO_ADMIT && !claim(j)))
		return false;
	j->verdict->gates[VSO_GATE_EXECUTION] = VSO_PASS;
	return true;
}

void
vso_verdict_audit(const VsoRequest *request, const VsoVerdict *verdict)
{
	VsoAuditEntry entry = {.action = &request->action,
						   .failure = verdict->class_name,
						   .gate = verdict->gate,
						   .gates = verdict->gates,
						   .attempt = request->attempt,
						   .guard_mode = request->guard_mode,
						   .output = request->outputs ? linitial(request->outputs) : NULL,
						   .profile_revision = verdict->profile_revision,
						   .errors = verdict->errors,
						   .warnings = verdict->warnings};

	vso_audit_write(&entry);
}

void
vso_judge(VsoRequest *request, VsoVerdict *verdict)
{
	Judgement j = {.request = request,
				   .action = &request->action,
				   .contract = request->action.contract,
				   .verdict = verdict};

	*verdict = (VsoVerdict){.failure = VSO_OK};
	if (run_gates(&j))
		verdict->next = request->purpose == VSO_ADMIT ? VSO_NEXT_PROCEED : VSO_NEXT_ADMIT;
	else if (request->attempt >= j.contract->max_attempts &&
			 (verdict->next == VSO_NEXT_RETRY || verdict->next == VSO_NEXT_RESEND ||
			  verdict->next == VSO_NEXT_REFRESH))
		verdict->next = VSO_NEXT_EXHAUSTED;

	if (request->audited)
		vso_verdict_audit(request, verdict);
}

Jsonb *
vso_empty_context(void)
{
	static Jsonb *empty;

	if (empty == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
		JsonbValue object = {.type = jbvObject};

		empty = JsonbValueToJsonb(&object);
		MemoryContextSwitchTo(previous);
	}
	return empty;
}
