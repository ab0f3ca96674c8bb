/*
 * version.h
 *	  Resource versions: spent at admission, advanced at commit.
 */
#ifndef VSO_VERSION_H
#define VSO_VERSION_H

#include "execution/action.h"

/* Has any of its rows a version? */
extern bool vso_versions_exist(const VsoAction *action);

/* The name of a resource whose version is not as expected or is spent, or NULL.  Writes nothing. */
extern const char *vso_versions_check(const VsoAction *action);

/* Spends them all; or spends none, and names one that another transaction has spent meanwhile. */
extern const char *vso_versions_spend(const VsoAction *action);

#endif
