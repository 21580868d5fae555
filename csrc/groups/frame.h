// One interpreter stands in for that of each group. What differs between them is a frame: a few
// values that are moved into it before a group's record, and out after.
//
// Where the compiler can follow the script, a frame is just the variables that carry something from
// one record to a later one. Otherwise it is whole: every variable, what DEF has made, seeds,
// limits.
#pragma once

#include "compiler/program.h"
#include "value/text.h"

typedef enum Part { PART_BEGIN, PART_EACH, PART_END, PART_COUNT } Part;

typedef struct FrameLayout {
    Vm *vm;
    size_t width;
    bool is_whole;
    bool has_failed;                   // for want of memory, in frame_switch
    VariableUse use;                   // unless it is whole
    Variable *carried[MOST_VARIABLES]; // likewise
    Value start;                       // a LIST: the frame of a group that has not begun
    Value lent,
        numbers;    // a LIST of the containers in params, and once needed, a MAP of their places
    bool may_claim; // them. The frame then has one more value, for its claims
    Value copied;   // a LIST of the names of the params that must be copied for each group
} FrameLayout;

// Variables that are set from outside the script, before it runs.
typedef struct Given {
    Variable *const *variables; // some may be NULL
    size_t count;
} Given;

// From the variables as they are now, and the macros of the parts, or NULL if they are not known.
// `end` is to see the last values of those that are `given`. If the frame is whole, `*reason` is a
// STRING that says why, and otherwise NULL. The layout starts as all zeros.
MUST_CHECK bool frame_layout_init(FrameLayout *layout, Vm *vm, const Value *parts, Given given,
                                  Value *reason);
void frame_layout_finalize(FrameLayout *layout);

// How many values a frame has.
INLINE size_t frame_size(const FrameLayout *layout) { return layout->width + layout->may_claim; }

// Whether a part may read a variable as it was before that part began.
bool part_may_read(const FrameLayout *layout, Part part, const Variable *variable);
bool script_may_store(const FrameLayout *layout, const Variable *variable);
bool frame_carries(const FrameLayout *layout, const Variable *variable);

// Takes a variable out of the frame, if no part stores it, for the caller to set before `end`.
bool frame_leave_out(FrameLayout *layout, const Variable *variable);

// Makes the interpreter a new group's. It must hold no other's frame.
MUST_CHECK bool frame_start(FrameLayout *layout);

// Tells the traces which variables are undefined, as after `begin`. False if memory has run out.
MUST_CHECK bool frame_check(const FrameLayout *layout);

// Moves a frame into the interpreter, and out into one that is empty. No trace may be running.
MUST_CHECK bool frame_load(FrameLayout *layout, Value *frame);
MUST_CHECK bool frame_save(FrameLayout *layout, Value *frame);

// Appends the bytes of a frame, which has `count` values with any that follow it. They keep what
// they share. A param is only referred to, so the layout that unpacks them must have the same.
MUST_CHECK bool frame_pack(FrameLayout *layout, const Value *frame, size_t count, Buffer *out);

// Into a frame that is empty.
MUST_CHECK bool frame_unpack(const FrameLayout *layout, Text bytes, Value *frame, size_t count);

// Drops the frame that the interpreter holds.
void frame_drop(FrameLayout *layout);

// Sets a variable, which may become undefined. Takes the value. No trace may be running.
void variable_set(Vm *vm, Variable *variable, Value value);

// Whether frame_switch will do in place of frame_save and frame_load, for a frame that is not
// whole.
INLINE bool frame_may_switch(const FrameLayout *layout, const Value *to) {
    return !layout->may_claim || (is_absent(layout->vm->claims) && is_absent(to[layout->width]));
}

// Between two turns of a trace. False if that must not go on until frame_check has been called.
MUST_CHECK INLINE bool frame_switch(FrameLayout *layout, Value *from, Value *to) {
    bool is_plain = true;
    for (size_t i = 0, width = layout->width; i < width; i++) {
        Variable *variable = layout->carried[i];
        Value old = {.tag = variable->value.tag, .integer = variable->value.integer};
        if (UNLIKELY(old.tag & TAG_VIEW) &&
            is_absent(old = string_copy_by_words(layout->vm->heap, old))) {
            layout->has_failed = true;
            is_plain = false;
        }
        from[i].tag = old.tag;
        from[i].integer = old.integer;
        Value new = take(&to[i]);
        variable->value.tag = new.tag;
        variable->value.integer = new.integer;
        if (UNLIKELY(is_absent(new)) && variable->assumed) {
            is_plain = false;
        }
    }
    return is_plain;
}
