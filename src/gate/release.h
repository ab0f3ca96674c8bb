/*
 * release.h
 *	  What a guard needs to know of a quarantined row that is being inserted again.
 */
#ifndef VSO_RELEASE_H
#define VSO_RELEASE_H

#include "gate/guard.h"
#include "gate/pipeline.h"

typedef struct VsoRelease VsoRelease;

/* The release whose row this guard is about to judge, or NULL. */
extern VsoRelease *vso_release_for(const VsoGuard *guard, Oid table);

/* The principal whose request it still is, or NULL if the row has been corrected. */
extern const char *vso_release_principal(const VsoRelease *release, bool *delegated);

/* If a correction does not parse, the row could not carry it: makes it the request's output. */
extern void vso_release_output(const VsoRelease *release, VsoRequest *request);

/* Hands over the verdict.  The guard then leaves a rejected row out, and does nothing more. */
extern void vso_release_judged(VsoRelease *release, const VsoRequest *request,
							   const VsoVerdict *verdict);

#endif
