// The BIGDECIMALs that 128 bits can hold, which is all those of Arrow, Parquet and Spark. The host
// holds the others. A number that can be short always is, so equal values are of one class.
#pragma once

#include "value/text.h"

enum { MOST_SHORT_DIGITS = 38, GREATEST_SHORT_SCALE = 1000 };

typedef __int128 Unscaled __attribute__((aligned(8))); // as the heap aligns

// `unscaled` divided by 10 to the power `scale`.
typedef struct ShortDecimal {
    Unscaled unscaled;
    int scale;
} ShortDecimal;

// 10 to a power of 0 to MOST_SHORT_DIGITS.
Unscaled exact_power_of_ten(int exponent);

bool is_short(ShortDecimal number);

// ABSENT too if the number is not short.
Value short_decimal_new(Heap *heap, ShortDecimal number);

// NULL for any other value.
const ShortDecimal *short_decimal_in(Value value);

// Digits with any sign, point and exponent. False for other text, and for a number that is not
// short.
bool parse_short_decimal(Text text, ShortDecimal *number);

typedef struct DecimalText {
    char bytes[MOST_SHORT_DIGITS + 12];
    size_t size;
} DecimalText;

// As Java's BigDecimal.toString lays it out.
DecimalText short_decimal_text(ShortDecimal number);

// The nearest.
double short_decimal_as_double(ShortDecimal number);
