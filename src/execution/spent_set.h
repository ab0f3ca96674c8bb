/*
 * spent_set.h
 *	  The integer versions that this transaction has spent and is to advance.
 */
#ifndef VSO_SPENT_SET_H
#define VSO_SPENT_SET_H

#include "execution/version_id.h"

/* What the entries for one resource in one table or partition have in common. */
typedef struct VsoSpentGroup
{
	int number; /* from 0, in order of creation */
	const VsoRowSource *source;
	int32 contract;
	Oid leaf;
	Oid file;
	VsoVersionId kind; /* without its values and version */
} VsoSpentGroup;

/* Entries are kept in the order of their adding, and a position is that of one or of the end. */
typedef uint32 VsoSpentPosition;

extern bool vso_spent_set_has(const VsoVersionId *id);

/* The entry goes if the current subtransaction is rolled back. */
extern void vso_spent_set_add(const VsoVersionId *id, const VsoRow *row, int32 contract);

/* Has an entry been added since vso_spent_set_take()? */
extern bool vso_spent_set_is_pending(void);

/* Gives the range of those entries, and returns the number of groups. */
extern int vso_spent_set_take(VsoSpentPosition *start, VsoSpentPosition *end);

/* The group of the entry at *position, which is moved on to the next. */
extern const VsoSpentGroup *vso_spent_set_next(VsoSpentPosition *position);

/* Copies an entry into the current memory context. */
extern void vso_spent_set_read(VsoSpentPosition position, VsoVersionId *id, ItemPointer tid);

#endif
