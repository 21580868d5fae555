#include "library/bytes/deflate_bound.h"

#include <math.h>

enum { MOST_SURVEYED = 255, SHORTEST_MATCH = 3, SYMBOL_COUNT = 256 };

// A byte has to be a literal unless it is among three in a row that have occurred before.
typedef struct Survey {
    uint8_t counts[SYMBOL_COUNT];        // of such literals
    uint64_t symbols[SYMBOL_COUNT / 64]; // a bit for each byte that occurs, and so needs a code
    size_t literals;
    size_t stretches; // of the other bytes
} Survey;

// A collision makes the bound lower, and so leaves it true.
static void survey_bytes(const unsigned char *bytes, size_t size, Survey *survey) {
    enum { HASH_BITS = 14 };
    uint64_t seen[(1 << HASH_BITS) / 64] = {0};
    bool was_literal = true;
    for (size_t at = 0, repeated_until = 0; at < size; at++) {
        if (at + SHORTEST_MATCH <= size) {
            uint32_t three = bytes[at] | bytes[at + 1] << 8 | bytes[at + 2] << 16;
            uint32_t hash = three * 0x9E3779B1 >> (32 - HASH_BITS);
            repeated_until =
                seen[hash / 64] >> hash % 64 & 1 ? at + SHORTEST_MATCH : repeated_until;
            seen[hash / 64] |= (uint64_t)1 << hash % 64;
        }
        bool is_literal = at >= repeated_until;
        survey->counts[bytes[at]] += is_literal;
        survey->symbols[bytes[at] / 64] |= (uint64_t)1 << bytes[at] % 64;
        survey->literals += is_literal;
        survey->stretches += was_literal && !is_literal;
        was_literal = is_literal;
    }
}

// With the fixed code, a literal takes 8 bits or more, and a match 12.
static size_t bits_with_fixed_code(const Survey *survey) {
    enum { HEADER_AND_END = 3 + 7 };
    return HEADER_AND_END + 8 * survey->literals + 12 * survey->stretches;
}

// In the header, for a run of symbols that all have codes or all lack them. Each length or repeat
// takes a bit or more, and a repeat has extra bits.
INLINE size_t bits_for_run(size_t count) { return count <= 10 ? MIN(count, 4) : 7; }

// No code of its own takes the literals below their entropy, and the header must describe it.
static size_t bits_with_own_code(const Survey *survey) {
    enum { FIXED_FIELDS = 3 + 14 + 4 * 3 };
    size_t header = FIXED_FIELDS, run = 0, next = 0;
    double entropy = (double)survey->literals * log2((double)MAX(survey->literals, 1));
    for (size_t word = 0; word < COUNT_OF(survey->symbols); word++) {
        for (uint64_t bits = survey->symbols[word]; bits; bits &= bits - 1) {
            size_t symbol = 64 * word + (size_t)__builtin_ctzll(bits);
            if (symbol > next) {
                header += bits_for_run(run) + bits_for_run(symbol - next);
                run = 0;
            }
            run++;
            next = symbol + 1;
            double count = survey->counts[symbol];
            entropy -= count > 1 ? count * log2(count) : 0;
        }
    }
    return header + bits_for_run(run) + (size_t)MAX(entropy, 0);
}

size_t least_deflated_size(Text data) {
    if (data.size > MOST_SURVEYED) {
        return 0;
    }
    Survey survey = {0};
    survey_bytes((const unsigned char *)data.bytes, data.size, &survey);
    size_t fixed = bits_with_fixed_code(&survey), own = bits_with_own_code(&survey);
    return MIN(data.size, MIN(fixed, own) / 8);
}
