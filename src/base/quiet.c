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

	/* This detail would quote the statement of each process that took part. */
	if (geterrcode() == ERRCODE_T_R_DEADLOCK_DETECTED)
		errdetail_log("The statements are not shown, since they may hold documents.");
}
