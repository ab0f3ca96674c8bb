/*
 * profile.c
 *	  Reading profiles from their table, and asking what they allow.
 *
 * There are few profiles, so a backend caches them all.  A trigger on the table sends a relcache
 * invalidation, which reaches this backend at once and the others at commit.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "base/store.h"
#include "json/number.h"
#include "json/quote.h"
#include "provider/profile.h"

static const char *const support_names[] = {"supported", "ignored", "disputed", "refused"};

static const char *const feature_names[VSO_NUM_FEATURES] = {
	[VSO_NON_OBJECT_ROOT] = "non_object_root",
	[VSO_OPEN_OBJECTS] = "open_objects",
	[VSO_OPTIONAL_PROPERTIES] = "optional_properties",
	[VSO_UNDECLARED_REQUIRED] = "undeclared_required",
	[VSO_UNTYPED_VALUES] = "untyped_values",
	[VSO_BOOLEAN_SCHEMAS] = "boolean_schemas",
	[VSO_EXTERNAL_REFS] = "external_refs",
	[VSO_NESTED_IDS] = "nested_ids",
	[VSO_REF_ANNOTATIONS] = "ref_annotations",
	[VSO_REF_CONSTRAINTS] = "ref_constraints",
	[VSO_RECURSION] = "recursion",
	[VSO_REQUIRED_RECURSION] = "required_recursion",
	[VSO_ANY_OF_CONSTRAINTS] = "any_of_constraints",
	[VSO_COMPLEX_ALL_OF] = "complex_all_of",
	[VSO_ENUM_WITH_TYPE_LIST] = "enum_with_type_list",
	[VSO_CONTAINER_LITERALS] = "container_literals",
	[VSO_BOOLEAN_AND_NULL_LITERALS] = "boolean_and_null_literals",
	[VSO_REGEX_LOOKAROUND] = "regex_lookaround",
	[VSO_REGEX_BACKREFERENCE] = "regex_backreference",
	[VSO_REGEX_WORD_BOUNDARY] = "regex_word_boundary",
	[VSO_REGEX_UNICODE_PROPERTY] = "regex_unicode_property"};

static const char *const limit_names[VSO_NUM_LIMITS] = {
	[VSO_LIMIT_PROPERTIES] = "properties",
	[VSO_LIMIT_DEPTH] = "depth",
	[VSO_LIMIT_CHARACTERS] = "characters",
	[VSO_LIMIT_ENUM_VALUES] = "enum_values",
	[VSO_LIMIT_SMALL_ENUM_VALUES] = "small_enum_values",
	[VSO_LIMIT_LARGE_ENUM_CHARACTERS] = "large_enum_characters",
	[VSO_LIMIT_OPTIONAL_PROPERTIES] = "optional_properties",
	[VSO_LIMIT_UNIONS] = "unions",
	[VSO_LIMIT_MIN_ITEMS] = "min_items",
	[VSO_LIMIT_REGEX_COUNT] = "regex_count"};

static const char *const section_names[] = {
	"models",  "keywords",		"other_keywords", "other_annotations",
	"formats", "other_formats", "features",		  "limits"};

static struct
{
	MemoryContext context;
	List *profiles;
	Oid relid;		/* InvalidOid until the callback is registered */
	uint64 changes; /* invalidations heard, plus one */
	uint64 loaded;	/* "changes" when the load began */
} cache = {.changes = 1};

PG_FUNCTION_INFO_V1(vso_sql_check_profile);
PG_FUNCTION_INFO_V1(vso_sql_profiles_changed);

/* The index of one of "names"; anything else is an error in the profile. */
static int
choose(VsoValue value, const char *what, const char *const *names, int count)
{
	StringInfoData choices;

	for (int i = 0; i < count; i++)
	{
		if (vso_string_is(value, names[i]))
			return i;
	}
	initStringInfo(&choices);
	for (int i = 0; i < count; i++)
		appendStringInfo(&choices, "%s%s", i > 0 ? ", " : "", names[i]);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown %s %s in profile", what, vso_quote(value)),
			errhint("Use one of: %s.", choices.data));
}

static VsoSupport
read_support(VsoValue value, VsoSupport if_absent)
{
	if (!vso_present(value))
		return if_absent;
	return choose(value, "level of support", support_names, lengthof(support_names));
}

/* An object, or an array of strings. */
static VsoValue
read_section(VsoValue definition, const char *name, VsoKind kind)
{
	VsoValue section = vso_property(definition, name);
	bool valid = !vso_present(section) || section.kind == kind;
	VsoValue element;

	for (VsoCursor c = vso_elements(section); vso_next_element(&c, &element);)
		valid &= element.kind == VSO_JSON_STRING;
	if (!valid)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" in a profile must be %s", name,
					   kind == VSO_JSON_ARRAY ? "an array of strings" : "an object"),
				errhint("The definitions in vso.profiles show the format."));
	return section;
}

static int64
read_limit(VsoValue value)
{
	int64 limit = PG_INT64_MAX;

	if (value.kind != VSO_JSON_NULL &&
		(value.kind != VSO_JSON_NUMBER || !vso_number_to_int64(vso_number(value), &limit) ||
		 limit < 0))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid limit %s in profile", vso_quote(value)),
				errhint("Use a whole number from 0, or null for no limit."));
	return limit;
}

static void
read_definition(VsoProfile *profile, VsoValue definition)
{
	VsoValue name;
	VsoValue value;

	for (VsoCursor c = vso_members(definition); vso_next_member(&c, &name, &value);)
		(void) choose(name, "section", section_names, lengthof(section_names));

	profile->models = read_section(definition, "models", VSO_JSON_ARRAY);
	profile->formats = read_section(definition, "formats", VSO_JSON_ARRAY);
	profile->keywords = read_section(definition, "keywords", VSO_JSON_OBJECT);
	for (VsoCursor c = vso_members(profile->keywords); vso_next_member(&c, &name, &value);)
		(void) read_support(value, VSO_SUPPORTED);

	profile->other_keywords =
		read_support(vso_property(definition, "other_keywords"), VSO_SUPPORTED);
	profile->other_annotations =
		read_support(vso_property(definition, "other_annotations"), VSO_SUPPORTED);
	profile->other_formats = read_support(vso_property(definition, "other_formats"), VSO_SUPPORTED);

	for (VsoCursor c = vso_members(read_section(definition, "features", VSO_JSON_OBJECT));
		 vso_next_member(&c, &name, &value);)
		profile->features[choose(name, "feature", feature_names, VSO_NUM_FEATURES)] =
			read_support(value, VSO_SUPPORTED);

	for (int i = 0; i < VSO_NUM_LIMITS; i++)
		profile->limits[i] = PG_INT64_MAX;
	for (VsoCursor c = vso_members(read_section(definition, "limits", VSO_JSON_OBJECT));
		 vso_next_member(&c, &name, &value);)
		profile->limits[choose(name, "limit", limit_names, VSO_NUM_LIMITS)] = read_limit(value);
}

/* vso_store.check_profile(definition): raises unless it is one. */
Datum
vso_sql_check_profile(PG_FUNCTION_ARGS)
{
	VsoProfile profile = {0};

	read_definition(&profile, vso_value(PG_GETARG_JSONB_P(0)));
	PG_RETURN_VOID();
}

Datum
vso_sql_profiles_changed(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "not called as a trigger");
	CacheInvalidateRelcache(((TriggerData *) fcinfo->context)->tg_relation);
	return PointerGetDatum(NULL);
}

static void
note_invalidation(Datum arg, Oid relid)
{
	if (relid == cache.relid || !OidIsValid(relid))
		cache.changes++;
}

/* The commonest provider comes first, since an output of unknown origin is tried against each. */
static void
load_profiles(void)
{
	static VsoQuery query = {
		"SELECT provider, provider || '@' || revision, current, definition FROM vso.profiles "
		"ORDER BY provider <> 'openai', provider, revision, builtin"};
	Oid relid = vso_store_relid("profile");
	uint64 changes = cache.changes;
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "vso profiles", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	List *profiles = NIL;
	VsoRows rows;

	if (!OidIsValid(cache.relid))
		CacheRegisterRelcacheCallback(note_invalidation, (Datum) 0);
	cache.relid = relid;

	rows = vso_store_query(&query, NULL, NULL);
	for (uint64 row = 0; row < rows.count; row++)
	{
		VsoProfile *profile = palloc0(sizeof(VsoProfile));

		profile->provider = vso_rows_cstring(&rows, row, 0);
		profile->label = vso_rows_cstring(&rows, row, 1);
		profile->current = DatumGetBool(vso_rows_value(&rows, row, 2));
		read_definition(profile, vso_value(DatumGetJsonbP(vso_rows_value(&rows, row, 3))));
		profiles = lappend(profiles, profile);
	}
	MemoryContextSwitchTo(caller);

	/* A caller further up may still be reading the old ones. */
	if (cache.context != NULL)
		MemoryContextSetParent(cache.context, TopTransactionContext);
	MemoryContextSetParent(context, CacheMemoryContext);
	cache.context = context;
	cache.profiles = profiles;
	cache.loaded = changes;
}

List *
vso_profiles(uint64 *generation)
{
	AcceptInvalidationMessages();
	if (cache.loaded != cache.changes)
		load_profiles();
	if (generation != NULL)
		*generation = cache.loaded;
	return cache.profiles;
}

const VsoProfile *
vso_profile_get(const char *spec)
{
	List *profiles = vso_profiles(NULL);
	StringInfoData names;
	ListCell *cell;

	initStringInfo(&names);
	foreach (cell, profiles)
	{
		const VsoProfile *profile = lfirst(cell);

		if (pg_strcasecmp(spec, profile->label) == 0 ||
			(profile->current && pg_strcasecmp(spec, profile->provider) == 0))
			return profile;
		if (profile->current)
			appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "", profile->provider);
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("there is no profile for provider %s", vso_quote_text(spec)),
			errhint("Use one of %s, or add one with vso.add_profile().", names.data));
}

/* Does the model match, where "*" stands for any characters? */
static bool
model_matches(VsoValue pattern, const char *model)
{
	const char *end = pattern.data + pattern.len;
	const char *at = pattern.data;
	const char *after_star = NULL;
	const char *star_model = NULL;

	while (*model != '\0')
	{
		if (at < end && *at == '*')
		{
			after_star = ++at;
			star_model = model;
		}
		else if (at < end && *at == *model)
		{
			at++;
			model++;
		}
		else if (after_star != NULL)
		{
			at = after_star;
			model = ++star_model;
		}
		else
			return false;
	}
	while (at < end && *at == '*')
		at++;
	return at == end;
}

/*
 * An envelope names only the API, which gateways and compatible servers share.  The application
 * may have exported for that API or for the model behind it, so both count.
 */
List *
vso_profile_match(List *profiles, const char *provider, const char *model)
{
	VsoProfile *by_name = NULL;
	VsoProfile *by_model = NULL;
	uint32 longest = 0;
	List *matches = NIL;
	ListCell *cell;

	foreach (cell, profiles)
	{
		VsoProfile *profile = lfirst(cell);
		VsoValue pattern;

		if (provider != NULL && pg_strcasecmp(provider, profile->label) == 0)
			return list_make1(profile);
		if (!profile->current)
			continue;
		if (provider != NULL && pg_strcasecmp(provider, profile->provider) == 0)
			by_name = profile;
		for (VsoCursor c = vso_elements(profile->models); vso_next_element(&c, &pattern);)
		{
			if (model != NULL && pattern.len >= longest && model_matches(pattern, model))
			{
				by_model = profile;
				longest = pattern.len;
			}
		}
	}
	if (by_model != NULL)
		matches = list_make1(by_model);
	return by_name != NULL ? list_append_unique_ptr(matches, by_name) : matches;
}

VsoSupport
vso_keyword_support(const VsoProfile *profile, VsoValue keyword)
{
	VsoValue listed = vso_member(profile->keywords, keyword);

	if (vso_present(listed))
		return read_support(listed, VSO_SUPPORTED);
	return vso_keyword_types(keyword) != 0 ? profile->other_keywords : profile->other_annotations;
}

VsoSupport
vso_format_support(const VsoProfile *profile, VsoValue format)
{
	VsoValue listed;

	for (VsoCursor c = vso_elements(profile->formats); vso_next_element(&c, &listed);)
	{
		if (vso_key_compare(listed, format) == 0)
			return VSO_SUPPORTED;
	}
	return profile->other_formats;
}

VsoSupport
vso_pattern_support(const VsoProfile *profile, VsoValue pattern, const char **what)
{
	VsoRegexFeatures uses = {0};
	bool valid = vso_regex_features(pattern.data, pattern.len, &uses);
	const struct
	{
		bool used;
		VsoSupport support;
		const char *what;
	} checks[] = {
		{!valid, VSO_REFUSED, "an invalid pattern"},
		{uses.lookaround, profile->features[VSO_REGEX_LOOKAROUND], "lookaround in a pattern"},
		{uses.backreference, profile->features[VSO_REGEX_BACKREFERENCE],
		 "a backreference in a pattern"},
		{uses.word_boundary, profile->features[VSO_REGEX_WORD_BOUNDARY], "\\b or \\B in a pattern"},
		{uses.unicode_property, profile->features[VSO_REGEX_UNICODE_PROPERTY], "\\p in a pattern"},
		{uses.largest_count > profile->limits[VSO_LIMIT_REGEX_COUNT], VSO_DISPUTED,
		 "a large repeat count in a pattern"}};
	VsoSupport worst = VSO_SUPPORTED;

	for (int i = 0; i < lengthof(checks); i++)
	{
		if (checks[i].used && checks[i].support > worst)
		{
			worst = checks[i].support;
			*what = checks[i].what;
		}
	}
	return worst;
}

VsoSupport
vso_literal_support(const VsoProfile *profile, VsoValue literal)
{
	if (vso_is_container(literal))
		return profile->features[VSO_CONTAINER_LITERALS];
	if (literal.kind == VSO_JSON_NULL || vso_is_boolean(literal))
		return profile->features[VSO_BOOLEAN_AND_NULL_LITERALS];
	return VSO_SUPPORTED;
}
