/*
 * compat.h
 *	  Shims that let the rest of vso use one spelling on PostgreSQL 15 to 18.
 */
#ifndef VSO_COMPAT_H
#define VSO_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "vso needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#endif
