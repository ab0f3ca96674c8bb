/*
 * export.c
 *	  The schema to send to a provider: rewritten, then linted as any other would be.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "json/parse.h"
#include "provider/export.h"
#include "provider/lint.h"

static VsoSchema *
refuse(VsoRewritten *rewritten, const char *path, const char *reason)
{
	*rewritten = (VsoRewritten){.path = path, .reason = reason};
	return NULL;
}

VsoSchema *
vso_export_compile(VsoRewritten *rewritten, bool formats)
{
	VsoSchemaOptions options = {.formats = formats};
	VsoSchemaFault fault;
	VsoParsed parsed;
	VsoSchema *sent;

	if (rewritten->json == NULL)
		return NULL;
	parsed = vso_parse(rewritten->json, strlen(rewritten->json));
	if (parsed.doc == NULL)
		return refuse(rewritten, "", parsed.message);
	sent = vso_schema_compile(parsed.doc, &options, &fault);
	return sent != NULL ? sent : refuse(rewritten, fault.path, fault.message);
}

VsoRewritten
vso_export(const VsoSchema *schema, List *documents, const VsoProfile *profile)
{
	VsoRewritten rewritten = vso_rewrite(schema, documents, profile, false);
	const VsoSchema *sent = vso_export_compile(&rewritten, false);
	VsoLint lint = {.profile = profile};
	ListCell *cell;

	if (sent == NULL)
		return rewritten;
	vso_lint_begin(&lint, sent);
	vso_lint_subset(&lint);
	foreach (cell, lint.findings)
	{
		const VsoLintFinding *finding = lfirst(cell);

		if (finding->error)
			return (VsoRewritten){.path = finding->path, .reason = finding->message};
	}
	return rewritten;
}

text *
vso_export_text(const text *source, const VsoSources *sources, const char *provider)
{
	const VsoProfile *profile = vso_profile_get(provider);
	const VsoSchema *schema = vso_schema_compile(
		vso_parse(VARDATA_ANY(source), VARSIZE_ANY_EXHDR(source)).doc, &sources->options, NULL);
	VsoRewritten exported = vso_export(schema, vso_documents(schema, source, sources), profile);

	if (exported.json == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot export the schema for %s: %s", profile->provider, exported.reason),
				exported.path[0] != '\0' ? errdetail("The trouble is at %s.", exported.path)
										 : errdetail("The trouble is at the schema's root."),
				errhint("Change the schema, or send it without strict mode and leave \"exported\" "
						"off; the schema gate checks the output either way."));
	return cstring_to_text(exported.json);
}
