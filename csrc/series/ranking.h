// The nth smallest point of a range, for medians and percentiles. Equal keys rank by index.
//
// A range on its own is sorted only as far as the questions need. For long ranges that slide, the
// whole series is ranked once and a counting tree holds the ranks in range, at O(log n) a point.
#pragma once

#include "series/series.h"

typedef int64_t SortKey(const Series *series, size_t index);

typedef struct Ranking {
    bool uses_tree;
    // The range on its own.
    struct Candidate *candidates;
    size_t size, capacity;
    // The tree, which holds the points from `start` to `end`.
    size_t start, end, words;
    uint32_t *order, *ranks; // each is the inverse of the other
    uint64_t *members;       // a bit for each rank
    uint32_t *counts;        // a Fenwick tree over the words of `members`
} Ranking;

// With `slides`, the series and the key are the same from call to call.
MUST_CHECK bool ranking_move(Ranking *ranking, const Series *series, SortKey *key, size_t start,
                             size_t end, bool slides);

// The index in the series of the point that `rank` others in the range come before.
size_t ranking_at(Ranking *ranking, size_t rank);

INLINE void ranking_free(const Ranking *ranking) {
    if (ranking->candidates || ranking->order || ranking->ranks || ranking->members ||
        ranking->counts) { // most have none
        free(ranking->candidates);
        free(ranking->order);
        free(ranking->ranks);
        free(ranking->members);
        free(ranking->counts);
    }
}
