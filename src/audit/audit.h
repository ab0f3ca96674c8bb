/*
 * audit.h
 *	  Writing the audit trail.
 */
#ifndef VSO_AUDIT_H
#define VSO_AUDIT_H

#include "execution/action.h"
#include "provider/output.h"

typedef struct VsoAuditEntry
{
	const VsoAction *action;
	const char *failure;	   /* the class as reported; NULL for an acceptance */
	VsoGate gate;			   /* where it failed */
	const VsoGateState *gates; /* VSO_NUM_GATES of them */
	int32 attempt;
	const char *guard_mode;	 /* NULL outside a trigger */
	const VsoOutput *output; /* NULL if the output came without its envelope */
	const char *profile_revision;
	List *errors; /* of VsoFinding, of which only rules and declared paths are kept */
	List *warnings;
} VsoAuditEntry;

/* An acceptance commits with the transaction.  A rejection is kept whatever that does. */
extern void vso_audit_write(const VsoAuditEntry *entry);

/* Takes back an acceptance of this transaction that has turned out to have no effect. */
extern void vso_audit_revoke(const pg_uuid_t *id);

#endif
