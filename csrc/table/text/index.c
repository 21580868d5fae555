#include "table/text/index.h"

#include "value/wide_vectors.h"

// A sanitized build leaves it out, so that the tests meet both ways on one machine.
#if defined(__x86_64__) && !defined(SANITIZED)
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512bw,avx512vbmi2,pclmul,popcnt,bmi")))
#endif

// What a processor does with 64 bytes, and with a bit for each.
typedef struct Operations {
    uint64_t (*find)(const char *bytes, char one, char other);
    uint64_t (*prefix_xor)(uint64_t bits); // each bit becomes the parity of those up to it
    // Appends the places of the bits, plus `base`, and may write some more that mean nothing.
    uint16_t *(*add_offsets)(uint16_t *out, size_t base, uint64_t bits);
} Operations;

// Counting quotes tells what is inside them only while each stands at an edge of a field or beside
// another. The index ends where one does not, and at a line break inside quotes.
INLINE void find_stops(Index *index, const Syntax *syntax, Text window, Operations with,
                       bool has_quotes) {
    uint64_t inside = 0, after_edge = 1, after_closing = 0, after_break = 0, escapes = 0, odd = 0;
    uint16_t *next_stop = index->stops + 1;
    size_t break_count = 0;
    const char separator = syntax->separator;
    const bool has_backslashes = syntax->has_backslashes;
    for (size_t at = 0; at < window.size && !odd; at += SCAN_WIDTH) {
        const char *bytes = window.bytes + at;
        uint64_t breaks = with.find(bytes, '\n', '\r');
        uint64_t stops = with.find(bytes, separator, separator) | breaks;
        uint64_t valid = first_bits(window.size - at);
        if (has_quotes) {
            uint64_t quotes = with.find(bytes, '"', '"'), edges = stops | quotes;
            inside = with.prefix_xor(quotes) ^ (uint64_t)((int64_t)inside >> 63);
            uint64_t opening = quotes & inside, closing = quotes & ~inside;
            uint64_t follows_closing = closing << 1 | after_closing;
            odd = (opening & ~(edges << 1 | after_edge)) | (follows_closing & ~edges) |
                  (breaks & inside) | (has_backslashes ? with.find(bytes, '\\', '\\') : 0);
            escapes |= opening & follows_closing;
            after_edge = edges >> 63;
            after_closing = closing >> 63;
            valid &= ~inside & ((odd & -odd) - 1);
        }
        valid &= ~(breaks & (breaks << 1 | after_break)); // CRLF, and empty lines
        after_break = breaks >> 63;
        next_stop = with.add_offsets(next_stop, at, stops & valid);
        break_count += (size_t)__builtin_popcountll(breaks & valid);
    }
    index->end = (size_t)(next_stop - index->stops);
    index->rows_left = break_count;
    index->has_escapes = escapes;
}

INLINE void find_stops_with(Index *index, const Syntax *syntax, Text window, Operations with) {
    if (index->has_quotes) {
        find_stops(index, syntax, window, with, true);
    } else {
        find_stops(index, syntax, window, with, false);
    }
}

// On any processor

typedef uint16_t Offsets __attribute__((vector_size(8 * sizeof(uint16_t))));

// For each byte, the places of its bits that are set, and how many those are.
static Offsets bit_places[256];
static uint8_t bit_counts[256];

__attribute__((constructor)) static void make_bit_tables(void) {
    for (int byte = 0; byte < 256; byte++) {
        for (int bits = byte; bits; bits &= bits - 1) {
            bit_places[byte][bit_counts[byte]++] = (uint16_t)__builtin_ctz((unsigned)bits);
        }
    }
}

// Eight at a time. No branch depends on the text.
static inline uint16_t *add_offsets(uint16_t *out, size_t base, uint64_t bits) {
    Offsets bases = (Offsets){0} + (uint16_t)base;
    for (int i = 0; i < 8; i++, bits >>= 8, bases += 8) {
        Offsets offsets = bit_places[(uint8_t)bits] + bases;
        memcpy(out, &offsets, sizeof offsets);
        out += bit_counts[(uint8_t)bits];
    }
    return out;
}

static inline uint64_t prefix_xor(uint64_t bits) {
    for (int shift = 1; shift < 64; shift *= 2) {
        bits ^= bits << shift;
    }
    return bits;
}

static inline uint64_t find(const char *bytes, char one, char other) {
    return scan_all_either(bytes, one, other);
}

WIDE_VECTORS static void find_stops_anywhere(Index *index, const Syntax *syntax, Text window) {
    find_stops_with(index, syntax, window, (Operations){find, prefix_xor, add_offsets});
}

// With AVX-512, where each is about one instruction

#ifdef AVX512
AVX512 static inline uint64_t find_512(const char *bytes, char one, char other) {
    __m512i block = _mm512_loadu_si512(bytes);
    return _mm512_cmpeq_epi8_mask(block, _mm512_set1_epi8(one)) |
           _mm512_cmpeq_epi8_mask(block, _mm512_set1_epi8(other));
}

AVX512 static inline uint64_t prefix_xor_512(uint64_t bits) {
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0));
}

AVX512 static inline uint16_t *add_offsets_512(uint16_t *out, size_t base, uint64_t bits) {
    const int64_t eights = 0x0808080808080808, first = 0x0706050403020100;
    __m512i counting = _mm512_set_epi64(first + 7 * eights, first + 6 * eights, first + 5 * eights,
                                        first + 4 * eights, first + 3 * eights, first + 2 * eights,
                                        first + eights, first);
    __m512i places = _mm512_maskz_compress_epi8(bits, counting),
            bases = _mm512_set1_epi16((int16_t)base);
    int count = __builtin_popcountll(bits);
    _mm512_storeu_si512(
        out, _mm512_add_epi16(_mm512_cvtepu8_epi16(_mm512_castsi512_si256(places)), bases));
    if (UNLIKELY(count > 32)) {
        _mm512_storeu_si512(
            out + 32,
            _mm512_add_epi16(_mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(places, 1)), bases));
    }
    return out + count;
}

AVX512 static void find_stops_512(Index *index, const Syntax *syntax, Text window) {
    find_stops_with(index, syntax, window, (Operations){find_512, prefix_xor_512, add_offsets_512});
}
#endif

void index_window(Index *index, const Syntax *syntax, Text window) {
    window.size = MIN(window.size, WINDOW_SIZE);
    index->has_quotes = memchr(window.bytes, '"', window.size);
#ifdef AVX512
    (__builtin_cpu_supports("avx512vbmi2") ? find_stops_512 : find_stops_anywhere)(index, syntax,
                                                                                   window);
#else
    find_stops_anywhere(index, syntax, window);
#endif
    index->next = 1;
    while (index->end > 1 && !is_line_break(window.bytes[index->stops[index->end - 1]])) {
        index->end--;
    }
}
