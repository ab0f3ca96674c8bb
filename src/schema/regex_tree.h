/*
 * regex_tree.h
 *	  A parsed pattern, and the three engines that run one.  Private to the regex files.
 */
#ifndef VSO_REGEX_TREE_H
#define VSO_REGEX_TREE_H

#include "mb/pg_wchar.h"
#include "nodes/pg_list.h"

#include "schema/regex.h"

#define VSO_MAX_CODE_POINT 0x10FFFF
#define VSO_RE_UNBOUNDED PG_INT32_MAX

typedef struct VsoCodeRange
{
	pg_wchar first;
	pg_wchar last;
} VsoCodeRange;

/*
 * The characters that one position accepts.  In a finished set the ranges are sorted and apart.
 * A "plain" set is its ranges and no more; the others need PCRE2's Unicode tables.
 */
typedef struct VsoCharSet
{
	VsoCodeRange *ranges;
	int count;
	int capacity;
	List *properties; /* of C strings, each a whole \p{...} in PCRE2's spelling */
	bool caseless;
	bool negated;
} VsoCharSet;

typedef enum VsoRegexKind
{
	VSO_RE_SET,
	VSO_RE_SEQUENCE,
	VSO_RE_CHOICE,
	VSO_RE_REPEAT,
	VSO_RE_CAPTURE,
	VSO_RE_START,
	VSO_RE_END,
	VSO_RE_ASSERTION, /* any other test of a position, such as \b */
	VSO_RE_LOOKAROUND,
	VSO_RE_BACKREFERENCE
} VsoRegexKind;

typedef struct VsoRegexNode VsoRegexNode;

struct VsoRegexNode
{
	VsoRegexKind kind;
	bool nullable; /* may match without taking a character */
	union
	{
		VsoCharSet set;
		List *items;		   /* of a sequence or choice */
		const char *assertion; /* in PCRE2's spelling */
		struct
		{
			VsoRegexNode *body;
			int min;
			int max;
			bool lazy;
		} repeat;
		struct
		{
			VsoRegexNode *body;
			const char *name; /* or NULL */
			int number;
			int closed_at; /* offset in the pattern */
			bool unsteady; /* ECMA-262 and PCRE2 may leave different text in it */
		} capture;
		struct
		{
			VsoRegexNode *body;
			bool behind;
			bool negated;
		} look;
		struct
		{
			const char *name; /* or NULL */
			int number;
			int at; /* offset in the pattern */
			bool caseless;
			VsoRegexNode *target;
		} reference;
	};
};

/* regex_parse.c; "strict" refuses the spellings of other languages. */
extern VsoRegexNode *vso_regex_parse(const char *pattern, int len, bool strict,
									 VsoRegexFeatures *features, const char **error);

/* regex_set.c */
extern void vso_charset_add(VsoCharSet *set, pg_wchar first, pg_wchar last);
extern void vso_charset_add_class(VsoCharSet *set, char letter);
extern void vso_charset_add_dot(VsoCharSet *set);
extern bool vso_charset_add_property(VsoCharSet *set, const char *name, bool negated);
extern void vso_charset_add_set(VsoCharSet *set, const VsoCharSet *other);
extern void vso_charset_finish(VsoCharSet *set);
extern bool vso_charset_contains(const VsoCharSet *set, pg_wchar c);
extern bool vso_charsets_overlap(const VsoCharSet *a, const VsoCharSet *b);

static inline bool
vso_charset_is_plain(const VsoCharSet *set)
{
	return set->properties == NIL && !set->caseless;
}

/* regex_dfa.c */
typedef struct VsoDfa VsoDfa;

extern Size vso_dfa_size(const VsoRegexNode *tree);
extern VsoDfa *vso_dfa_create(const VsoRegexNode *tree, MemoryContext context);
extern VsoMatch vso_dfa_match(VsoDfa *dfa, const char *subject, int len);

/* regex_pcre.c */
typedef struct VsoPcre VsoPcre;

extern VsoPcre *vso_pcre_compile(VsoRegexNode *tree, bool captures, const char **error);
extern VsoMatch vso_pcre_match(VsoPcre *pcre, const char *subject, int len);
extern Size vso_pcre_size(const VsoPcre *pcre);
extern bool vso_pcre_accepts(const char *pattern);

/* regex_runs.c */
typedef struct VsoRuns VsoRuns;

extern VsoRuns *vso_runs_plan(const VsoRegexNode *tree);
extern bool vso_runs_match(const VsoRuns *plan, const char *subject, int len);

#endif
