/*
 * quarantine.h
 *	  Setting a rejected row aside.
 */
#ifndef VSO_QUARANTINE_H
#define VSO_QUARANTINE_H

#include "executor/tuptable.h"

#include "gate/guard.h"
#include "gate/pipeline.h"

typedef struct VsoQuarantine VsoQuarantine;

/* "rel" is where the rows were going, and "table" the one that the guard was attached to. */
extern VsoQuarantine *vso_quarantine_prepare(const VsoGuard *guard, Relation rel, Oid table,
											 MemoryContext context);

/* Raises if the inserter's row security forbids the row. */
extern void vso_quarantine_row(VsoQuarantine *quarantine, TupleTableSlot *row,
							   const VsoRequest *request, const VsoVerdict *verdict);

#endif
