/*
 * version.c
 *	  Resource versions: spent at admission, advanced at commit.
 *
 * Usually the row is locked until the transaction ends, and has a new version by then, so no other
 * transaction can meet the spent one.  It need only be noted in memory, for the advance and for
 * this transaction's later requests.  In every other case it is recorded in a table with a unique
 * index.  A request looks in both places, since contracts that share a row may treat it in
 * different ways.
 *
 * In this folder a version is a row's, not a contract's.  version_id.c names one, spent_set.c is
 *the note in memory and version_record.c the table; advance_hook.c has advance.c run at commit.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "execution/advance.h"
#include "execution/spent_set.h"
#include "execution/version.h"
#include "execution/version_record.h"

typedef struct Spending
{
	const VsoRow *row;
	const VsoRowSpec *spec;
	VsoVersionId id;
} Spending;

static bool
has_version(const VsoRow *row)
{
	return vso_row_spec(row->source)->version_column != InvalidAttrNumber;
}

bool
vso_versions_exist(const VsoAction *action)
{
	ListCell *cell;

	foreach (cell, action->rows)
	{
		if (has_version(lfirst(cell)))
			return true;
	}
	return false;
}

const char *
vso_versions_check(const VsoAction *action)
{
	ListCell *cell;

	foreach (cell, action->rows)
	{
		const VsoRow *row = lfirst(cell);
		const VsoRowSpec *spec = vso_row_spec(row->source);
		VsoVersionId id;

		if (!has_version(row))
			continue;
		if (!row->as_expected || row->nulls[spec->version_column - 1])
			return spec->name;
		vso_version_id(row, &id);
		if (vso_spent_set_has(&id) || vso_version_is_recorded(&id))
			return spec->name;
	}
	return NULL;
}

/* If the snapshot has another version, UPDATE ... WHERE version = <expected> would do nothing. */
static void
check_snapshot(const Spending *spending)
{
	Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
	bool matches = false;
	VsoRowHit hit;

	if (vso_version_find(&spending->id, snapshot, AccessShareLock, &hit))
	{
		matches = vso_version_matches(&spending->id, &hit);
		vso_row_release(&hit);
	}
	UnregisterSnapshot(snapshot);

	if (!matches)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to concurrent update"),
			errdetail("The expected version of resource \"%s\" is newer than this transaction's "
					  "snapshot.",
					  spending->spec->name),
			errhint("Retry the transaction with the same key."));
}

/*
 * A transaction that has locked the row may have spent an integer version without a record.  One
 * that holds no lock itself must wait for it, and see whether the version has outlasted it.
 */
static bool
outlasts_lockers(const Spending *spending)
{
	int64 number;
	bool matches;
	bool waited;

	if (spending->spec->lock != VSO_LOCK_NONE || !vso_version_number(&spending->id, &number))
		return true;

	do
	{
		VsoRowHit hit;

		CHECK_FOR_INTERRUPTS();
		matches = waited = false;
		if (vso_version_find(&spending->id, vso_row_push_latest(), AccessShareLock, &hit))
		{
			matches = vso_version_matches(&spending->id, &hit);
			waited = matches && vso_row_await(&hit);
			vso_row_release(&hit);
		}
		PopActiveSnapshot();
	} while (waited);
	return matches;
}

static bool
needs_record(const Spending *spending)
{
	return !spending->spec->advance || spending->spec->lock != VSO_LOCK_UPDATE;
}

/*
 * Whoever locks the row later will find the record.  Waiting before it is made as well keeps the
 * two from waiting for each other.
 */
static bool
record(const Spending *spending, int32 contract)
{
	if (!outlasts_lockers(spending) || !vso_version_record(&spending->id, contract))
		return false;
	if (outlasts_lockers(spending))
		return true;
	vso_version_unrecord(&spending->id);
	return false;
}

/* Has one of the first "count" a record of the same version of the same row? */
static bool
is_recorded_by(const Spending *earlier, int count, const VsoVersionId *id)
{
	for (int i = 0; i < count; i++)
	{
		const VsoVersionId *other = &earlier[i].id;

		if (needs_record(&earlier[i]) && vso_version_same_kind(other, id) &&
			strcmp(vso_version_row_text(other), vso_version_row_text(id)) == 0 &&
			strcmp(vso_version_text(other), vso_version_text(id)) == 0)
			return true;
	}
	return false;
}

static bool
makes_record(const Spending *all, int i)
{
	return needs_record(&all[i]) && !is_recorded_by(all, i, &all[i].id);
}

const char *
vso_versions_spend(const VsoAction *action)
{
	Spending *all;
	int count = 0;
	ListCell *cell;

	if (action->rows == NIL)
		return NULL;

	all = palloc(list_length(action->rows) * sizeof(Spending));
	foreach (cell, action->rows)
	{
		Spending *spending = &all[count];

		spending->row = lfirst(cell);
		if (!has_version(spending->row))
			continue;
		spending->spec = vso_row_spec(spending->row->source);
		vso_version_id(spending->row, &spending->id);
		if (spending->row->unseen)
			check_snapshot(spending);
		count++;
	}

	for (int i = 0; i < count; i++)
	{
		if (!makes_record(all, i) || record(&all[i], action->contract->id))
			continue;
		for (int j = i - 1; j >= 0; j--)
		{
			if (makes_record(all, j))
				vso_version_unrecord(&all[j].id);
		}
		return all[i].spec->name;
	}

	/* A row that two of the resources share is entered twice, and advanced once. */
	for (int i = 0; i < count; i++)
	{
		if (!all[i].spec->advance)
			continue;
		vso_advance_at_commit();
		vso_spent_set_add(&all[i].id, all[i].row, action->contract->id);
	}
	return NULL;
}
