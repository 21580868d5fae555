// The centre and spread of a series, and its values measured by them.
#include "library/analytics/samples.h"

static Value rescaled(Series *series, Spread spread) {
    Value result = series_with_new_values(series, TYPE_DOUBLE);
    for (size_t i = 0; !is_absent(result) && i < series->size; i++) {
        result.series->values[i].real = (series_real(series, i) - spread.centre) / spread.deviation;
    }
    return result;
}

// LONGs are taken from the first, so that large ones keep their differences.
static double offset_at(const Series *series, size_t index) {
    const Cell *values = series->values;
    int64_t difference;
    return series->type == TYPE_DOUBLE ? values[index].real
           : __builtin_sub_overflow(values[index].integer, values[0].integer, &difference)
               ? (double)values[index].integer - (double)values[0].integer
               : (double)difference;
}

static Value scaled_by_range(Series *series, bool from_mean) {
    if (!series_has_numbers(series)) {
        return series_clone(series);
    }
    double least = INFINITY, greatest = -INFINITY, sum = 0;
    for (size_t i = 0; i < series->size; i++) {
        double value = offset_at(series, i);
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
        sum += value;
    }
    double origin = from_mean ? sum / (double)series->size : least;
    Value result = series_with_new_values(series, TYPE_DOUBLE);
    for (size_t i = 0; !is_absent(result) && i < series->size; i++) {
        result.series->values[i].real =
            least == greatest ? 1 : (offset_at(series, i) - origin) / (greatest - least);
    }
    return result;
}

static Value normalize_one(MAYBE_UNUSED Vm *vm, Value gts, MAYBE_UNUSED const Value *args) {
    return scaled_by_range(gts.series, false);
}

static Value isonormalize_one(MAYBE_UNUSED Vm *vm, Value gts, MAYBE_UNUSED const Value *args) {
    return scaled_by_range(gts.series, true);
}

FOR_EACH_GTS(normalize_one, "NORMALIZE", "series:GTS|LIST -> GTS|LIST",
             "Values scaled to run from 0 to 1. If they are all equal, they become 1.")

FOR_EACH_GTS(
    isonormalize_one, "ISONORMALIZE", "series:GTS|LIST -> GTS|LIST",
    "Values less their mean, divided by their range. If they are all equal, they become 1.")

static bool measure(const Series *series, bool bessel, Spread *spread) {
    SCRATCH double *copy = series->type == TYPE_LONG ? copy_samples(series) : NULL;
    if (series->type == TYPE_LONG && !copy) {
        return false;
    }
    *spread = mean_and_deviation(copy ? copy : doubles_of(series), series->size, bessel);
    return true;
}

static Value standardize_one(MAYBE_UNUSED Vm *vm, Value gts, MAYBE_UNUSED const Value *args) {
    if (!series_has_numbers(gts.series) || gts.series->size == 0) {
        return series_clone(gts.series);
    }
    Spread spread;
    if (!measure(gts.series, true, &spread)) {
        return ABSENT;
    }
    spread.deviation = spread.deviation == 0 ? 1 : spread.deviation;
    return rescaled(gts.series, spread);
}

FOR_EACH_GTS(standardize_one, "STANDARDIZE", "series:GTS|LIST -> GTS|LIST",
             "Values less their mean, divided by their standard deviation unless that is 0.")

static Value score_one(Vm *vm, Value gts, const Value *args) {
    Series *series = gts.series;
    bool by_median = args[1].integer;
    SCRATCH double *scratch = allocate(by_median ? series->size : 0, sizeof *scratch);
    if (!scratch || !require_doubles(vm, series)) {
        return ABSENT;
    }
    Spread spread = spread_of(doubles_of(series), series->size, by_median ? scratch : NULL);
    if (spread.deviation == 0) {
        vm_record_error(vm, "needs values that are not all equal");
        return ABSENT;
    }
    return rescaled(series, spread);
}

FOR_EACH_GTS(score_one, "ZSCORE", "series:GTS|LIST median:BOOLEAN -> GTS|LIST",
             "How many deviations each value lies from the mean, or from the median.")

static bool require_finite_numbers(Vm *vm, const Series *series) {
    for (size_t i = 0; series->type == TYPE_DOUBLE && i < series->size; i++) {
        if (!isfinite(series->values[i].real)) {
            return fail(vm, "needs finite values, but point %zu has none", i);
        }
    }
    return require_series_of_numbers(vm, series);
}

FUNCTION(mu_sigma, "MUSIGMA", "gts:GTS bessel:BOOLEAN -> mean:DOUBLE deviation:DOUBLE",
         "The mean and the standard deviation, which is that of a sample with `bessel`.") {
    const Series *series = args[0].series;
    Spread spread;
    return require_finite_numbers(vm, series) &&
           (series->size > 0 || fail(vm, "needs at least one point")) &&
           measure(series, args[1].integer, &spread) && push_double(vm, spread.centre) &&
           push_double(vm, spread.deviation);
}

FUNCTION(sums, "NSUMSUMSQ", "gts:GTS -> count:LONG sum:DOUBLE squares:DOUBLE",
         "The number of values, their sum, and the sum of their squares.") {
    const Series *series = args[0].series;
    if (!require_finite_numbers(vm, series)) {
        return false;
    }
    long double sum = 0, squares = 0;
    for (size_t i = 0; i < series->size; i++) {
        Cell cell = series->values[i];
        long double value = series->type == TYPE_DOUBLE ? cell.real : (long double)cell.integer;
        sum += value;
        squares += value * value;
    }
    return push_long(vm, (int64_t)series->size) && push_double(vm, (double)sum) &&
           push_double(vm, (double)squares);
}
