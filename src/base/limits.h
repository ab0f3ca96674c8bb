/*
 * limits.h
 *	  The limits that the manual states.
 */
#ifndef VSO_LIMITS_H
#define VSO_LIMITS_H

/* Far above what a model writes, and low enough to bound the work on one document or schema. */
#define VSO_MAX_BYTES (16 * 1024 * 1024)

/* Arrays and objects inside one another. */
#define VSO_MAX_DEPTH 256

/* Subschemas in one schema, and those that apply to one value once references are followed. */
#define VSO_MAX_SUBSCHEMAS 200000

/* Subschemas that apply to one value, each within the last. */
#define VSO_MAX_REF_DEPTH 1000

/* The memory for one schema's patterns, each of which takes far more than its text. */
#define VSO_MAX_PATTERN_MEMORY (256 * 1024 * 1024)

/* Violations in one report; nobody acts on more. */
#define VSO_MAX_VIOLATIONS 100

/* An idempotency key or a principal; both must fit one btree entry. */
#define VSO_MAX_KEY_BYTES 255

/* Feedback goes into a prompt, and is paid for by the token. */
#define VSO_MAX_FEEDBACK_BYTES 2000

#endif
