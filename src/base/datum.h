/*
 * datum.h
 *	  Converting between the server's values and C's.
 */
#ifndef VSO_DATUM_H
#define VSO_DATUM_H

#include "access/tupdesc.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"

/* Each takes a type that is not a domain. */
static inline bool
vso_is_text_type(Oid type)
{
	return type == TEXTOID || type == VARCHAROID;
}

static inline bool
vso_is_integer_type(Oid type)
{
	return type == INT4OID || type == INT8OID || type == INT2OID;
}

/* The type must be an integer type. */
static inline int64
vso_datum_integer(Oid type, Datum value)
{
	if (type == INT8OID)
		return DatumGetInt64(value);
	return type == INT4OID ? DatumGetInt32(value) : DatumGetInt16(value);
}

/* What the type's output function gives, under the session's settings. */
extern char *vso_datum_cstring(Oid type, Datum value);

/* Sets a text column of a row, to NULL if "value" is. */
static inline void
vso_set_text(Datum *values, bool *nulls, int column, const char *value)
{
	nulls[column] = value == NULL;
	values[column] = value != NULL ? PointerGetDatum(cstring_to_text(value)) : (Datum) 0;
}

/* A bytea is laid out as a text is. */
static inline Datum
vso_bytea(const void *bytes, int length)
{
	return PointerGetDatum(cstring_to_text_with_len(bytes, length));
}

/* A text[] from a list of C strings, and back.  The second raises if an element is NULL. */
extern Datum vso_text_array(const List *strings);
extern List *vso_text_array_strings(Datum array);

/* The row type that a function returns.  It is kept in fn_extra. */
extern TupleDesc vso_result_row_type(FunctionCallInfo fcinfo);

#endif
