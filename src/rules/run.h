/*
 * run.h
 *	  The state of running a rule set on one document.
 */
#ifndef VSO_RUN_H
#define VSO_RUN_H

#include "rules/set.h"

/* An error in an expression.  Its text is never kept, since that may hold values. */
typedef struct VsoRuleError
{
	int sqlstate;		   /* 0 if there was none */
	const VsoInput *field; /* if it was only that this is not of its type, which a retry can mend */
} VsoRuleError;

/* The search for one resource's row. */
typedef struct VsoLookup
{
	int resource;
	Datum *values;	 /* for each key, then for the version */
	bool has_no_key; /* no row can have it: it is NULL, or not of its column's type */
	bool has_no_version;
	VsoRuleError error; /* in working out the values */
} VsoLookup;

struct VsoRuleRun
{
	VsoRuleSet *set;
	VsoFrame frame;
	VsoShield shield;
	VsoLookup *lookups; /* by resource */
	List *rows;
};

/* Appends an error, of which the first decides the outcome's class. */
extern VsoFinding *vso_outcome_fail(VsoRuleOutcome *outcome, VsoFailure failure,
									const char *own_class, bool retry, VsoFinding finding);

/* vso_shield_attempt(), with the run's shield. */
extern VsoRuleError vso_run_attempt(VsoRuleRun *run, void (*work)(void *arg), void *arg);

/* Makes a rule's or resource's finding tell of an error.  "element" is the path of the item. */
extern void vso_describe_error(VsoFinding *finding, const char *noun, VsoRuleError error,
							   const char *element);

/* Fails the outcome, and returns false, if there was an error in a resource's key or version. */
extern bool vso_lookup_check(const VsoRuleRun *run, int number, VsoRuleOutcome *outcome);

#endif
