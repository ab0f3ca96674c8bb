/*
 * targets.c
 *	  The fuzz targets.  Each asserts what must hold, where it can against a second implementation.
 */
#include "postgres.h"

#include <arpa/inet.h>

#include "utils/builtins.h"
#include "utils/datetime.h"

#include "fuzz.h"
#include "json/fingerprint.h"
#include "json/parse.h"
#include "provider/output.h"
#include "rules/occurs.h"
#include "schema/format.h"
#include "schema/regex_tree.h"
#include "schema/schema.h"
#include "schema/uri.h"

/* More than it takes for a pattern to be compiled to machine code. */
#define MATCH_ROUNDS 18

static void
check_message(const char *message)
{
	Assert(message != NULL && message[0] != '\0');
	pg_verifymbstr(message, strlen(message), false);
}

/* Returns NULL if the cast raises. */
static Jsonb *
cast_to_jsonb(VsoValue source)
{
	MemoryContext caller = CurrentMemoryContext;
	Jsonb *volatile doc = NULL;

	PG_TRY();
	{
		doc = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(vso_cstring(source))));
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		FlushErrorState();
	}
	PG_END_TRY();
	return doc;
}

static bool
same_bytes(const Jsonb *a, const Jsonb *b)
{
	return a != NULL && b != NULL && VARSIZE(a) == VARSIZE(b) && memcmp(a, b, VARSIZE(a)) == 0;
}

static void
fuzz_parse(VsoValue source, VsoValue unused)
{
	VsoParsed parsed = vso_parse(source.data, source.len);
	Jsonb *cast = cast_to_jsonb(source);
	VsoFingerprint fingerprint;

	if (parsed.failure != VSO_OK)
	{
		check_message(parsed.message);
		Assert(cast == NULL || parsed.failure == VSO_DUPLICATE_PROPERTY ||
			   parsed.failure == VSO_LIMIT_EXCEEDED);
		return;
	}
	Assert(vso_exceeded_limit(parsed.doc) == NULL);
	vso_fingerprint(parsed.doc, &fingerprint);

	/* What is left is a byte order mark. */
	if (!parsed.fenced && !IS_HIGHBIT_SET(source.data[0]))
	{
		char *fenced = psprintf("```json\n%s\n```", vso_cstring(source));

		Assert(same_bytes(parsed.doc, cast));
		Assert(same_bytes(parsed.doc, vso_parse(fenced, strlen(fenced)).doc));
	}
}

/* Whichever engine a pattern gets must agree with PCRE2, interpreted and compiled. */
static void
fuzz_regex(VsoValue pattern, VsoValue subject)
{
	const char *error;
	VsoRegex *regex = vso_regex_compile(pattern.data, pattern.len, &error);
	VsoRegexFeatures features;
	VsoRegexNode *tree;
	VsoPcre *pcre;
	VsoMatch match;

	vso_regex_is_valid(pattern.data, pattern.len);
	if (regex == NULL)
	{
		check_message(error);
		return;
	}
	match = vso_regex_match(regex, subject.data, subject.len);
	tree = vso_regex_parse(pattern.data, pattern.len, false, &features, &error);
	pcre = vso_pcre_compile(tree, features.backreference, &error);
	for (int i = 0; i < MATCH_ROUNDS && pcre != NULL && match != VSO_MATCH_LIMIT; i++)
	{
		VsoMatch other = vso_pcre_match(pcre, subject.data, subject.len);

		if (other == VSO_MATCH_LIMIT)
			break;
		Assert(other == match);
	}
}

static bool
has_format(const char *name, int draft, VsoValue value)
{
	const VsoFormat *format = vso_format_find(name, strlen(name), draft);

	if (format->check(value.data, value.len))
		return true;
	vso_format_hint(format, value.data, value.len);
	return false;
}

static void
fuzz_format(VsoValue value, VsoValue unused)
{
	/* Each format, and one that accepts all that it does. */
	static const char *const formats[][2] = {{"date-time"},
											 {"date", "hostname"},
											 {"time"},
											 {"duration", "hostname"},
											 {"uuid", "hostname"},
											 {"email"},
											 {"idn-email"},
											 {"idn-hostname", "iri-reference"},
											 {"uri", "iri"},
											 {"uri-reference", "iri-reference"},
											 {"iri", "iri-reference"},
											 {"uri-template"},
											 {"json-pointer"},
											 {"relative-json-pointer"}};
	struct in6_addr address;

	for (int i = 0; i < lengthof(formats); i++)
		if (has_format(formats[i][0], 2020, value) && formats[i][1] != NULL && value.len < 64)
			Assert(has_format(formats[i][1], 2020, value));
	Assert(has_format("hostname", 4, value) >= has_format("hostname", 7, value));
	Assert(has_format("ipv4", 4, value) == inet_pton(AF_INET, vso_cstring(value), &address));
	Assert(has_format("ipv6", 4, value) == inet_pton(AF_INET6, vso_cstring(value), &address));
}

static void
fuzz_uri(VsoValue base, VsoValue reference)
{
	char *target = vso_uri_resolve(vso_cstring(base), vso_cstring(reference));
	const char *fragment;
	char *resource = vso_uri_split(target, &fragment);
	char *decoded = vso_uri_decode(fragment);

	pg_verifymbstr(target, strlen(target), false);
	pg_verifymbstr(decoded, strlen(decoded), false);
	if (has_format("iri", 2020, base) && has_format("iri-reference", 2020, reference))
	{
		VsoUri parts;

		vso_uri_parse(target, strlen(target), &parts);
		Assert(parts.scheme.start != NULL);
		Assert(strcmp(vso_uri_resolve("other:/base", target), target) == 0);
		Assert(strcmp(vso_uri_resolve(target, ""), resource) == 0);
	}
}

/* The quick answer and the report must agree. */
static void
fuzz_schema(VsoValue schema_text, VsoValue doc_text)
{
	Jsonb *source = vso_parse(schema_text.data, schema_text.len).doc;
	Jsonb *doc = vso_parse(doc_text.data, doc_text.len).doc;
	VsoSchemaOptions options = {.formats = true};
	VsoSchemaFault fault;
	VsoSchema *schema;
	VsoFailure quick;
	VsoFailure reported;
	List *findings = NIL;
	ListCell *cell;

	if (source == NULL || doc == NULL)
		return;
	schema = vso_schema_compile(source, &options, &fault);
	if (schema == NULL)
	{
		check_message(fault.message);
		return;
	}
	quick = vso_schema_check(schema, doc, NULL);
	reported = vso_schema_check(schema, doc, &findings);
	Assert((quick == VSO_OK) == (reported == VSO_OK));
	Assert((reported == VSO_OK) == (findings == NIL));
	foreach (cell, findings)
		check_message(((VsoFinding *) lfirst(cell))->message);
}

static void
check_outputs(List *outputs)
{
	ListCell *cell;

	Assert(outputs != NIL);
	foreach (cell, outputs)
	{
		const VsoOutput *output = lfirst(cell);

		Assert(output->status != VSO_OK || output->body != NULL);
		if (output->body != NULL)
			pg_verifymbstr(VARDATA_ANY(output->body), VARSIZE_ANY_EXHDR(output->body), false);
	}
}

static void
fuzz_envelope(VsoValue response, VsoValue unused)
{
	Jsonb *doc = vso_parse(response.data, response.len).doc;

	check_outputs(vso_outputs_from_text(response.data, response.len));
	if (doc != NULL)
		check_outputs(vso_outputs_from_jsonb(doc));
}

static void
fuzz_occurs(VsoValue value_text, VsoValue source_text)
{
	text *value = cstring_to_text_with_len(value_text.data, value_text.len);
	text *source = cstring_to_text_with_len(source_text.data, source_text.len);

	if (vso_text_occurs(value, source))
		Assert(vso_text_occurs(source, source));
	vso_number_occurs(int64_div_fast_to_numeric(12345, 1), source);
	vso_date_occurs(date2j(2024, 5, 31) - POSTGRES_EPOCH_JDATE, source);
}

FuzzTarget
fuzz_target(const char *name)
{
	static const struct
	{
		const char *name;
		FuzzTarget target;
	} targets[] = {{"parse", fuzz_parse},  {"regex", fuzz_regex},	{"format", fuzz_format},
				   {"uri", fuzz_uri},	   {"schema", fuzz_schema}, {"envelope", fuzz_envelope},
				   {"occurs", fuzz_occurs}};

	for (int i = 0; i < lengthof(targets); i++)
		if (strcmp(name, targets[i].name) == 0)
			return targets[i].target;
	elog(ERROR, "there is no fuzz target \"%s\"", name);
}
