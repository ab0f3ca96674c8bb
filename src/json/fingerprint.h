/*
 * fingerprint.h
 *	  A digest that is equal exactly for documents that are equal by value.
 */
#ifndef VSO_FINGERPRINT_H
#define VSO_FINGERPRINT_H

#include "common/sha2.h"
#include "utils/jsonb.h"

typedef struct VsoFingerprint
{
	uint8 bytes[PG_SHA256_DIGEST_LENGTH];
} VsoFingerprint;

extern void vso_fingerprint(const Jsonb *doc, VsoFingerprint *result);

#endif
