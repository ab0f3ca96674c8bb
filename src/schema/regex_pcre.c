/*
 * regex_pcre.c
 *	  Runs a pattern on PCRE2.
 *
 * The tree is written out in terms that leave PCRE2 nothing to interpret its own way: every set is
 * explicit ranges, and the anchors are \A and \z.
 *
 * PCRE2 cannot be interrupted, and its match limit neither counts the characters that a repeat
 * scans nor adds up over starting positions.  So a pattern is compiled with a callout before each
 * item, which meters the work and checks for interrupts.  Once a pattern has proved to be in use it
 * is compiled again without them, for short subjects, where a low match limit is bound enough.
 */
#include "postgres.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/memdebug.h"

#include "base/ascii.h"
#include "schema/regex_tree.h"

#define OPTIONS (PCRE2_UTF | PCRE2_MATCH_UNSET_BACKREF)

/* Machine code costs about as much to make as this many matches do without it. */
#define MATCHES_BEFORE_JIT 16

/* It is also about so many times larger than the compiled pattern. */
#define JIT_GROWTH 16

/* Each counted step may scan the subject, and the count starts anew at each position. */
#define SHORT_MATCH_LIMIT 2000
#define SHORT_SUBJECT 256
#define SHORT_ANCHORED_SUBJECT (SHORT_SUBJECT * SHORT_SUBJECT)

/* Items tried, and memory for backtracking.  An honest match needs a few of each per byte. */
#define WORK_LIMIT(len) (5000000 + 16 * (int64) (len))
#define MEMORY_LIMIT(len) (8 * 1024 * 1024 + 32 * (Size) Min(len, 16 * 1024 * 1024))

/* Scanning this many bytes counts as one item. */
#define BYTES_PER_ITEM 8

struct VsoPcre
{
	StringInfoData pattern;
	pcre2_code *metered;
	pcre2_code *quick; /* NULL until the pattern is in use */
	int matches;
	int short_subject; /* the longest for "quick" */
	MemoryContextCallback cleanup;
};

typedef struct Writer
{
	StringInfo out;
	bool captures;
	bool repeated; /* inside a repeat */
	bool optional; /* ... one round of which may skip this node or be empty */
	bool behind;
	const char *error;
} Writer;

typedef struct Meter
{
	int64 left;
	int64 position;
} Meter;

static void write_node(Writer *writer, VsoRegexNode *node);

static void
write_character(StringInfo out, pg_wchar c)
{
	if (vso_is_alnum(c))
		appendStringInfoChar(out, c);
	else if (c >= ' ' && c <= '~')
	{
		appendStringInfoChar(out, '\\');
		appendStringInfoChar(out, c);
	}
	else
		appendStringInfo(out, "\\x{%x}", c);
}

static void
write_set(StringInfo out, const VsoCharSet *set)
{
	int empty;
	ListCell *cell;

	appendStringInfoString(out, set->negated ? "[^" : "[");
	empty = out->len;
	for (int i = 0; i < set->count; i++)
	{
		pg_wchar first = set->ranges[i].first;
		pg_wchar last = set->ranges[i].last;

		/* PCRE2 refuses surrogates, which no subject holds. */
		if (first >= 0xD800 && first <= 0xDFFF)
			first = 0xE000;
		if (last >= 0xD800 && last <= 0xDFFF)
			last = 0xD7FF;
		if (first <= last)
			write_character(out, first);
		if (first < last)
		{
			appendStringInfoChar(out, '-');
			write_character(out, last);
		}
	}
	foreach (cell, set->properties)
		appendStringInfoString(out, lfirst(cell));
	if (out->len == empty)
		appendStringInfoString(out, "\\p{Cs}");
	appendStringInfoChar(out, ']');
}

static void
write_group(Writer *writer, const char *open, VsoRegexNode *body)
{
	appendStringInfoString(writer->out, open);
	write_node(writer, body);
	appendStringInfoChar(writer->out, ')');
}

static VsoRegexNode *
skip_unused_captures(const Writer *writer, VsoRegexNode *node)
{
	while (node->kind == VSO_RE_CAPTURE && !writer->captures)
		node = node->capture.body;
	return node;
}

static void
write_repeat(Writer *writer, VsoRegexNode *node)
{
	VsoRegexNode *body = skip_unused_captures(writer, node->repeat.body);

	writer->optional |= (writer->repeated && node->repeat.min == 0) ||
						(body->nullable && node->repeat.max > node->repeat.min);
	writer->repeated |= node->repeat.max > 1;

	if (body->kind == VSO_RE_SET)
		write_node(writer, body);
	else
		write_group(writer, "(?:", body);
	if (node->repeat.max == VSO_RE_UNBOUNDED)
		appendStringInfo(writer->out, "{%d,}", node->repeat.min);
	else
		appendStringInfo(writer->out, "{%d,%d}", node->repeat.min, node->repeat.max);
	if (node->repeat.lazy)
		appendStringInfoChar(writer->out, '?');
}

/*
 * ECMA-262 clears a repeat's groups in each round, refuses an empty round, and reads a lookbehind
 * from right to left.  PCRE2 does none of these, and only a backreference could tell.
 */
static void
write_reference(Writer *writer, const VsoRegexNode *node)
{
	const VsoRegexNode *group = node->reference.target;

	if (writer->behind)
		writer->error = "a backreference inside a lookbehind is not supported";
	else if (group->capture.closed_at > node->reference.at)
		return; /* the group has captured nothing yet */
	else if (group->capture.unsteady)
		writer->error = "a backreference to a group that a repeat may skip is not supported";
	appendStringInfo(writer->out, node->reference.caseless ? "(?i:\\g{%d})" : "\\g{%d}",
					 group->capture.number);
}

/* Writes a choice without parentheses, since a lookbehind's branches may differ only so. */
static void
write_node(Writer *writer, VsoRegexNode *node)
{
	static const char *const looks[2][2] = {{"(?=", "(?!"}, {"(?<=", "(?<!"}};
	Writer inner = *writer;
	ListCell *cell;

	check_stack_depth();
	node = skip_unused_captures(writer, node);
	switch (node->kind)
	{
		case VSO_RE_SET:
			if (node->set.caseless)
				appendStringInfoString(inner.out, "(?i:");
			write_set(inner.out, &node->set);
			if (node->set.caseless)
				appendStringInfoChar(inner.out, ')');
			break;
		case VSO_RE_SEQUENCE:
			foreach (cell, node->items)
			{
				VsoRegexNode *item = skip_unused_captures(writer, lfirst(cell));

				if (item->kind == VSO_RE_CHOICE)
					write_group(&inner, "(?:", item);
				else
					write_node(&inner, item);
			}
			break;
		case VSO_RE_CHOICE:
			inner.optional |= inner.repeated;
			foreach (cell, node->items)
			{
				if (foreach_current_index(cell) > 0)
					appendStringInfoChar(inner.out, '|');
				write_node(&inner, lfirst(cell));
			}
			break;
		case VSO_RE_REPEAT:
			write_repeat(&inner, node);
			break;
		case VSO_RE_CAPTURE:
			node->capture.unsteady = inner.optional || (inner.behind && inner.repeated);
			write_group(&inner, "(", node->capture.body);
			break;
		case VSO_RE_START:
			appendStringInfoString(inner.out, "\\A");
			break;
		case VSO_RE_END:
			appendStringInfoString(inner.out, "\\z");
			break;
		case VSO_RE_ASSERTION:
			appendStringInfoString(inner.out, node->assertion);
			break;
		case VSO_RE_LOOKAROUND:
			inner.behind |= node->look.behind;
			write_group(&inner, looks[node->look.behind][node->look.negated], node->look.body);
			break;
		case VSO_RE_BACKREFERENCE:
			write_reference(&inner, node);
			break;
	}
	writer->error = inner.error;
}

static pcre2_code *
compile(const char *pattern, uint32 options, int *status)
{
	PCRE2_SIZE offset;

	return pcre2_compile((PCRE2_SPTR) pattern, PCRE2_ZERO_TERMINATED, options, status, &offset,
						 NULL);
}

static char *
describe_status(int status)
{
	PCRE2_UCHAR message[256];

	pcre2_get_error_message(status, message, sizeof(message));
	return pstrdup((char *) message);
}

/* Takes PCRE2's own syntax. */
bool
vso_pcre_accepts(const char *pattern)
{
	int status;
	pcre2_code *code = compile(pattern, OPTIONS, &status);
	bool accepted = code != NULL;

	pcre2_code_free(code);
	return accepted;
}

static void
free_codes(void *arg)
{
	VsoPcre *pcre = arg;

	pcre2_code_free(pcre->metered);
	pcre2_code_free(pcre->quick);
}

/* Without "captures", which only backreferences need, groups capture nothing. */
VsoPcre *
vso_pcre_compile(VsoRegexNode *tree, bool captures, const char **error)
{
	VsoPcre *pcre = palloc0(sizeof(VsoPcre));
	Writer writer = {.out = &pcre->pattern, .captures = captures};
	uint32 options;
	int status;

	initStringInfo(&pcre->pattern);
	write_node(&writer, tree);
	if (writer.error != NULL)
	{
		*error = writer.error;
		return NULL;
	}

	pcre->cleanup.func = free_codes;
	pcre->cleanup.arg = pcre;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &pcre->cleanup);
	pcre->metered = compile(pcre->pattern.data, OPTIONS | PCRE2_AUTO_CALLOUT, &status);
	if (pcre->metered == NULL)
	{
		*error = describe_status(status);
		return NULL;
	}
	pcre2_pattern_info(pcre->metered, PCRE2_INFO_ALLOPTIONS, &options);
	pcre->short_subject = options & PCRE2_ANCHORED ? SHORT_ANCHORED_SUBJECT : SHORT_SUBJECT;
	return pcre;
}

Size
vso_pcre_size(const VsoPcre *pcre)
{
	size_t size = 0;

	pcre2_pattern_info(pcre->metered, PCRE2_INFO_SIZE, &size);
	return size * JIT_GROWTH;
}

static void
check_allocated(const void *pointer)
{
	if (pointer == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

/* Zero is a match for whose groups there was no room. */
static VsoMatch
outcome(int status)
{
	if (status >= 0)
		return VSO_MATCH_YES;
	return status == PCRE2_ERROR_NOMATCH ? VSO_MATCH_NO : VSO_MATCH_LIMIT;
}

/* An error may leave from here: what PCRE2 holds belongs to objects that our caller frees. */
static int
meter_item(pcre2_callout_block *block, void *arg)
{
	Meter *meter = arg;
	int64 moved = (int64) block->current_position - meter->position;

	CHECK_FOR_INTERRUPTS();
	meter->position += moved;
	meter->left -= 1 + Max(moved, -moved) / BYTES_PER_ITEM;
	return meter->left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static VsoMatch
match_metered(VsoPcre *pcre, const char *subject, int len, bool jit)
{
	Meter meter = {WORK_LIMIT(len), 0};
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);
	pcre2_match_context *context = pcre2_match_context_create(NULL);
	pcre2_jit_stack *stack =
		jit ? pcre2_jit_stack_create(32 * 1024, MEMORY_LIMIT(len), NULL) : NULL;
	volatile int status = 0;

	PG_TRY();
	{
		check_allocated(data);
		check_allocated(context);
		pcre2_jit_stack_assign(context, NULL, stack);
		pcre2_set_callout(context, meter_item, &meter);
		pcre2_set_match_limit(context, PG_INT32_MAX);
		pcre2_set_depth_limit(context, PG_INT32_MAX);
		pcre2_set_heap_limit(context, MEMORY_LIMIT(len) / 1024);
		status = pcre2_match(pcre->metered, (PCRE2_SPTR) subject, len, 0,
							 PCRE2_NO_UTF_CHECK | (jit ? 0 : PCRE2_NO_JIT), data, context);
	}
	PG_FINALLY();
	{
		pcre2_jit_stack_free(stack);
		pcre2_match_context_free(context);
		pcre2_match_data_free(data);
	}
	PG_END_TRY();
	return outcome(status);
}

static VsoMatch
match_quickly(VsoPcre *pcre, const char *subject, int len)
{
	/* These two serve every pattern, for the life of the backend. */
	static pcre2_match_data *data;
	static pcre2_match_context *context;

	if (unlikely(pcre->quick == NULL))
	{
		int status;

		if (data == NULL)
			check_allocated(data = pcre2_match_data_create(1, NULL));
		if (context == NULL)
			check_allocated(context = pcre2_match_context_create(NULL));
		pcre2_set_match_limit(context, SHORT_MATCH_LIMIT);
		check_allocated(pcre->quick = compile(pcre->pattern.data, OPTIONS, &status));
		pcre2_jit_compile(pcre->quick, PCRE2_JIT_COMPLETE);
	}
	return outcome(
		pcre2_match(pcre->quick, (PCRE2_SPTR) subject, len, 0, PCRE2_NO_UTF_CHECK, data, context));
}

/* Where the system allows no JIT, pcre2_match() interprets the pattern instead. */
VsoMatch
vso_pcre_match(VsoPcre *pcre, const char *subject, int len)
{
	/* Reports from within the JIT's code have to be suppressed. */
	VALGRIND_CHECK_MEM_IS_DEFINED(subject, len);

	if (len <= pcre->short_subject)
	{
		VsoMatch match;

		if (pcre->matches == MATCHES_BEFORE_JIT || len > SHORT_SUBJECT)
			match = match_quickly(pcre, subject, len);
		else
		{
			pcre->matches++;
			match = match_metered(pcre, subject, len, false);
		}
		if (match != VSO_MATCH_LIMIT)
			return match;
	}
	pcre2_jit_compile(pcre->metered, PCRE2_JIT_COMPLETE);
	return match_metered(pcre, subject, len, true);
}
