/*
 * print.h
 *	  A jsonb as text of bounded length.
 */
#ifndef VSO_PRINT_H
#define VSO_PRINT_H

#include "utils/jsonb.h"

/* The text that a cast gives, except that 1e100000 does not become 100,001 digits. */
extern char *vso_print(const Jsonb *doc);

#endif
