// Calls from one macro to another, which take no room on the C stack.
#pragma once

#include "compiler/program.h"

// There is room for the frame.
INLINE void frame_push(Vm *vm, Value macro, Step *call) {
    Frame *frame = vm->frame++;
    frame->macro = share(macro);
    frame->call = call;
    frame->section.tag = TYPE_ABSENT;
}

// Returns the step that made the call.
INLINE Step *frame_pop(Vm *vm) {
    const Frame *frame = --vm->frame;
    if (UNLIKELY(!is_absent(frame->section))) {
        assign(&vm->section, frame->section);
    }
    release(frame->macro);
    return frame->call;
}
