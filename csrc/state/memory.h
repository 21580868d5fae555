// What an interpreter remembers between records, as bytes that a later run reads: docs/state.md.
//
// Everything goes by name, so the bytes do not depend on how a build lays its frames out.
#pragma once

#include "groups/frame.h"

typedef struct Memory {
    Vm *vm;
    const FrameLayout *layout; // NULL, or a whole one, if the script may keep anything
    // A MAP from the name of each param to a sign of its first value. One that still has that value
    // is not saved, so a token stays out of the state, and a large table costs it nothing.
    Value params;
    // For groups, a param that is lent to them is its own sign, so that none has to copy or pack
    // it. This is then a MAP from the address of each container in those to the param's name.
    Value owners;
} Memory;

// The variables that are defined now are the params.
MUST_CHECK bool memory_init(Memory *memory, Vm *vm, bool has_groups);
void memory_finalize(Memory *memory);

// For groups, before the first. Their frames gain the params that the script may change, as a group
// that was saved with one has a copy of its own.
MUST_CHECK bool memory_use_frames(Memory *memory, FrameLayout *layout);

// A value that cannot be packed is refused by its variable's name.
MUST_CHECK bool memory_save(const Memory *memory, Buffer *out);

// Into an interpreter that has only its params. The bytes have READ_SLACK after them.
MUST_CHECK bool memory_restore(const Memory *memory, Text bytes);
