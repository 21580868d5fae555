#include "value/decimal.h"

#include "value/compare.h"

#include <stdio.h>

static Unscaled powers[MOST_SHORT_DIGITS + 1] = {1};

__attribute__((constructor)) static void fill_powers(void) {
    for (size_t i = 1; i < COUNT_OF(powers); i++) {
        powers[i] = 10 * powers[i - 1];
    }
}

Unscaled exact_power_of_ten(int exponent) { return powers[exponent]; }

bool is_short(ShortDecimal number) {
    return number.unscaled < powers[MOST_SHORT_DIGITS] &&
           number.unscaled > -powers[MOST_SHORT_DIGITS] && number.scale <= GREATEST_SHORT_SCALE &&
           number.scale >= -GREATEST_SHORT_SCALE;
}

typedef struct Boxed {
    Native native;
    ShortDecimal number;
} Boxed;

static void finalize(MAYBE_UNUSED Native *native) {}

static Value copy(Heap *heap, Value value) {
    return short_decimal_new(heap, *short_decimal_in(value));
}

// 1.0 is not 1.00, as in Java.
static bool equal(Value a, Value b) {
    const ShortDecimal *x = short_decimal_in(a), *y = short_decimal_in(b);
    return y && x->unscaled == y->unscaled && x->scale == y->scale;
}

static uint64_t hash(Value value) {
    const ShortDecimal *number = short_decimal_in(value);
    return word_hash((uint64_t)number->unscaled,
                     hash_mix((uint64_t)(number->unscaled >> 64), (uint64_t)number->scale));
}

static const NativeClass boxed_class = {finalize, copy, equal, hash};

Value short_decimal_new(Heap *heap, ShortDecimal number) {
    Boxed *boxed = is_short(number) ? native_new(heap, TYPE_BIGDECIMAL, sizeof *boxed) : NULL;
    if (boxed) {
        *boxed = (Boxed){{&boxed_class}, number};
    }
    return object_value(boxed);
}

const ShortDecimal *short_decimal_in(Value value) {
    return is_big_decimal(value) && value.native->class == &boxed_class
               ? &((Boxed *)value.native)->number
               : NULL;
}

bool parse_short_decimal(Text text, ShortDecimal *number) {
    bool negative = text_skip(&text, "-");
    size_t at = !negative && text.size > 0 && text.bytes[0] == '+', digits = 0, point = SIZE_MAX;
    Unscaled magnitude = 0;
    for (; at < text.size; at++) {
        int digit = digit_value(text.bytes[at]);
        if (text.bytes[at] == '.' && point == SIZE_MAX) {
            point = digits;
        } else if (digit > 9 || magnitude >= powers[MOST_SHORT_DIGITS - 1]) {
            break;
        } else {
            magnitude = 10 * magnitude + digit;
            digits++;
        }
    }
    int64_t exponent = 0;
    if (at < text.size && ((text.bytes[at] | 0x20) != 'e' ||
                           !parse_long(text.bytes + at + 1, text.size - at - 1, 10, &exponent))) {
        return false;
    }
    __int128 scale = (__int128)(digits - MIN(point, digits)) - exponent;
    *number = (ShortDecimal){negative ? -magnitude : magnitude, (int)scale};
    return digits > 0 && scale == number->scale && is_short(*number);
}

// Writes at least `least` digits so that they end at `end`, and returns where they start.
static char *write_digits(__uint128_t magnitude, int least, char *end) {
    for (; magnitude > UINT64_MAX; magnitude /= 10, least--) {
        *--end = (char)('0' + magnitude % 10);
    }
    for (uint64_t rest = (uint64_t)magnitude; rest > 0 || least > 0; rest /= 10, least--) {
        *--end = (char)('0' + rest % 10);
    }
    return end;
}

DecimalText short_decimal_text(ShortDecimal number) {
    enum { LEAST_PLAIN_EXPONENT = -6 };
    DecimalText text = {"-", number.unscaled < 0};
    char room[sizeof text.bytes], *end = room + sizeof room;
    char *digits = write_digits((__uint128_t)MAX(number.unscaled, -number.unscaled), 1, end);
    int count = (int)(end - digits), exponent = count - 1 - number.scale;
    bool is_plain = number.scale >= 0 && exponent >= LEAST_PLAIN_EXPONENT;
    int decimals = is_plain ? number.scale : count - 1;
    for (digits = write_digits(0, decimals + 1 - count, digits); digits < end; digits++) {
        if (end - digits == decimals) {
            text.bytes[text.size++] = '.';
        }
        text.bytes[text.size++] = *digits;
    }
    if (!is_plain) {
        text.size += (size_t)snprintf(text.bytes + text.size, sizeof text.bytes - text.size, "E%+d",
                                      exponent);
    }
    return text;
}

double short_decimal_as_double(ShortDecimal number) {
    // Where both are exact as doubles, one division rounds once.
    enum { GREATEST_EXACT_SCALE = 18 };
    if (number.scale >= 0 && number.scale <= GREATEST_EXACT_SCALE &&
        MAX(number.unscaled, -number.unscaled) <= (int64_t)1 << 53) {
        return (double)(int64_t)number.unscaled / (double)(int64_t)powers[number.scale];
    }
    DecimalText text = short_decimal_text(number);
    double nearest = 0;
    parse_double(text.bytes, text.size, &nearest);
    return nearest;
}
