/*
 * row_text.c
 *	  A table's row as text, column by column, in a form that any session reads back the same.
 *
 * to_jsonb() would lose a json column's repeated keys, the difference between null and NULL, and an
 * array's bounds.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "json/print.h"
#include "gate/row_text.h"

/* Every setting on which a built-in type's text depends, unless that text says what it means. */
static const char *const settings[][2] = {
	{"DateStyle", "ISO"},
	{"IntervalStyle", "postgres"},
	{"extra_float_digits", "3"},
	{"lc_monetary", "C"},
	{"array_nulls", "on"},
	{"xmloption", "content"},
	{"search_path", "pg_catalog, pg_temp"},
};

/* Returns the level to pass to AtEOXact_GUC(). */
static int
pin_settings(void)
{
	int level = NewGUCNestLevel();

	for (int i = 0; i < lengthof(settings); i++)
		(void) set_config_option(settings[i][0], settings[i][1], PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_SAVE, true, 0, false);
	return level;
}

static bool
depends_on_settings(Oid type)
{
	switch (type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case NUMERICOID:
		case TEXTOID:
		case VARCHAROID:
		case UUIDOID:
		case JSONOID:
		case JSONBOID:
			return false;
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return DateStyle != USE_ISO_DATES;
		default:
			return true;
	}
}

static bool
is_kept(Form_pg_attribute attr)
{
	return !attr->attisdropped && !attr->attgenerated;
}

FmgrInfo *
vso_row_outputs(TupleDesc desc)
{
	FmgrInfo *outputs = palloc0(desc->natts * sizeof(FmgrInfo));

	for (int i = 0; i < desc->natts; i++)
	{
		Oid function;
		bool is_varlena;

		if (!is_kept(TupleDescAttr(desc, i)))
			continue;
		getTypeOutputInfo(TupleDescAttr(desc, i)->atttypid, &function, &is_varlena);
		fmgr_info(function, &outputs[i]);
	}
	return outputs;
}

Jsonb *
vso_row_print(TupleTableSlot *row, FmgrInfo *outputs)
{
	TupleDesc desc = row->tts_tupleDescriptor;
	JsonbParseState *state = NULL;
	int level = 0;

	slot_getallattrs(row);
	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		char *name = NameStr(attr->attname);
		JsonbValue key = {.type = jbvString, .val.string = {(int) strlen(name), name}};
		JsonbValue value = {.type = jbvNull};

		if (!is_kept(attr))
			continue;
		if (!row->tts_isnull[i])
		{
			char *string;

			if (level == 0 && depends_on_settings(attr->atttypid))
				level = pin_settings();
			string = outputs[i].fn_oid == F_JSONB_OUT
						 ? vso_print(DatumGetJsonbP(row->tts_values[i]))
						 : OutputFunctionCall(&outputs[i], row->tts_values[i]);
			value = (JsonbValue){.type = jbvString, .val.string = {(int) strlen(string), string}};
		}
		pushJsonbValue(&state, WJB_KEY, &key);
		pushJsonbValue(&state, WJB_VALUE, &value);
	}
	if (level != 0)
		AtEOXact_GUC(false, level);
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

Datum
vso_column_read(Form_pg_attribute attr, char *string)
{
	int level = pin_settings();
	Oid function;
	Oid parameter;
	Datum value;

	getTypeInputInfo(attr->atttypid, &function, &parameter);
	value = OidInputFunctionCall(function, string, parameter, attr->atttypmod);
	AtEOXact_GUC(false, level);
	return value;
}
