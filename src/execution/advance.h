/*
 * advance.h
 *	  Adding 1 to spent versions as their transaction commits.
 */
#ifndef VSO_ADVANCE_H
#define VSO_ADVANCE_H

/* Sees to it that vso_advance() is called when this transaction commits or is prepared. */
extern void vso_advance_at_commit(void);

/* Advances what is pending in the spent set.  Needs an active snapshot and no open savepoint. */
extern void vso_advance(void);

#endif
