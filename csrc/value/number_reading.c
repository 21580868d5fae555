// Numbers from text. No byte past the end of the text is read.
#include "value/digits.h"
#include "value/number.h"
#include "value/powers.h"

#include <inttypes.h>
#include <stdio.h>

bool parse_long(const char *text, size_t size, int radix, int64_t *number) {
    bool negative = size > 0 && text[0] == '-';
    size_t start = size > 0 && (negative || text[0] == '+');
    uint64_t magnitude = 0;
    for (size_t i = start; i < size; i++) {
        int digit = digit_value(text[i]);
        if (digit >= radix || __builtin_mul_overflow(magnitude, radix, &magnitude) ||
            __builtin_add_overflow(magnitude, digit, &magnitude)) {
            return false;
        }
    }
    *number = (int64_t)(negative ? -magnitude : magnitude);
    return start < size && magnitude <= (uint64_t)INT64_MAX + negative;
}

typedef struct Numeral {
    int radix;
    const char *start, *end; // the digits, with any point among them
    size_t count, decimals;  // of digits, and of those after the point
    uint64_t digits;         // their value in decimal, which wraps if there are over 19
    int64_t exponent;        // as written
} Numeral;

// Moves `numeral->end` past a run of digits, and returns how many.
INLINE size_t read_digits(Numeral *numeral, const char *end) {
    const char *text = numeral->end;
    for (uint64_t eight; end - text >= 8 && word_digits(load64(text), 8, &eight); text += 8) {
        numeral->digits = numeral->digits * 100000000 + eight;
    }
    for (; text < end && digit_value(*text) < numeral->radix; text++) {
        numeral->digits = numeral->digits * 10 + (uint64_t)(*text - '0');
    }
    size_t count = (size_t)(text - numeral->end);
    numeral->end = text;
    return count;
}

static bool read_exponent(const char *text, const char *end, int64_t *exponent) {
    const int64_t beyond_any_text = (int64_t)1 << 40;
    bool negative = text < end && *text == '-';
    text += text < end && (negative || *text == '+');
    int64_t magnitude = 0;
    for (const char *digit = text; digit < end; digit++) {
        if (digit_value(*digit) >= 10) {
            return false;
        }
        magnitude = MIN(magnitude * 10 + (*digit - '0'), beyond_any_text);
    }
    *exponent = negative ? -magnitude : magnitude;
    return text < end;
}

// Hexadecimal digits need an exponent. Any numeral may end with F or D.
INLINE bool read_numeral(const char *text, const char *end, Numeral *numeral) {
    bool hexadecimal = end - text > 2 && text[0] == '0' && (text[1] | 0x20) == 'x';
    text += hexadecimal ? 2 : 0;
    end -= (end[-1] | 0x20) == 'f' || (end[-1] | 0x20) == 'd';
    *numeral = (Numeral){.radix = hexadecimal ? 16 : 10, .start = text, .end = text};
    numeral->count = read_digits(numeral, end);
    if (numeral->end < end && *numeral->end == '.') {
        numeral->end++;
        numeral->decimals = read_digits(numeral, end);
        numeral->count += numeral->decimals;
    }
    if (numeral->count == 0 || numeral->end == end) {
        return numeral->count > 0 && !hexadecimal;
    }
    return (*numeral->end | 0x20) == (hexadecimal ? 'p' : 'e') &&
           read_exponent(numeral->end + 1, end, &numeral->exponent);
}

// digits * 10^exponent, by Eisel and Lemire's method. False if 128 bits cannot tell which way to
// round, or the result is not a normal double.
static bool scale_digits(uint64_t digits, int64_t exponent, double *number) {
    if (digits == 0 || exponent < LEAST_POWER || exponent > GREATEST_POWER) {
        *number = 0;
        return digits == 0;
    }
    int zeros = __builtin_clzll(digits);
    __uint128_t product = multiply_high(power_of_ten((int)exponent), digits << zeros);
    int is_short = !(product >> 127);
    product <<= is_short; // and is now less than 4 below the truth
    const __uint128_t half = (__uint128_t)1 << 74, rest = product & (2 * half - 1);
    int biased = binary_exponent_of_power((int)exponent) + 64 - zeros - is_short + 1023;
    uint64_t bits = ((uint64_t)(biased - 1) << 52) + (uint64_t)(product >> 75) + (rest > half);
    *number = double_from_bits(bits);
    return half - rest >= 4 && biased > 0 && biased < 0x7FF;
}

// The C library is exact, and is given no point, since the locale decides what a point is.
COLD static double convert_slowly(const Numeral *numeral) {
    enum { DECIDING_DIGITS = 800 }; // of any after these, it only matters whether all are 0
    bool hexadecimal = numeral->radix == 16;
    char text[DECIDING_DIGITS + 32] = "0x0", *const digits = text + 3;
    size_t count = 0;
    int64_t places = -(int64_t)numeral->decimals;
    for (const char *next = numeral->start; next < numeral->end; next++) {
        if (*next == '.' || (*next == '0' && count == 0)) {
            continue;
        }
        if (count <= DECIDING_DIGITS) {
            digits[count++] = *next;
        } else {
            digits[DECIDING_DIGITS] = (char)MAX(digits[DECIDING_DIGITS], *next);
            places++;
        }
    }
    (void)snprintf(digits + count, sizeof text - 3 - count, "%c%" PRId64, hexadecimal ? 'p' : 'e',
                   numeral->exponent + places * (hexadecimal ? 4 : 1));
    return strtod(hexadecimal ? text : digits - 1, NULL);
}

static bool digits_fit(const Numeral *numeral) {
    size_t count = numeral->count;
    for (const char *text = numeral->start; count > 19 && *text <= '0'; text++) {
        count -= *text == '0';
    }
    return numeral->radix == 10 && count <= 19;
}

static bool parse_magnitude(const char *text, size_t size, double *number) {
    Numeral numeral;
    if (size > 0 && read_numeral(text, text + size, &numeral)) {
        int64_t exponent = numeral.exponent - (int64_t)numeral.decimals;
        if (!digits_fit(&numeral) || !scale_digits(numeral.digits, exponent, number)) {
            *number = convert_slowly(&numeral);
        }
        return true;
    }
    *number = size == 3 ? NAN : INFINITY;
    return (size == 3 && memcmp(text, "NaN", 3) == 0) ||
           (size == 8 && memcmp(text, "Infinity", 8) == 0);
}

bool parse_double(const char *text, size_t size, double *number) {
    trim_blanks(&text, &size);
    bool negative = size > 0 && text[0] == '-';
    size_t start = size > 0 && (negative || text[0] == '+');
    bool valid = parse_magnitude(text + start, size - start, number);
    *number = negative && !isnan(*number) ? -*number : *number;
    return valid;
}

double decimal_to_double(Decimal decimal) {
    double number = 0;
    if (decimal.digits > 0 && !scale_digits(decimal.digits, decimal.exponent, &number)) {
        char text[48 + READ_SLACK] = "";
        int size = snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.digits, decimal.exponent);
        parse_double(text, (size_t)size, &number);
    }
    return number;
}
