/*
 * regex_parse.c
 *	  Parses an ECMA-262 pattern into a tree.
 *
 * The grammar is that of the "u" flag, so a pattern is a string of code points.  Like browsers
 * without that flag, we take any escaped punctuation, a brace or bracket that opens nothing, and a
 * hyphen beside \w, to stand for themselves.  Unless "strict", we also read those spellings of
 * other languages that can mean only one thing, such as (?P<name>, (?i) and \A.  What they and
 * ECMA-262 would read differently, such as {,5} and [[:alpha:]], is refused.
 *
 * An error is soft: fail() keeps the first one and skips to the end of the pattern, where every
 * loop stops, so callers need not check.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/ascii.h"
#include "base/utf8.h"
#include "schema/regex_tree.h"

/* The tree takes about a hundred times the pattern's size. */
#define MAX_PATTERN_BYTES (256 * 1024)

/* Each group may become two in translation, and PCRE2 takes 250. */
#define MAX_GROUP_DEPTH 100

/* Each is looked for among all the groups. */
#define MAX_REFERENCES 1000

/* What parse_set_item() returns for \d and the like, which cannot bound a range. */
#define NOT_ONE_CHARACTER (-1)

typedef struct Flags
{
	bool caseless;
	bool multiline;
	bool dot_all;
} Flags;

typedef struct Parser
{
	const char *start;
	const char *p;
	const char *end;
	bool strict;
	Flags flags;
	int depth;
	List *captures;
	List *references;
	VsoRegexFeatures *features;
	const char *error;
} Parser;

static VsoRegexNode *parse_choice(Parser *parser);

static void
fail(Parser *parser, const char *reason)
{
	if (parser->error == NULL)
		parser->error = psprintf("%s, at character %d", reason,
								 pg_mbstrlen_with_len(parser->start, parser->p - parser->start));
	parser->p = parser->end;
}

static void
fail_at_limit(Parser *parser, const char *reason)
{
	parser->features->beyond_limit |= parser->error == NULL;
	fail(parser, reason);
}

/* The byte so far ahead, or -1 past the end. */
static inline int
peek(const Parser *parser, int ahead)
{
	return parser->end - parser->p > ahead ? (unsigned char) parser->p[ahead] : -1;
}

static inline bool
take(Parser *parser, const char *token)
{
	if (!vso_starts_with(parser->p, parser->end, token))
		return false;
	parser->p += strlen(token);
	return true;
}

static inline bool
take_foreign(Parser *parser, const char *token)
{
	return !parser->strict && take(parser, token);
}

static VsoRegexNode *
make_node(VsoRegexKind kind)
{
	VsoRegexNode *node = palloc(sizeof(VsoRegexNode));

	memset(node, 0, sizeof(VsoRegexNode));
	node->kind = kind;
	node->nullable = kind != VSO_RE_SET;
	return node;
}

static VsoRegexNode *
make_assertion(const char *assertion)
{
	VsoRegexNode *node = make_node(VSO_RE_ASSERTION);

	node->assertion = assertion;
	return node;
}

/* A count too large for any document is as good as the largest. */
static int
parse_number(Parser *parser)
{
	int64 value = 0;

	for (; vso_is_digit(peek(parser, 0)); parser->p++)
		value = Min(value * 10 + (*parser->p - '0'), VSO_RE_UNBOUNDED - 1);
	return value;
}

/* Reads a group's name and the mark that closes it. */
static char *
parse_name(Parser *parser, const char *close)
{
	const char *start = parser->p;
	char *name;

	for (int c; c = peek(parser, 0), vso_is_alnum(c) || c == '_' || c == '$' || c >= 0x80;)
		parser->p++;
	name = pnstrdup(start, parser->p - start);
	if (name[0] == '\0' || vso_is_digit(name[0]) || !take(parser, close))
		fail(parser, "invalid group name");
	return name;
}

static int
parse_hex(Parser *parser, int count)
{
	int value = vso_read_hex(parser->p, parser->end, count);

	if (value < 0)
	{
		fail(parser, "too few hexadecimal digits in an escape");
		return 0;
	}
	parser->p += count;
	return value;
}

/* After "\u{". */
static int
parse_braced_hex(Parser *parser)
{
	int value = 0;

	do
		value = value * 16 + parse_hex(parser, 1);
	while (value <= VSO_MAX_CODE_POINT && parser->error == NULL && !take(parser, "}"));
	if (value <= VSO_MAX_CODE_POINT)
		return value;
	fail(parser, "escape beyond the last code point");
	return 0;
}

/* After "\u".  Half of a surrogate pair is allowed, and matches nothing. */
static int
parse_unicode_escape(Parser *parser)
{
	int first;
	int pair;

	if (take(parser, "{"))
		return parse_braced_hex(parser);
	first = parse_hex(parser, 4);
	pair = vso_surrogate_pair(first, parser->p, parser->end);
	if (pair == 0)
		return first;
	parser->p += 6;
	return pair;
}

/* After "\p" or "\P". */
static void
parse_property(Parser *parser, VsoCharSet *set, bool negated)
{
	char *name = NULL;

	parser->features->unicode_property = true;
	if (take(parser, "{"))
	{
		const char *start = parser->p;

		while (vso_is_alnum(peek(parser, 0)) || vso_is_one_of(peek(parser, 0), "_="))
			parser->p++;
		if (take(parser, "}"))
			name = pnstrdup(start, parser->p - 1 - start);
	}
	else if (!parser->strict && vso_is_alpha(peek(parser, 0)))
		name = pnstrdup(parser->p++, 1);

	if (name == NULL || !vso_charset_add_property(set, name, negated))
		fail(parser, "unknown Unicode property");
}

/* Reads one character or escape.  Returns the character, or else adds its class to the set. */
static int
parse_set_item(Parser *parser, VsoCharSet *set)
{
	int c = vso_utf8_next(&parser->p);

	if (c != '\\')
		return c;
	if (parser->p == parser->end)
	{
		fail(parser, "backslash at the end");
		return 0;
	}

	c = vso_utf8_next(&parser->p);
	switch (c)
	{
		case 'd':
		case 'D':
		case 's':
		case 'S':
		case 'w':
		case 'W':
			vso_charset_add_class(set, c);
			return NOT_ONE_CHARACTER;
		case 'p':
		case 'P':
			parse_property(parser, set, c == 'P');
			return NOT_ONE_CHARACTER;
		case 'b':
			return '\b';
		case 'f':
			return '\f';
		case 'n':
			return '\n';
		case 'r':
			return '\r';
		case 't':
			return '\t';
		case 'v':
			return '\v';
		case 'u':
			return parse_unicode_escape(parser);
		case 'x':
			return take_foreign(parser, "{") ? parse_braced_hex(parser) : parse_hex(parser, 2);
		case 'c':
			if (vso_is_alpha(peek(parser, 0)))
				return *parser->p++ % 32;
			break;
		case '0':
			if (!vso_is_digit(peek(parser, 0)))
				return 0;
			break;
	}
	if (vso_is_alnum(c))
		fail(parser, psprintf("unknown escape \\%c", c));
	return c;
}

static bool
at_posix_class(const Parser *parser)
{
	int i = 2;

	if (parser->strict || peek(parser, 0) != '[' || peek(parser, 1) != ':')
		return false;
	while (vso_is_alpha(peek(parser, i)))
		i++;
	return i > 2 && peek(parser, i) == ':' && peek(parser, i + 1) == ']';
}

/* After "[". */
static void
parse_brackets(Parser *parser, VsoCharSet *set)
{
	set->negated = take(parser, "^");
	while (parser->p < parser->end && *parser->p != ']' && !at_posix_class(parser))
	{
		int first = parse_set_item(parser, set);
		int last = first;

		if (peek(parser, 0) == '-' && peek(parser, 1) != ']' && peek(parser, 1) >= 0)
		{
			parser->p++;
			last = parse_set_item(parser, set);
			if (first == NOT_ONE_CHARACTER || last == NOT_ONE_CHARACTER)
			{
				vso_charset_add(set, '-', '-');
				first = last = Max(first, last);
			}
		}
		if (first > last)
			fail(parser, "range out of order");
		else if (first != NOT_ONE_CHARACTER)
			vso_charset_add(set, first, last);
	}
	if (at_posix_class(parser))
		fail(parser, "ECMA-262 has no POSIX classes such as [:alpha:]");
	if (!take(parser, "]"))
		fail(parser, "missing ]");
}

static VsoRegexNode *
parse_set(Parser *parser)
{
	VsoRegexNode *node = make_node(VSO_RE_SET);
	VsoCharSet *set = &node->set;

	if (take(parser, "."))
	{
		if (parser->flags.dot_all)
			vso_charset_add(set, 0, VSO_MAX_CODE_POINT);
		else
			vso_charset_add_dot(set);
		return node;
	}

	set->caseless = parser->flags.caseless;
	if (take(parser, "["))
		parse_brackets(parser, set);
	else
	{
		int c = parse_set_item(parser, set);

		if (c != NOT_ONE_CHARACTER)
			vso_charset_add(set, c, c);
	}
	vso_charset_finish(set);
	return node;
}

static VsoRegexNode *
make_reference(Parser *parser, const char *name, int number)
{
	VsoRegexNode *node = make_node(VSO_RE_BACKREFERENCE);

	node->reference.name = name;
	node->reference.number = number;
	node->reference.at = parser->p - parser->start;
	node->reference.caseless = parser->flags.caseless;
	parser->references = lappend(parser->references, node);
	parser->features->backreference = true;
	if (list_length(parser->references) > MAX_REFERENCES)
		fail_at_limit(parser, "too many backreferences");
	return node;
}

/* Reads a group's contents and its ")", then goes back to the flags outside it. */
static VsoRegexNode *
parse_body(Parser *parser, Flags outer)
{
	VsoRegexNode *body;

	if (++parser->depth > MAX_GROUP_DEPTH)
		fail_at_limit(parser, "groups are nested too deeply");
	body = parse_choice(parser);
	if (!take(parser, ")"))
		fail(parser, "missing )");
	parser->depth--;
	parser->flags = outer;
	return body;
}

static VsoRegexNode *
parse_capture(Parser *parser, const char *name)
{
	VsoRegexNode *node = make_node(VSO_RE_CAPTURE);

	parser->captures = lappend(parser->captures, node);
	node->capture.name = name;
	node->capture.number = list_length(parser->captures);
	node->capture.body = parse_body(parser, parser->flags);
	node->capture.closed_at = parser->p - parser->start;
	node->nullable = node->capture.body->nullable;
	return node;
}

static VsoRegexNode *
parse_lookaround(Parser *parser, bool behind)
{
	VsoRegexNode *node = make_node(VSO_RE_LOOKAROUND);

	parser->features->lookaround = true;
	node->look.behind = behind;
	node->look.negated = parser->p[-1] == '!';
	node->look.body = parse_body(parser, parser->flags);
	return node;
}

static void
parse_flags(Parser *parser, bool value)
{
	for (;;)
	{
		if (take(parser, "i"))
			parser->flags.caseless = value;
		else if (take(parser, "m"))
			parser->flags.multiline = value;
		else if (take(parser, "s"))
			parser->flags.dot_all = value;
		else
			return;
	}
}

/* After "(". */
static VsoRegexNode *
parse_group(Parser *parser)
{
	Flags outer = parser->flags;

	if (!take(parser, "?"))
		return parse_capture(parser, NULL);
	if (take(parser, "=") || take(parser, "!"))
		return parse_lookaround(parser, false);
	if (take(parser, "<=") || take(parser, "<!"))
		return parse_lookaround(parser, true);
	if (take(parser, "<") || take_foreign(parser, "P<"))
		return parse_capture(parser, parse_name(parser, ">"));
	if (take_foreign(parser, "P="))
		return make_reference(parser, parse_name(parser, ")"), 0);

	parse_flags(parser, true);
	if (take(parser, "-"))
		parse_flags(parser, false);

	/* Flags on their own hold to the end of the enclosing group. */
	if (parser->p[-1] != '?' && take_foreign(parser, ")"))
		return make_assertion("");
	if (!take(parser, ":"))
		fail(parser, "unknown kind of group");
	return parse_body(parser, outer);
}

/* Returns false, having read nothing, if no quantifier comes next. */
static bool
parse_quantifier(Parser *parser, int *min, int *max)
{
	const char *start = parser->p;
	int c = peek(parser, 0);

	if (c == '*' || c == '+' || c == '?')
	{
		parser->p++;
		*min = c == '+';
		*max = c == '?' ? 1 : VSO_RE_UNBOUNDED;
		return true;
	}
	if (!take(parser, "{"))
		return false;

	*min = *max = parse_number(parser);
	if (take(parser, ","))
		*max = vso_is_digit(peek(parser, 0)) ? parse_number(parser) : VSO_RE_UNBOUNDED;
	if (!take(parser, "}") || (!vso_is_digit(start[1]) && !vso_is_digit(parser->p[-2])))
	{
		parser->p = start;
		return false;
	}

	if (!vso_is_digit(start[1]))
		fail(parser, "a count needs its lower bound, as in {0,5}");
	if (*min > *max)
		fail(parser, "counts out of order");
	parser->features->largest_count =
		Max(parser->features->largest_count, *max == VSO_RE_UNBOUNDED ? *min : *max);
	return true;
}

/* Returns NULL, having read nothing, if no test of a position comes next. */
static VsoRegexNode *
parse_assertion(Parser *parser)
{
	bool multiline = parser->flags.multiline;

	if (take(parser, "^"))
		return multiline ? make_assertion("(?<![^\\n\\r\\x{2028}\\x{2029}])")
						 : make_node(VSO_RE_START);
	if (take(parser, "$"))
		return multiline ? make_assertion("(?![^\\n\\r\\x{2028}\\x{2029}])")
						 : make_node(VSO_RE_END);
	if (take_foreign(parser, "\\A"))
		return make_node(VSO_RE_START);
	if (take_foreign(parser, "\\z") || take_foreign(parser, "\\Z"))
		return make_node(VSO_RE_END);
	if (take(parser, "\\b") || take(parser, "\\B"))
	{
		parser->features->word_boundary = true;
		return make_assertion(parser->p[-1] == 'b' ? "\\b" : "\\B");
	}
	return NULL;
}

static VsoRegexNode *
parse_term(Parser *parser)
{
	VsoRegexNode *atom = parse_assertion(parser);
	VsoRegexNode *repeat;
	int min;
	int max;

	if (atom != NULL)
		return atom;

	if (parse_quantifier(parser, &min, &max))
	{
		fail(parser, "nothing to repeat");
		return make_node(VSO_RE_SEQUENCE);
	}
	if (take(parser, "("))
		atom = parse_group(parser);
	else if (take(parser, "\\k<"))
		atom = make_reference(parser, parse_name(parser, ">"), 0);
	else if (peek(parser, 1) != '0' && vso_is_digit(peek(parser, 1)) && take(parser, "\\"))
		atom = make_reference(parser, NULL, parse_number(parser));
	else
		atom = parse_set(parser);

	if (!parse_quantifier(parser, &min, &max))
		return atom;
	repeat = make_node(VSO_RE_REPEAT);
	repeat->nullable = atom->nullable || min == 0;
	repeat->repeat.body = atom;
	repeat->repeat.min = min;
	repeat->repeat.max = max;
	repeat->repeat.lazy = take(parser, "?");
	return repeat;
}

static VsoRegexNode *
parse_sequence(Parser *parser)
{
	VsoRegexNode *node = make_node(VSO_RE_SEQUENCE);

	while (parser->p < parser->end && *parser->p != '|' && *parser->p != ')')
	{
		VsoRegexNode *term = parse_term(parser);

		node->items = lappend(node->items, term);
		node->nullable &= term->nullable;
	}
	return list_length(node->items) == 1 ? linitial(node->items) : node;
}

static bool
can_join(const VsoRegexNode *a, const VsoRegexNode *b)
{
	return a->kind == VSO_RE_SET && b->kind == VSO_RE_SET && !a->set.negated && !b->set.negated &&
		   a->set.caseless == b->set.caseless;
}

/* Neighbouring branches of one character, as in (.|\n), become one set, which repeats cheaply. */
static VsoRegexNode *
parse_choice(Parser *parser)
{
	VsoRegexNode *last;
	VsoRegexNode *node;
	ListCell *cell;

	check_stack_depth();
	last = parse_sequence(parser);
	if (peek(parser, 0) != '|')
		return last;

	node = make_node(VSO_RE_CHOICE);
	node->items = list_make1(last);
	while (take(parser, "|"))
	{
		VsoRegexNode *branch = parse_sequence(parser);

		if (can_join(last, branch))
			vso_charset_add_set(&last->set, &branch->set);
		else
			node->items = lappend(node->items, last = branch);
	}

	node->nullable = false;
	foreach (cell, node->items)
	{
		VsoRegexNode *branch = lfirst(cell);

		if (branch->kind == VSO_RE_SET)
			vso_charset_finish(&branch->set);
		node->nullable |= branch->nullable;
	}
	return list_length(node->items) == 1 ? last : node;
}

/* A reference may come before its group, so this waits for the whole pattern. */
static void
resolve_reference(Parser *parser, VsoRegexNode *node)
{
	const char *name = node->reference.name;
	int found = 0;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach (cell, parser->captures)
	{
		VsoRegexNode *group = lfirst(cell);

		if (name == NULL ? group->capture.number == node->reference.number
						 : group->capture.name != NULL && strcmp(group->capture.name, name) == 0)
		{
			node->reference.target = group;
			found++;
		}
	}
	if (found != 1)
	{
		parser->p = parser->start + node->reference.at;
		fail(parser, found == 0 ? "reference to a group that does not exist"
								: "reference to a name that several groups have");
	}
}

VsoRegexNode *
vso_regex_parse(const char *pattern, int len, bool strict, VsoRegexFeatures *features,
				const char **error)
{
	Parser parser = {.start = pattern,
					 .p = pattern,
					 .end = pattern + len,
					 .strict = strict,
					 .features = features};
	VsoRegexNode *tree;

	memset(features, 0, sizeof(VsoRegexFeatures));
	if (len > MAX_PATTERN_BYTES)
	{
		features->beyond_limit = true;
		*error = psprintf("longer than %d kB", MAX_PATTERN_BYTES / 1024);
		return NULL;
	}

	tree = parse_choice(&parser);
	if (take(&parser, ")"))
		fail(&parser, "unmatched )");
	for (int i = 0; i < list_length(parser.references) && parser.error == NULL; i++)
		resolve_reference(&parser, list_nth(parser.references, i));

	*error = parser.error;
	return parser.error == NULL ? tree : NULL;
}
