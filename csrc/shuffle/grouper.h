// Brings the fragments of each key together, by hybrid hashing. They go to a table until that is
// full. From then on they go, by hash, to partitions in the spill file, and each of those is
// grouped afterwards in the same way.
#pragma once

#include "shuffle/key_table.h"

// What all the groupers of one shuffle share.
typedef struct GroupingSite {
    Spill spill;
    size_t memory;               // all of the budget, which is the most that one group may take
    const List *kept;            // see Packer.kept; or NULL
    _Atomic size_t usual_groups; // in the latest partition, and so probably in the next
} GroupingSite;

typedef struct Grouper {
    GroupingSite *site;
    size_t memory;  // for the table
    unsigned level; // how many groupers its fragments have been through
    KeyTable table;
    size_t partition_count, block_size;
    Run *partitions; // NULL until the table has been full
} Grouper;

void grouper_init(Grouper *grouper, GroupingSite *site, size_t memory, unsigned level);
void grouper_finalize(Grouper *grouper);

// Adds up to FRAGMENTS_AT_A_TIME. If a group cannot fit, it fails with the code "group_too_large".
MUST_CHECK bool grouper_add(Vm *vm, Grouper *grouper, const Fragment *fragments, size_t count);

// Makes the partitions. The caller then adds the table's groups again, and clears the table.
MUST_CHECK bool grouper_start_partitions(Grouper *grouper);

// Gives an empty grouper partitions like those of `trunk`, in its file, as one of so many threads.
MUST_CHECK bool grouper_start_branch(Grouper *grouper, const Grouper *trunk, size_t threads);

// Adds the fragments of a branch that has ended, whose places are counted from `base`.
MUST_CHECK bool grouper_adopt(Vm *vm, Grouper *grouper, const Grouper *branch, uint64_t base);

// After the last fragment, if there are partitions.
MUST_CHECK bool grouper_end_partitions(Vm *vm, Grouper *grouper);

// Replaces a partition with a run of its groups, sorted by their first records. Threads may do this
// at once for different partitions, each with `memory` for a table.
//
// The payload of each item is a byte, and then either a fragment or the Region that holds one. The
// latter is for large groups, so that a merge holds none of them in memory.
MUST_CHECK bool grouper_regroup(Vm *vm, const Grouper *grouper, size_t partition, size_t memory);

enum { GROUP_IN_PLACE, GROUP_APART };
