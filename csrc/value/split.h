// The usual case of SPLIT: the parts are views, and the separator is one byte.
#pragma once

#include "value/list.h"
#include "value/scan.h"
#include "value/string.h"

// A bit at the end of each part of a text that is shorter than SCAN_WIDTH.
INLINE uint64_t ends_of_parts(const char *text, size_t size, char separator) {
    uint64_t last = (uint64_t)1 << size;
    uint64_t ends = scan_vector(text, separator) | scan_vector(text + 16, separator) << 16;
    if (size > 32) {
        ends |= scan_vector(text + 32, separator) << 32 | scan_vector(text + 48, separator) << 48;
    }
    return (ends & (last - 1)) | last;
}

// Overwrites the items of a list that may hold views, and holds nothing counted. False if it has
// too little room.
MUST_CHECK INLINE bool split_over(List *parts, Value view, char separator) {
    size_t start = 0, size = size_of(view);
    Value *part = parts->items, *room_end = part + parts->capacity;
    for (size_t chunk = 0; chunk <= size; chunk += SCAN_WIDTH) {
        uint64_t ends = size - chunk < SCAN_WIDTH
                            ? ends_of_parts(view.bytes + chunk, size - chunk, separator)
                            : scan_all(view.bytes + chunk, separator);
        for (; ends; ends &= ends - 1) {
            if (UNLIKELY(part == room_end)) {
                return false;
            }
            size_t end = chunk + (unsigned)__builtin_ctzll(ends);
            *part++ = view_slice(view, start, end - start);
            start = end + 1;
        }
    }
    parts->size = (uint32_t)(part - parts->items);
    return true;
}

// The same, but it makes room.
MUST_CHECK INLINE bool split_view(List *parts, Value view, char separator) {
    while (!split_over(parts, view, separator)) {
        size_t count = 1;
        for (size_t at = 0; at < size_of(view); at += SCAN_WIDTH) {
            count += (size_t)__builtin_popcountll(
                scan_wide(view.bytes + at, size_of(view) - at, separator));
        }
        if (!list_reserve(parts, count)) {
            return false;
        }
    }
    return true;
}
