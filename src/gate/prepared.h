/*
 * prepared.h
 *	  A table's guards, read once and kept ready to fire.
 */
#ifndef VSO_PREPARED_H
#define VSO_PREPARED_H

#include "gate/columns.h"

typedef struct VsoPreparedGuard
{
	const VsoGuard *guard;
	uint64 identity; /* a hash of its arguments, under a key that users cannot know */
	Oid table;		 /* the one that it was attached to, which may be an ancestor */
	VsoColumns *columns;
} VsoPreparedGuard;

/* The guard that a trigger fires for, until the transaction ends.  Raises if it cannot work. */
extern const VsoPreparedGuard *vso_prepared_guard(Relation rel, const Trigger *trigger);

#endif
