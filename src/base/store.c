/*
 * store.c
 *	  Reaching vso's own tables, which live in schema vso_store and are closed to users.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/identity.h"
#include "base/store.h"

/* The role that created the extension, and so owns its schemas and tables. */
Oid
vso_store_owner(void)
{
	HeapTuple tuple = SearchSysCache1(NAMESPACENAME, CStringGetDatum(VSO_STORE_SCHEMA));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("schema \"%s\" of extension vso is missing", VSO_STORE_SCHEMA),
				errhint("If it was renamed, give it its name back."));
	owner = ((Form_pg_namespace) GETSTRUCT(tuple))->nspowner;
	ReleaseSysCache(tuple);
	return owner;
}

/* The OID of one of vso's tables or indexes. */
Oid
vso_store_relid(const char *name)
{
	Oid relid = get_relname_relid(name, get_namespace_oid(VSO_STORE_SCHEMA, false));

	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s.%s\" of extension vso is missing", VSO_STORE_SCHEMA, name),
				errhint("If it was renamed, give it its name back."));
	return relid;
}

/* Copies SPI's result into the current memory context. */
static VsoRows
copy_rows(void)
{
	VsoRows rows = {.count = SPI_processed};
	TupleDesc desc;

	if (SPI_tuptable == NULL)
		return rows;

	desc = SPI_tuptable->tupdesc;
	rows.ncolumns = desc->natts;
	rows.values = palloc(sizeof(Datum) * rows.count * rows.ncolumns);
	rows.nulls = palloc(sizeof(bool) * rows.count * rows.ncolumns);
	for (uint64 row = 0; row < rows.count; row++)
	{
		Datum *values = rows.values + row * rows.ncolumns;
		bool *nulls = rows.nulls + row * rows.ncolumns;

		heap_deform_tuple(SPI_tuptable->vals[row], desc, values, nulls);
		for (int i = 0; i < rows.ncolumns; i++)
		{
			Form_pg_attribute attr = TupleDescAttr(desc, i);

			if (nulls[i])
				continue;
			values[i] = attr->attlen == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(values[i]))
										   : datumCopy(values[i], attr->attbyval, attr->attlen);
		}
	}
	return rows;
}

VsoRows
vso_store_query(VsoQuery *query, Datum *args, const bool *nulls)
{
	MemoryContext caller_context = CurrentMemoryContext;
	char spi_nulls[lengthof(query->argtypes)];
	VsoIdentity caller;
	VsoRows rows;
	int result;

	for (int i = 0; i < query->nargs; i++)
		spi_nulls[i] = nulls && nulls[i] ? 'n' : ' ';

	vso_become(vso_store_owner(), &caller);
	SPI_connect();
	if (query->plan == NULL)
	{
		SPIPlanPtr plan = SPI_prepare(query->sql, query->nargs, query->argtypes);

		if (plan == NULL || SPI_keepplan(plan) != 0)
			elog(ERROR, "could not prepare: %s", query->sql);
		query->plan = plan;
	}

	if (query->writes)
		result = SPI_execute_plan(query->plan, args, spi_nulls, false, 0);
	else
	{
		/* No new snapshot can be taken during a parallel operation. */
		Snapshot snapshot = IsInParallelMode() ? GetActiveSnapshot() : GetLatestSnapshot();

		result = SPI_execute_snapshot(query->plan, args, spi_nulls, snapshot, InvalidSnapshot, true,
									  true, 0);
	}
	if (result < 0)
		elog(ERROR, "%s from: %s", SPI_result_code_string(result), query->sql);

	MemoryContextSwitchTo(caller_context);
	rows = copy_rows();
	SPI_finish();
	vso_revert(&caller);
	return rows;
}

char *
vso_rows_cstring(const VsoRows *rows, uint64 row, int column)
{
	if (vso_rows_isnull(rows, row, column))
		return NULL;
	return TextDatumGetCString(vso_rows_value(rows, row, column));
}
