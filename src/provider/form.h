/*
 * form.h
 *	  A schema reduced to what providers understand: types, literals, properties, items, unions.
 *
 * References and allOf are merged away, and a union takes in what stands beside it.  Forms form a
 * graph, which has cycles if the schema is recursive.
 */
#ifndef VSO_FORM_H
#define VSO_FORM_H

#include "provider/written.h"

typedef struct VsoForm VsoForm;
typedef struct VsoForms VsoForms;

/* One of the nodes that apply to a value together. */
typedef struct VsoPart
{
	const VsoNode *node;
	bool inherited;	  /* it stands around the union of which this form is a branch */
	bool took_any_of; /* and this is that union, or one further out */
	bool took_one_of;
} VsoPart;

/* A place where a form is used. */
typedef struct VsoUse
{
	VsoForm *form;
	const VsoNode *at; /* for messages */
	List *annotators;  /* the nodes here that constrain nothing themselves */
} VsoUse;

typedef struct VsoMember
{
	VsoValue name;
	VsoUse *use;
	bool required;
	bool relaxed; /* the export does not require it, so that a cycle can end */
} VsoMember;

struct VsoForm
{
	List *parts;
	uint8 types; /* none if no value can fit */

	const VsoNode *definition; /* the first of the schema's definitions that it was made from */
	bool is_definition;		   /* and it is made from no more */
	int uses;

	/* A union has branches, and nothing below them here. */
	List *branches; /* of VsoUse */
	bool exclusive;

	/* The node whose "const" or "enum" lists the values, and which of them fit all the parts. */
	const VsoNode *literals;
	bool *fits;

	List *members;	 /* in their written order */
	VsoUse *others;	 /* NULL if no keyword speaks of other properties, or patterns do */
	bool patterned;	 /* "patternProperties" allows more */
	bool enumerated; /* "properties" is there, even if empty */

	List *prefix;  /* of VsoUse */
	VsoUse *items; /* those after the prefix */

	/* Scratch space for the export. */
	const char *name; /* in "$defs"; empty for the root */
	int depth;		  /* on the path of the search for cycles; -1 once the search has left it */
	VsoForm *returns; /* the outermost form on that path that it leads to by no property */
};

/* Without "written", members come in no useful order. */
extern VsoForms *vso_forms_create(const VsoSchema *schema, VsoWritten *written);

/* NULL if the schema's unions and references multiply or nest beyond reason. */
extern VsoUse *vso_form_of(VsoForms *forms, const VsoNode *node);

/* A union of what is possible among "uses". */
extern VsoUse *vso_form_union(List *uses, const VsoNode *at);

/* Has it, or any of its branches, a member of that name? */
extern bool vso_form_has_member(VsoForm *form, const char *name);

/* Relaxes a member on each cycle whose members are all required. */
extern void vso_form_relax_cycles(VsoForm *root);

/* The types of value that a keyword of this node can make invalid; none if it has no effect. */
extern uint8 vso_node_keyword_types(const VsoNode *node, VsoValue keyword);

/* Does it allow every value? */
static inline bool
vso_form_is_free(const VsoForm *form)
{
	return form->parts == NIL && form->types == VSO_TYPE_ANY && form->branches == NIL;
}

#endif
