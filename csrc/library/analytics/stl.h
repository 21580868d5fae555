// Seasonal-trend decomposition by loess (Cleveland, Cleveland, McRae and Terpenning, 1990).
#pragma once

#include "library/analytics/loess.h"

typedef struct Stl {
    size_t period;
    int64_t inner_passes, robust_passes;
    Loess seasonal; // with no neighbours, each phase of the cycle gets its mean
    Loess low_pass, trend;
    Loess finish; // of the seasonal part, unless it has no neighbours
} Stl;

// `options` is a script's MAP, or ABSENT. It may replace `seasonal_neighbours`.
MUST_CHECK bool stl_configure(Vm *vm, Value options, int64_t period, int64_t seasonal_neighbours,
                              Stl *stl);

// Sorts a bucketized series, and returns the number of each point's bucket from the oldest, for the
// caller to free. NULL on failure, as when a point is in no bucket.
double *bucket_numbers(Vm *vm, Series *series);

// Writes both parts for `count` buckets. There is at least one point, and each x is a bucket
// number.
MUST_CHECK bool stl_decompose(Vm *vm, const Stl *stl, Scatter points, size_t count,
                              double *seasonal, double *trend);
