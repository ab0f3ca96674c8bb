/*
 * cache.h
 *	  The backend's compiled schemas, for the functions that take a schema as an argument.
 */
#ifndef VSO_CACHE_H
#define VSO_CACHE_H

#include "schema/schema.h"

/* The arguments are jsonb datums, which may be toasted. */
typedef struct VsoSchemaKey
{
	Datum schema;
	Datum refs;
	bool formats;
} VsoSchemaKey;

/* Remembers an entry.  Zeroed, it remembers none. */
typedef struct VsoCacheHandle
{
	struct VsoCacheEntry *entry;
	const VsoSchema *schema;
	uint64 epoch;
} VsoCacheHandle;

/* Advances whenever an entry may have gone; never zero. */
extern uint64 vso_cache_epoch;

/*
 * Points the handle at the schema, which is compiled if it is new.  That may evict any other.  It
 * is quickest if the handle already points there.
 */
extern void vso_cache_find(VsoCacheHandle *handle, VsoSchemaKey arguments);

/* A resolver whose argument is the VsoValue "refs"; a URI may be spelt there in any way. */
extern const Jsonb *vso_find_in_refs(const char *uri, void *arg);

static inline bool
vso_cache_holds(const VsoCacheHandle *handle)
{
	return handle->epoch == vso_cache_epoch;
}

#endif
