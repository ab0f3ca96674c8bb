/*
 * run.h
 *	  The state of running a rule set on one document.
 */
#ifndef VSO_RUN_H
#define VSO_RUN_H

#include "rules/set.h"

/* The search for one resource's row. */
typedef struct VsoLookup
{
	int resource;
	Datum *values;	 /* for each key, then for the version */
	bool has_no_key; /* no row can have it: it is NULL, or not of its column's type */
	bool has_no_version;
	int sqlstate; /* of an error in working out the values */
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

/* The message for an error in an expression, which never has the error's own text. */
extern char *vso_error_message(const char *noun, const char *name, int sqlstate);

/* Fails the outcome, and returns false, if there was an error in a resource's key or version. */
extern bool vso_lookup_check(const VsoRuleRun *run, int resource, VsoRuleOutcome *outcome);

#endif
