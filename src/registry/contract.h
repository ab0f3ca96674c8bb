/*
 * contract.h
 *	  One version of a contract, loaded and ready to judge documents.
 */
#ifndef VSO_CONTRACT_H
#define VSO_CONTRACT_H

#include "datatype/timestamp.h"

#include "provider/restore.h"
#include "registry/anchor.h"
#include "rules/rules.h"
#include "schema/schema.h"

typedef struct VsoContract
{
	int32 id; /* the same for all versions, and never used again */
	const char *name;
	Oid owner;

	int32 max_attempts;
	bool require_key; /* with its default worked out */
	bool external;
	const char *tool; /* or NULL */
	Interval confirmation_ttl;

	int32 version;
	bool retired;			 /* if so, "schema", "exports" and "rules" may be NULL */
	const char *schema_hash; /* in hex */
	const char *dialect;
	VsoSchema *schema;
	VsoExports *exports; /* NULL unless the contract is "exported" */
	VsoRuleSet *rules;
	int32 rule_revision; /* grows with each change to the contract's rules or resources */
} VsoContract;

/*
 * Loads "name" or "name@version" as of the latest commit, on behalf of the current user, and
 * raises if it is unknown or the privilege is lacking.  A "version" above zero overrides the
 * spec's, and if there is no such version the result is a retired one.  The result stays valid
 * until the transaction ends; but missing versions share one, which bears the number last asked
 * for.
 */
extern const VsoContract *vso_contract_get(const char *spec, int32 version, VsoPrivilege privilege);

/* The same by id, for a caller that checks privileges itself.  Raises if it has been dropped. */
extern const VsoContract *vso_contract_open(int32 id, int32 version);

/* Raises 42501 unless the current user has the privilege. */
extern void vso_contract_require(const VsoContract *contract, VsoPrivilege privilege);

#endif
