/*
 * rule_body.h
 *	  A definition's expressions as the body of a SQL-standard function, and back.
 */
#ifndef VSO_RULE_BODY_H
#define VSO_RULE_BODY_H

#include "nodes/parsenodes.h"

/* Takes a definition's body, and gives the function's. */
extern Query *vso_body_wrap(List *body);

/* Takes prosqlbody and proargtypes.  NIL if the function is not of that form. */
extern List *vso_body_unwrap(Datum source, const oidvector *types);

#endif
