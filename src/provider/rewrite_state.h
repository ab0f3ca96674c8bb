/*
 * rewrite_state.h
 *	  What rewrite.c, which writes a schema's structure, shares with rewrite_keywords.c.
 */
#ifndef VSO_REWRITE_STATE_H
#define VSO_REWRITE_STATE_H

#include "provider/form.h"
#include "provider/rewrite.h"

typedef struct VsoWriter
{
	const VsoProfile *profile;
	VsoWritten *written;
	bool marked;
	StringInfoData out;
	VsoRewritten result;

	List *definitions;	/* of VsoUse, in the order of their first reference */
	struct HTAB *names; /* of definitions */
	int depth;
	int64 optional_properties;
	int64 enum_values;
} VsoWriter;

/* A subschema of the export whose closing brace has not been written yet. */
typedef struct VsoOpenSubschema
{
	const VsoForm *form;  /* NULL if it only refers to one */
	List *annotators;	  /* of VsoNode; the first to have an annotation gives it */
	bool nullable;		  /* null is allowed, on top of the form */
	StringInfoData notes; /* what goes into the description */
} VsoOpenSubschema;

/* Starts a member of the object, or with a NULL name an element of the array, that is open. */
extern void vso_write_key(VsoWriter *writer, const char *name);

extern bool vso_writer_supports(const VsoWriter *writer, const char *keyword);

extern void vso_note(VsoOpenSubschema *subschema, const char *text);
extern void vso_note_keyword(VsoOpenSubschema *subschema, const VsoTree *keyword);

/* "type", and "enum" or "const". */
extern void vso_write_values(VsoWriter *writer, VsoOpenSubschema *subschema);

/* Bounds, formats and the like, and notes for all else that has no form. */
extern void vso_write_constraints(VsoWriter *writer, VsoOpenSubschema *subschema);

/* "title", "default" and, with the notes, "description". */
extern void vso_write_annotations(VsoWriter *writer, VsoOpenSubschema *subschema);

#endif
