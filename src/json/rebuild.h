/*
 * rebuild.h
 *	  Writing a jsonb from the values of another, byte for byte as the server would.
 *
 * pushJsonbValue() takes every container apart and sorts its keys again.  Here the caller adds an
 * object's keys, already in order, and then its values; and a whole container is one memcpy.
 */
#ifndef VSO_REBUILD_H
#define VSO_REBUILD_H

#include "json/value.h"

/* An array or object that is being written.  Positions count from the start of the buffer. */
typedef struct VsoContainer
{
	int entries;
	int data;
	int index; /* of the next child */
	int child; /* where the next child starts, before any padding */
} VsoContainer;

/* "size" is a guess at the result's. */
extern void vso_rebuild_begin(StringInfo out, int size);
extern Jsonb *vso_rebuild_end(StringInfo out);

/* Starts the root, or the next child of another container. */
extern VsoContainer vso_rebuild_open(StringInfo out, VsoKind kind, uint32 len);

/* Counts the container that has just been written as the next child. */
extern void vso_rebuild_add_written(StringInfo out, VsoContainer *parent);

extern void vso_rebuild_add(StringInfo out, VsoContainer *parent, VsoValue child);

#endif
