#include "series/rows.h"

INLINE bool precedes(Ranked a, Ranked b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.index < b.index));
}

static void sift_up(Ranked *heap, size_t hole, Ranked item) {
    for (; hole > 0 && precedes(item, heap[(hole - 1) / 2]); hole = (hole - 1) / 2) {
        heap[hole] = heap[(hole - 1) / 2];
    }
    heap[hole] = item;
}

static void start_waiting(Rows *rows, uint32_t member, int64_t tick) {
    sift_up(rows->waiting, rows->waiting_count++, (Ranked){tick, member});
}

// The hole sinks to the bottom before it is filled, which takes no branch that is hard to predict.
static uint32_t stop_waiting(Rows *rows) {
    Ranked *heap = rows->waiting;
    uint32_t member = heap[0].index;
    size_t count = --rows->waiting_count, hole = 0;
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        child += precedes(heap[child + 1], heap[child]) & (child + 1 < count);
        heap[hole] = heap[child];
        hole = child;
    }
    sift_up(heap, hole, heap[count]);
    return member;
}

bool rows_start(Rows *rows, const List *series) {
    *rows = (Rows){.members = allocate(series->size, sizeof *rows->members),
                   .cursors = allocate(series->size, sizeof *rows->cursors),
                   .spare = allocate(series->size, sizeof *rows->spare),
                   .waiting = allocate(series->size, sizeof *rows->waiting)};
    if (!rows->members || !rows->cursors || !rows->spare || !rows->waiting) {
        return false;
    }
    for (uint32_t i = 0; i < series->size; i++) {
        const Series *member = series->items[i].series;
        rows->cursors[i] = (RowCursor){member, 0};
        if (member->size > 0) {
            start_waiting(rows, i, member->ticks[0]);
        }
    }
    return true;
}

// Moves the members of the row on, drops those that end, and finds the next tick. True if they all
// have it.
static bool advance(Rows *rows) {
    int64_t least = rows->waiting_count > 0 ? rows->waiting[0].key : INT64_MAX, most = INT64_MIN;
    size_t size = 0;
    for (size_t i = 0, count = rows->size; i < count; i++) {
        uint32_t member = rows->members[i];
        RowCursor *cursor = &rows->cursors[member];
        if (++cursor->index < cursor->series->size) {
            int64_t tick = cursor->series->ticks[cursor->index];
            least = MIN(least, tick);
            most = MAX(most, tick);
            rows->members[size++] = member;
        }
    }
    rows->size = size;
    rows->tick = least;
    return most <= least;
}

static void send_later_ones_to_wait(Rows *rows) {
    size_t size = 0;
    for (size_t i = 0; i < rows->size; i++) {
        uint32_t member = rows->members[i];
        int64_t tick = rows->cursors[member].series->ticks[rows->cursors[member].index];
        if (tick == rows->tick) {
            rows->members[size++] = member;
        } else {
            start_waiting(rows, member, tick);
        }
    }
    rows->size = size;
}

INLINE bool one_is_due(const Rows *rows) {
    return rows->waiting_count > 0 && rows->waiting[0].key == rows->tick;
}

static void admit_those_due(Rows *rows) {
    uint32_t *stayed = rows->members, *merged = rows->spare;
    size_t size = 0;
    for (size_t i = 0; i < rows->size || one_is_due(rows);) {
        bool admits = one_is_due(rows) && (i == rows->size || rows->waiting[0].index < stayed[i]);
        merged[size++] = admits ? stop_waiting(rows) : stayed[i++];
    }
    rows->members = merged;
    rows->spare = stayed;
    rows->size = size;
}

bool rows_next(Rows *rows) {
    if (!advance(rows)) {
        send_later_ones_to_wait(rows);
    }
    if (one_is_due(rows)) {
        admit_those_due(rows);
    }
    return rows->size > 0;
}

void rows_free(const Rows *rows) {
    free(rows->members);
    free(rows->cursors);
    free(rows->spare);
    free(rows->waiting);
}
