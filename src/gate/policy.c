/*
 * policy.c
 *	  Row security for a row that will not reach PostgreSQL's own check.
 *
 * BEFORE triggers run ahead of that check, and cannot see the statement that fired them.  So an
 * INSERT is planned, and started but never run, to borrow its checks.  The statement may have named
 * the partition or any ancestor: each that the user could have named is checked.
 */
#include "postgres.h"

#include "access/tupconvert.h"
#include "catalog/partition.h"
#include "catalog/pg_namespace.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "gate/policy.h"

static const char source_text[] = "INSERT";

static bool
may_insert(Oid relid)
{
	return object_aclcheck(NamespaceRelationId, get_rel_namespace(relid), GetUserId(), ACL_USAGE) ==
			   ACLCHECK_OK &&
		   (pg_class_aclcheck(relid, GetUserId(), ACL_INSERT) == ACLCHECK_OK ||
			pg_attribute_aclcheck_all(relid, GetUserId(), ACL_INSERT, ACLMASK_ANY) == ACLCHECK_OK);
}

/* INSERT INTO <table> DEFAULT VALUES, less whatever the table's rules add to it. */
static List *
append_plan(List *plans, Oid relid)
{
	InsertStmt *insert = makeNode(InsertStmt);
	RawStmt *raw = makeNode(RawStmt);
	ListCell *cell;

	insert->relation =
		makeRangeVar(get_namespace_name(get_rel_namespace(relid)), get_rel_name(relid), -1);
	raw->stmt = (Node *) insert;
	foreach (cell, pg_analyze_and_rewrite_fixedparams(raw, source_text, NULL, 0, NULL))
	{
		Query *query = lfirst(cell);

		if (query->querySource == QSRC_ORIGINAL)
			plans = lappend(plans, pg_plan_query(query, source_text, 0, NULL));
	}
	return plans;
}

List *
vso_policies_plan(Relation rel)
{
	Oid relid = RelationGetRelid(rel);
	List *tables =
		lcons_oid(relid, rel->rd_rel->relispartition ? get_partition_ancestors(relid) : NIL);
	List *plans = NIL;
	ListCell *cell;

	foreach (cell, tables)
	{
		if (check_enable_rls(lfirst_oid(cell), InvalidOid, true) == RLS_ENABLED &&
			may_insert(lfirst_oid(cell)))
			plans = append_plan(plans, lfirst_oid(cell));
	}
	return plans;
}

static void
check_policies(PlannedStmt *plan, TupleTableSlot *row)
{
	QueryDesc *query = CreateQueryDesc(plan, source_text, GetActiveSnapshot(), InvalidSnapshot,
									   None_Receiver, NULL, NULL, 0);
	ResultRelInfo *target;
	TupleTableSlot *copy;
	TupleDesc desc;

	standard_ExecutorStart(query, EXEC_FLAG_SKIP_TRIGGERS);
	target = castNode(ModifyTableState, query->planstate)->resultRelInfo;
	desc = RelationGetDescr(target->ri_RelationDesc);
	copy = execute_attr_map_slot(build_attrmap_by_name(row->tts_tupleDescriptor, desc, false), row,
								 ExecInitExtraTupleSlot(query->estate, desc, &TTSOpsVirtual));
	if (desc->constr != NULL && desc->constr->has_generated_stored)
		ExecComputeStoredGenerated(target, query->estate, copy, CMD_INSERT);

	ExecWithCheckOptions(WCO_RLS_INSERT_CHECK, target, copy, query->estate);

	standard_ExecutorFinish(query);
	standard_ExecutorEnd(query);
	FreeQueryDesc(query);
}

void
vso_policies_check(List *plans, TupleTableSlot *row)
{
	ListCell *cell;

	foreach (cell, plans)
		check_policies(lfirst(cell), row);
}
