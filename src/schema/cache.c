/*
 * cache.c
 *	  The backend's compiled schemas: found by their stored bytes, and bounded by their memory.
 *
 * A compressed argument is compared as it is, so only a miss pays for decompression.
 *
 * Nothing is pinned.  An entry can be evicted only by another look-up, and none happens while a
 * document is being checked.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "port/pg_crc32c.h"
#include "utils/memutils.h"

#include "json/value.h"
#include "schema/cache.h"
#include "schema/uri.h"

/* The newest entry stays even if it alone is larger. */
#define CACHE_BYTES (32 * 1024 * 1024)

typedef struct Bytes
{
	const char *data;
	uint32 len;
	bool compressed;
} Bytes;

typedef struct Key
{
	Bytes schema;
	Bytes refs;
	bool formats;
} Key;

/* Lives in its own memory context, with its key and its schema. */
typedef struct VsoCacheEntry
{
	Key key;
	const VsoSchema *schema;
	dlist_node use; /* most recent first */
	MemoryContext context;
	Size bytes;
	bool used; /* since "bytes" was measured */
} VsoCacheEntry;

typedef struct Slot
{
	const Key *key;
	VsoCacheEntry *entry;
	uint32 hash;
	char status;
} Slot;

static bool
bytes_equal(Bytes a, Bytes b)
{
	return a.len == b.len && a.compressed == b.compressed && memcmp(a.data, b.data, a.len) == 0;
}

static bool
keys_equal(const Key *a, const Key *b)
{
	return a->formats == b->formats && bytes_equal(a->schema, b->schema) &&
		   bytes_equal(a->refs, b->refs);
}

static uint32
hash_key(const Key *key)
{
	pg_crc32c crc = key->formats;

	COMP_CRC32C(crc, key->schema.data, key->schema.len);
	COMP_CRC32C(crc, key->refs.data, key->refs.len);
	return crc;
}

#define SH_PREFIX slots
#define SH_ELEMENT_TYPE Slot
#define SH_KEY_TYPE const Key *
#define SH_KEY key
#define SH_HASH_KEY(table, key) hash_key(key)
#define SH_EQUAL(table, a, b) keys_equal(a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, slot) ((slot)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

uint64 vso_cache_epoch = 1;

static slots_hash *slots;
static dlist_head entries = DLIST_STATIC_INIT(entries);
static Size total_bytes;

static Bytes
stored_bytes(Datum datum)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(datum);

	if (VARATT_IS_EXTERNAL(value))
		value = detoast_external_attr(value);
	return (Bytes){VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value), VARATT_IS_COMPRESSED(value)};
}

static void
keep_bytes(Bytes *bytes)
{
	bytes->data = memcpy(palloc(bytes->len), bytes->data, bytes->len);
}

const Jsonb *
vso_find_in_refs(const char *uri, void *arg)
{
	VsoValue refs = *(VsoValue *) arg;
	VsoValue found = vso_property(refs, uri);
	VsoValue name;
	VsoValue document;

	for (VsoCursor c = vso_members(refs);
		 !vso_present(found) && vso_next_member(&c, &name, &document);)
	{
		CHECK_FOR_INTERRUPTS();
		if (strcmp(vso_uri_split(vso_uri_resolve("", vso_cstring(name)), NULL), uri) == 0)
			found = document;
	}
	return vso_present(found) ? vso_value_jsonb(found) : NULL;
}

/* The entry's context is a child of the current one, so that an error frees it. */
static VsoCacheEntry *
compile_entry(VsoSchemaKey arguments, const Key *key)
{
	const Jsonb *source = DatumGetJsonbP(arguments.schema);
	VsoValue refs = vso_value(DatumGetJsonbP(arguments.refs));
	VsoSchemaOptions options = {arguments.formats, vso_find_in_refs, &refs};
	MemoryContext context;
	MemoryContext caller;
	VsoCacheEntry *entry;

	if (refs.kind != VSO_JSON_OBJECT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("refs must be a JSON object that maps URIs to schemas"));

	context = AllocSetContextCreate(CurrentMemoryContext, "vso schema", ALLOCSET_SMALL_MINSIZE,
									ALLOCSET_DEFAULT_INITSIZE / 2, ALLOCSET_DEFAULT_INITSIZE * 8);
	caller = MemoryContextSwitchTo(context);
	entry = palloc(sizeof(VsoCacheEntry));
	*entry = (VsoCacheEntry){*key, vso_schema_compile(source, &options, NULL), .context = context};
	keep_bytes(&entry->key.schema);
	keep_bytes(&entry->key.refs);
	MemoryContextSwitchTo(caller);
	return entry;
}

/* Entries grow in use, as their regular expressions build up state. */
static void
measure_used_entries(void)
{
	dlist_iter iter;

	dlist_foreach (iter, &entries)
	{
		VsoCacheEntry *entry = dlist_container(VsoCacheEntry, use, iter.cur);

		if (!entry->used)
			break;
		total_bytes -= entry->bytes;
		entry->bytes = MemoryContextMemAllocated(entry->context, true);
		total_bytes += entry->bytes;
		entry->used = false;
	}
}

/* Also sends every handle back to vso_cache_find(), which notes the entries that are in use. */
static void
make_room(void)
{
	vso_cache_epoch++;
	measure_used_entries();
	while (total_bytes > CACHE_BYTES && dlist_has_next(&entries, dlist_head_node(&entries)))
	{
		VsoCacheEntry *oldest = dlist_tail_element(VsoCacheEntry, use, &entries);

		slots_delete(slots, &oldest->key);
		dlist_delete(&oldest->use);
		total_bytes -= oldest->bytes;
		MemoryContextDelete(oldest->context);
	}
}

static VsoCacheEntry *
find_entry(VsoSchemaKey arguments, const Key *key)
{
	uint32 hash = hash_key(key);
	VsoCacheEntry *entry;
	Slot *slot;
	bool found;

	if (slots == NULL)
		slots = slots_create(
			AllocSetContextCreate(TopMemoryContext, "vso schemas", ALLOCSET_SMALL_SIZES), 16, NULL);
	if ((slot = slots_lookup_hash(slots, key, hash)) != NULL)
		return slot->entry;

	entry = compile_entry(arguments, key);
	slots_insert_hash(slots, &entry->key, hash, &found)->entry = entry;
	MemoryContextSetParent(entry->context, slots->ctx);
	dlist_push_head(&entries, &entry->use);
	entry->used = true;
	make_room();
	return entry;
}

void
vso_cache_find(VsoCacheHandle *handle, VsoSchemaKey arguments)
{
	Key key = {stored_bytes(arguments.schema), stored_bytes(arguments.refs), arguments.formats};
	VsoCacheEntry *entry;

	if (vso_cache_holds(handle) && keys_equal(&handle->entry->key, &key))
		return;
	entry = find_entry(arguments, &key);
	dlist_move_head(&entries, &entry->use);
	entry->used = true;
	*handle = (VsoCacheHandle){entry, entry->schema, vso_cache_epoch};
}
