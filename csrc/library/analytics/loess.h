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
    double stride;          // a target this near the last one fitted may be interpolated instead
    double least_deviation; // of the neighbours' x, below which a line is taken to be level
    bool creeps; // the neighbours move on by one point for each target, even if others are nearer
} Loess;

// Estimates y at each of the ascending `targets`. There is at least one point.
MUST_CHECK bool loess_smooth(Vm *vm, Loess loess, Scatter points, const double *targets,
                             size_t count, double *estimates);

// Tukey's weight for a residual, as a share of the largest that counts.
INLINE double bisquare(double u) { return fabs(u) >= 1 ? 0 : (1 - u * u) * (1 - u * u); }

// Turns residuals into weights, in place. False if memory runs out.
MUST_CHECK bool weigh_residuals(double *residuals, size_t count);

// Fails if a bucketized series is so sparse that filling it is surely a mistake.
MUST_CHECK bool require_few_gaps(Vm *vm, const Series *series);

// As with_blank_values for a sorted series, but a bucketized one gets a point in every bucket.
Value with_blank_buckets(Series *model);
