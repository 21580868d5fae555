#include "vm/feed.h"

#include "vm/macro.h"

enum { MOST_SHOWN = 6 }; // levels, in a message

static Value loop_new(Heap *heap, Value script, const char *kind) {
    OWNED Value statements = list_of(heap, &script, 1);
    Value loop = macro_new(heap, statements);
    if (!is_absent(loop)) {
        loop.bundle->kind = kind;
    }
    return loop;
}

Value feed_loop_new(Heap *heap, Value script) { return loop_new(heap, script, &FEED_LOOP_MACRO); }
Value row_loop_new(Heap *heap, Value script) { return loop_new(heap, script, &ROW_LOOP_MACRO); }

// A batch's memory was last used by the thread that took an earlier one.
enum { WRITTEN_SOON = 1024 }; // bytes ahead

// Most of what is emitted is a number, a string or a LIST of those, which need none of the care of
// a deep copy.
INLINE bool is_flat(Value value) { return type_of(value) <= TYPE_STRING; }

INLINE Value copy_flat(Heap *heap, Value value) {
    return is_string(value) ? string_copy_by_words(heap, value) : value;
}

static Value copy_list_out(Heap *heap, Value source) {
    const List *list = source.list;
    OWNED Value copy = list_new(heap, list->size);
    for (size_t i = 0; !is_absent(copy) && i < list->size; i++) {
        Value item = {.tag = list->items[i].tag, .integer = list->items[i].integer};
        if (UNLIKELY(!is_flat(item) || !list_push_fresh(copy.list, copy_flat(heap, item)))) {
            return value_copy(heap, source);
        }
    }
    return take(&copy);
}

INLINE Value copy_out(Heap *heap, Value value) {
    return is_flat(value) ? copy_flat(heap, value)
           : type_of(value) == TYPE_LIST && !header_of(value.list)->frozen
               ? copy_list_out(heap, value)
               : value_copy(heap, value);
}

// Takes `value`, which is in the output's heap.
INLINE bool emit_copied(Vm *vm, Value key, Value value) {
    Feed *feed = vm->feed;
    List *output = feed->output;
    Heap *heap = heap_of(output);
    OWNED Value value_copied = value;
    OWNED Value key_copy = is_absent(value) ? ABSENT : copy_out(heap, key);
    if (is_absent(key_copy) ||
        (output->capacity - output->size < 2 && !list_reserve(output, output->size + 2))) {
        return heap->too_deep &&
               fail(vm, "the script emitted a value nested more than %d deep", MAX_NESTING);
    }
    prefetch_to_write((char *)(output->items + output->size) + WRITTEN_SOON);
    output->items[output->size++] = take(&key_copy);
    output->items[output->size++] = take(&value_copied);
    bool is_full = feed_is_full(feed);
    feed->end = is_full ? feed->next : feed->end;
    feed->rows.end = is_full || feed->rows.stops_often ? feed->rows.next : feed->rows.end;
    return true;
}

INLINE bool emit(Vm *vm, Value key, Value value) {
    return emit_copied(vm, key, copy_out(heap_of(vm->feed->output), value));
}

static bool is_pair(Value value) { return is_list(value) && value.list->size == 2; }

// Lines

bool feed_flush_lines(Vm *vm) {
    Buffer *lines = &vm->feed->lines;
    if (lines->size == 0) {
        return !lines->failed;
    }
    Value written = buffer_bytes(heap_of(vm->feed->output), lines);
    lines->size = 0;
    return emit_copied(vm, WRITTEN_LINES, written);
}

// Ends an attempt to write records, which began at `start`. If it has failed, they are to be
// emitted as they are, after the lines that came before.
INLINE bool end_lines(Vm *vm, size_t start, bool written) {
    enum { MOST_UNFLUSHED = 32 << 10 };
    Buffer *lines = &vm->feed->lines;
    lines->size = written ? lines->size : start;
    return (written && lines->size < MOST_UNFLUSHED) || feed_flush_lines(vm);
}

bool feed_emit(Vm *vm, Value key, Value value) {
    Feed *feed = vm->feed;
    if (!feed->write_line) {
        return emit(vm, key, value);
    }
    size_t start = feed->lines.size;
    bool written = feed->write_line(vm, &feed->lines, key, value);
    return end_lines(vm, start, written) && (written || emit(vm, key, value));
}

// The error's subject has the size of each LIST that was left, each BOOLEAN, and NULL for the rest.
COLD static bool fail_for_leftovers(Vm *vm) {
    size_t count = MIN(vm_depth(vm), MOST_SHOWN);
    Value shapes[MOST_SHOWN];
    for (size_t i = 0; i < count; i++) {
        Value level = vm->base[i];
        shapes[i] = is_list(level)      ? long_value(level.list->size)
                    : is_boolean(level) ? level
                                        : NULL_VALUE;
    }
    OWNED Value subject = list_of(vm->heap, shapes, count);
    OWNED_BUFFER Buffer left = {0};
    describe_levels(&left, vm->base, count);
    return !left.failed && !is_absent(subject) &&
           (fail(vm, "must leave only [ key value ] pairs, but it left (deepest first): %.*s%s",
                 (int)left.size, left.bytes, vm_depth(vm) > count ? ", ..." : "") ||
            vm_classify(vm, "not_pairs", subject));
}

// Rows

INLINE Value copy_cell(Vm *vm, const Value *const *added, Value pick) {
    Feed *feed = vm->feed;
    Heap *heap = heap_of(feed->output);
    if (pick.integer < 0) {
        return copy_out(heap, added ? *added[~pick.integer] : vm->base[~pick.integer]);
    }
    if (!feed->cell) {
        return copy_out(heap, feed->next[-1].value.list->items[pick.integer]);
    }
    OWNED Value cell = feed->cell(feed, pick.integer);
    return copy_out(heap, cell);
}

static Value copy_as_list(Vm *vm, const Value *const *added, const List *picks) {
    OWNED Value row = list_new(heap_of(vm->feed->output), picks->size);
    bool ok = !is_absent(row);
    for (size_t i = 0; ok && i < picks->size; i++) {
        ok = list_push_fresh(row.list, copy_cell(vm, added, picks->items[i]));
    }
    return ok ? take(&row) : ABSENT;
}

// The rows of a batch share their names.
static Value copy_as_map(Vm *vm, const Value *const *added, const List *picks, const List *names) {
    const List *output = vm->feed->output;
    Heap *heap = heap_of(output);
    const Entry *above = output->size > 0 ? output->items[output->size - 1].map->entries : NULL;
    OWNED Value row = map_new_record(heap, picks->size);
    bool ok = !is_absent(row);
    for (size_t i = 0; ok && i < picks->size; i++) {
        ok = map_append_inline(row.map,
                               above ? share(above[i].key) : copy_out(heap, names->items[i]),
                               copy_cell(vm, added, picks->items[i]));
    }
    return ok ? take(&row) : ABSENT;
}

COLD static bool fail_for_levels(Vm *vm, size_t count) {
    OWNED_BUFFER Buffer left = {0};
    describe_levels(&left, vm->base, MIN(count, MOST_SHOWN));
    return !left.failed &&
           (fail(vm,
                 "must leave nothing, as the job has adds=, but it left (deepest first): %.*s%s",
                 (int)left.size, left.bytes, count > MOST_SHOWN ? ", ..." : "") ||
            vm_classify(vm, "not_empty", NULL_VALUE));
}

INLINE Value current_key(Feed *feed) {
    return feed->cell ? feed->cell(feed, -1) : share(feed->next[-1].key);
}

// Without `added`, they are on the stack.
static bool emit_any_row(Vm *vm, const Value *const *added) {
    Feed *feed = vm->feed;
    OWNED Value key = current_key(feed);
    const List *picks = feed->row->picks.list;
    Value spread = feed->row->spread;
    return emit_copied(vm, key,
                       is_list(spread)   ? copy_as_map(vm, added, picks, spread.list)
                       : is_long(spread) ? copy_as_list(vm, added, picks)
                       : spread.integer  ? copy_cell(vm, added, picks->items[0])
                                         : NULL_VALUE);
}

// The usual row is a number for a key, and one scalar or none.
bool feed_emit_row(Vm *vm, const Value *const *added) {
    Feed *feed = vm->feed;
    const RowShape *row = feed->row;
    const Value nothing = NULL_VALUE;
    List *output = feed->output;
    if (!is_boolean(row->spread) || output->capacity - output->size < 2) {
        return emit_any_row(vm, added);
    }
    OWNED Value key = current_key(feed);
    const Value *cell = row->spread.integer ? added[row->lone_cell] : &nothing;
    if (UNLIKELY(!is_long(key) || cell->tag >= TYPE_MARK)) {
        return emit_any_row(vm, added);
    }
    Value *place = output->items + output->size;
    prefetch_to_write((char *)place + WRITTEN_SOON);
    place[0] = long_value(key.integer);
    place[1].tag = cell->tag;
    place[1].integer = cell->integer;
    output->size += 2;
    feed->rows.end = feed->rows.stops_often ? feed->rows.next : feed->rows.end;
    return true;
}

static bool emit_row_on_stack(Vm *vm) {
    size_t depth = vm_depth(vm), count = vm->feed->row->added_count;
    if (depth > 0 && is_same_mark(vm->top[-1], END_OF_ROW)) {
        return depth == count + 1 ? emit_any_row(vm, NULL) : fail_for_levels(vm, depth - count - 1);
    }
    return depth < 2 || !is_same_mark(vm->top[-1], END_OF_PART) || fail_for_levels(vm, depth - 1);
}

// The stack

static void release_held(Vm *vm) {
    Value(*held)[2] = vm->feed->held;
    for (size_t i = 0, count = vm->held; i < count; i++) {
        release(held[i][0]);
        release(held[i][1]);
    }
    vm->held = 0;
}

bool feed_unhold(Vm *vm) {
    bool ok = vm_reserve(vm, vm->held);
    for (size_t i = vm->held; ok && i-- > 0;) {
        Value pair = list_of(vm->heap, vm->feed->held[i], 2);
        if ((ok = !is_absent(pair))) {
            memmove(vm->base + 1, vm->base, vm_depth(vm) * sizeof(Value));
            *vm->base = pair;
            vm->top++;
        }
    }
    release_held(vm);
    return ok;
}

INLINE const Value *pair_at(const Vm *vm, size_t index, bool is_held) {
    return is_held ? vm->feed->held[index] : vm->base[index].list->items;
}

INLINE bool copy_pairs(Vm *vm, size_t count, bool are_held) {
    List *output = vm->feed->output;
    size_t size = output->size;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const Value *pair = pair_at(vm, i, are_held);
        ok = emit(vm, pair[0], pair[1]);
    }
    while (!ok && output->size > size) {
        release(output->items[--output->size]);
    }
    return ok;
}

INLINE bool emit_pairs(Vm *vm, size_t count, bool are_held) {
    Feed *feed = vm->feed;
    if (!feed->write_line) {
        return copy_pairs(vm, count, are_held);
    }
    size_t start = feed->lines.size;
    bool written = true;
    for (size_t i = 0; written && i < count; i++) {
        const Value *pair = pair_at(vm, i, are_held);
        written = feed->write_line(vm, &feed->lines, pair[0], pair[1]);
    }
    return end_lines(vm, start, written) && (written || copy_pairs(vm, count, are_held));
}

bool feed_emit_stack(Vm *vm) {
    if (vm->held > 0 && vm->top == vm->base) {
        bool emitted = emit_pairs(vm, vm->held, true);
        release_held(vm);
        return emitted;
    }
    if (vm->held > 0 && !feed_unhold(vm)) {
        return false;
    }
    if (vm->feed->row) {
        bool emitted = emit_row_on_stack(vm);
        vm_drop(vm, vm_depth(vm));
        return emitted;
    }
    bool ok = true;
    for (const Value *level = vm->base; ok && level < vm->top; level++) {
        ok = is_pair(*level) || fail_for_leftovers(vm);
    }
    ok = ok && emit_pairs(vm, vm_depth(vm), false);
    vm_drop(vm, vm_depth(vm));
    return ok;
}
