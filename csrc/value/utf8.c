#include "value/utf8.h"

#include "value/wide_vectors.h"

enum { CONTEXT = 3 }; // bytes before one, which decide what it may be

// By the table of well-formed sequences in the Unicode Standard.
INLINE uint8_t is_out_of_place(const uint8_t *at) {
    uint8_t byte = at[0], last = at[-1];
    bool continues = (byte & 0xC0) == 0x80;
    bool must_continue = (last >= 0xC0) | (at[-2] >= 0xE0) | (at[-3] >= 0xF0);
    bool is_too_small = ((byte & 0xFE) == 0xC0) | ((last == 0xE0) & (byte < 0xA0)) |
                        ((last == 0xF0) & (byte < 0x90));
    bool is_too_large =
        (byte > 0xF4) | ((last == 0xED) & (byte > 0x9F)) | ((last == 0xF4) & (byte > 0x8F));
    return (continues != must_continue) | is_too_small | is_too_large;
}

WIDE_VECTORS static bool any_is_out_of_place(const uint8_t *bytes, size_t size) {
    uint8_t faults = 0;
    for (size_t i = 0; i < size; i++) {
        faults |= is_out_of_place(bytes + i);
    }
    return faults;
}

// The two ends are checked in copies that have zeros beyond them.
bool bytes_are_utf8(const char *bytes, size_t size) {
    uint8_t start[2 * CONTEXT] = {0}, end[CONTEXT + 1] = {0};
    size_t edge = MIN(size, CONTEXT);
    memcpy(start + CONTEXT, bytes, edge);
    memcpy(end + CONTEXT - edge, bytes + size - edge, edge);
    return !(is_out_of_place(start + CONTEXT) | is_out_of_place(start + CONTEXT + 1) |
             is_out_of_place(start + CONTEXT + 2) | is_out_of_place(end + CONTEXT) |
             any_is_out_of_place((const uint8_t *)bytes + edge, size - edge));
}
