/*
 * verdict.h
 *	  A verdict as its readers get it: a row, a prompt or an error.
 */
#ifndef VSO_VERDICT_H
#define VSO_VERDICT_H

#include "access/tupdesc.h"
#include "nodes/execnodes.h"
#include "utils/relcache.h"

#include "gate/pipeline.h"

/* A vso.verdict; "desc" is that type's descriptor. */
extern Datum vso_verdict_row(const VsoRequest *request, const VsoVerdict *verdict, TupleDesc desc);

/* The same, as the whole result of a set-returning function. */
extern void vso_verdict_return(const VsoRequest *request, const VsoVerdict *verdict, TupleDesc desc,
							   ReturnSetInfo *set);

/* Findings as an array of {path, keyword or rule, message}. */
extern Jsonb *vso_findings_jsonb(List *findings);

/* The prompt for the model's next try, or NULL if there is to be none. */
extern text *vso_feedback(const VsoVerdict *verdict);

/* Raises a rejection, without values.  "table" is the guarded one, or NULL. */
extern void vso_verdict_raise(const VsoRequest *request, const VsoVerdict *verdict, Relation table);

#endif
