/*
 * identity.c
 *	  Running for a while as another role, and under other settings.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/parser.h"

#include "base/identity.h"

void
vso_become(Oid role, VsoIdentity *previous)
{
	GetUserIdAndSecContext(&previous->user, &previous->security_context);
	SetUserIdAndSecContext(role, previous->security_context | SECURITY_LOCAL_USERID_CHANGE);
	previous->guc_level = NewGUCNestLevel();
	vso_set_unless(false, "search_path", "pg_catalog, pg_temp");

	/* PL/pgSQL reads a function's literals under the settings of its first call. */
	vso_set_unless(standard_conforming_strings, "standard_conforming_strings", "on");
}

void
vso_revert(const VsoIdentity *previous)
{
	AtEOXact_GUC(false, previous->guc_level);
	SetUserIdAndSecContext(previous->user, previous->security_context);
}
