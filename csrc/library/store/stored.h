// A series as a store holds it: in order of tick, with the latest point for each, and as a GTS if
// one can hold its values. An update takes time by its own size, and by how late its points are.
#pragma once

#include "series/series.h"

typedef struct Stored {
    Value series;
    // The points from here on came out of order, and none has the tick of a point before here.
    size_t ordered;
    size_t replaced; // points, whose text or type may still take room
} Stored;

// Starts as `model`, with no points.
MUST_CHECK bool stored_init(Stored *stored, Heap *heap, const Series *model);

// Takes the attributes too, if there are any. `piece` is in the same heap.
MUST_CHECK bool stored_update(Stored *stored, const Series *piece);

// From `start` to `end`, both included.
MUST_CHECK bool stored_delete(Stored *stored, int64_t start, int64_t end);

// A clone. While that lives, an update has to copy the points.
Value stored_read(Stored *stored);
