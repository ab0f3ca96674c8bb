/*
 * report.h
 *	  What the parts of a report share: places in the document, and the words for a failed step.
 */
#ifndef VSO_REPORT_H
#define VSO_REPORT_H

#include "schema/plan.h"

/* A place in the document.  vso_place_study() fills in the last fields, if a finding needs them. */
typedef struct VsoPlace
{
	struct VsoPlace *parent; /* NULL at the root */
	VsoValue name;			 /* absent for an item */
	uint32 index;
	VsoValue value; /* absent for a property that is missing */

	const char *path;
	const char *declared_path;
	List *nodes;	/* every node that may apply here, whichever branches hold */
	bool sensitive; /* the value must not be shown */
	bool concealed; /* nor its name, which is part of a sensitive value */
	bool optional;	/* a property that nothing requires */
} VsoPlace;

/* place.c: "root" is the node that applies to the whole document. */
extern void vso_place_study(VsoPlace *place, const VsoNode *root, VsoRun *run);

/* message.c: places must have been studied. */
extern char *vso_explain_step(const VsoStep *step, const VsoPlace *place, VsoRun *run,
							  const char **keyword);
extern char *vso_explain_values(List *values, const VsoPlace *place);
extern char *vso_explain_missing(const VsoPlace *place, const VsoNode *requirer, List *values);
extern char *vso_explain_unwanted(const VsoPlace *place, const VsoNode *refuser);
extern char *vso_explain_name(const VsoPlace *place, const char *reason);

/* branch.c: the branches that a value most likely meant, best first; NIL if its tag is wrong. */
extern List *vso_intended_branches(const VsoStep *step, VsoValue value, VsoRun *run, List **tags);

#endif
