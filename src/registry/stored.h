/*
 * stored.h
 *	  Reading contracts and their versions from vso's tables.
 *
 * These see the latest committed data and the transaction's own, and allocate in the current
 * context.  Only vso_contract_find() checks a privilege.
 */
#ifndef VSO_STORED_H
#define VSO_STORED_H

#include "registry/contract.h"

typedef struct VsoStoredContract
{
	VsoContract settings; /* less its owner, and all that belongs to a version */
	bool exported;
	bool require_key_is_set;
	int32 active_version; /* 0 if there is none */
	int32 latest_version;
	int32 revision;
} VsoStoredContract;

typedef struct VsoStoredVersion
{
	text *source;
	Jsonb *schema;
	Jsonb *refs; /* an object from URIs to sources */
	bool formats;
	bool retired;
	char *dialect;
	char *schema_hash;
} VsoStoredVersion;

/* Splits "name@version".  The version is 0 for a bare name, and a malformed one raises. */
extern char *vso_spec_split(const char *spec, int32 *version);

/* Each returns false if there is no such thing. */
extern bool vso_contract_read(const char *name, VsoStoredContract *contract);
extern bool vso_stored_version_read(int32 contract, int32 version, VsoStoredVersion *stored);

/* NULL if it has been dropped. */
extern char *vso_contract_name(int32 contract);

/* Like vso_contract_read(), but raises unless it exists and the current user has the privilege. */
extern void vso_contract_find(const char *name, VsoPrivilege privilege,
							  VsoStoredContract *contract);

extern void vso_raise_unknown_version(const char *name, int32 version);

/* A referenced contract's source as a schema that keeps its own dialect. */
extern Jsonb *vso_referenced_schema(const text *source);

/* The result points at "stored". */
extern VsoSources vso_stored_version_sources(const VsoStoredVersion *stored);

/* Fills in all that belongs to a version, but for the rules.  "contract->version" names it. */
extern bool vso_contract_compile(VsoContract *contract, bool exported);

/* Reads and compiles a version that must exist. */
extern VsoSchema *vso_stored_version_compile(int32 contract, int32 version);

#endif
