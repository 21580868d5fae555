// Powers of ten to 128 bits, for reading and writing doubles.
#pragma once

#include "value/support.h"

enum { LEAST_POWER = -342, GREATEST_POWER = 324, GREATEST_EXACT_POWER = 55 };

// The leading 128 bits of 10^exponent, rounded down.
INLINE __uint128_t power_of_ten(int exponent) {
    extern __uint128_t powers_of_ten[];
    return powers_of_ten[exponent - LEAST_POWER];
}

// floor(log2(10^exponent))
INLINE int binary_exponent_of_power(int exponent) { return (exponent * 1741647) >> 19; }

// The leading 128 bits of a product of 192.
INLINE __uint128_t multiply_high(__uint128_t a, uint64_t b) {
    return (a >> 64) * b + ((__uint128_t)(uint64_t)a * b >> 64);
}
