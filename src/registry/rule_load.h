/*
 * rule_load.h
 *	  Loading the rules and resources that apply to one version of a contract.
 *
 * A rule is parsed once, when it is added, and fits any version that gives the fields it reads the
 * same types.  So registering a version binds nothing: whether the rules fit is found at load.
 * Nothing here runs users' code or checks the current user's privileges.
 */
#ifndef VSO_RULE_LOAD_H
#define VSO_RULE_LOAD_H

#include "registry/contract.h"

typedef struct VsoLoadedRules
{
	VsoRuleSet *rules; /* NULL if there are faults */
	List *faults;

	/* In the PROCOID cache, of the functions that hold or serve them; a change makes this stale. */
	List *function_hashes;
} VsoLoadedRules;

/*
 * Loads into the current memory context, which must last as long as the result is used.  Reads the
 * contract's id, owner, version and schema.
 */
extern VsoLoadedRules vso_rules_load(const VsoContract *contract);

/* A sentence for each rule or resource that does not fit the version, or was lost to CASCADE. */
extern List *vso_rules_faults(const VsoContract *contract);

/* Raises the error for calling a version that has such faults. */
extern void vso_rules_raise_faults(const VsoContract *contract, List *faults);

#endif
