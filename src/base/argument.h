/*
 * argument.h
 *	  Reading the arguments of an SQL function that is not STRICT.
 */
#ifndef VSO_ARGUMENT_H
#define VSO_ARGUMENT_H

#include "fmgr.h"
#include "utils/builtins.h"

/* A text argument as a C string, or NULL. */
static inline char *
vso_text_argument(FunctionCallInfo fcinfo, int argument)
{
	return PG_ARGISNULL(argument) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(argument));
}

/* Raises if the argument is NULL.  "hint" may be NULL. */
static inline void
vso_require_argument(FunctionCallInfo fcinfo, int argument, const char *name, const char *hint)
{
	if (PG_ARGISNULL(argument))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s must not be null", name),
				hint ? errhint("%s", hint) : 0);
}

#endif
