/*
 * release.c
 *	  Inserting a quarantined row again: vso.release().
 *
 * The row goes in by an ordinary INSERT, as the caller, so that the table's constraints, triggers
 * and guards all apply.  The guard that judges it reports here instead of setting it aside again.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/argument.h"
#include "base/quiet.h"
#include "base/relation.h"
#include "base/store.h"
#include "base/utf8.h"
#include "json/parse.h"
#include "json/print.h"
#include "gate/release.h"
#include "gate/row_text.h"
#include "gate/statement.h"
#include "gate/verdict.h"

PG_FUNCTION_INFO_V1(vso_sql_release);

struct VsoRelease
{
	Oid table;
	const char *column;	   /* the guarded one, as it is named now */
	const char *principal; /* NULL if the row is corrected */
	bool delegated;
	int trigger_depth;		/* that of the guard, as against one that a nested statement fires */
	const text *unparsable; /* a correction that the column cannot hold */

	MemoryContext context;
	TupleDesc verdict_desc;
	Datum verdict; /* 0 until the row is judged */
	bool ok;
};

static VsoRelease *current;

/* One row for each stored column.  A restore numbers the columns afresh, and voids the last two. */
static VsoQuery lock_row = {
	"SELECT q.state, q.state_now, q.relation::oid, q.principal, q.delegated, d.key, d.value,"
	" d.key = q.column_name, array_position(names, d.key), cardinality(names)"
	" FROM vso_store.lock_quarantined($1, $2) q, jsonb_each_text(q.row_data) d,"
	" LATERAL (SELECT CASE WHEN q.relation_oid = q.relation THEN q.column_names END) n (names)",
	2,
	{OIDOID, UUIDOID},
	true};

enum
{
	STORED_STATE,
	STORED_STATE_NOW,
	STORED_TABLE,
	STORED_PRINCIPAL,
	STORED_DELEGATED,
	STORED_NAME,
	STORED_TEXT,
	STORED_IS_OUTPUT,
	STORED_ATTNUM,
	STORED_NATTS
};

VsoRelease *
vso_release_for(const VsoGuard *guard, Oid table)
{
	if (current == NULL || current->verdict != 0 || current->table != table ||
		current->trigger_depth != vso_trigger_depth() ||
		strcmp(current->column, guard->column[VSO_USE_OUTPUT]->name) != 0)
		return NULL;
	return current;
}

const char *
vso_release_principal(const VsoRelease *release, bool *delegated)
{
	*delegated = release->delegated;
	return release->principal;
}

void
vso_release_output(const VsoRelease *release, VsoRequest *request)
{
	if (release->unparsable == NULL)
		return;
	request->source = release->unparsable;
	request->outputs = NIL;
	request->action.doc = NULL;
}

void
vso_release_judged(VsoRelease *release, const VsoRequest *request, const VsoVerdict *verdict)
{
	MemoryContext previous = MemoryContextSwitchTo(release->context);

	release->verdict = vso_verdict_row(request, verdict, release->verdict_desc);
	release->ok = verdict->failure == VSO_OK;
	MemoryContextSwitchTo(previous);
}

static int
stored_integer(const VsoRows *stored, uint64 i, int column)
{
	return vso_rows_isnull(stored, i, column) ? 0
											  : DatumGetInt32(vso_rows_value(stored, i, column));
}

/*
 * The column that a stored value belongs in, or NULL if it has been dropped.  A rename is followed,
 * unless a column that was added since has taken over the name.
 */
static Form_pg_attribute
find_column(Relation rel, const VsoRows *stored, uint64 i)
{
	TupleDesc desc = RelationGetDescr(rel);
	const char *name = vso_rows_cstring(stored, i, STORED_NAME);
	int named = attnameAttNum(rel, name, false);
	int original = stored_integer(stored, i, STORED_ATTNUM);
	bool known = original > 0 && original <= desc->natts;

	if (known && !TupleDescAttr(desc, original - 1)->attisdropped &&
		named <= stored_integer(stored, i, STORED_NATTS))
		return TupleDescAttr(desc, original - 1);
	if (named > 0)
		return TupleDescAttr(desc, named - 1);
	if (!known)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("column \"%s\" of the quarantined row is no longer in table \"%s\"", name,
				   RelationGetRelationName(rel)),
			errhint(
				"Insert the row yourself from row_data in vso.quarantine, then call vso.discard."));
	return NULL;
}

static void
execute_insert(VsoRelease *release, const char *sql, int nargs, Oid *types, Datum *values,
			   const char *nulls)
{
	VsoRelease *outer = current;

	SPI_connect();
	current = release;
	PG_TRY();
	{
		if (SPI_execute_with_args(sql, nargs, types, values, nulls, false, 0) < 0)
			elog(ERROR, "could not run: %s", sql);
	}
	PG_FINALLY();
	{
		current = outer;
	}
	PG_END_TRY();
	SPI_finish();
}

/*
 * A cast to json or jsonb would raise on a bad correction, or quietly keep the last of two equal
 * properties.  So the row goes to the guard as it was, and the parse gate gets the correction.
 */
static char *
apply_correction(VsoRelease *release, Form_pg_attribute attr, char *stored, char *corrected)
{
	Oid type = getBaseType(attr->atttypid);
	VsoParsed parsed;

	if (type != JSONOID && type != JSONBOID)
		return corrected;
	parsed = vso_parse(corrected, strlen(corrected));
	if (parsed.failure != VSO_OK)
	{
		release->unparsable = cstring_to_text(corrected);
		return stored;
	}
	return parsed.fenced ? vso_print(parsed.doc) : unconstify(char *, vso_skip_bom(corrected));
}

/* A broken constraint would quote the row. */
static void
hide_row(void *unused)
{
	if (ERRCODE_TO_CATEGORY(geterrcode()) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
		errdetail("The row stays open in vso.quarantine, which shows its values.");
}

/* INSERT INTO <table> (<columns>) OVERRIDING SYSTEM VALUE VALUES ($1, ...) */
static void
insert_row(VsoRelease *release, const VsoRows *stored, char *corrected)
{
	Relation rel = table_open(release->table, RowExclusiveLock);
	Oid *types = palloc(stored->count * sizeof(Oid));
	Datum *values = palloc(stored->count * sizeof(Datum));
	char *nulls = palloc(stored->count);
	ErrorContextCallback hiding = {error_context_stack, hide_row};
	StringInfoData sql;
	int nargs = 0;

	error_context_stack = &hiding;
	initStringInfo(&sql);
	appendStringInfo(&sql, "INSERT INTO %s (", vso_qualified_name(release->table));
	for (uint64 i = 0; i < stored->count; i++)
	{
		Form_pg_attribute attr = find_column(rel, stored, i);
		char *string = vso_rows_cstring(stored, i, STORED_TEXT);

		if (attr == NULL)
			continue;
		if (DatumGetBool(vso_rows_value(stored, i, STORED_IS_OUTPUT)))
		{
			release->column = pstrdup(NameStr(attr->attname));
			if (corrected != NULL)
				string = apply_correction(release, attr, string, corrected);
		}
		appendStringInfo(&sql, "%s%s", nargs > 0 ? ", " : "",
						 quote_identifier(NameStr(attr->attname)));
		types[nargs] = attr->atttypid;
		values[nargs] = vso_row_text_read(attr, string);
		nulls[nargs++] = string == NULL ? 'n' : ' ';
	}
	appendStringInfoString(&sql, ") OVERRIDING SYSTEM VALUE VALUES (");
	for (int i = 1; i <= nargs; i++)
		appendStringInfo(&sql, "$%d%s", i, i < nargs ? ", " : ")");

	if (release->column != NULL)
		execute_insert(release, sql.data, nargs, types, values, nulls);
	error_context_stack = hiding.previous;
	if (release->verdict == 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("no guard of table \"%s\" judged the released row",
				   RelationGetRelationName(rel)),
			errdetail(
				"The guard is gone, disabled or in warn mode, or another trigger left the row out."),
			errhint("See vso.guards, and call vso.attach again."));
	table_close(rel, NoLock);
}

static void
close_row(Datum id)
{
	static VsoQuery query = {"UPDATE vso_store.quarantine"
							 " SET state = 'released', closed_at = clock_timestamp() WHERE id = $1",
							 1,
							 {UUIDOID},
							 true};

	(void) vso_store_query(&query, &id, NULL);
}

static void
renew_verdict(Datum id, Datum verdict)
{
	static const char *const fields[] = {"gate",	 "failure", "next",
										 "feedback", "errors",	"confirmation"};
	static VsoQuery query = {
		"UPDATE vso_store.quarantine SET (gate, failure, next, feedback, errors, confirmation)"
		" = ($2, $3, $4, $5, $6, $7) WHERE id = $1",
		7,
		{UUIDOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID, JSONBOID, UUIDOID},
		true};
	Datum args[lengthof(fields) + 1] = {id};
	bool nulls[lengthof(fields) + 1] = {false};

	for (int i = 0; i < lengthof(fields); i++)
		args[i + 1] =
			GetAttributeByName(DatumGetHeapTupleHeader(verdict), fields[i], &nulls[i + 1]);
	(void) vso_store_query(&query, args, nulls);
}

static bool
is_open(const VsoRows *stored, int column)
{
	return strcmp(vso_rows_cstring(stored, 0, column), "open") == 0;
}

static void
require_open(const VsoRows *stored, int column)
{
	if (!is_open(stored, column))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the quarantined row is already %s", vso_rows_cstring(stored, 0, column)),
				errhint("Only rows in state \"open\" can be released."));
}

Datum
vso_sql_release(PG_FUNCTION_ARGS)
{
	Datum id = PG_GETARG_DATUM(0);
	char *corrected = vso_text_argument(fcinfo, 1);
	VsoRelease release = {.trigger_depth = vso_trigger_depth() + 1,
						  .context = CurrentMemoryContext};
	ErrorContextCallback quiet;
	VsoRows stored;

	vso_quiet_begin(&quiet);
	PreventCommandIfReadOnly("vso.release()");
	stored = vso_store_query(&lock_row, (Datum[]){ObjectIdGetDatum(GetUserId()), id},
							 (bool[]){false, PG_ARGISNULL(0)});

	/*
	 * A row that only its key supersedes gets its verdict from the guard.  An error would fail the
	 * statement that has just released another attempt with that key.
	 */
	require_open(&stored, STORED_STATE);
	release.table = DatumGetObjectId(vso_rows_value(&stored, 0, STORED_TABLE));
	if (corrected == NULL)
	{
		release.principal = vso_rows_cstring(&stored, 0, STORED_PRINCIPAL);
		release.delegated = DatumGetBool(vso_rows_value(&stored, 0, STORED_DELEGATED));
	}
	(void) get_call_result_type(fcinfo, NULL, &release.verdict_desc);

	insert_row(&release, &stored, corrected);

	/* A correction that fails says nothing about the stored row. */
	if (release.ok)
	{
		require_open(&stored, STORED_STATE_NOW);
		close_row(id);
	}
	else if (corrected == NULL && is_open(&stored, STORED_STATE_NOW))
		renew_verdict(id, release.verdict);
	vso_quiet_end(&quiet);
	return release.verdict;
}
