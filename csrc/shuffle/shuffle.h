// The shuffle of a MapReduce: each distinct key, in first-seen order, with the LIST of its values
// in the order that they came. Past its budget it spills, and gives the same.
//
// Add the records, end them, regroup each partition if there are any, and take the groups. Only
// regrouping, and reading what has been taken, may be done on several threads at once.
#pragma once

#include "job/batch.h"
#include "shuffle/grouper.h"

typedef struct Shuffle {
    _Atomic size_t references; // the owner's, and one for each of its sources and branches
    struct Shuffle *trunk;     // if it is a branch
    GroupingSite site;
    Grouper grouper;
    uint64_t records;
    bool holds_code; // as a heap may
    // Holds the values that are quicker to copy than to pack, until the table is full, and those
    // that cannot be packed at all. NULL if the groups are to be scattered.
    Batch *kept;
    Batch *odd_keys; // its one record has a MAP that numbers the keys that cannot be packed
    Buffer scratch;
    size_t groups_taken;
    Merge merge;
} Shuffle;

// With `scatters`, it never spills, and its groups are for other processes. NULL if memory runs
// out.
Shuffle *shuffle_new(Budget budget, bool scatters);
void shuffle_release(Shuffle *shuffle);

// The memory that its groups take.
size_t shuffle_weight(const Shuffle *shuffle);

MUST_CHECK bool shuffle_add(Vm *vm, Shuffle *shuffle, const Batch *batch);

// Packs a batch's records at the end of a parcel, for another shuffle of this process to gather.
// If they have values that are best kept, it packs none, and is of no more use.
MUST_CHECK bool shuffle_parcel(Vm *vm, Shuffle *shuffle, const Batch *batch, Buffer *parcel,
                               bool *is_packed);

// Moves each group to the end of one of the buffers, which is the same for a key in every process.
MUST_CHECK bool shuffle_scatter(Vm *vm, Shuffle *shuffle, Buffer *buckets, size_t count);

// Adds a parcel, or what was scattered to a bucket. It has READ_SLACK after it.
MUST_CHECK bool shuffle_gather(Vm *vm, Shuffle *shuffle, Text bucket);

// Once a shuffle has spilled, other threads can write to its file. Each makes a new shuffle a
// branch, gathers parcels into that and ends it. The trunk then adopts them, in order.
MUST_CHECK bool shuffle_branch(Shuffle *shuffle, Shuffle *trunk, size_t threads);
MUST_CHECK bool shuffle_adopt(Vm *vm, Shuffle *shuffle, const Shuffle *branch);

// Gives the number of partitions that must be regrouped, which is 0 if nothing has spilled.
MUST_CHECK bool shuffle_end(Vm *vm, Shuffle *shuffle, size_t *partitions);

// `threads` is how many may be doing this at once.
MUST_CHECK bool shuffle_regroup(Vm *vm, const Shuffle *shuffle, size_t partition, size_t threads);

// Gives a source of the next few groups, or NULL after the last.
MUST_CHECK bool shuffle_take(Vm *vm, Shuffle *shuffle, Source **source);
