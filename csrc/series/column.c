#include "series/column.h"

#include "series/column_memory.h"
#include "series/small_blocks.h"

static size_t memory_size(size_t capacity) { return sizeof(ColumnHeader) + capacity; }

// The only holder need not pay for an atomic change.
void column_release_slowly(void *column) {
    if (column_is_unshared(column) ||
        atomic_fetch_sub(&column_header(column)->references, 1) == 1) {
        column_memory_free(column_header(column), memory_size(column_header(column)->capacity));
    }
}

static _Thread_local size_t bytes_grown; // but for small blocks, which count themselves

size_t column_bytes_grown(void) { return bytes_grown + small_bytes_given(); }

static void *start_column(ColumnHeader *header, size_t capacity) {
    atomic_init(&header->references, 1);
    header->capacity = capacity;
    return header + 1;
}

static void *resize(void *column, size_t capacity) {
    ColumnHeader *header = column ? column_header(column) : NULL;
    size_t old_size = header ? memory_size(header->capacity) : 0;
    if (capacity > PTRDIFF_MAX / 2 ||
        !(header = column_memory_resize(header, old_size, memory_size(capacity)))) {
        return NULL;
    }
    // A small block has been counted whole, though it takes the place of the old one.
    size_t counted = memory_size(capacity) < SMALL_BLOCK_LIMIT ? memory_size(capacity) : 0;
    bytes_grown += MAX(memory_size(capacity), old_size) - old_size - counted;
    return start_column(header, capacity);
}

void *column_own(void *column, size_t used, size_t capacity) {
    if (!column && capacity < SMALL_BLOCK_LIMIT - sizeof(ColumnHeader)) {
        ColumnHeader *header = small_block_new(memory_size(capacity));
        return header ? start_column(header, capacity) : NULL;
    }
    if (column_is_unshared(column)) {
        return capacity <= column_header(column)->capacity ? column : resize(column, capacity);
    }
    void *copy = resize(NULL, capacity);
    if (copy && column) {
        memcpy(copy, column, used);
        column_release(column);
    }
    return copy;
}

void *column_trim(void *column, size_t used) {
    enum { LEAST_WASTE = 64 }; // that malloc could use again
    bool wasteful =
        column_is_unshared(column) && used + LEAST_WASTE <= column_header(column)->capacity;
    void *trimmed = wasteful ? resize(column, used) : NULL;
    return trimmed ? trimmed : column;
}

void *column_move_to_row(void *column, size_t used, ColumnRow *row) {
    ColumnHeader *header = column ? column_row_allocate(row, memory_size(used)) : NULL;
    if (!header) {
        return column;
    }
    void *moved = memcpy(start_column(header, used), column, used);
    column_release(column);
    return moved;
}
