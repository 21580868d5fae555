#include "groups/merge.h"

enum { WIDEST_WINDOW = 2 << 10 };

// Where a part has got to.
typedef struct Cursor {
    const uint64_t *position, *window_end, *end;
    const Record *record;
} Cursor;

// Moves the records of `width` positions, and returns how many. It is a counting sort, as which
// part comes next cannot be foreseen.
static size_t merge_window(Record *out, Cursor *cursors, size_t count, uint64_t first,
                           size_t width) {
    uint32_t places[WIDEST_WINDOW], total = 0;
    memset(places, 0, width * sizeof *places);
    for (Cursor *cursor = cursors; cursor < cursors + count; cursor++) {
        const uint64_t *position = cursor->position;
        for (; position < cursor->end && *position - first < width; position++) {
            places[*position - first]++;
        }
        cursor->window_end = position;
    }
    for (size_t i = 0; i < width; i++) {
        uint32_t size = places[i];
        places[i] = total;
        total += size;
    }
    for (Cursor *cursor = cursors; cursor < cursors + count; cursor++) {
        Cursor at = *cursor;
        while (at.position < at.window_end) {
            out[places[*at.position++ - first]++] = *at.record++;
        }
        *cursor = at;
    }
    return total;
}

// A window is only as wide as the records of the one before make worthwhile.
static size_t merge_cursors(Record *out, Cursor *cursors, size_t count, uint64_t last) {
    enum { POSITIONS_FOR_A_RECORD = 32 };
    for (size_t total = 0, moved = 1;; total += moved) {
        uint64_t first = UINT64_MAX;
        for (const Cursor *cursor = cursors; cursor < cursors + count; cursor++) {
            first = cursor->position < cursor->end ? MIN(first, *cursor->position) : first;
        }
        if (first > last) {
            return total;
        }
        size_t width = MIN(MIN(moved * POSITIONS_FOR_A_RECORD, WIDEST_WINDOW), last - first + 1);
        moved = merge_window(out + total, cursors, count, first, width);
    }
}

// Those that have been moved, up to `end`.
static void forget_records(Batch *batch, size_t end) {
    if (!batch_is_in_its_pages(batch)) {
        memset(batch->items->items + 2 * batch->given, 0, (end - batch->given) * sizeof(Record));
    }
    batch->given = end;
}

bool merge_emitted(Batch *merged, const Emitted *parts, size_t count, uint64_t last) {
    assert(count > 0);
    SCRATCH Cursor *cursors = allocate(count, sizeof *cursors);
    size_t most = 0;
    for (size_t i = 0; cursors && i < count; i++) {
        Batch *batch = parts[i].batch;
        const uint64_t *positions = parts[i].positions;
        cursors[i] = (Cursor){.position = positions + batch->given,
                              .end = positions + batch_size(batch),
                              .record = (const Record *)batch->items->items + batch->given};
        most += batch_size(batch) - batch->given;
        merged->heap.holds_code |= batch->heap.holds_code;
        merged->heap.may_hold_more |= !batch_is_in_its_pages(batch);
        merged->heap.copied_outside += heap_weight(&batch->heap);
    }
    List *items = merged->items;
    if (!cursors || !list_reserve(items, items->size + 2 * most)) {
        return false;
    }
    Record *out = (Record *)(items->items + items->size);
    items->size += 2 * (uint32_t)merge_cursors(out, cursors, count, last);
    for (size_t i = 0; i < count; i++) {
        forget_records(parts[i].batch, (size_t)(cursors[i].position - parts[i].positions));
    }
    return true;
}
