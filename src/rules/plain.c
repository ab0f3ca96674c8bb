/*
 * plain.c
 *	  Telling which expressions can run without a shield.
 *
 * Those that apply only PostgreSQL's own IMMUTABLE C functions, to only a few of its own types.
 * The types keep out whatever could call a user's code, such as domains and records, and the
 * immutable functions that open relations or catalogs, which all take an OID.
 *
 * Date and time arithmetic counts too: it is only STABLE because of the clock and the time zone,
 * and the zone can be swapped for next to nothing.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgrtab.h"
#include "utils/lsyscache.h"

#include "rules/plain.h"

static bool
is_plain_type(Oid type)
{
	Oid element = get_element_type(type);

	switch (OidIsValid(element) ? element : type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case NUMERICOID:
		case FLOAT4OID:
		case FLOAT8OID:
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case INTERVALOID:
		case UUIDOID:
		case JSONBOID:
			return true;
		default:
			return type_is_enum(type);
	}
}

static bool
is_time_type(Oid type)
{
	return type == DATEOID || type == TIMEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID ||
		   type == INTERVALOID;
}

static bool
is_among(const char *name, const char *const *names)
{
	while (*names != NULL && strcmp(name, *names) != 0)
		names++;
	return *names != NULL;
}

static bool
needs_shield(Oid function, void *unused)
{
	/* Marked IMMUTABLE, yet swayed by a setting. */
	static const char *const swayed[] = {"float4out", "float8out", "quote_ident", "timezone", NULL};
	static const char *const by_unit[] = {"date_part", "date_trunc", "extract", NULL};
	const char *name = get_func_name(function);
	Oid *types;
	int nargs;
	Oid result = get_func_signature(function, &types, &nargs);
	bool on_times = nargs > 0 || is_time_type(result);

	if (strcmp(name, "occurs") == 0)
		return get_func_namespace(function) != get_namespace_oid("vso", false);

	/* Not in the table of built-in C functions. */
	if (function > fmgr_last_builtin_oid ||
		fmgr_builtin_oid_index[function] == InvalidOidBuiltinMapping)
		return true;

	/* A third argument that names a zone is read by timezone_abbreviations. */
	if (is_among(name, swayed) || (nargs == 3 && result == TIMESTAMPTZOID && types[2] == TEXTOID))
		return true;
	if (func_volatile(function) != PROVOLATILE_STABLE)
		return func_volatile(function) == PROVOLATILE_VOLATILE;

	for (int i = 0; i < nargs; i++)
		on_times &= is_time_type(types[i]);
	return !(on_times && (is_time_type(result) || result == BOOLOID)) && !is_among(name, by_unit);
}

static bool
has_other_than_plain(Node *node, void *unused)
{
	if (node == NULL)
		return false;

	switch (nodeTag(node))
	{
		case T_List:
			break;
		case T_Param:
			return !is_plain_type(getBaseType(exprType(node)));
		case T_SQLValueFunction:
			return !is_time_type(exprType(node));
		case T_ArrayExpr:
		case T_BooleanTest:
		case T_BoolExpr:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_CoerceViaIO:
		case T_Const:
		case T_DistinctExpr:
		case T_FuncExpr:
		case T_MinMaxExpr:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_RelabelType:
		case T_ScalarArrayOpExpr:
		case T_SubscriptingRef:
			if (!is_plain_type(exprType(node)) || check_functions_in_node(node, needs_shield, NULL))
				return true;
			break;
		default:
			return true;
	}
	return expression_tree_walker(node, has_other_than_plain, NULL);
}

bool
vso_is_plain(Node *expr)
{
	return !has_other_than_plain(expr, NULL);
}
