/*
 * envelope.c
 *	  From a provider's response or batch line to its outputs.
 *
 * Only the envelope is judged here.  A body is the model's text as it arrived, and the parse gate
 * judges that; reasoning, usage and the like are checked for syntax and never decoded.
 */
#include "postgres.h"

#include "provider/response.h"

/* Values in the parts of a response that are read: a few for each block of content. */
#define MAX_ENVELOPE_VALUES 1000000

/* The members whose insides are read.  All others stay one value, whatever they hold. */
static bool
is_envelope(VsoValue key)
{
	static const VsoValue names[] = {VSO_LITERAL("body"),
									 VSO_LITERAL("candidates"),
									 VSO_LITERAL("choices"),
									 VSO_LITERAL("content"),
									 VSO_LITERAL("custom"),
									 VSO_LITERAL("error"),
									 VSO_LITERAL("function"),
									 VSO_LITERAL("functionCall"),
									 VSO_LITERAL("function_call"),
									 VSO_LITERAL("incomplete_content"),
									 VSO_LITERAL("incomplete_details"),
									 VSO_LITERAL("message"),
									 VSO_LITERAL("metadata"),
									 VSO_LITERAL("output"),
									 VSO_LITERAL("parts"),
									 VSO_LITERAL("promptFeedback"),
									 VSO_LITERAL("prompt_feedback"),
									 VSO_LITERAL("response"),
									 VSO_LITERAL("result"),
									 VSO_LITERAL("status"),
									 VSO_LITERAL("steps"),
									 VSO_LITERAL("toolUse"),
									 VSO_LITERAL("tool_calls")};

	for (int i = 0; i < lengthof(names); i++)
	{
		if (vso_key_compare(key, names[i]) == 0)
			return true;
	}
	return false;
}

static void
start_batch_line(VsoEnvelope *envelope, const char *provider, const char *api, const VsoTree *key)
{
	StringInfoData number;

	envelope->common.provider = provider;
	envelope->common.api = api;
	envelope->common.custom_id = vso_label(key);
	if (key != NULL && key->value.kind == VSO_JSON_NUMBER)
	{
		initStringInfo(&number);
		if (vso_tree_append_json(&number, key))
			envelope->common.custom_id = number.data;
	}
}

static void
read_openai_line(VsoEnvelope *envelope, const VsoTree *line)
{
	const VsoTree *response = vso_read_member(envelope, line, "response");
	const VsoTree *body = vso_read_member(envelope, response, "body");
	const VsoTree *code = vso_read_member(envelope, response, "status_code");

	if (vso_read_error(envelope, vso_read_member(envelope, line, "error")))
		return;
	if (code == NULL || vso_tree_is_integer(code, 200))
		vso_read_response(envelope, body);
	else if (!vso_read_error(envelope, vso_read_member(envelope, body, "error")))
		vso_emit_failure(envelope, VSO_PROVIDER_ERROR);
}

static void
read_anthropic_line(VsoEnvelope *envelope, const VsoTree *result)
{
	VsoFailure status = vso_read_stop(
		vso_anthropic_batch_results, vso_read_member(envelope, result, "type"), VSO_PROVIDER_ERROR);

	if (status == VSO_OK)
		vso_read_response(envelope, vso_read_member(envelope, result, "message"));
	else if (!vso_read_error(
				 envelope,
				 vso_read_member(envelope, vso_read_member(envelope, result, "error"), "error")))
		vso_emit_failure(envelope, status);
}

static void
read_gemini_line(VsoEnvelope *envelope, const VsoTree *line)
{
	const VsoTree *response = vso_read_member(envelope, line, "response");

	if (vso_read_error(envelope, vso_read_member(envelope, line, "error")))
		return;
	if (response != NULL || !vso_read_error(envelope, vso_read_member(envelope, line, "status")))
		vso_read_response(envelope, response);
}

/* Gemini's inline batches return the caller's metadata: an object, whose "key" is the key. */
static const VsoTree *
gemini_key(VsoEnvelope *envelope, const VsoTree *line)
{
	const VsoTree *key = vso_read_member(envelope, line, "key");
	const VsoTree *metadata = vso_read_member(envelope, line, "metadata");

	if (key != NULL || metadata == NULL)
		return key;
	if (metadata->value.kind != VSO_JSON_OBJECT)
		return metadata;
	if (metadata->first != NULL && metadata->first->next == NULL)
		return metadata->first;
	key = vso_read_member(envelope, metadata, "key");
	return key != NULL ? key : vso_read_member(envelope, metadata, "custom_id");
}

static bool
is_gemini_line(VsoEnvelope *envelope, const VsoTree *root)
{
	const char *inner =
		vso_response_provider(envelope, vso_read_member(envelope, root, "response"));

	return vso_read_member(envelope, root, "key") != NULL ||
		   (inner != NULL && strcmp(inner, "gemini") == 0) ||
		   (vso_read_member(envelope, root, "metadata") != NULL &&
			vso_response_provider(envelope, root) == NULL);
}

static void
read_line_or_response(VsoEnvelope *envelope, const VsoTree *root)
{
	const VsoTree *custom_id = vso_read_member(envelope, root, "custom_id");
	const VsoTree *result = vso_read_member(envelope, root, "result");

	if (custom_id != NULL && result != NULL)
	{
		start_batch_line(envelope, "anthropic", "anthropic-batch", custom_id);
		read_anthropic_line(envelope, result);
	}
	else if (custom_id != NULL)
	{
		start_batch_line(envelope, "openai", "openai-batch", custom_id);
		read_openai_line(envelope, root);
	}
	else if (is_gemini_line(envelope, root))
	{
		start_batch_line(envelope, "gemini", "gemini-batch", gemini_key(envelope, root));
		read_gemini_line(envelope, root);
	}
	else
		vso_read_response(envelope, root);
}

/* Drops whatever was found, and leaves one output that says why. */
static List *
only_failure(VsoEnvelope *envelope, VsoFailure status)
{
	envelope->outputs = NIL;
	vso_emit_failure(envelope, status);
	return envelope->outputs;
}

static List *
read_tree(const VsoTree *root)
{
	VsoEnvelope envelope = {0};

	read_line_or_response(&envelope, root);
	if (envelope.too_large)
		return only_failure(&envelope, VSO_LIMIT_EXCEEDED);
	if (envelope.unreadable)
		return only_failure(&envelope, VSO_PROVIDER_ERROR);
	return envelope.outputs;
}

static const VsoTreeOptions envelope_options = {is_envelope, MAX_ENVELOPE_VALUES};

List *
vso_outputs_from_text(const char *response, size_t len)
{
	VsoFailure failure;
	const VsoTree *root = vso_tree_parse(response, len, &envelope_options, &failure);
	VsoEnvelope envelope = {0};

	if (root != NULL)
		return read_tree(root);

	/* Whoever loads a batch needs to know which request to send again. */
	envelope.common.custom_id = vso_label(vso_tree_salvage(response, len, "custom_id"));
	if (envelope.common.custom_id == NULL)
		envelope.common.custom_id = vso_label(vso_tree_salvage(response, len, "key"));
	return only_failure(&envelope, failure == VSO_LIMIT_EXCEEDED ? failure : VSO_PROVIDER_ERROR);
}

List *
vso_outputs_from_jsonb(const Jsonb *response)
{
	VsoValue value = vso_value(response);
	const VsoTree *root = vso_tree_from_value(value, &envelope_options);
	VsoEnvelope envelope = {0};
	VsoValue key;

	if (root != NULL)
		return read_tree(root);

	key = vso_property(value, "custom_id");
	if (!vso_present(key))
		key = vso_property(value, "key");
	if (key.kind == VSO_JSON_STRING)
		envelope.common.custom_id = vso_cstring(key);
	return only_failure(&envelope, VSO_LIMIT_EXCEEDED);
}
