/*
 * stop.c
 *	  What each API's stop values and error codes mean.
 *
 * Providers keep adding values, so no table takes one that it does not list for a success.
 */
#include "postgres.h"

#include "provider/stop.h"

/* clang-format off */

/* OpenAI Chat Completions and compatible servers: finish_reason. */
const VsoStop vso_chat_stops[] = {
	{"stop", VSO_OK},
	{"tool_calls", VSO_OK},
	{"function_call", VSO_OK},
	{"length", VSO_TRUNCATED},
	{"model_length", VSO_TRUNCATED},
	{"repetition", VSO_TRUNCATED},
	{"content_filter", VSO_SAFETY_STOP},
	{"abort", VSO_INCOMPLETE},
	{"error", VSO_PROVIDER_ERROR},
	{"insufficient_system_resource", VSO_PROVIDER_ERROR},
	{NULL, VSO_PROVIDER_ERROR}
};

/* OpenAI Responses: status, of the response or of one item. */
const VsoStop vso_responses_statuses[] = {
	{"completed", VSO_OK},
	{"incomplete", VSO_INCOMPLETE},
	{"queued", VSO_INCOMPLETE},
	{"in_progress", VSO_INCOMPLETE},
	{"cancelled", VSO_INCOMPLETE},
	{"failed", VSO_PROVIDER_ERROR},
	{NULL, VSO_PROVIDER_ERROR}
};

/* OpenAI Responses: incomplete_details.reason. */
const VsoStop vso_responses_incomplete_reasons[] = {
	{"max_output_tokens", VSO_TRUNCATED},
	{"max_messages", VSO_TRUNCATED},
	{"content_filter", VSO_SAFETY_STOP},
	{"steered", VSO_INCOMPLETE},
	{"reasoning_deadline_exceeded", VSO_TIMEOUT},
	{NULL, VSO_INCOMPLETE}
};

/* Anthropic Messages: stop_reason. */
const VsoStop vso_anthropic_stops[] = {
	{"end_turn", VSO_OK},
	{"tool_use", VSO_OK},
	{"stop_sequence", VSO_OK},
	{"max_tokens", VSO_TRUNCATED},
	{"model_context_window_exceeded", VSO_TRUNCATED},
	{"refusal", VSO_REFUSAL},
	{"schema_enforcement_failed", VSO_PROVIDER_ERROR},
	{"pause_turn", VSO_INCOMPLETE},
	{"compaction", VSO_INCOMPLETE},
	{"server_timeout", VSO_TIMEOUT},
	{NULL, VSO_PROVIDER_ERROR}
};

/* Anthropic batches: result.type. */
const VsoStop vso_anthropic_batch_results[] = {
	{"succeeded", VSO_OK},
	{"errored", VSO_PROVIDER_ERROR},
	{"expired", VSO_TIMEOUT},
	{"canceled", VSO_INCOMPLETE},
	{NULL, VSO_PROVIDER_ERROR}
};

/* Gemini: finishReason. */
const VsoStop vso_gemini_stops[] = {
	{"STOP", VSO_OK},
	{"MAX_TOKENS", VSO_TRUNCATED},
	{"CONTINUATION", VSO_TRUNCATED},
	{"SAFETY", VSO_SAFETY_STOP},
	{"BLOCKLIST", VSO_SAFETY_STOP},
	{"PROHIBITED_CONTENT", VSO_SAFETY_STOP},
	{"SPII", VSO_SAFETY_STOP},
	{"MODEL_ARMOR", VSO_SAFETY_STOP},
	{"ESCALATION", VSO_SAFETY_STOP},
	{"IMAGE_SAFETY", VSO_SAFETY_STOP},
	{"IMAGE_PROHIBITED_CONTENT", VSO_SAFETY_STOP},
	{"RECITATION", VSO_SAFETY_STOP},
	{"IMAGE_RECITATION", VSO_SAFETY_STOP},
	{"LANGUAGE", VSO_SAFETY_STOP},
	{"MALFORMED_FUNCTION_CALL", VSO_PROVIDER_ERROR},
	{"MALFORMED_RESPONSE", VSO_PROVIDER_ERROR},
	{"UNEXPECTED_TOOL_CALL", VSO_PROVIDER_ERROR},
	{"MISSING_THOUGHT_SIGNATURE", VSO_PROVIDER_ERROR},
	{"PUP_LIMITED_DISABLED", VSO_PROVIDER_ERROR},
	{"OTHER", VSO_PROVIDER_ERROR},
	{"IMAGE_OTHER", VSO_PROVIDER_ERROR},
	{"TOO_MANY_TOOL_CALLS", VSO_INCOMPLETE},
	{"FINISH_REASON_UNSPECIFIED", VSO_INCOMPLETE},
	{"NO_IMAGE", VSO_NO_OUTPUT},
	{NULL, VSO_PROVIDER_ERROR}
};

/* Gemini Interactions: status. */
const VsoStop vso_interactions_statuses[] = {
	{"completed", VSO_OK},
	{"requires_action", VSO_OK},
	{"incomplete", VSO_TRUNCATED},
	{"budget_exceeded", VSO_TRUNCATED},
	{"requires_continuation", VSO_TRUNCATED},
	{"queued", VSO_INCOMPLETE},
	{"in_progress", VSO_INCOMPLETE},
	{"idle", VSO_INCOMPLETE},
	{"cancelled", VSO_INCOMPLETE},
	{"failed", VSO_PROVIDER_ERROR},
	{NULL, VSO_PROVIDER_ERROR}
};

/* Bedrock Converse: stopReason. */
const VsoStop vso_bedrock_stops[] = {
	{"end_turn", VSO_OK},
	{"tool_use", VSO_OK},
	{"stop_sequence", VSO_OK},
	{"max_tokens", VSO_TRUNCATED},
	{"model_context_window_exceeded", VSO_TRUNCATED},
	{"guardrail_intervened", VSO_SAFETY_STOP},
	{"content_filtered", VSO_SAFETY_STOP},
	{"malformed_model_output", VSO_PROVIDER_ERROR},
	{"malformed_tool_use", VSO_PROVIDER_ERROR},
	{NULL, VSO_PROVIDER_ERROR}
};

/* An error object's code, type or status.  Such an object does not say whose it is. */
const VsoStop vso_error_codes[] = {
	{"content_filter", VSO_SAFETY_STOP},
	{"bio_policy", VSO_SAFETY_STOP},
	{"misalignment_policy_violation", VSO_SAFETY_STOP},
	{"image_content_policy_violation", VSO_SAFETY_STOP},
	{"vector_store_timeout", VSO_TIMEOUT},
	{"batch_expired", VSO_TIMEOUT},
	{"timeout_error", VSO_TIMEOUT},
	{"DEADLINE_EXCEEDED", VSO_TIMEOUT},
	{NULL, VSO_PROVIDER_ERROR}
};

/* clang-format on */

static const VsoStop *
find_stop(const VsoStop *table, VsoValue value)
{
	while (table->value != NULL && !vso_string_is(value, table->value))
		table++;
	return table;
}

VsoFailure
vso_stop_status(const VsoStop *table, VsoValue value)
{
	return find_stop(table, value)->status;
}

bool
vso_status_by_name(VsoValue name, VsoFailure *status)
{
	for (VsoFailure f = VSO_OK; f < VSO_NUM_FAILURES; f++)
	{
		if ((f == VSO_OK || f == VSO_LIMIT_EXCEEDED ||
			 vso_failure_classes[f].gate == VSO_GATE_PROVIDER) &&
			vso_string_is(name, vso_failure_classes[f].name))
		{
			*status = f;
			return true;
		}
	}
	return false;
}

/* The APIs agree on every value that they share, but for "incomplete", which is a status too. */
VsoFailure
vso_any_stop_status(VsoValue value)
{
	static const VsoStop *const tables[] = {vso_chat_stops,
											vso_anthropic_stops,
											vso_gemini_stops,
											vso_responses_statuses,
											vso_responses_incomplete_reasons,
											vso_interactions_statuses,
											vso_bedrock_stops,
											vso_error_codes};
	VsoFailure status;

	if (vso_status_by_name(value, &status))
		return status;
	for (int i = 0; i < lengthof(tables); i++)
	{
		const VsoStop *stop = find_stop(tables[i], value);

		if (stop->value != NULL)
			return stop->status;
	}
	return VSO_PROVIDER_ERROR;
}
