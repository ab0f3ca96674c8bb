/*
 * rewrite.c
 *	  Writing a schema's forms as JSON in a provider's subset.
 *
 * What is written allows all that the schema does, with three exceptions for providers that demand
 * them: objects are closed; an optional property is required, and null stands for its absence; and
 * a root that is not an object becomes the one property of a wrapper.  Where closing an object or
 * typing a value would keep the model from writing what the author asked for, the export fails.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/json.h"

#include "base/ascii.h"
#include "base/limits.h"
#include "provider/rewrite_state.h"

#define NULL_SCHEMA "{\"type\":\"null\"}"

/* How the place where a form is used changes it. */
typedef struct Context
{
	bool null_is_absent; /* allow null, which the form does not */
	bool null_may_be_absent;
	bool relaxed; /* it is required, though the export does not say so */
	bool in_full; /* no reference will do: this is the root or the definition itself */
} Context;

static void write_use(VsoWriter *writer, const VsoUse *use, Context context);

static void
give_up(VsoWriter *writer, const VsoUse *use, const char *reason)
{
	if (writer->result.reason != NULL)
		return;
	writer->result.path = vso_node_path(use->at);
	writer->result.reason = reason;
}

static bool
supports(const VsoWriter *writer, VsoFeature feature)
{
	return writer->profile->features[feature] <= VSO_IGNORED;
}

static void
write_raw(VsoWriter *writer, const char *name, const char *json)
{
	vso_write_key(writer, name);
	appendStringInfoString(&writer->out, json);
}

static void
write_uses(VsoWriter *writer, List *uses)
{
	ListCell *cell;

	foreach (cell, uses)
	{
		vso_write_key(writer, NULL);
		write_use(writer, lfirst(cell), (Context){0});
	}
}

/* Can it reject an object for having a property whose value is in order? */
static bool
tests_presence(const VsoForm *form)
{
	ListCell *cell;

	foreach (cell, form->parts)
	{
		const VsoNode *node = ((VsoPart *) lfirst(cell))->node;

		if (node->condition != NULL || node->negated != NULL ||
			node->dependents.count + node->any_of.count + node->one_of.count > 0 ||
			node->property_count.max != VSO_UNBOUNDED)
			return true;
	}
	return false;
}

static void
write_members(VsoWriter *writer, const VsoForm *form)
{
	bool presence_matters = tests_presence(form);
	List *required = NIL;
	ListCell *cell;

	write_raw(writer, "properties", "{");
	foreach (cell, form->members)
	{
		const VsoMember *member = lfirst(cell);
		Context context = {.relaxed = member->relaxed};
		char *name = vso_cstring(member->name);

		if (member->required && !member->relaxed)
			required = lappend(required, name);
		else if (!supports(writer, VSO_OPTIONAL_PROPERTIES) ||
				 writer->optional_properties++ >=
					 writer->profile->limits[VSO_LIMIT_OPTIONAL_PROPERTIES])
		{
			required = lappend(required, name);
			context.null_is_absent = !(member->use->form->types & VSO_TYPE_NULL);
			context.null_may_be_absent = !context.null_is_absent && presence_matters;
		}
		vso_write_key(writer, name);
		write_use(writer, member->use, context);
	}
	appendStringInfoChar(&writer->out, '}');

	write_raw(writer, "required", "[");
	foreach (cell, required)
	{
		vso_write_key(writer, NULL);
		escape_json(&writer->out, lfirst(cell));
	}
	appendStringInfoChar(&writer->out, ']');
}

static void
write_object(VsoWriter *writer, const VsoUse *use)
{
	const VsoForm *form = use->form;
	const VsoForm *others = form->others != NULL ? form->others->form : NULL;
	bool closed = others != NULL && others->types == 0;
	bool typed = others != NULL && !closed && !vso_form_is_free(others);
	bool unnamed = form->members == NIL && (others != NULL || !form->enumerated);

	if (!closed && !supports(writer, VSO_OPEN_OBJECTS))
	{
		if (typed || unnamed || form->patterned)
			give_up(writer, use,
					"the provider can write only properties that are listed by name; list them, "
					"or use an array of objects that each hold a key and a value");
		closed = true;
	}
	if (form->members != NIL || closed)
		write_members(writer, form);
	if (closed)
		write_raw(writer, "additionalProperties", "false");
	else if (typed)
	{
		vso_write_key(writer, "additionalProperties");
		write_use(writer, form->others, (Context){0});
	}
}

static void
note_tuple(VsoWriter *writer, VsoOpenSubschema *subschema)
{
	ListCell *cell;

	foreach (cell, subschema->form->parts)
	{
		const VsoNode *node = ((VsoPart *) lfirst(cell))->node;

		if (node->prefix_items.count > 0)
			vso_note_keyword(subschema, vso_written_keyword(writer->written, node,
															node->prefix_items.items[0]->keyword));
	}
}

/* Without "prefixItems", each item of a tuple may have the form of any. */
static void
write_array(VsoWriter *writer, VsoOpenSubschema *subschema, const VsoUse *use)
{
	const VsoForm *form = use->form;
	const VsoUse *items = form->items;
	bool ends = items->form->types == 0;
	bool free = vso_form_is_free(items->form) && items->annotators == NIL;

	if (ends)
		vso_note(subschema, psprintf("at most %d items", list_length(form->prefix)));
	if (form->prefix != NIL && vso_writer_supports(writer, "prefixItems"))
	{
		write_raw(writer, "prefixItems", "[");
		write_uses(writer, form->prefix);
		appendStringInfoChar(&writer->out, ']');
		if (ends || free)
			return;
	}
	else if (form->prefix != NIL)
	{
		note_tuple(writer, subschema);
		if (writer->marked && list_length(form->prefix) + (!free && !ends) > 1)
			write_raw(writer, VSO_BRANCH_BY_POSITION, "true");
		items = vso_form_union(free ? form->prefix : lappend(list_copy(form->prefix), form->items),
							   use->at);
	}

	vso_write_key(writer, "items");
	if (items->form->types == 0)
		appendStringInfoString(&writer->out, NULL_SCHEMA);
	else
		write_use(writer, items, (Context){0});
}

static void
write_union(VsoWriter *writer, VsoOpenSubschema *subschema)
{
	uint8 seen = 0;
	bool overlap = false;
	ListCell *cell;

	write_raw(writer, "anyOf", "[");
	write_uses(writer, subschema->form->branches);
	if (subschema->nullable)
		write_raw(writer, NULL, NULL_SCHEMA);
	appendStringInfoChar(&writer->out, ']');

	foreach (cell, subschema->form->branches)
	{
		overlap |= (seen & ((VsoUse *) lfirst(cell))->form->types) != 0;
		seen |= ((VsoUse *) lfirst(cell))->form->types;
	}
	if (overlap && subschema->form->exclusive)
		vso_note(subschema, "oneOf: must fit exactly one alternative");
}

/* Providers disagree on null in an enum, so it gets a branch of its own. */
static void
write_literals_and_null(VsoWriter *writer, VsoOpenSubschema *subschema)
{
	uint8 types = subschema->form->types;
	bool split = types != VSO_TYPE_NULL && (subschema->nullable || (types & VSO_TYPE_NULL));

	if (split)
		write_raw(writer, "anyOf", "[{");
	vso_write_values(writer, subschema);
	if (split)
		appendStringInfoString(&writer->out, "}," NULL_SCHEMA "]");
}

static void
mark_parts(VsoWriter *writer, const VsoForm *form)
{
	ListCell *cell;

	write_raw(writer, VSO_STANDS_FOR, "[");
	foreach (cell, form->parts)
		write_raw(writer, NULL, psprintf("%d", ((VsoPart *) lfirst(cell))->node->id));
	appendStringInfoChar(&writer->out, ']');
}

static void
write_form(VsoWriter *writer, VsoOpenSubschema *subschema, const VsoUse *use)
{
	const VsoForm *form = use->form;
	bool untyped = (form->types | VSO_TYPE_NULL) == VSO_TYPE_ANY;
	ListCell *cell;

	subschema->form = form;
	foreach (cell, form->parts)
	{
		const VsoPart *part = lfirst(cell);

		if (!part->inherited)
			subschema->annotators = vso_append_node(subschema->annotators, part->node);
	}

	if (form->types == 0)
		give_up(writer, use, "no value can fit this schema");
	else if (form->branches != NIL)
		write_union(writer, subschema);
	else if (form->literals != NULL)
		write_literals_and_null(writer, subschema);
	else if (untyped && form->members == NIL)
	{
		if (writer->profile->features[VSO_UNTYPED_VALUES] == VSO_REFUSED)
			give_up(writer, use,
					"the provider cannot write a value of any type; give each property and each "
					"array's \"items\" a \"type\"");
		vso_write_constraints(writer, subschema);
	}
	else
	{
		vso_write_values(writer, subschema);
		if (form->types & VSO_TYPE_OBJECT)
			write_object(writer, use);
		if (form->types & VSO_TYPE_ARRAY)
			write_array(writer, subschema, use);
		if (writer->marked && (form->types & (VSO_TYPE_OBJECT | VSO_TYPE_ARRAY)))
			mark_parts(writer, form);
		vso_write_constraints(writer, subschema);
	}
}

/* A name that needs no escape in a reference, and that no other definition has. */
static char *
name_definition(VsoWriter *writer, const VsoForm *form)
{
	VsoValue wanted = form->definition != NULL ? form->definition->name : VSO_ABSENT;
	char *name = wanted.len > 0 ? pnstrdup(wanted.data, Min(wanted.len, NAMEDATALEN - 1))
								: pstrdup("shared");
	bool taken;

	for (char *c = name; *c != '\0'; c++)
	{
		if (!vso_is_alnum(*c) && !vso_is_one_of(*c, "-."))
			*c = '_';
	}
	if (writer->names == NULL)
	{
		HASHCTL table = {
			.keysize = NAMEDATALEN, .entrysize = NAMEDATALEN, .hcxt = CurrentMemoryContext};

		writer->names =
			hash_create("vso definitions", 16, &table, HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
	}
	for (int n = list_length(writer->definitions) + 1;; n++)
	{
		(void) hash_search(writer->names, name, HASH_ENTER, &taken);
		if (!taken)
			return name;
		name = psprintf("%.50s_%d", name, n);
	}
}

/* The author's definitions stay definitions, and so does whatever is both shared and large. */
static const char *
reference_to(VsoWriter *writer, const VsoUse *use)
{
	VsoForm *form = use->form;
	bool large = form->branches != NIL || form->literals != NULL ||
				 (form->parts != NIL && (form->types & (VSO_TYPE_OBJECT | VSO_TYPE_ARRAY)));

	if (form->name == NULL && (form->is_definition || (form->uses > 1 && large)) &&
		vso_writer_supports(writer, "$ref") && vso_writer_supports(writer, "$defs"))
	{
		VsoUse *definition = palloc0(sizeof(VsoUse));

		definition->form = form;
		definition->at = form->is_definition ? form->definition : use->at;
		form->name = name_definition(writer, form);
		writer->definitions = lappend(writer->definitions, definition);
	}
	if (form->name == NULL)
		return NULL;
	return form->name[0] == '\0' ? "\"#\"" : psprintf("\"#/$defs/%s\"", form->name);
}

/* Not every provider takes a description beside a reference, but all take it beside "anyOf". */
static void
write_reference(VsoWriter *writer, VsoOpenSubschema *subschema, const char *reference)
{
	int start = writer->out.len;
	bool annotated;

	vso_write_annotations(writer, subschema);
	annotated = writer->out.len > start;
	if (subschema->nullable || (annotated && !supports(writer, VSO_REF_ANNOTATIONS)))
		write_raw(
			writer, "anyOf",
			psprintf("[{\"$ref\":%s}%s]", reference, subschema->nullable ? "," NULL_SCHEMA : ""));
	else
		write_raw(writer, "$ref", reference);
}

static void
write_use(VsoWriter *writer, const VsoUse *use, Context context)
{
	VsoOpenSubschema subschema = {.annotators = list_copy(use->annotators),
								  .nullable = context.null_is_absent};
	const char *reference;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (writer->out.len > VSO_MAX_BYTES || writer->depth > VSO_MAX_DEPTH)
		give_up(writer, use,
				"the schema is recursive or too large once its references are written out");
	if (writer->result.reason != NULL)
		return;

	writer->depth++;
	appendStringInfoChar(&writer->out, '{');
	if (context.relaxed)
		vso_note(&subschema, "required");
	reference = context.in_full ? NULL : reference_to(writer, use);
	if (reference != NULL)
		write_reference(writer, &subschema, reference);
	else
	{
		write_form(writer, &subschema, use);
		vso_write_annotations(writer, &subschema);
	}
	if (context.null_is_absent && writer->marked)
		write_raw(writer, VSO_NULL_IS_ABSENT, "true");
	if (context.null_may_be_absent && writer->marked)
		write_raw(writer, VSO_NULL_MAY_BE_ABSENT, "true");
	appendStringInfoChar(&writer->out, '}');
	writer->depth--;
}

/* Its name is one that the document does not use, so that the two cannot be mistaken. */
static void
write_wrapper(VsoWriter *writer, const VsoUse *root)
{
	const char *name = "value";

	while (vso_form_has_member(root->form, name))
		name = psprintf("%s_", name);
	writer->result.wrapper = name;
	appendStringInfo(&writer->out, "{\"type\":\"object\",\"properties\":{\"%s\":", name);
	write_use(writer, root, (Context){0});
	appendStringInfo(&writer->out, "},\"required\":[\"%s\"],\"additionalProperties\":false}", name);
}

static void
write_definitions(VsoWriter *writer)
{
	ListCell *cell;

	/* Writing one may add others to the list. */
	write_raw(writer, "$defs", "{");
	foreach (cell, writer->definitions)
	{
		const VsoUse *definition = lfirst(cell);

		vso_write_key(writer, definition->form->name);
		write_use(writer, definition, (Context){.in_full = true});
	}
	appendStringInfoChar(&writer->out, '}');
}

static bool
has_sensitive_node(const VsoSchema *schema)
{
	bool found = false;

	for (int id = 0; id < vso_schema_node_count(schema); id++)
		found |= vso_schema_node(schema, id)->sensitive;
	return found;
}

VsoRewritten
vso_rewrite(const VsoSchema *schema, List *documents, const VsoProfile *profile, bool marked)
{
	VsoWriter writer = {
		.profile = profile, .written = vso_written_read(documents), .marked = marked};
	VsoUse *root = vso_form_of(vso_forms_create(schema, writer.written), vso_schema_root(schema));

	if (root == NULL)
		return (VsoRewritten){.path = "",
							  .reason = "its unions and references make too many combinations; "
										"split it into smaller schemas"};
	if (!supports(&writer, VSO_REQUIRED_RECURSION))
		vso_form_relax_cycles(root->form);

	initStringInfo(&writer.out);
	if (supports(&writer, VSO_NON_OBJECT_ROOT) ||
		(root->form->types == VSO_TYPE_OBJECT && root->form->branches == NIL &&
		 root->form->literals == NULL))
	{
		root->form->name = "";
		write_use(&writer, root, (Context){.in_full = true});
	}
	else
		write_wrapper(&writer, root);
	if (writer.result.reason != NULL)
		return writer.result;

	/* Reopen the root. */
	writer.out.len--;
	if (writer.definitions != NIL)
		write_definitions(&writer);
	if (marked && has_sensitive_node(schema))
		write_raw(&writer, "x-sensitive", "true");
	appendStringInfoChar(&writer.out, '}');
	writer.result.json = writer.result.reason == NULL ? writer.out.data : NULL;
	return writer.result;
}
