/*
 * attach.c
 *	  Creating and dropping a guard's triggers: vso.attach() and vso.detach().
 *
 * The commands run as the caller.  A column has at most one enforcing guard, and beside it one in
 * warn mode that tries another contract or version.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/argument.h"
#include "base/compat.h"
#include "base/datum.h"
#include "base/relation.h"
#include "base/store.h"
#include "registry/contract.h"
#include "gate/guard.h"

PG_FUNCTION_INFO_V1(vso_sql_attach);
PG_FUNCTION_INFO_V1(vso_sql_detach);

/* The parameters of vso.attach. */
enum
{
	ARG_RELATION,
	ARG_COLUMN,
	ARG_CONTRACT,
	ARG_MODE,
	ARG_ON_DUPLICATE,
	ARG_KEY,
	ARG_CONTEXT,
	ARG_PRINCIPAL,
	ARG_ATTEMPT,
	ARG_VERSION,
	ARG_DOC,
	ARG_RESPONSE
};

/* Opens the table that the first argument names, once the caller is known to own it. */
static Relation
open_own_table(FunctionCallInfo fcinfo)
{
	Oid relid = PG_GETARG_OID(ARG_RELATION);
	char kind;

	vso_require_argument(fcinfo, ARG_RELATION, "relation", NULL);
	vso_require_argument(fcinfo, ARG_COLUMN, "column_name", NULL);
	if (!object_ownercheck(RelationRelationId, relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(relid));

	kind = get_rel_relkind(relid);
	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a plain or partitioned table", get_rel_name(relid)),
				errhint("Guard the table in which the rows are stored."));

	/* This keeps out another attach, but no writer: a rerun that changes nothing stops nobody. */
	return table_open(relid, ShareUpdateExclusiveLock);
}

static List *
append_option(List *args, const char *option, const char *value)
{
	return lappend(args, psprintf("%s=%s", option, value));
}

/* The arguments for vso.guard(), less those that say what it would assume. */
static List *
guard_arguments(FunctionCallInfo fcinfo)
{
	static const int column_arguments[] = {[VSO_USE_KEY] = ARG_KEY,
										   [VSO_USE_PRINCIPAL] = ARG_PRINCIPAL,
										   [VSO_USE_ATTEMPT] = ARG_ATTEMPT,
										   [VSO_USE_VERSION] = ARG_VERSION,
										   [VSO_USE_DOC] = ARG_DOC};
	List *args =
		list_make2(vso_text_argument(fcinfo, ARG_COLUMN), vso_text_argument(fcinfo, ARG_CONTRACT));

	if (!PG_ARGISNULL(ARG_MODE))
		args = append_option(args, "mode", vso_text_argument(fcinfo, ARG_MODE));
	if (!PG_ARGISNULL(ARG_ON_DUPLICATE) &&
		strcmp(vso_text_argument(fcinfo, ARG_ON_DUPLICATE), "error") != 0)
		args = append_option(args, "on_duplicate", vso_text_argument(fcinfo, ARG_ON_DUPLICATE));
	if (!PG_ARGISNULL(ARG_RESPONSE) && PG_GETARG_BOOL(ARG_RESPONSE))
		args = lappend(args, pstrdup("response=true"));

	for (int use = VSO_USE_KEY; use < VSO_USE_CONTEXT; use++)
	{
		if (!PG_ARGISNULL(column_arguments[use]))
			args = append_option(args, vso_column_option_names[use],
								 vso_text_argument(fcinfo, column_arguments[use]));
	}
	if (!PG_ARGISNULL(ARG_CONTEXT))
	{
		ListCell *cell;

		foreach (cell, vso_text_array_strings(PG_GETARG_DATUM(ARG_CONTEXT)))
			args = append_option(args, vso_column_option_names[VSO_USE_CONTEXT], lfirst(cell));
	}
	return args;
}

static bool
guards_column(const VsoGuard *guard, const char *column)
{
	return guard->column[VSO_USE_OUTPUT] != NULL &&
		   strcmp(guard->column[VSO_USE_OUTPUT]->name, column) == 0;
}

static bool
is_replaced_by(const VsoGuard *old, const VsoGuard *new)
{
	bool old_is_trial = old->mode == VSO_MODE_WARN;

	if (!guards_column(old, new->column[VSO_USE_OUTPUT]->name))
		return false;
	return old_is_trial || new->mode != VSO_MODE_WARN || strcmp(old->contract, new->contract) == 0;
}

/* Is it what vso.attach would make of "call" now? */
static bool
is_as_attached(const VsoGuard *guard, const char *call)
{
	const Trigger *trigger = linitial(guard->triggers);
	ListCell *cell;

	foreach (cell, guard->columns)
	{
		const VsoGuardColumn *column = lfirst(cell);

		if (strcmp(column->label, column->name) != 0)
			return false;
	}
	return vso_guard_fires(guard) && list_length(guard->triggers) == 3 &&
		   strcmp(vso_guard_call(trigger->tgnargs, trigger->tgargs), call) == 0;
}

static void
check_context(const VsoGuard *guard, const VsoContract *contract)
{
	List *given = NIL;
	const char *reader;
	const char *missing;
	ListCell *cell;

	foreach (cell, guard->columns)
	{
		const VsoGuardColumn *column = lfirst(cell);

		if (column->use == VSO_USE_CONTEXT)
			given = lappend(given, makeString(pstrdup(column->label)));
	}
	if ((missing = vso_rules_missing_context(contract->rules, given, &reader)) != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s of contract \"%s\" needs \"%s\" in ctx, and the guard does not give it",
					   reader, contract->name, missing),
				errhint("Add a column of that name to context_columns."));
}

static void
check_can_pass(const VsoGuard *guard)
{
	const VsoContract *contract = vso_contract_get(guard->contract, 0, VSO_MAY_VALIDATE);

	if (contract->retired && guard->column[VSO_USE_VERSION] == NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("version %d of contract \"%s\" is retired", contract->version, contract->name),
			errhint("Name another version, or none for the active one."));
	if (contract->require_key && guard->column[VSO_USE_KEY] == NULL && !guard->response)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("contract \"%s\" requires a key, and the guard has none", contract->name),
				errhint("Give key_column, or call vso.configure with require_key => false."));
	if (guard->column[VSO_USE_VERSION] == NULL)
		check_context(guard, contract);
}

/* A row may be left out only by the first guard to admit it, and only where a move can be seen. */
static void
check_can_skip(Relation rel, List *others)
{
	ListCell *cell;

	if (rel->rd_rel->relispartition)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a guard on a partition cannot quarantine or skip rows"),
				errdetail("It would delete a row that an UPDATE moves in from another partition."),
				errhint("Attach to the partitioned table."));
	foreach (cell, others)
	{
		const VsoGuard *other = lfirst(cell);

		if (vso_guard_skips(other))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("table \"%s\" already has a guard that quarantines or skips rows",
					   RelationGetRelationName(rel)),
				errdetail(
					"A row that one guard admits and the next leaves out would use up its key."),
				errhint("Attach this one in reject mode, with on_duplicate => 'error'."));
	}
}

static bool
share_column(const VsoGuard *a, const VsoGuard *b, VsoColumnUse use)
{
	return a->column[use] && b->column[use] && a->column[use]->attnum == b->column[use]->attnum;
}

static bool
share_contract(const VsoGuard *a, const VsoGuard *b)
{
	size_t length = strcspn(a->contract, "@");

	return strcspn(b->contract, "@") == length && strncmp(a->contract, b->contract, length) == 0;
}

/* Of two enforcing guards, neither may undo the other's work. */
static void
check_can_coexist(const VsoGuard *guard, List *others)
{
	ListCell *cell;

	foreach (cell, others)
	{
		const VsoGuard *other = lfirst(cell);

		if (other->mode == VSO_MODE_WARN)
			continue;
		if (share_column(guard, other, VSO_USE_DOC))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("the guard on column \"%s\" has the same doc_column",
						   other->column[VSO_USE_OUTPUT]->name),
					errhint("Give each guard a doc_column of its own."));
		if (share_column(guard, other, VSO_USE_KEY) && share_contract(guard, other))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("the guard on column \"%s\" has the same contract and key_column",
						   other->column[VSO_USE_OUTPUT]->name),
					errdetail("The second guard would find each row's key taken by the first."),
					errhint("Give each guard a key_column of its own."));
	}
}

static void
check_can_warn(const VsoGuard *guard, Relation rel, List *others)
{
	const VsoGuardColumn *doc = guard->column[VSO_USE_DOC];

	if (doc != NULL && TupleDescAttr(RelationGetDescr(rel), doc->attnum - 1)->attnotnull &&
		!vso_guards_enforce(others, doc->attnum))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("doc_column \"%s\" is NOT NULL", doc->name),
				errdetail("In warn mode a rejected row is written too, and has no document."),
				errhint("Drop the constraint, or leave out doc_column."));
}

static void
run(const char *sql)
{
	SPI_connect();
	if (SPI_execute(sql, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not run: %s", sql);
	SPI_finish();
}

static void
log_change(const char *action, const VsoGuard *guard, Oid relid, const char *call)
{
	static VsoQuery query = {
		"SELECT vso_store.log_change($1, c.id, $2, jsonb_build_object('relation', $4, 'guard', $5))"
		" FROM vso_store.contract c WHERE c.name = split_part($3, '@', 1) AND c.dropped_at IS NULL",
		5,
		{OIDOID, TEXTOID, TEXTOID, TEXTOID, TEXTOID},
		true};
	Datum args[] = {ObjectIdGetDatum(GetUserId()), CStringGetTextDatum(action),
					CStringGetTextDatum(guard->contract),
					CStringGetTextDatum(vso_qualified_name(relid)), CStringGetTextDatum(call)};

	(void) vso_store_query(&query, args, NULL);
}

static void
drop_guard(const VsoGuard *guard, Oid relid)
{
	const Trigger *first = linitial(guard->triggers);
	ListCell *cell;

	if (vso_guard_is_inherited(guard))
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("partition \"%s\" has this column's guard from a partitioned table",
					   get_rel_name(relid)),
				errhint("Attach to, or detach from, that table."));
	foreach (cell, guard->triggers)
		run(psprintf("DROP TRIGGER %s ON %s",
					 quote_identifier(((const Trigger *) lfirst(cell))->tgname),
					 vso_qualified_name(relid)));
	log_change("detach", guard, relid, vso_guard_call(first->tgnargs, first->tgargs));
}

/*
 * Triggers fire in order of name, and "~" is the last of ASCII.  Among guards, a trial goes first,
 * while the key is still free; then the one that may leave the row out.
 */
static void
create_trigger(const VsoGuard *guard, Oid relid, const char *part, const char *events,
			   const char *condition, const char *call)
{
	const char *prefix = guard->mode == VSO_MODE_WARN ? "~vso1"
						 : vso_guard_skips(guard)	  ? "~vso2"
													  : "~vso3";
	const char *column = guard->column[VSO_USE_OUTPUT]->name;
	char *name = makeObjectName(prefix, column, part);

	for (int n = 2; OidIsValid(get_trigger_oid(relid, name, true)); n++)
		name = makeObjectName(prefix, column, psprintf("%s%d", part, n));
	run(psprintf("CREATE TRIGGER %s %s ON %s FOR EACH ROW %sEXECUTE FUNCTION %s",
				 quote_identifier(name), events, vso_qualified_name(relid), condition, call));
}

static void
create_guard(const VsoGuard *guard, Oid relid, const char *call)
{
	StringInfoData events;
	ListCell *cell;

	initStringInfo(&events);
	foreach (cell, vso_guard_labels(guard))
		appendStringInfo(&events, "%s%s", events.len == 0 ? "AFTER UPDATE OF " : ", ",
						 quote_identifier(lfirst(cell)));

	create_trigger(guard, relid, "before", "BEFORE INSERT OR UPDATE", "", call);
	create_trigger(guard, relid, "after", "AFTER INSERT OR UPDATE", "", call);
	create_trigger(guard, relid, "columns", events.data, "WHEN (false) ", call);
	log_change("attach", guard, relid, call);
}

Datum
vso_sql_attach(PG_FUNCTION_ARGS)
{
	Relation rel = open_own_table(fcinfo);
	Oid relid = RelationGetRelid(rel);
	List *replaced = NIL;
	List *others = NIL;
	bool present = false;
	List *arguments;
	char **args;
	VsoGuard *guard;
	const char *call;
	ListCell *cell;

	vso_require_argument(fcinfo, ARG_CONTRACT, "contract", NULL);
	arguments = guard_arguments(fcinfo);
	args = palloc(list_length(arguments) * sizeof(char *));
	foreach (cell, arguments)
		args[foreach_current_index(cell)] = lfirst(cell);
	call = vso_guard_call(list_length(arguments), args);
	guard = vso_guard_propose(rel, list_length(arguments), args);
	vso_guard_require_sound(guard, rel);
	check_can_pass(guard);

	foreach (cell, vso_guards_of(rel))
	{
		VsoGuard *old = lfirst(cell);

		if (!is_replaced_by(old, guard))
			others = lappend(others, old);
		else if (is_as_attached(old, call))
			present = true;
		else
			replaced = lappend(replaced, old);
	}
	if (vso_guard_skips(guard))
		check_can_skip(rel, others);
	if (guard->mode == VSO_MODE_WARN)
		check_can_warn(guard, rel, others);
	else
		check_can_coexist(guard, others);
	table_close(rel, NoLock);

	/* A rerun leaves a trial where it is. */
	if (present)
		PG_RETURN_BOOL(false);

	foreach (cell, replaced)
		drop_guard(lfirst(cell), relid);
	create_guard(guard, relid, call);
	PG_RETURN_BOOL(true);
}

Datum
vso_sql_detach(PG_FUNCTION_ARGS)
{
	Relation rel = open_own_table(fcinfo);
	Oid relid = RelationGetRelid(rel);
	const char *column = vso_text_argument(fcinfo, ARG_COLUMN);
	const char *mode_name = vso_text_argument(fcinfo, 2);
	VsoGuardMode mode = VSO_MODE_REJECT;
	bool exists = attnameAttNum(rel, column, false) > 0;
	List *guards = vso_guards_of(rel);
	bool dropped = false;
	ListCell *cell;

	if (mode_name != NULL && !vso_guard_mode_by_name(mode_name, &mode))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("mode \"%s\" is unknown", mode_name), errhint(VSO_MODES_HINT));

	table_close(rel, NoLock);
	foreach (cell, guards)
	{
		const VsoGuard *guard = lfirst(cell);

		if (guards_column(guard, column) && (mode_name == NULL || guard->mode == mode))
		{
			drop_guard(guard, relid);
			dropped = true;
		}
	}
	if (!dropped && !exists)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of table \"%s\" does not exist", column, get_rel_name(relid)),
				errhint("See vso.guards for the guarded columns."));
	PG_RETURN_BOOL(dropped);
}
