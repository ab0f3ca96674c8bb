/*
 * guard.h
 *	  A guard's definition, as read from its triggers.
 */
#ifndef VSO_GUARD_H
#define VSO_GUARD_H

#include "utils/rel.h"
#include "utils/reltrigger.h"

typedef enum VsoGuardMode
{
	VSO_MODE_REJECT,
	VSO_MODE_QUARANTINE,
	VSO_MODE_WARN
} VsoGuardMode;

#define VSO_MODES_HINT "The modes are reject, quarantine and warn."

/* What a column is to a guard.  Only the last can be given to several. */
typedef enum VsoColumnUse
{
	VSO_USE_OUTPUT,
	VSO_USE_KEY,
	VSO_USE_PRINCIPAL,
	VSO_USE_ATTEMPT,
	VSO_USE_VERSION,
	VSO_USE_DOC,
	VSO_USE_CONTEXT
} VsoColumnUse;

typedef struct VsoGuardColumn
{
	VsoColumnUse use;
	const char *label; /* its name in the trigger's arguments, and so in ctx */
	const char *name;  /* its name now */
	AttrNumber attnum;
	Oid type; /* beneath any domain */
} VsoGuardColumn;

typedef struct VsoGuard
{
	const char *contract;
	VsoGuardMode mode;
	bool skip_duplicates;
	bool response;
	List *columns; /* of VsoGuardColumn, in the order of the arguments */
	const VsoGuardColumn *column[VSO_USE_CONTEXT]; /* the single ones by use, or NULL */

	List *triggers; /* the Triggers that it is made of */

	/* Why the guard cannot work, or NULL. */
	const char *problem;
	const char *hint;
} VsoGuard;

extern const char *const vso_guard_mode_names[];
extern const char *const vso_column_option_names[];

extern bool vso_guard_mode_by_name(const char *name, VsoGuardMode *mode);

/* The guard that these arguments of vso.guard() would make.  Never raises on bad ones. */
extern VsoGuard *vso_guard_propose(Relation rel, int nargs, char **args);

/* Each guard on the table, those that it has from an ancestor included, sound or not. */
extern List *vso_guards_of(Relation rel);

/* Is the guard sound, and does it fire in an ordinary session? */
extern bool vso_guard_fires(const VsoGuard *guard);

/* Raises the guard's problem, if it has one. */
extern void vso_guard_require_sound(const VsoGuard *guard, Relation rel);

/* Does one of the enforcing guards in the list read or write this column? */
extern bool vso_guards_enforce(List *guards, AttrNumber attnum);

extern bool vso_same_guard(const Trigger *a, const Trigger *b);

/* The guarded columns' labels, each once. */
extern List *vso_guard_labels(const VsoGuard *guard);

/* The call of vso.guard() with these arguments, as SQL. */
extern char *vso_guard_call(int nargs, char **args);

/* Is it a partition's copy of an ancestor's guard? */
static inline bool
vso_guard_is_inherited(const VsoGuard *guard)
{
	return ((const Trigger *) linitial(guard->triggers))->tgisclone;
}

/* Can the guard leave an inserted row out? */
static inline bool
vso_guard_skips(const VsoGuard *guard)
{
	return guard->mode != VSO_MODE_WARN && guard->skip_duplicates;
}

#endif
