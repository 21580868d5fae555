// What a shard emits out of order, to be given by position once it has all been emitted. It goes to
// a sorter only if it outgrows its budget.
#pragma once

#include "groups/shard.h"
#include "shuffle/sorter.h"

typedef struct LateOutput {
    size_t memory, weight;
    // For rows and then for ends, a Buffer of entries for each range of positions. One is small
    // enough to be sorted in the cache.
    Buffer buckets[2];
    Sorter *sorter;
    bool has_overflowed;

    size_t opened;        // buckets, of which the last is being given
    Buffer starts, order; // of its entries: where each lies, and their ranks
    size_t count, given;  // of those
    uint64_t base;        // its first position
    const char *entries;  // its bytes
    const char *next;     // the entry to be given, or NULL
    uint64_t next_position;
} LateOutput;

MUST_CHECK bool late_output_init(LateOutput *late, Budget budget);
void late_output_finalize(LateOutput *late);

// Empties the output of a run. It returns that run's outcome, unless it fails itself.
Outcome late_output_hold(LateOutput *late, Vm *vm, Output *output, Outcome outcome);

// What was emitted up to a position.
Outcome late_output_give(LateOutput *late, Shard *shard, Output *output, uint64_t last);
