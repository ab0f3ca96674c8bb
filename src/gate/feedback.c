/*
 * feedback.c
 *	  One attempt's errors as a prompt for the next.
 *
 * Paths and messages can hold the model's own text.  Each error therefore stays on one line of
 * bounded length, so that no output can write an instruction of its own into the prompt.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "base/limits.h"
#include "gate/verdict.h"

#define MAX_PATH_BYTES 120
#define MAX_MESSAGE_BYTES 400

/* Room for the line that counts the errors left out. */
#define OMISSION_BYTES 32

static const char retry_opening[] = "Your last output was rejected:\n";
static const char retry_closing[] =
	"Answer again with the whole corrected JSON document and nothing else. Change only what is "
	"listed, and keep the meaning. Do not invent values: use only what you were given.";
static const char refresh_opening[] = "Your last output was based on data that is out of date:\n";
static const char refresh_closing[] =
	"Decide again from the reloaded data, and answer with the whole JSON document and nothing "
	"else. Do not invent values, and do not guess the version.";

/* At most "limit" bytes, cut between characters. */
static const char *
clip(const char *string, int limit)
{
	int len = (int) strnlen(string, limit + MAX_MULTIBYTE_CHAR_LEN);

	if (len <= limit)
		return string;
	return psprintf("%.*s...", pg_mbcliplen(string, len, limit), string);
}

static void
append_error(StringInfo prompt, const VsoFinding *finding)
{
	int start = prompt->len;

	appendStringInfoString(prompt, "- ");
	if (finding->path[0] != '\0')
	{
		escape_json(prompt, clip(finding->path, MAX_PATH_BYTES));
		appendStringInfoString(prompt, ": ");
	}
	appendStringInfoString(prompt, clip(finding->message, MAX_MESSAGE_BYTES));

	for (char *c = prompt->data + start; *c != '\0'; c++)
	{
		if ((unsigned char) *c < ' ')
			*c = ' ';
	}
	appendStringInfoChar(prompt, '\n');
}

text *
vso_feedback(const VsoVerdict *verdict)
{
	bool retry = verdict->next == VSO_NEXT_RETRY;
	const char *closing = retry ? retry_closing : refresh_closing;
	StringInfoData prompt;
	ListCell *cell;
	int room;

	if (!retry && verdict->next != VSO_NEXT_REFRESH)
		return NULL;

	room = VSO_MAX_FEEDBACK_BYTES - OMISSION_BYTES - (int) strlen(closing);
	initStringInfo(&prompt);
	appendStringInfoString(&prompt, retry ? retry_opening : refresh_opening);
	foreach (cell, verdict->errors)
	{
		int fitted = prompt.len;

		append_error(&prompt, lfirst(cell));
		if (prompt.len > room)
		{
			prompt.len = fitted;
			appendStringInfo(&prompt, "- and %d more\n",
							 list_length(verdict->errors) - foreach_current_index(cell));
			break;
		}
	}
	appendStringInfoString(&prompt, closing);
	return cstring_to_text_with_len(prompt.data, prompt.len);
}
