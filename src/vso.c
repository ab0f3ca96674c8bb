/*
 * vso.c
 *	  Library start-up.
 */
#include "postgres.h"

#include "fmgr.h"

#include "gate/tally.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	vso_tally_init();
}
