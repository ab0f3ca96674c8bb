/*
 * rebuild.c
 *	  Writing a jsonb from the values of another.
 */
#include "postgres.h"

#include "json/rebuild.h"

static inline char *
reserve(StringInfo out, int bytes)
{
	if (unlikely(out->len + bytes >= out->maxlen))
		enlargeStringInfo(out, bytes);
	out->len += bytes;
	return out->data + out->len - bytes;
}

static inline char *
reserve_aligned(StringInfo out, int bytes)
{
	while (out->len % sizeof(uint32) != 0)
		*reserve(out, 1) = 0;
	return reserve(out, bytes);
}

void
vso_rebuild_begin(StringInfo out, int size)
{
	*out = (StringInfoData){
		.data = palloc(size + VARHDRSZ), .len = VARHDRSZ, .maxlen = size + VARHDRSZ};
}

Jsonb *
vso_rebuild_end(StringInfo out)
{
	SET_VARSIZE(out->data, out->len);
	return (Jsonb *) out->data;
}

VsoContainer
vso_rebuild_open(StringInfo out, VsoKind kind, uint32 len)
{
	int entries = sizeof(JEntry) * (kind == VSO_JSON_OBJECT ? 2 * len : len);

	*(uint32 *) reserve_aligned(out, sizeof(uint32) + entries) =
		len | (kind == VSO_JSON_OBJECT ? JB_FOBJECT : JB_FARRAY);
	return (VsoContainer){.entries = out->len - entries, .data = out->len, .child = out->len};
}

static inline void
add_entry(StringInfo out, VsoContainer *parent, JEntry type)
{
	JEntry *entries = (JEntry *) (out->data + parent->entries);

	if (parent->index % JB_OFFSET_STRIDE == 0)
		entries[parent->index++] = type | JENTRY_HAS_OFF | (out->len - parent->data);
	else
		entries[parent->index++] = type | (out->len - parent->child);
	parent->child = out->len;
}

void
vso_rebuild_add_written(StringInfo out, VsoContainer *parent)
{
	add_entry(out, parent, JENTRY_ISCONTAINER);
}

void
vso_rebuild_add(StringInfo out, VsoContainer *parent, VsoValue child)
{
	if (child.kind == VSO_JSON_STRING)
		memcpy(reserve(out, child.len), child.data, child.len);
	else if (child.kind == VSO_JSON_NUMBER || vso_is_container(child))
	{
		int size = child.kind == VSO_JSON_NUMBER ? VARSIZE_ANY(child.data)
												 : vso_value_unpack(child).val.binary.len;

		memcpy(reserve_aligned(out, size), child.data, size);
	}
	add_entry(out, parent, (JEntry) (Min(child.kind, VSO_JSON_ARRAY) - 1) << 28);
}
