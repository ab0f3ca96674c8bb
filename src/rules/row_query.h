/*
 * row_query.h
 *	  SQL statements on one row, for what only the executor can do: policies and triggers.
 */
#ifndef VSO_ROW_QUERY_H
#define VSO_ROW_QUERY_H

#include "rules/row_index.h"

/* Prepared statements, freed with the memory context that was current at creation. */
typedef struct VsoRowQueries VsoRowQueries;

extern VsoRowQueries *vso_row_queries_create(void);

/*
 * Each runs as the current user and under the active snapshot, on the row that has "values" in
 * "key".  "locking" is a clause such as FOR SHARE, or empty.
 */
extern bool vso_row_query_exists(VsoRowQueries *queries, Relation rel, const VsoUniqueKey *key,
								 Datum *values, const char *locking);
extern void vso_row_query_increment(VsoRowQueries *queries, Relation rel, const VsoUniqueKey *key,
									Datum *values, AttrNumber column);

#endif
