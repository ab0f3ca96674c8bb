/*
 * input.h
 *	  The values that expressions read: fields, variables and resources' columns.
 */
#ifndef VSO_INPUT_H
#define VSO_INPUT_H

#include "nodes/params.h"

#include "rules/definition.h"
#include "rules/row.h"
#include "rules/rules.h"

/* One value, which any number of a rule set's expressions may read. */
typedef struct VsoInput
{
	VsoVariable variable;
	Oid type;

	/* Of doc and item */
	const char *pointer;
	List *names;	/* of VsoValue: the pointer's */
	bool decimal;	/* may be a string that spells the number */
	bool sensitive; /* must not be shown */

	/* Of a resource */
	int resource;
	AttrNumber column; /* InvalidAttrNumber for the whole row */
} VsoInput;

/* Where the inputs come from, and those that have been read so far. */
typedef struct VsoFrame
{
	VsoRuleArguments given;
	VsoValue item;
	VsoRow **rows;		  /* by resource; NULL if it has no row */
	ParamListInfo values; /* by input; ptype is invalid until it has been read */
	MemoryContext memory; /* for the values, but for those of the item */

	const VsoInput *reading; /* after an error: the field that is not of its type, or NULL */
} VsoFrame;

/* Gives the frame the input's value, if it lacks it.  An ill-typed one raises a data exception. */
extern void vso_input_read(const VsoInput *input, VsoFrame *frame, ParamExternData *value);

/* What a field must be, for a message: "a date such as 2025-01-31". */
extern const char *vso_input_expectation(const VsoInput *input);

/* The names of a JSON Pointer, and the value that they lead to through objects. */
extern List *vso_input_names(const char *pointer);
extern VsoValue vso_input_find(VsoValue root, const List *names);

#endif
