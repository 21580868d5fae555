#include "hadoop/bzip2.h"

enum { MARKER_BITS = 48 };
static const uint64_t BLOCK_MARKER = 0x314159265359, END_MARKER = 0x177245385090;

int64_t bzip2_find_marker(const unsigned char *bytes, size_t size, size_t from) {
    // Wherever in a byte a marker ends, the byte before is one of sixteen.
    bool is_clue[256] = {0};
    for (int shift = 1; shift <= 8; shift++) {
        is_clue[(uint8_t)(BLOCK_MARKER >> shift)] = is_clue[(uint8_t)(END_MARKER >> shift)] = true;
    }
    uint64_t window = 0;
    for (size_t at = from / 8; at < size; at++) {
        bool is_likely = is_clue[(uint8_t)window];
        window = window << 8 | bytes[at];
        for (int spare = 7; is_likely && spare >= 0; spare--) {
            uint64_t bits = window >> spare & ((1ULL << MARKER_BITS) - 1);
            int64_t first = 8 * ((int64_t)at + 1) - spare - MARKER_BITS;
            if ((bits == BLOCK_MARKER || bits == END_MARKER) && first >= (int64_t)from) {
                return first;
            }
        }
    }
    return -1;
}
