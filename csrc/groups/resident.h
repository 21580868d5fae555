// The rows of a backlog that are to be sorted, while they fit in memory. They lie in one large
// chunk, which the shard reads in place: only the list of its rows is sorted.
#pragma once

#include "groups/shard.h"

typedef struct Resident {
    Shard *shard;
    const List *order; // as in Backlog
    bool is_by_group;  // each row then has the position of its group's end
    // After the cells of the records, it has a column for each of the order that is a name.
    Chunk chunk;
    size_t *order_columns;
    Provenance *provenances; // as many as the chunk has room for
    Heap heap;               // for sort_rows
    const KeyRun *unsorted;  // the next group to be sorted, once the chunk is sealed
} Resident;

// Borrows `order`.
MUST_CHECK bool resident_init(Resident *resident, Shard *shard, const List *order,
                              bool is_by_group);

// Leaves it as all zeros.
void resident_finalize(Resident *resident);

// Takes the rows of the shard's lane, which is still key by key.
MUST_CHECK bool resident_add(Resident *resident, uint32_t origin);

// Whether more rows must go elsewhere. It allows for what sorting them may take.
bool resident_is_full(const Resident *resident, size_t memory);

// Lets the shard go on to the next of the sorted rows, if there are any.
MUST_CHECK bool resident_feed(Resident *resident);
