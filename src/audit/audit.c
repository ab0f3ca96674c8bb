/*
 * audit.c
 *	  Writing the audit trail.
 *
 * A row holds names, classes and declared paths, and never a value from a document.  Every column
 * is bounded, so that the longest row still fits a page and none is toasted: see keep.c.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/timestamp.h"
#include "utils/xid8.h"

#include "base/datum.h"
#include "audit/audit.h"
#include "audit/keep.h"
#include "base/compat.h"

/* Twelve texts and three lists of these sizes come to 7.7 kB at the very most. */
#define MAX_TEXT_BYTES 255
#define MAX_LIST_BYTES 1400

enum
{
	AUDIT_ID,
	AUDIT_AT,
	AUDIT_TRANSACTION,
	AUDIT_CONTRACT,
	AUDIT_VERSION,
	AUDIT_RULE_REVISION,
	AUDIT_ATTEMPT,
	AUDIT_FIRST_GATE,
	AUDIT_GATE = AUDIT_FIRST_GATE + VSO_NUM_GATES,
	AUDIT_FAILURE,
	AUDIT_KEY,
	AUDIT_ROLE,
	AUDIT_PRINCIPAL,
	AUDIT_RELATION,
	AUDIT_GUARD_MODE,
	AUDIT_PROVIDER,
	AUDIT_API,
	AUDIT_MODEL,
	AUDIT_PROFILE_REVISION,
	AUDIT_VALIDATOR_VERSION,
	AUDIT_FINGERPRINT,
	AUDIT_FAILED_RULES,
	AUDIT_WARNING_RULES,
	AUDIT_VIOLATION_PATHS,
	AUDIT_COLUMNS
};

typedef struct AuditRow
{
	Datum values[AUDIT_COLUMNS];
	bool nulls[AUDIT_COLUMNS];
} AuditRow;

static VsoTable audit = {.name = "audit", .index = "audit_pkey", .ncolumns = AUDIT_COLUMNS};
static VsoTable audit_unindexed = {.name = "audit_unindexed", .ncolumns = AUDIT_COLUMNS};

static text *
clip(const char *string)
{
	int length = strnlen(string, MAX_TEXT_BYTES + 1);

	if (length > MAX_TEXT_BYTES)
		length = pg_mbcliplen(string, length, MAX_TEXT_BYTES);
	return cstring_to_text_with_len(string, length);
}

static void
set_text(AuditRow *row, int column, const char *string)
{
	row->nulls[column] = string == NULL;
	if (string != NULL)
		row->values[column] = PointerGetDatum(clip(string));
}

static const char *
rule_of(const VsoFinding *finding)
{
	return finding->rule;
}

/* Outside the schema gate, the empty path says only that no place is known. */
static const char *
path_of(const VsoFinding *finding)
{
	if (finding->schema_path == NULL && finding->path[0] == '\0')
		return NULL;
	return finding->declared_path;
}

/* Sets an array column to the first distinct strings that "pick" takes from the findings. */
static void
set_list(AuditRow *row, int column, List *findings, const char *(*pick)(const VsoFinding *) )
{
	Datum elements[MAX_LIST_BYTES / VARHDRSZ];
	const char *strings[lengthof(elements)];
	int count = 0;
	int bytes = 0;
	ListCell *cell;

	foreach (cell, findings)
	{
		const char *string = pick(lfirst(cell));
		bool wanted = string != NULL;
		text *element;

		for (int i = 0; wanted && i < count; i++)
			wanted = strcmp(string, strings[i]) != 0;
		if (!wanted)
			continue;

		element = clip(string);
		bytes += INTALIGN(VARSIZE(element));
		if (bytes > MAX_LIST_BYTES)
			break;
		strings[count] = string;
		elements[count++] = PointerGetDatum(element);
	}

	row->nulls[column] = count == 0;
	if (count > 0)
		row->values[column] =
			PointerGetDatum(construct_array(elements, count, TEXTOID, -1, false, TYPALIGN_INT));
}

/* A resumed action has only the stored document, so the metrics would lose sight of its model. */
static void
copy_origin(AuditRow *row, const pg_uuid_t *request)
{
	static const int columns[] = {AUDIT_ATTEMPT, AUDIT_PROVIDER, AUDIT_API, AUDIT_MODEL,
								  AUDIT_PROFILE_REVISION};
	Datum id = UUIDPGetDatum(request);
	AuditRow origin;

	if (vso_table_find(&audit, &id, origin.values, origin.nulls) == NULL)
		return;
	for (int i = 0; i < lengthof(columns); i++)
	{
		row->values[columns[i]] = origin.values[columns[i]];
		row->nulls[columns[i]] = origin.nulls[columns[i]];
	}
}

void
vso_audit_write(const VsoAuditEntry *entry)
{
	const VsoAction *action = entry->action;
	const VsoOutput *output = entry->output;
	AuditRow row = {0};

	/* Before a transaction id is asked for, which a standby would refuse less clearly. */
	PreventCommandIfReadOnly("an admission");

	row.values[AUDIT_ID] = UUIDPGetDatum(&action->id);
	row.values[AUDIT_AT] = TimestampTzGetDatum(action->at);
	row.values[AUDIT_TRANSACTION] = FullTransactionIdGetDatum(GetTopFullTransactionId());
	row.values[AUDIT_CONTRACT] = Int32GetDatum(action->contract->id);
	row.values[AUDIT_VERSION] = Int32GetDatum(action->contract->version);
	row.values[AUDIT_RULE_REVISION] = Int32GetDatum(action->contract->rule_revision);
	row.values[AUDIT_ATTEMPT] = Int32GetDatum(entry->attempt);
	for (int gate = 0; gate < VSO_NUM_GATES; gate++)
	{
		row.values[AUDIT_FIRST_GATE + gate] = BoolGetDatum(entry->gates[gate] == VSO_PASS);
		row.nulls[AUDIT_FIRST_GATE + gate] = entry->gates[gate] == VSO_NOT_RUN;
	}
	set_text(&row, AUDIT_GATE, entry->failure ? vso_gate_names[entry->gate] : NULL);
	set_text(&row, AUDIT_FAILURE, entry->failure);
	set_text(&row, AUDIT_KEY, action->key);
	set_text(&row, AUDIT_ROLE, action->role);
	set_text(&row, AUDIT_PRINCIPAL,
			 strcmp(action->principal, action->role) != 0 ? action->principal : NULL);
	set_text(&row, AUDIT_RELATION, action->relation);
	set_text(&row, AUDIT_GUARD_MODE, entry->guard_mode);
	set_text(&row, AUDIT_PROVIDER, output ? output->provider : NULL);
	set_text(&row, AUDIT_API, output ? output->api : NULL);
	set_text(&row, AUDIT_MODEL, output ? output->model : NULL);
	set_text(&row, AUDIT_PROFILE_REVISION, entry->profile_revision);
	set_text(&row, AUDIT_VALIDATOR_VERSION, VSO_VERSION);
	row.values[AUDIT_FINGERPRINT] = vso_bytea(&action->fingerprint, sizeof(VsoFingerprint));
	row.nulls[AUDIT_FINGERPRINT] = action->doc == NULL;
	set_list(&row, AUDIT_FAILED_RULES, entry->errors, rule_of);
	set_list(&row, AUDIT_WARNING_RULES, entry->warnings, rule_of);
	set_list(&row, AUDIT_VIOLATION_PATHS, entry->errors, path_of);
	if (action->resumes != NULL)
		copy_origin(&row, action->resumes);

	if (entry->failure == NULL)
		(void) vso_table_insert(&audit, row.values, row.nulls);
	else
		vso_keep_row(&audit, &audit_unindexed, row.values, row.nulls);
}

void
vso_audit_revoke(const pg_uuid_t *id)
{
	Datum key = UUIDPGetDatum(id);
	AuditRow row;
	HeapTuple tuple = vso_table_find(&audit, &key, row.values, row.nulls);

	if (tuple == NULL)
		return;
	(void) vso_table_delete(&audit, tuple);
	heap_freetuple(tuple);
}
