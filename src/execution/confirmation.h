/*
 * confirmation.h
 *	  A person's approval of one action.
 */
#ifndef VSO_CONFIRMATION_H
#define VSO_CONFIRMATION_H

#include "execution/action.h"

typedef struct VsoConfirmation
{
	bool exists; /* is there a request, and so an id? */
	pg_uuid_t id;
	Jsonb *result; /* of a VSO_DUPLICATE */
} VsoConfirmation;

/*
 * For an action on which confirm rules fired ("fired" holds their VsoFindings).  Returns VSO_OK,
 * with the approval locked, VSO_CONFIRMATION_DENIED or VSO_CONFIRMATION_REQUIRED.  In the last
 * case, and with "may_request", leaves a pending request unless there is one.  If another
 * transaction has meanwhile used the approval and so taken the key, answers as vso_key_check().
 */
extern VsoFailure vso_confirmation_check(const VsoAction *action, List *fired, bool may_request,
										 VsoConfirmation *confirmation);

/* Uses up the approval that vso_confirmation_check() returned. */
extern void vso_confirmation_use(const VsoAction *action, const VsoConfirmation *confirmation);

/*
 * For vso.resume: starts the action that a request was made for, with its document and context,
 * after checking that the current user may resume it.
 */
extern void vso_confirmation_recall(const pg_uuid_t *id, VsoAction *action);

#endif
