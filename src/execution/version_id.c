/*
 * version_id.c
 *	  Naming one version of one row, whichever contract, index or partition led to it.
 *
 * A row is named by its table and its primary key, or else its first unique key.  Unlike its place
 * in the table, that name survives an update, and a dump and restore.
 *
 * The stored form of a key is a JSON array of its values as strings, after a null for each key that
 * was passed over.  That of a version is such an array too.  Either is replaced by its SHA-256 in
 * hex when it is long.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/datum.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/datum.h"
#include "base/identity.h"
#include "base/relation.h"
#include "execution/version_id.h"

/* A key, a version and a column's name must fit one btree entry together. */
#define MAX_TEXT_BYTES 256

static VsoRowTable *
table_by_oid(Oid relid)
{
	Relation rel = vso_relation_open(relid, AccessShareLock);
	VsoRowTable *table = vso_row_table(rel);

	table_close(rel, NoLock);
	return table;
}

/* Names a row of table "own" as one of "table", unless each key there has a NULL in it. */
static bool
identify(const VsoRow *row, VsoRowTable *own, const VsoRowTable *table, VsoVersionId *id)
{
	const AttrNumber *map = vso_row_map(table, own);
	ListCell *cell;

	foreach (cell, table->keys)
	{
		const VsoUniqueKey *key = lfirst(cell);
		bool whole = true;

		for (int i = 0; whole && i < key->ncolumns; i++)
		{
			int from = vso_row_mapped(map, key->columns[i].sk_attno) - 1;

			whole = from < row->desc->natts && !row->nulls[from];
			if (whole)
				id->values[i] = row->values[from];
		}
		if (whole)
		{
			id->table = table;
			id->key = key;
			return true;
		}
	}
	return false;
}

static Oid
base_type(Oid type)
{
	/* No built-in type is a domain, and this runs several times for each row. */
	return type < FirstGenbkiObjectId ? type : getBaseType(type);
}

void
vso_version_id(const VsoRow *row, VsoVersionId *id)
{
	const VsoRowSpec *spec = vso_row_spec(row->source);
	VsoRowTable *own = table_by_oid(spec->relid);
	Form_pg_attribute column;

	if (!(own->family != own->relid && identify(row, own, table_by_oid(own->family), id)) &&
		!identify(row, own, own, id))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the unique index of resource \"%s\" is being dropped", spec->name),
				errhint("Run the transaction again."));

	id->column = spec->version_column;
	if (id->column == InvalidAttrNumber)
		return;

	column = TupleDescAttr(row->desc, spec->version_column - 1);
	if (id->table != own)
		id->column = get_attnum(id->table->relid, NameStr(column->attname));
	id->type = base_type(column->atttypid);
	id->version = row->values[spec->version_column - 1];
}

bool
vso_version_number(const VsoVersionId *id, int64 *number)
{
	if (!vso_is_integer_type(id->type))
		return false;
	*number = vso_datum_integer(id->type, id->version);
	return true;
}

/* Is "key" of "table", which may have been altered since the row was named, the one it was by? */
static bool
is_same_key(const VsoVersionId *id, const VsoRowTable *table, const VsoUniqueKey *key)
{
	if (id->key == key)
		return true;
	if (id->table->relid != table->relid || id->key->ncolumns != key->ncolumns)
		return false;

	for (int i = 0; i < key->ncolumns; i++)
	{
		AttrNumber column = key->columns[i].sk_attno;

		if (column != id->key->columns[i].sk_attno ||
			TupleDescAttr(table->desc, column - 1)->atttypid !=
				vso_version_column(id, column)->atttypid)
			return false;
	}
	return true;
}

bool
vso_version_same_kind(const VsoVersionId *a, const VsoVersionId *b)
{
	return a->column == b->column && is_same_key(a, b->table, b->key);
}

bool
vso_version_find(const VsoVersionId *id, Snapshot snapshot, LOCKMODE mode, VsoRowHit *hit)
{
	Relation rel = vso_relation_open(id->table->relid, mode);
	VsoRowTable *table = vso_row_table(rel);
	ListCell *cell;

	foreach (cell, table->keys)
	{
		if (is_same_key(id, table, lfirst(cell)))
		{
			bool found = vso_row_find(rel, lfirst(cell), id->values, snapshot, mode, hit);

			table_close(rel, NoLock);
			return found;
		}
	}
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the key of table \"%s\" was changed after a request on it was admitted",
				   RelationGetRelationName(rel)),
			errhint("Alter the table in a transaction of its own."));
}

static bool
has_value(const VsoVersionId *id, const VsoRowHit *hit, AttrNumber column, Datum value)
{
	Form_pg_attribute attribute = vso_version_column(id, column);
	AttrNumber in_leaf = vso_row_mapped(hit->map, column);
	bool isnull;
	Datum found;

	/* The transaction may have dropped or retyped the column since. */
	if (in_leaf == InvalidAttrNumber ||
		TupleDescAttr(hit->slot->tts_tupleDescriptor, in_leaf - 1)->atttypid != attribute->atttypid)
		return false;

	found = slot_getattr(hit->slot, in_leaf, &isnull);
	return !isnull && datum_image_eq(found, value, attribute->attbyval, attribute->attlen);
}

bool
vso_version_key_matches(const VsoVersionId *id, const VsoRowHit *hit)
{
	for (int i = 0; i < id->key->ncolumns; i++)
	{
		if (!has_value(id, hit, id->key->columns[i].sk_attno, id->values[i]))
			return false;
	}
	return true;
}

bool
vso_version_matches(const VsoVersionId *id, const VsoRowHit *hit)
{
	return has_value(id, hit, id->column, id->version);
}

/* For a type whose output may depend on any setting. */
static char *
output_under_fixed_settings(Oid type, Datum value)
{
	static const char *const settings[][2] = {{"DateStyle", "ISO"},
											  {"IntervalStyle", "postgres"},
											  {"TimeZone", "UTC"},
											  {"bytea_output", "hex"},
											  {"extra_float_digits", "1"},
											  {"lc_monetary", "C"},
											  {"quote_all_identifiers", "off"}};
	VsoIdentity caller;
	char *result;

	vso_become(GetUserId(), &caller);
	for (int i = 0; i < lengthof(settings); i++)
		vso_set_unless(false, settings[i][0], settings[i][1]);
	result = vso_datum_cstring(type, value);
	vso_revert(&caller);
	return result;
}

static void
append_value(StringInfo array, Oid type, Datum value)
{
	const int utc = 0;
	char buffer[MAXDATELEN + 1];
	const char *string = buffer;

	switch (type)
	{
		case INT4OID:
			pg_ltoa(DatumGetInt32(value), buffer);
			break;
		case INT8OID:
			pg_lltoa(DatumGetInt64(value), buffer);
			break;
		case INT2OID:
		case TEXTOID:
		case VARCHAROID:
		case UUIDOID:
			string = vso_datum_cstring(type, value);
			break;
		case NUMERICOID:
			string = numeric_normalize(DatumGetNumeric(value));
			break;
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			JsonEncodeDateTime(buffer, value, type, &utc);
			break;
		default:
			string = output_under_fixed_settings(type, value);
	}
	escape_json(array, string);
	appendStringInfoChar(array, ',');
}

static void
start_array(StringInfo array)
{
	initStringInfo(array);
	appendStringInfoChar(array, '[');
}

static char *
finish_array(StringInfo array)
{
	bytea *digest;

	array->data[array->len - 1] = ']';
	if (array->len <= MAX_TEXT_BYTES)
		return array->data;

	digest = DatumGetByteaPP(DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(array->data)));
	array->data[hex_encode(VARDATA_ANY(digest), VARSIZE_ANY_EXHDR(digest), array->data)] = '\0';
	return array->data;
}

char *
vso_version_row_text(const VsoVersionId *id)
{
	StringInfoData array;

	start_array(&array);
	for (int i = 0; list_nth(id->table->keys, i) != id->key; i++)
		appendStringInfoString(&array, "null,");
	for (int i = 0; i < id->key->ncolumns; i++)
		append_value(&array,
					 base_type(vso_version_column(id, id->key->columns[i].sk_attno)->atttypid),
					 id->values[i]);
	return finish_array(&array);
}

char *
vso_version_text(const VsoVersionId *id)
{
	StringInfoData array;

	start_array(&array);
	append_value(&array, id->type, id->version);
	return finish_array(&array);
}
