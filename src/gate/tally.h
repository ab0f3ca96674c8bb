/*
 * tally.h
 *	  Proof that each admitted row was written, and each written row admitted.
 */
#ifndef VSO_TALLY_H
#define VSO_TALLY_H

#include "utils/uuid.h"

#include "gate/prepared.h"

extern void vso_tally_init(void);

/*
 * A BEFORE trigger has let a row through.  "hash" stands for the guard and the values of its
 * columns.  "revocable" is the audit id of an acceptance that used nothing up, or else NULL.
 */
extern void vso_tally_passed(const VsoPreparedGuard *prepared, uint64 hash,
							 const pg_uuid_t *revocable);

extern void vso_tally_written(const VsoPreparedGuard *prepared, uint64 hash);

#endif
