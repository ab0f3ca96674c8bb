/*
 * definition.h
 *	  A rule or resource, parsed: what is stored, and what a rule set is made from.
 *
 * Each variable or field that its expressions read is a Param.  So it names no schema, and fits
 * every version that gives those fields the same SQL types.
 */
#ifndef VSO_DEFINITION_H
#define VSO_DEFINITION_H

#include "json/value.h"
#include "rules/sandbox.h"
#include "schema/field.h"

typedef enum VsoVariable
{
	VSO_VAR_DOC,
	VSO_VAR_ITEM,
	VSO_VAR_CTX,
	VSO_VAR_PRINCIPAL,
	VSO_VAR_RESOURCE
} VsoVariable;

typedef struct VsoParameter
{
	VsoVariable variable;
	const char *name;	 /* the variable's */
	const char *pointer; /* to a field of doc or item; otherwise empty */
	Oid type;			 /* a resource's is its table's row type */
} VsoParameter;

/*
 * A rule's body is its expression, its only_if (TRUE if it has none), and the expression of each
 * placeholder in its message.  A resource's body is pairs of a column and the value that it must
 * have: one for each key, and last one for the version.  Its first parameter is its own row.
 */
#define VSO_BODY_EXPR 0
#define VSO_BODY_ONLY_IF 1
#define VSO_BODY_PLACEHOLDERS 2

typedef struct VsoDefinition
{
	const char *name;
	bool is_resource;
	Jsonb *options;	  /* the other arguments of add_rule or add_resource, less NULLs */
	List *parameters; /* of VsoParameter; the first is $1 */
	List *body;
	const VsoSandbox *sandbox;
	bool retry; /* with its default worked out */
} VsoDefinition;

/* What the names in an expression stand for, under one version. */
typedef struct VsoScope
{
	const VsoField *doc;
	List *resources; /* of VsoDefinition */
} VsoScope;

typedef enum VsoFit
{
	VSO_FITS,
	VSO_RETYPED, /* all that it reads is there, but it would have to be parsed again */
	VSO_MISSING
} VsoFit;

/* Unless it fits, "why" ends a sentence that begins with the definition's name. */
extern VsoFit vso_definition_fit(const VsoDefinition *definition, const VsoScope *scope,
								 const char **why);

/* A text option, or NULL; and a boolean one. */
extern char *vso_option(const VsoDefinition *definition, const char *name);
extern bool vso_option_is_true(const VsoDefinition *definition, const char *name);

/* "rule" or "resource". */
extern const char *vso_definition_noun(const VsoDefinition *definition);

/* The row type of a resource's table. */
extern Oid vso_resource_type(const VsoDefinition *resource);

/* The position of a resource in the scope, or -1. */
extern int vso_scope_resource(const VsoScope *scope, const char *name);

/* What "item" stands for; NULL if the definition has no for_each or that is no array. */
extern const VsoField *vso_scope_item(const VsoScope *scope, const VsoDefinition *definition);

/* The field that a parameter of doc or item stands for; NULL if it is not declared. */
extern const VsoField *vso_scope_field(const VsoScope *scope, const VsoDefinition *definition,
									   const VsoParameter *parameter);

/* Any name but the four fixed ones is a resource's. */
extern VsoVariable vso_variable(const char *name);

/* The SQL type of a field.  "doc" itself is always jsonb. */
extern Oid vso_parameter_type(const VsoParameter *parameter, const VsoField *field);

static inline bool
vso_variable_is_models(VsoVariable variable)
{
	return variable == VSO_VAR_DOC || variable == VSO_VAR_ITEM;
}

#endif
