/*
 * indexable.h
 *	  Rewriting a rule's subqueries so that they can use indexes.
 */
#ifndef VSO_INDEXABLE_H
#define VSO_INDEXABLE_H

#include "nodes/nodes.h"

/* An expression that has the same value.  The argument is left alone. */
extern Node *vso_make_indexable(Node *expr);

#endif
