/*
 * identity.h
 *	  Running for a while as another role, and under other settings.
 */
#ifndef VSO_IDENTITY_H
#define VSO_IDENTITY_H

#include "utils/guc.h"

/* What vso_become() replaced. */
typedef struct VsoIdentity
{
	Oid user;
	int security_context;
	int guc_level;
} VsoIdentity;

/*
 * Runs as "role", with search_path pinned to the catalog, until vso_revert(), which also undoes
 * any SET made meanwhile.  An error needs no vso_revert(): the abort restores both.
 */
extern void vso_become(Oid role, VsoIdentity *previous);
extern void vso_revert(const VsoIdentity *previous);

/*
 * Sets a setting until the current nest level ends, unless the caller has found the value to be in
 * force.  Setting one is far dearer than testing its variable.
 */
static inline void
vso_set_unless(bool in_force, const char *name, const char *value)
{
	if (!in_force)
		(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
								 false);
}

#endif
