/*
 * rule_load.c
 *	  Loading the rules and resources that apply to one version of a contract.
 */
#include "postgres.h"

#include "nodes/plannodes.h"
#include "optimizer/optimizer.h"
#include "utils/syscache.h"

#include "registry/rule_load.h"
#include "registry/rule_store.h"
#include "rules/set.h"

static List *
find_faults(List *stored, const VsoScope *scope)
{
	List *faults = NIL;
	ListCell *cell;

	foreach (cell, stored)
	{
		const VsoStoredDefinition *one = lfirst(cell);
		const char *why = one->fault;

		if (why != NULL || vso_definition_fit(&one->definition, scope, &why) != VSO_FITS)
			faults = lappend(faults, psprintf("%s \"%s\" %s.",
											  one->definition.is_resource ? "Resource" : "Rule",
											  one->definition.name, why));
	}
	return faults;
}

List *
vso_rules_faults(const VsoContract *contract)
{
	List *stored = vso_definitions_read(contract->id, contract->version, contract->owner);
	VsoScope scope = vso_definitions_scope(stored, contract->schema);

	return find_faults(stored, &scope);
}

void
vso_rules_raise_faults(const VsoContract *contract, List *faults)
{
	StringInfoData detail;
	ListCell *cell;

	initStringInfo(&detail);
	foreach (cell, faults)
		appendStringInfo(&detail, "%s%s", detail.len > 0 ? "\n" : "", (char *) lfirst(cell));
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("version %d of contract \"%s\" has rules or resources that cannot run",
				   contract->version, contract->name),
			errdetail_internal("%s", detail.data),
			errhint("Define each again with vso.add_rule or vso.add_resource, or drop it. To do "
					"so from this version on, pass versions => '[%d,)'.",
					contract->version));
}

/* A cached expression keeps no record of a call that was folded into a constant, so this does. */
static List *
function_hashes(const VsoStoredDefinition *stored)
{
	List *hashes =
		list_make1_int(GetSysCacheHashValue1(PROCOID, ObjectIdGetDatum(stored->function)));
	List *relations;
	List *items;
	bool has_row_security;
	ListCell *cell;

	extract_query_dependencies((Node *) stored->definition.body, &relations, &items,
							   &has_row_security);
	foreach (cell, items)
	{
		const PlanInvalItem *item = lfirst(cell);

		if (item->cacheId == PROCOID)
			hashes = lappend_int(hashes, item->hashValue);
	}
	return hashes;
}

VsoLoadedRules
vso_rules_load(const VsoContract *contract)
{
	List *stored = vso_definitions_read(contract->id, contract->version, contract->owner);
	VsoScope scope = vso_definitions_scope(stored, contract->schema);
	VsoLoadedRules loaded = {.faults = find_faults(stored, &scope)};
	List *rules = NIL;
	ListCell *cell;

	if (loaded.faults != NIL)
		return loaded;
	foreach (cell, stored)
		loaded.function_hashes = list_concat(loaded.function_hashes, function_hashes(lfirst(cell)));
	for_each_from (cell, stored, list_length(scope.resources))
		rules = lappend(rules, &((VsoStoredDefinition *) lfirst(cell))->definition);
	loaded.rules = vso_rules_bind(rules, &scope);
	return loaded;
}
