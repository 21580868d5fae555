// The usual case of SPLIT: the parts are views, and the separator is one byte.
#pragma once

#include "value/list.h"
#include "value/scan.h"
#include "value/string.h"

// Adds to a list that may hold views.
MUST_CHECK INLINE bool split_view(List *parts, Value view, char separator) {
    size_t start = 0, size = size_of(view);
    for (size_t chunk = 0; chunk < size; chunk += SCAN_WIDTH) {
        uint64_t ends = scan_wide(view.bytes + chunk, size - chunk, separator);
        // In locals, as any store of an item might otherwise have changed them.
        Value *next = parts->items + parts->size, *limit = parts->items + parts->capacity;
        for (; ends; ends &= ends - 1) {
            if (UNLIKELY(next == limit)) {
                parts->size = parts->capacity;
                if (!list_reserve(parts, (size_t)parts->size + 1)) {
                    return false;
                }
                next = parts->items + parts->size;
                limit = parts->items + parts->capacity;
            }
            size_t end = chunk + (unsigned)__builtin_ctzll(ends);
            *next++ = view_slice(view, start, end - start);
            start = end + 1;
        }
        parts->size = (uint32_t)(next - parts->items);
    }
    return list_push_fresh(parts, view_slice(view, start, size - start));
}
