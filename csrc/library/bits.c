// The bits of a LONG.
#include "library/library.h"

#define BITWISE(id, names, expression, help)                                                       \
    FUNCTION(id, names, "a:LONG b:LONG -> LONG", help) {                                           \
        uint64_t a = (uint64_t)args[0].integer, b = (uint64_t)args[1].integer;                     \
        return push_long(vm, (int64_t)(expression));                                               \
    }

BITWISE(both, "&", (a & b), "The bits that are set in both.")
BITWISE(either, "|", a | b, "The bits that are set in either.")
BITWISE(differing, "^", a ^ b, "The bits that are set in just one.")
BITWISE(shift_left, "<<", a << b % 64, "Shifts a to the left by b, modulo 64.")
BITWISE(shift_right, ">>", (int64_t)a >> b % 64, "Shifts a to the right, keeping its sign.")
BITWISE(shift_unsigned, ">>>", a >> b % 64, "Shifts a to the right, filling with zeros.")

FUNCTION(complement, "~", "bits:LONG -> LONG", "Flips every bit.") {
    return push_long(vm, ~args[0].integer);
}

FUNCTION(reverse_bits, "REVBITS", "bits:LONG -> LONG", "Reverses the order of the 64 bits.") {
    uint64_t word = __builtin_bswap64((uint64_t)args[0].integer);
    word = (word >> 4 & 0x0F0F0F0F0F0F0F0F) | (word & 0x0F0F0F0F0F0F0F0F) << 4;
    word = (word >> 2 & 0x3333333333333333) | (word & 0x3333333333333333) << 2;
    word = (word >> 1 & 0x5555555555555555) | (word & 0x5555555555555555) << 1;
    return push_long(vm, (int64_t)word);
}
