// Walks several ascending series together, one tick at a time.
//
// The series that were in the last row are tried first and the rest wait in a heap, so a point
// costs O(1) while the series share their ticks, and O(log k) otherwise.
#pragma once

#include "series/series.h"
#include "value/list.h"

typedef struct RowCursor {
    const Series *series;
    size_t index; // of its point in the row, or of its next point
} RowCursor;

typedef struct Rows {
    int64_t tick;
    uint32_t *members; // the series that have a point in the row, in the list's order
    size_t size;
    RowCursor *cursors; // for each series
    uint32_t *spare;
    Ranked *waiting; // a heap by next tick, then by member
    size_t waiting_count;
} Rows;

// The series must not change until the end. Call rows_free even if memory runs out.
MUST_CHECK bool rows_start(Rows *rows, const List *series);

// False at the end. A series that repeats a tick makes more rows at that tick.
bool rows_next(Rows *rows);

void rows_free(const Rows *rows);
#define OWNED_ROWS __attribute__((cleanup(rows_free)))
