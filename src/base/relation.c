/*
 * relation.c
 *	  Opening, describing and naming the same few relations for one document after another.
 *
 * An admission opens a dozen relations, and most of that is taking locks that it holds already.  So
 * the locks are remembered until something may have released them.  Keeping the relations open
 * instead would stand in the way of the transaction's own DDL.
 */
#include "postgres.h"

#include "access/xact.h"
#include "pgstat.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/relation.h"

typedef struct HeldLock
{
	Oid relid;
	LOCKMODE mode; /* of the weak modes, each is as good as those below it */
} HeldLock;

typedef struct CacheEntry
{
	Oid relid;
	void *facts;
} CacheEntry;

/* A lock that does not fit is merely taken again. */
static HeldLock held[32];
static int nheld;

static void
transaction_event(XactEvent event, void *arg)
{
	nheld = 0;
}

static void
subtransaction_event(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
					 void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		nheld = 0;
}

Relation
vso_relation_try(Oid relid, LOCKMODE mode)
{
	static bool registered;
	Relation rel;

	Assert(mode > NoLock && mode <= RowExclusiveLock);
	for (int i = 0; i < nheld; i++)
	{
		if (held[i].relid != relid || held[i].mode < mode)
			continue;
		if ((rel = RelationIdGetRelation(relid)) != NULL)
			pgstat_init_relation(rel);
		return rel;
	}

	if (!registered)
	{
		RegisterXactCallback(transaction_event, NULL);
		RegisterSubXactCallback(subtransaction_event, NULL);
		registered = true;
	}
	if ((rel = try_relation_open(relid, mode)) != NULL && nheld < lengthof(held))
		held[nheld++] = (HeldLock){relid, mode};
	return rel;
}

Relation
vso_relation_open(Oid relid, LOCKMODE mode)
{
	Relation rel = vso_relation_try(relid, mode);

	if (rel == NULL)
		elog(ERROR, "could not open relation with OID %u", relid);
	return rel;
}

/* The facts may still be in use, so they are handed to the transaction to free. */
static void
retire(HTAB *entries, CacheEntry *entry)
{
	MemoryContext context = GetMemoryChunkContext(entry->facts);

	if (TopTransactionContext != NULL)
		MemoryContextSetParent(context, TopTransactionContext);
	else
		MemoryContextDelete(context);
	(void) hash_search(entries, &entry->relid, HASH_REMOVE, NULL);
}

static void
relation_changed(Datum arg, Oid relid)
{
	VsoRelationCache *cache = (VsoRelationCache *) DatumGetPointer(arg);
	HASH_SEQ_STATUS all;
	CacheEntry *entry;

	cache->changes++;
	if (OidIsValid(relid))
	{
		if ((entry = hash_search(cache->entries, &relid, HASH_FIND, NULL)) != NULL)
			retire(cache->entries, entry);
		return;
	}
	hash_seq_init(&all, cache->entries);
	while ((entry = hash_seq_search(&all)) != NULL)
		retire(cache->entries, entry);
}

void *
vso_relation_facts(VsoRelationCache *cache, Relation rel)
{
	Oid relid = RelationGetRelid(rel);
	MemoryContext context;
	MemoryContext previous;
	CacheEntry *entry;
	uint64 changes = cache->changes;
	void *facts;

	if (cache->entries == NULL)
	{
		HASHCTL options = {.keysize = sizeof(Oid), .entrysize = sizeof(CacheEntry)};

		cache->entries = hash_create("vso relations", 16, &options, HASH_ELEM | HASH_BLOBS);
		CacheRegisterRelcacheCallback(relation_changed, PointerGetDatum(cache));
	}
	if ((entry = hash_search(cache->entries, &relid, HASH_FIND, NULL)) != NULL)
		return entry->facts;

	context = AllocSetContextCreate(CurrentMemoryContext, "vso relation", ALLOCSET_SMALL_SIZES);
	previous = MemoryContextSwitchTo(context);
	facts = cache->load(rel);
	MemoryContextSwitchTo(previous);

	entry = hash_search(cache->entries, &relid, HASH_ENTER, NULL);
	entry->facts = facts;
	MemoryContextSetParent(context, CacheMemoryContext);

	/* An index can be replaced concurrently while it is read, and the news has then gone by. */
	if (cache->changes != changes)
		retire(cache->entries, entry);
	return facts;
}

char *
vso_qualified_name(Oid relid)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
									  get_rel_name(relid));
}
