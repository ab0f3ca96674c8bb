/*
 * detoast.c
 *	  Fetching a stored jsonb.
 *
 * The server takes longer to decompress a document than vso takes to validate it, because pglz's
 * decoder branches on every byte and calls memcpy() for every match.  The format is on disk and so
 * cannot change; common/pg_lzcompress.c describes it.  This decoder copies in fixed sizes, which
 * needs slack after its input and its output.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/toast_compression.h"
#include "port/pg_bitutils.h"

#include "base/compat.h"
#include "json/detoast.h"

#define CHUNK 16

/* A control byte governs eight items, each a literal or a match of two or three bytes. */
#define INPUT_SLACK (1 + 8 * 3 + 8)
#define OUTPUT_SLACK (18 * CHUNK)

static inline void
copy_chunk(uint8 *to, const uint8 *from)
{
	uint8 chunk[CHUNK];

	memcpy(chunk, from, CHUNK);
	memcpy(to, chunk, CHUNK);
}

/* Copies what is left of a match after its first chunks. */
static inline void
finish_match(uint8 *out, size_t offset, size_t len)
{
	if (offset >= CHUNK)
	{
		for (size_t i = 2 * CHUNK; i < len; i += CHUNK)
			copy_chunk(out + i, out + i - offset);
		return;
	}

	/* It overlaps itself, so it repeats; each copy doubles what there is to copy from. */
	for (size_t done = offset, period = offset; done < len; done += Min(period, CHUNK))
	{
		period *= period < CHUNK ? 2 : 1;
		copy_chunk(out + done, out + done - period);
	}
}

/* Returns false unless the input gives exactly "size" bytes. */
static bool
decompress(const uint8 *in, size_t len, uint8 *start, size_t size)
{
	const uint8 *end = in + len;
	uint8 *out = start;

	while (in < end && out < start + size)
	{
		/* A set bit is a match, and the ninth ends the group. */
		uint32 control = *in++ | 0x100;

		for (;;)
		{
			int literals = pg_rightmost_one_pos32(control);
			size_t offset;
			size_t match;
			bool extended;

			memcpy(out, in, 8);
			in += literals;
			out += literals;
			control >>= literals + 1;
			if (control == 0)
				break;

			extended = (in[0] & 0x0F) == 0x0F;
			match = (in[0] & 0x0F) + 3 + (in[2] & -extended);
			offset = (in[0] & 0xF0) << 4 | in[1];
			if (unlikely(offset - 1 >= (size_t) (out - start)))
				return false;
			copy_chunk(out, out - offset);
			copy_chunk(out + CHUNK, out + CHUNK - offset);
			if (unlikely(match > (offset < CHUNK ? offset : 2 * CHUNK)))
			{
				if (out + match > start + size)
					return false;
				finish_match(out, offset, match);
			}
			in += 2 + extended;
			out += match;
		}
	}

	/* The last group's unused bits were taken for literals, as many read as written. */
	return in >= end && out - (in - end) == start + size;
}

Jsonb *
vso_detoast(Datum datum)
{
	struct varlena *stored = (struct varlena *) DatumGetPointer(datum);
	size_t len;
	size_t size;
	uint8 *result;
	uint8 *input;

	if (VARATT_IS_EXTERNAL(stored))
		stored = detoast_external_attr(stored);
	if (!VARATT_IS_COMPRESSED(stored) ||
		VARDATA_COMPRESSED_GET_COMPRESS_METHOD(stored) != TOAST_PGLZ_COMPRESSION_ID)
		return DatumGetJsonbP(PointerGetDatum(stored));

	len = VARSIZE(stored) - VARHDRSZ_COMPRESSED;
	size = VARDATA_COMPRESSED_GET_EXTSIZE(stored);
	result = palloc_extended(VARHDRSZ + size + OUTPUT_SLACK + len + INPUT_SLACK, MCXT_ALLOC_HUGE);
	input = result + VARHDRSZ + size + OUTPUT_SLACK;
	memcpy(input, (char *) stored + VARHDRSZ_COMPRESSED, len);
	memset(input + len, 0, INPUT_SLACK);
	if (!decompress(input, len, result + VARHDRSZ, size))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg_internal("compressed pglz data is corrupt"));
	SET_VARSIZE(result, VARHDRSZ + size);
	return (Jsonb *) result;
}
