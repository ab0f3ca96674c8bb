/*
 * restore.c
 *	  Undoing an export: from what a provider was asked to write, back to the registered form.
 *
 * An output must first fit the schema that was sent.  That schema, compiled with marks, then leads
 * the walk that takes off the wrapper and the nulls that stand for absent properties.  Nothing else
 * is changed.
 *
 * An export can write two documents alike: a value may fit several branches of a union, and a null
 * that the registered schema allows may still stand for absence.  The walk takes the first branch
 * and keeps such nulls.  If the registered schema rejects that, a second, careful walk takes for
 * each value the first reading that the registered schema accepts there.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "json/number.h"
#include "json/rebuild.h"
#include "provider/restore.h"

/* Nested unions multiply their readings, so a careful walk tries only so many, in bytes. */
#define TRIALS_PER_BYTE 16
#define SPARE_TRIAL_BYTES (1024 * 1024)

/* What null means for a property.  A reading drops the nulls from some kind on. */
typedef enum NullKind
{
	NULL_IS_VALUE,
	NULL_MAY_BE_ABSENT,
	NULL_IS_ABSENT
} NullKind;

/* One profile's export. */
typedef struct Sent
{
	const VsoProfile *profile;
	const VsoSchema *schema; /* NULL if there is no export */
	const char *wrapper;
	NullKind *nulls;	 /* by id */
	bool *leads_to_mark; /* by id: might a value that fits the node hold such a null? */
} Sent;

struct VsoExports
{
	const VsoSchema *schema;
	List *documents;
	MemoryContext context; /* of "sent" */
	uint64 generation;	   /* of the profiles that it points to */
	List *sent;
};

VsoExports *
vso_exports_create(const text *source, const VsoSchema *schema, const VsoSources *sources)
{
	VsoExports *exports = palloc0(sizeof(VsoExports));

	exports->schema = schema;
	exports->documents = vso_documents(schema, source, sources);
	exports->context =
		AllocSetContextCreate(CurrentMemoryContext, "vso exports", ALLOCSET_SMALL_SIZES);
	return exports;
}

static void
find_marks(Sent *sent)
{
	int count = vso_schema_node_count(sent->schema);
	List **referrers = palloc0(sizeof(List *) * count);
	List *pending = NIL;
	ListCell *cell;

	for (int id = 0; id < count; id++)
	{
		const VsoNode *node = vso_schema_node(sent->schema, id);

		CHECK_FOR_INTERRUPTS();
		foreach (cell, vso_node_applied(node))
		{
			int inner = ((VsoNode *) lfirst(cell))->id;

			referrers[inner] = lappend_int(referrers[inner], id);
		}
		if (vso_present(vso_property(node->source, VSO_NULL_IS_ABSENT)))
			sent->nulls[id] = NULL_IS_ABSENT;
		else if (vso_present(vso_property(node->source, VSO_NULL_MAY_BE_ABSENT)))
			sent->nulls[id] = NULL_MAY_BE_ABSENT;
		if (sent->nulls[id] != NULL_IS_VALUE)
			pending = lappend_int(pending, node->parent->id);
	}
	for (int i = 0; i < list_length(pending); i++)
	{
		int id = list_nth_int(pending, i);

		if (!sent->leads_to_mark[id])
			pending = list_concat(pending, referrers[id]);
		sent->leads_to_mark[id] = true;
	}
}

/* It is built in a context of the caller's, so that an error on the way leaves nothing behind. */
static Sent *
make_sent(VsoExports *exports, const VsoProfile *profile)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch =
		AllocSetContextCreate(caller, "vso export work", ALLOCSET_DEFAULT_SIZES);
	MemoryContext kept = AllocSetContextCreate(caller, "vso export", ALLOCSET_SMALL_SIZES);
	Sent *sent = MemoryContextAllocZero(kept, sizeof(Sent));
	VsoRewritten marked = {0};

	MemoryContextSwitchTo(scratch);
	if (vso_export(exports->schema, exports->documents, profile).json != NULL)
		marked = vso_rewrite(exports->schema, exports->documents, profile, true);

	MemoryContextSwitchTo(kept);
	sent->profile = profile;
	sent->schema = vso_export_compile(&marked, vso_schema_asserts_formats(exports->schema));
	if (sent->schema != NULL)
	{
		sent->wrapper = marked.wrapper != NULL ? pstrdup(marked.wrapper) : NULL;
		sent->nulls = palloc0(sizeof(NullKind) * vso_schema_node_count(sent->schema));
		sent->leads_to_mark = palloc0(sizeof(bool) * vso_schema_node_count(sent->schema));
		MemoryContextSwitchTo(scratch);
		find_marks(sent);
	}

	MemoryContextSwitchTo(exports->context);
	exports->sent = lappend(exports->sent, sent);
	MemoryContextSetParent(kept, exports->context);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return sent;
}

static const Sent *
find_sent(VsoExports *exports, const VsoProfile *profile)
{
	ListCell *cell;

	foreach (cell, exports->sent)
	{
		if (((Sent *) lfirst(cell))->profile == profile)
			return lfirst(cell);
	}
	return make_sent(exports, profile);
}

typedef struct Walk
{
	const Sent *sent;
	const VsoSchema *registered;
	StringInfoData out;
	bool in_doubt;	   /* it has passed over another reading */
	int64 trial_bytes; /* it is careful while any are left */
} Walk;

/* The first branch that the value fits.  One does, so the last of its type needs no check. */
static const VsoNode *
choose_branch(Walk *walk, const VsoNodes *branches, VsoValue value)
{
	const VsoNode *chosen = NULL;

	for (int i = 0; i < branches->count; i++)
	{
		const VsoNode *branch = branches->items[i];

		if (!((branch->ref != NULL ? branch->ref : branch)->types & vso_type_of(value)))
			continue;
		if (chosen != NULL && vso_node_check(walk->sent->schema, chosen, value) == VSO_OK)
		{
			walk->in_doubt = true;
			break;
		}
		chosen = branch;
	}
	return chosen;
}

/* The node that has the value's properties or items; NULL if there is nothing to undo in them. */
static const VsoNode *
follow(Walk *walk, const VsoNode *node, VsoValue value)
{
	if (!vso_is_container(value))
		return NULL;
	while (node != NULL && walk->sent->leads_to_mark[node->id])
	{
		if (node->ref != NULL)
			node = node->ref;
		else if (node->any_of.count > 0)
			node = choose_branch(walk, &node->any_of, value);
		else
			return node;
	}
	return NULL;
}

/* An item of a tuple may fit the branch of another position too, and lose a null to it. */
static const VsoNode *
item_node(Walk *walk, const VsoNode *array, bool by_position, int index, VsoValue item)
{
	const VsoNode *own;

	if (index < array->prefix_items.count)
		return array->prefix_items.items[index];
	if (!by_position)
		return array->items;
	own = array->items->any_of.items[Min(index, array->items->any_of.count - 1)];
	return vso_node_check(walk->sent->schema, own, item) == VSO_OK ? own : array->items;
}

static void copy_container(Walk *walk, const VsoNode *node, VsoValue value, NullKind dropped);
static VsoValue read_carefully(Walk *walk, const VsoNode *node, VsoValue value);

static inline void
copy_child(Walk *walk, VsoContainer *parent, const VsoNode *node, VsoValue value)
{
	if (unlikely(walk->trial_bytes > 0))
	{
		vso_rebuild_add(&walk->out, parent, read_carefully(walk, node, value));
		return;
	}
	node = follow(walk, node, value);
	if (node == NULL)
	{
		vso_rebuild_add(&walk->out, parent, value);
		return;
	}
	copy_container(walk, node, value, NULL_IS_ABSENT);
	vso_rebuild_add_written(&walk->out, parent);
}

static void
copy_array(Walk *walk, const VsoNode *node, VsoValue array)
{
	bool by_position = vso_present(vso_property(node->source, VSO_BRANCH_BY_POSITION));
	VsoContainer copy = vso_rebuild_open(&walk->out, VSO_JSON_ARRAY, array.len);
	VsoValue item;

	for (VsoCursor c = vso_elements(array); vso_next_element(&c, &item);)
	{
		CHECK_FOR_INTERRUPTS();
		copy_child(walk, &copy, item_node(walk, node, by_position, copy.index, item), item);
	}
}

/* A member of an object that stays. */
typedef struct Kept
{
	VsoValue key;
	VsoValue value;
	const VsoNode *node; /* matters only for an array or object */
} Kept;

static void
copy_object(Walk *walk, const VsoNode *node, VsoValue object, NullKind dropped)
{
	Kept few[16];
	Kept *kept = object.len <= lengthof(few) ? few : palloc(sizeof(Kept) * object.len);
	uint32 count = 0;
	VsoContainer copy;
	VsoValue key;
	VsoValue value;

	for (VsoCursor c = vso_members(object); vso_next_member(&c, &key, &value);)
	{
		const VsoNode *property = NULL;
		NullKind kind = NULL_IS_VALUE;

		CHECK_FOR_INTERRUPTS();
		if (value.kind >= VSO_JSON_NULL)
			property = vso_properties_find(&node->properties, key);
		if (value.kind == VSO_JSON_NULL && property != NULL)
			kind = walk->sent->nulls[property->id];
		walk->in_doubt |= kind == NULL_MAY_BE_ABSENT;
		if (kind < dropped)
			kept[count++] =
				(Kept){key, value, property != NULL ? property : node->additional_properties};
	}

	copy = vso_rebuild_open(&walk->out, VSO_JSON_OBJECT, count);
	for (uint32 i = 0; i < count; i++)
		vso_rebuild_add(&walk->out, &copy, kept[i].key);
	for (uint32 i = 0; i < count; i++)
		copy_child(walk, &copy, kept[i].node, kept[i].value);
	if (kept != few)
		pfree(kept);
}

static void
copy_container(Walk *walk, const VsoNode *node, VsoValue value, NullKind dropped)
{
	check_stack_depth();
	if (value.kind == VSO_JSON_OBJECT)
		copy_object(walk, node, value, dropped);
	else
		copy_array(walk, node, value);
}

static Jsonb *
copy_apart(Walk *walk, const VsoNode *node, VsoValue value, NullKind dropped)
{
	StringInfoData outer = walk->out;
	Jsonb *copy;

	vso_rebuild_begin(&walk->out, vso_value_unpack(value).val.binary.len);
	copy_container(walk, node, value, dropped);
	copy = vso_rebuild_end(&walk->out);
	walk->out = outer;
	return copy;
}

/* Appends each node with properties or items that the value fits, beneath any unions. */
static List *
fitting_nodes(Walk *walk, List *nodes, const VsoNode *node, VsoValue value)
{
	check_stack_depth();
	if (node->ref != NULL)
		return fitting_nodes(walk, nodes, node->ref, value);
	if (node->any_of.count == 0)
		return vso_append_node(nodes, node);
	for (int i = 0; i < node->any_of.count; i++)
	{
		if (vso_node_check(walk->sent->schema, node->any_of.items[i], value) == VSO_OK)
			nodes = fitting_nodes(walk, nodes, node->any_of.items[i], value);
	}
	return nodes;
}

static bool
fits_registered(Walk *walk, const VsoNode *node, VsoValue value)
{
	VsoValue id;

	for (VsoCursor c = vso_elements(vso_property(node->source, VSO_STANDS_FOR));
		 vso_next_element(&c, &id);)
	{
		int64 part = 0;

		(void) vso_number_to_int64(vso_number(id), &part);
		if (vso_node_check(walk->registered, vso_schema_node(walk->registered, part), value) !=
			VSO_OK)
			return false;
	}
	return true;
}

/* The first reading of the value that the registered schema accepts, or else the first of all. */
static VsoValue
read_carefully(Walk *walk, const VsoNode *node, VsoValue value)
{
	VsoValue first = VSO_ABSENT;
	ListCell *cell;

	if (!vso_is_container(value) || node == NULL || !walk->sent->leads_to_mark[node->id])
		return value;
	foreach (cell, fitting_nodes(walk, NIL, node, value))
	{
		for (NullKind dropped = NULL_IS_ABSENT; dropped != NULL_IS_VALUE; dropped--)
		{
			VsoValue reading;

			if (vso_present(first) && walk->trial_bytes <= 0)
				return first;
			walk->trial_bytes -= vso_value_unpack(value).val.binary.len;
			reading = vso_value(copy_apart(walk, lfirst(cell), value, dropped));
			if (fits_registered(walk, lfirst(cell), reading))
				return reading;
			if (!vso_present(first))
				first = reading;
		}
	}
	return vso_present(first) ? first : value;
}

static VsoRestored
undo(const VsoExports *exports, const Sent *sent, Jsonb *doc)
{
	VsoRestored restored = {.doc = doc, .profile_revision = sent->profile->label};
	const VsoNode *root = vso_schema_root(sent->schema);
	VsoValue value = vso_value(doc);
	Walk walk = {sent, exports->schema};
	const VsoNode *node;

	if (sent->wrapper != NULL)
	{
		root = root->properties.items[0].node;
		value = vso_property(value, sent->wrapper);
	}
	node = follow(&walk, root, value);
	if (node != NULL)
		restored.doc = copy_apart(&walk, node, value, NULL_IS_ABSENT);
	else if (sent->wrapper != NULL)
		restored.doc = vso_value_jsonb(value);

	if (walk.in_doubt && vso_schema_check(exports->schema, restored.doc, NULL) != VSO_OK)
	{
		walk.trial_bytes = (int64) VARSIZE(doc) * TRIALS_PER_BYTE + SPARE_TRIAL_BYTES;
		restored.doc = vso_value_jsonb(read_carefully(&walk, root, value));
	}
	return restored;
}

/* Against the export that it comes nearest to. */
static VsoRestored
report(List *broken, Jsonb *doc)
{
	VsoRestored nearest = {0};
	ListCell *cell;

	foreach (cell, broken)
	{
		const Sent *sent = lfirst(cell);
		VsoRestored restored = {.profile_revision = sent->profile->label};

		restored.failure = vso_schema_check(sent->schema, doc, &restored.findings);
		if (nearest.findings == NIL ||
			list_length(restored.findings) < list_length(nearest.findings))
			nearest = restored;
	}
	if (nearest.failure == VSO_SCHEMA_VIOLATION)
		nearest.failure = VSO_PROVIDER_DRIFT;
	foreach (cell, nearest.findings)
		((VsoFinding *) lfirst(cell))->schema_path = NULL;
	return nearest;
}

/* Returns false if none of the profiles has an export. */
static bool
try_profiles(VsoExports *exports, List *profiles, Jsonb *doc, VsoRestored *restored)
{
	List *broken = NIL;
	ListCell *cell;

	foreach (cell, profiles)
	{
		const Sent *sent = find_sent(exports, lfirst(cell));

		if (sent->schema == NULL)
			continue;
		if (vso_schema_check(sent->schema, doc, NULL) == VSO_OK)
		{
			*restored = undo(exports, sent, doc);
			return true;
		}
		broken = lappend(broken, unconstify(Sent *, sent));
	}
	if (broken != NIL)
		*restored = report(broken, doc);
	return broken != NIL;
}

/* An output whose origin names no export may have been written under any. */
VsoRestored
vso_exports_restore(VsoExports *exports, const char *provider, const char *model, Jsonb *doc)
{
	uint64 generation;
	List *profiles = vso_profiles(&generation);
	VsoRestored restored = {.doc = doc};
	List *current = NIL;
	ListCell *cell;

	if (generation != exports->generation)
	{
		exports->sent = NIL;
		exports->generation = generation;
		MemoryContextReset(exports->context);
	}
	if (try_profiles(exports, vso_profile_match(profiles, provider, model), doc, &restored))
		return restored;

	foreach (cell, profiles)
	{
		if (((VsoProfile *) lfirst(cell))->current)
			current = lappend(current, lfirst(cell));
	}
	(void) try_profiles(exports, current, doc, &restored);
	return restored;
}
