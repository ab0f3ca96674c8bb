/*
 * rewrite_keywords.c
 *	  Writing the keywords of an exported subschema that hold no further schemas.
 *
 * A keyword is sent only if the provider is known to enforce it.  Any other becomes a note in the
 * description, where the model can still read it.  Values are copied from the author's text.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/json.h"

#include "provider/rewrite_state.h"

void
vso_write_key(VsoWriter *writer, const char *name)
{
	char last = writer->out.data[writer->out.len - 1];

	if (last != '{' && last != '[')
		appendStringInfoChar(&writer->out, ',');
	if (name != NULL)
	{
		escape_json(&writer->out, name);
		appendStringInfoChar(&writer->out, ':');
	}
}

bool
vso_writer_supports(const VsoWriter *writer, const char *keyword)
{
	return vso_keyword_support(writer->profile, vso_string_of(keyword)) == VSO_SUPPORTED;
}

void
vso_note(VsoOpenSubschema *subschema, const char *text)
{
	if (subschema->notes.data == NULL)
		initStringInfo(&subschema->notes);
	else
		appendStringInfoString(&subschema->notes, "; ");
	appendStringInfoString(&subschema->notes, text);
}

static void
note_value(VsoOpenSubschema *subschema, const char *keyword, const VsoTree *value)
{
	vso_note(subschema, psprintf("%s: ", keyword));
	vso_tree_append_compact(&subschema->notes, value);
}

void
vso_note_keyword(VsoOpenSubschema *subschema, const VsoTree *keyword)
{
	if (keyword != NULL)
		note_value(subschema, vso_cstring(keyword->key), keyword);
}

static void
write_value(VsoWriter *writer, const char *keyword, const VsoTree *value)
{
	vso_write_key(writer, keyword);
	vso_tree_append_compact(&writer->out, value);
}

static void
write_type(VsoWriter *writer, List *names)
{
	ListCell *cell;

	vso_write_key(writer, "type");
	if (list_length(names) == 1)
	{
		escape_json(&writer->out, linitial(names));
		return;
	}
	appendStringInfoChar(&writer->out, '[');
	foreach (cell, names)
	{
		vso_write_key(writer, NULL);
		escape_json(&writer->out, lfirst(cell));
	}
	appendStringInfoChar(&writer->out, ']');
}

/* The VsoTree of each literal that fits, but for a null that is written as a branch of its own. */
static List *
fitting_literals(VsoWriter *writer, const VsoForm *form)
{
	const VsoTree *constant = NULL;
	const VsoTree *listed = vso_written_keyword(writer->written, form->literals, "enum");
	List *literals = NIL;
	int i = 0;

	if (vso_present(form->literals->constant))
		constant = vso_written_keyword(writer->written, form->literals, "const");
	if (constant != NULL)
		return list_make1(unconstify(VsoTree *, constant));
	for (const VsoTree *value = listed->first; value != NULL; value = value->next)
	{
		if (form->fits[i++] && value->value.kind != VSO_JSON_NULL)
			literals = lappend(literals, unconstify(VsoTree *, value));
	}
	return literals;
}

/* Arrays and objects are sent regardless: their type alone would say too little to a provider. */
static bool
can_send_literals(VsoWriter *writer, List *literals, const char *keyword)
{
	const int64 *limits = writer->profile->limits;
	bool supported = vso_writer_supports(writer, keyword);
	int64 characters = 0;
	ListCell *cell;

	foreach (cell, literals)
	{
		const VsoTree *literal = lfirst(cell);

		if (vso_is_container(literal->value))
			return true;
		supported &= vso_literal_support(writer->profile, literal->value) == VSO_SUPPORTED;
		if (literal->value.kind == VSO_JSON_STRING)
			characters += vso_string_length(vso_tree_string(literal));
	}
	if (strcmp(keyword, "const") == 0)
		return supported;
	return supported &&
		   writer->enum_values + list_length(literals) <= limits[VSO_LIMIT_ENUM_VALUES] &&
		   (list_length(literals) <= limits[VSO_LIMIT_SMALL_ENUM_VALUES] ||
			characters <= limits[VSO_LIMIT_LARGE_ENUM_CHARACTERS]);
}

static void
append_literals(StringInfo out, List *literals)
{
	ListCell *cell;

	foreach (cell, literals)
	{
		CHECK_FOR_INTERRUPTS();
		appendStringInfoChar(out, foreach_current_index(cell) == 0 ? '[' : ',');
		vso_tree_append_compact(out, lfirst(cell));
	}
	appendStringInfoChar(out, ']');
}

static void
write_literals(VsoWriter *writer, VsoOpenSubschema *subschema)
{
	const VsoForm *form = subschema->form;
	List *types = vso_type_names(form->types & ~VSO_TYPE_NULL);
	List *literals = fitting_literals(writer, form);
	bool single = vso_present(form->literals->constant) && vso_writer_supports(writer, "const");
	bool sent = can_send_literals(writer, literals, single ? "const" : "enum");

	if (!sent || list_length(types) == 1 ||
		writer->profile->features[VSO_ENUM_WITH_TYPE_LIST] == VSO_SUPPORTED)
		write_type(writer, types);
	if (!sent)
	{
		vso_note(subschema, "enum: ");
		append_literals(&subschema->notes, literals);
	}
	else if (single)
		write_value(writer, "const", linitial(literals));
	else
	{
		vso_write_key(writer, "enum");
		append_literals(&writer->out, literals);
		writer->enum_values += list_length(literals);
	}
}

void
vso_write_values(VsoWriter *writer, VsoOpenSubschema *subschema)
{
	uint8 types = subschema->form->types | (subschema->nullable ? VSO_TYPE_NULL : 0);

	if (subschema->form->literals != NULL && types != VSO_TYPE_NULL)
		write_literals(writer, subschema);
	else if (types != VSO_TYPE_ANY)
		write_type(writer, vso_type_names(types));
}

static bool
is_among(VsoValue key, const char *const *names)
{
	while (*names != NULL && !vso_string_is(key, *names))
		names++;
	return *names != NULL;
}

/* Has the form taken in what the keyword says? */
static bool
has_form(const VsoPart *part, const VsoTree *keyword)
{
	static const char *const formed[] = {
		"type",	 "properties",	"required",		   "additionalProperties",
		"items", "prefixItems", "additionalItems", "allOf",
		NULL};
	VsoValue key = keyword->key;

	return key.data[0] == '$' || is_among(key, formed) ||
		   (part->took_any_of && vso_string_is(key, "anyOf")) ||
		   (part->took_one_of && vso_string_is(key, "oneOf"));
}

static bool
can_send(VsoWriter *writer, const VsoNode *node, const char *name, const VsoTree *value)
{
	static const char *const plain[] = {
		"minimum",	 "maximum",		"exclusiveMinimum", "exclusiveMaximum", "multipleOf",
		"minLength", "maxLength",	"minItems",			"maxItems",			"pattern",
		"format",	 "uniqueItems", "minProperties",	"maxProperties",	NULL};
	const VsoProfile *profile = writer->profile;
	const char *what;

	if (!is_among(vso_string_of(name), plain) || !vso_writer_supports(writer, name))
		return false;
	if (strcmp(name, "format") == 0)
		return vso_format_support(profile, vso_tree_string(value)) == VSO_SUPPORTED;
	if (strcmp(name, "pattern") == 0)
		return vso_pattern_support(profile, vso_tree_string(value), &what) == VSO_SUPPORTED;
	if (strcmp(name, "minItems") == 0)
		return node->item_count.min <= profile->limits[VSO_LIMIT_MIN_ITEMS];

	/* Nulls that stand for absent properties would be counted. */
	return strstr(name, "Properties") == NULL ||
		   profile->features[VSO_OPTIONAL_PROPERTIES] == VSO_SUPPORTED;
}

/* A keyword's name in draft 2020-12; NULL for draft 4's flags, which the bounds take in. */
static const char *
current_name(const VsoNode *node, const VsoTree *keyword)
{
	if (node->draft == VSO_DRAFT_4)
	{
		if (vso_string_is(keyword->key, "minimum") && vso_present(node->exclusive_minimum))
			return "exclusiveMinimum";
		if (vso_string_is(keyword->key, "maximum") && vso_present(node->exclusive_maximum))
			return "exclusiveMaximum";
		if (vso_string_is(keyword->key, "exclusiveMinimum") ||
			vso_string_is(keyword->key, "exclusiveMaximum"))
			return NULL;
	}
	return vso_cstring(keyword->key);
}

static bool
was_sent(List *sent, const char *name)
{
	ListCell *cell;

	foreach (cell, sent)
	{
		if (strcmp(lfirst(cell), name) == 0)
			return true;
	}
	return false;
}

void
vso_write_constraints(VsoWriter *writer, VsoOpenSubschema *subschema)
{
	List *sent = NIL;
	ListCell *cell;

	foreach (cell, subschema->form->parts)
	{
		const VsoPart *part = lfirst(cell);

		for (const VsoTree *keyword = vso_written_keywords(writer->written, part->node);
			 keyword != NULL; keyword = keyword->next)
		{
			const char *name;

			CHECK_FOR_INTERRUPTS();
			if (!(vso_node_keyword_types(part->node, keyword->key) & subschema->form->types) ||
				has_form(part, keyword) || (name = current_name(part->node, keyword)) == NULL)
				continue;
			if (can_send(writer, part->node, name, keyword) && !was_sent(sent, name))
			{
				write_value(writer, name, keyword);
				sent = lappend(sent, unconstify(char *, name));
			}
			else
				note_value(subschema, name, keyword);
		}
	}
}

static const VsoTree *
find_annotation(VsoWriter *writer, const VsoOpenSubschema *subschema, const char *name)
{
	const VsoTree *found = NULL;

	for (int i = 0; i < list_length(subschema->annotators) && found == NULL; i++)
		found = vso_written_keyword(writer->written, list_nth(subschema->annotators, i), name);
	return found;
}

void
vso_write_annotations(VsoWriter *writer, VsoOpenSubschema *subschema)
{
	static const char *const noted[] = {"x-unit", "x-currency", "examples"};
	const VsoTree *title = find_annotation(writer, subschema, "title");
	const VsoTree *preset = find_annotation(writer, subschema, "default");
	VsoValue description = vso_tree_string(find_annotation(writer, subschema, "description"));
	const char *text = description.len > 0 ? vso_cstring(description) : "";

	if (vso_tree_string(title).len > 0 && vso_writer_supports(writer, "title"))
		write_value(writer, "title", title);
	if (preset != NULL && subschema->form != NULL && vso_writer_supports(writer, "default"))
		write_value(writer, "default", preset);
	else if (preset != NULL && preset->value.kind != VSO_JSON_NULL)
		vso_note_keyword(subschema, preset);
	for (int i = 0; i < lengthof(noted); i++)
		vso_note_keyword(subschema, find_annotation(writer, subschema, noted[i]));

	if (subschema->notes.data != NULL)
		text = psprintf("%s%s(%s)", text, text[0] != '\0' ? " " : "", subschema->notes.data);
	if (text[0] != '\0' && vso_writer_supports(writer, "description"))
	{
		vso_write_key(writer, "description");
		escape_json(&writer->out, text);
	}
}
