/*
 * key.h
 *	  Idempotency keys.
 */
#ifndef VSO_KEY_H
#define VSO_KEY_H

#include "execution/action.h"

/*
 * Waits for any transaction that is claiming the action's key.  Returns VSO_OK if the key is free,
 * else VSO_DUPLICATE (with the stored result, or NULL), VSO_IN_PROGRESS, VSO_KEY_CONFLICT or
 * VSO_CONFIRMATION_DENIED.  Writes nothing.
 */
extern VsoFailure vso_key_check(const VsoAction *action, Jsonb **result);

/* Claims the key.  If another transaction got there first, answers as vso_key_check() would. */
extern VsoFailure vso_key_claim(const VsoAction *action, Jsonb **result);

/* Takes back a claim that this same action has just made. */
extern void vso_key_unclaim(const VsoAction *action);

#endif
