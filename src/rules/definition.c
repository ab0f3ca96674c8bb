/*
 * definition.c
 *	  What a parsed rule or resource needs of a contract's version.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "json/pointer.h"
#include "rules/definition.h"

char *
vso_option(const VsoDefinition *definition, const char *name)
{
	VsoValue value = vso_property(vso_value(definition->options), name);

	return value.kind == VSO_JSON_STRING ? vso_cstring(value) : NULL;
}

bool
vso_option_is_true(const VsoDefinition *definition, const char *name)
{
	return vso_property(vso_value(definition->options), name).kind == VSO_JSON_TRUE;
}

const char *
vso_definition_noun(const VsoDefinition *definition)
{
	return definition->is_resource ? "resource" : "rule";
}

Oid
vso_resource_type(const VsoDefinition *resource)
{
	return ((VsoParameter *) linitial(resource->parameters))->type;
}

VsoVariable
vso_variable(const char *name)
{
	static const char *const names[VSO_VAR_RESOURCE] = {"doc", "item", "ctx", "principal"};
	VsoVariable variable = VSO_VAR_DOC;

	while (variable < VSO_VAR_RESOURCE && strcmp(name, names[variable]) != 0)
		variable++;
	return variable;
}

Oid
vso_parameter_type(const VsoParameter *parameter, const VsoField *field)
{
	static const Oid types[] = {
		[VSO_FIELD_JSONB] = JSONBOID,	 [VSO_FIELD_INTEGER] = NUMERICOID,
		[VSO_FIELD_NUMBER] = NUMERICOID, [VSO_FIELD_DECIMAL] = NUMERICOID,
		[VSO_FIELD_TEXT] = TEXTOID,		 [VSO_FIELD_BOOLEAN] = BOOLOID,
		[VSO_FIELD_DATE] = DATEOID,		 [VSO_FIELD_TIMESTAMP] = TIMESTAMPTZOID,
		[VSO_FIELD_UUID] = UUIDOID};

	if (parameter->variable == VSO_VAR_DOC && parameter->pointer[0] == '\0')
		return JSONBOID;
	return types[vso_field_type(field)];
}

int
vso_scope_resource(const VsoScope *scope, const char *name)
{
	ListCell *cell;

	foreach (cell, scope->resources)
	{
		if (strcmp(((VsoDefinition *) lfirst(cell))->name, name) == 0)
			return foreach_current_index(cell);
	}
	return -1;
}

static const VsoField *
field_at(const VsoField *field, const char *pointer)
{
	VsoValue name;

	if (!vso_pointer_is_valid(pointer, strlen(pointer)))
		return NULL;
	while (field != NULL && vso_pointer_next(&pointer, &name))
		field = vso_field_property(field, vso_cstring(name));
	return field;
}

const VsoField *
vso_scope_item(const VsoScope *scope, const VsoDefinition *definition)
{
	const char *for_each = vso_option(definition, "for_each");
	const VsoField *array = for_each != NULL ? field_at(scope->doc, for_each) : NULL;

	return array != NULL ? vso_field_items(array) : NULL;
}

const VsoField *
vso_scope_field(const VsoScope *scope, const VsoDefinition *definition,
				const VsoParameter *parameter)
{
	return field_at(parameter->variable == VSO_VAR_DOC ? scope->doc
													   : vso_scope_item(scope, definition),
					parameter->pointer);
}

/* The type that the scope gives a parameter, or InvalidOid if it has no such thing. */
static Oid
type_in_scope(const VsoScope *scope, const VsoDefinition *definition, const VsoParameter *parameter)
{
	const VsoField *field;
	int resource;

	switch (parameter->variable)
	{
		case VSO_VAR_CTX:
			return JSONBOID;
		case VSO_VAR_PRINCIPAL:
			return TEXTOID;
		case VSO_VAR_RESOURCE:
			resource = vso_scope_resource(scope, parameter->name);
			if (resource < 0 || definition->is_resource)
				return InvalidOid;
			return vso_resource_type(list_nth(scope->resources, resource));
		default:
			field = vso_scope_field(scope, definition, parameter);
			return field != NULL ? vso_parameter_type(parameter, field) : InvalidOid;
	}
}

/* "doc.a.b" */
static char *
dotted_name(const VsoParameter *parameter)
{
	char *name = psprintf("%s%s", parameter->name, parameter->pointer);

	for (char *slash = name; (slash = strchr(slash, '/')) != NULL;)
		*slash = '.';
	return name;
}

VsoFit
vso_definition_fit(const VsoDefinition *definition, const VsoScope *scope, const char **why)
{
	const char *for_each = vso_option(definition, "for_each");
	VsoFit fit = VSO_FITS;
	ListCell *cell;

	if (for_each != NULL && vso_scope_item(scope, definition) == NULL)
	{
		*why = psprintf("is for each element of \"%s\", where this version has no array", for_each);
		return VSO_MISSING;
	}

	for_each_from (cell, definition->parameters, definition->is_resource ? 1 : 0)
	{
		const VsoParameter *parameter = lfirst(cell);
		Oid type = type_in_scope(scope, definition, parameter);

		if (!OidIsValid(type))
		{
			*why = psprintf("reads %s, which this version does not have", dotted_name(parameter));
			return VSO_MISSING;
		}
		if (type != parameter->type && OidIsValid(parameter->type))
		{
			*why = psprintf("reads %s as %s, and in this version it is %s", dotted_name(parameter),
							format_type_be(parameter->type), format_type_be(type));
			fit = VSO_RETYPED;
		}
	}
	return fit;
}
