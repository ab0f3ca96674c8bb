/*
 * response.h
 *	  Reading one response of any API.
 */
#ifndef VSO_RESPONSE_H
#define VSO_RESPONSE_H

#include "provider/turn.h"

/* NULL for a bare error, a chunk of a stream, and anything else.  "response" may be NULL. */
extern const char *vso_response_provider(VsoEnvelope *envelope, const VsoTree *response);

/* Adds at least one output to the envelope. */
extern void vso_read_response(VsoEnvelope *envelope, const VsoTree *response);

#endif
