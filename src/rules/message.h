/*
 * message.h
 *	  A rule's message, with {expressions} in it.
 */
#ifndef VSO_RULE_MESSAGE_H
#define VSO_RULE_MESSAGE_H

#include "rules/expr.h"

/* Cuts a message into its expressions and the texts around them, of which there is one more. */
extern void vso_message_split(const char *message, List **texts, List **sources);

/* Fills it in.  "placeholders" are VsoExprs of text or jsonb, or NULL for those kept hidden. */
extern char *vso_message_fill(const List *texts, const List *placeholders, VsoFrame *frame,
							  VsoShield *shield);

#endif
