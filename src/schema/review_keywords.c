/*
 * review_keywords.c
 *	  Finding keywords that look like constraints and check nothing.
 *
 * JSON Schema ignores what it does not know, so a misspelt keyword lets everything through.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/varlena.h"

#include "base/limits.h"
#include "json/pointer.h"
#include "json/quote.h"
#include "schema/node.h"
#include "schema/review.h"

/* Longer names are nobody's slip, and the server's edit distance refuses very long ones. */
#define MAX_MISSPELT_BYTES 40

/*
 * Nobody expects these to check anything, in whichever draft.  Pydantic emits "discriminator", and
 * at times a Decimal's "max_digits" and "decimal_places", which it otherwise leaves out.
 */
static const char annotations[] =
	" $anchor $comment $defs $id $schema contentEncoding contentMediaType contentSchema default "
	"decimal_places definitions deprecated description discriminator examples id max_digits "
	"readOnly title writeOnly ";

/* What Pydantic and Zod emit with no pattern beside it, as a note on the type that they parse. */
static const char generated_formats[] =
	" base64 base64url binary color decimal directory-path file-path fraction ipv4interface "
	"ipv4network ipv6interface ipv6network ipvanyaddress ipvanyinterface ipvanynetwork "
	"json-string jwt multi-host-uri name-email password path uuid1 uuid3 uuid4 uuid5 uuid6 "
	"uuid7 uuid8 zoneinfo ";

static const char *const common_formats[] = {"date", "date-time", "duration", "email", "hostname",
											 "ipv4", "ipv6",	  "time",	  "uri",   "uuid"};

/* Pydantic leaves a constraint under its own name if it follows a validator or spans a union. */
static const char pydantic_constraints[] = " ge gt le lt multiple_of ";

/* Each does nothing without the second beside it. */
static const char *const companions[][2] = {
	{"then", "if"}, {"else", "if"}, {"minContains", "contains"}, {"maxContains", "contains"}};

static const VsoDraft drafts[] = {VSO_DRAFT_2020, VSO_DRAFT_2019, VSO_DRAFT_7, VSO_DRAFT_4};

static bool
is_among(VsoValue name, const char *words)
{
	return !memchr(name.data, ' ', name.len) && strstr(words, psprintf(" %s ", vso_cstring(name)));
}

/* The end of a message: the nearest of the candidates, if any is near. */
static const char *
suggest(VsoValue name, const List *candidates)
{
	const char *nearest = NULL;
	int least = Min(3, (int) name.len / 3) + 1;
	ListCell *cell;

	if (name.len > MAX_MISSPELT_BYTES)
		return "";
	foreach (cell, candidates)
	{
		const char *candidate = lfirst(cell);
		int distance = pg_strcasecmp(vso_cstring(name), candidate) == 0
						   ? 0
						   : varstr_levenshtein(name.data, name.len, candidate, strlen(candidate),
												1, 1, 1, true);

		if (distance < least)
		{
			least = distance;
			nearest = candidate;
		}
	}
	return nearest ? psprintf("; did you mean \"%s\"?", nearest) : "";
}

/* Why the node's draft ignores one of its own keywords here; NULL if it does not. */
static const char *
placement_fault(const VsoNode *node, VsoValue name)
{
	if (node->ref && node->draft <= VSO_DRAFT_7 && !vso_string_is(name, "$ref"))
		return psprintf("%s ignores %s beside \"$ref\"; put the reference in \"allOf\"",
						vso_draft_name(node->draft), vso_quote(name));
	for (int i = 0; i < lengthof(companions); i++)
	{
		if (vso_string_is(name, companions[i][0]) &&
			!vso_present(vso_property(node->source, companions[i][1])))
			return psprintf("%s does nothing without \"%s\" beside it", vso_quote(name),
							companions[i][1]);
	}
	return NULL;
}

/* NULL if there is nothing wrong with it. */
static const char *
keyword_fault(const VsoNode *node, VsoValue name)
{
	if ((name.len >= 2 && pg_strncasecmp(name.data, "x-", 2) == 0) || is_among(name, annotations))
		return NULL;

	if (vso_is_keyword(node->draft, name))
		return placement_fault(node, name);

	if (vso_string_is(name, "nullable"))
		return "\"nullable\" is OpenAPI's and does nothing here; add \"null\" to \"type\"";
	if (is_among(name, pydantic_constraints))
		return psprintf(
			"%s is Pydantic's and does nothing here; put the constraint before any validator, on each member of a union",
			vso_quote(name));
	for (int i = 0; i < lengthof(drafts); i++)
	{
		if (vso_is_keyword(drafts[i], name))
			return psprintf("%s is a keyword of %s, but this schema is read as %s", vso_quote(name),
							vso_draft_name(drafts[i]), vso_draft_name(node->draft));
	}
	return psprintf("unknown keyword %s%s", vso_quote(name),
					suggest(name, vso_keyword_names(node->draft)));
}

/* Zod puts several patterns in "allOf". */
static bool
has_pattern(const VsoNode *node)
{
	for (int i = 0; i < node->all_of.count; i++)
	{
		if (node->all_of.items[i]->regex)
			return true;
	}
	return node->regex != NULL;
}

static const char *
format_fault(const VsoNode *node)
{
	VsoValue name = node->format_name;
	List *candidates = NIL;

	if (name.kind != VSO_JSON_STRING || vso_format_find(name.data, name.len, node->draft) ||
		has_pattern(node) || is_among(name, generated_formats))
		return NULL;
	for (int i = 0; i < lengthof(common_formats); i++)
		candidates = lappend(candidates, unconstify(char *, common_formats[i]));
	return psprintf("unknown format %s, with no pattern beside it%s", vso_quote(name),
					suggest(name, candidates));
}

static List *
remark(List *remarks, const VsoNode *node, const char *keyword, const char *message)
{
	VsoRemark *added = palloc(sizeof(VsoRemark));

	*added = (VsoRemark){vso_pointer_child(vso_node_path(node), keyword), keyword, message};
	return lappend(remarks, added);
}

static int
by_path(const ListCell *a, const ListCell *b)
{
	return strcmp(((VsoRemark *) lfirst(a))->path, ((VsoRemark *) lfirst(b))->path);
}

List *
vso_schema_unknown_keywords(const VsoSchema *schema)
{
	List *remarks = NIL;
	List *distinct = NIL;
	ListCell *cell;

	for (int id = 0; id < vso_schema_node_count(schema); id++)
	{
		const VsoNode *node = vso_schema_node(schema, id);
		const char *fault;
		VsoValue name;
		VsoValue value;

		/* Another document was reviewed when it was registered, and is not this author's. */
		if (node->document)
			continue;
		for (VsoCursor c = vso_members(node->source); vso_next_member(&c, &name, &value);)
		{
			CHECK_FOR_INTERRUPTS();
			if (list_length(remarks) < VSO_MAX_VIOLATIONS && (fault = keyword_fault(node, name)))
				remarks = remark(remarks, node, vso_cstring(name), fault);
		}
		if (list_length(remarks) < VSO_MAX_VIOLATIONS && vso_schema_asserts_formats(schema) &&
			(fault = format_fault(node)))
			remarks = remark(remarks, node, "format", fault);
	}

	/* A subschema has a node for each dynamic scope that reaches it. */
	list_sort(remarks, by_path);
	foreach (cell, remarks)
	{
		if (!distinct || by_path(list_last_cell(distinct), cell) != 0)
			distinct = lappend(distinct, lfirst(cell));
	}
	return distinct;
}
