/*
 * failure.h
 *	  The gates, their failure classes, and the findings that explain a failure.
 */
#ifndef VSO_FAILURE_H
#define VSO_FAILURE_H

typedef enum VsoGate
{
	VSO_GATE_PARSE,
	VSO_GATE_PROVIDER,
	VSO_GATE_SCHEMA,
	VSO_GATE_SEMANTIC,
	VSO_GATE_EXECUTION
} VsoGate;

#define VSO_NUM_GATES (VSO_GATE_EXECUTION + 1)

typedef enum VsoGateState
{
	VSO_NOT_RUN,
	VSO_PASS,
	VSO_FAIL
} VsoGateState;

/* What the application should do after a verdict. */
typedef enum VsoNext
{
	VSO_NEXT_PROCEED,
	VSO_NEXT_ADMIT,
	VSO_NEXT_RETRY,
	VSO_NEXT_RESEND,
	VSO_NEXT_REFRESH,
	VSO_NEXT_CONFIRM,
	VSO_NEXT_DONE,
	VSO_NEXT_RECONCILE,
	VSO_NEXT_EXHAUSTED,
	VSO_NEXT_STOP
} VsoNext;

/* Only the names are ever stored, so the order is free. */
typedef enum VsoFailure
{
	VSO_OK,

	VSO_MALFORMED_JSON,
	VSO_DUPLICATE_PROPERTY,
	VSO_UNSTORABLE,
	VSO_LIMIT_EXCEEDED,

	VSO_REFUSAL,
	VSO_SAFETY_STOP,
	VSO_TRUNCATED,
	VSO_INCOMPLETE,
	VSO_TIMEOUT,
	VSO_PROVIDER_ERROR,
	VSO_NO_OUTPUT,
	VSO_AMBIGUOUS_OUTPUT,
	VSO_PROVIDER_DRIFT,

	VSO_SCHEMA_VIOLATION,
	VSO_SCHEMA_VERSION_MISMATCH,

	VSO_RULE_VIOLATION,
	VSO_NOT_FOUND,
	VSO_RULE_ERROR,

	VSO_UNAUTHORIZED,
	VSO_UNAUTHORIZED_TOOL,
	VSO_MISSING_KEY,
	VSO_DUPLICATE,
	VSO_IN_PROGRESS,
	VSO_KEY_CONFLICT,
	VSO_STALE_VERSION,
	VSO_PRECONDITION_FAILED,
	VSO_CONFIRMATION_REQUIRED,
	VSO_CONFIRMATION_DENIED
} VsoFailure;

#define VSO_NUM_FAILURES (VSO_CONFIRMATION_DENIED + 1)

typedef struct VsoFailureClass
{
	const char *name;
	VsoGate gate; /* the usual one: a limit or a rule's error can strike in another */
	VsoNext next;
	int sqlstate;
} VsoFailureClass;

/*
 * One error or warning.  "path" and "message" may hold the model's text, and go only into a
 * verdict.  Logs and the audit get "declared_path", which has "*" in place of each property name
 * that the schema does not declare.
 */
typedef struct VsoFinding
{
	const char *path; /* JSON Pointer into the document; never NULL */
	const char *declared_path;
	const char *keyword;	 /* the schema keyword or failure class; NULL for a rule */
	const char *rule;		 /* the rule or resource; NULL otherwise */
	const char *schema_path; /* JSON Pointer into the schema; NULL outside the schema gate */
	const char *message;
} VsoFinding;

extern const VsoFailureClass vso_failure_classes[VSO_NUM_FAILURES];
extern const char *const vso_gate_names[VSO_NUM_GATES];
extern const char *const vso_gate_state_names[];
extern const char *const vso_next_names[];

extern bool vso_failure_by_name(const char *name, VsoFailure *failure);

#endif
