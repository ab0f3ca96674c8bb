/*
 * statement.h
 *	  The running statements in which a guard has fired.
 */
#ifndef VSO_STATEMENT_H
#define VSO_STATEMENT_H

#include "lib/ilist.h"
#include "nodes/pg_list.h"

typedef struct VsoStatement
{
	MemoryContext context;
	List *guards; /* for trigger.c */
	int64 quarantined;
	int64 duplicates; /* those that a quarantining guard passed over */

	/* Private */
	bool running;
	SubTransactionId subxact;
	dlist_node link;
	MemoryContextCallback on_end;
} VsoStatement;

extern void vso_statement_init(void);

/* The statement that keeps its triggers' state in this memory context, and ends with it. */
extern VsoStatement *vso_statement(MemoryContext context);

/* Ends it sooner, if there is one. */
extern void vso_statement_end(MemoryContext context);

/* Could a row that a guard has let through still be waiting for its AFTER trigger? */
extern bool vso_statement_is_running(void);

/* How many triggers are running. */
extern int vso_trigger_depth(void);

#endif
