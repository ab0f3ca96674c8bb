/*
 * regex_dfa.c
 *	  Matches a pattern in one pass, with an automaton that is built as the input needs it.
 *
 * The tree becomes a Thompson NFA.  A DFA state is the set of NFA steps that are waiting for a
 * character, or for the end.  A transition is worked out when it is first taken, and is one table
 * look-up from then on.  Nothing backtracks, so ^(\w+\s?)*$ is as quick as any other pattern.
 *
 * The alphabet is cut into classes, the intervals of code points that no set in the pattern tells
 * apart.  States lie one after another in an array of int32, which is emptied when it is full.
 * A state is known by the index of its transitions:
 *
 *		next in hash bucket, number of steps, accepts at end, [transitions...], steps...
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "base/utf8.h"
#include "schema/regex_tree.h"

/* Counted repeats are written out, and a pattern that would pass this is left to PCRE2. */
#define MAX_STEPS 50000

/* The states of one pattern take at most about 512 kB. */
#define MAX_CELLS (128 * 1024)
#define BUCKETS 256

/* NFA steps that one match may visit.  Only a pattern with too many states to keep comes near. */
#define WORK_LIMIT(len) (10000000 + 16 * (int64) (len))

/* Transitions that are no state. */
#define UNKNOWN 0
#define REJECT 1
#define ACCEPT 2

/* Where a state's fields are, relative to its index. */
#define NEXT_IN_BUCKET (-3)
#define STEP_COUNT (-2)
#define ACCEPTS_AT_END (-1)
#define HEADER_CELLS 3

typedef enum StepKind
{
	STEP_CHARACTER,
	STEP_FORK,
	STEP_START,
	STEP_END,
	STEP_MATCH
} StepKind;

typedef struct Step
{
	StepKind kind;
	int next;
	int other; /* a fork's second way */
	const VsoCharSet *set;
	uint64 visited; /* in which search */
} Step;

struct VsoDfa
{
	int32 *cells;
	int initial; /* the state before the first character, or UNKNOWN */
	uint8 ascii_class[128];
	int class_count;
	pg_wchar *class_starts;

	int used;
	int allocated;
	int buckets[BUCKETS];

	Step *steps;
	int step_count;
	int entry;
	bool matches_empty;

	/* The search in progress, which follows forks from some steps to those that wait. */
	uint64 search;
	int32 *pending;
	int pending_count;
	int32 *found;
	int found_count;
	int64 work;
};

#define ST_SORT sort_integers
#define ST_ELEMENT_TYPE uint32
#define ST_COMPARE(a, b) ((int) *(a) - (int) *(b))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* At least the steps that a node takes; more than MAX_STEPS if it cannot be run here. */
static int64
count_steps(const VsoRegexNode *node)
{
	int64 count = 1;
	ListCell *cell;

	switch (node->kind)
	{
		case VSO_RE_SET:
			return vso_charset_is_plain(&node->set) ? 1 : MAX_STEPS + 1;
		case VSO_RE_START:
		case VSO_RE_END:
			return 1;
		case VSO_RE_CAPTURE:
			return count_steps(node->capture.body);
		case VSO_RE_SEQUENCE:
		case VSO_RE_CHOICE:
			foreach (cell, node->items)
				count += count_steps(lfirst(cell)) + (node->kind == VSO_RE_CHOICE);
			break;
		case VSO_RE_REPEAT:
			count +=
				(count_steps(node->repeat.body) + 1) *
				Max(node->repeat.max == VSO_RE_UNBOUNDED ? node->repeat.min : node->repeat.max, 1);
			break;
		default:
			return MAX_STEPS + 1;
	}
	return Min(count, MAX_STEPS + 1);
}

/* The bytes that the automaton starts with, or 0 if the pattern cannot be run here. */
Size
vso_dfa_size(const VsoRegexNode *tree)
{
	int64 steps = count_steps(tree);

	return steps <= MAX_STEPS ? sizeof(VsoDfa) + steps * (sizeof(Step) + 2 * sizeof(int32)) : 0;
}

static int
add_step(VsoDfa *dfa, StepKind kind, int next, int other, const VsoCharSet *set)
{
	dfa->steps[dfa->step_count] = (Step){kind, next, other, set, 0};
	return dfa->step_count++;
}

static int add_node(VsoDfa *dfa, const VsoRegexNode *node, int next);

static int
add_repeat(VsoDfa *dfa, const VsoRegexNode *node, int next)
{
	const VsoRegexNode *body = node->repeat.body;
	int required = node->repeat.min;
	int entry = next;

	if (node->repeat.max == VSO_RE_UNBOUNDED)
	{
		int loop = add_step(dfa, STEP_FORK, next, next, NULL);

		entry = add_node(dfa, body, loop);
		dfa->steps[loop].other = entry;
		if (required-- == 0)
			entry = loop;
	}
	else
	{
		/* As (x(x)?)? and not x?x?, so that few steps wait at a time. */
		for (int i = required; i < node->repeat.max; i++)
			entry = add_step(dfa, STEP_FORK, next, add_node(dfa, body, entry), NULL);
	}
	for (int i = 0; i < required; i++)
		entry = add_node(dfa, body, entry);
	return entry;
}

/* Adds the steps that match a node and go on to "next", and returns the first of them. */
static int
add_node(VsoDfa *dfa, const VsoRegexNode *node, int next)
{
	int entry;

	check_stack_depth();
	switch (node->kind)
	{
		case VSO_RE_SET:
			return add_step(dfa, STEP_CHARACTER, next, 0, &node->set);
		case VSO_RE_START:
			return add_step(dfa, STEP_START, next, 0, NULL);
		case VSO_RE_END:
			return add_step(dfa, STEP_END, next, 0, NULL);
		case VSO_RE_CAPTURE:
			return add_node(dfa, node->capture.body, next);
		case VSO_RE_REPEAT:
			return add_repeat(dfa, node, next);
		case VSO_RE_SEQUENCE:
			for (int i = list_length(node->items) - 1; i >= 0; i--)
				next = add_node(dfa, list_nth(node->items, i), next);
			return next;
		case VSO_RE_CHOICE:
			entry = add_node(dfa, linitial(node->items), next);
			for (int i = 1; i < list_length(node->items); i++)
				entry = add_step(dfa, STEP_FORK, entry,
								 add_node(dfa, list_nth(node->items, i), next), NULL);
			return entry;
		default:
			elog(ERROR, "unexpected regex node %d", node->kind);
	}
}

/* Notes each code point at which some set begins or ends: for ASCII in a map, else in a list. */
static void
find_cuts(const VsoRegexNode *node, bool *ascii_cuts, List **wide_cuts)
{
	ListCell *cell;

	if (node->kind == VSO_RE_CAPTURE)
		find_cuts(node->capture.body, ascii_cuts, wide_cuts);
	else if (node->kind == VSO_RE_REPEAT)
		find_cuts(node->repeat.body, ascii_cuts, wide_cuts);
	else if (node->kind == VSO_RE_SEQUENCE || node->kind == VSO_RE_CHOICE)
	{
		foreach (cell, node->items)
			find_cuts(lfirst(cell), ascii_cuts, wide_cuts);
	}
	else if (node->kind == VSO_RE_SET)
	{
		for (int i = 0; i < node->set.count * 2; i++)
		{
			const VsoCodeRange *range = &node->set.ranges[i / 2];
			pg_wchar cut = i % 2 == 0 ? range->first : range->last + 1;

			if (cut < 0x80)
				ascii_cuts[cut] = true;
			else
				*wide_cuts = lappend_int(*wide_cuts, cut);
		}
	}
}

static void
cut_alphabet(VsoDfa *dfa, const VsoRegexNode *tree)
{
	bool ascii_cuts[128] = {true};
	List *wide_cuts = NIL;
	int count = 0;
	ListCell *cell;

	find_cuts(tree, ascii_cuts, &wide_cuts);
	list_sort(wide_cuts, list_int_cmp);

	dfa->class_starts = palloc((128 + list_length(wide_cuts)) * sizeof(pg_wchar));
	for (int c = 0; c < 128; c++)
	{
		if (ascii_cuts[c])
			dfa->class_starts[count++] = c;
		dfa->ascii_class[c] = count - 1;
	}
	foreach (cell, wide_cuts)
		if (lfirst_int(cell) != dfa->class_starts[count - 1])
			dfa->class_starts[count++] = lfirst_int(cell);
	dfa->class_count = count;
	list_free(wide_cuts);
}

static int
find_class(const VsoDfa *dfa, pg_wchar c)
{
	int low = dfa->ascii_class[127];
	int high = dfa->class_count;

	while (high - low > 1)
	{
		int middle = (low + high) / 2;

		if (dfa->class_starts[middle] <= c)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static void
begin_search(VsoDfa *dfa)
{
	dfa->search++;
	dfa->pending_count = 0;
}

static inline void
visit(VsoDfa *dfa, int step)
{
	if (dfa->steps[step].visited != dfa->search)
	{
		dfa->steps[step].visited = dfa->search;
		dfa->pending[dfa->pending_count++] = step;
	}
}

/* Returns whether the match is reached.  Unless "at_end", lists the steps that wait in "found". */
static bool
finish_search(VsoDfa *dfa, bool at_start, bool at_end)
{
	if (!at_end)
		dfa->found_count = 0;
	while (dfa->pending_count > 0)
	{
		int index = dfa->pending[--dfa->pending_count];
		const Step *step = &dfa->steps[index];

		dfa->work++;
		if (step->kind == STEP_MATCH)
			return true;
		if (step->kind == STEP_FORK)
			visit(dfa, step->other);
		if (step->kind == STEP_FORK || (step->kind == STEP_START && at_start) ||
			(step->kind == STEP_END && at_end))
			visit(dfa, step->next);
		else if (step->kind != STEP_START && !at_end)
			dfa->found[dfa->found_count++] = index;
	}
	return false;
}

static void
forget_states(VsoDfa *dfa)
{
	dfa->used = 0;
	dfa->initial = UNKNOWN;
	memset(dfa->buckets, 0, sizeof(dfa->buckets));
}

/* Finishes the search, and finds or makes the state for where it leads. */
static int
reach_state(VsoDfa *dfa, bool at_start)
{
	int *bucket;
	int32 *state;
	Size bytes;
	int size;

	if (finish_search(dfa, at_start, false))
		return ACCEPT;
	if (dfa->found_count == 0)
		return REJECT;

	sort_integers((uint32 *) dfa->found, dfa->found_count);
	bytes = dfa->found_count * sizeof(int32);
	bucket = &dfa->buckets[hash_bytes((unsigned char *) dfa->found, bytes) % BUCKETS];
	for (int index = *bucket; index != UNKNOWN; index = state[NEXT_IN_BUCKET])
	{
		state = dfa->cells + index;
		dfa->work++;
		if (state[STEP_COUNT] == dfa->found_count &&
			memcmp(state + dfa->class_count, dfa->found, bytes) == 0)
			return index;
	}

	size = HEADER_CELLS + dfa->class_count + dfa->found_count;
	if (dfa->used + size > dfa->allocated)
	{
		int wanted = Max(Min(dfa->allocated * 2, MAX_CELLS), dfa->used + size);

		dfa->cells = repalloc(dfa->cells, wanted * sizeof(int32));
		dfa->allocated = wanted;
	}
	state = dfa->cells + dfa->used + HEADER_CELLS;
	dfa->used += size;
	dfa->work += size / 8;

	begin_search(dfa);
	for (int i = 0; i < dfa->found_count; i++)
		visit(dfa, dfa->found[i]);
	state[ACCEPTS_AT_END] = finish_search(dfa, false, true);
	state[STEP_COUNT] = dfa->found_count;
	state[NEXT_IN_BUCKET] = *bucket;
	memset(state, UNKNOWN, dfa->class_count * sizeof(int32));
	memcpy(state + dfa->class_count, dfa->found, bytes);
	*bucket = state - dfa->cells;
	return *bucket;
}

/* Works out a transition.  Every other state may be gone afterwards. */
static pg_noinline int
add_transition(VsoDfa *dfa, int from, int class)
{
	const int32 *state = dfa->cells + from;
	bool full = dfa->used >= MAX_CELLS;
	int to;

	CHECK_FOR_INTERRUPTS();

	/* A match may begin at any character. */
	begin_search(dfa);
	visit(dfa, dfa->entry);
	for (int i = 0; i < state[STEP_COUNT]; i++)
	{
		const Step *step = &dfa->steps[state[dfa->class_count + i]];

		if (step->kind == STEP_CHARACTER &&
			vso_charset_contains(step->set, dfa->class_starts[class]))
			visit(dfa, step->next);
	}
	dfa->work += state[STEP_COUNT];

	if (full)
		forget_states(dfa);
	to = reach_state(dfa, false);
	if (!full)
		dfa->cells[from + class] = to;
	return to;
}

VsoDfa *
vso_dfa_create(const VsoRegexNode *tree, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	VsoDfa *dfa = palloc0(sizeof(VsoDfa));

	dfa->steps = palloc((count_steps(tree) + 1) * sizeof(Step));
	dfa->entry = add_node(dfa, tree, add_step(dfa, STEP_MATCH, 0, 0, NULL));
	dfa->pending = palloc(dfa->step_count * sizeof(int32));
	dfa->found = palloc(dfa->step_count * sizeof(int32));
	dfa->allocated = 256;
	dfa->cells = palloc(dfa->allocated * sizeof(int32));
	cut_alphabet(dfa, tree);
	MemoryContextSwitchTo(caller);

	/* The one case in which a position is both the start and the end. */
	begin_search(dfa);
	visit(dfa, dfa->entry);
	dfa->matches_empty = finish_search(dfa, true, true);
	return dfa;
}

VsoMatch
vso_dfa_match(VsoDfa *dfa, const char *subject, int len)
{
	const char *p = subject;
	const char *end = subject + len;
	const int32 *cells;
	Size state;

	if (len == 0)
		return dfa->matches_empty ? VSO_MATCH_YES : VSO_MATCH_NO;
	if (unlikely(dfa->initial == UNKNOWN))
	{
		begin_search(dfa);
		visit(dfa, dfa->entry);
		dfa->initial = reach_state(dfa, true);
	}

	dfa->work = 0;
	cells = dfa->cells;
	for (state = dfa->initial; state > ACCEPT;)
	{
		const int32 *column;
		Size next;

		if (p == end)
			return cells[state + ACCEPTS_AT_END] ? VSO_MATCH_YES : VSO_MATCH_NO;
		if (likely(!IS_HIGHBIT_SET(*p)))
			column = cells + dfa->ascii_class[(uint8) *p++];
		else
		{
			const char *rest = p;

			column = cells + find_class(dfa, vso_utf8_next(&rest));
			p = rest;
		}

		next = column[state];
		if (unlikely(next == UNKNOWN))
		{
			if (dfa->work > WORK_LIMIT(len))
				return VSO_MATCH_LIMIT;
			next = add_transition(dfa, state, column - cells);
			cells = dfa->cells;
		}
		state = next;
	}
	return state == ACCEPT ? VSO_MATCH_YES : VSO_MATCH_NO;
}
