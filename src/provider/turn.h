/*
 * turn.h
 *	  What the readers of all APIs share: fields of an envelope, and turns of a model.
 *
 * A response holds one or more turns (choices, candidates), and each ends with a stop value.  A
 * turn that ended well gives its tool calls or, if it has none, its answers.  Any other turn gives
 * one output, which carries the failure.
 *
 * SDKs dump unset fields as null and some servers send them empty, so both count as absent.
 */
#ifndef VSO_TURN_H
#define VSO_TURN_H

#include "json/tree.h"
#include "provider/output.h"
#include "provider/stop.h"

typedef struct VsoEnvelope
{
	VsoOutput common; /* what all of the response's outputs share */
	List *outputs;
	bool unreadable; /* a field that matters came twice, or with the wrong type */
	bool too_large;
} VsoEnvelope;

typedef struct VsoTurn
{
	VsoFailure status;
	List *calls;		 /* of VsoOutput */
	List *answers;		 /* of text; those that are finished */
	StringInfoData text; /* the answer being joined, after room for a header; data may be NULL */
	bool superseded;	 /* a server's tool has run since, so more text starts the answer anew */
} VsoTurn;

/* A member that is not null, or NULL.  "object" may be NULL, or any value. */
static inline const VsoTree *
vso_read_member(VsoEnvelope *envelope, const VsoTree *object, const char *name)
{
	VsoValue key = vso_string_of(name);
	const VsoTree *found = NULL;

	if (object == NULL || object->value.kind != VSO_JSON_OBJECT)
		return NULL;
	for (const VsoTree *member = object->first; member != NULL; member = member->next)
	{
		if (vso_key_compare(member->key, key) != 0)
			continue;
		envelope->unreadable |= found != NULL;
		found = member;
	}
	return found != NULL && found->value.kind != VSO_JSON_NULL ? found : NULL;
}

static inline bool
vso_has_content(const VsoTree *node)
{
	if (node == NULL)
		return false;
	if (vso_is_container(node->value))
		return node->first != NULL;
	return node->value.kind == VSO_JSON_STRING ? node->value.len > 0
											   : node->value.kind != VSO_JSON_FALSE;
}

/* The first sign of trouble is the most specific one. */
static inline void
vso_turn_fail(VsoTurn *turn, VsoFailure status)
{
	if (turn->status == VSO_OK)
		turn->status = status;
}

/* A name or an id; NULL unless it is a string with something in it. */
extern const char *vso_label(const VsoTree *node);

extern VsoFailure vso_read_stop(const VsoStop *table, const VsoTree *stop, VsoFailure if_absent);

extern void vso_turn_add_text(VsoEnvelope *envelope, VsoTurn *turn, const VsoTree *piece);
extern void vso_turn_end_answer(VsoTurn *turn);

/* With "quoted", the API sends the arguments as JSON inside a string. */
extern VsoOutput *vso_turn_add_call(VsoEnvelope *envelope, VsoTurn *turn, const VsoTree *call,
									const VsoTree *id, const char *arguments_name, bool quoted);

/* These add outputs to the envelope. */
extern void vso_turn_end(VsoEnvelope *envelope, VsoTurn *turn);
extern void vso_emit_failure(VsoEnvelope *envelope, VsoFailure status);

/* Reads an error object, if it is one.  Its message becomes the body. */
extern bool vso_read_error(VsoEnvelope *envelope, const VsoTree *error);

#endif
