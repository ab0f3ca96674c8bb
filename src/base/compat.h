/*
 * compat.h
 *	  Shims that let the rest of vso use one spelling on PostgreSQL 15 to 18.
 */
#ifndef VSO_COMPAT_H
#define VSO_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "vso needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"

/* Callers ask the new row whether it is heap-only. */
#define vso_heap_update(rel, old, row) simple_heap_update(rel, old, row, &(TU_UpdateIndexes){0})
#else
#include "access/attmap.h"
#include "catalog/pg_class.h"
#include "utils/acl.h"

#define vso_heap_update simple_heap_update
#define rd_firstRelfilelocatorSubid rd_firstRelfilenodeSubid
#define build_attrmap_by_name(from, to, missing_ok) (build_attrmap_by_name)(from, to)

/* For tables and for schemas only. */
#define object_ownercheck(catalog, table, role) pg_class_ownercheck(table, role)
#define object_aclcheck(catalog, schema, role, mode) pg_namespace_aclcheck(schema, role, mode)
#endif

#if PG_VERSION_NUM >= 160000
#define vso_take_range_table(query, pstate)                                                        \
	((query)->rtable = (pstate)->p_rtable, (query)->rteperminfos = (pstate)->p_rteperminfos)
#else
#define vso_take_range_table(query, pstate) ((query)->rtable = (pstate)->p_rtable)
#endif

#if PG_VERSION_NUM >= 170000
#define VSO_LOCAL_TRANSACTION_ID (MyProc->vxid.lxid)
#else
#define VSO_LOCAL_TRANSACTION_ID (MyProc->lxid)
#endif

/* The arguments of ProcedureCreate() that list transforms. */
#if PG_VERSION_NUM >= 180000
#define VSO_NO_TRANSFORMS (Datum) 0, NIL
#else
#define VSO_NO_TRANSFORMS (Datum) 0
#endif

#endif
