// The usual case of SPLIT: the parts are views, and the separator is one byte.
#pragma once

#include "value/list.h"
#include "value/scan.h"
#include "value/string.h"

// Adds to a list that may hold views.
MUST_CHECK INLINE bool split_view(List *parts, Value view, char separator) {
    size_t start = 0, size = size_of(view);
    for (size_t chunk = 0; chunk < size; chunk += SCAN_WIDTH) {
        for (uint64_t ends = scan_wide(view.bytes + chunk, size - chunk, separator); ends;
             ends &= ends - 1) {
            size_t end = chunk + (unsigned)__builtin_ctzll(ends);
            if (!list_push_fresh(parts, view_slice(view, start, end - start))) {
                return false;
            }
            start = end + 1;
        }
    }
    return list_push_fresh(parts, view_slice(view, start, size - start));
}
