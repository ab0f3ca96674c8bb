/*
 * pipeline.h
 *	  The five gates, in the one order in which every caller runs them.
 */
#ifndef VSO_PIPELINE_H
#define VSO_PIPELINE_H

#include "execution/action.h"
#include "execution/confirmation.h"

/* Each goes further than the one before. */
typedef enum VsoPurpose
{
	VSO_SHAPE,	  /* the first three gates; of the action, only the contract and doc are read */
	VSO_VALIDATE, /* the first four gates and "authorize"; locks and claims nothing */
	VSO_TRY,	  /* all five gates; locks and claims nothing */
	VSO_ADMIT	  /* all five gates, for real */
} VsoPurpose;

typedef struct VsoRequest
{
	VsoPurpose purpose;
	VsoAction action; /* started, and with its context */
	int32 attempt;
	bool audited;
	bool may_request;		/* leave a pending confirmation if one is needed */
	const char *guard_mode; /* NULL outside a trigger */

	/* The output is one of these, or action.doc if it is already parsed, or else missing. */
	const text *source;
	List *outputs; /* of VsoOutput; more than one is ambiguous */
	bool restored; /* action.doc has been here before, and any export is already undone */

	/* One of a guarded row's other values is unusable.  That must cost the row, not the batch. */
	bool bad_key;
	bool bad_principal;
	bool bad_context;
} VsoRequest;

typedef struct VsoVerdict
{
	VsoFailure failure;
	const char *class_name; /* the failure's name or a rule's own; NULL when ok */
	VsoGate gate;			/* where it failed */
	VsoNext next;
	VsoGateState gates[VSO_NUM_GATES];
	List *errors; /* of VsoFinding */
	List *warnings;
	Jsonb *result; /* a duplicate's, or NULL */
	VsoConfirmation confirmation;
	const char *profile_revision; /* of the export that was undone, or NULL */
	bool spent;					  /* a key, a version or an approval has been used up */
} VsoVerdict;

/* Judges one request, leaving the checked document in request->action.doc. */
extern void vso_judge(VsoRequest *request, VsoVerdict *verdict);

/* Writes the audit row, as vso_judge() does itself for a request that is "audited". */
extern void vso_verdict_audit(const VsoRequest *request, const VsoVerdict *verdict);

/* The context of a caller who gives none. */
extern Jsonb *vso_empty_context(void);

#endif
