/*
 * occurs.c
 *	  The SQL functions vso.occurs().
 */
#include "postgres.h"

#include "fmgr.h"

#include "base/quiet.h"
#include "rules/occurs.h"

PG_FUNCTION_INFO_V1(vso_sql_number_occurs);
PG_FUNCTION_INFO_V1(vso_sql_date_occurs);
PG_FUNCTION_INFO_V1(vso_sql_text_occurs);

Datum
vso_sql_number_occurs(PG_FUNCTION_ARGS)
{
	ErrorContextCallback quiet;
	bool found;

	vso_quiet_begin(&quiet);
	found = vso_number_occurs(PG_GETARG_NUMERIC(0), PG_GETARG_TEXT_PP(1));
	vso_quiet_end(&quiet);
	PG_RETURN_BOOL(found);
}

Datum
vso_sql_date_occurs(PG_FUNCTION_ARGS)
{
	ErrorContextCallback quiet;
	bool found;

	vso_quiet_begin(&quiet);
	found = vso_date_occurs(PG_GETARG_DATEADT(0), PG_GETARG_TEXT_PP(1));
	vso_quiet_end(&quiet);
	PG_RETURN_BOOL(found);
}

Datum
vso_sql_text_occurs(PG_FUNCTION_ARGS)
{
	ErrorContextCallback quiet;
	bool found;

	vso_quiet_begin(&quiet);
	found = vso_text_occurs(PG_GETARG_TEXT_PP(0), PG_GETARG_TEXT_PP(1));
	vso_quiet_end(&quiet);
	PG_RETURN_BOOL(found);
}
