/*
 * field.c
 *	  What a schema says about one place in its documents.
 *
 * A field is a formula of "all" and "some" over nodes, each taken without its in-place
 * applicators.  Stepping to a property or to the items keeps the formula's form and replaces each
 * node by what it asks of that child.  Terms are shared, so a formula grows by at most the size of
 * the schema at each step, however many combinations of branches it stands for.
 *
 * A branch that says nothing about the child leaves it "undeclared".  The field's type comes from
 * the combinations in which some branch declares it: that is what types the fields of Pydantic's
 * unions, whose models are open by default.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "json/equal.h"
#include "schema/field.h"

/* Above the VSO_TYPE_ bits: what a string may spell.  Nothing narrows a plain string's. */
#define SPELLS_DATE 0x100
#define SPELLS_TIMESTAMP 0x200
#define SPELLS_UUID 0x400
#define SPELLS_NUMBER 0x800
#define SPELLS_OTHER 0x1000
#define SPELLS_ANY 0x1F00

/* In place of a property's name: any item, and any property that has no declaration of its own. */
#define ITEMS VSO_ABSENT
#define OTHERS ((VsoValue){.kind = VSO_JSON_NULL})

typedef enum Operator
{
	TERM_NODE,
	TERM_ALL, /* of no operands: undeclared */
	TERM_SOME /* of no operands: impossible */
} Operator;

typedef struct Term
{
	Operator op;
	const VsoNode *node;
	List *operands;

	int declared;	 /* the types and spellings that its declarations allow */
	bool undeclared; /* is there a combination of branches that declares nothing? */

	/* Scratch space for the walk that last came by. */
	uint64 walk;
	struct Term *stepped;
} Term;

/* What all the fields of one root share, in the root's memory context. */
typedef struct Expansions
{
	uint64 walks;
	Term *of_node[FLEXIBLE_ARRAY_MEMBER];
} Expansions;

struct VsoField
{
	Expansions *expansions;
	Term *term;
	List *nodes;
	bool enclosed_in_sensitive;
};

/* "uuid", or Pydantic's "uuid1" to "uuid8". */
static bool
is_uuid_format(VsoValue format)
{
	if (format.len == 5 && format.data[4] >= '1' && format.data[4] <= '8')
		format.len--;
	return vso_string_is(format, "uuid");
}

static bool
matches_a_number(VsoRegex *regex)
{
	static const char *const samples[] = {"0", "1", "0.1", "1.00", "1.000", "1.0000", "-1"};

	for (int i = 0; i < lengthof(samples); i++)
	{
		if (vso_regex_match(regex, samples[i], strlen(samples[i])) == VSO_MATCH_YES)
			return true;
	}
	return false;
}

static int
spellings(const VsoNode *node)
{
	if (vso_string_is(node->format_name, "date"))
		return SPELLS_DATE;
	if (vso_string_is(node->format_name, "date-time"))
		return SPELLS_TIMESTAMP;
	if (is_uuid_format(node->format_name))
		return SPELLS_UUID;
	if (vso_node_lists_values(node) || node->format ||
		(node->regex && !matches_a_number(node->regex)))
		return SPELLS_ANY & ~SPELLS_NUMBER;
	return SPELLS_ANY;
}

static Term *
node_term(const VsoNode *node)
{
	Term *term = palloc0(sizeof(Term));

	term->op = TERM_NODE;
	term->node = node;
	term->declared = vso_node_types(node);
	if (term->declared & VSO_TYPE_STRING)
		term->declared |= spellings(node);
	return term;
}

static Term *
combine(Operator op, const List *terms)
{
	List *operands = NIL;
	Term *term;
	ListCell *cell;

	/* Operands that decide nothing are dropped, or each step would carry them further. */
	foreach (cell, terms)
	{
		Term *operand = lfirst(cell);

		if (operand->op != op || operand->operands)
			operands = lappend(operands, operand);
	}
	if (list_length(operands) == 1)
		return linitial(operands);

	term = palloc0(sizeof(Term));
	term->op = op;
	term->operands = operands;
	term->undeclared = op == TERM_ALL;
	foreach (cell, operands)
	{
		const Term *operand = lfirst(cell);

		if (op == TERM_SOME)
		{
			term->declared |= operand->declared;
			term->undeclared |= operand->undeclared;
		}
		else
		{
			term->declared = (term->declared & operand->declared) |
							 (operand->undeclared ? term->declared : 0) |
							 (term->undeclared ? operand->declared : 0);
			term->undeclared &= operand->undeclared;
		}
	}
	return term;
}

static Term *expand(Expansions *expansions, const VsoNode *node);

static List *
expand_each(Expansions *expansions, const VsoNodes *nodes)
{
	List *terms = NIL;

	for (int i = 0; i < nodes->count; i++)
		terms = lappend(terms, expand(expansions, nodes->items[i]));
	return terms;
}

/* A node with all that it applies in place.  "not" only ever narrows, so it is left out. */
static Term *
expand_applicators(Expansions *expansions, const VsoNode *node)
{
	List *all = lcons(node_term(node), expand_each(expansions, &node->all_of));

	if (node->ref)
		all = lappend(all, expand(expansions, node->ref));
	if (node->dynamic_ref)
		all = lappend(all, expand(expansions, node->dynamic_ref));
	if (node->any_of.count > 0)
		all = lappend(all, combine(TERM_SOME, expand_each(expansions, &node->any_of)));
	if (node->one_of.count > 0)
		all = lappend(all, combine(TERM_SOME, expand_each(expansions, &node->one_of)));
	if (node->condition)
	{
		Term *met = combine(TERM_ALL, list_make2(expand(expansions, node->condition),
												 expand(expansions, node->then)));

		all =
			lappend(all, combine(TERM_SOME, list_make2(met, expand(expansions, node->otherwise))));
	}
	for (int i = 0; i < node->dependents.count; i++)
	{
		Term *dependent = expand(expansions, node->dependents.items[i].node);

		all = lappend(all, combine(TERM_SOME, list_make2(dependent, combine(TERM_ALL, NIL))));
	}
	return combine(TERM_ALL, all);
}

static Term *
expand(Expansions *expansions, const VsoNode *node)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!node)
		return combine(TERM_ALL, NIL);
	if (!expansions->of_node[node->id])
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(expansions));

		expansions->of_node[node->id] = expand_applicators(expansions, node);
		MemoryContextSwitchTo(caller);
	}
	return expansions->of_node[node->id];
}

/* Writing "additionalProperties": true or "items": {} declares no more than leaving it out. */
static Term *
expand_rest(Expansions *expansions, const VsoNode *node)
{
	bool open = node && (node->source.kind == VSO_JSON_TRUE ||
						 (node->source.kind == VSO_JSON_OBJECT && node->source.len == 0));

	return expand(expansions, open ? NULL : node);
}

static Term *
property_term(Expansions *expansions, const VsoNode *node, VsoValue name)
{
	const VsoNode *named = vso_properties_find(&node->properties, name);
	List *all = named ? list_make1(expand(expansions, named)) : NIL;

	for (int i = 0; i < node->pattern_properties.count; i++)
	{
		const VsoProperty *pattern = &node->pattern_properties.items[i];

		CHECK_FOR_INTERRUPTS();
		if (vso_regex_match(pattern->regex, name.data, name.len) == VSO_MATCH_YES)
			all = lappend(all, expand(expansions, pattern->node));
	}
	return all ? combine(TERM_ALL, all) : expand_rest(expansions, node->additional_properties);
}

static Term *
others_term(Expansions *expansions, const VsoNode *node)
{
	List *some = list_make1(expand_rest(expansions, node->additional_properties));

	for (int i = 0; i < node->pattern_properties.count; i++)
		some = lappend(some, expand(expansions, node->pattern_properties.items[i].node));
	return combine(TERM_SOME, some);
}

static Term *
items_term(Expansions *expansions, const VsoNode *node)
{
	List *some = expand_each(expansions, &node->prefix_items);

	if (node->item_count.max > (uint32) node->prefix_items.count)
		some = lappend(some, expand_rest(expansions, node->items));
	return combine(TERM_SOME, some);
}

/* The formula for the property of that name, for OTHERS or for ITEMS. */
static Term *
step(Expansions *expansions, Term *term, VsoValue name)
{
	List *operands = NIL;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (term->walk == expansions->walks)
		return term->stepped;

	foreach (cell, term->operands)
		operands = lappend(operands, step(expansions, lfirst(cell), name));

	if (term->op != TERM_NODE)
		term->stepped = combine(term->op, operands);
	else if (!(term->declared & (vso_present(name) ? VSO_TYPE_OBJECT : VSO_TYPE_ARRAY)))
		term->stepped = combine(TERM_SOME, NIL);
	else if (name.kind == VSO_JSON_STRING)
		term->stepped = property_term(expansions, term->node, name);
	else if (vso_present(name))
		term->stepped = others_term(expansions, term->node);
	else
		term->stepped = items_term(expansions, term->node);
	term->walk = expansions->walks;
	return term->stepped;
}

static List *
collect_nodes(Expansions *expansions, Term *term, List *nodes)
{
	ListCell *cell;

	check_stack_depth();
	if (term->walk == expansions->walks)
		return nodes;
	term->walk = expansions->walks;
	foreach (cell, term->operands)
		nodes = collect_nodes(expansions, lfirst(cell), nodes);
	return vso_append_node(nodes, term->node);
}

static VsoField *
make_field(Expansions *expansions, Term *term)
{
	VsoField *field = palloc0(sizeof(VsoField));

	field->expansions = expansions;
	field->term = term;
	expansions->walks++;
	field->nodes = collect_nodes(expansions, term, NIL);
	return field;
}

static bool
reaches_sensitive(const List *nodes)
{
	ListCell *cell;

	foreach (cell, vso_nodes_beneath(nodes))
	{
		if (((VsoNode *) lfirst(cell))->sensitive)
			return true;
	}
	return false;
}

/* For a node that may apply to a child, although no formula can say when. */
static bool
may_mark(const VsoNode *node)
{
	return node && reaches_sensitive(vso_append_node(NIL, node));
}

static VsoField *
child_field(const VsoField *parent, VsoValue name)
{
	VsoField *child;
	ListCell *cell;

	parent->expansions->walks++;
	child = make_field(parent->expansions, step(parent->expansions, parent->term, name));

	child->enclosed_in_sensitive = parent->enclosed_in_sensitive;
	foreach (cell, parent->nodes)
	{
		const VsoNode *node = lfirst(cell);

		child->enclosed_in_sensitive |= node->sensitive;
		if (!vso_present(name))
			child->enclosed_in_sensitive |=
				may_mark(node->contains) || may_mark(node->unevaluated_items);
		else if (name.kind != VSO_JSON_STRING || !vso_properties_find(&node->properties, name))
			child->enclosed_in_sensitive |= may_mark(node->unevaluated_properties);
	}
	return child;
}

VsoField *
vso_field_root(const VsoSchema *schema)
{
	Expansions *expansions =
		palloc0(offsetof(Expansions, of_node) + sizeof(Term *) * vso_schema_node_count(schema));

	return make_field(expansions, expand(expansions, vso_schema_root(schema)));
}

VsoField *
vso_field_property(const VsoField *field, const char *name)
{
	VsoValue key = vso_string_of(name);
	ListCell *cell;

	foreach (cell, field->nodes)
	{
		if (vso_node_declares(lfirst(cell), key))
			return child_field(field, key);
	}
	return NULL;
}

VsoField *
vso_field_items(const VsoField *field)
{
	return vso_field_json_types(field) & VSO_TYPE_ARRAY ? child_field(field, ITEMS) : NULL;
}

VsoField *
vso_field_others(const VsoField *field)
{
	return vso_field_json_types(field) & VSO_TYPE_OBJECT ? child_field(field, OTHERS) : NULL;
}

/* NULL if the term cannot hold for an object with that tag. */
static Term *
narrow(Expansions *expansions, Term *term, VsoValue name, VsoValue tag)
{
	List *operands = NIL;
	ListCell *cell;

	check_stack_depth();
	if (term->op == TERM_NODE)
	{
		VsoValue own = vso_node_tag(term->node, name);

		return vso_present(own) && !vso_equal(own, tag) ? NULL : term;
	}
	if (term->walk == expansions->walks)
		return term->stepped;

	term->walk = expansions->walks;
	term->stepped = NULL;
	foreach (cell, term->operands)
	{
		Term *operand = narrow(expansions, lfirst(cell), name, tag);

		if (operand)
			operands = lappend(operands, operand);
		else if (term->op == TERM_ALL)
		{
			list_free(operands);
			return NULL;
		}
	}
	if (operands || term->op == TERM_ALL)
		term->stepped = combine(term->op, operands);
	return term->stepped;
}

VsoField *
vso_field_where(const VsoField *field, VsoValue name, VsoValue tag)
{
	VsoField *narrowed;
	Term *term;

	CHECK_FOR_INTERRUPTS();
	field->expansions->walks++;
	if (!(term = narrow(field->expansions, field->term, name, tag)))
		return NULL;
	narrowed = make_field(field->expansions, term);
	narrowed->enclosed_in_sensitive = field->enclosed_in_sensitive;
	return narrowed;
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

List *
vso_field_names(const VsoField *field)
{
	List *names = NIL;
	List *distinct = NIL;
	ListCell *cell;

	foreach (cell, field->nodes)
	{
		const VsoNode *node = lfirst(cell);
		VsoValue name;

		for (int i = 0; i < node->properties.count; i++)
			names = lappend(names, vso_cstring(node->properties.items[i].name));
		for (VsoCursor c = vso_elements(node->required); vso_next_element(&c, &name);)
			names = lappend(names, vso_cstring(name));
	}

	list_sort(names, compare_names);
	foreach (cell, names)
	{
		if (!distinct || strcmp(llast(distinct), lfirst(cell)) != 0)
			distinct = lappend(distinct, lfirst(cell));
	}
	return distinct;
}

List *
vso_field_nodes(const VsoField *field)
{
	return field->nodes;
}

uint8
vso_field_json_types(const VsoField *field)
{
	if (field->term->declared == 0 && field->term->undeclared)
		return VSO_TYPE_ANY;
	return field->term->declared & VSO_TYPE_ANY;
}

static VsoFieldType
string_type(int spelling)
{
	switch (spelling)
	{
		case SPELLS_DATE:
			return VSO_FIELD_DATE;
		case SPELLS_TIMESTAMP:
			return VSO_FIELD_TIMESTAMP;
		case SPELLS_UUID:
			return VSO_FIELD_UUID;
		default:
			return VSO_FIELD_TEXT;
	}
}

VsoFieldType
vso_field_type(const VsoField *field)
{
	int spelling = field->term->declared & SPELLS_ANY;

	switch (vso_field_json_types(field) & ~VSO_TYPE_NULL)
	{
		case VSO_TYPE_BOOLEAN:
			return VSO_FIELD_BOOLEAN;
		case VSO_TYPE_INTEGER:
			return VSO_FIELD_INTEGER;
		case VSO_TYPE_FRACTION:
		case VSO_TYPE_NUMBER:
			return VSO_FIELD_NUMBER;
		case VSO_TYPE_NUMBER | VSO_TYPE_STRING:
			return spelling & SPELLS_NUMBER ? VSO_FIELD_DECIMAL : VSO_FIELD_JSONB;
		case VSO_TYPE_STRING:
			return string_type(spelling);
		default:
			return VSO_FIELD_JSONB;
	}
}

bool
vso_field_is_sensitive(const VsoField *field)
{
	return field->enclosed_in_sensitive || reaches_sensitive(field->nodes);
}
