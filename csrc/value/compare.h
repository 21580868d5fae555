// Equality, hashing and order.
#pragma once

#include "value/string.h"

#include <math.h>

// Java's equals, which decides map keys and list contents: 1 is not 1.0, NaN is NaN, 0.0 is not
// -0.0. Values nested past MAX_NESTING are equal only to themselves.
bool values_equal(Value a, Value b);

// Seeded afresh in each process, so that no input can be made to collide. Nothing may depend on it
// but the speed of a look-up.
uint64_t value_hash(Value value);

extern uint64_t hash_seeds[5];

// A folded multiplication, as in Wang Yi's wyhash. The halves are made apart, as GCC would keep a
// whole product on the C stack.
INLINE uint64_t fold_product(uint64_t a, uint64_t b) {
    uint64_t high = (uint64_t)((__uint128_t)a * b >> 64);
    return a * b ^ high;
}

INLINE uint64_t hash_mix(uint64_t a, uint64_t b) {
    return fold_product(a ^ hash_seeds[0], b ^ hash_seeds[1]);
}

INLINE uint64_t word_hash(uint64_t word, uint64_t tag) { return hash_mix(hash_mix(word, tag), 0); }

INLINE uint64_t string_hash(Value string) {
    const char *bytes = string.bytes;
    size_t size = size_of(string);
    uint64_t hash = size * hash_seeds[2] + hash_seeds[3];
    if (size < 8) {
        return fold_product(low_bytes(load64(bytes), size) ^ hash_seeds[0], hash);
    }
    for (; size > MOST_IN_THREE_WORDS; size -= 16, bytes += 16) {
        hash = hash_mix(load64(bytes), load64(bytes + 8) ^ hash);
    }
    // Three overlapping words cover 8 to 24 bytes with no branch on the size.
    return hash_mix(load64(bytes), load64(bytes + size / 2 - 4)) +
           fold_product(load64(bytes + size - 8) ^ hash_seeds[4], hash);
}

typedef enum Order { ORDER_LESS, ORDER_EQUAL, ORDER_GREATER, ORDER_NONE } Order;

// A comparison operator, as the set of orders for which it holds.
typedef enum Relation {
    RELATION_LT = 1 << ORDER_LESS,
    RELATION_EQ = 1 << ORDER_EQUAL,
    RELATION_GT = 1 << ORDER_GREATER,
    RELATION_LE = RELATION_LT | RELATION_EQ,
    RELATION_GE = RELATION_GT | RELATION_EQ,
    RELATION_NE = RELATION_LT | RELATION_GT | 1 << ORDER_NONE,
    RELATION_ANY = RELATION_NE | RELATION_EQ,
} Relation;

INLINE bool relation_holds(Relation relation, Order order) { return (relation >> order) & 1; }

INLINE Order order_longs(int64_t a, int64_t b) { return (Order)((a >= b) + (a > b)); }

// The same as -1, 0 or 1, for sorting.
INLINE int compare_longs(int64_t a, int64_t b) { return (a > b) - (a < b); }

// NaN equals NaN and has no order with anything else; -0.0 is less than 0.0.
INLINE Order order_doubles(double a, double b) {
    if (LIKELY(a < b || a > b)) {
        return a < b ? ORDER_LESS : ORDER_GREATER;
    }
    if (a == b) {
        return order_longs(!signbit(a), !signbit(b));
    }
    return isnan(a) && isnan(b) ? ORDER_EQUAL : ORDER_NONE;
}

// Exact, even where the LONG has no DOUBLE.
Order order_mixed_numbers(Value a, Value b);

INLINE Order order_numbers(Value a, Value b) {
    if (a.tag != b.tag) {
        return order_mixed_numbers(a, b);
    }
    return is_long(a) ? order_longs(a.integer, b.integer) : order_doubles(a.real, b.real);
}
