/*
 * parse.h
 *	  Parsing the expressions of a rule or resource.
 */
#ifndef VSO_RULES_PARSE_H
#define VSO_RULES_PARSE_H

#include "nodes/primnodes.h"

#include "rules/definition.h"

/*
 * Parses one SQL expression, and appends what it reads to the definition's parameters.  An untyped
 * literal stays so, and collations are not assigned yet.  Call it inside the sandbox.
 */
extern Node *vso_parse_expression(VsoDefinition *definition, const VsoScope *scope,
								  const char *written);

/* A Param for the parameter, which is appended to the definition's unless it is there. */
extern Node *vso_parse_parameter(VsoDefinition *definition, VsoParameter parameter);

/* A column of a row that a Param stands for. */
extern Node *vso_parse_column(Node *row, const char *name);

/* The nodes that those two give. */
extern Node *vso_make_parameter(int number, Oid type);
extern Node *vso_make_column(Node *row, const Var *column);

static inline bool
vso_is_parameter(const Node *node)
{
	return IsA(node, Param) && ((const Param *) node)->paramkind == PARAM_EXTERN;
}

#endif
