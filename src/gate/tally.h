/*
 * tally.h
 *	  Proof that each admitted row was written, and each written row admitted.
 */
#ifndef VSO_TALLY_H
#define VSO_TALLY_H

#include "lib/ilist.h"
#include "nodes/pg_list.h"
#include "utils/uuid.h"

/* A running statement in which a guard has fired. */
typedef struct VsoStatement
{
	MemoryContext context;
	List *firings; /* for trigger.c */
	int64 quarantined;
	int64 duplicates; /* those that a quarantining guard passed over */

	dlist_node link;
	MemoryContextCallback on_end;
} VsoStatement;

extern void vso_tally_init(void);

/* The statement that keeps its triggers' state in this memory context. */
extern VsoStatement *vso_statement(MemoryContext context);

/* How many triggers are running. */
extern int vso_trigger_depth(void);

/* "hash" stands for a guard and the values of its columns in one row. */
extern void vso_tally_admitted(Oid table, uint64 hash);
extern void vso_tally_written(Oid table, uint64 hash);

/* The same for warn mode.  "audit_id" is that of an acceptance, or NULL. */
extern void vso_tally_tried(uint64 hash, const pg_uuid_t *audit_id);
extern void vso_tally_trial_written(uint64 hash);

#endif
