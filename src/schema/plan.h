/*
 * plan.h
 *	  What the evaluator runs: for each node and each kind of value, one step.
 *
 * Knowing the kind settles most of a schema ahead of time.  "type" disappears, as do the keywords
 * for other kinds, and the branches of a union that cannot hold; a $ref becomes its target's step.
 */
#ifndef VSO_PLAN_H
#define VSO_PLAN_H

#include "json/number.h"
#include "schema/names.h"
#include "schema/node.h"

typedef struct VsoStep VsoStep;
typedef struct VsoRun VsoRun;
typedef bool (*VsoStepFunction)(const VsoStep *step, VsoValue value, VsoRun *run);

/* By VsoKind.  A NULL step accepts every value of its kind. */
typedef struct VsoPlan
{
	const VsoStep *steps[VSO_JSON_OBJECT + 1];
} VsoPlan;

struct VsoSchema
{
	VsoPlan *plans; /* by node id; the root's is the first */
	List *nodes;
	bool formats;
};

typedef enum VsoOp
{
	VSO_OP_ALL,
	VSO_OP_TYPE,
	VSO_OP_CONST,
	VSO_OP_ENUM,
	VSO_OP_BOUND,
	VSO_OP_MULTIPLE,
	VSO_OP_LENGTH,
	VSO_OP_PATTERN,
	VSO_OP_FORMAT,
	VSO_OP_COUNT,
	VSO_OP_UNIQUE,
	VSO_OP_ITEMS,
	VSO_OP_CONTAINS,
	VSO_OP_MEMBERS, /* properties, patternProperties, additionalProperties and required */
	VSO_OP_NAMES,
	VSO_OP_DEPENDENT,
	VSO_OP_ANY_OF,
	VSO_OP_ONE_OF,
	VSO_OP_NOT,
	VSO_OP_IF,
	VSO_OP_UNEVALUATED
} VsoOp;

typedef struct VsoSteps
{
	int count;
	const VsoStep **items;
} VsoSteps;

typedef struct VsoHashedValue
{
	uint64 hash;
	VsoValue value;
} VsoHashedValue;

struct VsoStep
{
	VsoStepFunction function;
	const VsoNode *node; /* whose keywords it stands for */
	VsoOp op;
	union
	{
		VsoNames strings; /* CONST and ENUM, for a string */
		struct
		{
			int count;
			VsoHashedValue *items; /* in order of hash */
		} values;				   /* CONST and ENUM, for other kinds */
		struct
		{
			VsoNumber limit;
			int side; /* 1 for a minimum, -1 for a maximum */
			bool exclusive;
		} bound;
		VsoRange range;		 /* LENGTH and COUNT */
		const VsoPlan *plan; /* CONTAINS, NAMES and UNEVALUATED */
		struct
		{
			const VsoPlan *plan; /* for those after the prefix */
			uint8 unchecked;
		} items;
		struct
		{
			VsoNames names; /* each target is a VsoPlan */
			VsoName other;	/* stands for every other name */
			uint32 required;
			List *parts; /* the steps that it was fused from, if any */
		} members;
		struct
		{
			VsoSteps steps;
			VsoValue tag;	 /* the property that tells a union's objects apart, or absent */
			VsoNames by_tag; /* from vso_tag_key() to the step for the branches left open */
			const VsoStep *other_tag;
		} list; /* ALL, ANY_OF and ONE_OF */
		struct
		{
			const VsoStep *test; /* IF and NOT */
			const VsoStep *then; /* IF and DEPENDENT */
			const VsoStep *otherwise;
			VsoValue name; /* DEPENDENT */
		} branch;
	};
};

/* A JEntry's type as a bit of "unchecked", the set of types that need no closer look. */
#define VSO_ENTRY_BIT(entry) (1 << (((entry) &JENTRY_TYPEMASK) >> 28))

#define VSO_EVERY_ENTRY (2 * VSO_ENTRY_BIT(JENTRY_ISCONTAINER) - 1)

/* The state of one evaluation. */
struct VsoRun
{
	int64 fuel; /* work that may be done before the next look at interrupts and limits */
	const VsoSchema *schema;
	const char *limit; /* the limit that was hit, in words; every answer after that is void */
	const VsoNode *limit_node; /* set with "limit" */
	VsoValue document;
	int64 spent;
	int64 bytes; /* of the document, once anything is spent */
	struct memo_hash *memo;
	int64 weighed; /* in a report, the subschemas looked at to guess unions' branches */
};

/* How a union's branches constrain its tag. */
typedef struct VsoTags
{
	VsoValue name;	/* absent if there is no tag */
	List **allowed; /* by branch, pointers to VsoValues */
	int count;		/* of those */
	List *untagged; /* the branches that allow any value */
} VsoTags;

/* plan.c */
extern void vso_plan(VsoSchema *schema);
extern List *vso_steps_add(List *steps, const VsoStep *step);
extern const VsoStep *vso_conjunction(List *steps, List **made);

/* fuse.c */
extern void vso_fuse(List *made);

/* tag.c */
extern VsoTags vso_union_tags(const VsoSchema *schema, List *branches);
extern bool vso_tag_values(const VsoSchema *schema, const VsoNode *node, VsoValue tag,
						   List **values);
extern List *vso_listed_values(const VsoNode *node, VsoOp op);
extern List *vso_viable_branches(const VsoSchema *schema, VsoNodes branches, VsoKind kind);

/* evaluate.c */
extern VsoStepFunction vso_step_function(const VsoStep *step, VsoKind kind);
extern bool vso_reject(const VsoStep *step, VsoValue value, VsoRun *run);
extern bool vso_pattern_matches(VsoRun *run, const VsoNode *node, VsoRegex *regex, VsoValue string);
extern uint32 vso_count_contained(const VsoStep *step, VsoValue array, uint32 enough, VsoRun *run);

/* run.c */
extern bool vso_run_slowly(const VsoStep *step, VsoValue value, VsoRun *run);
extern bool vso_run_refuel(VsoRun *run, const VsoNode *node);
extern void vso_run_give_up(VsoRun *run, const VsoNode *node, const char *limit);
extern VsoFailure vso_check_value(const VsoSchema *schema, const VsoNode *node, VsoValue value,
								  List **findings);

/* evaluated.c: sets a flag for each item or property that the node's other keywords evaluate. */
extern void vso_mark_evaluated(VsoRun *run, const VsoNode *node, VsoValue value, bool *evaluated);

/* report.c */
extern List *vso_report(VsoRun *run, const VsoNode *node, VsoValue value);

/* Little enough that as many nested steps fit the slack that the server leaves on the stack. */
#define VSO_FUEL 1024

/* The work of looking at a value, not counting what is within its children. */
static inline int64
vso_cost(VsoValue value)
{
	return (int64) value.len + 1;
}

/* Field by field, since the compiler builds a literal elsewhere and then stalls on copying it. */
static inline void
vso_run_start(VsoRun *run, const VsoSchema *schema, VsoValue document)
{
	run->fuel = VSO_FUEL;
	run->schema = schema;
	run->limit = NULL;
	run->document = document;
	run->spent = 0;
	run->memo = NULL;
}

static inline const VsoPlan *
vso_plan_of(const VsoSchema *schema, const VsoNode *node)
{
	return &schema->plans[node->id];
}

static inline bool
vso_step_rejects_all(const VsoStep *step)
{
	return step != NULL && step->function == vso_reject;
}

static inline bool
vso_step_holds(const VsoStep *step, VsoValue value, VsoRun *run)
{
	return step == NULL || step->function(step, value, run);
}

static inline bool
vso_plan_holds(const VsoPlan *plan, VsoValue value, VsoRun *run)
{
	return vso_step_holds(plan->steps[value.kind], value, run);
}

static inline bool
vso_node_holds(const VsoNode *node, VsoValue value, VsoRun *run)
{
	return vso_plan_holds(vso_plan_of(run->schema, node), value, run);
}

/* Equal values have equal keys, and most others do not.  The key can be sought in a VsoNames. */
static inline VsoValue
vso_tag_key(VsoValue value)
{
	static const char kinds[] = "........01234567";

	if (value.kind == VSO_JSON_STRING)
		return value;
	if (value.kind == VSO_JSON_NUMBER)
		return vso_string(vso_number(value).digits, sizeof(int16) * vso_number(value).ndigits);
	return vso_string(kinds + 8 + value.kind, 1);
}

#endif
