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
#include "pgtime.h"
#include "utils/array.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"
#include "utils/xml.h"

#include "base/identity.h"
#include "json/print.h"
#include "json/push.h"
#include "gate/row_text.h"

int
vso_formats_pin(bool in_utc)
{
	int level = NewGUCNestLevel();
	long offset;

	vso_set_unless(DateStyle == USE_ISO_DATES, "DateStyle", "ISO");
	vso_set_unless(IntervalStyle == INTSTYLE_POSTGRES, "IntervalStyle", "postgres");
	vso_set_unless(extra_float_digits > 0, "extra_float_digits", "1");
	vso_set_unless(bytea_output == BYTEA_OUTPUT_HEX, "bytea_output", "hex");
	vso_set_unless(strcmp(locale_monetary, "C") == 0, "lc_monetary", "C");
	if (in_utc)
		vso_set_unless(pg_get_timezone_offset(session_timezone, &offset) && offset == 0, "TimeZone",
					   "GMT");
	return level;
}

/* Every setting on which a built-in type's text depends, unless that text says what it means. */
static int
pin_settings(void)
{
	int level = vso_formats_pin(false);

	vso_set_unless(Array_nulls, "array_nulls", "on");
	vso_set_unless(xmloption == XMLOPTION_CONTENT, "xmloption", "content");
	vso_set_unless(false, "search_path", "pg_catalog, pg_temp");
	return level;
}

bool
vso_type_ignores_settings(Oid type)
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
			return true;
		default:
			return false;
	}
}

static bool
needs_pinning(Oid type)
{
	if (type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID)
		return DateStyle != USE_ISO_DATES;
	return !vso_type_ignores_settings(type);
}

static bool
is_kept(Form_pg_attribute attr)
{
	return !attr->attisdropped && !attr->attgenerated;
}

FmgrInfo *
vso_row_text_prepare(TupleDesc desc)
{
	FmgrInfo *printers = palloc0(desc->natts * sizeof(FmgrInfo));

	for (int i = 0; i < desc->natts; i++)
	{
		Oid function;
		bool is_varlena;

		if (!is_kept(TupleDescAttr(desc, i)))
			continue;
		getTypeOutputInfo(TupleDescAttr(desc, i)->atttypid, &function, &is_varlena);
		fmgr_info(function, &printers[i]);
	}
	return printers;
}

Jsonb *
vso_row_text_print(TupleTableSlot *row, FmgrInfo *printers)
{
	TupleDesc desc = row->tts_tupleDescriptor;
	JsonbParseState *state = NULL;
	int level = 0;

	slot_getallattrs(row);
	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		const char *string = NULL;

		if (!is_kept(attr))
			continue;
		if (!row->tts_isnull[i])
		{

			if (level == 0 && needs_pinning(attr->atttypid))
				level = pin_settings();
			string = printers[i].fn_oid == F_JSONB_OUT
						 ? vso_print(DatumGetJsonbP(row->tts_values[i]))
						 : OutputFunctionCall(&printers[i], row->tts_values[i]);
		}
		vso_push_member(&state, NameStr(attr->attname), string);
	}
	if (level != 0)
		AtEOXact_GUC(false, level);
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

/* An input function's own message quotes the value. */
static void
hide_value(void *arg)
{
	Form_pg_attribute attr = arg;

	if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
		return;
	errmsg("the value for column \"%s\" is not valid for its type", NameStr(attr->attname));
	errdetail("The value is not shown, since this error reaches the server log.");
	errhint("Correct the value, or insert the row yourself from row_data in vso.quarantine.");
}

Datum
vso_row_text_read(Form_pg_attribute attr, char *string)
{
	ErrorContextCallback hide = {error_context_stack, hide_value, attr};
	int level = pin_settings();
	Oid function;
	Oid parameter;
	Datum value;

	getTypeInputInfo(attr->atttypid, &function, &parameter);
	error_context_stack = &hide;
	value = OidInputFunctionCall(function, string, parameter, attr->atttypmod);
	error_context_stack = hide.previous;
	AtEOXact_GUC(false, level);
	return value;
}
