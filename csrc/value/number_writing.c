// Numbers to text.
#include "value/number.h"
#include "value/powers.h"

enum { NUMERAL_ROOM = 48 }; // more than any number takes, as digits are copied in fixed blocks

// Eight digits with leading zeros, split in halves, quarters and eighths within one word.
INLINE uint64_t eight_digits(uint64_t number) {
    uint64_t halves = number / 10000 | (number % 10000) << 32;
    uint64_t hundreds = (halves * 10486 >> 20) & 0x0000007F0000007F;
    uint64_t quarters = hundreds | (halves - 100 * hundreds) << 16;
    uint64_t tens = (quarters * 103 >> 10) & 0x000F000F000F000F;
    return tens | (quarters - 10 * tens) << 8;
}

// Writes at least eight bytes, and returns the end of the digits.
INLINE char *write_group(char *out, uint64_t number, bool padded) {
    uint64_t word = eight_digits(number);
    int zeros = padded ? 0 : __builtin_ctzll(word | (uint64_t)1 << 56) / 8;
    word = (word | 0x3030303030303030) >> 8 * zeros;
    memcpy(out, &word, 8);
    return out + 8 - zeros;
}

static char *write_digits(char *out, uint64_t number) {
    const uint64_t group = 100000000;
    if (number >= group * group) {
        out = write_group(out, number / group / group, false);
    }
    if (number >= group) {
        out = write_group(out, number / group % group, number >= group * group);
    }
    return write_group(out, number % group, number >= group);
}

void buffer_add_long(Buffer *buffer, int64_t number) {
    if (number >= 0 && number < 10) {
        buffer_add_byte(buffer, '0' + (int)number);
        return;
    }
    char *out = buffer_room(buffer, NUMERAL_ROOM);
    if (out) {
        *out = '-';
        out = write_digits(out + (number < 0), (uint64_t)(number < 0 ? -number : number));
        buffer->size = (size_t)(out - buffer->bytes);
    }
}

// The lowest bit says whether anything was cut off.
INLINE uint64_t multiply_to_odd(__uint128_t power, uint64_t number) {
    __uint128_t product = multiply_high(power, number);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

// The shortest decimal that rounds to significand * 2^exponent, and the nearest of those, by
// Giulietti's Schubfach method. The work is in quarters of the last digit.
static Decimal shortest_decimal(uint64_t significand, int exponent, bool is_nearer_below) {
    int scale = (exponent * 1262611 - (is_nearer_below ? 524031 : 0)) >> 22;
    int shift = exponent + binary_exponent_of_power(-scale) + 1;
    __uint128_t power = power_of_ten(-scale) + (scale > 0 || -scale > GREATEST_EXACT_POWER);
    uint64_t odd = significand & 1, quarters = 4 * significand;
    uint64_t lowest = multiply_to_odd(power, (quarters - 2 + is_nearer_below) << shift) + odd;
    uint64_t highest = multiply_to_odd(power, (quarters + 2) << shift) - odd;
    uint64_t exact = multiply_to_odd(power, quarters << shift);

    uint64_t digits = exact / 4, fewer = digits / 10;
    bool down_fits = lowest <= 40 * fewer, up_fits = 40 * fewer + 40 <= highest;
    if (digits >= 100 && down_fits != up_fits) {
        return (Decimal){fewer + up_fits, scale + 1};
    }
    down_fits = lowest <= 4 * digits;
    up_fits = 4 * digits + 4 <= highest;
    bool is_nearer_up = exact + (digits & 1) > 4 * digits + 2;
    return (Decimal){digits + (down_fits != up_fits ? up_fits : is_nearer_up), scale};
}

Decimal decimal_of(double number) {
    const uint64_t hidden_bit = (uint64_t)1 << 52;
    uint64_t fraction = double_bits(number) % hidden_bit;
    int biased = (int)(double_bits(number) >> 52);
    if (biased > 0) {
        return shortest_decimal(hidden_bit | fraction, biased - 1075, fraction == 0 && biased > 1);
    }
    bool has_one_digit = fraction < 3; // Java shows two
    Decimal decimal = shortest_decimal(has_one_digit ? 10 * fraction : fraction, -1074, false);
    decimal.exponent -= has_one_digit;
    return decimal;
}

// Plain from 0.001 up to ten million, and otherwise with an exponent.
static char *write_decimal(char *out, Decimal decimal) {
    enum { BLOCK = 24 };
    char digits[2 * BLOCK];
    memset(digits, '0', sizeof digits);
    int count = (int)(write_digits(digits, decimal.digits) - digits);
    int exponent = decimal.exponent + count - 1;
    memset(digits + count, '0', 8);
    while (digits[count - 1] == '0') {
        count--;
    }
    if (exponent < 0 && exponent >= -3) {
        memset(out, '0', 4);
        out[1] = '.';
        memcpy(out + 1 - exponent, digits, BLOCK);
        return out + 1 - exponent + count;
    }
    bool is_plain = exponent >= 0 && exponent < 7;
    int whole = is_plain ? exponent + 1 : 1;
    memcpy(out, digits, 8);
    out[whole] = '.';
    memcpy(out + whole + 1, digits + whole, BLOCK);
    out += MAX(count, whole + 1) + 1;
    if (is_plain) {
        return out;
    }
    out[0] = 'E';
    out[1] = '-';
    return write_digits(out + 1 + (exponent < 0), (uint64_t)abs(exponent));
}

void buffer_add_double(Buffer *buffer, double number) {
    if (UNLIKELY(number == 0 || !isfinite(number))) {
        buffer_add_text(buffer, signbit(number) && !isnan(number) ? "-" : "");
        buffer_add_text(buffer, number == 0 ? "0.0" : isnan(number) ? "NaN" : "Infinity");
        return;
    }
    char *out = buffer_room(buffer, NUMERAL_ROOM);
    if (out) {
        *out = '-';
        out = write_decimal(out + (number < 0), decimal_of(fabs(number)));
        buffer->size = (size_t)(out - buffer->bytes);
    }
}

void buffer_add_scalar(Buffer *buffer, Value scalar) {
    if (is_string(scalar)) {
        buffer_add_string(buffer, scalar);
    } else if (is_long(scalar)) {
        buffer_add_long(buffer, scalar.integer);
    } else if (is_double(scalar)) {
        buffer_add_double(buffer, scalar.real);
    } else {
        buffer_add_text(buffer, scalar.integer ? "true" : "false");
    }
}
