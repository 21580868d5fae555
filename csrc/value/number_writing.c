// Numbers to text.
#include "value/number.h"
#include "value/powers.h"

enum { NUMERAL_ROOM = 48 }; // more than any number takes, as digits are copied in fixed blocks

// The three digits of each number below 1000, a byte for each, with the first in the lowest.
static uint32_t triples[1000];

__attribute__((constructor)) static void compute_triples(void) {
    for (uint32_t number = 0; number < COUNT_OF(triples); number++) {
        triples[number] = number / 100 | number / 10 % 10 << 8 | number % 10 << 16;
    }
}

// The same for eight digits.
INLINE uint64_t group_digits(uint32_t number) {
    uint32_t thousands = number / 1000, millions = number / 1000000;
    return triples[millions] >> 8 | (uint64_t)triples[thousands - 1000 * millions] << 16 |
           (uint64_t)triples[number - 1000 * thousands] << 40;
}

// A number of up to eight digits. Writes eight bytes, and returns the end of the digits.
INLINE char *write_group(char *out, uint32_t number, bool padded) {
    uint64_t word = group_digits(number);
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

// The shortest decimal
//
// A double stands for all the numbers that round to it. Measured in the right power of ten, that
// interval is between 1 and 10 wide, so it holds a whole number, and at most one multiple of ten.
// The multiple is the shortest decimal if there is one, and otherwise the whole number nearest to
// the double is. This is the idea of Raffaello Giulietti's Schubfach method.
//
// Here the interval is worked out in fixed point, to within TOLERANCE. An end that is not a whole
// number is more than twice that from one, and likewise a double from a half:
// tests/library/test_numbers.py proves it for every exponent. So a nudge of TOLERANCE settles each
// tie and changes nothing else.

typedef __uint128_t Fixed;
enum { FRACTION_BITS = 71, TOLERANCE = 4 };

INLINE uint64_t whole_part(Fixed number) { return (uint64_t)(number >> FRACTION_BITS); }

INLINE Fixed nudged(Fixed number, bool up) { return number + (up ? TOLERANCE : -TOLERANCE); }

INLINE uint64_t round_half_even(Fixed number) {
    const Fixed half = (Fixed)1 << (FRACTION_BITS - 1);
    return whole_part(nudged(number + half, whole_part(number) % 2 == 1));
}

// For significand * 2^exponent. It is lopsided if the double below is half as far as the one above.
INLINE Decimal shortest_decimal(uint64_t significand, int exponent, bool is_lopsided) {
    int scale = floor_of_log(exponent * LOG10_OF_2 + (is_lopsided ? LOG10_OF_THREE_QUARTERS : 0));
    __uint128_t power = power_of_ten(-scale); // its point is after the first bit
    int shift = exponent + binary_exponent_of_power(-scale) + FRACTION_BITS - 127;
    Fixed centre = multiply_high(power, significand << (shift + 64));
    Fixed half_gap = power >> (1 - shift);

    bool has_ends = significand % 2 == 0; // a tie is read as the even neighbour
    uint64_t first = whole_part(centre - nudged(half_gap >> is_lopsided, has_ends)) + 1;
    uint64_t last = whole_part(centre + nudged(half_gap, has_ends));
    if (last - last % 10 >= first) {
        return (Decimal){last / 10, scale + 1};
    }
    uint64_t nearest = round_half_even(centre);
    return (Decimal){is_lopsided ? MAX(nearest, first) : nearest, scale};
}

// Java shows at least two digits, and the nearest: 4.9E-324, though 5E-324 would be read the same.
COLD static Decimal subnormal_decimal(uint64_t significand) {
    double scaled = (double)significand * 4.940656458412465; // in units of 1E-324
    if (scaled >= 100) {
        return shortest_decimal(significand, -1074, false);
    }
    return scaled < 10 ? (Decimal){(uint64_t)lround(10 * scaled), -325}
                       : (Decimal){(uint64_t)lround(scaled), -324};
}

Decimal decimal_of(double number) {
    const uint64_t hidden_bit = (uint64_t)1 << 52;
    uint64_t fraction = double_bits(number) % hidden_bit;
    int biased = (int)(double_bits(number) >> 52);
    if (biased == 0) {
        return subnormal_decimal(fraction);
    }
    if (UNLIKELY(fraction == 0)) {
        return shortest_decimal(hidden_bit, biased - 1075, biased > 1);
    }
    return shortest_decimal(hidden_bit | fraction, biased - 1075, false);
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

// Most numbers in data are plain and have at most eight decimals. That makes at most 15 digits, and
// no two such decimals are read as one double, so one that is read as this is its shortest.
INLINE char *write_magnitude(char *out, double number) {
    const uint32_t scale = 100000000;
    uint64_t scaled =
        number >= 1e-3 && number < 1e7 ? (uint64_t)(int64_t)(number * scale + 0.5) : 0;
    if ((double)(int64_t)scaled / scale != number) {
        return write_decimal(out, decimal_of(number));
    }
    out = write_group(out, (uint32_t)(scaled / scale), false);
    *out++ = '.';
    uint64_t decimals = group_digits((uint32_t)(scaled % scale));
    memcpy(out, &(uint64_t){decimals | 0x3030303030303030}, 8);
    return out + 8 - __builtin_clzll(decimals | 1) / 8;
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
        out = write_magnitude(out + (number < 0), fabs(number));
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
