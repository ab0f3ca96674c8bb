/*
 * fuzz.h
 *	  What the fuzz targets and their driver share.
 */
#ifndef VSO_FUZZ_H
#define VSO_FUZZ_H

#include "json/value.h"

/*
 * An input is cut at its first NUL into two texts, each valid UTF-8 and in a block of its own with
 * no terminator.  A target may allocate freely.  An error that it lets out is a find.
 */
typedef void (*FuzzTarget)(VsoValue first, VsoValue second);

extern FuzzTarget fuzz_target(const char *name);

#endif
