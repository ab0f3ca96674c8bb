/*
 * sandbox.c
 *	  Running a contract owner's code as that owner, out of the caller's reach.
 *
 * Any role may change its own settings, and some of them change what an expression computes.  Those
 * that differ from place to place are kept from when the expression was added; the rest are pinned.
 * Setting one is far dearer than reading it, so only those that differ are set.
 */
#include "postgres.h"

#include "access/gin.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/xml.h"

#include "base/datum.h"
#include "rules/sandbox.h"

#define SEARCH_PATH 0

static const char *const kept_settings[VSO_NUM_KEPT_SETTINGS] = {[SEARCH_PATH] = "search_path",
																 "TimeZone",
																 "DateStyle",
																 "timezone_abbreviations",
																 "lc_monetary",
																 "lc_numeric",
																 "lc_time",
																 "default_text_search_config"};

/* Unless it is listed, the temporary schema comes first. */
static char *
path_without_temporary_objects(void)
{
	StringInfoData path;
	ListCell *cell;

	initStringInfo(&path);
	foreach (cell, fetch_search_path(false))
	{
		char *schema = get_namespace_name(lfirst_oid(cell));

		if (schema != NULL && !isAnyTempNamespace(lfirst_oid(cell)))
			appendStringInfo(&path, "%s, ", quote_identifier(schema));
	}
	appendStringInfoString(&path, "pg_temp");
	return path.data;
}

VsoSandbox *
vso_sandbox_capture(Oid owner)
{
	VsoSandbox *sandbox = palloc(sizeof(VsoSandbox));

	sandbox->owner = owner;
	for (int i = 0; i < VSO_NUM_KEPT_SETTINGS; i++)
		sandbox->settings[i] = i == SEARCH_PATH
								   ? path_without_temporary_objects()
								   : pstrdup(GetConfigOption(kept_settings[i], false, false));
	return sandbox;
}

Datum
vso_sandbox_to_config(const VsoSandbox *sandbox)
{
	List *items = NIL;

	for (int i = 0; i < VSO_NUM_KEPT_SETTINGS; i++)
		items = lappend(items, psprintf("%s=%s", kept_settings[i], sandbox->settings[i]));
	return vso_text_array(items);
}

VsoSandbox *
vso_sandbox_from_config(Oid owner, Datum config)
{
	VsoSandbox *sandbox = palloc0(sizeof(VsoSandbox));
	ListCell *cell;

	sandbox->owner = owner;
	foreach (cell, vso_text_array_strings(config))
	{
		char *name;
		char *value;

		ParseLongOption(lfirst(cell), &name, &value);
		for (int j = 0; j < VSO_NUM_KEPT_SETTINGS; j++)
		{
			if (pg_strcasecmp(name, kept_settings[j]) == 0)
				sandbox->settings[j] = value;
		}
	}

	for (int i = 0; i < VSO_NUM_KEPT_SETTINGS; i++)
	{
		if (sandbox->settings[i] == NULL)
			return NULL;
	}
	return sandbox;
}

bool
vso_sandbox_equal(const VsoSandbox *a, const VsoSandbox *b)
{
	for (int i = 0; i < VSO_NUM_KEPT_SETTINGS; i++)
	{
		if (strcmp(a->settings[i], b->settings[i]) != 0)
			return false;
	}
	return a->owner == b->owner;
}

static void
pin_settings(void)
{
	vso_set_unless(row_security, "row_security", "on");
	vso_set_unless(standard_conforming_strings, "standard_conforming_strings", "on");
	vso_set_unless(backslash_quote == BACKSLASH_QUOTE_SAFE_ENCODING, "backslash_quote",
				   "safe_encoding");
	vso_set_unless(!Transform_null_equals, "transform_null_equals", "off");
	vso_set_unless(!quote_all_identifiers, "quote_all_identifiers", "off");
	vso_set_unless(Array_nulls, "array_nulls", "on");
	vso_set_unless(IntervalStyle == INTSTYLE_POSTGRES, "IntervalStyle", "postgres");
	vso_set_unless(extra_float_digits == 1, "extra_float_digits", "1");
	vso_set_unless(bytea_output == BYTEA_OUTPUT_HEX, "bytea_output", "hex");
	vso_set_unless(xmlbinary == XMLBINARY_BASE64, "xmlbinary", "base64");
	vso_set_unless(xmloption == XMLOPTION_CONTENT, "xmloption", "content");
	vso_set_unless(GinFuzzySearchLimit == 0, "gin_fuzzy_search_limit", "0");
}

void
vso_sandbox_enter(const VsoSandbox *sandbox, VsoIdentity *previous)
{
	GetUserIdAndSecContext(&previous->user, &previous->security_context);
	SetUserIdAndSecContext(sandbox->owner, previous->security_context |
											   SECURITY_LOCAL_USERID_CHANGE |
											   SECURITY_RESTRICTED_OPERATION);
	previous->guc_level = NewGUCNestLevel();

	for (int i = 0; i < VSO_NUM_KEPT_SETTINGS; i++)
	{
		const char *current = GetConfigOption(kept_settings[i], false, false);

		vso_set_unless(strcmp(current, sandbox->settings[i]) == 0, kept_settings[i],
					   sandbox->settings[i]);
	}
	pin_settings();
}
