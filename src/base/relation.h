/*
 * relation.h
 *	  Opening, describing and naming the same few relations for one document after another.
 */
#ifndef VSO_RELATION_H
#define VSO_RELATION_H

#include "access/relation.h"
#include "utils/hsearch.h"

/*
 * Like try_relation_open(), for a lock no stronger than RowExclusiveLock on a table or index that
 * is not temporary.  Close it with NoLock.
 */
extern Relation vso_relation_try(Oid relid, LOCKMODE mode);

/* The same, for one that cannot have been dropped. */
extern Relation vso_relation_open(Oid relid, LOCKMODE mode);

/* Facts about relations, each kept until its relation changes.  Declare it static. */
typedef struct VsoRelationCache
{
	void *(*load)(Relation rel); /* returns a chunk of the current memory context */
	HTAB *entries;
	uint64 changes; /* how many invalidations it has heard of */
} VsoRelationCache;

/* The result lasts until the transaction ends, even if it has become stale. */
extern void *vso_relation_facts(VsoRelationCache *cache, Relation rel);

/* Any relation's name with its schema, quoted for SQL. */
extern char *vso_qualified_name(Oid relid);

#endif
