/*
 * dialect.h
 *	  The drafts of JSON Schema, and what others may ask about their keywords.
 */
#ifndef VSO_DIALECT_H
#define VSO_DIALECT_H

#include "nodes/pg_list.h"

#include "json/value.h"

/* In order, and numbered as vso_format_find() expects. */
typedef enum VsoDraft
{
	VSO_DRAFT_4 = 4,
	VSO_DRAFT_6 = 6,
	VSO_DRAFT_7 = 7,
	VSO_DRAFT_2019 = 2019,
	VSO_DRAFT_2020 = 2020
} VsoDraft;

/* "draft4", "draft6", "draft7", "2019-09" or "2020-12". */
extern const char *vso_draft_name(VsoDraft draft);

/*
 * Is it a keyword of that draft, annotations included?  "definitions", "$defs" and "dependencies"
 * are keywords of every draft.
 */
extern bool vso_is_keyword(VsoDraft draft, VsoValue name);

/* The types that a keyword of any draft can make invalid; none if it annotates or defines. */
extern uint8 vso_keyword_types(VsoValue name);

/* The draft's keywords, as C strings. */
extern List *vso_keyword_names(VsoDraft draft);

/* The names, as C strings, that "type" needs to allow these VSO_TYPE_ bits. */
extern List *vso_type_names(uint8 types);

#endif
