/*
 * field.h
 *	  What a schema says about one place in its documents.
 */
#ifndef VSO_FIELD_H
#define VSO_FIELD_H

#include "schema/node.h"

typedef struct VsoField VsoField;

typedef enum VsoFieldType
{
	VSO_FIELD_JSONB,
	VSO_FIELD_INTEGER,
	VSO_FIELD_NUMBER,
	VSO_FIELD_DECIMAL, /* a number, or a string that is meant to spell one */
	VSO_FIELD_TEXT,
	VSO_FIELD_BOOLEAN,
	VSO_FIELD_DATE,
	VSO_FIELD_TIMESTAMP,
	VSO_FIELD_UUID
} VsoFieldType;

/* These follow $ref, allOf, unions and conditionals, and allocate in the current context. */
extern VsoField *vso_field_root(const VsoSchema *schema);
extern VsoField *vso_field_property(const VsoField *field, const char *name); /* NULL: undeclared */
extern VsoField *vso_field_items(const VsoField *field); /* NULL if it cannot be an array */
extern List *vso_field_names(const VsoField *field);	 /* declared properties, as C strings */

/* The field less the branches that give that property another tag; NULL if none is left. */
extern VsoField *vso_field_where(const VsoField *field, VsoValue name, VsoValue tag);

/* A map's values, by "additionalProperties" and patterns; NULL if it cannot be an object. */
extern VsoField *vso_field_others(const VsoField *field);

/*
 * The one type that its declarations give it, null aside, else VSO_FIELD_JSONB.
 *
 * A valid document can still hold something else there: under a branch of an open union that does
 * not declare the field, in a format that is not asserted, or as a decimal string that spells no
 * number.  So whoever reads the field must check the value, and fail if it is not of this type.
 */
extern VsoFieldType vso_field_type(const VsoField *field);

/* The VSO_TYPE_ bits that its declarations allow. */
extern uint8 vso_field_json_types(const VsoField *field);

/* Each VsoNode that may apply to it. */
extern List *vso_field_nodes(const VsoField *field);

/* Is it, a field around it or one within it marked writeOnly or x-sensitive? */
extern bool vso_field_is_sensitive(const VsoField *field);

#endif
