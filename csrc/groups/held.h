// What a script has emitted, and the error that it may have met, while it ran a lane key by key.
// They are held until the input's order comes to them.
#pragma once

#include "groups/frame.h"
#include "groups/table.h"
#include "job/batch.h"

// Records with their positions, which are 64-bit words.
typedef struct Output {
    Batch *batch;
    Buffer positions;
} Output;

// What was running when a failure came.
typedef struct Culprit {
    Part part;
    int64_t row;        // of the chunk, or NO_ROW for `end`
    const Group *group; // NULL if the failure is not a group's
} Culprit;

enum { NO_ROW = -1 };

typedef struct Held {
    Output output; // the failure has a position too, after those of the records
    Failure failure;
    Culprit culprit;
    Buffer order;
    size_t given, count;
    uint64_t next_position; // UINT64_MAX if nothing is held
} Held;

// It starts as all zeros.
MUST_CHECK bool held_init(Held *held);
void held_finalize(Held *held);

// Takes the interpreter's failure.
void held_add_failure(Held *held, Vm *vm, uint64_t position, Culprit culprit);

// Once all is in.
MUST_CHECK bool held_sort(Held *held);

// Emits the next record, or else fails as the script did, and sets `*culprit`.
MUST_CHECK bool held_give(Held *held, Vm *vm, Culprit *culprit);
