/*
 * number.c
 *	  Exact arithmetic on JSON numbers, read from a numeric's digits.
 */
#include "postgres.h"

#include "common/int.h"
#include "utils/builtins.h"

#include "json/number.h"

/* A remainder below VSO_NBASE to this power can take one more digit within 64 bits. */
#define SMALL_DIVISOR_DIGITS 3

/* The power of VSO_NBASE that the last digit stands for. */
static inline int
last_weight(VsoNumber number)
{
	return number.weight - number.ndigits + 1;
}

int
vso_number_scale(VsoValue value)
{
	uint16 header;

	memcpy(&header, value.data + (VARATT_IS_1B(value.data) ? VARHDRSZ_SHORT : VARHDRSZ),
		   sizeof(header));
	return (header & VSO_NUMERIC_SHORT) ? (header & 0x1F80) >> 7 : header & 0x3FFF;
}

bool
vso_number_to_int64(VsoNumber number, int64 *result)
{
	int64 sum = 0;

	if (!vso_number_is_integer(number))
		return false;
	for (int i = 0; number.sign != 0 && i <= number.weight; i++)
	{
		int digit = i < number.ndigits ? vso_digit(number, i) : 0;

		if (pg_mul_s64_overflow(sum, VSO_NBASE, &sum) ||
			pg_add_s64_overflow(sum, number.sign * digit, &sum))
			return false;
	}
	*result = sum;
	return true;
}

/* An aligned copy, for the server's arithmetic. */
static Numeric
copy_numeric(VsoValue value)
{
	VsoNumber number = vso_number(value);
	size_t size = number.digits + sizeof(int16) * number.ndigits - value.data;

	return memcpy(palloc(size), value.data, size);
}

static bool
is_multiple_of_long(VsoValue value, VsoValue divisor)
{
	Numeric a = copy_numeric(value);
	Numeric b = copy_numeric(divisor);
	Numeric rest =
		DatumGetNumeric(DirectFunctionCall2(numeric_mod, NumericGetDatum(a), NumericGetDatum(b)));
	bool result = vso_number(vso_numeric_value(rest)).sign == 0;

	pfree(a);
	pfree(b);
	pfree(rest);
	return result;
}

/* Read each number's digits as an integer: is value * VSO_NBASE ^ shift a multiple of divisor? */
bool
vso_is_multiple(VsoValue value, VsoValue divisor)
{
	VsoNumber a = vso_number(value);
	VsoNumber b = vso_number(divisor);
	int shift = last_weight(a) - last_weight(b);
	uint64 modulus = 0;
	uint64 rest = 0;

	if (a.sign == 0)
		return true;

	/* A multiple has no digit beyond the divisor's last. */
	if (shift < 0)
		return false;
	if (b.ndigits > SMALL_DIVISOR_DIGITS)
		return is_multiple_of_long(value, divisor);

	for (int i = 0; i < b.ndigits; i++)
		modulus = modulus * VSO_NBASE + vso_digit(b, i);
	for (int i = 0; i < a.ndigits; i++)
		rest = (rest * VSO_NBASE + vso_digit(a, i)) % modulus;

	/* Shifting only adds twos and fives, and the modulus has fewer than 64 of either. */
	for (int i = 0; i < Min(shift, 64 / VSO_DIGIT_WIDTH) && rest != 0; i++)
		rest = rest * VSO_NBASE % modulus;
	return rest == 0;
}

void
vso_number_append(StringInfo out, VsoValue value, int max_digits)
{
	VsoNumber number = vso_number(value);
	int exponent = number.weight * VSO_DIGIT_WIDTH;
	StringInfoData digits;
	int taken = 1;

	if (number.sign == 0)
	{
		appendStringInfoChar(out, '0');
		return;
	}

	initStringInfo(&digits);
	appendStringInfo(&digits, "%d", vso_digit(number, 0));
	exponent += digits.len - 1;
	if (Max(exponent, 0) + 1 + vso_number_scale(value) <= max_digits)
	{
		appendStringInfoString(out, DatumGetCString(DirectFunctionCall1(
										numeric_out, NumericGetDatum(copy_numeric(value)))));
		pfree(digits.data);
		return;
	}

	for (; taken < number.ndigits && digits.len <= max_digits; taken++)
		appendStringInfo(&digits, "%04d", vso_digit(number, taken));
	while (taken == number.ndigits && digits.data[digits.len - 1] == '0')
		digits.len--;
	appendStringInfo(out, "%s%c%s%.*s%se%d", number.sign < 0 ? "-" : "", digits.data[0],
					 digits.len > 1 ? "." : "", Min(digits.len, max_digits) - 1, digits.data + 1,
					 digits.len > max_digits ? "..." : "", exponent);
	pfree(digits.data);
}
