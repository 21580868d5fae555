// The interpreter's side of a job: records in, pairs out. The loop over records is compiled with
// the script, so that nothing is entered or left between one record and the next.
#pragma once

#include "vm/vm.h"

// Enough that handing over a batch costs little, and little enough to stay in the cache.
enum { FULL_BATCH_BYTES = 512 << 10 };

typedef struct Record {
    Value key, value;
} Record;

// What a job that adds columns emits: for each record, whose value is a LIST, its key and a row.
typedef struct RowShape {
    // A LIST of LONGs: for each cell, its index in the record, or ~i for the ith added value.
    Value picks;
    // What holds the cells: a MAP if this is a LIST of their names, a LIST if it is their number,
    // and nothing if it is a BOOLEAN, which says whether there is a cell. That is an added one.
    Value spread;
    size_t added_count;
    size_t lone_cell; // its place among the added values, if there is just that one
} RowShape;

// Such a job leaves the added values and then the first of these, or only the second after a part
// that has no row. Anything else is what STOP has left, and is dropped.
#define END_OF_ROW ((Value){.tag = TYPE_MARK, .integer = 1})
#define END_OF_PART ((Value){.tag = TYPE_MARK, .integer = 2})

INLINE bool is_same_mark(Value value, Value mark) {
    return value.tag == mark.tag && value.integer == mark.integer;
}

// Rows whose cells go straight to variables. Each is handed over as its row is taken.
typedef struct RowFeed {
    size_t next, end;   // `end` is drawn back to `next` when the output is full
    bool stops_often;   // and with this, whenever anything is emitted
    const Value *cells; // `width` for each row
    size_t width;
    Value *const
        *slots; // where each cell of a row goes: fixed for as long as the loop's macro lives
    // It is asked for more when there are no rows left, even under a trace, and may set any
    // variable. Once it has said no, it does so until the loop has ended.
    bool (*advance)(struct Feed *feed);
} RowFeed;

// Appends a record's line. It returns false, perhaps halfway, for a record that could be refused.
typedef bool LineWriter(Vm *vm, Buffer *lines, Value key, Value value);

// The key of a record that stands for others: its value is BYTES that hold their lines.
#define WRITTEN_LINES ((Value){.tag = TYPE_MARK, .integer = 3})

enum { MOST_HELD = 32 };

typedef struct Feed {
    const Record *next, *end; // `end` is drawn back to `next` when the output is full
    List *output;             // alternating keys and values, in a heap of their own
    // For output that will become text, or NULL. Records that it can write need no copy.
    LineWriter *write_line;
    Buffer lines; // which are yet to go to `output`
    RowFeed rows;
    const RowShape *row; // NULL unless the job adds columns
    // For such a job, if its records are not at `next`: hands over the current one's key for -1,
    // and otherwise that item of its value.
    Value (*cell)(struct Feed *feed, int64_t index);
    Value held[MOST_HELD][2];
} Feed;

INLINE bool feed_has_next(const Feed *feed) { return feed->next != feed->end; }

// False if there is none.
INLINE bool feed_next_row(Feed *feed) {
    RowFeed *rows = &feed->rows;
    if (UNLIKELY(rows->next == rows->end) && !rows->advance(feed)) {
        return false;
    }
    const Value *cell = rows->cells + rows->next++ * rows->width;
    for (Value *const *slot = rows->slots, *const *end = slot + rows->width; slot < end; cell++) {
        assign(*slot++, (Value){.tag = cell->tag, .integer = cell->integer});
    }
    return true;
}

// A macro that calls `script` on each record of `vm->feed` and emits what each call leaves. If it
// fails, the record before `next` was the cause.
Value feed_loop_new(Heap *heap, Value script);

// The same for its rows, of which the script is given nothing on the stack.
Value row_loop_new(Heap *heap, Value script);

// Appends copies to the output.
MUST_CHECK bool feed_emit(Vm *vm, Value key, Value value);

// Moves `lines` to the output.
MUST_CHECK bool feed_flush_lines(Vm *vm);

// Emits the current record's row, with the values in these places added.
MUST_CHECK bool feed_emit_row(Vm *vm, const Value *const *added);

// A loop that leaves a pair at each turn would make a list for each, only for it to be emitted. So
// a trace may hold pairs with no list. They stand for the deepest levels, and this makes them so.
// It must be called before anything else looks there, and so whenever the traces are left.
MUST_CHECK bool feed_unhold(Vm *vm);

INLINE bool stack_is_bare(const Vm *vm) { return vm->top == vm->base && vm->held == 0; }

// Emits every level of the stack, or none if one is not a pair, or else a row. It clears the
// stack.
MUST_CHECK bool feed_emit_stack(Vm *vm);

INLINE bool feed_is_full(const Feed *feed) {
    // A row of one cell or none costs so little that it takes more to outweigh the handing over.
    size_t full =
        feed->row && is_boolean(feed->row->spread) ? 4 * FULL_BATCH_BYTES : FULL_BATCH_BYTES;
    return heap_weight(heap_of(feed->output)) >= full;
}
