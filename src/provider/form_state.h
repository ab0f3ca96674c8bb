/*
 * form_state.h
 *	  What form.c shares with form_children.c.
 */
#ifndef VSO_FORM_STATE_H
#define VSO_FORM_STATE_H

#include "provider/form.h"

struct VsoForms
{
	const VsoSchema *schema;
	VsoWritten *written;
	List **made; /* of VsoForm, by the id of its last part */
	int64 *seen; /* by id: the walk that last came by */
	int64 walks;
	int64 budget; /* steps left; below zero, all forms are void */
	int nesting;
};

/* Appends the node and all that it merges in, less those that this walk has seen. */
extern List *vso_form_flatten(VsoForms *forms, List *nodes, const VsoNode *node);

/* The form of the values that fit all the inherited parts and all the nodes. */
extern VsoUse *vso_form_use(VsoForms *forms, List *inherited, List *nodes, const VsoNode *at);

/* These fill in a form's members, and its items. */
extern void vso_form_object(VsoForms *forms, VsoForm *form, const VsoNode *at);
extern void vso_form_array(VsoForms *forms, VsoForm *form, const VsoNode *at);

#endif
