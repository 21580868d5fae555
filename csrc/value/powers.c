// 10^n has the same leading bits as 5^n, so the table takes one small multiplication or division of
// a wide number for each entry.
#include "value/powers.h"

enum { LIMB_COUNT = 16 }; // 5^342 has 795 bits, and dividing by it must leave 128

__uint128_t powers_of_ten[GREATEST_POWER - LEAST_POWER + 1];

// Limbs come lowest first, and the highest that is not 0 has two below it.
static __uint128_t leading_bits(const uint64_t *limbs) {
    size_t top = LIMB_COUNT - 1;
    while (limbs[top] == 0) {
        top--;
    }
    int shift = __builtin_clzll(limbs[top]);
    return ((__uint128_t)limbs[top] << 64 | limbs[top - 1]) << shift |
           (__uint128_t)limbs[top - 2] << shift >> 64;
}

__attribute__((constructor)) static void compute_powers(void) {
    uint64_t growing[LIMB_COUNT] = {[2] = 1};
    for (int exponent = 0; exponent <= GREATEST_POWER; exponent++) {
        powers_of_ten[exponent - LEAST_POWER] = leading_bits(growing);
        __uint128_t carry = 0;
        for (size_t i = 0; i < LIMB_COUNT; i++, carry >>= 64) {
            carry += (__uint128_t)growing[i] * 5;
            growing[i] = (uint64_t)carry;
        }
    }
    uint64_t shrinking[LIMB_COUNT] = {[LIMB_COUNT - 1] = 1};
    for (int exponent = -1; exponent >= LEAST_POWER; exponent--) {
        __uint128_t rest = 0;
        for (size_t i = LIMB_COUNT; i-- > 0; rest %= 5) {
            rest = rest << 64 | shrinking[i];
            shrinking[i] = (uint64_t)(rest / 5);
        }
        powers_of_ten[exponent - LEAST_POWER] = leading_bits(shrinking);
    }
}
