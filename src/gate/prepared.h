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

/*
 * The guard that a trigger fires for, until the transaction ends.  Raises if it cannot work, unless
 * it is in warn mode.
 */
extern const VsoPreparedGuard *vso_prepared_guard(Relation rel, const Trigger *trigger);

/*
 * Would the guard have fired for the UPDATE, if the INSERT that fires "before" were a move between
 * partitions?  Not if its table has become a partition, or it is disabled on one of its own.
 */
extern bool vso_prepared_sees_moves(const VsoPreparedGuard *prepared, const Trigger *before);

#endif
