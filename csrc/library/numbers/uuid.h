#pragma once

#include "value/string.h"

// The STRING that spells 128 bits as a UUID.
INLINE Value uuid_text(Heap *heap, uint64_t high, uint64_t low) {
    char text[36], *out = text;
    for (int digit = 0; digit < 32; digit++) {
        *out = '-';
        out += digit >= 8 && digit <= 20 && digit % 4 == 0;
        *out++ = "0123456789abcdef"[(digit < 16 ? high : low) >> (60 - digit % 16 * 4) & 15];
    }
    return string_new(heap, text, sizeof text);
}
