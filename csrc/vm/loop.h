// The state of a loop, shared by the functions FOR, FOREACH, WHILE and UNTIL and by the jumps that
// the compiler turns them into.
#pragma once

#include "vm/vm.h"

enum { MOST_LOOP_VALUES = 3 };

typedef enum LoopKind {
    LOOP_ENDLESS, // WHILE and UNTIL
    LOOP_LONGS,
    LOOP_DOUBLES,
    LOOP_LIST,
    LOOP_MAP,
    LOOP_SET,
    LOOP_STRING,
    LOOP_SERIES,
} LoopKind;

typedef struct Loop {
    struct Loop *outer;
    LoopKind kind;
    uint32_t width; // how many values a turn gives
    bool counted;   // the last of them is the counter
    bool finished;
    Value counter, last; // of a range; otherwise `counter` is the index
    Value subject;
    size_t position, size; // in the subject, and its size when the loop began
    int64_t first_seen;    // by vm_poll, in nanoseconds
} Loop;

// Starts a loop, which becomes `vm->loop`. `operands` are two numbers for a range, one collection,
// or nothing for an endless loop; loop_accepts says whether they will do.
bool loop_accepts(const Value *operands, size_t count);
MUST_CHECK bool loop_enter(Vm *vm, const Value *operands, size_t count, bool counted);
void loop_leave(Vm *vm);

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

// Pushes the values of the innermost loop's next turn.
Turn loop_push_turn(Vm *vm);
