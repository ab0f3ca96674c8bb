/*
 * anchor.h
 *	  Who owns a contract, and who may use it.
 */
#ifndef VSO_ANCHOR_H
#define VSO_ANCHOR_H

/* A contract's name; vso.register() holds to the same number. */
#define VSO_MAX_NAME_BYTES 128

typedef enum VsoPrivilege
{
	VSO_MAY_VALIDATE,
	VSO_MAY_ADMIT,
	VSO_MAY_DELEGATE,
	VSO_MAY_CONFIRM,
	VSO_MAY_AUDIT,
	VSO_MAY_OWN,
	VSO_MAY_ANY /* at least one of the others */
} VsoPrivilege;

/* A set of privileges. */
typedef uint8 VsoPrivileges;

static inline bool
vso_privileges_include(VsoPrivileges held, VsoPrivilege privilege)
{
	return (held & (1 << privilege)) != 0;
}

/* Each gives InvalidOid if the anchor has been dropped. */
extern Oid vso_anchor_relid(int32 contract);
extern Oid vso_anchor_owner(Oid anchor);

/* Without an anchor, a superuser has every privilege and others have none. */
extern VsoPrivileges vso_anchor_privileges(Oid anchor, Oid role);

/* These raise if the anchor has been dropped; the second also if the privilege is lacking. */
extern Oid vso_anchor_find(int32 contract, const char *name);
extern void vso_anchor_require(int32 contract, const char *name, Oid role, VsoPrivilege privilege);

/* These raise, and do not return.  "name" may be NULL in the first. */
extern void vso_raise_unknown_contract(const char *name);
extern void vso_raise_denied(const char *name, Oid role, VsoPrivilege privilege);

#endif
