/*
 * provider_schema.c
 *	  vso.provider_schema(): a contract's schema in the form to send to a provider.
 */
#include "postgres.h"

#include "fmgr.h"

#include "base/argument.h"
#include "provider/export.h"
#include "registry/stored.h"

PG_FUNCTION_INFO_V1(vso_sql_provider_schema);

/* It reads past the cache, so that it works for a version whose rules are not yet ready. */
Datum
vso_sql_provider_schema(PG_FUNCTION_ARGS)
{
	int32 version;
	char *name = vso_spec_split(vso_text_argument(fcinfo, 0), &version);
	VsoStoredContract contract;
	VsoStoredVersion stored;
	VsoSources sources;

	vso_contract_find(name, VSO_MAY_ANY, &contract);
	if (version == 0)
		version = contract.active_version;
	if (!vso_stored_version_read(contract.settings.id, version, &stored))
		vso_raise_unknown_version(name, version);
	if (stored.retired)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("version %d of contract \"%s\" is retired", version, name),
				errhint("Every output for it would be rejected; use the active version."));
	vso_require_argument(fcinfo, 1, "provider", "Give a provider from vso.profiles.");

	sources = vso_stored_version_sources(&stored);
	PG_RETURN_TEXT_P(vso_export_text(stored.source, &sources, vso_text_argument(fcinfo, 1)));
}
