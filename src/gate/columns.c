/*
 * columns.c
 *	  The guarded columns of one row.
 *
 * Whatever is wrong with a row's values must end in a verdict and not in an error, since under
 * quarantine it may cost only that row.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/datum.h"
#include "base/limits.h"
#include "json/parse.h"
#include "json/push.h"
#include "provider/output.h"
#include "gate/columns.h"
#include "gate/row_text.h"

struct VsoColumns
{
	const VsoGuard *guard;
	FmgrInfo *converters; /* for each column: to its text or, for ctx, to json */
	List *context;		/* the positions of the context columns, in jsonb's order of their labels */
	bool needs_formats; /* to_json() of a context column depends on the session's settings */
};

static const VsoGuardColumn *
column_at(const VsoGuard *guard, int position)
{
	return list_nth(guard->columns, position);
}

static int
compare_labels(const char *a, const char *b)
{
	return strlen(a) != strlen(b) ? (int) strlen(a) - (int) strlen(b) : strcmp(a, b);
}

static bool
depends_on_formats(Oid type)
{
	Oid element = get_element_type(type);

	if (OidIsValid(element))
		type = getBaseType(element);
	return !vso_type_ignores_settings(type) && type != DATEOID && type != TIMESTAMPOID &&
		   !type_is_enum(type);
}

static void
add_context_column(VsoColumns *columns, int position)
{
	const VsoGuardColumn *column = column_at(columns->guard, position);
	FmgrInfo *converter = &columns->converters[position];
	ListCell *cell;
	int place = 0;

	foreach (cell, columns->context)
	{
		int order =
			compare_labels(column_at(columns->guard, lfirst_int(cell))->label, column->label);

		if (order == 0)
			return;
		place += order < 0;
	}
	columns->context = list_insert_nth_int(columns->context, place, position);

	if (vso_is_text_type(column->type) || column->type == TIMESTAMPTZOID ||
		column->type == JSONOID || column->type == JSONBOID)
		return;
	columns->needs_formats |= depends_on_formats(column->type);

	/* to_json() learns its argument's type from the expression that calls it. */
	fmgr_info(F_TO_JSON, converter);
	fmgr_info_set_expr(
		(Node *) makeFuncExpr(F_TO_JSON, JSONOID,
							  list_make1(makeNullConst(column->type, -1, InvalidOid)), InvalidOid,
							  InvalidOid, COERCE_EXPLICIT_CALL),
		converter);
}

VsoColumns *
vso_columns_prepare(const VsoGuard *guard)
{
	VsoColumns *columns = palloc0(sizeof(VsoColumns));
	ListCell *cell;

	columns->guard = guard;
	columns->converters = palloc0(sizeof(FmgrInfo) * list_length(guard->columns));
	foreach (cell, guard->columns)
	{
		const VsoGuardColumn *column = lfirst(cell);
		Oid output_function;
		bool is_varlena;

		if (column->use == VSO_USE_CONTEXT)
			add_context_column(columns, foreach_current_index(cell));
		else if (column->use == VSO_USE_KEY || column->use == VSO_USE_PRINCIPAL)
		{
			getTypeOutputInfo(column->type, &output_function, &is_varlena);
			fmgr_info(output_function, &columns->converters[foreach_current_index(cell)]);
		}
	}
	return columns;
}

static Jsonb *
parse_json(Datum json)
{
	text *source = DatumGetTextPP(json);

	return vso_parse(VARDATA_ANY(source), VARSIZE_ANY_EXHDR(source)).doc;
}

/*
 * What to_jsonb() gives under the default settings in UTC; false where that would raise.  It is not
 * itself called, since it reads a row's column names after an invalidation may have freed them.
 */
static bool
context_value(Oid type, FmgrInfo *to_json, Datum value, JsonbValue *result)
{
	Jsonb *json;

	if (type == TIMESTAMPTZOID)
	{
		*result = vso_jsonb_cstring(JsonEncodeDateTime(NULL, value, type, &(int){0}));
		return true;
	}
	if (vso_is_text_type(type))
	{
		text *string = DatumGetTextPP(value);

		*result = vso_jsonb_string(VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
		return true;
	}

	if (type == JSONBOID)
		json = DatumGetJsonbP(value);
	else
		json = parse_json(type == JSONOID ? value : FunctionCall1(to_json, value));
	if (json != NULL && !JsonbExtractScalar(&json->root, result))
		JsonbToJsonbValue(json, result);
	return json != NULL;
}

/* An approval is bound to the context, which must therefore be the same in every session. */
static Jsonb *
build_context(VsoColumns *columns, TupleTableSlot *row, bool *unusable)
{
	int npairs = list_length(columns->context);
	JsonbValue object = {.type = jbvObject, .val.object.nPairs = npairs};
	JsonbParseState *state = NULL;
	bool flat = true;
	int level = 0;
	ListCell *cell;

	if (npairs == 0)
		return vso_empty_context();

	if (columns->needs_formats)
		level = vso_formats_pin(true);
	object.val.object.pairs = palloc(sizeof(JsonbPair) * npairs);
	foreach (cell, columns->context)
	{
		const VsoGuardColumn *column = column_at(columns->guard, lfirst_int(cell));
		JsonbPair *pair = &object.val.object.pairs[foreach_current_index(cell)];
		bool isnull;
		Datum value = slot_getattr(row, column->attnum, &isnull);

		pair->key = vso_jsonb_cstring(column->label);
		if (isnull)
			pair->value.type = jbvNull;
		else if (!context_value(column->type, &columns->converters[lfirst_int(cell)], value,
								&pair->value))
		{
			pair->value.type = jbvNull;
			*unusable = true;
		}
		flat &= pair->value.type != jbvBinary;
	}
	if (level != 0)
		AtEOXact_GUC(false, level);

	/* Pushing the object unpacks the containers in it. */
	return JsonbValueToJsonb(flat ? &object : pushJsonbValue(&state, WJB_VALUE, &object));
}

void
vso_columns_output(const VsoGuard *guard, TupleTableSlot *row, VsoRequest *request)
{
	bool isnull;
	Datum value = slot_getattr(row, guard->column[VSO_USE_OUTPUT]->attnum, &isnull);

	if (isnull)
		return;
	if (guard->column[VSO_USE_OUTPUT]->type == JSONBOID)
	{
		Jsonb *json = DatumGetJsonbP(value);

		if (guard->response)
			request->outputs = vso_outputs_from_jsonb(json);
		else
			request->action.doc = json;
	}
	else
	{
		text *source = DatumGetTextPP(value);

		if (guard->response)
			request->outputs =
				vso_outputs_from_text(VARDATA_ANY(source), VARSIZE_ANY_EXHDR(source));
		else
			request->source = source;
	}
}

/* Whether a key or principal is one that vso_action_start() would raise on. */
static bool
is_unusable(const char *name)
{
	return name != NULL && (name[0] == '\0' || strlen(name) > VSO_MAX_KEY_BYTES);
}

void
vso_columns_request(VsoColumns *columns, TupleTableSlot *row, bool named_principal,
					VsoRequest *request)
{
	const VsoGuard *guard = columns->guard;
	const char *key = NULL;
	const char *principal = NULL;
	int64 version = 0;
	ListCell *cell;

	request->attempt = 1;
	foreach (cell, guard->columns)
	{
		const VsoGuardColumn *column = lfirst(cell);
		FmgrInfo *converter = &columns->converters[foreach_current_index(cell)];
		bool isnull;
		Datum value = slot_getattr(row, column->attnum, &isnull);

		if (isnull)
			continue;
		if (column->use == VSO_USE_KEY)
			key = OutputFunctionCall(converter, value);
		else if (column->use == VSO_USE_PRINCIPAL)
			principal = OutputFunctionCall(converter, value);
		else if (column->use == VSO_USE_ATTEMPT)
			request->attempt =
				(int32) Max(1, Min(vso_datum_integer(column->type, value), PG_INT32_MAX));
		else if (column->use == VSO_USE_VERSION)
		{
			/* A number that cannot be a version becomes one that is not. */
			version = vso_datum_integer(column->type, value);
			if (version < 1 || version > PG_INT32_MAX)
				version = PG_INT32_MAX;
		}
	}
	if (key == NULL && request->outputs != NIL)
		key = ((const VsoOutput *) linitial(request->outputs))->custom_id;

	request->bad_key = is_unusable(key);
	request->bad_principal = is_unusable(principal);
	vso_action_start(&request->action,
					 vso_contract_get(guard->contract, (int32) version, VSO_MAY_ADMIT),
					 request->bad_key ? NULL : key,
					 request->bad_principal || !named_principal ? NULL : principal);
	request->action.context = build_context(columns, row, &request->bad_context);
}

bool
vso_columns_equal(const VsoGuard *guard, TupleTableSlot *a, TupleTableSlot *b)
{
	ListCell *cell;

	foreach (cell, guard->columns)
	{
		AttrNumber attnum = ((const VsoGuardColumn *) lfirst(cell))->attnum;
		Form_pg_attribute attr = TupleDescAttr(a->tts_tupleDescriptor, attnum - 1);
		bool a_null;
		bool b_null;
		Datum x = slot_getattr(a, attnum, &a_null);
		Datum y = slot_getattr(b, attnum, &b_null);

		if (a_null != b_null)
			return false;

		/* The first test spares fetching a toasted value that the UPDATE left alone. */
		if (!a_null && !datumIsEqual(x, y, attr->attbyval, attr->attlen) &&
			!datum_image_eq(x, y, attr->attbyval, attr->attlen))
			return false;
	}
	return true;
}

static uint64
hash_null(uint64 hash)
{
	return hash_bytes_uint32_extended(0, ~hash);
}

static uint64
hash_varlena(const void *value, uint64 hash)
{
	return hash_bytes_extended((const unsigned char *) VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value),
							   hash);
}

uint64
vso_columns_hash_inputs(const VsoGuard *guard, TupleTableSlot *row, uint64 hash)
{
	ListCell *cell;

	foreach (cell, guard->columns)
	{
		const VsoGuardColumn *column = lfirst(cell);
		Form_pg_attribute attr = TupleDescAttr(row->tts_tupleDescriptor, column->attnum - 1);
		bool isnull;
		Datum value = slot_getattr(row, column->attnum, &isnull);

		if (column->use == VSO_USE_DOC)
			continue;
		if (isnull)
			hash = hash_null(hash);
		else if (attr->attlen == -1)
			hash = hash_varlena(PG_DETOAST_DATUM_PACKED(value), hash);
		else
		{
			Datum stored;

			/* Only the type's own bytes of a Datum are sure to be the same once it is stored. */
			if (attr->attbyval)
				store_att_byval(&stored, value, attr->attlen);
			hash = hash_bytes_extended(attr->attbyval ? (void *) &stored : DatumGetPointer(value),
									   attr->attlen, hash);
		}
	}
	return hash;
}

uint64
vso_columns_hash_doc(const Jsonb *doc, uint64 hash)
{
	return doc == NULL ? hash_null(hash) : hash_varlena(doc, hash);
}
