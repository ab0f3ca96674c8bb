/*
 * version_record.c
 *	  Spent versions that other transactions must learn of from vso_store.spent_version.
 *
 * A column has no name that survives both a rename and a restore.  So the first record of a value
 * on a row has an empty "variant", and stands for its column or, if the table no longer has one of
 * that name, for any.  Only a second version column with the same value is told apart by name.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "base/table.h"
#include "execution/version_record.h"

enum
{
	RELATION,
	ROW_KEY,
	VERSION,
	VARIANT,
	VERSION_COLUMN,
	CONTRACT,
	SPENT_AT,
	NUM_COLUMNS
};

static VsoTable records = {
	.name = "spent_version", .index = "spent_version_pkey", .ncolumns = NUM_COLUMNS};

static Datum
column_name(const VsoVersionId *id)
{
	return CStringGetTextDatum(NameStr(vso_version_column(id, id->column)->attname));
}

/* Returns the version's record, or else NULL and, in "key", the key that it would have. */
static HeapTuple
find_record(const VsoVersionId *id, Datum *key)
{
	Datum values[NUM_COLUMNS];
	bool nulls[NUM_COLUMNS];
	HeapTuple record;
	AttrNumber column;

	key[RELATION] = ObjectIdGetDatum(id->table->relid);
	key[ROW_KEY] = CStringGetTextDatum(vso_version_row_text(id));
	key[VERSION] = CStringGetTextDatum(vso_version_text(id));
	key[VARIANT] = CStringGetTextDatum("");
	if ((record = vso_table_find(&records, key, values, nulls)) == NULL)
		return NULL;

	column = get_attnum(id->table->relid, TextDatumGetCString(values[VERSION_COLUMN]));
	if (column == id->column || column == InvalidAttrNumber)
		return record;

	key[VARIANT] = column_name(id);
	return vso_table_find(&records, key, values, nulls);
}

bool
vso_version_is_recorded(const VsoVersionId *id)
{
	Datum key[NUM_COLUMNS];

	return !vso_table_is_unused(&records) && find_record(id, key) != NULL;
}

bool
vso_version_record(const VsoVersionId *id, int32 contract)
{
	Datum values[NUM_COLUMNS];
	bool nulls[NUM_COLUMNS] = {0};

	values[VERSION_COLUMN] = column_name(id);
	values[CONTRACT] = Int32GetDatum(contract);
	while (find_record(id, values) == NULL)
	{
		values[SPENT_AT] = TimestampTzGetDatum(GetCurrentTimestamp());
		if (vso_table_claim(&records, values, nulls))
			return true;
	}
	return false;
}

void
vso_version_unrecord(const VsoVersionId *id)
{
	Datum key[NUM_COLUMNS];
	HeapTuple record = find_record(id, key);

	if (record == NULL || !vso_table_delete(&records, record))
		elog(ERROR, "lost the record of a spent version");
}
