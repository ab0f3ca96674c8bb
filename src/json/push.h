/*
 * push.h
 *	  Handing C strings and whole documents to the server's jsonb builder.
 *
 * Nothing is copied, so each must last until JsonbValueToJsonb().
 */
#ifndef VSO_PUSH_H
#define VSO_PUSH_H

#include "utils/jsonb.h"

static inline JsonbValue
vso_jsonb_string(const char *data, size_t len)
{
	return (JsonbValue){.type = jbvString, .val.string = {(int) len, unconstify(char *, data)}};
}

/* NULL gives a JSON null. */
static inline JsonbValue
vso_jsonb_cstring(const char *string)
{
	return string != NULL ? vso_jsonb_string(string, strlen(string)) : (JsonbValue){jbvNull};
}

static inline void
vso_push_string(JsonbParseState **state, JsonbIteratorToken token, const char *string)
{
	JsonbValue value = vso_jsonb_cstring(string);

	(void) pushJsonbValue(state, token, &value);
}

static inline void
vso_push_member(JsonbParseState **state, const char *name, const char *string)
{
	vso_push_string(state, WJB_KEY, name);
	vso_push_string(state, WJB_VALUE, string);
}

/* Pushes it into an array or object that is open. */
static inline void
vso_push_document(JsonbParseState **state, JsonbIteratorToken token, const Jsonb *doc)
{
	JsonbValue value;

	JsonbToJsonbValue(unconstify(Jsonb *, doc), &value);
	(void) pushJsonbValue(state, token, &value);
}

#endif
