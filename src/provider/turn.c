/*
 * turn.c
 *	  Collecting a turn's text and tool calls into outputs.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "provider/turn.h"

const char *
vso_label(const VsoTree *node)
{
	VsoValue string = vso_tree_string(node);

	return string.len > 0 ? vso_cstring(string) : NULL;
}

VsoFailure
vso_read_stop(const VsoStop *table, const VsoTree *stop, VsoFailure if_absent)
{
	if (stop == NULL || (stop->value.kind == VSO_JSON_STRING && stop->value.len == 0))
		return if_absent;
	return vso_stop_status(table, vso_tree_string(stop));
}

static void
start_text(StringInfo buffer)
{
	initStringInfo(buffer);
	appendStringInfoSpaces(buffer, VARHDRSZ);
}

static text *
finish_text(StringInfo buffer)
{
	SET_VARSIZE(buffer->data, buffer->len);
	return (text *) buffer->data;
}

void
vso_turn_add_text(VsoEnvelope *envelope, VsoTurn *turn, const VsoTree *piece)
{
	CHECK_FOR_INTERRUPTS();
	if (piece != NULL && piece->value.kind != VSO_JSON_STRING)
		envelope->unreadable = true;
	else if (vso_has_content(piece))
	{
		if (turn->text.data == NULL || turn->superseded)
			start_text(&turn->text);
		turn->superseded = false;
		vso_tree_append_string(&turn->text, piece);
	}
}

void
vso_turn_end_answer(VsoTurn *turn)
{
	if (turn->text.data != NULL)
		turn->answers = lappend(turn->answers, finish_text(&turn->text));
	turn->text.data = NULL;
}

static VsoOutput *
new_output(const VsoEnvelope *envelope, const text *body)
{
	VsoOutput *output = palloc(sizeof(VsoOutput));

	CHECK_FOR_INTERRUPTS();
	*output = envelope->common;
	output->body = body;
	return output;
}

VsoOutput *
vso_turn_add_call(VsoEnvelope *envelope, VsoTurn *turn, const VsoTree *call, const VsoTree *id,
				  const char *arguments_name, bool quoted)
{
	const VsoTree *arguments = vso_read_member(envelope, call, arguments_name);
	VsoOutput *output = new_output(envelope, NULL);

	output->tool = vso_label(vso_read_member(envelope, call, "name"));
	output->call_id = vso_label(id);

	/* Without its name, a call would pass for a plain answer. */
	if (output->tool == NULL)
		vso_turn_fail(turn, VSO_PROVIDER_ERROR);
	if (arguments != NULL)
	{
		StringInfoData body;

		start_text(&body);
		if (quoted && arguments->value.kind == VSO_JSON_STRING)
			vso_tree_append_string(&body, arguments);
		else if (!vso_tree_append_json(&body, arguments))
			envelope->too_large = true;
		output->body = finish_text(&body);
	}
	turn->calls = lappend(turn->calls, output);
	return output;
}

static void
emit(VsoEnvelope *envelope, VsoOutput *output, VsoFailure status)
{
	output->status = status == VSO_OK && output->body == NULL ? VSO_NO_OUTPUT : status;
	output->item = list_length(envelope->outputs) + 1;
	envelope->outputs = lappend(envelope->outputs, output);
}

void
vso_emit_failure(VsoEnvelope *envelope, VsoFailure status)
{
	emit(envelope, new_output(envelope, NULL), status);
}

void
vso_turn_end(VsoEnvelope *envelope, VsoTurn *turn)
{
	List *outputs = turn->calls;
	ListCell *cell;

	vso_turn_end_answer(turn);
	if (outputs == NIL)
	{
		foreach (cell, turn->answers)
			outputs = lappend(outputs, new_output(envelope, lfirst(cell)));
	}

	if (outputs == NIL)
		vso_emit_failure(envelope, turn->status);
	else if (turn->status != VSO_OK)
		emit(envelope, llast(outputs), turn->status);
	else
	{
		foreach (cell, outputs)
			emit(envelope, lfirst(cell), VSO_OK);
	}
}

bool
vso_read_error(VsoEnvelope *envelope, const VsoTree *error)
{
	static const char *const code_names[] = {"code", "type", "status"};
	VsoTurn turn = {VSO_PROVIDER_ERROR};
	const VsoTree *message;

	if (!vso_has_content(error))
		return false;
	for (int i = 0; i < lengthof(code_names) && turn.status == VSO_PROVIDER_ERROR; i++)
		turn.status = vso_read_stop(
			vso_error_codes, vso_read_member(envelope, error, code_names[i]), VSO_PROVIDER_ERROR);

	message =
		error->value.kind == VSO_JSON_STRING ? error : vso_read_member(envelope, error, "message");
	if (message != NULL && message->value.kind == VSO_JSON_STRING)
		vso_turn_add_text(envelope, &turn, message);
	vso_turn_end(envelope, &turn);
	return true;
}
