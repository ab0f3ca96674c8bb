/*
 * failure.c
 *	  The table of failure classes.
 */
#include "postgres.h"

#include "base/failure.h"

const VsoFailureClass vso_failure_classes[VSO_NUM_FAILURES] = {
	[VSO_OK] = {"ok", VSO_GATE_EXECUTION, VSO_NEXT_PROCEED, ERRCODE_SUCCESSFUL_COMPLETION},
	[VSO_MALFORMED_JSON] = {"malformed_json", VSO_GATE_PARSE, VSO_NEXT_RETRY,
							ERRCODE_INVALID_TEXT_REPRESENTATION},
	[VSO_DUPLICATE_PROPERTY] = {"duplicate_property", VSO_GATE_PARSE, VSO_NEXT_RETRY,
								ERRCODE_INVALID_TEXT_REPRESENTATION},
	[VSO_UNSTORABLE] = {"unstorable", VSO_GATE_PARSE, VSO_NEXT_RETRY,
						ERRCODE_INVALID_TEXT_REPRESENTATION},
	[VSO_LIMIT_EXCEEDED] = {"limit_exceeded", VSO_GATE_PARSE, VSO_NEXT_STOP,
							ERRCODE_CHECK_VIOLATION},
	[VSO_REFUSAL] = {"refusal", VSO_GATE_PROVIDER, VSO_NEXT_STOP, ERRCODE_CHECK_VIOLATION},
	[VSO_SAFETY_STOP] = {"safety_stop", VSO_GATE_PROVIDER, VSO_NEXT_STOP, ERRCODE_CHECK_VIOLATION},
	[VSO_TRUNCATED] = {"truncated", VSO_GATE_PROVIDER, VSO_NEXT_RETRY, ERRCODE_CHECK_VIOLATION},
	[VSO_INCOMPLETE] = {"incomplete", VSO_GATE_PROVIDER, VSO_NEXT_RESEND, ERRCODE_CHECK_VIOLATION},
	[VSO_TIMEOUT] = {"timeout", VSO_GATE_PROVIDER, VSO_NEXT_RESEND, ERRCODE_CHECK_VIOLATION},
	[VSO_PROVIDER_ERROR] = {"provider_error", VSO_GATE_PROVIDER, VSO_NEXT_RESEND,
							ERRCODE_CHECK_VIOLATION},
	[VSO_NO_OUTPUT] = {"no_output", VSO_GATE_PROVIDER, VSO_NEXT_RETRY, ERRCODE_CHECK_VIOLATION},
	[VSO_AMBIGUOUS_OUTPUT] = {"ambiguous_output", VSO_GATE_PROVIDER, VSO_NEXT_RETRY,
							  ERRCODE_CHECK_VIOLATION},
	[VSO_PROVIDER_DRIFT] = {"provider_drift", VSO_GATE_PROVIDER, VSO_NEXT_RETRY,
							ERRCODE_CHECK_VIOLATION},
	[VSO_SCHEMA_VIOLATION] = {"schema_violation", VSO_GATE_SCHEMA, VSO_NEXT_RETRY,
							  ERRCODE_CHECK_VIOLATION},
	[VSO_SCHEMA_VERSION_MISMATCH] = {"schema_version_mismatch", VSO_GATE_SCHEMA, VSO_NEXT_STOP,
									 ERRCODE_CHECK_VIOLATION},
	[VSO_RULE_VIOLATION] = {"rule_violation", VSO_GATE_SEMANTIC, VSO_NEXT_STOP,
							ERRCODE_CHECK_VIOLATION},
	[VSO_NOT_FOUND] = {"not_found", VSO_GATE_SEMANTIC, VSO_NEXT_RETRY, ERRCODE_CHECK_VIOLATION},
	[VSO_RULE_ERROR] = {"rule_error", VSO_GATE_SEMANTIC, VSO_NEXT_STOP, ERRCODE_CHECK_VIOLATION},
	[VSO_UNAUTHORIZED] = {"unauthorized", VSO_GATE_EXECUTION, VSO_NEXT_STOP,
						  ERRCODE_INSUFFICIENT_PRIVILEGE},
	[VSO_UNAUTHORIZED_TOOL] = {"unauthorized_tool", VSO_GATE_EXECUTION, VSO_NEXT_STOP,
							   ERRCODE_INSUFFICIENT_PRIVILEGE},
	[VSO_MISSING_KEY] = {"missing_key", VSO_GATE_EXECUTION, VSO_NEXT_STOP, ERRCODE_CHECK_VIOLATION},
	[VSO_DUPLICATE] = {"duplicate", VSO_GATE_EXECUTION, VSO_NEXT_DONE, ERRCODE_UNIQUE_VIOLATION},
	[VSO_IN_PROGRESS] = {"in_progress", VSO_GATE_EXECUTION, VSO_NEXT_RECONCILE,
						 ERRCODE_UNIQUE_VIOLATION},
	[VSO_KEY_CONFLICT] = {"key_conflict", VSO_GATE_EXECUTION, VSO_NEXT_STOP,
						  ERRCODE_UNIQUE_VIOLATION},
	[VSO_STALE_VERSION] = {"stale_version", VSO_GATE_EXECUTION, VSO_NEXT_REFRESH,
						   ERRCODE_CHECK_VIOLATION},
	[VSO_PRECONDITION_FAILED] = {"precondition_failed", VSO_GATE_EXECUTION, VSO_NEXT_STOP,
								 ERRCODE_CHECK_VIOLATION},
	[VSO_CONFIRMATION_REQUIRED] = {"confirmation_required", VSO_GATE_EXECUTION, VSO_NEXT_CONFIRM,
								   ERRCODE_CHECK_VIOLATION},
	[VSO_CONFIRMATION_DENIED] = {"confirmation_denied", VSO_GATE_EXECUTION, VSO_NEXT_STOP,
								 ERRCODE_CHECK_VIOLATION},
};

const char *const vso_gate_names[VSO_NUM_GATES] = {"parse", "provider", "schema", "semantic",
												   "execution"};

const char *const vso_gate_state_names[] = {"not_run", "pass", "fail"};

const char *const vso_next_names[] = {"proceed", "admit", "retry",	   "resend",	"refresh",
									  "confirm", "done",  "reconcile", "exhausted", "stop"};

/* Finds a class, or "ok", by its name. */
bool
vso_failure_by_name(const char *name, VsoFailure *failure)
{
	for (int i = 0; i < VSO_NUM_FAILURES; i++)
	{
		if (strcmp(name, vso_failure_classes[i].name) == 0)
		{
			*failure = (VsoFailure) i;
			return true;
		}
	}
	return false;
}
