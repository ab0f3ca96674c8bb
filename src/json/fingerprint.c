/*
 * fingerprint.c
 *	  The SHA-256 of a document's canonical form.
 *
 * Keys and audit rows store fingerprints for ever, so this form must never change.  It owes
 * nothing to the platform: "count" is 4 bytes and the other integers 2, most significant first.
 *
 *		null, true, false	"n", "t", "f"
 *		string				"s", count of bytes, the UTF-8
 *		array				"a", count of elements, each element
 *		object				"o", count of properties, each name (as a string) and then its value;
 *							names in order of length in bytes, then of their bytes
 *		zero				"0"
 *		other number		"+" or "-", count of digits, weight (two's complement), each digit
 *
 * A number is the sum of digit[i] * 10000 ^ (weight - i), with neither the first digit nor the last
 * zero.  So 1.0 and 1 are alike, and 1e100000 takes nine bytes.
 */
#include "postgres.h"

/* A server that was built without OpenSSL does not choose a version of its API. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "fmgr.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"

#include "base/quiet.h"
#include "json/fingerprint.h"
#include "json/number.h"

/*
 * The form is gathered in a buffer, since each call to the hash costs as much as many bytes do. The
 * server's SHA-256 would take longer to set up than this one takes to hash a tool call.
 */
typedef struct Digest
{
	SHA256_CTX hash;
	size_t used;
	uint8 buffer[2048];
} Digest;

static void
flush(Digest *digest)
{
	CHECK_FOR_INTERRUPTS();
	SHA256_Update(&digest->hash, digest->buffer, digest->used);
	digest->used = 0;
}

static inline void
add_bytes(Digest *digest, const void *bytes, size_t len)
{
	if (unlikely(len > sizeof(digest->buffer) - digest->used))
	{
		flush(digest);
		SHA256_Update(&digest->hash, bytes, len);
		return;
	}
	memcpy(digest->buffer + digest->used, bytes, len);
	digest->used += len;
}

static inline void
add_int16(Digest *digest, int16 value)
{
	uint16 ordered = pg_hton16(value);

	add_bytes(digest, &ordered, sizeof(ordered));
}

static inline void
add_header(Digest *digest, char tag, uint32 count)
{
	uint32 ordered = pg_hton32(count);

	add_bytes(digest, &tag, 1);
	add_bytes(digest, &ordered, sizeof(ordered));
}

static inline void
add_string(Digest *digest, VsoValue string)
{
	add_header(digest, 's', string.len);
	add_bytes(digest, string.data, string.len);
}

static void
add_number(Digest *digest, VsoNumber number)
{
	if (number.sign == 0)
	{
		add_bytes(digest, "0", 1);
		return;
	}
	add_header(digest, number.sign > 0 ? '+' : '-', number.ndigits);
	add_int16(digest, number.weight);
	for (int i = 0; i < number.ndigits; i++)
		add_int16(digest, vso_digit(number, i));
}

static void
add_value(Digest *digest, VsoValue value)
{
	VsoValue key;
	VsoValue child;

	switch (value.kind)
	{
		case VSO_JSON_STRING:
			add_string(digest, value);
			break;
		case VSO_JSON_NUMBER:
			add_number(digest, vso_number(value));
			break;
		case VSO_JSON_ARRAY:
			check_stack_depth();
			add_header(digest, 'a', value.len);
			for (VsoCursor c = vso_elements(value); vso_next_element(&c, &child);)
				add_value(digest, child);
			break;
		case VSO_JSON_OBJECT:
			check_stack_depth();
			add_header(digest, 'o', value.len);
			for (VsoCursor c = vso_members(value); vso_next_member(&c, &key, &child);)
			{
				add_string(digest, key);
				add_value(digest, child);
			}
			break;
		default:
			add_bytes(digest,
					  value.kind == VSO_JSON_TRUE	 ? "t"
					  : value.kind == VSO_JSON_FALSE ? "f"
													 : "n",
					  1);
			break;
	}
}

void
vso_fingerprint(const Jsonb *doc, VsoFingerprint *result)
{
	Digest digest;

	SHA256_Init(&digest.hash);
	digest.used = 0;
	add_value(&digest, vso_value(doc));
	flush(&digest);
	SHA256_Final(result->bytes, &digest.hash);
}

PG_FUNCTION_INFO_V1(vso_sql_fingerprint);

Datum
vso_sql_fingerprint(PG_FUNCTION_ARGS)
{
	ErrorContextCallback quiet;
	VsoFingerprint fingerprint;
	char hex[sizeof(fingerprint.bytes) * 2];

	vso_quiet_begin(&quiet);
	vso_fingerprint(PG_GETARG_JSONB_P(0), &fingerprint);
	vso_quiet_end(&quiet);

	hex_encode((const char *) fingerprint.bytes, sizeof(fingerprint.bytes), hex);
	PG_RETURN_TEXT_P(cstring_to_text_with_len(hex, sizeof(hex)));
}
