/*
 * profile.h
 *	  The subset of JSON Schema that a provider accepts.
 */
#ifndef VSO_PROFILE_H
#define VSO_PROFILE_H

#include "schema/node.h"

/* From best to worst. */
typedef enum VsoSupport
{
	VSO_SUPPORTED,
	VSO_IGNORED,  /* accepted, and not enforced */
	VSO_DISPUTED, /* the evidence is missing or in conflict */
	VSO_REFUSED
} VsoSupport;

/* Ways of building a schema that no one keyword stands for. */
typedef enum VsoFeature
{
	VSO_NON_OBJECT_ROOT,
	VSO_OPEN_OBJECTS,
	VSO_OPTIONAL_PROPERTIES,
	VSO_UNDECLARED_REQUIRED,
	VSO_UNTYPED_VALUES,
	VSO_BOOLEAN_SCHEMAS,
	VSO_EXTERNAL_REFS,
	VSO_NESTED_IDS,
	VSO_REF_ANNOTATIONS,
	VSO_REF_CONSTRAINTS,
	VSO_RECURSION,
	VSO_REQUIRED_RECURSION,
	VSO_ANY_OF_CONSTRAINTS,
	VSO_COMPLEX_ALL_OF,
	VSO_ENUM_WITH_TYPE_LIST,
	VSO_CONTAINER_LITERALS,
	VSO_BOOLEAN_AND_NULL_LITERALS,
	VSO_REGEX_LOOKAROUND,
	VSO_REGEX_BACKREFERENCE,
	VSO_REGEX_WORD_BOUNDARY,
	VSO_REGEX_UNICODE_PROPERTY,
	VSO_NUM_FEATURES
} VsoFeature;

typedef enum VsoSizeLimit
{
	VSO_LIMIT_PROPERTIES,
	VSO_LIMIT_DEPTH,
	VSO_LIMIT_CHARACTERS,
	VSO_LIMIT_ENUM_VALUES,
	VSO_LIMIT_SMALL_ENUM_VALUES, /* an enum with more is large */
	VSO_LIMIT_LARGE_ENUM_CHARACTERS,
	VSO_LIMIT_OPTIONAL_PROPERTIES,
	VSO_LIMIT_UNIONS,
	VSO_LIMIT_MIN_ITEMS,
	VSO_LIMIT_REGEX_COUNT,
	VSO_NUM_LIMITS
} VsoSizeLimit;

typedef struct VsoProfile
{
	const char *provider;
	const char *label; /* "provider@revision" */
	bool current;	   /* the provider's latest revision */

	VsoValue models;   /* an array of names, in which "*" is any characters */
	VsoValue keywords; /* an object of support by name */
	VsoValue formats;  /* an array of those supported */
	VsoSupport other_keywords;
	VsoSupport other_annotations;
	VsoSupport other_formats;
	VsoSupport features[VSO_NUM_FEATURES];
	int64 limits[VSO_NUM_LIMITS]; /* PG_INT64_MAX where there is none */
} VsoProfile;

/*
 * All profiles as of the latest commit.  They stay valid until the transaction ends, and for as
 * long after as "generation", if given, comes back the same.
 */
extern List *vso_profiles(uint64 *generation);

/* "provider" or "provider@revision"; raises if there is none. */
extern const VsoProfile *vso_profile_get(const char *spec);

/* Those of "profiles" that an output may have been written under, the likeliest first. */
extern List *vso_profile_match(List *profiles, const char *provider, const char *model);

extern VsoSupport vso_keyword_support(const VsoProfile *profile, VsoValue keyword);
extern VsoSupport vso_format_support(const VsoProfile *profile, VsoValue format);

/* For anything but VSO_SUPPORTED, "what" names the trouble. */
extern VsoSupport vso_pattern_support(const VsoProfile *profile, VsoValue pattern,
									  const char **what);
extern VsoSupport vso_literal_support(const VsoProfile *profile, VsoValue literal);

#endif
