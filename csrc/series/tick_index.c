#include "series/tick_index.h"

static const TickIndex UNUSED_INDEX = {.least = INT64_MAX, .greatest = INT64_MIN};

TickIndex *tick_index_of(Series *series) {
    if (!series->index && series->size >= FEWEST_INDEXED &&
        (series->index = malloc(sizeof(TickIndex)))) {
        *series->index = UNUSED_INDEX;
    }
    return series->index;
}

void tick_index_free(TickIndex *index) {
    free(index->slots);
    free(index);
}

// The slot of a tick, or the empty one where it would go.
static uint32_t *slot_of(const TickIndex *index, const int64_t *ticks, int64_t tick) {
    size_t mask = index->slot_count - 1, at = word_hash((uint64_t)tick, TYPE_LONG) & mask;
    while (index->slots[at] && ticks[index->slots[at] - 1] != tick) {
        at = (at + 1) & mask;
    }
    return &index->slots[at];
}

static bool hash_ticks(TickIndex *index, const Series *series) {
    if (index->slot_count < 2 * series->size) {
        size_t count = (size_t)4 << (63 - __builtin_clzll(series->size));
        free(index->slots);
        index->slots = calloc(count, sizeof *index->slots);
        index->slot_count = index->slots ? count : 0;
        index->hashed = 0;
    }
    for (; index->slots && index->hashed < series->size; index->hashed++) {
        uint32_t *slot = slot_of(index, series->ticks, series->ticks[index->hashed]);
        *slot = *slot ? *slot : (uint32_t)index->hashed + 1;
    }
    return index->slots;
}

size_t series_search_tick(Series *series, int64_t tick) {
    enum { SCANS_THAT_HASHING_COSTS = 16 };
    TickIndex *index = tick_index_of(series);
    if (index && ++index->searches > SCANS_THAT_HASHING_COSTS && hash_ticks(index, series)) {
        uint32_t slot = *slot_of(index, series->ticks, tick);
        return slot ? slot - 1 : series->size;
    }
    size_t at = 0;
    while (at < series->size && series->ticks[at] != tick) {
        at++;
    }
    return at;
}

const TickIndex *series_measure_ticks(Series *series, TickIndex *unindexed) {
    *unindexed = UNUSED_INDEX;
    TickIndex *index = tick_index_of(series) ? series->index : unindexed;
    int64_t least = index->least, greatest = index->greatest;
    for (size_t i = index->measured; i < series->size; i++) {
        least = MIN(least, series->ticks[i]);
        greatest = MAX(greatest, series->ticks[i]);
    }
    index->measured = series->size;
    index->least = least;
    index->greatest = greatest;
    return index;
}
