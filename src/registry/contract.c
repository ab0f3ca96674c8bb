/*
 * contract.c
 *	  The per-backend cache of loaded contracts.
 *
 * An entry is one version of one contract, under the words by which it was asked for, in a memory
 * context of its own.  What it has loaded never changes.  An invalidation of the contract's anchor,
 * or of a function that holds or serves one of its rules, marks it stale, and the next call loads
 * another in its place.
 *
 * Callers may keep an entry until their transaction ends.  So entries are freed at one point only:
 * the first call of a later transaction, when none can be in use.  That is also when the cache is
 * cut back to its bounds.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "registry/contract.h"
#include "registry/rule_load.h"
#include "registry/stored.h"

/* What is kept between transactions.  Compiled regexes and plans take memory besides. */
#define MAX_ENTRIES 1024
#define MAX_BYTES (64 * 1024 * 1024)

/* Rows can name any number of versions that do not exist, so one entry stands for them all. */
#define MISSING_VERSIONS (-1)

typedef struct Entry
{
	VsoContract contract; /* first, so that callers' pointers lead back here */
	const char *spec;
	int32 asked_version; /* 0 for the spec's own, or MISSING_VERSIONS */
	int32 latest_version;
	bool stale;

	Oid role; /* whose privileges "held" is, as of "role_epoch" */
	uint64 role_epoch;
	VsoPrivileges held;

	List *faults;		   /* of its rules; such an entry is never handed out */
	List *function_hashes; /* of its rules' functions, in the PROCOID cache */
	bool loading;		   /* those are not yet known */

	Oid anchor;
	MemoryContext context;
	Size bytes;
	dlist_node by_spec; /* linked only once loaded, and until found stale */
	dlist_node by_anchor;
	dlist_node by_use; /* in "in_use" or "discarded" */
} Entry;

/* Plain chains: an invalidation must find its entries without allocating or failing. */
static dlist_head by_spec[MAX_ENTRIES];
static dlist_head by_anchor[MAX_ENTRIES];

static dlist_head in_use = DLIST_STATIC_INIT(in_use); /* the most recently used first */
static dlist_head discarded = DLIST_STATIC_INIT(discarded);
static int entry_count;
static Size byte_count;

static Entry *last_used;
static bool trim_is_due;
static uint64 role_epoch = 1; /* grows whenever roles or memberships change */
static MemoryContext cache_context;

/* A hash of zero means that anything may have changed. */
static void
functions_changed(Datum arg, int cache, uint32 hash)
{
	for (int i = 0; i < MAX_ENTRIES; i++)
	{
		dlist_iter iter;

		dlist_foreach (iter, &by_anchor[i])
		{
			Entry *entry = dlist_container(Entry, by_anchor, iter.cur);

			entry->stale |=
				hash == 0 || entry->loading || list_member_int(entry->function_hashes, (int) hash);
		}
	}
}

static void
relation_changed(Datum arg, Oid relid)
{
	dlist_iter iter;

	if (!OidIsValid(relid))
		functions_changed(arg, PROCOID, 0);
	dlist_foreach (iter, &by_anchor[relid % MAX_ENTRIES])
	{
		Entry *entry = dlist_container(Entry, by_anchor, iter.cur);

		entry->stale |= entry->anchor == relid;
	}
}

static void
roles_changed(Datum arg, int cache, uint32 hash)
{
	role_epoch++;
}

static bool
is_over_bounds(void)
{
	/* One entry may stay whatever its size, or a huge schema would be compiled again and again. */
	return entry_count > MAX_ENTRIES || (byte_count > MAX_BYTES && entry_count > 1);
}

static void
transaction_ended(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		trim_is_due = is_over_bounds() || !dlist_is_empty(&discarded);
}

static void
start_cache(void)
{
	cache_context =
		AllocSetContextCreate(CacheMemoryContext, "vso contracts", ALLOCSET_SMALL_SIZES);
	CacheRegisterRelcacheCallback(relation_changed, (Datum) 0);
	CacheRegisterSyscacheCallback(AUTHOID, roles_changed, (Datum) 0);
	CacheRegisterSyscacheCallback(AUTHMEMROLEMEM, roles_changed, (Datum) 0);
	CacheRegisterSyscacheCallback(DATABASEOID, roles_changed, (Datum) 0); /* pg_database_owner */
	CacheRegisterSyscacheCallback(PROCOID, functions_changed, (Datum) 0);
	RegisterXactCallback(transaction_ended, NULL);
}

static void
free_entry(Entry *entry)
{
	dlist_delete(&entry->by_anchor);
	MemoryContextDelete(entry->context);
}

static void
discard(Entry *entry)
{
	if (entry == last_used)
		last_used = NULL;
	entry_count--;
	byte_count -= entry->bytes;
	dlist_delete(&entry->by_spec);
	dlist_delete(&entry->by_use);
	dlist_push_head(&discarded, &entry->by_use);
}

static void
trim(void)
{
	trim_is_due = false;
	while (is_over_bounds())
		discard(dlist_tail_element(Entry, by_use, &in_use));
	while (!dlist_is_empty(&discarded))
		free_entry(dlist_container(Entry, by_use, dlist_pop_head_node(&discarded)));
}

/* Returns false if there is no such version. */
static bool
load_version(Entry *entry, const VsoStoredContract *stored)
{
	VsoContract *contract = &entry->contract;
	VsoLoadedRules loaded;

	if (!vso_contract_compile(contract, stored->exported))
		return false;
	if (contract->retired)
		return true;

	loaded = vso_rules_load(contract);
	contract->rules = loaded.rules;
	entry->faults = loaded.faults;
	entry->function_hashes = loaded.function_hashes;
	if (loaded.rules != NULL && !stored->require_key_is_set)
		contract->require_key = contract->external || vso_rules_guard_execution(contract->rules);
	return true;
}

/* The entry hears of invalidations from the start, and an error leaves nothing of it. */
static Entry *
load_entry(const VsoStoredContract *stored, int32 version, const char *spec, int32 asked_version)
{
	Oid anchor = vso_anchor_find(stored->settings.id, stored->settings.name);
	MemoryContext context =
		AllocSetContextCreate(cache_context, "vso contract", ALLOCSET_START_SMALL_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	Entry *entry = palloc(sizeof(Entry));

	*entry = (Entry){.contract = stored->settings,
					 .asked_version = asked_version,
					 .latest_version = stored->latest_version,
					 .loading = true,
					 .anchor = anchor,
					 .context = context};
	dlist_push_head(&by_anchor[anchor % MAX_ENTRIES], &entry->by_anchor);

	PG_TRY();
	{
		VsoContract *contract = &entry->contract;

		entry->spec = pstrdup(spec);
		MemoryContextSetIdentifier(context, entry->spec);
		contract->name = pstrdup(contract->name);
		contract->tool = contract->tool ? pstrdup(contract->tool) : NULL;
		contract->owner = vso_anchor_owner(anchor);
		contract->version = version;
		if (!load_version(entry, stored))
		{
			if (asked_version == 0)
				vso_raise_unknown_version(contract->name, version);
			contract->retired = true;
			entry->asked_version = MISSING_VERSIONS;
		}
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(previous);
		free_entry(entry);
		PG_RE_THROW();
	}
	PG_END_TRY();

	MemoryContextSwitchTo(previous);
	entry->loading = false;
	return entry;
}

static dlist_head *
spec_chain(const char *spec, int32 version)
{
	return &by_spec[(hash_bytes((const unsigned char *) spec, strlen(spec)) + version) %
					MAX_ENTRIES];
}

static void
publish(Entry *entry)
{
	entry->bytes = MemoryContextMemAllocated(entry->context, true);
	entry_count++;
	byte_count += entry->bytes;
	dlist_push_head(spec_chain(entry->spec, entry->asked_version), &entry->by_spec);
	dlist_push_head(&in_use, &entry->by_use);
}

/*
 * Loading takes several queries, each of the latest data.  If a deploy commits between them, the
 * parts could be of different moments, such as the old version without the rules that it had; so
 * the load counts only if the contract's revision is still the same at its end.
 *
 * The result can already be stale, and under debug_discard_caches always is.  It was true a moment
 * ago, which is all that any entry promises, so it serves this call.
 */
static Entry *
load(const char *spec, int32 asked_version, const VsoPrivilege *privilege)
{
	int32 spec_version;
	const char *name = vso_spec_split(spec, &spec_version);

	if (cache_context == NULL)
		start_cache();

	for (;;)
	{
		VsoStoredContract before;
		VsoStoredContract after;
		int32 version = asked_version > 0 ? asked_version : spec_version;
		Entry *entry;

		CHECK_FOR_INTERRUPTS();
		if (!vso_contract_read(name, &before))
			vso_raise_unknown_contract(name);

		/* A stranger must not set off a compilation, or learn from its errors. */
		if (privilege != NULL)
			vso_anchor_require(before.settings.id, name, GetUserId(), *privilege);

		entry =
			load_entry(&before, version > 0 ? version : before.active_version, spec, asked_version);
		dlist_push_head(&discarded, &entry->by_use); /* where an error can leave it */
		if (!vso_contract_read(name, &after) || after.settings.id != before.settings.id ||
			after.revision != before.revision)
			continue;
		if (entry->faults != NIL)
			vso_rules_raise_faults(&entry->contract, entry->faults);

		dlist_delete(&entry->by_use);
		publish(entry);
		return entry;
	}
}

static inline bool
is_entry_for(const Entry *entry, const char *spec, int32 version)
{
	return entry->asked_version == version && strcmp(entry->spec, spec) == 0;
}

static Entry *
find(const char *spec, int32 version)
{
	dlist_iter iter;

	dlist_foreach (iter, spec_chain(spec, version))
	{
		Entry *entry = dlist_container(Entry, by_spec, iter.cur);

		if (!is_entry_for(entry, spec, version))
			continue;
		if (entry->stale)
		{
			discard(entry);
			return NULL;
		}
		dlist_move_head(&in_use, &entry->by_use);
		return entry;
	}
	return NULL;
}

static pg_noinline Entry *
find_or_load(const char *spec, int32 version, const VsoPrivilege *privilege)
{
	Entry *entry = find(spec, version);

	if (entry != NULL)
		return entry;

	entry = find(spec, MISSING_VERSIONS);
	if (entry == NULL || version <= entry->latest_version)
		return load(spec, version, privilege);
	entry->contract.version = version;
	return entry;
}

static inline Entry *
get_entry(const char *spec, int32 version, const VsoPrivilege *privilege)
{
	if (unlikely(trim_is_due))
		trim();
	AcceptInvalidationMessages();
	if (last_used == NULL || !is_entry_for(last_used, spec, version) || last_used->stale)
		last_used = find_or_load(spec, version, privilege);
	return last_used;
}

const VsoContract *
vso_contract_get(const char *spec, int32 version, VsoPrivilege privilege)
{
	Entry *entry;

	if (spec == NULL)
		vso_raise_unknown_contract(NULL);
	entry = get_entry(spec, Max(version, 0), &privilege);
	vso_contract_require(&entry->contract, privilege);
	return &entry->contract;
}

const VsoContract *
vso_contract_open(int32 id, int32 version)
{
	const char *name = vso_contract_name(id);
	Entry *entry = name ? get_entry(name, version, NULL) : NULL;

	if (entry == NULL || entry->contract.id != id)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("the contract has been dropped"),
				errhint("Make the request again under a contract from vso.contracts."));
	return &entry->contract;
}

void
vso_contract_require(const VsoContract *contract, VsoPrivilege privilege)
{
	Entry *entry = (Entry *) unconstify(VsoContract *, contract);
	Oid role = GetUserId();

	if (unlikely(entry->role != role || entry->role_epoch != role_epoch || entry->stale))
	{
		uint64 epoch = role_epoch; /* reading the catalogs can advance it */

		entry->held = vso_anchor_privileges(entry->anchor, role);
		entry->role = role;
		entry->role_epoch = epoch;
	}
	if (unlikely(!vso_privileges_include(entry->held, privilege)))
		vso_raise_denied(contract->name, role, privilege);
}
