#include "series/column.h"

#include "value/heap.h"

void *column_share(void *column) {
    if (column) {
        atomic_fetch_add_explicit(&column_header(column)->references, 1, memory_order_relaxed);
    }
    return column;
}

void column_release(void *column) {
    if (column && atomic_fetch_sub(&column_header(column)->references, 1) == 1) {
        free(column_header(column));
    }
}

static bool is_unshared(const void *column) {
    return column && atomic_load(&column_header(column)->references) == 1;
}

static void *resize(void *column, size_t capacity) {
    ColumnHeader *header = column ? column_header(column) : NULL;
    if (capacity > PTRDIFF_MAX / 2 ||
        !(header = realloc(header, sizeof(ColumnHeader) + capacity + READ_SLACK))) {
        return NULL;
    }
    atomic_init(&header->references, 1);
    header->capacity = capacity;
    return header + 1;
}

void *column_own(void *column, size_t used, size_t capacity) {
    if (is_unshared(column)) {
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
    bool wasteful = is_unshared(column) && used < column_header(column)->capacity;
    void *trimmed = wasteful ? resize(column, used) : NULL;
    return trimmed ? trimmed : column;
}
