// LOWESS and exponential smoothing.
#include "library/analytics/loess.h"
#include "library/series/filler.h"

// Each point is judged by the estimate for its bucket.
static bool reweigh(Scatter points, const double *targets, const Series *smoothed) {
    for (size_t i = 0, at = 0; i < points.size; i++) {
        while (at + 1 < smoothed->size && targets[at] < points.x[i]) {
            at++;
        }
        points.robustness[i] = points.y[i] - doubles_of(smoothed)[at];
    }
    return weigh_residuals(points.robustness, points.size);
}

static Value smooth(Vm *vm, Series *series, Loess loess, int64_t passes) {
    if (!require_numeric(vm, series) || !series_sort(series, false) || !require_curve(vm, series) ||
        !require_few_gaps(vm, series)) {
        return ABSENT;
    }
    OWNED Value result = with_blank_buckets(series);
    if (is_absent(result) || result.series->size == 0) {
        return take(&result);
    }
    const Series *smoothed = result.series;
    SCRATCH double *x = times_since_start(series, series), *y = copy_samples(series);
    SCRATCH double *targets = times_since_start(series, smoothed);
    SCRATCH double *robustness = allocate(series->size, sizeof *robustness);
    Scatter points = {x, y, NULL, series->size};
    loess.neighbours = MIN(loess.neighbours, smoothed->size);
    bool ok = x && y && targets && robustness &&
              loess_smooth(vm, loess, points, targets, smoothed->size, doubles_of(smoothed));
    points.robustness = robustness;
    for (int64_t pass = 0; ok && pass < passes; pass++) {
        ok = vm_poll(vm) && reweigh(points, targets, smoothed) &&
             loess_smooth(vm, loess, points, targets, smoothed->size, doubles_of(smoothed));
    }
    return ok ? take(&result) : ABSENT;
}

static bool require_neighbours(Vm *vm, Value count) {
    return count.integer >= 1 || fail(vm, "needs at least 1 neighbour");
}

static Value lowess_one(Vm *vm, Value series, const Value *args) {
    return smooth(vm, series.series, (Loess){.neighbours = (size_t)args[1].integer, .degree = 1},
                  0);
}

FUNCTION(lowess, "LOWESS", "series:GTS|LIST neighbours:LONG -> GTS|LIST",
         "Smooths series by fitting a line to the neighbours of each tick or bucket.") {
    return require_neighbours(vm, args[1]) && push_for_each(vm, args, ONLY_GTS, lowess_one);
}

static Value robust_lowess_one(Vm *vm, Value series, const Value *args) {
    Loess loess = {.neighbours = (size_t)args[1].integer,
                   .degree = (size_t)args[4].integer,
                   .stride = (double)args[3].integer};
    return smooth(vm, series.series, loess, args[2].integer);
}

FUNCTION(robust_lowess, "RLOWESS",
         "series:GTS|LIST neighbours:LONG passes:LONG stride:LONG degree:LONG -> GTS|LIST",
         "LOWESS with passes that discount outliers, interpolating within `stride` of each fit.") {
    if (args[2].integer < 0) {
        return fail(vm, "needs a number of passes that is not negative");
    }
    if (args[4].integer < 1 || args[4].integer > MAX_LOESS_DEGREE) {
        return fail(vm, "needs a degree from 1 to %d", MAX_LOESS_DEGREE);
    }
    return require_neighbours(vm, args[1]) && push_for_each(vm, args, ONLY_GTS, robust_lowess_one);
}

static bool require_factor(Vm *vm, Value factor) {
    return (as_double(factor) > 0 && as_double(factor) < 1) ||
           fail(vm, "needs a smoothing factor between 0 and 1, both excluded");
}

static bool sort_for_smoothing(Vm *vm, Series *series) {
    return require_numeric(vm, series) &&
           (series->size >= 2 || fail(vm, "needs at least 2 values")) && series_sort(series, false);
}

static Value single_smoothing_one(Vm *vm, Value gts, const Value *args) {
    Series *series = gts.series;
    Value result = sort_for_smoothing(vm, series) ? with_blank_values(series) : ABSENT;
    if (is_absent(result)) {
        return ABSENT;
    }
    double alpha = as_double(args[1]), level = series_real(series, 0);
    double *levels = doubles_of(result.series);
    levels[0] = level;
    for (size_t i = 1; i < series->size; i++) {
        levels[i] = level = alpha * series_real(series, i) + (1 - alpha) * level;
    }
    return result;
}

FUNCTION(single_smoothing, "SINGLEEXPONENTIALSMOOTHING", "series:GTS|LIST alpha:NUMBER -> GTS|LIST",
         "A moving average in which each new value has the weight `alpha`.") {
    return require_factor(vm, args[1]) && push_for_each(vm, args, ONLY_GTS, single_smoothing_one);
}

static Value double_smoothing_one(Vm *vm, Value gts, const Value *args) {
    const Series *series = gts.series;
    OWNED Value tail =
        sort_for_smoothing(vm, gts.series) ? series_slice(gts.series, 1, series->size - 1) : ABSENT;
    if (is_absent(tail)) {
        return ABSENT;
    }
    OWNED Value levels = with_blank_values(tail.series), slopes = with_blank_values(tail.series);
    if (is_absent(levels) || is_absent(slopes)) {
        return ABSENT;
    }
    double alpha = as_double(args[1]), beta = as_double(args[2]);
    double level = series_real(series, 1), slope = level - series_real(series, 0);
    for (size_t i = 0; i < tail.series->size; i++) {
        if (i > 0) {
            double next = alpha * series_real(tail.series, i) + (1 - alpha) * (level + slope);
            slope = beta * (next - level) + (1 - beta) * slope;
            level = next;
        }
        doubles_of(levels.series)[i] = level;
        doubles_of(slopes.series)[i] = slope;
    }
    return list_of(vm->heap, (Value[]){levels, slopes}, 2);
}

FUNCTION(double_smoothing, "DOUBLEEXPONENTIALSMOOTHING",
         "series:GTS|LIST alpha:NUMBER beta:NUMBER -> LIST",
         "Holt's smoothing: the series [ level slope ], from the second point on.") {
    return require_factor(vm, args[1]) && require_factor(vm, args[2]) &&
           push_for_each(vm, args, ONLY_GTS, double_smoothing_one);
}
