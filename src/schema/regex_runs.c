/*
 * regex_runs.c
 *	  Matches the commonest patterns with plain byte loops.
 *
 * Most patterns in schemas are "^" and then a few runs, each of one set of characters so many
 * times: ^x-, ^[a-z][a-z0-9_]{0,29}$, ^\d{4}-\d\d$.  Provided that a run of varying length shares
 * no character with what may follow it, taking as much as possible is the only way to match.
 */
#include "postgres.h"

#include "base/utf8.h"
#include "schema/regex_tree.h"

/* Beyond this, setting up a loop for each run costs more than the DFA does. */
#define MAX_RUNS 12

typedef struct Run
{
	int min;
	int max;
	const VsoCharSet *set;
	bool accepts[256]; /* false for each byte beyond ASCII, where "set" decides */
} Run;

struct VsoRuns
{
	int count;
	bool from_start;
	bool to_end;
	Run runs[FLEXIBLE_ARRAY_MEMBER];
};

static bool
add_run(VsoRuns *plan, const VsoRegexNode *node, int min, int max)
{
	Run *run = &plan->runs[plan->count];

	while (node->kind == VSO_RE_CAPTURE)
		node = node->capture.body;
	if (node->kind != VSO_RE_SET || !vso_charset_is_plain(&node->set) || !plan->from_start ||
		plan->to_end || plan->count == MAX_RUNS)
		return false;
	run->set = &node->set;
	run->min = min;
	run->max = max;
	plan->count++;
	return true;
}

/* The parser bounds the depth of this recursion. */
static bool
add_node(VsoRuns *plan, const VsoRegexNode *node)
{
	ListCell *cell;

	switch (node->kind)
	{
		case VSO_RE_START:
			plan->from_start = true;
			return plan->count == 0 && !plan->to_end;
		case VSO_RE_END:
			plan->to_end = true;
			return plan->from_start;
		case VSO_RE_CAPTURE:
			return add_node(plan, node->capture.body);
		case VSO_RE_REPEAT:
			return add_run(plan, node->repeat.body, node->repeat.min, node->repeat.max);
		case VSO_RE_SEQUENCE:
			foreach (cell, node->items)
				if (!add_node(plan, lfirst(cell)))
					return false;
			return true;
		default:
			return add_run(plan, node, 1, 1);
	}
}

static bool
needs_backtracking(const VsoRuns *plan)
{
	for (int i = 0; i < plan->count; i++)
	{
		if (plan->runs[i].min == plan->runs[i].max)
			continue;
		for (int j = i + 1; j < plan->count; j++)
		{
			if (vso_charsets_overlap(plan->runs[i].set, plan->runs[j].set))
				return true;
			if (plan->runs[j].min > 0)
				break;
		}
	}
	return false;
}

/* Returns NULL if the pattern is not of this kind. */
VsoRuns *
vso_runs_plan(const VsoRegexNode *tree)
{
	union
	{
		VsoRuns plan;
		char space[offsetof(VsoRuns, runs) + MAX_RUNS * sizeof(Run)];
	} draft;
	VsoRuns *plan = &draft.plan;
	Size size;

	plan->count = 0;
	plan->from_start = plan->to_end = false;
	if (!add_node(plan, tree))
		return NULL;

	/* Without "$", nothing hangs on what comes after the last character that is needed. */
	if (!plan->to_end)
	{
		while (plan->count > 0 && plan->runs[plan->count - 1].min == 0)
			plan->count--;
		if (plan->count > 0)
			plan->runs[plan->count - 1].max = plan->runs[plan->count - 1].min;
	}
	if (needs_backtracking(plan))
		return NULL;

	for (Run *run = plan->runs; run < plan->runs + plan->count; run++)
	{
		const VsoCodeRange *ranges = run->set->ranges;

		memset(run->accepts, false, sizeof(run->accepts));
		for (int i = 0; i < run->set->count && ranges[i].first < 0x80; i++)
			memset(run->accepts + ranges[i].first, true,
				   Min(ranges[i].last, 0x7F) - ranges[i].first + 1);
	}
	size = offsetof(VsoRuns, runs) + plan->count * sizeof(Run);
	return memcpy(palloc(size), plan, size);
}

/* Goes on with a run that has met a character beyond ASCII; "taken" counts characters. */
static pg_noinline const char *
continue_run(const Run *run, const char *p, const char *end, int taken)
{
	for (; p < end && taken < run->max; taken++)
	{
		const char *next = p;

		if (run->accepts[(uint8) *p])
			next++;
		else if (!vso_charset_contains(run->set, vso_utf8_next(&next)))
			break;
		p = next;
	}
	return taken >= run->min ? p : NULL;
}

bool
vso_runs_match(const VsoRuns *plan, const char *subject, int len)
{
	const char *p = subject;
	const char *end = subject + len;

	for (const Run *run = plan->runs; run < plan->runs + plan->count; run++)
	{
		const bool *accepts = run->accepts;
		const char *start = p;
		const char *stop = p + Min(end - p, run->max);

		while (stop - p >= 4 && (accepts[(uint8) p[0]] & accepts[(uint8) p[1]] &
								 accepts[(uint8) p[2]] & accepts[(uint8) p[3]]))
			p += 4;
		while (p < stop && accepts[(uint8) *p])
			p++;

		if (unlikely(p < stop && IS_HIGHBIT_SET(*p)))
		{
			p = continue_run(run, p, end, p - start);
			if (p == NULL)
				return false;
		}
		else if (p - start < run->min)
			return false;
	}
	return p == end || !plan->to_end;
}
