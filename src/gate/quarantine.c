/*
 * quarantine.c
 *	  Setting a rejected row aside.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/timestamp.h"

#include "base/datum.h"
#include "base/table.h"
#include "gate/policy.h"
#include "gate/quarantine.h"
#include "gate/row_text.h"
#include "gate/verdict.h"

enum
{
	COLUMN_ID,
	COLUMN_AT,
	COLUMN_RELATION,
	COLUMN_RELATION_OID,
	COLUMN_CONTRACT,
	COLUMN_VERSION,
	COLUMN_ATTEMPT,
	COLUMN_DELEGATED,
	COLUMN_ROLE,
	COLUMN_PRINCIPAL,
	COLUMN_KEY,
	COLUMN_GATE,
	COLUMN_FAILURE,
	COLUMN_NEXT,
	COLUMN_FEEDBACK,
	COLUMN_ERRORS,
	COLUMN_CONFIRMATION,
	COLUMN_COLUMN_NAME,
	COLUMN_COLUMN_NAMES,
	COLUMN_ROW_DATA,
	COLUMN_STATE,
	COLUMN_CLOSED_AT,
	NUM_COLUMNS
};

static VsoTable quarantine_table = {.name = "quarantine", .ncolumns = NUM_COLUMNS};

struct VsoQuarantine
{
	const VsoGuard *guard;
	Oid table;
	Datum column_names;
	FmgrInfo *printers;
	List *policies;
};

/* A text[] with an element for each column number. */
static Datum
column_names(Oid table)
{
	Relation rel = table_open(table, AccessShareLock);
	int natts = RelationGetDescr(rel)->natts;
	List *names = NIL;

	for (int i = 0; i < natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(rel), i);

		names = lappend(names, pstrdup(attr->attisdropped ? "" : NameStr(attr->attname)));
	}
	table_close(rel, NoLock);
	return vso_text_array(names);
}

VsoQuarantine *
vso_quarantine_prepare(const VsoGuard *guard, Relation rel, Oid table, MemoryContext context)
{
	MemoryContext previous = MemoryContextSwitchTo(context);
	VsoQuarantine *quarantine = palloc(sizeof(VsoQuarantine));

	quarantine->guard = guard;
	quarantine->table = table;
	quarantine->column_names = column_names(table);
	quarantine->printers = vso_row_text_prepare(RelationGetDescr(rel));
	quarantine->policies = vso_policies_plan(rel);
	MemoryContextSwitchTo(previous);
	return quarantine;
}

void
vso_quarantine_row(VsoQuarantine *quarantine, TupleTableSlot *row, const VsoRequest *request,
				   const VsoVerdict *verdict)
{
	const VsoAction *action = &request->action;
	text *feedback = vso_feedback(verdict);
	Datum values[NUM_COLUMNS] = {
		[COLUMN_ID] = UUIDPGetDatum(&action->id),
		[COLUMN_AT] = TimestampTzGetDatum(action->at),
		[COLUMN_RELATION] = ObjectIdGetDatum(quarantine->table),
		[COLUMN_RELATION_OID] = ObjectIdGetDatum(quarantine->table),
		[COLUMN_CONTRACT] = Int32GetDatum(action->contract->id),
		[COLUMN_VERSION] = Int32GetDatum(action->contract->version),
		[COLUMN_ATTEMPT] = Int32GetDatum(request->attempt),
		[COLUMN_DELEGATED] = BoolGetDatum(action->delegated),
		[COLUMN_FEEDBACK] = PointerGetDatum(feedback),
		[COLUMN_ERRORS] = PointerGetDatum(vso_findings_jsonb(verdict->errors)),
		[COLUMN_CONFIRMATION] = UUIDPGetDatum(&verdict->confirmation.id),
		[COLUMN_COLUMN_NAMES] = quarantine->column_names,
		[COLUMN_ROW_DATA] = PointerGetDatum(vso_row_text_print(row, quarantine->printers)),
	};
	bool nulls[NUM_COLUMNS] = {[COLUMN_FEEDBACK] = feedback == NULL,
							   [COLUMN_CONFIRMATION] = !verdict->confirmation.exists,
							   [COLUMN_CLOSED_AT] = true};

	vso_policies_check(quarantine->policies, row);

	vso_set_text(values, nulls, COLUMN_ROLE, action->role);
	vso_set_text(values, nulls, COLUMN_PRINCIPAL, action->principal);
	vso_set_text(values, nulls, COLUMN_KEY, action->key);
	vso_set_text(values, nulls, COLUMN_GATE, vso_gate_names[verdict->gate]);
	vso_set_text(values, nulls, COLUMN_FAILURE, verdict->class_name);
	vso_set_text(values, nulls, COLUMN_NEXT, vso_next_names[verdict->next]);
	vso_set_text(values, nulls, COLUMN_COLUMN_NAME,
				 quarantine->guard->column[VSO_USE_OUTPUT]->name);
	vso_set_text(values, nulls, COLUMN_STATE, "open");
	(void) vso_table_insert(&quarantine_table, values, nulls);
}
