/*
 * regex_set.c
 *	  Sets of characters, with the meanings that ECMA-262 gives \d, \s, \w, \p and the dot.
 */
#include "postgres.h"

#include "schema/regex_tree.h"

static const VsoCodeRange digits[] = {{'0', '9'}};

static const VsoCodeRange spaces[] = {
	{0x09, 0x0D},	  {0x20, 0x20},		{0xA0, 0xA0},	  {0x1680, 0x1680}, {0x2000, 0x200A},
	{0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};

/* The last two, the long s and the kelvin sign, count only when case is ignored. */
static const VsoCodeRange word[] = {{'0', '9'}, {'A', 'Z'},		{'_', '_'},
									{'a', 'z'}, {0x17F, 0x17F}, {0x212A, 0x212A}};

static const VsoCodeRange line_ends[] = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};

/* PCRE2 knows general categories by their short names alone. */
static const char *const categories[][2] = {{"Cased_Letter", "L&"},
											{"LC", "L&"},
											{"Close_Punctuation", "Pe"},
											{"Combining_Mark", "M"},
											{"Connector_Punctuation", "Pc"},
											{"Control", "Cc"},
											{"cntrl", "Cc"},
											{"Currency_Symbol", "Sc"},
											{"Dash_Punctuation", "Pd"},
											{"Decimal_Number", "Nd"},
											{"digit", "Nd"},
											{"Enclosing_Mark", "Me"},
											{"Final_Punctuation", "Pf"},
											{"Format", "Cf"},
											{"Initial_Punctuation", "Pi"},
											{"Letter", "L"},
											{"Letter_Number", "Nl"},
											{"Line_Separator", "Zl"},
											{"Lowercase_Letter", "Ll"},
											{"Mark", "M"},
											{"Math_Symbol", "Sm"},
											{"Modifier_Letter", "Lm"},
											{"Modifier_Symbol", "Sk"},
											{"Nonspacing_Mark", "Mn"},
											{"Number", "N"},
											{"Open_Punctuation", "Ps"},
											{"Other", "C"},
											{"Other_Letter", "Lo"},
											{"Other_Number", "No"},
											{"Other_Punctuation", "Po"},
											{"Other_Symbol", "So"},
											{"Paragraph_Separator", "Zp"},
											{"Private_Use", "Co"},
											{"Punctuation", "P"},
											{"punct", "P"},
											{"Separator", "Z"},
											{"Space_Separator", "Zs"},
											{"Spacing_Mark", "Mc"},
											{"Surrogate", "Cs"},
											{"Symbol", "S"},
											{"Titlecase_Letter", "Lt"},
											{"Unassigned", "Cn"},
											{"Uppercase_Letter", "Lu"}};

void
vso_charset_add(VsoCharSet *set, pg_wchar first, pg_wchar last)
{
	if (set->capacity == 0)
	{
		set->capacity = 2;
		set->ranges = palloc(set->capacity * sizeof(VsoCodeRange));
	}
	else if (set->count == set->capacity)
	{
		set->capacity *= 4;
		set->ranges = repalloc(set->ranges, set->capacity * sizeof(VsoCodeRange));
	}
	set->ranges[set->count++] = (VsoCodeRange){first, last};
}

/* Adds the ranges, or all that lies outside them, for which they must be sorted and apart. */
static void
add_ranges(VsoCharSet *set, const VsoCodeRange *ranges, int count, bool outside)
{
	pg_wchar next = 0;

	for (int i = 0; i < count; i++)
	{
		if (!outside)
			vso_charset_add(set, ranges[i].first, ranges[i].last);
		else if (ranges[i].first > next)
			vso_charset_add(set, next, ranges[i].first - 1);
		next = ranges[i].last + 1;
	}
	if (outside && next <= VSO_MAX_CODE_POINT)
		vso_charset_add(set, next, VSO_MAX_CODE_POINT);
}

/* The letter is one of "dDsSwW". */
void
vso_charset_add_class(VsoCharSet *set, char letter)
{
	bool outside = letter < 'a';

	if (letter == 'd' || letter == 'D')
		add_ranges(set, digits, lengthof(digits), outside);
	else if (letter == 's' || letter == 'S')
		add_ranges(set, spaces, lengthof(spaces), outside);
	else
		add_ranges(set, word, lengthof(word) - (set->caseless ? 0 : 2), outside);
}

void
vso_charset_add_dot(VsoCharSet *set)
{
	add_ranges(set, line_ends, lengthof(line_ends), true);
}

/* Takes what stands between the braces of \p{...}.  Returns false if there is no such property. */
bool
vso_charset_add_property(VsoCharSet *set, const char *name, bool negated)
{
	char *escape;

	if (strncmp(name, "General_Category=", 17) == 0 || strncmp(name, "gc=", 3) == 0)
		name = strchr(name, '=') + 1;
	if (strcmp(name, "Assigned") == 0)
	{
		name = "Unassigned";
		negated = !negated;
	}
	for (int i = 0; i < lengthof(categories); i++)
		if (strcmp(name, categories[i][0]) == 0)
			name = categories[i][1];

	escape = psprintf("\\%c{%s}", negated ? 'P' : 'p', name);
	set->properties = lappend(set->properties, escape);
	return vso_pcre_accepts(escape);
}

/* Neither set may be negated. */
void
vso_charset_add_set(VsoCharSet *set, const VsoCharSet *other)
{
	add_ranges(set, other->ranges, other->count, false);
	set->properties = list_concat(set->properties, other->properties);
}

#define ST_SORT sort_ranges
#define ST_ELEMENT_TYPE VsoCodeRange
#define ST_COMPARE(a, b) ((int) (a)->first - (int) (b)->first)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Sorts and joins the ranges.  A plain set is not negated afterwards. */
void
vso_charset_finish(VsoCharSet *set)
{
	if (set->count > 1)
	{
		VsoCodeRange *kept = set->ranges;

		sort_ranges(set->ranges, set->count);
		for (int i = 1; i < set->count; i++)
		{
			if (set->ranges[i].first <= kept->last + 1)
				kept->last = Max(kept->last, set->ranges[i].last);
			else
				*++kept = set->ranges[i];
		}
		set->count = kept - set->ranges + 1;
	}
	if (set->negated && vso_charset_is_plain(set))
	{
		VsoCharSet outside = {0};

		add_ranges(&outside, set->ranges, set->count, true);
		*set = outside;
	}
}

/* For finished, plain sets. */
bool
vso_charset_contains(const VsoCharSet *set, pg_wchar c)
{
	int low = 0;
	int high = set->count;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (c > set->ranges[middle].last)
			low = middle + 1;
		else if (c < set->ranges[middle].first)
			high = middle;
		else
			return true;
	}
	return false;
}

/* For finished, plain sets. */
bool
vso_charsets_overlap(const VsoCharSet *a, const VsoCharSet *b)
{
	for (int i = 0, j = 0; i < a->count && j < b->count;)
	{
		if (a->ranges[i].last < b->ranges[j].first)
			i++;
		else if (b->ranges[j].last < a->ranges[i].first)
			j++;
		else
			return true;
	}
	return false;
}
