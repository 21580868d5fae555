#include "groups/merge.h"

static uint64_t next_position(const Emitted *part) {
    const Batch *batch = part->batch;
    return batch->given < batch_size(batch) ? part->positions[batch->given] : UINT64_MAX;
}

// Where a part has got to.
typedef struct Cursor {
    uint64_t next; // position
    const uint64_t *position, *end;
    const Value *record;
} Cursor;

// Which part comes next cannot be foreseen, so it is chosen with no branch.
static Value *merge_cursors(Value *out, Cursor *cursors, size_t count, uint64_t last) {
    for (;; out += 2) {
        size_t first = 0;
        uint64_t least = cursors->next;
        for (size_t i = 1; i < count; i++) {
            size_t is_less = cursors[i].next < least;
            first ^= (first ^ i) & -is_less;
            least = MIN(least, cursors[i].next);
        }
        if (least > last) {
            return out;
        }
        Cursor *cursor = &cursors[first];
        __builtin_prefetch(cursor->record + 64); // which another core wrote
        __builtin_prefetch(cursor->position + 32);
        prefetch_to_write(out + 64);
        memcpy(out, cursor->record, sizeof(Record));
        cursor->record += 2;
        cursor->next = LIKELY(++cursor->position < cursor->end) ? *cursor->position : UINT64_MAX;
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
        cursors[i] =
            (Cursor){next_position(&parts[i]), positions + batch->given,
                     positions + batch_size(batch), batch->items->items + 2 * batch->given};
        most += batch_size(batch) - batch->given;
        merged->heap.holds_code |= batch->heap.holds_code;
        merged->heap.may_hold_more |= !batch_is_in_its_pages(batch);
        merged->heap.copied_outside += heap_weight(&batch->heap);
    }
    List *items = merged->items;
    if (!cursors || !list_reserve(items, items->size + 2 * most)) {
        return false;
    }
    items->size =
        (uint32_t)(merge_cursors(items->items + items->size, cursors, count, last) - items->items);
    for (size_t i = 0; i < count; i++) {
        forget_records(parts[i].batch, (size_t)(cursors[i].position - parts[i].positions));
    }
    return true;
}
