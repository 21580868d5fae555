// Cleveland's locally weighted regression, which LOWESS, STL and their kin share.
#pragma once

#include "library/analytics/samples.h"

enum { MAX_LOESS_DEGREE = 9 };

typedef struct Scatter {
    double *x, *y;      // `x` ascends
    double *robustness; // a weight for each point, or NULL
    size_t size;
} Scatter;

typedef struct Loess {
    size_t neighbours; // at least 1; more than there are points flattens the weights further
    size_t degree;
    double stride; // a target this near the last one fitted may be interpolated instead
} Loess;

// Estimates y at each of the ascending `targets`. There is at least one point.
MUST_CHECK bool loess_smooth(Vm *vm, Loess loess, Scatter points, const double *targets,
                             size_t count, double *estimates);

// Turns residuals into Tukey's bisquare weights, in place. False if memory runs out.
MUST_CHECK bool weigh_residuals(double *residuals, size_t count);

// Fails if a bucketized series is so sparse that filling it is surely a mistake.
MUST_CHECK bool require_few_gaps(Vm *vm, const Series *series);

// As with_blank_values for a sorted series, but a bucketized one gets a point in every bucket.
Value with_blank_buckets(Series *model);
