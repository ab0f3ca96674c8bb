/*
 * node.c
 *	  Reading the model of a compiled schema.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/bitmapset.h"

#include "json/equal.h"
#include "json/number.h"
#include "json/pointer.h"
#include "schema/compiler.h"

/* The fields that hold other nodes. */
static const struct
{
	size_t offset;
	enum
	{
		ONE,
		MANY,
		NAMED
	} form;
	bool in_place;
} slots[] = {
	{offsetof(VsoNode, ref), ONE, true},
	{offsetof(VsoNode, dynamic_ref), ONE, true},
	{offsetof(VsoNode, all_of), MANY, true},
	{offsetof(VsoNode, any_of), MANY, true},
	{offsetof(VsoNode, one_of), MANY, true},
	{offsetof(VsoNode, negated), ONE, true},
	{offsetof(VsoNode, condition), ONE, true},
	{offsetof(VsoNode, then), ONE, true},
	{offsetof(VsoNode, otherwise), ONE, true},
	{offsetof(VsoNode, dependents), NAMED, true},
	{offsetof(VsoNode, prefix_items), MANY, false},
	{offsetof(VsoNode, items), ONE, false},
	{offsetof(VsoNode, contains), ONE, false},
	{offsetof(VsoNode, unevaluated_items), ONE, false},
	{offsetof(VsoNode, properties), NAMED, false},
	{offsetof(VsoNode, pattern_properties), NAMED, false},
	{offsetof(VsoNode, additional_properties), ONE, false},
	{offsetof(VsoNode, property_names), ONE, false},
	{offsetof(VsoNode, unevaluated_properties), ONE, false},
};

void
vso_node_visit(const VsoNode *node, bool in_place, VsoSlotVisitor visit, void *arg)
{
	for (int i = 0; i < lengthof(slots); i++)
	{
		void *field = (char *) node + slots[i].offset;
		const VsoNode **one = field;
		VsoNodes *many = field;
		VsoProperties *named = field;

		if (slots[i].in_place != in_place)
			continue;
		if (slots[i].form == ONE && *one != NULL)
			visit(one, arg);
		for (int j = 0; slots[i].form == MANY && j < many->count; j++)
			visit(&many->items[j], arg);
		for (int j = 0; slots[i].form == NAMED && j < named->count; j++)
			visit(&named->items[j].node, arg);
	}
}

static void *
copy_of(const void *data, size_t size)
{
	return size == 0 ? NULL : memcpy(palloc(size), data, size);
}

/* Gives a copied node lists of its own. */
void
vso_node_unshare(VsoNode *node)
{
	for (int i = 0; i < lengthof(slots); i++)
	{
		void *field = (char *) node + slots[i].offset;
		VsoNodes *many = field;
		VsoProperties *named = field;

		if (slots[i].form == MANY)
			many->items = copy_of(many->items, sizeof(VsoNode *) * many->count);
		else if (slots[i].form == NAMED)
			named->items = copy_of(named->items, sizeof(VsoProperty) * named->count);
	}
}

static void
collect(const VsoNode **slot, void *arg)
{
	List **nodes = arg;

	*nodes = lappend(*nodes, unconstify(VsoNode *, *slot));
}

List *
vso_node_in_place(const VsoNode *node)
{
	List *nodes = NIL;

	vso_node_visit(node, true, collect, &nodes);
	return nodes;
}

List *
vso_node_children(const VsoNode *node)
{
	List *nodes = NIL;

	vso_node_visit(node, false, collect, &nodes);
	return nodes;
}

List *
vso_node_applied(const VsoNode *node)
{
	List *nodes = vso_node_in_place(node);

	vso_node_visit(node, false, collect, &nodes);
	return nodes;
}

List *
vso_nodes_beneath(const List *nodes)
{
	List *pending = list_copy(nodes);
	List *reached = NIL;
	Bitmapset *seen = NULL;

	while (pending)
	{
		VsoNode *node = llast(pending);

		CHECK_FOR_INTERRUPTS();
		pending = list_delete_last(pending);
		if (bms_is_member(node->id, seen))
			continue;
		seen = bms_add_member(seen, node->id);
		reached = lappend(reached, node);
		pending = list_concat(pending, vso_node_applied(node));
	}
	return reached;
}

static List *
add_conjuncts(List *nodes, const VsoNode *node)
{
	if (node == NULL)
		return nodes;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	nodes = vso_append_node(nodes, node);
	nodes = add_conjuncts(add_conjuncts(nodes, node->ref), node->dynamic_ref);
	for (int i = 0; i < node->all_of.count; i++)
		nodes = add_conjuncts(nodes, node->all_of.items[i]);
	return nodes;
}

List *
vso_conjuncts(const VsoNode *node)
{
	return add_conjuncts(NIL, node);
}

static void
append_path(StringInfo path, const VsoNode *node)
{
	if (node->parent == NULL)
	{
		if (node->document != NULL)
			appendStringInfo(path, "%s#", node->document);
		return;
	}
	append_path(path, node->parent);
	if (node->keyword == NULL)
	{
		appendBinaryStringInfo(path, node->name.data, node->name.len);
		return;
	}
	appendStringInfo(path, "/%s", node->keyword);
	if (vso_present(node->name))
		vso_pointer_append(path, node->name);
	else if (node->index >= 0)
		appendStringInfo(path, "/%d", node->index);
}

char *
vso_node_path(const VsoNode *node)
{
	StringInfoData path;

	initStringInfo(&path);
	append_path(&path, node);
	return repalloc(path.data, path.len + 1);
}

const VsoNode *
vso_properties_find(const VsoProperties *properties, VsoValue name)
{
	int low = 0;
	int high = properties->count;

	while (low < high)
	{
		int middle = (low + high) / 2;
		int order = vso_key_compare(properties->items[middle].name, name);

		if (order == 0)
			return properties->items[middle].node;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

bool
vso_node_requires(const VsoNode *node, VsoValue name)
{
	VsoValue required;

	for (VsoCursor c = vso_elements(node->required); vso_next_element(&c, &required);)
	{
		if (vso_equal(required, name))
			return true;
	}
	return false;
}

bool
vso_node_declares(const VsoNode *node, VsoValue name)
{
	return vso_properties_find(&node->properties, name) != NULL || vso_node_requires(node, name);
}

VsoValue
vso_node_tag(const VsoNode *node, VsoValue name)
{
	for (node = vso_properties_find(&node->properties, name); node; node = node->ref)
	{
		VsoCursor values = vso_elements(node->enumeration);
		VsoValue only;

		if (vso_present(node->constant))
			return node->constant;
		if (vso_next_element(&values, &only) && node->enumeration.len == 1)
			return only;
	}
	return VSO_ABSENT;
}

uint8
vso_kind_types(VsoKind kind)
{
	static const uint8 types[] = {
		[VSO_JSON_STRING] = VSO_TYPE_STRING, [VSO_JSON_NUMBER] = VSO_TYPE_NUMBER,
		[VSO_JSON_FALSE] = VSO_TYPE_BOOLEAN, [VSO_JSON_TRUE] = VSO_TYPE_BOOLEAN,
		[VSO_JSON_NULL] = VSO_TYPE_NULL,	 [VSO_JSON_ARRAY] = VSO_TYPE_ARRAY,
		[VSO_JSON_OBJECT] = VSO_TYPE_OBJECT};

	return types[kind];
}

uint8
vso_type_of(VsoValue value)
{
	if (value.kind != VSO_JSON_NUMBER)
		return vso_kind_types(value.kind);
	return vso_number_is_integer(vso_number(value)) ? VSO_TYPE_INTEGER : VSO_TYPE_FRACTION;
}

uint8
vso_node_types(const VsoNode *node)
{
	uint8 listed = 0;
	VsoValue value;

	if (vso_present(node->constant))
		return node->types & vso_type_of(node->constant);
	if (!vso_present(node->enumeration))
		return node->types;
	for (VsoCursor c = vso_elements(node->enumeration); vso_next_element(&c, &value);)
		listed |= vso_type_of(value);
	return node->types & listed;
}

char *
vso_types_describe(uint8 types)
{
	static const struct
	{
		uint8 types;
		const char *words;
	} names[] = {{VSO_TYPE_OBJECT, "an object"},   {VSO_TYPE_ARRAY, "an array"},
				 {VSO_TYPE_STRING, "a string"},	   {VSO_TYPE_NUMBER, "a number"},
				 {VSO_TYPE_INTEGER, "an integer"}, {VSO_TYPE_FRACTION, "a number with a fraction"},
				 {VSO_TYPE_BOOLEAN, "a boolean"},  {VSO_TYPE_NULL, "null"}};
	StringInfoData words;

	if (types == 0 || types == VSO_TYPE_ANY)
		return pstrdup(types == 0 ? "nothing" : "any value");
	initStringInfo(&words);
	for (int i = 0; i < lengthof(names); i++)
	{
		if ((types & names[i].types) != names[i].types)
			continue;
		types &= ~names[i].types;
		appendStringInfo(&words, "%s%s",
						 words.len == 0 ? ""
						 : types == 0	? " or "
										: ", ",
						 names[i].words);
	}
	return words.data;
}
