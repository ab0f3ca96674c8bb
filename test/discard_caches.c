/*
 * discard_caches.c
 *	  Preloaded by scripts/test-under, to make debug_discard_caches affordable.
 *
 * That setting empties the caches whenever a transaction takes a lock that it does not yet hold.
 * One catalog lookup then empties them some fifty times, nearly all while the server rebuilds its
 * own descriptions of the catalog and its index.  No code of vso's runs between those times.
 *
 * So each transaction holds on to the catalogs that such a rebuild reads, and to the indexes of the
 * busiest others.  Opening any other relation still empties the caches.  What is given up is the
 * flush during a lookup by OID in the first six catalogs below.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_amproc.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/resowner.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static const Oid held_relations[] = {
	RelationRelationId,
	AttributeRelationId,
	IndexRelationId,
	AccessMethodRelationId,
	OperatorClassRelationId,
	AccessMethodProcedureRelationId,

	ClassOidIndexId,
	AttributeRelidNumIndexId,
	IndexRelidIndexId,
	OpclassOidIndexId,
	AccessMethodProcedureIndexId,

	AccessMethodOperatorIndexId,
	AccessMethodStrategyIndexId,
	CastSourceTargetIndexId,
	NamespaceNameIndexId,
	NamespaceOidIndexId,
	OperatorNameNspIndexId,
	OperatorOidIndexId,
	ProcedureNameArgsNspIndexId,
	ProcedureOidIndexId,
	TypeOidIndexId,
};

static bool are_held;

static void
caches_emptied(Datum arg, Oid relid)
{
	ResourceOwner owner = CurrentResourceOwner;

	if (are_held || OidIsValid(relid) || !IsTransactionState() || !OidIsValid(MyDatabaseId))
		return;

	are_held = true;
	CurrentResourceOwner = TopTransactionResourceOwner;
	for (int i = 0; i < lengthof(held_relations); i++)
		LockRelationOid(held_relations[i], AccessShareLock);
	CurrentResourceOwner = owner;
}

static void
transaction_event(XactEvent event, void *arg)
{
	are_held = false;
}

void
_PG_init(void)
{
	CacheRegisterRelcacheCallback(caches_emptied, (Datum) 0);
	RegisterXactCallback(transaction_event, NULL);
}
