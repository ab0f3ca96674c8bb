/*
 * input.c
 *	  The values that expressions read: fields, variables and resources' columns.
 *
 * A field is converted by what it holds, never by what its schema promised: a valid document can
 * hold something else there, and then the rule fails with a data exception.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"

#include "json/pointer.h"
#include "rules/input.h"
#include "schema/format.h"

List *
vso_input_names(const char *pointer)
{
	List *names = NIL;
	VsoValue name;

	while (vso_pointer_next(&pointer, &name))
		names = lappend(names, memcpy(palloc(sizeof(name)), &name, sizeof(name)));
	return names;
}

VsoValue
vso_input_find(VsoValue root, const List *names)
{
	ListCell *cell;

	foreach (cell, names)
		root = vso_member(root, *(VsoValue *) lfirst(cell));
	return root;
}

static void
require(bool is_of_type)
{
	if (unlikely(!is_of_type))
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("a field does not hold a value of its type"));
}

/* numeric_in() alone would take "NaN", which is greater than every limit. */
static Datum
decimal_datum(VsoValue string)
{
	char *digits = vso_cstring(string);

	require(strspn(digits, "0123456789+-.eE") == string.len);
	return DirectFunctionCall3(numeric_in, CStringGetDatum(digits), ObjectIdGetDatum(InvalidOid),
							   Int32GetDatum(-1));
}

static DateADT
day_of(const VsoDateTime *time)
{
	return date2j(time->year, time->month, time->day) - POSTGRES_EPOCH_JDATE;
}

/* Never rounds up, not even a leap second: 23:59:60 is still that day. */
static TimestampTz
instant_of(const VsoDateTime *time)
{
	int64 minutes = time->hour * MINS_PER_HOUR + time->minute - time->offset_minutes;
	int64 microseconds = time->second * USECS_PER_SEC + time->microsecond;

	return day_of(time) * USECS_PER_DAY + minutes * USECS_PER_MINUTE +
		   Min(microseconds, USECS_PER_MINUTE - 1);
}

static Datum
field_datum(const VsoInput *input, VsoValue value)
{
	VsoDateTime time;

	switch (input->type)
	{
		case JSONBOID:
			return JsonbPGetDatum(vso_value_jsonb(value));
		case BOOLOID:
			require(vso_is_boolean(value));
			return BoolGetDatum(value.kind == VSO_JSON_TRUE);
		case NUMERICOID:
			if (value.kind == VSO_JSON_NUMBER)
				return PointerGetDatum(value.data);
			require(input->decimal && value.kind == VSO_JSON_STRING);
			return decimal_datum(value);
	}

	require(value.kind == VSO_JSON_STRING);
	switch (input->type)
	{
		case DATEOID:
			require(vso_parse_date(value.data, value.len, &time));
			return DateADTGetDatum(day_of(&time));
		case TIMESTAMPTZOID:
			require(vso_parse_date_time(value.data, value.len, &time));
			return TimestampTzGetDatum(instant_of(&time));
		case UUIDOID:
			return DirectFunctionCall1(uuid_in, CStringGetDatum(vso_cstring(value)));
		default:
			return PointerGetDatum(cstring_to_text_with_len(value.data, value.len));
	}
}

const char *
vso_input_expectation(const VsoInput *input)
{
	switch (input->type)
	{
		case BOOLOID:
			return "true or false";
		case NUMERICOID:
			return "a plain number such as 1234.50";
		case DATEOID:
			return "a date such as 2025-01-31";
		case TIMESTAMPTZOID:
			return "a time with its offset, such as 2025-01-31T09:00:00+01:00";
		case UUIDOID:
			return "a UUID";
		default:
			return "a string";
	}
}

static NullableDatum
read_field(const VsoInput *input, VsoValue root)
{
	VsoValue value = vso_input_find(root, input->names);

	if (!vso_present(value) || value.kind == VSO_JSON_NULL)
		return (NullableDatum){.isnull = true};
	return (NullableDatum){field_datum(input, value)};
}

static NullableDatum
read_column(const VsoInput *input, const VsoRow *row)
{
	int column = input->column - 1;

	if (row == NULL)
		return (NullableDatum){.isnull = true};
	if (input->column == InvalidAttrNumber)
		return (NullableDatum){heap_copy_tuple_as_datum(
			heap_form_tuple(row->desc, row->values, row->nulls), row->desc)};

	/* A migration may have committed while this call waited for the table. */
	if (unlikely(TupleDescAttr(row->desc, column)->atttypid != input->type))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("a column of resource \"%s\" was dropped or retyped during this call",
					   vso_row_spec(row->source)->name),
				errhint("Run the transaction again."));
	return (NullableDatum){row->values[column], row->nulls[column]};
}

static NullableDatum
read_input(const VsoInput *input, const VsoFrame *frame)
{
	const VsoRuleArguments *given = &frame->given;

	switch (input->variable)
	{
		case VSO_VAR_DOC:
			if (input->names == NIL)
				return (NullableDatum){JsonbPGetDatum(given->doc)};
			return read_field(input, vso_value(given->doc));
		case VSO_VAR_ITEM:
			return read_field(input, frame->item);
		case VSO_VAR_CTX:
			return (NullableDatum){JsonbPGetDatum(given->context), given->context == NULL};
		case VSO_VAR_PRINCIPAL:
			return (NullableDatum){CStringGetTextDatum(given->principal)};
		case VSO_VAR_RESOURCE:
			return read_column(input, frame->rows[input->resource]);
	}
	pg_unreachable();
}

void
vso_input_read(const VsoInput *input, VsoFrame *frame, ParamExternData *value)
{
	MemoryContext previous = CurrentMemoryContext;
	NullableDatum datum;

	if (input->variable != VSO_VAR_ITEM)
	{
		if (OidIsValid(value->ptype))
			return;
		MemoryContextSwitchTo(frame->memory);
	}
	frame->reading = vso_variable_is_models(input->variable) ? input : NULL;
	datum = read_input(input, frame);
	frame->reading = NULL;
	*value = (ParamExternData){datum.value, datum.isnull, 0, input->type};
	MemoryContextSwitchTo(previous);
}
