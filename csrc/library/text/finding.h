// Finding plain text.
#pragma once

#include "value/scan.h"
#include "value/text.h"

enum { LONGEST_SHORT_PART = 32 };

// As bytes_find, in a text that has READ_SLACK after it. A short part is compared only where its
// first and last bytes are both found, as Wojciech Muła describes, which needs no setting up.
INLINE const char *text_find(Text text, Text part) {
    if (part.size - 1 >= LONGEST_SHORT_PART) {
        return bytes_find(text.bytes, text.size, part.bytes, part.size);
    }
    for (size_t start = 0, last = part.size - 1; start + last < text.size; start += VECTOR_WIDTH) {
        uint64_t places = scan_vector(text.bytes + start, part.bytes[0]) &
                          scan_vector(text.bytes + start + last, part.bytes[last]);
        for (places &= first_bits(text.size - start - last); places; places &= places - 1) {
            const char *at = text.bytes + start + __builtin_ctzll(places);
            if (part.size <= 2 || memcmp(at, part.bytes, part.size) == 0) {
                return at;
            }
        }
    }
    return NULL;
}
