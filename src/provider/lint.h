/*
 * lint.h
 *	  What a provider would refuse in a schema, and what makes models fail.
 */
#ifndef VSO_LINT_H
#define VSO_LINT_H

#include "provider/form.h"
#include "provider/profile.h"

typedef struct VsoLintFinding
{
	const char *path; /* JSON Pointer to a subschema */
	const char *keyword;
	bool error;
	const char *message;
} VsoLintFinding;

typedef struct VsoLint
{
	const VsoSchema *schema;
	const VsoProfile *profile; /* NULL for general advice alone */
	VsoForms *forms;		   /* made on first use */
	bool *required;			   /* by id: is the node a property that its parent requires? */
	List *findings;
} VsoLint;

extern void vso_lint_begin(VsoLint *lint, const VsoSchema *schema);

/* Each adds findings.  The first needs a profile. */
extern void vso_lint_subset(VsoLint *lint);
extern void vso_lint_advice(VsoLint *lint);

/* The same for the profile's limits and for recursion, as part of vso_lint_subset(). */
extern void vso_lint_size(VsoLint *lint, List *nodes);

extern void vso_lint_add_at(VsoLint *lint, VsoLintFinding finding);
extern void vso_lint_add(VsoLint *lint, const VsoNode *node, const char *keyword, bool error,
						 const char *message);

/* Says how the provider takes "what", unless it supports it.  "remedy" may be NULL. */
extern void vso_lint_support(VsoLint *lint, const VsoNode *node, const char *keyword,
							 VsoSupport support, const char *what, const char *remedy);

/* Is it plain that no value fits the node? */
extern bool vso_lint_is_impossible(VsoLint *lint, const VsoNode *node);

extern bool vso_lint_allows_null(const VsoLint *lint, const VsoNode *node);

/* Does it describe an object, by its type or for want of one by its properties? */
extern bool vso_lint_is_object(const VsoNode *node);

/* The levels of objects, and of arrays if asked, down the deepest path, each cycle taken once. */
extern int vso_lint_depth(const VsoSchema *schema, bool arrays, bool references);

#endif
