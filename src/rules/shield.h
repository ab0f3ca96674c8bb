/*
 * shield.h
 *	  Evaluating rules so that they cannot write, and their errors do not end the transaction.
 */
#ifndef VSO_SHIELD_H
#define VSO_SHIELD_H

#include "utils/resowner.h"
#include "utils/snapshot.h"

#include "rules/sandbox.h"

/* Set "latest" and zero the rest. */
typedef struct VsoShield
{
	bool latest; /* read the latest committed data, in place of the active snapshot */

	/* Private */
	bool raised;
	const VsoSandbox *sandbox;
	VsoIdentity caller;
	ResourceOwner resources;
	Snapshot lent;			   /* the transaction's snapshot, while it shows the latest data */
	SnapshotData lent_content; /* what it showed before */
} VsoShield;

/*
 * Calls "work", and returns 0 or the SQLSTATE of an error that is a rule's own doing.  Errors that
 * call for a retry or an administrator, such as deadlocks, cancels and missing privileges, are
 * passed on.  Until it calls vso_shield_raise(), "work" must hold nothing but memory whenever it
 * raises a data exception.  It may leave session_timezone changed then.
 */
extern int vso_shield_attempt(VsoShield *shield, void (*work)(void *arg), void *arg);

/* Makes the rest of the attempt a read-only subtransaction within the sandbox. */
extern void vso_shield_raise(VsoShield *shield, const VsoSandbox *sandbox);

/* With a shield raised: is this rule being run by another rule's function? */
extern bool vso_shield_is_nested(void);

#endif
