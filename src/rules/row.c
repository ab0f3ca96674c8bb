/*
 * row.c
 *	  Finding and locking the row behind a resource.
 *
 * The row is read and locked straight through the index and the table.  Privileges are looked up
 * for each row, which costs less than knowing when they have changed.  Under row security the
 * owner also selects the row in SQL: before it is locked, so that nobody waits for or holds a row
 * that is hidden, and again with the locking clause, to which policies on UPDATE apply.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "base/datum.h"
#include "base/relation.h"
#include "rules/row.h"
#include "rules/row_query.h"

/* One of the spec's key columns. */
typedef struct KeyColumn
{
	Oid type;
	Oid collation;
	TypeCacheEntry *base_type;
} KeyColumn;

struct VsoRowSource
{
	VsoRowSpec spec;
	KeyColumn *keys;
	Oid version_type;
	Bitmapset *selected; /* every column that the owner must be able to read */
	VsoRowQueries *queries;

	/* Rows are locked in the order of their table, then of these of the spec's keys. */
	Oid family;
	int norder;
	int order[INDEX_MAX_KEYS];
};

static Form_pg_attribute
column_of(Relation rel, AttrNumber column)
{
	return TupleDescAttr(RelationGetDescr(rel), column - 1);
}

/* The position of a column among the spec's keys, or -1. */
static int
spec_position(const VsoRowSpec *spec, AttrNumber column)
{
	for (int i = 0; i < spec->nkeys; i++)
	{
		if (spec->key_columns[i] == column)
			return i;
	}
	return -1;
}

static Relation
open_relation(const VsoRowSpec *spec, LOCKMODE mode)
{
	Relation rel = vso_relation_try(spec->relid, mode);

	if (rel == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the table of resource \"%s\" has been dropped", spec->name),
				errhint("Define the resource again with vso.add_resource."));
	return rel;
}

static void
check_kind(const VsoRowSpec *spec, Relation rel)
{
	if ((rel->rd_rel->relkind != RELKIND_RELATION &&
		 rel->rd_rel->relkind != RELKIND_PARTITIONED_TABLE) ||
		rel->rd_rel->relpersistence == RELPERSISTENCE_TEMP || IsSystemRelation(rel))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("resource \"%s\" cannot be a row of \"%s\"", spec->name,
					   RelationGetRelationName(rel)),
				errdetail("A resource needs a plain or partitioned table that is neither temporary "
						  "nor a system catalog."),
				errhint("Name such a table, or read this relation in a rule's subquery."));
}

static const VsoUniqueKey *
choose_key(const VsoRowSpec *spec, Relation rel)
{
	VsoRowTable *table = vso_row_table(rel);
	ListCell *cell;

	if (table->has_heirs)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("table \"%s\" of resource \"%s\" has inheritance children",
					   RelationGetRelationName(rel), spec->name),
				errdetail("A unique index does not reach the rows of child tables."),
				errhint("Name one of the children, or use a partitioned table."));

	foreach (cell, table->keys)
	{
		const VsoUniqueKey *key = lfirst(cell);
		bool covered = true;

		for (int i = 0; covered && i < key->ncolumns; i++)
			covered = spec_position(spec, key->columns[i].sk_attno) >= 0;
		if (covered)
			return key;
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
			errmsg("table \"%s\" has no unique index within the key of resource \"%s\"",
				   RelationGetRelationName(rel), spec->name),
			errdetail("An index does not count if it is partial, deferrable, invalid or on an "
					  "expression, or compares values otherwise than their column does."),
			errhint("Give the key every column of a unique index, or create one."));
}

static void
refuse_owner(const VsoRowSpec *spec, Relation rel, const char *privilege, AttrNumber column)
{
	const char *owner = GetUserNameFromId(spec->sandbox->owner, false);

	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for table %s", RelationGetRelationName(rel)),
			column == InvalidAttrNumber
				? errdetail("Role \"%s\", the contract's owner, needs %s to lock resource \"%s\".",
							owner, privilege, spec->name)
				: errdetail("Role \"%s\", the contract's owner, needs %s on column \"%s\" for "
							"resource \"%s\".",
							owner, privilege, NameStr(column_of(rel, column)->attname), spec->name),
			errhint("Grant that privilege, or define the resource so that it does without."));
}

/* Asks what SELECT would ask and, with "locking", what FOR SHARE and the advance's UPDATE would. */
static void
check_privileges(const VsoRowSource *source, Relation rel, bool locking)
{
	const VsoRowSpec *spec = &source->spec;
	AclMode held =
		pg_class_aclmask(spec->relid, spec->sandbox->owner, ACL_SELECT | ACL_UPDATE, ACLMASK_ALL);
	int column = -1;

	while (!(held & ACL_SELECT) && (column = bms_next_member(source->selected, column)) >= 0)
	{
		if (pg_attribute_aclcheck(spec->relid, column, spec->sandbox->owner, ACL_SELECT) !=
			ACLCHECK_OK)
			refuse_owner(spec, rel, "SELECT", column);
	}

	if (!locking || (held & ACL_UPDATE))
		return;
	if (spec->advance && pg_attribute_aclcheck(spec->relid, spec->version_column,
											   spec->sandbox->owner, ACL_UPDATE) != ACLCHECK_OK)
		refuse_owner(spec, rel, "UPDATE", spec->version_column);
	if (spec->lock != VSO_LOCK_NONE &&
		pg_attribute_aclcheck_all(spec->relid, spec->sandbox->owner, ACL_UPDATE, ACLMASK_ANY) !=
			ACLCHECK_OK)
		refuse_owner(spec, rel, "UPDATE", InvalidAttrNumber);
}

/* Values made for another type must never reach the table. */
static void
check_type(const VsoRowSpec *spec, Relation rel, AttrNumber column, Oid type)
{
	if (column_of(rel, column)->atttypid != type)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("a key or version column of resource \"%s\" has been dropped or retyped",
					   spec->name),
				errhint("Define the resource again with vso.add_resource, in a new transaction."));
}

Relation
vso_row_open(const VsoRowSource *source, LOCKMODE mode, const VsoUniqueKey **key)
{
	const VsoRowSpec *spec = &source->spec;
	Relation rel = open_relation(spec, mode);

	for (int i = 0; i < spec->nkeys; i++)
		check_type(spec, rel, spec->key_columns[i], source->keys[i].type);
	if (spec->version_column != InvalidAttrNumber)
		check_type(spec, rel, spec->version_column, source->version_type);
	check_privileges(source, rel, mode != AccessShareLock);
	*key = choose_key(spec, rel);
	return rel;
}

static void
describe_keys(VsoRowSource *source, Relation rel)
{
	const VsoRowSpec *spec = &source->spec;

	source->keys = palloc(spec->nkeys * sizeof(KeyColumn));
	for (int i = 0; i < spec->nkeys; i++)
	{
		Form_pg_attribute column = column_of(rel, spec->key_columns[i]);
		TypeCacheEntry *type =
			lookup_type_cache(getBaseType(column->atttypid), TYPECACHE_CMP_PROC_FINFO);

		if (!OidIsValid(type->cmp_proc))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
					errmsg("column \"%s\" cannot be in the key of resource \"%s\"",
						   NameStr(column->attname), spec->name),
					errdetail("Type %s has no ordering.", format_type_be(column->atttypid)),
					errhint("Test the column in a rule instead."));
		source->keys[i] = (KeyColumn){column->atttypid, column->attcollation, type};
		source->selected = bms_add_member(source->selected, spec->key_columns[i]);
	}
}

static void
describe_version(VsoRowSource *source, Relation rel)
{
	VsoRowSpec *spec = &source->spec;
	Form_pg_attribute column = column_of(rel, spec->version_column);
	Oid type = getBaseType(column->atttypid);

	source->version_type = column->atttypid;
	source->selected = bms_add_member(source->selected, spec->version_column);
	if (!vso_is_integer_type(type))
		spec->advance = false;
	if (!spec->advance)
		return;

	if (column->attgenerated || column->attidentity == ATTRIBUTE_IDENTITY_ALWAYS)
		ereport(ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
				errmsg("version column \"%s\" of resource \"%s\" is generated, and cannot be "
					   "advanced",
					   NameStr(column->attname), spec->name),
				errhint("Pass advance => false."));
	if (spec->lock == VSO_LOCK_SHARE)
		spec->lock = VSO_LOCK_UPDATE;
}

void
vso_row_require_stored(Oid relid, AttrNumber column)
{
	char generated = get_attgenerated(relid, column);

	if (generated && generated != ATTRIBUTE_GENERATED_STORED)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("column \"%s\" of relation \"%s\" is virtual, and a resource cannot read it",
					   get_attname(relid, column, false), get_rel_name(relid)),
				errhint("Write out its expression, or make it a stored column."));
}

VsoRowSource *
vso_row_source_create(const VsoRowSpec *spec)
{
	VsoRowSource *source = palloc0(sizeof(VsoRowSource));
	Relation rel = open_relation(spec, AccessShareLock);
	const VsoUniqueKey *key;

	check_kind(spec, rel);
	source->spec = *spec;
	source->spec.name = pstrdup(spec->name);
	source->spec.key_columns = palloc(spec->nkeys * sizeof(AttrNumber));
	memcpy(source->spec.key_columns, spec->key_columns, spec->nkeys * sizeof(AttrNumber));
	source->spec.read_columns = NULL;
	source->selected = bms_copy(spec->read_columns);
	source->queries = vso_row_queries_create();

	describe_keys(source, rel);
	if (spec->version_column != InvalidAttrNumber)
		describe_version(source, rel);
	else
		source->spec.advance = false;
	for (int column = -1; (column = bms_next_member(source->selected, column)) >= 0;)
		vso_row_require_stored(spec->relid, column);
	check_privileges(source, rel, true);

	key = choose_key(spec, rel);
	source->family = vso_row_table(rel)->family;
	source->norder = key->ncolumns;
	for (int i = 0; i < key->ncolumns; i++)
		source->order[i] = spec_position(spec, key->columns[i].sk_attno);
	table_close(rel, NoLock);
	return source;
}

const VsoRowSpec *
vso_row_spec(const VsoRowSource *source)
{
	return &source->spec;
}

static int
compare_values(const KeyColumn *column, Datum a, Datum b)
{
	return DatumGetInt32(
		FunctionCall2Coll(&column->base_type->cmp_proc_finfo, column->collation, a, b));
}

int
vso_row_compare(const VsoRowSource *a, const Datum *a_key, const VsoRowSource *b,
				const Datum *b_key)
{
	if (a->family != b->family)
		return a->family < b->family ? -1 : 1;

	for (int i = 0; i < Min(a->norder, b->norder); i++)
	{
		const KeyColumn *a_column = &a->keys[a->order[i]];
		const KeyColumn *b_column = &b->keys[b->order[i]];
		int order;

		/* Keys of different indexes need only some order that every session agrees on. */
		if (a_column->type != b_column->type)
			return a_column->type < b_column->type ? -1 : 1;
		if (a_column->collation != b_column->collation)
			return a_column->collation < b_column->collation ? -1 : 1;
		if ((order = compare_values(a_column, a_key[a->order[i]], b_key[b->order[i]])) != 0)
			return order;
	}
	return a->norder - b->norder;
}

bool
vso_row_is_secured(const VsoRowSource *source, Relation rel)
{
	return rel->rd_rel->relrowsecurity &&
		   check_enable_rls(source->spec.relid, source->spec.sandbox->owner, true) == RLS_ENABLED;
}

static bool
policies_allow(VsoRowSource *source, Relation rel, const VsoUniqueKey *key, Datum *values,
			   VsoRowLock lock)
{
	static const char *const clauses[] = {[VSO_LOCK_NONE] = "",
										  [VSO_LOCK_SHARE] = "FOR SHARE",
										  [VSO_LOCK_UPDATE] = "FOR NO KEY UPDATE"};
	bool was_read_only = XactReadOnly;
	VsoIdentity caller;
	bool allowed;

	vso_sandbox_enter(source->spec.sandbox, &caller);
	PG_TRY();
	{
		/* A locking clause counts as a write. */
		XactReadOnly = was_read_only || lock == VSO_LOCK_NONE;
		allowed = vso_row_query_exists(source->queries, rel, key, values, clauses[lock]);
	}
	PG_FINALLY();
	{
		XactReadOnly = was_read_only;
	}
	PG_END_TRY();
	vso_revert(&caller);
	return allowed;
}

void
vso_row_increment(const VsoRowSource *source, Relation rel, const VsoUniqueKey *key, Datum *values)
{
	vso_row_query_increment(source->queries, rel, key, values, source->spec.version_column);
}

/* Tests the index's columns too: the index may take more values for equal than the column does. */
static bool
has_key(const VsoRowSource *source, const VsoRowHit *hit, const Datum *key)
{
	for (int i = 0; i < source->spec.nkeys; i++)
	{
		bool isnull;
		Datum value =
			slot_getattr(hit->slot, vso_row_mapped(hit->map, source->spec.key_columns[i]), &isnull);

		if (isnull || compare_values(&source->keys[i], value, key[i]) != 0)
			return false;
	}
	return true;
}

static VsoRow *
copy_row(const VsoRowSource *source, Relation rel, const VsoRowHit *hit, bool latest)
{
	TupleDesc desc = vso_row_table(rel)->desc;
	VsoRow *row = palloc(sizeof(VsoRow) + desc->natts * (sizeof(Datum) + sizeof(bool)));

	*row = (VsoRow){.source = source, .desc = desc, .values = (Datum *) (row + 1)};
	row->nulls = (bool *) (row->values + desc->natts);
	row->place = (VsoRowPlace){RelationGetRelid(hit->leaf), hit->leaf->rd_rel->relfilenode,
							   hit->slot->tts_tid};
	row->unseen = latest && IsolationUsesXactSnapshot() &&
				  !table_tuple_satisfies_snapshot(hit->leaf, hit->slot, GetTransactionSnapshot());

	slot_getallattrs(hit->slot);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);
		int from = vso_row_mapped(hit->map, i + 1) - 1;

		row->nulls[i] = column->attisdropped || hit->slot->tts_isnull[from];
		row->values[i] = row->nulls[i] ? (Datum) 0
									   : datumCopy(hit->slot->tts_values[from], column->attbyval,
												   column->attlen);
	}
	return row;
}

VsoRow *
vso_row_fetch(VsoRowSource *source, const Datum *key, bool lock)
{
	VsoRowLock strength = lock ? source->spec.lock : VSO_LOCK_NONE;
	LockTupleMode tuple_mode =
		strength == VSO_LOCK_SHARE ? LockTupleShare : LockTupleNoKeyExclusive;
	LOCKMODE mode = lock ? RowShareLock : AccessShareLock;
	const VsoUniqueKey *index;
	Relation rel = vso_row_open(source, mode, &index);
	bool secured = vso_row_is_secured(source, rel);
	Datum values[INDEX_MAX_KEYS];
	VsoRow *row = NULL;
	bool changed;

	for (int i = 0; i < index->ncolumns; i++)
		values[i] = key[spec_position(&source->spec, index->columns[i].sk_attno)];

	do
	{
		Snapshot snapshot = lock ? vso_row_push_latest() : GetActiveSnapshot();
		VsoRowHit hit;

		CHECK_FOR_INTERRUPTS();
		changed = false;
		if (vso_row_find(rel, index, values, snapshot, mode, &hit))
		{
			bool found = has_key(source, &hit, key) &&
						 (!secured || policies_allow(source, rel, index, values, VSO_LOCK_NONE));

			if (found && strength != VSO_LOCK_NONE)
			{
				changed = !vso_row_lock(&hit, tuple_mode);
				found =
					!changed && (!secured || policies_allow(source, rel, index, values, strength));
			}
			if (found)
				row = copy_row(source, rel, &hit, lock);
			vso_row_release(&hit);
		}
		if (lock)
			PopActiveSnapshot();
	} while (changed);

	table_close(rel, NoLock);
	return row;
}
