/*
 * parse_write.c
 *	  Writes a list of tokens as jsonb.
 *
 * The bytes are exactly those that a cast would give (see jsonb.h and numeric.c; both layouts are
 * on disk, so neither can change), but are written once, into a buffer known to be large enough.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/ascii.h"
#include "json/number.h"
#include "json/parse_state.h"
#include "json/quote.h"
#include "json/scan.h"

/* The most that a token takes beyond its text: an entry, padding, and a numeric's headers. */
#define TOKEN_OVERHEAD 19

/* What numeric can hold, and what its short header can. */
#define MAX_SCALE 0x3FFF
#define MAX_EXPONENT (PG_INT32_MAX / 2 - 1)
#define SHORT_MAX_SCALE 63
#define SHORT_MIN_WEIGHT (-64)
#define SHORT_MAX_WEIGHT 63

#define LOCAL_NAMES 128

typedef struct Property
{
	const char *data;
	uint32 len;
	uint32 token; /* its value is the next */
} Property;

typedef struct Writer
{
	VsoParser *parser;
	char *out;
	Property *names; /* free space for sorting the names of an object */
	char *decoded;	 /* names that had escapes, each where it stands in the source */
} Writer;

/* Equal names stay in the order written, so that a message can point at the second. */
static inline int
compare_names(const Property *a, const Property *b)
{
	int order = vso_key_compare(vso_string(a->data, a->len), vso_string(b->data, b->len));

	return order != 0 ? order : (int) (a->token - b->token);
}

#define ST_SORT sort_names
#define ST_ELEMENT_TYPE Property
#define ST_COMPARE(a, b) compare_names(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static JEntry write_value(Writer *writer, uint32 index);

/* Writing goes on after a failure, to no purpose but also to no harm. */
static inline bool
has_failed(const Writer *writer)
{
	return writer->parser->result.failure != VSO_OK;
}

/* Pads to a word, and takes room for a header and so many entries. */
static inline uint32 *
reserve_words(Writer *writer, uint32 entries)
{
	uint32 *words = (uint32 *) INTALIGN(writer->out);

	memset(writer->out, 0, sizeof(uint32));
	writer->out = (char *) (words + 1 + entries);
	return words;
}

static uint32
decode_string(Writer *writer, const VsoToken *token, char *out)
{
	const char *start = writer->parser->source + token->start;
	const char *unstorable;
	uint32 len = vso_unescape(start, start + token->len, out, &unstorable);

	if (unstorable != NULL && !has_failed(writer))
		vso_parse_fail(writer->parser, VSO_UNSTORABLE, unstorable,
					   unstorable[2] == '0'
						   ? "a string holds \\u0000, which cannot be stored"
						   : "a string holds half of a surrogate pair, which is not a character");
	return len;
}

/* Reads what follows the "e".  A value past MAX_EXPONENT is not exact. */
static int64
read_exponent(const char *p, const char *end)
{
	bool negative = *p == '-';
	int64 exponent = 0;

	for (p += !vso_is_digit(*p); p < end && exponent <= MAX_EXPONENT; p++)
		exponent = exponent * 10 + (*p - '0');
	return negative ? -exponent : exponent;
}

/* Packs decimal digits, perhaps with a point among them; the first group takes only "room". */
static inline uint16 *
pack_digits(uint16 *out, const char *p, const char *end, int room)
{
	while (p < end)
	{
		int group = 0;

		for (; room > 0; room--)
		{
			p += p < end && *p == '.';
			group = group * 10 + (p < end ? *p++ - '0' : 0);
		}
		*out++ = group;
		room = VSO_DIGIT_WIDTH;
	}
	return out;
}

static void
write_number(Writer *writer, const VsoToken *token)
{
	const char *start = writer->parser->source + token->start;
	const char *end = start + token->len;
	bool negative = *start == '-';
	const char *first = start + negative;
	const char *point = first;
	const char *last;
	int64 exponent = 0;
	int64 scale = 0;
	int64 place = 0; /* the power of ten of the first digit that is not zero */
	int64 weight;
	uint32 *varlena = reserve_words(writer, 0);
	uint16 *out = (uint16 *) writer->out;

	while (point < end && vso_is_digit(*point))
		point++;
	last = point;
	if (last < end && *last == '.')
		for (last++; last < end && vso_is_digit(*last); last++)
			scale++;
	if (last < end)
		exponent = read_exponent(last + 1, end);
	scale = Max(scale - exponent, 0);

	while (first < last && (*first == '0' || *first == '.'))
		first++;
	while (last > first && (last[-1] == '0' || last[-1] == '.'))
		last--;
	if (first < last)
		place = point - first - (first < point) + exponent;
	else
		negative = false;
	weight = (place - (place < 0 ? VSO_DIGIT_WIDTH - 1 : 0)) / VSO_DIGIT_WIDTH;

	if (scale <= SHORT_MAX_SCALE && weight >= SHORT_MIN_WEIGHT && weight <= SHORT_MAX_WEIGHT)
		*out++ = VSO_NUMERIC_SHORT | (negative ? VSO_NUMERIC_SHORT_NEGATIVE : 0) | scale << 7 |
				 (weight & 0x7F);
	else
	{
		*out++ = (negative ? VSO_NUMERIC_LONG_NEGATIVE : 0) | scale;
		*out++ = weight;
	}
	writer->out = (char *) pack_digits(out, first, last, place - weight * VSO_DIGIT_WIDTH + 1);
	SET_VARSIZE(varlena, writer->out - (char *) varlena);

	if (unlikely(scale > MAX_SCALE || weight > PG_INT16_MAX || exponent > MAX_EXPONENT) &&
		!has_failed(writer))
		vso_parse_fail(
			writer->parser, VSO_UNSTORABLE, start,
			"a number has more than 131072 digits before the decimal point or 16383 after it");
}

/* Every so often an entry holds where its child ends, in place of its length. */
static inline void
set_entry(const Writer *writer, JEntry *entries, uint32 index, uint32 count, JEntry entry)
{
	if (index % JB_OFFSET_STRIDE == 0)
	{
		entry =
			(entry & JENTRY_TYPEMASK) | JENTRY_HAS_OFF | (writer->out - (char *) (entries + count));
		CHECK_FOR_INTERRUPTS();
	}
	entries[index] = entry;
}

static void
write_array(Writer *writer, uint32 first, uint32 count, uint32 flags)
{
	uint32 *header = reserve_words(writer, count);

	*header = count | JB_FARRAY | flags;
	for (uint32 i = 0, child = first; i < count; i++, child = writer->parser->tokens[child].next)
		set_entry(writer, header + 1, i, count, write_value(writer, child));
}

static inline Property
read_name(Writer *writer, uint32 index)
{
	VsoParser *parser = writer->parser;
	const VsoToken *token = &parser->tokens[index];
	char *decoded;

	if (likely(!token->escaped))
		return (Property){parser->source + token->start, token->len, index};
	if (writer->decoded == NULL)
		writer->decoded = palloc(parser->end - parser->source);
	decoded = writer->decoded + token->start;
	return (Property){decoded, decode_string(writer, token, decoded), index};
}

static void
report_duplicate(VsoParser *parser, const Property *name)
{
	vso_parse_fail(parser, VSO_DUPLICATE_PROPERTY,
				   parser->source + parser->tokens[name->token].start - 1,
				   psprintf("the property %s appears twice in one object",
							vso_quote(vso_string(name->data, name->len))));
}

static void
write_object(Writer *writer, uint32 first, uint32 count)
{
	uint32 *header = reserve_words(writer, count * 2);
	Property *names = writer->names;

	*header = count | JB_FOBJECT;
	for (uint32 i = 0, child = first; i < count;
		 i++, child = writer->parser->tokens[child + 1].next)
		names[i] = read_name(writer, child);
	sort_names(names, count);

	for (uint32 i = 0; i < count; i++)
	{
		if (i > 0 && names[i].len == names[i - 1].len &&
			memcmp(names[i].data, names[i - 1].data, names[i].len) == 0 && !has_failed(writer))
			report_duplicate(writer->parser, &names[i]);
		memcpy(writer->out, names[i].data, names[i].len);
		writer->out += names[i].len;
		set_entry(writer, header + 1, i, count * 2, JENTRY_ISSTRING | names[i].len);
	}

	writer->names += count;
	for (uint32 i = 0; i < count; i++)
		set_entry(writer, header + 1, count + i, count * 2,
				  write_value(writer, names[i].token + 1));
	writer->names = names;
}

/* Returns the value's entry, whose length includes any padding before it. */
static JEntry
write_value(Writer *writer, uint32 index)
{
	const VsoToken *token = &writer->parser->tokens[index];
	char *start = writer->out;

	switch (token->kind)
	{
		case VSO_JSON_STRING:
			if (token->escaped)
				writer->out += decode_string(writer, token, start);
			else
			{
				memcpy(start, writer->parser->source + token->start, token->len);
				writer->out += token->len;
			}
			return JENTRY_ISSTRING | (writer->out - start);
		case VSO_JSON_NUMBER:
			write_number(writer, token);
			return JENTRY_ISNUMERIC | (writer->out - start);
		case VSO_JSON_ARRAY:
			write_array(writer, index + 1, token->len, 0);
			return JENTRY_ISCONTAINER | (writer->out - start);
		case VSO_JSON_OBJECT:
			write_object(writer, index + 1, token->len);
			return JENTRY_ISCONTAINER | (writer->out - start);
		case VSO_JSON_TRUE:
			return JENTRY_ISBOOL_TRUE;
		case VSO_JSON_FALSE:
			return JENTRY_ISBOOL_FALSE;
		default:
			return JENTRY_ISNULL;
	}
}

void
vso_parse_write(VsoParser *parser)
{
	Property local[LOCAL_NAMES];
	Property *names =
		parser->properties > LOCAL_NAMES ? palloc(parser->properties * sizeof(Property)) : local;
	Jsonb *doc = palloc(sizeof(Jsonb) + (parser->end - parser->source) +
						(Size) parser->count * TOKEN_OVERHEAD);
	Writer writer = {parser, (char *) &doc->root, names, NULL};

	if (parser->tokens[0].kind >= VSO_JSON_ARRAY)
		write_value(&writer, 0);
	else
		write_array(&writer, 0, 1, JB_FSCALAR);
	SET_VARSIZE(doc, writer.out - (char *) doc);

	if (names != local)
		pfree(names);
	if (writer.decoded != NULL)
		pfree(writer.decoded);
	if (has_failed(&writer))
		pfree(doc);
	else
		parser->result.doc = doc;
}
