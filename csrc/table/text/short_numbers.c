#include "table/text/short_numbers.h"

#include "value/digits.h"
#include "value/wide_vectors.h"

static const uint64_t ONES = 0x0101010101010101;

INLINE uint64_t has_minus(uint64_t word) { return (word & 0xFF) == '-'; }

// The text at the end of the word, after zeros. Each digit has its value, and a minus is 0.
INLINE uint64_t aligned_digits(uint64_t word, uint64_t size) {
    return (word ^ ONES * '0' ^ (-has_minus(word) & ('-' ^ '0'))) << ((64 - 8 * size) & 63);
}

// The lowest bit of each byte that is no digit.
INLINE uint64_t other_bytes(uint64_t word) { return (((word + ONES * 0x76) | word) >> 7) & ONES; }

WIDE_VECTORS void parse_short_integers(const ShortTexts *restrict texts,
                                       int64_t *restrict numbers) {
    for (size_t i = 0; i < texts->count; i++) {
        uint64_t size = texts->sizes[i], minus = has_minus(texts->words[i]);
        uint64_t word = aligned_digits(texts->words[i], size);
        uint64_t has_zero_first =
            (((texts->words[i] >> 8 * minus) & 0xFF) == '0') & (size > minus + 1);
        uint64_t is_valid =
            (other_bytes(word) == 0) & (size <= 8) & (size > minus) & !has_zero_first;
        numbers[i] =
            is_valid ? (int64_t)((digits_value(word) ^ -minus) + minus) : NOT_SHORT_INTEGER;
    }
}

WIDE_VECTORS void parse_short_decimals(const ShortTexts *restrict texts, char mark,
                                       double *restrict numbers) {
    const uint64_t marks = ONES * (uint8_t)(mark ^ '0');
    for (size_t i = 0; i < texts->count; i++) {
        uint64_t size = texts->sizes[i], minus = has_minus(texts->words[i]);
        uint64_t word = aligned_digits(texts->words[i], size);
        uint64_t point = other_bytes(word), has_point = point != 0;
        uint64_t at_point = (point << 8) - point, before = point - has_point;
        uint64_t is_valid = ((point & (point - 1)) == 0) & (((word ^ marks) & at_point) == 0) &
                            (size - 1 < 8) & (size > minus + has_point);
        uint64_t digits = (word & before) << 8 | (word & ~(before | at_point));
        // Each bit of the number of bytes after the point stands for a power of ten.
        uint64_t scale = point & 0x01010101 ? 10000 : 1;
        scale = point & 0x010100000101 ? 100 * scale : scale;
        scale = point & 0x01000100010001 ? 10 * scale : scale;
        double number = (double)(int32_t)digits_value(digits) / (double)(int32_t)scale;
        uint64_t bits = load64(&number) | minus << 63 | (is_valid - 1);
        memcpy(&numbers[i], &bits, sizeof bits);
    }
}
