/*
 * output.h
 *	  The answers and tool calls inside a provider's response.
 */
#ifndef VSO_OUTPUT_H
#define VSO_OUTPUT_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "base/failure.h"

/* The SQL type vso.output.  Any pointer may be NULL. */
typedef struct VsoOutput
{
	int32 item;
	const char *provider;
	const char *api;
	const char *model;
	const char *response_id;
	const char *custom_id;
	VsoFailure status;
	const char *tool;
	const char *call_id;
	const text *body;
} VsoOutput;

/* Each returns at least one VsoOutput, and never raises on a bad response. */
extern List *vso_outputs_from_text(const char *response, size_t len);
extern List *vso_outputs_from_jsonb(const Jsonb *response);

/* Reads a vso.output value.  A NULL or unknown status is VSO_PROVIDER_ERROR. */
extern void vso_output_from_datum(Datum value, VsoOutput *output);

#endif
