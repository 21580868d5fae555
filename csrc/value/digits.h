// The usual spellings of numbers in data, read eight digits at a time. The text has READ_SLACK
// after it. False means only that the text needs parse_long or parse_double.
#pragma once

#include "value/number.h"
#include "value/string.h"

#include <math.h>

// The number whose eight digits are the bytes of a word. Each multiplication joins neighbours: the
// SWAR method that Daniel Lemire describes.
INLINE uint64_t digits_value(uint64_t word) {
    word = (word * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
    return word * (1 + (10000ULL << 32)) >> 32;
}

// The number that 1 to 8 digits at the start of a word spell.
INLINE bool word_digits(uint64_t word, size_t count, uint64_t *number) {
    word = (word ^ 0x3030303030303030) << (64 - 8 * count);
    *number = digits_value(word);
    return !(((word + 0x7676767676767676) | word) & 0x8080808080808080);
}

// How many digits a word starts with.
INLINE size_t word_digit_count(uint64_t word) {
    word ^= 0x3030303030303030;
    uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
    return others ? (size_t)__builtin_ctzll(others) / 8 : 8;
}

// 1 to 19 digits.
INLINE bool text_digits(const char *text, size_t count, uint64_t *number) {
    if (count <= 8) {
        return word_digits(load64(text), count, number);
    }
    uint64_t high = 0, middle, low;
    size_t lead = count > 16 ? count - 16 : 0;
    bool valid = lead == 0 || word_digits(load64(text), lead, &high);
    valid &= word_digits(load64(text + lead), count - lead - 8, &middle);
    valid &= word_digits(load64(text + count - 8), 8, &low);
    *number = high * 10000000000000000 + middle * 100000000 + low;
    return valid;
}

// A branch, though arithmetic would do: the digits can then be loaded before the sign is known.
INLINE bool skip_minus(const char **text, size_t *size) {
    if (LIKELY(*size == 0 || **text != '-')) {
        return false;
    }
    __asm__ volatile(""); // keeps it a branch
    ++*text;
    --*size;
    return true;
}

// Decimal digits after an optional minus. A leading zero is left alone: TOLONG reads it as octal.
INLINE bool parse_plain_long(const char *text, size_t size, int64_t *number) {
    bool negative = skip_minus(&text, &size);
    uint64_t magnitude;
    if (size - 1 >= 19 || (text[0] == '0' && size > 1) || !text_digits(text, size, &magnitude) ||
        magnitude > INT64_MAX) {
        return false;
    }
    *number = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

// The offset of the first `mark` in a word, or 8, by Alan Mycroft's test for a zero byte.
INLINE size_t word_find(uint64_t word, char mark) {
    word ^= 0x0101010101010101 * (uint64_t)mark;
    uint64_t found = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
    return found ? (size_t)__builtin_ctzll(found) / 8 : 8;
}

// The number in 1 to 8 characters after an optional minus, with no branch on the sign or on the
// place of the mark. NaN unless they are digits with at most one mark.
INLINE double short_decimal_value(const char *text, size_t size, char mark) {
    static const double divisors[8][2] = {{1e7, -1e7}, {1e6, -1e6}, {1e5, -1e5}, {1e4, -1e4},
                                          {1e3, -1e3}, {1e2, -1e2}, {1e1, -1e1}, {1e0, -1e0}};
    size_t negative = *text == '-', count = size - negative, point = 7;
    if (UNLIKELY(count - 1 >= 8)) {
        return NAN;
    }
    uint64_t word = (load64(text + negative) ^ 0x3030303030303030) << (64 - 8 * count);
    uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
    if (others) {
        point = (unsigned)__builtin_ctzll(others) / 8;
        if (UNLIKELY(others & (others - 1) || text[size + point - 8] != mark || count == 1)) {
            return NAN;
        }
        word = (word & -(others << 1)) | (word & ((others >> 7) - 1)) << 8; // closes the gap
    }
    return (double)(int64_t)digits_value(word) / divisors[point][negative];
}

// Up to 19 digits, at most 7 of them before an optional point. With up to 15, they and the power of
// ten are both exact as doubles, so that one division rounds correctly: Clinger's fast path.
INLINE bool parse_plain_decimal(const char *text, size_t size, char mark, double *number) {
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (size <= 8) {
        *number = short_decimal_value(text, size, mark);
        return !isnan(*number);
    }
    bool negative = skip_minus(&text, &size);
    uint64_t word = load64(text), digits, rest = 0;
    size_t point = MIN(word_find(word, mark), size), count = size - (point < size);
    if (point > 7 || count - 1 >= 19) {
        return false;
    }
    // Close the gap that the point leaves.
    word = low_bytes(word, point) | (load64(text + 1) ^ low_bytes(load64(text + 1), point));
    if (!word_digits(word, MIN(count, 8), &digits)) {
        return false;
    }
    if (count > 8) {
        if (!text_digits(text + 9, count - 8, &rest)) {
            return false;
        }
        digits = digits * (uint64_t)(int64_t)powers[count - 8] + rest;
    }
    double magnitude = count <= 15 ? (double)(int64_t)digits / powers[count - point]
                                   : decimal_to_double((Decimal){digits, (int)point - (int)count});
    *number = negative ? -magnitude : magnitude;
    return true;
}

INLINE bool parse_plain_double(const char *text, size_t size, double *number) {
    return parse_plain_decimal(text, size, '.', number);
}
