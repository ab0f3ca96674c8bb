/*
 * sandbox.h
 *	  Running a contract owner's code as that owner, out of the caller's reach.
 */
#ifndef VSO_SANDBOX_H
#define VSO_SANDBOX_H

#include "base/identity.h"

#define VSO_NUM_KEPT_SETTINGS 8

/* An owner, and the settings that were in force when a rule or resource was added. */
typedef struct VsoSandbox
{
	Oid owner;
	const char *settings[VSO_NUM_KEPT_SETTINGS];
} VsoSandbox;

/* The session's settings, with its temporary schema moved to the end of search_path. */
extern VsoSandbox *vso_sandbox_capture(Oid owner);

/* To and from the form of pg_proc.proconfig.  The second gives NULL if a setting is missing. */
extern Datum vso_sandbox_to_config(const VsoSandbox *sandbox);
extern VsoSandbox *vso_sandbox_from_config(Oid owner, Datum config);

extern bool vso_sandbox_equal(const VsoSandbox *a, const VsoSandbox *b);

/*
 * Becomes the owner, as a security-restricted operation, until vso_revert(), which also undoes any
 * SET made meanwhile.  An error needs no vso_revert().  To forbid writes too, see shield.h.
 */
extern void vso_sandbox_enter(const VsoSandbox *sandbox, VsoIdentity *previous);

#endif
