// Folding a range of points with an associative operation, when one range follows another.
//
// A Fold keeps the running results on each side of a pivot, so a range that holds the pivot takes
// one operation. Ranges that slide, either way, cost O(1) each on average. Nothing is ever
// subtracted, so a huge or infinite value leaves no trace once it is out of the range.
#pragma once

#include "series/series.h"

// Up to this size a range is folded from left to right, which rounds exactly as Warp 10 does.
enum { SHORT_RANGE = 16 };

// What the operation works on. Each user gives the cells its own meaning.
typedef struct Summary {
    Cell first, second, third;
} Summary;

typedef Summary Lift(const void *context, size_t index);
typedef Summary Combine(const void *context, Summary left, Summary right);

typedef struct Summaries {
    Summary *items; // item n covers the n + 1 points nearest to the pivot
    size_t size, capacity;
} Summaries;

typedef struct Fold {
    size_t pivot;
    Summaries before, after;
} Fold;

MUST_CHECK bool summaries_grow(Summaries *summaries, size_t size);

INLINE void fold_free(const Fold *fold) {
    if (fold->before.items || fold->after.items) {
        free(fold->before.items);
        free(fold->after.items);
    }
}

// Moves the pivot if the range has left it. False if there is no memory for the summaries.
INLINE bool fold_prepare(Fold *fold, size_t start, size_t end) {
    if (start > fold->pivot || end < fold->pivot) {
        fold->pivot = start > fold->pivot ? end : start;
        fold->before.size = fold->after.size = 0;
    }
    size_t before = fold->pivot - start, after = end - fold->pivot;
    return (before <= fold->before.capacity || summaries_grow(&fold->before, before)) &&
           (after <= fold->after.capacity || summaries_grow(&fold->after, after));
}

// The summary of the `count` points on one side of the pivot.
INLINE Summary fold_side(Fold *fold, bool before, size_t count, const void *context, Lift *lift,
                         Combine *combine) {
    Summaries *side = before ? &fold->before : &fold->after;
    Summary *items = side->items;
    size_t size = side->size, pivot = fold->pivot;
    if (count <= size) {
        return items[count - 1];
    }
    if (size == 0) {
        items[size++] = lift(context, pivot - before);
    }
    Summary summary = items[size - 1];
    for (; size < count; size++) {
        items[size] = summary = before ? combine(context, lift(context, pivot - 1 - size), summary)
                                       : combine(context, summary, lift(context, pivot + size));
    }
    side->size = size;
    return summary;
}

// The range is not empty. `fold` is NULL where ranges do not overlap. It is all inlined, so that
// each operation gets loops of its own.
INLINE Summary fold_range(Fold *fold, size_t start, size_t end, const void *context, Lift *lift,
                          Combine *combine) {
    if (!fold || end - start <= SHORT_RANGE || !fold_prepare(fold, start, end)) {
        Summary summary = lift(context, start);
        for (size_t i = start + 1; i < end; i++) {
            summary = combine(context, summary, lift(context, i));
        }
        return summary;
    }
    if (start == fold->pivot) {
        return fold_side(fold, false, end - start, context, lift, combine);
    }
    Summary before = fold_side(fold, true, fold->pivot - start, context, lift, combine);
    return end == fold->pivot
               ? before
               : combine(context, before,
                         fold_side(fold, false, end - fold->pivot, context, lift, combine));
}
