/*
 * spent_set.c
 *	  The integer versions that this transaction has spent and is to advance.
 *
 * A bulk load adds millions, so entries are packed end to end in one block, and chained into hash
 * buckets by position.  Each chain runs from newer to older.  Rolling back a subtransaction thus
 * only cuts the tail off the block and the heads off some chains.
 */
#include "postgres.h"

#include "access/tupmacs.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "execution/spent_set.h"

/* Positions count words.  The first is left unused, so that 0 can end a chain. */
typedef uint64 Word;
#define FIRST_POSITION 1

#define INITIAL_WORDS 64
#define INITIAL_BUCKETS 16

typedef struct Entry
{
	int64 version;
	uint32 hash;
	VsoSpentPosition older; /* the next in its bucket */
	uint32 group;
	uint32 key_length;
	ItemPointerData tid;
	char key[FLEXIBLE_ARRAY_MEMBER];
} Entry;

/* Where the entries of an open subtransaction begin. */
typedef struct Mark
{
	SubTransactionId subtransaction;
	VsoSpentPosition position;
	struct Mark *outer;
} Mark;

typedef struct SpentSet
{
	Word *words;
	Size capacity;
	VsoSpentPosition end;
	VsoSpentPosition taken;

	VsoSpentPosition *buckets;
	Size nbuckets; /* a power of two */
	Size nentries;

	List *groups;
	Mark *mark;
	StringInfoData packed; /* the key last looked for or added */
	MemoryContextCallback on_end;
} SpentSet;

static SpentSet *set;

static inline Entry *
entry_at(VsoSpentPosition position)
{
	return (Entry *) (set->words + position);
}

static inline Size
entry_words(Size key_length)
{
	return (offsetof(Entry, key) + key_length + sizeof(Word) - 1) / sizeof(Word);
}

static inline VsoSpentPosition
position_after(VsoSpentPosition position)
{
	return position + entry_words(entry_at(position)->key_length);
}

static inline VsoSpentPosition *
bucket_of(uint32 hash)
{
	return &set->buckets[hash & (set->nbuckets - 1)];
}

static void
cut_off(VsoSpentPosition end)
{
	for (VsoSpentPosition at = end; at < set->end; at = position_after(at))
	{
		VsoSpentPosition *bucket = bucket_of(entry_at(at)->hash);

		while (*bucket >= end)
			*bucket = entry_at(*bucket)->older;
		set->nentries--;
	}
	set->end = end;
}

static void
end_subtransaction(SubXactEvent event, SubTransactionId ending, SubTransactionId parent, void *arg)
{
	Mark *mark = set != NULL ? set->mark : NULL;

	if (mark == NULL || mark->subtransaction != ending)
		return;

	if (event == SUBXACT_EVENT_ABORT_SUB)
		cut_off(mark->position);
	else if (event != SUBXACT_EVENT_COMMIT_SUB)
		return;
	else if (mark->outer == NULL || mark->outer->subtransaction != parent)
	{
		mark->subtransaction = parent;
		return;
	}
	set->mark = mark->outer;
	pfree(mark);
}

static void
end_transaction(void *arg)
{
	set = NULL;
}

static void
create_set(void)
{
	static bool registered;
	SpentSet *created = palloc0(sizeof(SpentSet));

	if (!registered)
		RegisterSubXactCallback(end_subtransaction, NULL);
	registered = true;

	created->capacity = INITIAL_WORDS;
	created->words = palloc(INITIAL_WORDS * sizeof(Word));
	created->end = created->taken = FIRST_POSITION;
	created->nbuckets = INITIAL_BUCKETS;
	created->buckets = palloc0(INITIAL_BUCKETS * sizeof(VsoSpentPosition));
	initStringInfo(&created->packed);
	created->on_end.func = end_transaction;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &created->on_end);
	set = created;
}

/* Lays the key's values end to end, unaligned, each of variable length after that length. */
static uint32
pack(const VsoVersionId *id, int64 version)
{
	StringInfo packed = &set->packed;

	resetStringInfo(packed);
	for (int i = 0; i < id->key->ncolumns; i++)
	{
		Form_pg_attribute column = vso_version_column(id, id->key->columns[i].sk_attno);

		if (column->attbyval)
		{
			Datum bytes;

			store_att_byval(&bytes, id->values[i], column->attlen);
			appendBinaryStringInfo(packed, (char *) &bytes, column->attlen);
		}
		else if (column->attlen > 0)
			appendBinaryStringInfo(packed, DatumGetPointer(id->values[i]), column->attlen);
		else
		{
			struct varlena *value = PG_DETOAST_DATUM_PACKED(id->values[i]);
			uint32 length = VARSIZE_ANY_EXHDR(value);

			appendBinaryStringInfo(packed, (char *) &length, sizeof(length));
			appendBinaryStringInfo(packed, VARDATA_ANY(value), length);
		}
	}
	return hash_combine(hash_bytes((unsigned char *) packed->data, packed->len),
						murmurhash32((uint32) version));
}

static void
unpack(const char *packed, VsoVersionId *id)
{
	for (int i = 0; i < id->key->ncolumns; i++)
	{
		Form_pg_attribute column = vso_version_column(id, id->key->columns[i].sk_attno);
		uint32 length = column->attlen;
		char *value;

		if (column->attlen > 0)
			value = memcpy(palloc(length), packed, length);
		else
		{
			memcpy(&length, packed, sizeof(length));
			packed += sizeof(length);
			value = palloc(VARHDRSZ + length);
			SET_VARSIZE(value, VARHDRSZ + length);
			memcpy(VARDATA(value), packed, length);
		}
		id->values[i] = fetch_att(value, column->attbyval, column->attlen);
		packed += length;
	}
}

bool
vso_spent_set_has(const VsoVersionId *id)
{
	int64 version;
	uint32 hash;

	if (set == NULL || !vso_version_number(id, &version))
		return false;

	hash = pack(id, version);
	for (VsoSpentPosition at = *bucket_of(hash); at != 0; at = entry_at(at)->older)
	{
		const Entry *entry = entry_at(at);
		const VsoSpentGroup *group = list_nth(set->groups, entry->group);

		if (entry->hash == hash && entry->version == version &&
			entry->key_length == set->packed.len &&
			memcmp(entry->key, set->packed.data, entry->key_length) == 0 &&
			vso_version_same_kind(&group->kind, id))
			return true;
	}
	return false;
}

static const VsoSpentGroup *
group_for(const VsoVersionId *id, const VsoRow *row, int32 contract)
{
	VsoSpentGroup *group;

	for (int i = list_length(set->groups) - 1; i >= 0; i--)
	{
		group = list_nth(set->groups, i);
		if (group->leaf == row->place.leaf && group->file == row->place.file &&
			group->source == row->source && vso_version_same_kind(&group->kind, id))
			return group;
	}

	group = palloc(sizeof(VsoSpentGroup));
	*group = (VsoSpentGroup){.number = list_length(set->groups),
							 .source = row->source,
							 .contract = contract,
							 .leaf = row->place.leaf,
							 .file = row->place.file,
							 .kind = *id};
	set->groups = lappend(set->groups, group);
	return group;
}

static void
link_entry(VsoSpentPosition position)
{
	VsoSpentPosition *bucket = bucket_of(entry_at(position)->hash);

	entry_at(position)->older = *bucket;
	*bucket = position;
}

static void
make_room(Size words)
{
	Size needed = set->end + words;

	if (needed > PG_UINT32_MAX)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many row versions spent in one transaction"),
				errhint("Commit in smaller batches."));
	if (needed > set->capacity)
	{
		Size capacity = needed + needed / 4;

		set->words = repalloc_huge(set->words, mul_size(capacity, sizeof(Word)));
		set->capacity = capacity;
	}

	if (set->nentries >= set->nbuckets)
	{
		VsoSpentPosition *buckets = MemoryContextAllocExtended(
			TopTransactionContext, 2 * set->nbuckets * sizeof(VsoSpentPosition),
			MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);

		pfree(set->buckets);
		set->buckets = buckets;
		set->nbuckets *= 2;
		for (VsoSpentPosition at = FIRST_POSITION; at < set->end; at = position_after(at))
			link_entry(at);
	}
}

static void
mark_subtransaction(void)
{
	Mark *mark;

	if (set->mark != NULL && set->mark->subtransaction == GetCurrentSubTransactionId())
		return;
	mark = palloc(sizeof(Mark));
	*mark = (Mark){GetCurrentSubTransactionId(), set->end, set->mark};
	set->mark = mark;
}

void
vso_spent_set_add(const VsoVersionId *id, const VsoRow *row, int32 contract)
{
	MemoryContext caller_context = MemoryContextSwitchTo(TopTransactionContext);
	const VsoSpentGroup *group;
	int64 version;
	uint32 hash;
	Entry *entry;

	if (!vso_version_number(id, &version))
		elog(ERROR, "only an integer version can be advanced");
	if (set == NULL)
		create_set();
	mark_subtransaction();
	group = group_for(id, row, contract);
	MemoryContextSwitchTo(caller_context);

	hash = pack(id, version);
	make_room(entry_words(set->packed.len));
	entry = entry_at(set->end);
	entry->version = version;
	entry->hash = hash;
	entry->group = group->number;
	entry->key_length = set->packed.len;
	entry->tid = row->place.tid;
	memcpy(entry->key, set->packed.data, entry->key_length);

	link_entry(set->end);
	set->end = position_after(set->end);
	set->nentries++;
}

bool
vso_spent_set_is_pending(void)
{
	return set != NULL && set->taken < set->end;
}

int
vso_spent_set_take(VsoSpentPosition *start, VsoSpentPosition *end)
{
	Assert(!IsSubTransaction());
	*start = set->taken;
	*end = set->taken = set->end;
	return list_length(set->groups);
}

const VsoSpentGroup *
vso_spent_set_next(VsoSpentPosition *position)
{
	const Entry *entry = entry_at(*position);

	*position = position_after(*position);
	return list_nth(set->groups, entry->group);
}

void
vso_spent_set_read(VsoSpentPosition position, VsoVersionId *id, ItemPointer tid)
{
	const Entry *entry = entry_at(position);

	*id = ((VsoSpentGroup *) list_nth(set->groups, entry->group))->kind;
	unpack(entry->key, id);
	id->version = id->type == INT8OID	? Int64GetDatum(entry->version)
				  : id->type == INT4OID ? Int32GetDatum(entry->version)
										: Int16GetDatum(entry->version);
	*tid = entry->tid;
}
