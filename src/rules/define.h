/*
 * define.h
 *	  Turning the arguments of add_rule and add_resource into a definition.
 */
#ifndef VSO_DEFINE_H
#define VSO_DEFINE_H

#include "rules/definition.h"

/*
 * Parses, checks and plans, as the sandbox's owner, and raises if anything is amiss.  "draft" has a
 * name, options and a sandbox; "relid" is a resource's table.
 */
extern VsoDefinition *vso_define(const VsoDefinition *draft, Oid relid, const VsoScope *scope);

#endif
