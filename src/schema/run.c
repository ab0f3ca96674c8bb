/*
 * run.c
 *	  One evaluation, from start to verdict, and what bounds its work.
 *
 * Steps burn fuel, and come here for more.  Most documents never use up their first ration.  The
 * others are checked here for interrupts and stack depth.
 *
 * References can apply one subschema to one value a number of times that doubles with each level
 * of the schema or the document.  So once the work is out of proportion to the document, the run
 * gets no more fuel: every step comes here, and each answer that took much work is remembered.  If
 * even that does not end it, the run gives up.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "schema/plan.h"

/* Work is allowed in proportion to the document's bytes, plus this many. */
#define GRACE_BYTES 10000
#define WORK_BEFORE_MEMO 16
#define WORK_WORTH_A_MEMO 100

/* Giving up comes after seconds of work, and later still for a large document. */
#define MIN_WORK_LIMIT 500000000
#define MAX_WORK_PER_BYTE 500

/* The table is then 32 MB. */
#define MAX_MEMOS 900000

typedef struct MemoKey
{
	const VsoStep *step;
	const char *data;
	uint32 len; /* an empty string lies where the next one starts */
} MemoKey;

typedef struct Memo
{
	MemoKey key;
	bool holds;
	char status;
} Memo;

#define SH_PREFIX memo
#define SH_ELEMENT_TYPE Memo
#define SH_KEY_TYPE MemoKey
#define SH_KEY key
#define SH_HASH_KEY(table, key)                                                                    \
	murmurhash32(murmurhash32((uint32) (uintptr_t) (key).step) + (uint32) (uintptr_t) (key).data)
#define SH_EQUAL(table, a, b) ((a).step == (b).step && (a).data == (b).data && (a).len == (b).len)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

void
vso_run_give_up(VsoRun *run, const VsoNode *node, const char *limit)
{
	if (run->limit == NULL)
	{
		run->limit = limit;
		run->limit_node = node;
	}
	run->fuel = 0;
}

static int64
document_bytes(VsoValue document)
{
	return vso_is_container(document) ? vso_value_unpack(document).val.binary.len : document.len;
}

/* Books the fuel that was burnt.  Returns false if the run has been given up. */
bool
vso_run_refuel(VsoRun *run, const VsoNode *node)
{
	CHECK_FOR_INTERRUPTS();
	if (run->spent == 0)
		run->bytes = document_bytes(run->document) + GRACE_BYTES;
	run->spent += (run->memo == NULL ? VSO_FUEL : 0) - run->fuel;
	if (run->memo == NULL && run->spent > WORK_BEFORE_MEMO * run->bytes)
		run->memo = memo_create(CurrentMemoryContext, 256, NULL);
	if (run->spent > MIN_WORK_LIMIT + MAX_WORK_PER_BYTE * run->bytes)
		vso_run_give_up(run, node, "the schema applies too many subschemas to this document");
	if (stack_is_too_deep())
		vso_run_give_up(run, node, "the schema and the document nest too deeply");
	run->fuel = run->memo == NULL && run->limit == NULL ? VSO_FUEL : 0;
	return run->limit == NULL;
}

/* Runs a step that could not pay. */
bool
vso_run_slowly(const VsoStep *step, VsoValue value, VsoRun *run)
{
	MemoKey key = {step, value.data, value.len};
	int64 spent;
	bool holds;
	bool found;
	Memo *memo;

	if (!vso_run_refuel(run, step->node))
		return false;
	if (run->memo != NULL && (memo = memo_lookup(run->memo, key)) != NULL)
		return memo->holds;

	spent = run->spent;
	run->fuel += vso_cost(value);
	holds = step->function(step, value, run);

	if (run->memo != NULL && run->spent - spent > WORK_WORTH_A_MEMO)
	{
		if (run->memo->members == MAX_MEMOS)
			memo_reset(run->memo);
		memo_insert(run->memo, key, &found)->holds = holds;
	}
	return holds;
}

static VsoFinding *
limit_finding(const VsoRun *run)
{
	VsoFinding *finding = palloc(sizeof(VsoFinding));

	*finding = (VsoFinding){.path = "",
							.declared_path = "",
							.keyword = vso_failure_classes[VSO_LIMIT_EXCEEDED].name,
							.schema_path = vso_node_path(run->limit_node),
							.message = run->limit};
	return finding;
}

/* The value must lie within a jsonb.  A limit's finding holds nothing of the document. */
VsoFailure
vso_check_value(const VsoSchema *schema, const VsoNode *node, VsoValue value, List **findings)
{
	VsoRun run;
	VsoFailure failure;

	vso_run_start(&run, schema, value);
	failure = vso_node_holds(node, value, &run) ? VSO_OK : VSO_SCHEMA_VIOLATION;
	if (run.limit != NULL)
		failure = VSO_LIMIT_EXCEEDED;
	if (failure != VSO_OK && findings != NULL)
	{
		List *report = failure == VSO_SCHEMA_VIOLATION ? vso_report(&run, node, value) : NIL;

		*findings = report != NIL ? list_concat(*findings, report)
								  : lappend(*findings, limit_finding(&run));
	}
	if (run.memo != NULL)
		memo_destroy(run.memo);
	return failure;
}

VsoFailure
vso_schema_check(const VsoSchema *schema, const Jsonb *doc, List **findings)
{
	return vso_check_value(schema, linitial(schema->nodes), vso_value(doc), findings);
}

VsoFailure
vso_node_check(const VsoSchema *schema, const VsoNode *node, VsoValue value)
{
	Jsonb *copy;
	VsoFailure failure;

	if (value.kind != VSO_JSON_STRING)
		return vso_check_value(schema, node, value, NULL);

	/* The caller's string may not lie within a jsonb. */
	copy = vso_value_jsonb(value);
	failure = vso_check_value(schema, node, vso_value(copy), NULL);
	pfree(copy);
	return failure;
}
