// The documents of one input mostly have the same keys in the same order. So JSON-> guesses that a
// key is followed by the same text as the last time, and one comparison stands for reading it.
#pragma once

#include "value/scan.h"
#include "value/text.h"

enum { GUESS_BITS = 9, LONGEST_GUESS = 2 * VECTOR_WIDTH };

// What came between a brace or comma and a member's value.
typedef struct Guess {
    char text[LONGEST_GUESS];
    uint8_t size; // past LONGEST_GUESS if it is not to be tried
    uint8_t key_start, key_size;
    uint16_t next; // the guess for the next member. The one beside it is for a member of the value
    uint64_t key_bit;
} Guess;

// BYTES that hold the guesses.
INLINE Value guesses_new(Heap *heap) {
    char *bytes;
    Value all = string_reserve(heap, TYPE_BYTES, sizeof(Guess) << GUESS_BITS, &bytes);
    if (bytes) {
        memset(bytes, UINT8_MAX, size_of(all));
    }
    return all;
}

INLINE bool guess_holds(const Guess *guess, const char *at, const char *end) {
    uint64_t same =
        lane_bits(load_lanes(at) == load_lanes(guess->text)) |
        lane_bits(load_lanes(at + VECTOR_WIDTH) == load_lanes(guess->text + VECTOR_WIDTH))
            << VECTOR_WIDTH;
    return __builtin_ctzll(~same) >= guess->size && end - at >= guess->size;
}

// Notes the text before a value, in which a key is spelt. `first` is the number of the guess
// for its object's first member, which tells the same key in different objects apart.
INLINE void guess_learn(Guess *guess, size_t first, Text text, Value key) {
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    size_t size = size_of(key);
    uint64_t word = size < 8 ? low_bytes(load64(key.bytes), size)
                             : load64(key.bytes) + (load64(key.bytes + size - 8) >> 3) + size;
    bool is_plain = text.size <= LONGEST_GUESS && !scan_wide(text.bytes, text.size, '\\');
    memcpy(guess->text, text.bytes, LONGEST_GUESS);
    guess->size = is_plain ? (uint8_t)text.size : UINT8_MAX;
    guess->key_start = is_plain ? (uint8_t)(__builtin_ctzll(scan_all(text.bytes, '"')) + 1) : 0;
    guess->key_size = (uint8_t)size;
    guess->next = (uint16_t)((word * golden_ratio + first) * golden_ratio >> (64 - GUESS_BITS));
    guess->key_bit = (uint64_t)1 << (word * golden_ratio >> 58);
}
