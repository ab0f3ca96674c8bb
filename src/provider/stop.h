/*
 * stop.h
 *	  What each API's stop values and error codes mean.
 */
#ifndef VSO_STOP_H
#define VSO_STOP_H

#include "base/failure.h"
#include "json/value.h"

/* A table of these ends with a NULL value, whose status is that of any value not listed. */
typedef struct VsoStop
{
	const char *value;
	VsoFailure status;
} VsoStop;

extern const VsoStop vso_chat_stops[];
extern const VsoStop vso_responses_statuses[];
extern const VsoStop vso_responses_incomplete_reasons[];
extern const VsoStop vso_anthropic_stops[];
extern const VsoStop vso_anthropic_batch_results[];
extern const VsoStop vso_gemini_stops[];
extern const VsoStop vso_interactions_statuses[];
extern const VsoStop vso_bedrock_stops[];
extern const VsoStop vso_error_codes[];

extern VsoFailure vso_stop_status(const VsoStop *table, VsoValue value);

/* For a value that came without its envelope: any API's, or the name of a status. */
extern VsoFailure vso_any_stop_status(VsoValue value);

/* Reads "ok", or a failure class that an output can carry. */
extern bool vso_status_by_name(VsoValue name, VsoFailure *status);

#endif
