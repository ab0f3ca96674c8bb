/*
 * keep.h
 *	  Writing a row that outlives its transaction's rollback.
 */
#ifndef VSO_KEEP_H
#define VSO_KEEP_H

#include "base/table.h"

/*
 * Inserts a row that everyone sees at once, and for good.  It goes to "unindexed", a child of the
 * table, while an index is being built concurrently.  The row must be too short to be toasted.
 */
extern void vso_keep_row(VsoTable *table, VsoTable *unindexed, Datum *values, bool *nulls);

#endif
