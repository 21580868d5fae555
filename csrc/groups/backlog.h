// Rows that a shard puts off until the input has ended, and then takes a group at a time: because
// they are to be sorted, or because the groups no longer fit in memory.
#pragma once

#include "groups/late_output.h"
#include "groups/resident.h"

typedef struct Backlog {
    Shard *shard;
    Value order;      // a LIST of cells, or of names in a MAP, to sort each group by
    bool is_by_group; // the output comes group by group, and not in the order of the input
    size_t memory;
    // Rows that are to be sorted, for as long as they fit. It is otherwise all zeros, and the
    // sorters have them.
    Resident resident;
    // Rows by key, each group after its frame. If it is by group, only those that `firsts` has no
    // room for.
    Sorter *by_key;
    // If it is by group: rows by the first position of their group, and then in order.
    Sorter *in_order;
    GroupTable firsts;
    LateOutput emitted; // if it is not by group
    Chunk chunk;        // of the rows that the shard is given
    Buffer provenances; // of those
    Buffer row, key, packed;
} Backlog;

// Takes the shard's groups out of memory. The shard must then be told that it `is_sorted`. It
// borrows `order`, and starts as all zeros.
MUST_CHECK bool backlog_start(Backlog *backlog, Shard *shard, Value order, bool is_by_group,
                              Budget budget);
void backlog_finalize(Backlog *backlog);

// Takes the rows of the shard's lane. A row that fails later has that `origin`.
MUST_CHECK bool backlog_add(Backlog *backlog, uint32_t origin);

// Runs and ends every group. Its outcomes are those of shard_run, but unless it is by group the
// output stays empty, and the records wait in `emitted`.
Outcome backlog_run(Backlog *backlog, Output *output);

// Those up to a position.
INLINE Outcome backlog_give(Backlog *backlog, Output *output, uint64_t last) {
    return late_output_give(&backlog->emitted, backlog->shard, output, last);
}
