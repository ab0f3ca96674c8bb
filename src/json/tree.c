/*
 * tree.c
 *	  JSON as it was written: members in their order, numbers in their spelling.
 *
 * The parser keeps its own stack, one byte for each open bracket, so that it can pass over a value
 * of any depth.  Only the outer levels, those that are "opened", get nodes.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "base/ascii.h"
#include "base/limits.h"
#include "base/utf8.h"
#include "json/number.h"
#include "json/print.h"
#include "json/scan.h"
#include "json/tree.h"

#define NODES_PER_BLOCK 18 /* just under a kilobyte */

typedef struct Builder
{
	const VsoTreeOptions *options;
	VsoTree *spare;
	int values;
} Builder;

/* A container whose members get nodes. */
typedef struct Level
{
	VsoTree *node;
	VsoTree **link; /* where its next member goes */
} Level;

/* NULL if there are too many. */
static inline VsoTree *
new_node(Builder *builder, VsoValue key)
{
	VsoTree *node;

	if (builder->values == builder->options->max_values)
		return NULL;
	if (builder->values++ % NODES_PER_BLOCK == 0)
		builder->spare = palloc(sizeof(VsoTree) * NODES_PER_BLOCK);
	node = builder->spare++;
	*node = (VsoTree){.key = key};
	return node;
}

static inline bool
opens(const Builder *builder, VsoValue key)
{
	return !vso_present(key) || builder->options->opens == NULL || builder->options->opens(key);
}

static inline bool
scan_word(const char **p, const char *end, const char *word)
{
	if (!vso_starts_with(*p, end, word))
		return false;
	*p += strlen(word);
	return true;
}

static inline bool
scan_string(const char **p, const char *end, VsoTree *node)
{
	const char *start = *p + 1;

	if (*p == end || **p != '"' || !vso_scan_string(p, end, &node->escaped))
		return false;
	node->value = vso_string(start, *p - 1 - start);
	return true;
}

/* A name and its colon. */
static inline bool
scan_name(const char **p, const char *end, VsoTree *name)
{
	if (!scan_string(p, end, name))
		return false;
	*p = vso_skip_space(*p, end);
	if (!scan_word(p, end, ":"))
		return false;
	*p = vso_skip_space(*p, end);
	return true;
}

static inline bool
scan_scalar(const char **p, const char *end, VsoTree *node)
{
	const char *start = *p;
	VsoKind kind;

	if (*start == '"')
		return scan_string(p, end, node);
	if (scan_word(p, end, "null"))
		kind = VSO_JSON_NULL;
	else if (scan_word(p, end, "true"))
		kind = VSO_JSON_TRUE;
	else if (scan_word(p, end, "false"))
		kind = VSO_JSON_FALSE;
	else if (vso_scan_number(p, end))
		kind = VSO_JSON_NUMBER;
	else
		return false;
	node->value = (VsoValue){start, *p - start, kind};
	return true;
}

const VsoTree *
vso_tree_parse(const char *source, size_t len, const VsoTreeOptions *options, VsoFailure *failure)
{
	const char *p = source;
	const char *end = source + len;
	Builder builder = {options};
	VsoTree *root = NULL;
	Level levels[VSO_MAX_DEPTH + 2];
	int opened = 0;			/* levels[1] to levels[opened] are the outermost open brackets */
	VsoTree *closed = NULL; /* the container, just inside those, that is being passed over */
	StringInfoData closers;

	*failure = VSO_MALFORMED_JSON;
	levels[0].link = &root;
	initStringInfo(&closers);
	(void) scan_word(&p, end, VSO_BOM);

	for (;;)
	{
		VsoTree scratch;
		VsoTree *node = &scratch;
		bool named = closers.len > 0 && closers.data[closers.len - 1] == '}';

		CHECK_FOR_INTERRUPTS();
		p = vso_skip_space(p, end);
		if ((named && !scan_name(&p, end, &scratch)) || p == end)
			return NULL;
		if (closers.len == opened)
		{
			node = new_node(&builder, named ? vso_tree_string(&scratch) : VSO_ABSENT);
			if (node == NULL || opened > VSO_MAX_DEPTH)
			{
				*failure = VSO_LIMIT_EXCEEDED;
				return NULL;
			}
			*levels[opened].link = node;
			levels[opened].link = &node->next;
		}

		if (*p == '{' || *p == '[')
		{
			char closer = *p == '{' ? '}' : ']';

			node->value = (VsoValue){p, 0, *p == '{' ? VSO_JSON_OBJECT : VSO_JSON_ARRAY};
			if (node != &scratch && opens(&builder, node->key))
				levels[++opened] = (Level){node, &node->first};
			else if (node != &scratch)
				closed = node;
			appendStringInfoCharMacro(&closers, closer);
			p = vso_skip_space(p + 1, end);
			if (p == end || *p != closer)
				continue;
		}
		else if (!scan_scalar(&p, end, node))
			return NULL;

		p = vso_skip_space(p, end);
		while (closers.len > 0 && p < end && *p == closers.data[closers.len - 1])
		{
			node = closers.len == opened	   ? levels[opened--].node
				   : closers.len == opened + 1 ? closed
											   : NULL;
			if (node != NULL)
				node->value.len = p + 1 - node->value.data;
			closers.len--;
			p = vso_skip_space(p + 1, end);
		}
		if (closers.len == 0)
			break;
		if (!scan_word(&p, end, ","))
			return NULL;
	}

	if (p < end)
		return NULL;
	*failure = VSO_OK;
	return root;
}

static VsoTree *
wrap_value(Builder *builder, VsoValue key, VsoValue value, int depth)
{
	VsoTree *node = new_node(builder, key);
	VsoValue name;
	VsoValue child;
	VsoTree **link;

	if (node == NULL || depth > VSO_MAX_DEPTH)
		return NULL;
	node->value = value;
	node->stored = true;
	if (!vso_is_container(value) || !opens(builder, key))
		return node;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	link = &node->first;
	for (VsoCursor c = vso_children(value); vso_next_child(&c, value, &name, &child);)
	{
		*link = wrap_value(builder, name, child, depth + 1);
		if (*link == NULL)
			return NULL;
		link = &(*link)->next;
	}
	return node;
}

const VsoTree *
vso_tree_from_value(VsoValue value, const VsoTreeOptions *options)
{
	Builder builder = {options};

	return wrap_value(&builder, VSO_ABSENT, value, 0);
}

/* Trusts nothing but quotes and brackets. */
const VsoTree *
vso_tree_salvage(const char *source, size_t len, const char *name)
{
	const char *end = source + len;
	VsoTree *node = palloc0(sizeof(VsoTree));
	bool quoted = false;
	int depth = 0;

	for (const char *p = source; p < end; p++)
	{
		const char *ahead = p;

		CHECK_FOR_INTERRUPTS();
		if (quoted)
		{
			quoted = *p != '"';
			p += *p == '\\' && p + 1 < end;
		}
		else if (*p == '"')
		{
			if (depth == 1 && scan_name(&ahead, end, node) && vso_string_is(node->value, name) &&
				scan_string(&ahead, end, node))
				return node;
			quoted = true;
		}
		else
			depth += (*p == '{' || *p == '[') - (*p == '}' || *p == ']');
	}
	return NULL;
}

/* Decodes one escape at a time, and copies those that text cannot hold. */
static void
append_unstorable(StringInfo out, const char *p, const char *end)
{
	while (p < end)
	{
		const char *start = p;
		const char *unstorable;
		int backslashes = 0;
		int len;

		CHECK_FOR_INTERRUPTS();
		if (*p != '\\')
			p = vso_skip_plain_text(p, end);
		else if (vso_scan_escape(&p, end) && start[1] == 'u' &&
				 vso_surrogate_pair(vso_read_hex(start + 2, end, 4), p, end) != 0)
			p += 6;

		enlargeStringInfo(out, p - start);
		len = vso_unescape(start, p, out->data + out->len, &unstorable);
		if (unstorable == NULL)
		{
			out->len += len;
			continue;
		}

		/* A backslash of the text's own must not turn the escape into ordinary letters. */
		while (backslashes < out->len && out->data[out->len - backslashes - 1] == '\\')
			backslashes++;
		if (backslashes % 2 == 1)
			appendStringInfoChar(out, '\\');
		appendBinaryStringInfo(out, start, p - start);
	}
}

void
vso_tree_append_string(StringInfo out, const VsoTree *node)
{
	const char *end = node->value.data + node->value.len;
	const char *unstorable;
	int len;

	if (!node->escaped)
	{
		appendBinaryStringInfo(out, node->value.data, node->value.len);
		return;
	}
	enlargeStringInfo(out, node->value.len);
	len = vso_unescape(node->value.data, end, out->data + out->len, &unstorable);
	if (unstorable == NULL)
		out->len += len;
	else
		append_unstorable(out, node->value.data, end);
	out->data[out->len] = '\0';
}

VsoValue
vso_tree_decode(const VsoTree *node)
{
	StringInfoData decoded = {.data = palloc(node->value.len + 1), .maxlen = node->value.len + 1};

	vso_tree_append_string(&decoded, node);
	return vso_string(decoded.data, decoded.len);
}

bool
vso_tree_append_json(StringInfo out, const VsoTree *node)
{
	int quote = node->value.kind == VSO_JSON_STRING;
	Jsonb *doc;

	if (!node->stored)
	{
		appendBinaryStringInfo(out, node->value.data - quote, node->value.len + 2 * quote);
		return true;
	}
	doc = vso_value_jsonb(node->value);
	if (VARSIZE(doc) > 8 * VSO_MAX_BYTES)
		return false;
	appendStringInfoString(out, vso_print(doc));
	return true;
}

void
vso_tree_append_compact(StringInfo out, const VsoTree *node)
{
	bool object = node->value.kind == VSO_JSON_OBJECT;

	if (!vso_is_container(node->value))
	{
		(void) vso_tree_append_json(out, node);
		return;
	}
	check_stack_depth();
	appendStringInfoChar(out, object ? '{' : '[');
	for (const VsoTree *child = node->first; child != NULL; child = child->next)
	{
		CHECK_FOR_INTERRUPTS();
		if (child != node->first)
			appendStringInfoChar(out, ',');
		if (object)
		{
			escape_json(out, vso_cstring(child->key));
			appendStringInfoChar(out, ':');
		}
		vso_tree_append_compact(out, child);
	}
	appendStringInfoChar(out, object ? '}' : ']');
}

const VsoTree *
vso_tree_member(const VsoTree *object, const char *name)
{
	const VsoTree *member = object != NULL ? object->first : NULL;

	while (member != NULL && !vso_string_is(member->key, name))
		member = member->next;
	return member;
}

bool
vso_tree_is_integer(const VsoTree *node, int integer)
{
	char digits[MAXINT8LEN + 1];
	int64 value;

	if (node->value.kind != VSO_JSON_NUMBER)
		return false;
	if (node->stored)
		return vso_number_to_int64(vso_number(node->value), &value) && value == integer;
	return vso_key_compare(node->value, vso_string(digits, pg_ltoa(integer, digits))) == 0;
}
