/*
 * message.c
 *	  A rule's message, with {expressions} in it.
 *
 * A message goes back to the model as part of a prompt.  So text that the model wrote appears as a
 * short JSON string, unless it is a single word, such as a code or an ID, and can instruct nobody.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"

#include "base/ascii.h"
#include "json/quote.h"
#include "rules/message.h"

#define MAX_WORD_BYTES 40
#define MAX_VALUE_BYTES 200

/* The brace that ends an expression.  Those within SQL's quotes do not count. */
static const char *
closing_brace(const char *at)
{
	for (char quote = '\0'; *at != '\0'; at++)
	{
		if (quote == '\0' && *at == '}')
			return at;
		if (*at == quote)
			quote = '\0';
		else if (quote == '\0' && (*at == '\'' || *at == '"'))
			quote = *at;
	}
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("the message has a \"{\" without a \"}\""),
			errhint("Write {{ and }} for the braces themselves."));
}

void
vso_message_split(const char *message, List **texts, List **sources)
{
	StringInfoData text;

	*texts = *sources = NIL;
	initStringInfo(&text);
	for (const char *at = message; *at != '\0'; at++)
	{
		if ((*at == '{' || *at == '}') && at[1] == *at)
			appendStringInfoChar(&text, *at++);
		else if (*at != '{')
			appendStringInfoChar(&text, *at);
		else
		{
			const char *end = closing_brace(at + 1);

			*texts = lappend(*texts, pstrdup(text.data));
			*sources = lappend(*sources, pnstrdup(at + 1, end - at - 1));
			resetStringInfo(&text);
			at = end;
		}
	}
	*texts = lappend(*texts, text.data);
}

static bool
reads_models_text(const VsoExpr *expr)
{
	for (int i = 0; i < expr->ninputs; i++)
	{
		const VsoInput *input = expr->inputs[i];

		if (vso_variable_is_models(input->variable) &&
			(input->type == TEXTOID || input->type == JSONBOID))
			return true;
	}
	return false;
}

static bool
is_word(VsoValue string)
{
	if (string.len == 0 || string.len > MAX_WORD_BYTES)
		return false;
	for (uint32 i = 0; i < string.len; i++)
	{
		if (!vso_is_alnum(string.data[i]) && !vso_is_one_of(string.data[i], "_-+.:/@"))
			return false;
	}
	return true;
}

static void
append_value(StringInfo out, const VsoExpr *expr, Datum datum)
{
	text *bytes;
	VsoValue string;

	if (exprType(expr->tree) == JSONBOID)
	{
		vso_quote_append(out, vso_value(DatumGetJsonbP(datum)), VSO_QUOTE_BYTES);
		return;
	}

	bytes = DatumGetTextPP(datum);
	string = vso_string(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
	if (reads_models_text(expr) && !is_word(string))
		vso_quote_append(out, string, VSO_QUOTE_BYTES);
	else if (string.len <= MAX_VALUE_BYTES)
		appendBinaryStringInfo(out, string.data, string.len);
	else
		appendStringInfo(out, "%.*s...", pg_mbcliplen(string.data, string.len, MAX_VALUE_BYTES),
						 string.data);
}

char *
vso_message_fill(const List *texts, const List *placeholders, VsoFrame *frame, VsoShield *shield)
{
	StringInfoData out;
	ListCell *cell;

	initStringInfo(&out);
	foreach (cell, placeholders)
	{
		VsoExpr *expr = lfirst(cell);
		NullableDatum value;

		appendStringInfoString(&out, list_nth(texts, foreach_current_index(cell)));
		if (expr == NULL)
			appendStringInfoString(&out, "(hidden)");
		else if ((value = vso_expr_evaluate(expr, frame, shield)).isnull)
			appendStringInfoString(&out, "null");
		else
			append_value(&out, expr, value.value);
	}
	appendStringInfoString(&out, llast(texts));
	return out.data;
}
