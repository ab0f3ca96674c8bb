/*
 * set.h
 *	  The rules and resources of one version, bound to its schema and to each other.
 */
#ifndef VSO_RULE_SET_H
#define VSO_RULE_SET_H

#include "utils/typcache.h"

#include "rules/expr.h"

#define VSO_NUM_RULE_KINDS (VSO_RULE_CONFIRM + 1)

typedef struct VsoRule
{
	const char *name;
	VsoRuleKind kind;
	bool is_warning;
	bool retry;
	const char *own_class; /* or NULL */
	const char *path;	   /* from the element, under for_each */
	const char *for_each;  /* or NULL */
	List *for_each_names;

	VsoExpr *expr;
	VsoExpr *only_if; /* or NULL */
	bool needs_row;	  /* one of these two reads a resource that is not optional */

	const char *message; /* stands in if the placeholders cannot be filled */
	List *texts;
	List *placeholders;
} VsoRule;

/* The value that one of a resource's columns must have. */
typedef struct VsoWanted
{
	VsoExpr *expr;
	Oid type; /* the column's base type; "expr" has it too, or is a numeric for an integer */
	Oid collation;
} VsoWanted;

typedef struct VsoResource
{
	VsoRowSpec spec;
	VsoRowSource *source;
	bool optional;
	int nwanted;
	VsoWanted *wanted; /* for each key, then for the version */
	TypeCacheEntry *version_type;
	const char *path; /* of the field that names the row, if only one does */
} VsoResource;

struct VsoRuleSet
{
	List *rules[VSO_NUM_RULE_KINDS]; /* of VsoRule, in the order in which they were added */
	int nresources;
	VsoResource *resources;
	List *inputs; /* of VsoInput */

	List *definitions;
};

/*
 * Binds in the current memory context, where the arguments must live too.  All the rules must fit
 * the scope, and so must its resources.  Runs none of their code.
 */
extern VsoRuleSet *vso_rules_bind(List *rules, const VsoScope *scope);

/* Raises now what using a new definition would.  Call it inside the definition's sandbox. */
extern void vso_rules_rehearse(VsoDefinition *definition, const VsoScope *scope);

extern VsoRuleKind vso_rule_kind(const VsoDefinition *rule);

#endif
