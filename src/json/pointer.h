/*
 * pointer.h
 *	  JSON Pointers (RFC 6901).
 */
#ifndef VSO_POINTER_H
#define VSO_POINTER_H

#include "json/value.h"

/* Appends "/" and one name, with "~" and "/" escaped. */
extern void vso_pointer_append(StringInfo pointer, VsoValue name);

/* A new pointer, one name longer. */
extern char *vso_pointer_child(const char *pointer, const char *name);

/* Is it empty or led by "/", with "0" or "1" after each "~"? */
extern bool vso_pointer_is_valid(const char *pointer, size_t len);

/*
 * Takes the first name off a valid pointer, unescaped and in a new string; false at the end.
 *
 * for (const char *rest = pointer; vso_pointer_next(&rest, &name);)
 */
extern bool vso_pointer_next(const char **rest, VsoValue *name);

/* The property or element that one name of a pointer selects; absent if there is none. */
extern VsoValue vso_pointer_step(VsoValue parent, VsoValue name);

#endif
