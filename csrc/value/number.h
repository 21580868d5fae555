// Arithmetic as Java does it, and numbers to and from text.
#pragma once

#include "value/buffer.h"

#include <math.h>

INLINE bool is_nan(Value value) { return is_double(value) && isnan(value.real); }

// Java's cast: it saturates, and NaN is 0.
INLINE int64_t double_to_long(double number) {
    if (LIKELY(fabs(number) < 0x1p63)) {
        return (int64_t)number;
    }
    return isnan(number) ? 0 : number < 0 ? INT64_MIN : INT64_MAX;
}

// Either kind of number as the other.
INLINE double as_double(Value number) {
    return is_long(number) ? (double)number.integer : number.real;
}
INLINE int64_t as_long(Value number) {
    return is_long(number) ? number.integer : double_to_long(number.real);
}

// A BOOLEAN as 0 or 1, and anything else as it is.
INLINE Value boolean_as_long(Value value) {
    return is_boolean(value) ? long_value(value.integer) : value;
}

INLINE uint64_t double_bits(double number) { return load64(&number); }
INLINE double double_from_bits(uint64_t bits) { return long_value((int64_t)bits).real; }

// To the nearest whole number, and upwards from a half.
INLINE double round_half_up(double number) {
    double below = floor(number);
    return below + (number - below >= 0.5); // with no branch, as it could go either way
}

INLINE int64_t round_to_long(double number) { return double_to_long(round_half_up(number)); }

// Unlike llabs, it is right for INT64_MIN.
INLINE uint64_t long_magnitude(int64_t number) {
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

// Unlike fmin and fmax, these give NaN if either is NaN, and put -0.0 below 0.0.
INLINE double double_min(double a, double b) {
    return a < b || isnan(a) || (a == b && signbit(a)) ? a : b;
}
INLINE double double_max(double a, double b) {
    return a > b || isnan(a) || (a == b && signbit(b)) ? a : b;
}

// Unlike pow, it gives NaN for 1 or -1 to a power that is not finite.
INLINE double double_power(double base, double exponent) {
    if (exponent == 2) {
        return base * base;
    }
    return fabs(base) == 1 && !isfinite(exponent) ? NAN : pow(base, exponent);
}

typedef enum Arithmetic { ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER } Arithmetic;

// LONGs wrap around, which the build's -fwrapv makes defined. `b` is not 0 in a division.
INLINE int64_t long_arithmetic(Arithmetic operation, int64_t a, int64_t b) {
    switch (operation) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    case DIVIDE:
        return b == -1 ? -a : a / b;
    default:
        return b == -1 ? 0 : a % b;
    }
}

INLINE double double_arithmetic(Arithmetic operation, double a, double b) {
    switch (operation) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    case DIVIDE:
        return a / b;
    default:
        return fmod(a, b);
    }
}

// ABSENT unless both are numbers, and for a LONG divided by 0.
INLINE Value number_arithmetic(Arithmetic operation, Value a, Value b) {
    if (is_long(a) && is_long(b)) {
        bool undefined = operation >= DIVIDE && b.integer == 0;
        return undefined ? ABSENT : long_value(long_arithmetic(operation, a.integer, b.integer));
    }
    if (is_number(a) && is_number(b)) {
        return double_value(double_arithmetic(operation, as_double(a), as_double(b)));
    }
    return ABSENT;
}

// These two are ABSENT unless both are numbers.
INLINE Value number_least(Value a, Value b) {
    return is_long(a) && is_long(b)       ? long_value(MIN(a.integer, b.integer))
           : is_number(a) && is_number(b) ? double_value(double_min(as_double(a), as_double(b)))
                                          : ABSENT;
}

INLINE Value number_greatest(Value a, Value b) {
    return is_long(a) && is_long(b)       ? long_value(MAX(a.integer, b.integer))
           : is_number(a) && is_number(b) ? double_value(double_max(as_double(a), as_double(b)))
                                          : ABSENT;
}

// 0 to 35 for a digit or an ASCII letter, and 36 for anything else.
INLINE int digit_value(char character) {
    unsigned figure = (unsigned)character - '0', letter = ((unsigned)character | 0x20) - 'a';
    return figure < 10 ? (int)figure : letter < 26 ? (int)letter + 10 : 36;
}

// Drops spaces and control characters from both ends, as Java's trim does.
INLINE void trim_blanks(const char **text, size_t *size) {
    for (; *size > 0 && (unsigned char)**text <= ' '; --*size) {
        ++*text;
    }
    while (*size > 0 && (unsigned char)(*text)[*size - 1] <= ' ') {
        --*size;
    }
}

// Whole digits in a radix of 2 to 36, after an optional sign. False past 64 bits.
bool parse_long(const char *text, size_t size, int radix, int64_t *number);

// All that Java's Double.valueOf accepts.
bool parse_double(const char *text, size_t size, double *number);

typedef struct Decimal {
    uint64_t digits;
    int exponent;
} Decimal;

// The shortest that reads back as a finite and positive number. Its digits may end in zeros.
Decimal decimal_of(double number);

double decimal_to_double(Decimal decimal);

void buffer_add_long(Buffer *buffer, int64_t number);

// The shortest digits that read back the same, laid out as by Java's Double.toString.
void buffer_add_double(Buffer *buffer, double number);

// A BOOLEAN, LONG, DOUBLE or STRING as TOSTRING gives it.
void buffer_add_scalar(Buffer *buffer, Value scalar);
