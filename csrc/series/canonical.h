// Orders that depend only on what a series holds, not on how it was built.
#pragma once

#include "series/series.h"

// In place: by tick, then type, value, location and elevation.
MUST_CHECK bool series_sort_fully(Series *series, bool descending);

// Sorts the labels and the attributes by key.
MUST_CHECK bool series_sort_metadata(Series *series);

// The entries of a MAP of STRINGs, borrowed and sorted by key, for the caller to free; or NULL.
Entry *sorted_labels(const Map *labels);
