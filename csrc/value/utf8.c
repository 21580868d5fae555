#include "value/utf8.h"

#include "value/string.h"
#include "value/wide_vectors.h"

enum {
    CONTEXT = 3, // bytes before one, which decide what it may be
    STRIPE = 64,
};

// By the table of well-formed sequences in the Unicode Standard.
static inline uint8_t is_out_of_place(const uint8_t *at) {
    uint8_t byte = at[0], last = at[-1];
    bool continues = (byte & 0xC0) == 0x80;
    bool must_continue = (last >= 0xC0) | (at[-2] >= 0xE0) | (at[-3] >= 0xF0);
    bool is_too_small = ((byte & 0xFE) == 0xC0) | ((last == 0xE0) & (byte < 0xA0)) |
                        ((last == 0xF0) & (byte < 0x90));
    bool is_too_large =
        (byte > 0xF4) | ((last == 0xED) & (byte > 0x9F)) | ((last == 0xF4) & (byte > 0x8F));
    return (continues != must_continue) | is_too_small | is_too_large;
}

// The same for text whose characters have one byte or two, as in most of Europe.
static inline uint8_t is_unlike_short(const uint8_t *at) {
    return (((at[0] & 0xC0) == 0x80) != (at[-1] >= 0xC0)) | ((at[0] & 0xFE) == 0xC0) |
           (at[0] >= 0xE0);
}

// For at least STRIPE bytes. The last stripe overlaps the one before.
INLINE bool any_byte(uint8_t (*is_so)(const uint8_t *at), const uint8_t *bytes, size_t size) {
    uint8_t found[STRIPE] = {0}, any = 0;
    for (size_t at = 0; at < size; at += STRIPE) {
        const uint8_t *stripe = bytes + MIN(at, size - STRIPE);
        for (size_t i = 0; i < STRIPE; i++) {
            found[i] |= is_so(stripe + i);
        }
    }
    for (size_t i = 0; i < STRIPE; i++) {
        any |= found[i];
    }
    return any;
}

WIDE_VECTORS static bool any_is_out_of_place(const uint8_t *bytes, size_t size) {
    bool may_be = bytes[-1] >= 0xE0 || bytes[-2] >= 0xE0 || bytes[-3] >= 0xE0 ||
                  any_byte(is_unlike_short, bytes, size);
    return may_be && any_byte(is_out_of_place, bytes, size);
}

// The two ends are checked in copies that have zeros beyond them.
bool bytes_are_utf8(const char *bytes, size_t size) {
    if (size < CONTEXT + STRIPE) {
        return utf8_valid_prefix(bytes, size) == size;
    }
    uint8_t start[2 * CONTEXT] = {0}, end[CONTEXT + 1] = {0};
    memcpy(start + CONTEXT, bytes, CONTEXT);
    memcpy(end, bytes + size - CONTEXT, CONTEXT);
    return !(is_out_of_place(start + CONTEXT) | is_out_of_place(start + CONTEXT + 1) |
             is_out_of_place(start + CONTEXT + 2) | is_out_of_place(end + CONTEXT)) &&
           !any_is_out_of_place((const uint8_t *)bytes + CONTEXT, size - CONTEXT);
}
