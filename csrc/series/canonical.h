// Order and equality that depend only on what a series holds, not on how it was built.
#pragma once

#include "series/series.h"

// In place: by tick, then type, value, location and elevation. Descending, the points of each type
// stay together, as in Warp 10: first the type whose newest point is the oldest.
MUST_CHECK bool series_sort_fully(Series *series, bool descending);

// Sorts the labels and the attributes by key.
MUST_CHECK bool series_sort_metadata(Series *series);

// Sorts by tick, in place, and keeps only the last point that was added at each.
MUST_CHECK bool series_keep_latest(Series *series);

// Whether two series have the same metadata, buckets and points, in the same order.
bool series_equal(const Series *a, const Series *b);

// The entries of a MAP, borrowed and sorted by their STRING keys, for the caller to free; or NULL.
Entry *sorted_labels(const Map *labels);
void sort_labels_into(const Map *labels, Entry *entries);
