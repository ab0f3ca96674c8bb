/*
 * equal.h
 *	  Equality and hashing of JSON values by value: 1.0 equals 1.00, and neither equals true.
 */
#ifndef VSO_EQUAL_H
#define VSO_EQUAL_H

#include "json/value.h"

/* Two absent values are equal. */
extern bool vso_equal(VsoValue a, VsoValue b);

/* Equal values hash alike.  The hash may change between releases, so never store it. */
extern uint64 vso_hash(VsoValue value);

/* Finds the first element that equals an earlier one, in linear time. */
extern bool vso_find_duplicate(VsoValue array, uint32 *first, uint32 *second);

#endif
