/*
 * review_meaning.c
 *	  Finding fields that keep their name and change their meaning.
 *
 * An amount that goes from cents to dollars breaks no schema, only those who read it.  The fields
 * that both schemas declare are visited breadth first.  A field to which the same nodes apply as
 * to an earlier one is skipped, which ends recursion and reports each edit at its shortest path.
 * Each branch of a tagged union is compared with the one that has the same tag.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/hsearch.h"

#include "json/equal.h"
#include "json/pointer.h"
#include "json/quote.h"
#include "schema/field.h"
#include "schema/review.h"

/* Counted in nodes stepped from.  Recursive unions can combine in exponentially many ways. */
#define BUDGET 2000000
#define BRANCH_BUDGET 400000

typedef struct Place
{
	const char *path;
	VsoField *before;
	VsoField *after;
	const char *branch; /* says, for messages, which of the nearest tagged union it is in */
	bool narrowed;		/* it is that branch itself, and the union has been compared as a whole */
} Place;

static const char *const meaningful_keywords[] = {"format", "x-unit", "x-currency"};

static void
remark(List **remarks, const Place *place, const char *keyword, const char *message)
{
	VsoRemark *added = palloc(sizeof(VsoRemark));

	*added = (VsoRemark){place->path, keyword, psprintf("%s%s", message, place->branch)};
	*remarks = lappend(*remarks, added);
}

/* A value that one field has for the keyword and the other lacks; absent if there is none. */
static VsoValue
value_not_in(const VsoField *field, const VsoField *other, const char *keyword)
{
	ListCell *ours;
	ListCell *theirs;

	foreach (ours, vso_field_nodes(field))
	{
		VsoValue value = vso_property(((VsoNode *) lfirst(ours))->source, keyword);
		bool shared = !vso_present(value);

		CHECK_FOR_INTERRUPTS();
		foreach (theirs, vso_field_nodes(other))
		{
			if (shared)
				break;
			shared = vso_equal(value, vso_property(((VsoNode *) lfirst(theirs))->source, keyword));
		}
		if (!shared)
			return value;
	}
	return VSO_ABSENT;
}

static void
compare_keyword(const Place *place, const char *keyword, List **remarks)
{
	VsoValue gone = value_not_in(place->before, place->after, keyword);
	VsoValue come = value_not_in(place->after, place->before, keyword);

	if (vso_present(gone) && vso_present(come))
		remark(remarks, place, keyword,
			   psprintf("%s changed from %s to %s", keyword, vso_quote(gone), vso_quote(come)));
	else if (vso_present(gone))
		remark(remarks, place, keyword, psprintf("%s %s removed", keyword, vso_quote(gone)));
	else if (vso_present(come))
		remark(remarks, place, keyword, psprintf("%s %s added", keyword, vso_quote(come)));
}

static void
compare_types(const Place *place, List **remarks)
{
	uint8 before = vso_field_json_types(place->before);
	uint8 after = vso_field_json_types(place->after);

	/* A field that is forbidden on either side has no meaning there to keep. */
	if (before == after || before == 0 || after == 0)
		return;
	if ((before ^ after) == VSO_TYPE_NULL)
		remark(remarks, place, "type", after > before ? "now nullable" : "no longer nullable");
	else
		remark(remarks, place, "type",
			   psprintf("type changed from %s to %s", vso_types_describe(before),
						vso_types_describe(after)));
}

static uint64
hash_nodes(const VsoField *field, uint64 hash)
{
	ListCell *cell;

	foreach (cell, vso_field_nodes(field))
		hash = hash_bytes_uint32_extended(((VsoNode *) lfirst(cell))->id, hash);
	return hash_bytes_uint32_extended(PG_UINT32_MAX, hash);
}

typedef struct Search
{
	List *queue;
	HTAB *seen;
	int64 budget;
	bool by_branch;
} Search;

static void
enqueue(Search *search, Place place)
{
	uint64 key[2];
	bool found;

	if (!place.before || !place.after)
		return;
	key[0] = hash_nodes(place.before, 1 + place.narrowed);
	key[1] = hash_nodes(place.after, 1);
	hash_search(search->seen, key, HASH_ENTER, &found);
	if (!found)
		search->queue =
			lappend(search->queue, memcpy(palloc(sizeof(Place)), &place, sizeof(Place)));
}

static void
enqueue_children(Search *search, const Place *place, const List *names)
{
	const char *any = psprintf("%s/*", place->path);
	ListCell *cell;

	foreach (cell, names)
		enqueue(search, (Place){vso_pointer_child(place->path, lfirst(cell)),
								vso_field_property(place->before, lfirst(cell)),
								vso_field_property(place->after, lfirst(cell)), place->branch});
	enqueue(search, (Place){any, vso_field_items(place->before), vso_field_items(place->after),
							place->branch});
	enqueue(search, (Place){any, vso_field_others(place->before), vso_field_others(place->after),
							place->branch});
}

static bool
has_several_tags(const VsoField *field, VsoValue name)
{
	VsoValue first = VSO_ABSENT;
	ListCell *cell;

	foreach (cell, vso_field_nodes(field))
	{
		VsoValue tag = vso_node_tag(lfirst(cell), name);

		if (!vso_present(first))
			first = tag;
		else if (vso_present(tag) && !vso_equal(first, tag))
			return true;
	}
	return false;
}

/* Returns false if the place is no tagged union. */
static bool
enqueue_branches(Search *search, const Place *place, const List *names)
{
	List *nodes = list_concat_copy(vso_field_nodes(place->before), vso_field_nodes(place->after));
	ListCell *candidate;
	ListCell *cell;

	foreach (candidate, names)
	{
		VsoValue name = vso_string_of(lfirst(candidate));

		if (!has_several_tags(place->before, name) && !has_several_tags(place->after, name))
			continue;
		foreach (cell, nodes)
		{
			VsoValue tag = vso_node_tag(lfirst(cell), name);

			if (vso_present(tag) && (search->budget -= list_length(nodes) / 8) >= 0)
				enqueue(search,
						(Place){place->path, vso_field_where(place->before, name, tag),
								vso_field_where(place->after, name, tag),
								psprintf(", where %s is %s", vso_quote(name), vso_quote(tag)),
								true});
		}
		return true;
	}
	return false;
}

/* Returns false if the budget runs out. */
static bool
compare(const VsoSchema *before, const VsoSchema *after, bool by_branch, List **remarks,
		List **descriptions)
{
	HASHCTL table = {.keysize = 2 * sizeof(uint64),
					 .entrysize = 2 * sizeof(uint64),
					 .hcxt = CurrentMemoryContext};
	Search search = {NIL,
					 hash_create("vso fields", 64, &table, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT),
					 by_branch ? BRANCH_BUDGET : BUDGET, by_branch};

	*remarks = *descriptions = NIL;
	enqueue(&search, (Place){"", vso_field_root(before), vso_field_root(after), ""});
	for (int next = 0; next < list_length(search.queue); next++)
	{
		const Place *place = list_nth(search.queue, next);
		List *names = vso_field_names(place->before);

		search.budget -=
			(int64) (list_length(names) + 1) * (list_length(vso_field_nodes(place->before)) +
												list_length(vso_field_nodes(place->after)));
		if (search.budget < 0)
		{
			remark(remarks, place, "type", "too complex to compare from here on");
			break;
		}

		if (!place->narrowed)
		{
			compare_types(place, remarks);
			for (int i = 0; i < lengthof(meaningful_keywords); i++)
				compare_keyword(place, meaningful_keywords[i], remarks);
			compare_keyword(place, "description", descriptions);
		}
		if (!search.by_branch || !enqueue_branches(&search, place, names))
			enqueue_children(&search, place, names);
	}
	hash_destroy(search.seen);
	return search.budget >= 0;
}

/* Unions with too many branches to follow one by one are compared as wholes. */
List *
vso_schema_meaning_changes(const VsoSchema *before, const VsoSchema *after, List **descriptions)
{
	List *remarks;

	if (!compare(before, after, true, &remarks, descriptions))
		(void) compare(before, after, false, &remarks, descriptions);
	return remarks;
}
