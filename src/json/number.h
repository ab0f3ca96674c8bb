/*
 * number.h
 *	  Exact arithmetic on JSON numbers, read from a numeric's digits.
 */
#ifndef VSO_NUMBER_H
#define VSO_NUMBER_H

#include "json/value.h"

#define VSO_NBASE 10000
#define VSO_DIGIT_WIDTH 4

/*
 * A numeric's value: the sum of digit[i] * VSO_NBASE ^ (weight - i).  Neither the first nor the
 * last digit is zero, so equal numbers have equal signs, weights and digits.
 */
typedef struct VsoNumber
{
	const char *digits; /* read with vso_digit() */
	int32 ndigits;		/* none for zero */
	int16 weight;
	int16 sign; /* -1, 0 or 1 */
} VsoNumber;

/* numeric.c keeps its layout to itself, but that layout is on disk and so cannot change. */
#define VSO_NUMERIC_SHORT 0x8000
#define VSO_NUMERIC_SHORT_NEGATIVE 0x2000
#define VSO_NUMERIC_LONG_NEGATIVE 0x4000

static inline int
vso_digit(VsoNumber number, int index)
{
	int16 digit;

	memcpy(&digit, number.digits + sizeof(digit) * index, sizeof(digit));
	return digit;
}

/* Wraps a numeric, which must be detoasted and finite, and is not copied. */
static inline VsoValue
vso_numeric_value(Numeric numeric)
{
	return (VsoValue){(const char *) numeric, 0, VSO_JSON_NUMBER};
}

static inline VsoNumber
vso_number(VsoValue value)
{
	varattrib_4b varlena;
	const char *at = value.data + VARHDRSZ;
	const char *end;
	VsoNumber number;
	uint16 header;
	bool negative;

	Assert(value.kind == VSO_JSON_NUMBER);
	if (unlikely(VARATT_IS_1B(value.data)))
	{
		at = value.data + VARHDRSZ_SHORT;
		end = value.data + VARSIZE_1B(value.data);
	}
	else
	{
		varlena.va_4byte.va_header = vso_word(value.data);
		end = value.data + VARSIZE_4B(&varlena);
	}

	memcpy(&header, at, sizeof(header));
	at += sizeof(header);
	if (likely(header & VSO_NUMERIC_SHORT))
	{
		negative = (header & VSO_NUMERIC_SHORT_NEGATIVE) != 0;
		number.weight = (header & 0x3F) - (header & 0x40);
	}
	else
	{
		negative = (header & VSO_NUMERIC_LONG_NEGATIVE) != 0;
		memcpy(&number.weight, at, sizeof(number.weight));
		at += sizeof(number.weight);
	}
	number.digits = at;
	number.ndigits = (uint32) (end - at) / sizeof(int16);
	number.sign = number.ndigits == 0 ? 0 : negative ? -1 : 1;
	return number;
}

/* 1.0 is an integer. */
static inline bool
vso_number_is_integer(VsoNumber number)
{
	return number.ndigits == 0 || number.ndigits <= number.weight + 1;
}

static inline int
vso_number_compare(VsoNumber a, VsoNumber b)
{
	if (a.sign != b.sign || a.sign == 0)
		return a.sign - b.sign;
	if (a.weight != b.weight)
		return a.weight > b.weight ? a.sign : -a.sign;
	for (int i = 0; i < a.ndigits && i < b.ndigits; i++)
	{
		if (vso_digit(a, i) != vso_digit(b, i))
			return vso_digit(a, i) > vso_digit(b, i) ? a.sign : -a.sign;
	}
	return a.ndigits == b.ndigits ? 0 : a.ndigits > b.ndigits ? a.sign : -a.sign;
}

/* The digits written after the decimal point, zeros included. */
extern int vso_number_scale(VsoValue value);

/* False unless the number is whole and in range. */
extern bool vso_number_to_int64(VsoNumber number, int64 *result);

/* The divisor must be above zero.  Allocates briefly if it has over 12 significant digits. */
extern bool vso_is_multiple(VsoValue value, VsoValue divisor);

/* Appends a number as written or, if that is long, in exponent form; "..." marks cut digits. */
extern void vso_number_append(StringInfo out, VsoValue value, int max_digits);

#endif
