// What has been learnt of the ticks of a long series that is out of order, so that a script that
// adds a point and then asks about them need not go through them all each time.
#pragma once

#include "series/series.h"

// Each count is of the leading points that have been looked at.
typedef struct TickIndex {
    size_t measured;
    int64_t least, greatest;
    size_t distinct; // and in order
    size_t searches; // that were made without `slots`
    size_t hashed, slot_count;
    uint32_t *slots; // for each tick, 1 more than the index of its first point; or 0
} TickIndex;

enum { FEWEST_INDEXED = 64 };

// NULL for a short series, or if memory runs out.
TickIndex *tick_index_of(Series *series);

void tick_index_free(TickIndex *index);

// For any change of ticks but adding to them. series_reserve does this too.
INLINE void series_forget_ticks(Series *series) {
    if (UNLIKELY(series->index)) {
        tick_index_free(series->index);
        series->index = NULL;
    }
}

// As series_find_tick, for a series in any order.
size_t series_search_tick(Series *series, int64_t tick);

// The same with `least` and `greatest` up to date, or else `*unindexed`, filled likewise.
const TickIndex *series_measure_ticks(Series *series, TickIndex *unindexed);
