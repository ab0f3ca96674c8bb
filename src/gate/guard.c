/*
 * guard.c
 *	  A guard's definition, as read from its triggers.
 *
 * A guard is stored nowhere but in row triggers on vso.guard() that have the same arguments:
 *
 *	BEFORE INSERT OR UPDATE				judges the row
 *	AFTER INSERT OR UPDATE				proves that it was written as judged; see tally.c
 *	AFTER UPDATE OF ... WHEN (false)	never fires, and is optional
 *
 * The arguments are only text.  The third trigger's column list makes PostgreSQL follow renames,
 * map columns into partitions and refuse to drop or retype them.
 *
 * attach.c creates these triggers and guard_list.c shows them.  When one fires, trigger.c gets its
 * guard from prepared.c and has columns.c make a request of the row for pipeline.c.  A rejected row
 * may go to quarantine.c, from where release.c brings it back.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "parser/parse_coerce.h"
#include "parser/parse_relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/datum.h"
#include "gate/guard.h"

const char *const vso_guard_mode_names[] = {"reject", "quarantine", "warn"};

const char *const vso_column_option_names[] = {
	[VSO_USE_OUTPUT] = "column_name",
	[VSO_USE_KEY] = "key_column",
	[VSO_USE_PRINCIPAL] = "principal_column",
	[VSO_USE_ATTEMPT] = "attempt_column",
	[VSO_USE_VERSION] = "contract_version_column",
	[VSO_USE_DOC] = "doc_column",
	[VSO_USE_CONTEXT] = "context_column",
};

#define USAGE_HINT                                                                                 \
	"Write vso.guard('<column>', '<contract>', '<option>=<value>', ...), or call vso.attach."

/* Keeps the first problem, which is the cause of any others. */
static bool
fault(VsoGuard *guard, const char *problem, const char *hint)
{
	if (guard->problem == NULL)
	{
		guard->problem = problem;
		guard->hint = hint;
	}
	return false;
}

static void
add_column(VsoGuard *guard, VsoColumnUse use, const char *label)
{
	VsoGuardColumn *column = palloc0(sizeof(VsoGuardColumn));

	column->use = use;
	column->label = column->name = label;
	guard->columns = lappend(guard->columns, column);
	if (use == VSO_USE_CONTEXT)
		return;
	if (guard->column[use] != NULL)
		fault(guard, psprintf("%s is given twice", vso_column_option_names[use]), USAGE_HINT);
	guard->column[use] = column;
}

/* The rest of "argument" if it is "option=...", else NULL. */
static const char *
option_value(const char *argument, const char *option)
{
	size_t len = strlen(option);

	return strncmp(argument, option, len) == 0 && argument[len] == '=' ? argument + len + 1 : NULL;
}

bool
vso_guard_mode_by_name(const char *name, VsoGuardMode *mode)
{
	for (int i = 0; i < lengthof(vso_guard_mode_names); i++)
	{
		if (strcmp(name, vso_guard_mode_names[i]) == 0)
		{
			*mode = (VsoGuardMode) i;
			return true;
		}
	}
	return false;
}

static bool
parse_option(VsoGuard *guard, const char *argument)
{
	const char *value;

	for (int use = VSO_USE_KEY; use <= VSO_USE_CONTEXT; use++)
	{
		if ((value = option_value(argument, vso_column_option_names[use])) != NULL)
		{
			add_column(guard, (VsoColumnUse) use, value);
			return true;
		}
	}
	if ((value = option_value(argument, "mode")) != NULL)
		return vso_guard_mode_by_name(value, &guard->mode) ||
			   fault(guard, psprintf("mode \"%s\" is unknown", value), VSO_MODES_HINT);
	if ((value = option_value(argument, "on_duplicate")) != NULL)
	{
		guard->skip_duplicates = strcmp(value, "skip") == 0;
		return guard->skip_duplicates || strcmp(value, "error") == 0 ||
			   fault(guard, psprintf("on_duplicate \"%s\" is unknown", value),
					 "It is either error or skip.");
	}
	if ((value = option_value(argument, "response")) != NULL)
		return parse_bool(value, &guard->response) ||
			   fault(guard, "response is neither true nor false", USAGE_HINT);

	return fault(
		guard, psprintf("option \"%s\" is unknown", argument),
		"The options are mode, on_duplicate, response, key_column, context_column (once for each), principal_column, attempt_column, contract_version_column and doc_column, each written as name=value.");
}

static VsoGuard *
parse_arguments(int nargs, char **args)
{
	VsoGuard *guard = palloc0(sizeof(VsoGuard));

	if (nargs < 2)
	{
		fault(guard, "the column and the contract are not both named", USAGE_HINT);
		return guard;
	}

	add_column(guard, VSO_USE_OUTPUT, args[0]);
	guard->contract = args[1];
	for (int i = 2; i < nargs; i++)
		(void) parse_option(guard, args[i]);
	if (guard->mode == VSO_MODE_QUARANTINE)
		guard->skip_duplicates = true;
	return guard;
}

static int
label_position(List *labels, const char *label)
{
	ListCell *cell;

	foreach (cell, labels)
	{
		if (strcmp(lfirst(cell), label) == 0)
			return foreach_current_index(cell);
	}
	return -1;
}

List *
vso_guard_labels(const VsoGuard *guard)
{
	List *labels = NIL;
	ListCell *cell;

	foreach (cell, guard->columns)
	{
		const VsoGuardColumn *column = lfirst(cell);

		if (label_position(labels, column->label) < 0)
			labels = lappend(labels, unconstify(char *, column->label));
	}
	return labels;
}

bool
vso_same_guard(const Trigger *a, const Trigger *b)
{
	if (a->tgfoid != b->tgfoid || a->tgnargs != b->tgnargs)
		return false;
	for (int i = 0; i < a->tgnargs; i++)
	{
		if (strcmp(a->tgargs[i], b->tgargs[i]) != 0)
			return false;
	}
	return true;
}

char *
vso_guard_call(int nargs, char **args)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "vso.guard(");
	for (int i = 0; i < nargs; i++)
		appendStringInfo(&sql, "%s%s", i > 0 ? ", " : "", quote_literal_cstr(args[i]));
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

/* Does it fire at once for every row that is inserted or updated, and for nothing else? */
static bool
sees_every_row(const Trigger *trigger)
{
	int16 type = trigger->tgtype;

	return TRIGGER_FOR_ROW(type) && !TRIGGER_FOR_INSTEAD(type) &&
		   (type & TRIGGER_TYPE_EVENT_MASK) == (TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE) &&
		   trigger->tgnattr == 0 && trigger->tgqual == NULL && !trigger->tgdeferrable;
}

static bool
lists_columns(const Trigger *trigger)
{
	return TRIGGER_FOR_ROW(trigger->tgtype) && TRIGGER_FOR_AFTER(trigger->tgtype) &&
		   (trigger->tgtype & TRIGGER_TYPE_EVENT_MASK) == TRIGGER_TYPE_UPDATE &&
		   trigger->tgnattr > 0 && trigger->tgqual != NULL;
}

static void
fault_missing(VsoGuard *guard, Relation rel, const Trigger *present, const char *timing)
{
	fault(
		guard, psprintf("it has no %s trigger", timing),
		psprintf(
			"Call vso.attach, or add: CREATE TRIGGER <name> %s INSERT OR UPDATE ON %s FOR EACH ROW EXECUTE FUNCTION %s",
			timing, quote_identifier(RelationGetRelationName(rel)),
			vso_guard_call(present->tgnargs, present->tgargs)));
}

/* Checks that the guard's triggers are complete.  Returns any that lists the columns. */
static const Trigger *
check_triggers(VsoGuard *guard, Relation rel, const TriggerDesc *triggers, const Trigger *member)
{
	const Trigger *before = NULL;
	const Trigger *after = NULL;
	const Trigger *columns = NULL;

	for (int i = 0; i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];
		const Trigger **part;

		if (!vso_same_guard(trigger, member))
			continue;
		guard->triggers = lappend(guard->triggers, unconstify(Trigger *, trigger));
		if (sees_every_row(trigger))
			part = TRIGGER_FOR_BEFORE(trigger->tgtype) ? &before : &after;
		else if (lists_columns(trigger))
			part = &columns;
		else
		{
			fault(
				guard, psprintf("trigger \"%s\" is of the wrong kind", trigger->tgname),
				"A guard is one BEFORE and one AFTER trigger, both INSERT OR UPDATE and FOR EACH ROW, with no column list or WHEN. vso.attach creates them.");
			continue;
		}
		if (*part != NULL)
			fault(guard,
				  psprintf("triggers \"%s\" and \"%s\" are the same", (*part)->tgname,
						   trigger->tgname),
				  "Drop one of them.");
		*part = trigger;
	}

	if (before == NULL || after == NULL)
		fault_missing(guard, rel, member, before == NULL ? "BEFORE" : "AFTER");
	else if (before->tgenabled != after->tgenabled)
		fault(guard,
			  psprintf("triggers \"%s\" and \"%s\" are not enabled alike", before->tgname,
					   after->tgname),
			  "Enable both with ALTER TABLE, or call vso.attach again.");
	return columns;
}

/* The types that a column may have for its use, in words, unless "type" is one of them. */
static const char *
required_types(VsoColumnUse use, Oid type)
{
	bool is_text = vso_is_text_type(type);
	bool is_integer = vso_is_integer_type(type);

	switch (use)
	{
		case VSO_USE_OUTPUT:
			return is_text || type == JSONOID || type == JSONBOID ? NULL : "text, json or jsonb";
		case VSO_USE_KEY:
		case VSO_USE_PRINCIPAL:
			/* The text of other types can depend on the session's settings. */
			return is_text || is_integer || type == UUIDOID ||
						   TypeCategory(type) == TYPCATEGORY_STRING
					   ? NULL
					   : "text, uuid or an integer type";
		case VSO_USE_ATTEMPT:
		case VSO_USE_VERSION:
			return is_integer ? NULL : "an integer type";
		case VSO_USE_DOC:
			return type == JSONBOID ? NULL : "jsonb";
		case VSO_USE_CONTEXT:
			break;
	}
	return NULL;
}

static bool
bind_column(VsoGuard *guard, VsoGuardColumn *column, Relation rel, int attnum)
{
	const char *option = vso_column_option_names[column->use];
	const char *required;
	Form_pg_attribute attr;

	if (attnum <= 0)
		return fault(
			guard, psprintf("column \"%s\" does not exist", column->label),
			"Call vso.attach with the table's present column names, in their exact case and without double quotes, or drop the guard's triggers.");

	attr = TupleDescAttr(RelationGetDescr(rel), attnum - 1);
	column->attnum = (AttrNumber) attnum;
	column->name = pstrdup(NameStr(attr->attname));
	column->type = getBaseType(attr->atttypid);

	if (attr->attgenerated)
		return fault(guard, psprintf("column \"%s\" is generated", column->name),
					 "It has no value yet when the guard runs. Use a column with a default.");

	/* What the guard writes is not cast, so a domain's checks would not see it. */
	required =
		required_types(column->use, column->use == VSO_USE_DOC ? attr->atttypid : column->type);
	if (required != NULL)
		return fault(
			guard,
			psprintf("column \"%s\" is of type %s", column->name, format_type_be(attr->atttypid)),
			psprintf("The column for %s must be %s.", option, required));
	return true;
}

static void
bind_columns(VsoGuard *guard, Relation rel, const Trigger *list)
{
	List *labels = vso_guard_labels(guard);
	const VsoGuardColumn *doc = guard->column[VSO_USE_DOC];
	ListCell *cell;

	if (list != NULL && list->tgnattr != list_length(labels))
	{
		fault(guard, psprintf("trigger \"%s\" does not list the guarded columns", list->tgname),
			  "It must list each column that its arguments name, once and in their order.");
		return;
	}

	foreach (cell, guard->columns)
	{
		VsoGuardColumn *column = lfirst(cell);

		if (doc != NULL && column != doc && strcmp(column->label, doc->label) == 0)
			fault(guard, psprintf("column \"%s\" is both read and written", column->label),
				  "Give doc_column a column of its own.");
		(void) bind_column(guard, column, rel,
						   list ? list->tgattr[label_position(labels, column->label)]
								: attnameAttNum(rel, column->label, false));
	}
}

VsoGuard *
vso_guard_propose(Relation rel, int nargs, char **args)
{
	VsoGuard *guard = parse_arguments(nargs, args);

	bind_columns(guard, rel, NULL);
	return guard;
}

/* "triggers" is a copy of the relation's, which any catalog lookup may free. */
static VsoGuard *
read_guard(Relation rel, const TriggerDesc *triggers, const Trigger *trigger)
{
	VsoGuard *guard = parse_arguments(trigger->tgnargs, trigger->tgargs);

	bind_columns(guard, rel, check_triggers(guard, rel, triggers, trigger));
	return guard;
}

static bool
calls_guard(const Trigger *trigger)
{
	return strcmp(get_func_name(trigger->tgfoid), "guard") == 0 &&
		   get_func_namespace(trigger->tgfoid) == get_namespace_oid("vso", false);
}

List *
vso_guards_of(Relation rel)
{
	const TriggerDesc *triggers = CopyTriggerDesc(rel->trigdesc);
	List *guards = NIL;
	List *seen = NIL;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (list_member_ptr(seen, trigger) || !calls_guard(trigger))
			continue;
		guards = lappend(guards, read_guard(rel, triggers, trigger));
		seen = list_concat(seen, ((VsoGuard *) llast(guards))->triggers);
	}
	return guards;
}

bool
vso_guards_enforce(List *guards, AttrNumber attnum)
{
	ListCell *cell;
	ListCell *column;

	foreach (cell, guards)
	{
		const VsoGuard *guard = lfirst(cell);

		foreach (column, guard->columns)
		{
			if (guard->mode != VSO_MODE_WARN &&
				((VsoGuardColumn *) lfirst(column))->attnum == attnum)
				return true;
		}
	}
	return false;
}

bool
vso_guard_fires(const VsoGuard *guard)
{
	ListCell *cell;

	foreach (cell, guard->triggers)
	{
		const Trigger *trigger = lfirst(cell);

		if (sees_every_row(trigger) && trigger->tgenabled != TRIGGER_FIRES_ON_ORIGIN &&
			trigger->tgenabled != TRIGGER_FIRES_ALWAYS)
			return false;
	}
	return guard->problem == NULL;
}

void
vso_guard_require_sound(const VsoGuard *guard, Relation rel)
{
	if (guard->problem != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("invalid guard on table \"%s\": %s", RelationGetRelationName(rel),
					   guard->problem),
				errhint("%s", guard->hint), errtable(rel));
}
