/*
 * regex.h
 *	  ECMA-262 regular expressions.
 */
#ifndef VSO_REGEX_H
#define VSO_REGEX_H

typedef struct VsoRegex VsoRegex;

typedef enum VsoMatch
{
	VSO_MATCH_NO,
	VSO_MATCH_YES,
	VSO_MATCH_LIMIT /* gave up; must never be taken for either answer */
} VsoMatch;

/* What a pattern uses, of the things that some engines lack. */
typedef struct VsoRegexFeatures
{
	bool lookaround;
	bool backreference;
	bool word_boundary;
	bool unicode_property; /* \p or \P */
	bool beyond_limit;	   /* it is too long or too deep to be read to its end */
	int largest_count;	   /* the largest number in any {n,m}; 0 if there is none */
} VsoRegexFeatures;

/*
 * Compiles a UTF-8 pattern into the current memory context; resetting that context frees it.
 * Returns NULL, and a palloc'd reason in lower case, if the pattern is invalid or cannot be run.
 */
extern VsoRegex *vso_regex_compile(const char *pattern, int len, const char **error);

/* Roughly the bytes that it takes once in use, which for (ab){9999} is far more than its text. */
extern Size vso_regex_size(const VsoRegex *regex);

/* Searches valid UTF-8, unanchored.  Allocates nothing in the current memory context. */
extern VsoMatch vso_regex_match(VsoRegex *regex, const char *subject, int len);

/* Is this ECMA-262, whether or not it can be run?  Leaves nothing allocated. */
extern bool vso_regex_is_valid(const char *pattern, int len);

/* Was it a limit of ours that made vso_regex_is_valid() say no? */
extern bool vso_regex_is_beyond_limit(const char *pattern, int len);

/* Returns false if the pattern is invalid. */
extern bool vso_regex_features(const char *pattern, int len, VsoRegexFeatures *features);

#endif
