/*
 * quiet.c
 *	  Keeps documents out of the server log.
 */
#include "postgres.h"

#include "base/quiet.h"

void
vso_quiet_callback(void *arg)
{
	errhidestmt(true);
	errhidecontext(true);
}
