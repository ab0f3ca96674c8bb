/*
 * rules.h
 *	  Running a contract version's resources and rules on one document.
 */
#ifndef VSO_RULES_H
#define VSO_RULES_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "base/failure.h"

typedef struct VsoRuleSet VsoRuleSet;
typedef struct VsoRuleRun VsoRuleRun;

typedef enum VsoRuleKind
{
	VSO_RULE_AUTHORIZE,
	VSO_RULE_SEMANTIC,
	VSO_RULE_PRECONDITION,
	VSO_RULE_CONFIRM
} VsoRuleKind;

typedef struct VsoRuleArguments
{
	Jsonb *doc; /* has passed the schema */
	Jsonb *context;
	const char *principal;
	bool lock; /* lock resources and read the latest data; else read the active snapshot */
} VsoRuleArguments;

/* Starts zeroed.  Each step appends to it. */
typedef struct VsoRuleOutcome
{
	VsoFailure failure;
	const char *own_class; /* the name to report in place of the failure's, or NULL */
	bool retry;			   /* every failed rule lets the model try again */
	List *errors;		   /* of VsoFinding */
	List *warnings;
} VsoRuleOutcome;

/* Has it a resource version, or a rule of any kind but semantic? */
extern bool vso_rules_guard_execution(const VsoRuleSet *set);

/*
 * A name that ctx must hold for any document to pass, and that is not among the Strings "given"; or
 * NULL if none is known.  "reader" gets the rule or resource that needs it, in words.
 */
extern const char *vso_rules_missing_context(const VsoRuleSet *set, List *given,
											 const char **reader);

/* When one of its confirm rules fires, as text: its expression, with its for_each and only_if. */
extern const char *vso_rules_condition(const VsoRuleSet *set, const char *rule);

/*
 * Finds the resources, in their fixed order.  A run holds nothing but memory, in the current
 * context.  An error in a resource's key is reported by the first step that needs the resource.
 */
extern VsoRuleRun *vso_rules_begin(VsoRuleSet *set, const VsoRuleArguments *given);

/* Runs the rules of one kind.  A confirm rule that fires gives VSO_CONFIRMATION_REQUIRED. */
extern void vso_rules_check(VsoRuleRun *run, VsoRuleKind kind, VsoRuleOutcome *outcome);

/* Gives VSO_NOT_FOUND if a resource that is not optional has no row. */
extern void vso_rules_check_found(VsoRuleRun *run, VsoRuleOutcome *outcome);

/* The VsoRow of each resource that was found. */
extern List *vso_rules_rows(const VsoRuleRun *run);

#endif
