/*
 * policy.h
 *	  Row security for a row that will not reach PostgreSQL's own check.
 */
#ifndef VSO_POLICY_H
#define VSO_POLICY_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

/* Plans, in the current memory context, the checks that apply to the current user.  Often NIL. */
extern List *vso_policies_plan(Relation rel);

/* Raises what an INSERT of the row would, if a policy forbids it. */
extern void vso_policies_check(List *plans, TupleTableSlot *row);

#endif
