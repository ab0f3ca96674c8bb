/*
 * columns.h
 *	  The guarded columns of one row.
 */
#ifndef VSO_COLUMNS_H
#define VSO_COLUMNS_H

#include "executor/tuptable.h"

#include "gate/guard.h"
#include "gate/pipeline.h"

/* A guard's columns, prepared for reading in the current memory context. */
typedef struct VsoColumns VsoColumns;

extern VsoColumns *vso_columns_prepare(const VsoGuard *guard);

/* Gives a zeroed request its output. */
extern void vso_columns_output(const VsoGuard *guard, TupleTableSlot *row, VsoRequest *request);

/* Fills in the rest of the request.  Without "named_principal", the caller is the principal. */
extern void vso_columns_request(VsoColumns *columns, TupleTableSlot *row, bool named_principal,
								VsoRequest *request);

/* Is every guarded value the same, byte for byte? */
extern bool vso_columns_equal(const VsoGuard *guard, TupleTableSlot *a, TupleTableSlot *b);

/* Continues "hash" over the columns that the guard reads, or over the one that it writes. */
extern uint64 vso_columns_hash_inputs(const VsoGuard *guard, TupleTableSlot *row, uint64 hash);
extern uint64 vso_columns_hash_doc(const Jsonb *doc, uint64 hash);

#endif
