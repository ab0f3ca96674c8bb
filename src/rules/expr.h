/*
 * expr.h
 *	  Evaluating one expression of a rule or resource.
 */
#ifndef VSO_EXPR_H
#define VSO_EXPR_H

#include "executor/spi.h"
#include "nodes/execnodes.h"
#include "pgtime.h"
#include "utils/plancache.h"

#include "rules/input.h"
#include "rules/shield.h"

typedef struct VsoExpr
{
	Node *tree; /* $n is the rule set's nth input */
	const VsoSandbox *sandbox;
	int ninputs;
	const VsoInput **inputs; /* those that it reads */
	int *input_numbers;		 /* their positions in the rule set */

	/* Private: made on first use. */
	bool has_subquery;
	bool is_plain;
	pg_tz *zone; /* the sandbox's */
	ExprState *state;
	MemoryContext state_memory;
	LocalTransactionId state_transaction;
	CachedExpression *planned;
	SPIPlanPtr query;
	MemoryContext memory;
	MemoryContextCallback on_free;
} VsoExpr;

/*
 * Makes an expression of a definition's body ready, in the current memory context, without running
 * any code.  What it reads is appended to "inputs", a list of VsoInput, unless it is there.
 */
extern VsoExpr *vso_expr_create(Node *tree, const VsoDefinition *definition, const VsoScope *scope,
								List **inputs);

/* Call it within vso_shield_attempt().  The result may be in the current memory context. */
extern NullableDatum vso_expr_evaluate(VsoExpr *expr, VsoFrame *frame, VsoShield *shield);

/* Only the first step of that. */
extern void vso_expr_read_inputs(const VsoExpr *expr, VsoFrame *frame);

/* Plans it and checks the owner's privileges, to raise now what every evaluation would. */
extern void vso_expr_rehearse(VsoExpr *expr);

#endif
