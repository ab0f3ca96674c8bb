/*
 * diff.h
 *	  What the parts of vso_schema_diff() share.  diff.c explains the method.
 */
#ifndef VSO_DIFF_H
#define VSO_DIFF_H

#include "utils/hsearch.h"

#include "schema/node.h"
#include "schema/review.h"

/*
 * Whatever comes in twos is indexed by side.  A verdict for a side says whether the other side
 * accepts all that this one does, so VSO_BEFORE's is "backward" and VSO_AFTER's is "forward".
 */
#define VSO_BEFORE 0
#define VSO_AFTER 1

typedef struct VsoDiff
{
	const VsoSchema *schemas[2];
	MemoryContext trial; /* reset after each value that is tried */
	HTAB *shapes;
	HTAB *twins;
	HTAB *disjoint;
	HTAB *comparisons;
	List *conditional;	/* see vso_conditional_nodes() */
	bool scale_matters; /* some node of either schema is vso_node_counts_scale() */

	int64 budget;		 /* steps left */
	sigjmp_buf given_up; /* where vso_diff_give_up() goes */
	int depth;
	int round;
	bool unsettled; /* this round assumed something that proved false */
} VsoDiff;

/* The values of some types that all of some nodes accept.  Equal shapes are one object. */
typedef struct VsoShape
{
	int side;
	uint8 types;
	List *nodes;

	bool expanded;
	List *cases; /* read with vso_shape_cases() */
} VsoShape;

/* One way to fit a shape: a choice of one branch from each of its unions. */
typedef struct VsoCase
{
	int side;
	uint8 types;
	List *nodes;		   /* all that apply, through references, allOf and the chosen branches */
	const VsoNode *listed; /* one of them that has "const" or "enum", or NULL */
	List *values;  /* pointers to what that lists, whether or not the other keywords allow it */
	List *choices; /* of VsoChoice */
	List *opaque;  /* nodes that ask more than the comparison of cases can see */
} VsoCase;

/* The branch taken from a "oneOf", whose other branches must fail. */
typedef struct VsoChoice
{
	const VsoNodes *branches;
	int taken;
} VsoChoice;

/* An item, a named property, or any undeclared property that matches just these patterns. */
typedef struct VsoChild
{
	uint8 parent; /* VSO_TYPE_ARRAY or VSO_TYPE_OBJECT */
	int index;
	VsoValue name;
	List *patterns; /* of VsoProperty */
} VsoChild;

/* A VsoChange in the making, with a path from the shapes that were compared. */
typedef struct VsoEdit
{
	const char *path;
	const char *change;
	VsoCompatibility verdicts[2];
	bool notice;
	bool elsewhere; /* also stands for copies at paths that are not shown */
	bool echo;		/* stands for the edits of a comparison that is still under way */

	/* One edit to a shared definition shows at many paths; these count its copies. */
	struct VsoEdit *origin;
	struct VsoEdit *last_copy;
	int copies;
} VsoEdit;

/* diff.c.  A strict comparison makes no exception for new optional properties. */
extern void vso_diff_spend(VsoDiff *diff, int64 steps);
extern void vso_diff_give_up(VsoDiff *diff);
extern const List *vso_diff_shapes(VsoDiff *diff, VsoShape *before, VsoShape *after, bool strict);
extern bool vso_diff_includes(VsoDiff *diff, VsoShape *outer, VsoShape *inner);

/* diff_edit.c.  Noting an edit that is compatible both ways does nothing. */
extern VsoEdit *vso_edit_add(List **edits, const VsoCompatibility verdicts[2], const char *change);
extern void vso_edit_note(List **edits, const VsoCompatibility verdicts[2], const char *format, ...)
	pg_attribute_printf(3, 4);
extern void vso_edits_nest(VsoDiff *diff, List **edits, const List *inner, const char *path,
						   const char *suffix);
extern VsoCompatibility vso_edits_verdict(const List *edits, int side);
extern List *vso_edits_tidy(List *edits);
extern List *vso_edits_finish(List *edits);

/* diff_shape.c.  A NULL node accepts everything. */
extern HTAB *vso_shapes_create(void);
extern VsoShape *vso_shape(VsoDiff *diff, int side, uint8 types, List *nodes);
extern VsoShape *vso_shape_of(VsoDiff *diff, int side, uint8 types, const VsoNode *node);
extern List *vso_shape_cases(VsoDiff *diff, VsoShape *shape);
extern bool vso_nodes_accept(VsoDiff *diff, int side, const List *nodes, VsoValue value);
extern List *vso_append_value(VsoDiff *diff, List *values, VsoValue value);
extern VsoShape *vso_case_child(VsoDiff *diff, const VsoCase *one, const VsoChild *child);

/* diff_disjoint.c */
extern HTAB *vso_disjoint_create(void);
extern bool vso_cases_disjoint(VsoDiff *diff, const VsoCase *a, const VsoCase *b, uint8 types);

/* diff_twin.c */
extern HTAB *vso_twins_create(void);
extern const VsoNode *vso_node_referent(const VsoNode *node);
extern bool vso_nodes_are_twins(VsoDiff *diff, const VsoNode *before, const VsoNode *after);

/* Each of these compares some of the keywords of two cases, and appends to "edits". */
extern void vso_diff_numbers(VsoCase *cases[2], List **edits);
extern void vso_diff_strings(VsoDiff *diff, VsoCase *cases[2], List **edits);
extern void vso_diff_arrays(VsoDiff *diff, VsoCase *cases[2], bool strict, List **edits);
extern void vso_diff_objects(VsoDiff *diff, VsoCase *cases[2], bool strict, List **edits);
extern void vso_diff_logic(VsoDiff *diff, VsoCase *cases[2], uint8 type, List **edits);

/* diff_container.c */
extern double vso_cases_distance(VsoDiff *diff, VsoCase *cases[2]);

/* diff_logic.c */
extern List *vso_conditional_nodes(const VsoSchema *schema);

/* diff_scalar.c */
extern bool vso_case_is_below(const VsoCase *low, const VsoCase *high);
extern bool vso_cases_numbers(VsoDiff *diff, const List *cases, List **numbers);
extern void vso_range_narrow(VsoRange *range, VsoRange by);
extern void vso_diff_range(const VsoRange stated[2], const VsoRange actual[2], const char *unit,
						   List **edits);

/* diff_union.c */
extern List *vso_diff_alternatives(VsoDiff *diff, List *cases[2], uint8 type, bool strict);

static inline VsoCompatibility
vso_breaks_if(bool condition)
{
	return condition ? VSO_BREAKING : VSO_COMPATIBLE;
}

/* Draft 4's "integer" is the one keyword that tells equal values apart: it rejects 1.0. */
static inline bool
vso_node_counts_scale(const VsoNode *node)
{
	return node->draft == VSO_DRAFT_4 && (node->types & VSO_TYPE_NUMBER) == VSO_TYPE_INTEGER;
}

#endif
