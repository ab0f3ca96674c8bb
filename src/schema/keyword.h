/*
 * keyword.h
 *	  The table of keywords, from which schemas are read and meta-schemas are made.
 *
 * dialect.c has the table, and keyword_shape.c knows the shapes of their values.
 */
#ifndef VSO_KEYWORD_H
#define VSO_KEYWORD_H

#include "schema/dialect.h"

typedef enum VsoVocabulary
{
	VSO_VOCAB_CORE = 0x01,
	VSO_VOCAB_APPLICATOR = 0x02,
	VSO_VOCAB_UNEVALUATED = 0x04,
	VSO_VOCAB_VALIDATION = 0x08,
	VSO_VOCAB_META_DATA = 0x10,
	VSO_VOCAB_FORMAT = 0x20,
	VSO_VOCAB_CONTENT = 0x40,
	VSO_VOCAB_STANDARD = 0x7F,
	VSO_VOCAB_FORMAT_ASSERTION = 0x80
} VsoVocabulary;

typedef struct VsoDialect
{
	VsoDraft draft;
	int vocabularies;
} VsoDialect;

/* What a keyword's value must be.  The comments give the type of the field that it is read into. */
typedef enum VsoKeywordShape
{
	VSO_SHAPE_ANY,				 /* VsoValue */
	VSO_SHAPE_STRING,			 /* VsoValue */
	VSO_SHAPE_REGEX,			 /* VsoValue */
	VSO_SHAPE_REFERENCE,		 /* VsoValue */
	VSO_SHAPE_ID,				 /* VsoValue */
	VSO_SHAPE_ANCHOR,			 /* VsoValue */
	VSO_SHAPE_ARRAY,			 /* VsoValue */
	VSO_SHAPE_SET,				 /* VsoValue */
	VSO_SHAPE_NAMES,			 /* VsoValue */
	VSO_SHAPE_NUMBER,			 /* VsoValue */
	VSO_SHAPE_POSITIVE,			 /* VsoValue */
	VSO_SHAPE_SWITCH,			 /* VsoValue; a boolean whose presence matters */
	VSO_SHAPE_SWITCHES,			 /* VsoValue */
	VSO_SHAPE_BOOLEAN,			 /* bool */
	VSO_SHAPE_COUNT,			 /* uint32 */
	VSO_SHAPE_TYPES,			 /* uint8 */
	VSO_SHAPE_SCHEMA,			 /* VsoNode * */
	VSO_SHAPE_SCHEMA_OR_BOOLEAN, /* VsoNode *; differs from the last in draft 4 alone */
	VSO_SHAPE_SCHEMAS,			 /* VsoNodes */
	VSO_SHAPE_ITEMS,			 /* "items" or "prefix_items" */
	VSO_SHAPE_DEFINITIONS,		 /* none */
	VSO_SHAPE_PROPERTIES,		 /* VsoProperties */
	VSO_SHAPE_PATTERNS,			 /* VsoProperties */
	VSO_SHAPE_NAME_LISTS,		 /* VsoProperties */
	VSO_SHAPE_DEPENDENCIES		 /* VsoProperties */
} VsoKeywordShape;

typedef struct VsoKeyword
{
	const char *name;
	uint32 len;
	VsoDraft first;
	VsoDraft last;
	VsoVocabulary vocabulary;
	VsoKeywordShape shape;
	uint8 types;  /* of the values that it can make invalid */
	size_t field; /* an offset in VsoSubschema; 0 if the value is only checked */
} VsoKeyword;

/* Ends with a NULL name. */
extern const VsoKeyword vso_keywords[];

extern bool vso_dialect_has(VsoDialect dialect, const VsoKeyword *keyword);
extern const VsoKeyword *vso_keyword_find(VsoDialect dialect, VsoValue name);

/* The draft whose meta-schema has this URI, as people write it. */
extern bool vso_draft_by_uri(const char *uri, VsoDraft *draft);
extern const char *vso_draft_uri(VsoDraft draft);

/* The vocabularies named by a standard URI, whose "folder" is "vocab" or "meta"; else 0. */
extern int vso_vocabulary_by_uri(const char *uri, const char *folder, VsoDraft *draft);

/* keyword_shape.c: what the value should have been, in words, or NULL.  Ignores subschemas. */
extern const char *vso_keyword_shape_check(VsoKeywordShape shape, VsoDraft draft, VsoValue value);

/* The VSO_TYPE_ bits of a valid "type". */
extern uint8 vso_types_read(VsoValue value);

/* The standard meta-schema with this URI, made from the table; or NULL. */
extern const Jsonb *vso_meta_schema(const char *uri);

#endif
