/*
 * detoast.h
 *	  Fetching a stored jsonb.
 */
#ifndef VSO_DETOAST_H
#define VSO_DETOAST_H

#include "utils/jsonb.h"

/* As DatumGetJsonbP(), but quicker on a value that pglz has compressed. */
extern Jsonb *vso_detoast(Datum datum);

#endif
