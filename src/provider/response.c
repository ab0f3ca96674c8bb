/*
 * response.c
 *	  Where each API keeps its stop value, its text and its tool calls.
 *
 * A member that holds objects or arrays can be read here only if envelope.c opens it.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "provider/response.h"

/* Gemini's REST API writes names in camel case, and its Python SDK in snake case. */
static const VsoTree *
either_field(VsoEnvelope *envelope, const VsoTree *object, const char *camel, const char *snake)
{
	const VsoTree *first = vso_read_member(envelope, object, camel);
	const VsoTree *second = vso_read_member(envelope, object, snake);

	envelope->unreadable |= first != NULL && second != NULL;
	return first != NULL ? first : second;
}

static bool
field_is(VsoEnvelope *envelope, const VsoTree *object, const char *name, const char *value)
{
	return vso_string_is(vso_tree_string(vso_read_member(envelope, object, name)), value);
}

/* The first element of a list, which may be absent. */
static const VsoTree *
first_of(VsoEnvelope *envelope, const VsoTree *list)
{
	if (list == NULL)
		return NULL;
	envelope->unreadable |= list->value.kind != VSO_JSON_ARRAY;
	return list->value.kind == VSO_JSON_ARRAY ? list->first : NULL;
}

/* A list of typed parts, of which those of "text_type" are joined. */
static void
read_parts(VsoEnvelope *envelope, VsoTurn *turn, const VsoTree *parts, const char *text_type)
{
	for (const VsoTree *part = first_of(envelope, parts); part != NULL; part = part->next)
	{
		if (field_is(envelope, part, "type", text_type))
			vso_turn_add_text(envelope, turn, vso_read_member(envelope, part, "text"));
		else if (field_is(envelope, part, "type", "refusal"))
		{
			vso_turn_fail(turn, VSO_REFUSAL);
			vso_turn_add_text(envelope, turn, vso_read_member(envelope, part, "refusal"));
		}
	}
}

static void
read_chat_choice(VsoEnvelope *envelope, const VsoTree *choice)
{
	const VsoTree *message = vso_read_member(envelope, choice, "message");
	const VsoTree *content = vso_read_member(envelope, message, "content");
	const VsoTree *refusal = vso_read_member(envelope, message, "refusal");
	const VsoTree *legacy = vso_read_member(envelope, message, "function_call");

	/* Some compatible servers give no reason for a normal stop. */
	VsoTurn turn = {
		vso_read_stop(vso_chat_stops, vso_read_member(envelope, choice, "finish_reason"), VSO_OK)};

	if (vso_read_error(envelope, vso_read_member(envelope, choice, "error")))
		return;
	if (vso_has_content(refusal))
	{
		vso_turn_fail(&turn, VSO_REFUSAL);
		vso_turn_add_text(envelope, &turn, refusal);
	}
	else if (content != NULL && content->value.kind == VSO_JSON_ARRAY)
		read_parts(envelope, &turn, content, "text");
	else
		vso_turn_add_text(envelope, &turn, content);

	for (const VsoTree *call = first_of(envelope, vso_read_member(envelope, message, "tool_calls"));
		 call != NULL; call = call->next)
	{
		bool custom = field_is(envelope, call, "type", "custom");

		vso_turn_add_call(
			envelope, &turn, vso_read_member(envelope, call, custom ? "custom" : "function"),
			vso_read_member(envelope, call, "id"), custom ? "input" : "arguments", true);
	}
	if (turn.calls == NIL && vso_has_content(vso_read_member(envelope, legacy, "name")))
		vso_turn_add_call(envelope, &turn, legacy, NULL, "arguments", true);
	vso_turn_end(envelope, &turn);
}

static void
read_chat(VsoEnvelope *envelope, const VsoTree *response)
{
	const VsoTree *choices = vso_read_member(envelope, response, "choices");

	for (const VsoTree *choice = first_of(envelope, choices); choice != NULL; choice = choice->next)
		read_chat_choice(envelope, choice);
	if (envelope->outputs == NIL)
		vso_emit_failure(envelope, choices != NULL ? VSO_NO_OUTPUT : VSO_PROVIDER_ERROR);
}

static void
read_responses(VsoEnvelope *envelope, const VsoTree *response)
{
	const VsoTree *reason = vso_read_member(
		envelope, vso_read_member(envelope, response, "incomplete_details"), "reason");
	VsoTurn turn = {vso_read_stop(vso_responses_incomplete_reasons, reason, VSO_OK)};

	vso_turn_fail(&turn,
				  vso_read_stop(vso_responses_statuses,
								vso_read_member(envelope, response, "status"), VSO_PROVIDER_ERROR));
	for (const VsoTree *item = first_of(envelope, vso_read_member(envelope, response, "output"));
		 item != NULL; item = item->next)
	{
		VsoValue type = vso_tree_string(vso_read_member(envelope, item, "type"));

		if (vso_string_is(type, "function_call"))
			vso_turn_add_call(envelope, &turn, item, vso_read_member(envelope, item, "call_id"),
							  "arguments", true);
		else if (vso_string_is(type, "custom_tool_call"))
			vso_turn_add_call(envelope, &turn, item, vso_read_member(envelope, item, "call_id"),
							  "input", true);
		else if (vso_string_is(type, "message"))
		{
			read_parts(envelope, &turn, vso_read_member(envelope, item, "content"), "output_text");
			if (vso_has_content(vso_read_member(envelope, item, "phase")) &&
				!field_is(envelope, item, "phase", "final_answer"))
				turn.text.data = NULL;
			vso_turn_end_answer(&turn);
		}
		else
			continue;
		vso_turn_fail(&turn, vso_read_stop(vso_responses_statuses,
										   vso_read_member(envelope, item, "status"), VSO_OK));
	}
	vso_turn_end(envelope, &turn);
}

static void
read_anthropic(VsoEnvelope *envelope, const VsoTree *response)
{
	VsoTurn turn = {vso_read_stop(
		vso_anthropic_stops, vso_read_member(envelope, response, "stop_reason"), VSO_INCOMPLETE)};

	if (vso_has_content(vso_read_member(envelope, response, "incomplete_content")))
		vso_turn_fail(&turn, VSO_INCOMPLETE);
	for (const VsoTree *block = first_of(envelope, vso_read_member(envelope, response, "content"));
		 block != NULL; block = block->next)
	{
		VsoValue type = vso_tree_string(vso_read_member(envelope, block, "type"));

		if (vso_string_is(type, "text"))
			vso_turn_add_text(envelope, &turn, vso_read_member(envelope, block, "text"));
		else if (vso_string_is(type, "tool_use"))
			vso_turn_add_call(envelope, &turn, block, vso_read_member(envelope, block, "id"),
							  "input", false);
		else if (vso_string_is(type, "server_tool_use") || vso_string_is(type, "mcp_tool_use"))
			turn.superseded = true;
	}
	vso_turn_end(envelope, &turn);
}

/* Gemini leaves out the arguments of a call that has none. */
static void
add_gemini_call(VsoEnvelope *envelope, VsoTurn *turn, const VsoTree *call,
				const char *arguments_name)
{
	VsoOutput *output = vso_turn_add_call(
		envelope, turn, call, vso_read_member(envelope, call, "id"), arguments_name, false);

	if (output->body == NULL)
		output->body = cstring_to_text("{}");
}

static void
read_gemini_candidate(VsoEnvelope *envelope, const VsoTree *candidate)
{
	const VsoTree *parts =
		vso_read_member(envelope, vso_read_member(envelope, candidate, "content"), "parts");
	VsoTurn turn = {vso_read_stop(
		vso_gemini_stops, either_field(envelope, candidate, "finishReason", "finish_reason"),
		VSO_INCOMPLETE)};

	for (const VsoTree *part = first_of(envelope, parts); part != NULL; part = part->next)
	{
		const VsoTree *call = either_field(envelope, part, "functionCall", "function_call");

		if (vso_has_content(vso_read_member(envelope, part, "thought")))
			continue;
		if (call != NULL)
			add_gemini_call(envelope, &turn, call, "args");
		else
			vso_turn_add_text(envelope, &turn, vso_read_member(envelope, part, "text"));
	}
	vso_turn_end(envelope, &turn);
}

static void
read_gemini(VsoEnvelope *envelope, const VsoTree *response)
{
	const VsoTree *feedback = either_field(envelope, response, "promptFeedback", "prompt_feedback");

	envelope->common.model =
		vso_label(either_field(envelope, response, "modelVersion", "model_version"));
	envelope->common.response_id =
		vso_label(either_field(envelope, response, "responseId", "response_id"));
	if (vso_has_content(either_field(envelope, feedback, "blockReason", "block_reason")))
	{
		vso_emit_failure(envelope, VSO_SAFETY_STOP);
		return;
	}
	for (const VsoTree *candidate =
			 first_of(envelope, vso_read_member(envelope, response, "candidates"));
		 candidate != NULL; candidate = candidate->next)
		read_gemini_candidate(envelope, candidate);
	if (envelope->outputs == NIL)
		vso_emit_failure(envelope, VSO_NO_OUTPUT);
}

static void
read_interaction(VsoEnvelope *envelope, const VsoTree *response)
{
	VsoTurn turn = {vso_read_stop(vso_interactions_statuses,
								  vso_read_member(envelope, response, "status"),
								  VSO_PROVIDER_ERROR)};

	for (const VsoTree *step = first_of(envelope, vso_read_member(envelope, response, "steps"));
		 step != NULL; step = step->next)
	{
		if (field_is(envelope, step, "type", "function_call"))
			add_gemini_call(envelope, &turn, step, "arguments");
		else if (field_is(envelope, step, "type", "model_output"))
		{
			read_parts(envelope, &turn, vso_read_member(envelope, step, "content"), "text");
			vso_turn_end_answer(&turn);
		}
	}
	vso_turn_end(envelope, &turn);
}

static void
read_bedrock(VsoEnvelope *envelope, const VsoTree *response)
{
	const VsoTree *message =
		vso_read_member(envelope, vso_read_member(envelope, response, "output"), "message");
	VsoTurn turn = {vso_read_stop(
		vso_bedrock_stops, vso_read_member(envelope, response, "stopReason"), VSO_PROVIDER_ERROR)};

	for (const VsoTree *block = first_of(envelope, vso_read_member(envelope, message, "content"));
		 block != NULL; block = block->next)
	{
		const VsoTree *call = vso_read_member(envelope, block, "toolUse");

		if (call == NULL)
			vso_turn_add_text(envelope, &turn, vso_read_member(envelope, block, "text"));
		else if (field_is(envelope, call, "type", "server_tool_use"))
			turn.superseded = true;
		else
			vso_turn_add_call(envelope, &turn, call, vso_read_member(envelope, call, "toolUseId"),
							  "input", false);
	}
	vso_turn_end(envelope, &turn);
}

typedef struct Api
{
	const char *provider;
	const char *name;
	void (*read)(VsoEnvelope *envelope, const VsoTree *response);
} Api;

static const Api chat_api = {"openai", "openai-chat", read_chat};
static const Api responses_api = {"openai", "openai-responses", read_responses};
static const Api anthropic_api = {"anthropic", "anthropic-messages", read_anthropic};
static const Api gemini_api = {"gemini", "gemini", read_gemini};
static const Api interactions_api = {"gemini", "gemini-interactions", read_interaction};
static const Api bedrock_api = {"bedrock", "bedrock-converse", read_bedrock};

static const Api *
recognize(VsoEnvelope *envelope, const VsoTree *response)
{
	VsoValue object = vso_tree_string(vso_read_member(envelope, response, "object"));

	if (vso_string_is(object, "chat.completion"))
		return &chat_api;
	if (vso_string_is(object, "response"))
		return &responses_api;
	if (vso_string_is(object, "interaction"))
		return &interactions_api;
	if (object.len > 0)
		return NULL;

	if (field_is(envelope, response, "type", "message") ||
		field_is(envelope, response, "type", "error"))
		return &anthropic_api;
	if (vso_read_member(envelope, response, "candidates") != NULL ||
		either_field(envelope, response, "promptFeedback", "prompt_feedback") != NULL)
		return &gemini_api;
	if (vso_read_member(envelope, response, "stopReason") != NULL)
		return &bedrock_api;

	/* Not every compatible server says what its response is. */
	if (vso_read_member(envelope,
						first_of(envelope, vso_read_member(envelope, response, "choices")),
						"message") != NULL)
		return &chat_api;
	return NULL;
}

const char *
vso_response_provider(VsoEnvelope *envelope, const VsoTree *response)
{
	const Api *api = recognize(envelope, response);

	return api != NULL ? api->provider : NULL;
}

void
vso_read_response(VsoEnvelope *envelope, const VsoTree *response)
{
	const Api *api = recognize(envelope, response);

	if (api != NULL)
	{
		envelope->common.provider = api->provider;
		if (envelope->common.api == NULL)
			envelope->common.api = api->name;
		envelope->common.model = vso_label(vso_read_member(envelope, response, "model"));
		envelope->common.response_id = vso_label(vso_read_member(envelope, response, "id"));
	}

	if (vso_read_error(envelope, vso_read_member(envelope, response, "error")))
		return;
	if (api != NULL)
		api->read(envelope, response);
	else if (!vso_has_content(vso_read_member(envelope, response, "message")) ||
			 !vso_read_error(envelope, response))
		vso_emit_failure(envelope, VSO_PROVIDER_ERROR);
}
