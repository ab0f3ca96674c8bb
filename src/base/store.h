/*
 * store.h
 *	  Reaching vso's own tables, which live in schema vso_store and are closed to users.
 */
#ifndef VSO_STORE_H
#define VSO_STORE_H

#include "executor/spi.h"

#define VSO_STORE_SCHEMA "vso_store"
#define VSO_CONTRACTS_SCHEMA "vso_contracts"

extern Oid vso_store_owner(void);
extern Oid vso_store_relid(const char *name);

/* A query on vso's tables, prepared on first use.  Declare it static. */
typedef struct VsoQuery
{
	const char *sql;
	int nargs;
	Oid argtypes[12];
	bool writes;
	SPIPlanPtr plan;
} VsoQuery;

/* A query's result, in the caller's memory context. */
typedef struct VsoRows
{
	uint64 count; /* rows returned or, if the query returns none, changed */
	int ncolumns;
	Datum *values; /* row by row, and detoasted */
	bool *nulls;
} VsoRows;

/*
 * Runs a query as the extension's owner.  "nulls" may be NULL if no argument is.  A query that
 * only reads sees the latest committed data and the transaction's own, at any isolation level.
 */
extern VsoRows vso_store_query(VsoQuery *query, Datum *args, const bool *nulls);

static inline bool
vso_rows_isnull(const VsoRows *rows, uint64 row, int column)
{
	return rows->nulls[row * rows->ncolumns + column];
}

static inline Datum
vso_rows_value(const VsoRows *rows, uint64 row, int column)
{
	return rows->values[row * rows->ncolumns + column];
}

/* A text column as a C string, or NULL. */
extern char *vso_rows_cstring(const VsoRows *rows, uint64 row, int column);

#endif
