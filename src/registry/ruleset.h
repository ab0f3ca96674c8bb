/*
 * ruleset.h
 *	  The rules and resources that apply to one version of a contract.
 *
 * A rule is parsed once, when it is added, and fits any version that gives the fields it reads the
 * same types.  So registering a version binds nothing: whether the rules fit is found at load.
 * Neither function runs users' code or checks the current user's privileges.
 */
#ifndef VSO_RULESET_H
#define VSO_RULESET_H

#include "registry/contract.h"

/*
 * Loads into the current memory context, which must last as long as the result is used.  Reads the
 * contract's id, name, owner, version and schema.  Raises, with a hint, if a rule or resource does
 * not fit the version or was lost to CASCADE.  Any change to pg_proc makes the result stale.
 */
extern VsoRuleSet *vso_ruleset_load(const VsoContract *contract);

/* A sentence for each rule or resource that would make vso_ruleset_load() raise. */
extern List *vso_ruleset_faults(const VsoContract *contract);

#endif
