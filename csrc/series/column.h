// The buffers behind a series. They are counted atomically and copied on write, so a series can be
// cloned, emitted to another thread or viewed from numpy without moving a point.
#pragma once

#include "value/support.h"

#include <stdatomic.h>

// A column is known by the address of its contents, which this precedes. NULL is an empty one.
typedef struct ColumnHeader {
    atomic_size_t references;
    size_t capacity; // in bytes
} ColumnHeader;

INLINE ColumnHeader *column_header(const void *column) { return (ColumnHeader *)column - 1; }

INLINE bool column_is_unshared(const void *column) {
    return column && atomic_load(&column_header(column)->references) == 1;
}

INLINE void *column_share(void *column) {
    if (column) {
        atomic_fetch_add_explicit(&column_header(column)->references, 1, memory_order_relaxed);
    }
    return column;
}

void column_release_slowly(void *column);
INLINE void column_release(void *column) {
    if (column) {
        column_release_slowly(column);
    }
}

// Takes a column and returns one that nothing else holds, with the same first `used` bytes and room
// for at least `capacity`. If memory runs out it returns NULL, and the caller keeps the old one.
void *column_own(void *column, size_t used, size_t capacity);

// Gives back the room past `used`, if nothing else holds the column.
void *column_trim(void *column, size_t used);

// Takes a column and returns a copy of its first `used` bytes that lies next in the row, or the
// column itself if it has no place there.
struct ColumnRow;
void *column_move_to_row(void *column, size_t used, struct ColumnRow *row);

// All that this thread has ever added to columns, whatever has been freed since.
size_t column_bytes_grown(void);
