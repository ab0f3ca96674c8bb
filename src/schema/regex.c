/*
 * regex.c
 *	  Chooses the engine for a pattern.
 *
 * A pattern goes to the first of three that can run it: byte loops (regex_runs.c), a DFA
 * (regex_dfa.c), or PCRE2 (regex_pcre.c), which alone has lookaround, backreferences and Unicode's
 * tables.  Many patterns in a schema are never reached, so compiling does no more than it takes to
 * know that the pattern can be run.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "schema/regex_tree.h"

/* A node, its set and its place in a list, for each byte of the pattern. */
#define TREE_GROWTH 128

struct VsoRegex
{
	VsoRuns *runs;
	Size dfa_size; /* 0 if the pattern is not for the DFA */
	VsoDfa *dfa;
	VsoPcre *pcre;
	bool pcre_tried;
	VsoRegexNode *tree;
	int len;
	MemoryContext context;
};

VsoRegex *
vso_regex_compile(const char *pattern, int len, const char **error)
{
	VsoRegexFeatures features;
	VsoRegexNode *tree = vso_regex_parse(pattern, len, false, &features, error);
	VsoRegex *regex;

	if (tree == NULL)
		return NULL;
	regex = palloc0(sizeof(VsoRegex));
	regex->tree = tree;
	regex->len = len;
	regex->context = CurrentMemoryContext;

	regex->runs = vso_runs_plan(tree);
	if (regex->runs != NULL)
		return regex;
	regex->dfa_size = vso_dfa_size(tree);
	if (regex->dfa_size > 0)
		return regex;
	regex->pcre = vso_pcre_compile(tree, features.backreference, error);
	return regex->pcre != NULL ? regex : NULL;
}

Size
vso_regex_size(const VsoRegex *regex)
{
	return (Size) regex->len * TREE_GROWTH + regex->dfa_size +
		   (regex->pcre != NULL ? vso_pcre_size(regex->pcre) : 0);
}

/* Backtracking is often quick on the few patterns whose DFA has too many states. */
static pg_noinline VsoMatch
match_after_dfa_limit(VsoRegex *regex, const char *subject, int len)
{
	if (!regex->pcre_tried)
	{
		MemoryContext caller = MemoryContextSwitchTo(regex->context);
		const char *error;

		regex->pcre = vso_pcre_compile(regex->tree, false, &error);
		regex->pcre_tried = true;
		MemoryContextSwitchTo(caller);
	}
	return regex->pcre != NULL ? vso_pcre_match(regex->pcre, subject, len) : VSO_MATCH_LIMIT;
}

VsoMatch
vso_regex_match(VsoRegex *regex, const char *subject, int len)
{
	VsoMatch match;

	if (regex->runs != NULL)
		return vso_runs_match(regex->runs, subject, len) ? VSO_MATCH_YES : VSO_MATCH_NO;
	if (regex->dfa_size == 0)
		return vso_pcre_match(regex->pcre, subject, len);

	if (unlikely(regex->dfa == NULL))
		regex->dfa = vso_dfa_create(regex->tree, regex->context);
	match = vso_dfa_match(regex->dfa, subject, len);
	return match != VSO_MATCH_LIMIT ? match : match_after_dfa_limit(regex, subject, len);
}

static bool
parses(const char *pattern, int len, bool strict, VsoRegexFeatures *features)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "vso regex", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	const char *error;
	bool valid = vso_regex_parse(pattern, len, strict, features, &error) != NULL;

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return valid;
}

bool
vso_regex_is_valid(const char *pattern, int len)
{
	VsoRegexFeatures features;

	return parses(pattern, len, true, &features);
}

bool
vso_regex_is_beyond_limit(const char *pattern, int len)
{
	VsoRegexFeatures features;

	return !parses(pattern, len, true, &features) && features.beyond_limit;
}

bool
vso_regex_features(const char *pattern, int len, VsoRegexFeatures *features)
{
	return parses(pattern, len, false, features);
}
