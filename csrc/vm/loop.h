// The state of a loop, shared by FOR, FOREACH, WHILE, LMAP and their kin and by the jumps that the
// compiler turns them into.
#pragma once

#include "vm/vm.h"

enum { MOST_LOOP_VALUES = 3 };

typedef enum LoopKind {
    LOOP_ENDLESS, // WHILE and UNTIL
    LOOP_LONGS,
    LOOP_DOUBLES,
    LOOP_LIST,
    LOOP_FIRST_ITEMS, // as many as a list had when the loop began, though it may grow
    LOOP_MAP,
    LOOP_SET,
    LOOP_STRING,
    LOOP_SERIES,
} LoopKind;

// What a loop makes of the level that each turn leaves.
typedef enum Gather {
    GATHER_NOTHING,
    GATHER_VALUES,
    GATHER_KEPT,    // the turn's own item or entry, if the level is true
    GATHER_PARTS,   // each item, if it is a list
    GATHER_ENTRIES, // with the level below as its key
    GATHER_GROUPS,  // a [ level items ] pair for each level, with the items of its turns
} Gather;

typedef struct Loop {
    struct Loop *outer;
    LoopKind kind;
    uint32_t width; // how many values a turn gives
    bool counted;   // the last of them is the counter
    bool finished;
    Value counter, last; // of a range; otherwise `counter` is the index
    Value subject;
    Gather gather;
    Value gathered;
    Value item, value;     // of the turn, if the loop gathers them; an entry's key is its item
                           // With GATHER_GROUPS, `value` is a MAP of the groups' items.
    size_t position, size; // in the subject, and its size when the loop began
    int64_t first_seen;    // by vm_poll, in nanoseconds
} Loop;

// Starts a loop, which becomes `vm->loop`. `operands` are two numbers for a range, one collection,
// or nothing for an endless loop; loop_accepts says whether they will do.
bool loop_accepts(const Value *operands, size_t count);
MUST_CHECK bool loop_enter(Vm *vm, const Value *operands, size_t count, bool counted);
MUST_CHECK bool loop_enter_gathering(Vm *vm, Value list_or_map, Gather gather, bool counted);

// With no turn to give yet. NULL if memory runs out.
INLINE Loop *loop_push(Vm *vm, bool counted) {
    Loop *loop = heap_allocate(vm->heap, sizeof *loop);
    if (LIKELY(loop)) {
        clear_quickly(loop, sizeof *loop);
        loop->outer = vm->loop;
        loop->width = loop->counted = counted;
        loop->counter.tag = TYPE_LONG;
        vm->loop = loop;
    }
    return loop;
}

MUST_CHECK INLINE bool loop_enter_list(Vm *vm, Value list, bool counted) {
    Loop *loop = loop_push(vm, counted);
    if (LIKELY(loop)) {
        loop->kind = LOOP_LIST;
        loop->width = 1 + counted;
        loop->subject = share(list);
        loop->size = list.list->size;
    }
    return loop;
}

INLINE void loop_leave(Vm *vm) {
    Loop *loop = vm->loop;
    vm->loop = loop->outer;
    release(loop->subject);
    if (loop->gather) {
        release(loop->gathered);
        release(loop->item);
        release(loop->value);
    }
    heap_free(vm->heap, loop, sizeof *loop);
}

typedef enum Turn { TURN_TAKEN, TURN_NONE_LEFT, TURN_FAILED } Turn;

// Hands over `loop->width` values.
Turn loop_turn_slowly(Vm *vm, Loop *loop, Value *values);

INLINE bool loop_next_long(Loop *loop, Value *counter) {
    if (loop->finished) {
        return false;
    }
    *counter = long_value(loop->counter.integer);
    loop->finished = loop->counter.integer++ == loop->last.integer; // right for MAXLONG too
    return true;
}

// These two are for a loop over a list. A loop whose list has just shrunk to its position ends
// quietly, as in Java.
INLINE bool loop_is_intact(const Loop *loop) {
    return loop->subject.list->size == loop->size || loop->subject.list->size == loop->position;
}

INLINE bool loop_next_item(Loop *loop, Value *item) {
    bool more = loop->position < loop->subject.list->size;
    *item = more ? share(loop->subject.list->items[loop->position++]) : ABSENT;
    return more;
}

// For LOOP_FIRST_ITEMS, with a turn left. False if the list has shrunk.
INLINE bool loop_next_first_item(Loop *loop, Value *item) {
    const List *list = loop->subject.list;
    if (UNLIKELY(loop->position >= list->size)) {
        return false;
    }
    prefetch_ahead(list->items, loop->position, list->size);
    *item = share(list->items[loop->position++]);
    if (loop->gather != GATHER_VALUES) {
        assign(&loop->item, share(*item));
    }
    return true;
}

// For a loop over a map or set, with a turn left. NULL if that has grown or shrunk.
INLINE const Entry *loop_next_entry(Loop *loop) {
    const Map *map = loop->subject.map;
    return map->size == loop->size ? map_next(map, &loop->position) : NULL;
}

// For GATHER_VALUES, or GATHER_KEPT with a BOOLEAN, over a list. The list that they make is no
// older than the record, so it may hold views.
MUST_CHECK INLINE bool loop_gather_item(Loop *loop, Value left) {
    bool filters = loop->gather == GATHER_KEPT;
    return (filters && !left.integer) ||
           list_push_fresh(loop->gathered.list, share(filters ? loop->item : left));
}

// For GATHER_GROUPS.
MUST_CHECK bool loop_add_to_group(Loop *loop, Value key);

// Pops what the innermost loop's turn has left, and gathers it.
MUST_CHECK bool loop_gather(Vm *vm);

// Pushes the values of the innermost loop's next turn.
Turn loop_push_turn(Vm *vm);
