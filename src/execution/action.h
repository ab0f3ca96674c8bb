/*
 * action.h
 *	  One request to have a document acted upon.
 */
#ifndef VSO_ACTION_H
#define VSO_ACTION_H

#include "utils/uuid.h"

#include "json/fingerprint.h"
#include "registry/contract.h"

typedef struct VsoAction
{
	pg_uuid_t id;	/* of its audit row */
	TimestampTz at; /* by the clock, not the transaction's start */
	const VsoContract *contract;
	const char *role;	   /* the caller */
	const char *principal; /* the caller, unless another was named */
	bool delegated;		   /* another was named, and so has keys of its own */
	const char *key;	   /* or NULL */
	Jsonb *context;
	const char *relation; /* the guarded table's qualified name, or NULL */

	/* NULL until the output has been parsed */
	Jsonb *doc;
	VsoFingerprint fingerprint;

	List *rows; /* the resources' VsoRows, once they have been found */

	/* If the action resumes a request for approval, the id of the action that left it. */
	const pg_uuid_t *resumes;
} VsoAction;

/*
 * Gives a zeroed action its id, time, contract, role, principal and key.  Raises if the key or
 * principal is empty or too long, or if naming the principal needs a privilege that is lacking.
 */
extern void vso_action_start(VsoAction *action, const VsoContract *contract, const char *key,
							 const char *principal);

/* A new version 7 UUID: ordered by time, and with 62 random bits. */
extern void vso_new_id(TimestampTz at, pg_uuid_t *id);

#endif
