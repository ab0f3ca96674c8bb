/*
 * compile.c
 *	  Compiling a schema: read it, link it, plan it.
 */
#include "postgres.h"

#include "base/limits.h"
#include "schema/compiler.h"
#include "schema/plan.h"

/* Keeps the first fault. */
void
vso_compiler_fail(VsoCompiler *compiler, int sqlstate, const char *path, const char *hint,
				  const char *format, ...)
{
	StringInfoData message;
	int needed = 0;

	if (vso_compiler_failed(compiler))
		return;
	initStringInfo(&message);
	do
	{
		va_list args;

		enlargeStringInfo(&message, needed);
		va_start(args, format);
		needed = appendStringInfoVA(&message, format, args);
		va_end(args);
	} while (needed > 0);
	compiler->fault = (VsoSchemaFault){sqlstate, path, message.data, hint};
}

VsoSubschema *
vso_subschema_create(VsoCompiler *compiler)
{
	if (++compiler->made > VSO_MAX_SUBSCHEMAS)
		vso_compiler_fail(compiler, ERRCODE_PROGRAM_LIMIT_EXCEEDED, "",
						  "Write what repeats once, under \"$defs\".",
						  "has more than %d subschemas", VSO_MAX_SUBSCHEMAS);
	return palloc0(sizeof(VsoSubschema));
}

static void
raise_fault(const VsoSchemaFault *fault)
{
	ereport(ERROR, errcode(fault->sqlstate),
			fault->path[0] == '\0'
				? errmsg("invalid schema: %s", fault->message)
				: errmsg("invalid schema at %s: %s", fault->path, fault->message),
			fault->hint != NULL ? errhint("%s", fault->hint) : 0, errhidestmt(true),
			errhidecontext(true));
}

VsoSchema *
vso_schema_compile(const Jsonb *source, const VsoSchemaOptions *options, VsoSchemaFault *fault)
{
	VsoCompiler compiler = {options};
	VsoSubschema *root = vso_read_document(&compiler, source, NULL,
										   (VsoDialect){VSO_DRAFT_2020, VSO_VOCAB_STANDARD});
	VsoSchema *schema;

	if (root != NULL)
		vso_link(&compiler, root);
	if (vso_compiler_failed(&compiler))
	{
		if (fault == NULL)
			raise_fault(&compiler.fault);
		*fault = compiler.fault;
		return NULL;
	}

	schema = palloc(sizeof(VsoSchema));
	*schema = (VsoSchema){.nodes = compiler.nodes, .formats = options->formats};
	vso_plan(schema);
	return schema;
}

const VsoNode *
vso_schema_root(const VsoSchema *schema)
{
	return linitial(schema->nodes);
}

int
vso_schema_node_count(const VsoSchema *schema)
{
	return list_length(schema->nodes);
}

const VsoNode *
vso_schema_node(const VsoSchema *schema, int id)
{
	return list_nth(schema->nodes, id);
}

bool
vso_schema_asserts_formats(const VsoSchema *schema)
{
	return schema->formats;
}

const char *
vso_schema_dialect(const VsoSchema *schema)
{
	return vso_draft_name(vso_schema_root(schema)->draft);
}
