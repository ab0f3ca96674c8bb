/*
 * store.h
 *	  Reaching vso's own tables, which live in schema vso_store and are closed to users.
 */
#ifndef VSO_STORE_H
#define VSO_STORE_H

#include "executor/spi.h"
#include "utils/guc.h"

#define VSO_STORE_SCHEMA "vso_store"
#define VSO_CONTRACTS_SCHEMA "vso_contracts"

/* What vso_become() replaced. */
typedef struct VsoIdentity
{
	Oid user;
	int security_context;
	int guc_level;
} VsoIdentity;

extern Oid vso_store_owner(void);
extern Oid vso_store_relid(const char *name);

/* Any relation's name with its schema, quoted for SQL. */
extern char *vso_qualified_name(Oid relid);

/*
 * Runs as "role", with search_path pinned to the catalog, until vso_revert(), which also undoes
 * any SET made meanwhile.  An error needs no vso_revert(): the abort restores both.
 */
extern void vso_become(Oid role, VsoIdentity *previous);
extern void vso_revert(const VsoIdentity *previous);

/* Sets a setting until the current nest level ends.  That is far dearer than testing its variable.
 */
static inline void
vso_set_unless(bool in_force, const char *name, const char *value)
{
	if (!in_force)
		(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
								 false);
}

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
