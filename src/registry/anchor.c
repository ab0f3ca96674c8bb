/*
 * anchor.c
 *	  Who owns a contract, and who may use it.
 *
 * Each contract has an empty table, its anchor, named vso_contracts.contract_<id>.  The anchor's
 * owner owns the contract, and a privilege is REFERENCES on the anchor's column of that name.  So
 * membership, DROP ROLE, REASSIGN OWNED and pg_dump work as they do for any table, and no row
 * that pg_write_all_data could change names a role.
 *
 * Only grants on the columns count.  Default privileges, GRANT ON ALL TABLES and the predefined
 * roles all act on whole tables, and so cannot open a contract by accident.
 *
 * A change to a contract is announced as a relcache invalidation of its anchor, which PostgreSQL
 * delivers on commit, replays on standbys, and repeats locally on rollback.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/argument.h"
#include "base/compat.h"
#include "base/store.h"
#include "registry/anchor.h"

#define ALL_PRIVILEGES ((1 << (VSO_MAY_ANY + 1)) - 1)

static const char *const privilege_names[] = {"validate", "admit", "delegate", "confirm",
											  "audit",	  "own",   "any"};

PG_FUNCTION_INFO_V1(vso_sql_anchor);
PG_FUNCTION_INFO_V1(vso_sql_owner);
PG_FUNCTION_INFO_V1(vso_sql_may);
PG_FUNCTION_INFO_V1(vso_sql_role_may);
PG_FUNCTION_INFO_V1(vso_sql_require);
PG_FUNCTION_INFO_V1(vso_sql_invalidate);
PG_FUNCTION_INFO_V1(vso_sql_raise_unknown_contract);

Oid
vso_anchor_relid(int32 contract)
{
	char name[NAMEDATALEN];

	snprintf(name, sizeof(name), "contract_%d", contract);
	return get_relname_relid(name, get_namespace_oid(VSO_CONTRACTS_SCHEMA, false));
}

Oid
vso_anchor_owner(Oid anchor)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(anchor));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

VsoPrivileges
vso_anchor_privileges(Oid anchor, Oid role)
{
	Oid owner = vso_anchor_owner(anchor);
	VsoPrivileges held = 0;

	if (!OidIsValid(owner))
		return superuser_arg(role) ? ALL_PRIVILEGES : 0;
	if (has_privs_of_role(role, owner))
		return ALL_PRIVILEGES;

	for (int privilege = 0; privilege < VSO_MAY_OWN; privilege++)
	{
		AttrNumber column = get_attnum(anchor, privilege_names[privilege]);
		bool dropped = false;

		if (pg_attribute_aclcheck_ext(anchor, column, role, ACL_REFERENCES, &dropped) ==
			ACLCHECK_OK)
			held |= (1 << privilege) | (1 << VSO_MAY_ANY);
	}
	if (vso_privileges_include(held, VSO_MAY_ADMIT))
		held |= 1 << VSO_MAY_VALIDATE;
	return held;
}

void
vso_raise_unknown_contract(const char *name)
{
	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("contract must not be null"),
				errhint("Give a name from vso.contracts."));

	/* With two arguments swapped, this may be a document, which must stay out of the log. */
	if (name[strcspn(name, "{[\" \t\r\n")] != '\0' || strlen(name) > VSO_MAX_NAME_BYTES)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("contract does not exist"),
				errhint("Check the order of the arguments, and give a name from vso.contracts."));

	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("contract \"%s\" does not exist", name),
			strchr(name, '@') != NULL
				? errhint("Give the contract's name here without \"@\" and a version.")
				: errhint("Create it with vso.register(), or give a name from vso.contracts."));
}

void
vso_raise_denied(const char *name, Oid role, VsoPrivilege privilege)
{
	const char *needed = privilege_names[privilege == VSO_MAY_ANY ? VSO_MAY_VALIDATE : privilege];

	if (privilege == VSO_MAY_OWN)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of contract \"%s\"", name),
				errhint("Run this as the role that registered it, or as a member of that role."));
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for contract \"%s\"", name),
			errhint("Its owner can allow this with vso.grant(%s, %s, '%s').",
					quote_literal_cstr(name), quote_literal_cstr(GetUserNameFromId(role, false)),
					needed));
}

Oid
vso_anchor_find(int32 contract, const char *name)
{
	Oid anchor;

	/* The contract's row may come from a commit of which the catalog caches have not yet heard. */
	AcceptInvalidationMessages();
	InvalidateCatalogSnapshot();

	anchor = vso_anchor_relid(contract);
	if (!OidIsValid(anchor))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("contract \"%s\" has lost its owner and grants", name),
			errdetail("Its table in schema vso_contracts was dropped, as DROP OWNED does."),
			errhint(
				"A superuser can free the name with vso.drop_contract(); then register it again."));
	return anchor;
}

void
vso_anchor_require(int32 contract, const char *name, Oid role, VsoPrivilege privilege)
{
	VsoPrivileges held = vso_anchor_privileges(vso_anchor_find(contract, name), role);

	if (!vso_privileges_include(held, privilege))
		vso_raise_denied(name, role, privilege);
}

static VsoPrivilege
privilege_by_name(const text *name)
{
	for (int privilege = 0; privilege <= VSO_MAY_ANY; privilege++)
	{
		if (strlen(privilege_names[privilege]) == VARSIZE_ANY_EXHDR(name) &&
			memcmp(privilege_names[privilege], VARDATA_ANY(name), VARSIZE_ANY_EXHDR(name)) == 0)
			return (VsoPrivilege) privilege;
	}
	elog(ERROR, "unknown privilege \"%s\"", text_to_cstring(name));
}

static bool
role_may(Oid role, int32 contract, const text *privilege)
{
	return vso_privileges_include(vso_anchor_privileges(vso_anchor_relid(contract), role),
								  privilege_by_name(privilege));
}

Datum
vso_sql_anchor(PG_FUNCTION_ARGS)
{
	Oid anchor = vso_anchor_relid(PG_GETARG_INT32(0));

	fcinfo->isnull = !OidIsValid(anchor);
	PG_RETURN_OID(anchor);
}

Datum
vso_sql_owner(PG_FUNCTION_ARGS)
{
	Oid owner = vso_anchor_owner(vso_anchor_relid(PG_GETARG_INT32(0)));

	fcinfo->isnull = !OidIsValid(owner);
	PG_RETURN_OID(owner);
}

Datum
vso_sql_may(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(role_may(GetUserId(), PG_GETARG_INT32(0), PG_GETARG_TEXT_PP(1)));
}

Datum
vso_sql_role_may(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(role_may(PG_GETARG_OID(0), PG_GETARG_INT32(1), PG_GETARG_TEXT_PP(2)));
}

Datum
vso_sql_require(PG_FUNCTION_ARGS)
{
	vso_anchor_require(PG_GETARG_INT32(1), text_to_cstring(PG_GETARG_TEXT_PP(2)), PG_GETARG_OID(0),
					   privilege_by_name(PG_GETARG_TEXT_PP(3)));
	PG_RETURN_VOID();
}

Datum
vso_sql_invalidate(PG_FUNCTION_ARGS)
{
	Oid anchor = vso_anchor_relid(PG_GETARG_INT32(0));

	/* Dropping the anchor has already told everyone. */
	if (OidIsValid(anchor))
		CacheInvalidateRelcacheByRelid(anchor);
	PG_RETURN_VOID();
}

Datum
vso_sql_raise_unknown_contract(PG_FUNCTION_ARGS)
{
	vso_raise_unknown_contract(vso_text_argument(fcinfo, 0));
	PG_RETURN_VOID();
}
