/*
 * plain.h
 *	  Telling which expressions can run without a shield.
 */
#ifndef VSO_PLAIN_H
#define VSO_PLAIN_H

#include "nodes/nodes.h"

/*
 * Is the result of a planned expression the same for every role, snapshot and setting but TimeZone,
 * and does it hold nothing but memory when it raises a data exception?
 */
extern bool vso_is_plain(Node *expr);

#endif
