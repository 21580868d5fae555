#include "library/analytics/stl.h"

#include <stdio.h>

// Options

enum { DEFAULT_SEASONAL_NEIGHBOURS = 7, ROBUST_PASSES = 15 };

static bool is_option_name(Value key) {
    static const char *const names[] = {"BANDWIDTH", "DEGREE", "SPEED"};
    static const char smoothers[] = {'S', 'L', 'T', 'P'};
    size_t size = is_string(key) ? size_of(key) : 0;
    if (size > 2 && key.bytes[size - 2] == '_' &&
        memchr(smoothers, key.bytes[size - 1], sizeof smoothers)) {
        size -= 2;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (size == strlen(names[i]) && memcmp(key.bytes, names[i], size) == 0) {
            return true;
        }
    }
    return string_is(key, "PERIOD") || string_is(key, "PRECISION") || string_is(key, "ROBUSTNESS");
}

static bool require_options(Vm *vm, const Map *options) {
    FOR_ENTRIES (entry, options) {
        bool flag = string_is(entry->key, "ROBUST");
        if (!flag && !is_option_name(entry->key)) {
            return fail(vm, "knows only the options PERIOD, PRECISION, ROBUST, ROBUSTNESS, and "
                            "BANDWIDTH, DEGREE and SPEED, alone or with _S, _L, _T or _P");
        }
        if (flag ? !is_boolean(entry->value) : !is_long(entry->value)) {
            return fail(vm, "needs a %s for %.*s", flag ? "BOOLEAN" : "LONG", SHOWN(entry->key));
        }
    }
    return true;
}

static int64_t option(Value options, const char *name, int64_t otherwise) {
    const Value *value = is_absent(options) ? NULL : map_find_text(options.map, name);
    return value ? value->integer : otherwise;
}

// NAME_S and the like come before NAME.
static int64_t smoother_option(Value options, const char *name, char smoother, int64_t otherwise) {
    char specific[sizeof "BANDWIDTH_S"];
    (void)snprintf(specific, sizeof specific, "%s_%c", name, smoother);
    return option(options, specific, option(options, name, otherwise));
}

static bool read_smoother(Vm *vm, Value options, char smoother, int64_t neighbours, Loess *loess) {
    bool seasonal = smoother == 'S', finish = smoother == 'P';
    neighbours = smoother_option(options, "BANDWIDTH", smoother, neighbours);
    int64_t degree = smoother_option(options, "DEGREE", smoother, finish ? 2 : 1);
    int64_t skipped = smoother_option(options, "SPEED", smoother, MAX(neighbours, 0) / 10);
    if (neighbours < 0 ? !seasonal : neighbours == 0 && !finish) {
        return fail(vm, "cannot use a BANDWIDTH_%c of %" PRId64, smoother, neighbours);
    }
    int least_degree = !seasonal && neighbours > 0;
    if (degree < least_degree || degree > MAX_LOESS_DEGREE) {
        return fail(vm, "needs a DEGREE_%c from %d to %d", smoother, least_degree,
                    MAX_LOESS_DEGREE);
    }
    *loess = (Loess){.neighbours = (size_t)MAX(neighbours, 0),
                     .degree = (size_t)degree,
                     .stride = (double)skipped + 1};
    return skipped >= 0 || fail(vm, "needs a SPEED_%c that is not negative", smoother);
}

// Where the paper rounds up to an odd number, Warp 10 does this, and every result depends on it.
static int64_t widened(double neighbours) {
    int64_t whole = double_to_long(ceil(neighbours));
    return whole <= 0 ? 1 : whole == 2 || whole == 3 ? whole : whole + 1;
}

bool stl_configure(Vm *vm, Value options, int64_t period, int64_t seasonal_neighbours, Stl *stl) {
    if (!is_absent(options) && !require_options(vm, options.map)) {
        return false;
    }
    if (period < 2 || period > MAX_SERIES_SIZE || option(options, "PERIOD", period) != period) {
        return fail(vm, "needs one PERIOD, of at least 2 buckets");
    }
    bool robust = option(options, "ROBUST", false);
    stl->period = (size_t)period;
    stl->inner_passes = option(options, "PRECISION", robust ? 1 : 2);
    stl->robust_passes = option(options, "ROBUSTNESS", robust ? ROBUST_PASSES : 0);
    if (stl->inner_passes < 1 || stl->robust_passes < 0) {
        return fail(vm, "needs a PRECISION of at least 1 and a ROBUSTNESS of at least 0");
    }
    seasonal_neighbours = smoother_option(options, "BANDWIDTH", 'S', seasonal_neighbours);
    double trend_neighbours = 1.5 * (double)period / (1 - 1.5 / (double)seasonal_neighbours);
    return read_smoother(vm, options, 'S', seasonal_neighbours, &stl->seasonal) &&
           read_smoother(vm, options, 'L', widened((double)period), &stl->low_pass) &&
           read_smoother(vm, options, 'T', widened(trend_neighbours), &stl->trend) &&
           read_smoother(vm, options, 'P', 0, &stl->finish);
}

// The decomposition

typedef struct Decomposition {
    Vm *vm;
    const Stl *stl;
    size_t count;     // of buckets
    double *values;   // for each bucket, if it has a point
    double *weights;  // for each bucket; 0 if it has no point
    double *numbers;  // 0, 1, 2...
    double *cycles;   // the smoothed phases, from a period before to a period after
    double *smoothed; // the output of the latest smoother
    Scatter gathered; // and its input
    double *seasonal, *trend;
} Decomposition;

// Gathers every `step`th point less a part, at x = 1, 2, 3... If there is none, the last ones stay.
static void gather(Decomposition *work, size_t first, size_t step, const double *part) {
    Scatter *points = &work->gathered;
    size_t size = 0;
    for (size_t bucket = first, x = 1; bucket < work->count; bucket += step, x++) {
        if (work->weights[bucket] != 0) {
            points->x[size] = (double)x;
            points->y[size] = work->values[bucket] - part[bucket];
            points->robustness[size++] = work->weights[bucket];
        }
    }
    points->size = size > 0 ? size : points->size;
}

static void fill_with_mean(Scatter points, double *means, size_t count) {
    double sum = 0, total = 0;
    for (size_t i = 0; i < points.size; i++) {
        sum += points.robustness[i] * points.y[i];
        total += points.robustness[i];
    }
    for (size_t i = 0; i < count; i++) {
        means[i] = sum / total;
    }
}

// `first_phase` has a point. A phase with none, such as Sundays, follows the one before it.
static bool smooth_phases(Decomposition *work, size_t first_phase) {
    size_t period = work->stl->period;
    for (size_t i = 0; i < period; i++) {
        size_t phase = (first_phase + i) % period;
        size_t length = (work->count + period - 1 - phase) / period + 2;
        gather(work, phase, period, work->trend);
        if (work->stl->seasonal.neighbours == 0) {
            fill_with_mean(work->gathered, work->smoothed, length);
        } else if (!loess_smooth(work->vm, work->stl->seasonal, work->gathered, work->numbers,
                                 length, work->smoothed)) {
            return false;
        }
        for (size_t cycle = 0; cycle < length; cycle++) {
            work->cycles[cycle * period + phase] = work->smoothed[cycle];
        }
    }
    return true;
}

// Writes `count - width + 1` means, which may replace the values.
static void moving_mean(const double *values, size_t count, size_t width, double *means) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        if (i + 1 >= width) {
            double oldest = values[i + 1 - width];
            means[i + 1 - width] = sum / (double)width;
            sum -= oldest;
        }
    }
}

static bool smooth_buckets(const Decomposition *work, Loess loess, Scatter points, double *out) {
    loess.neighbours = MIN(loess.neighbours, work->count);
    return loess_smooth(work->vm, loess, points, work->numbers + 1, work->count, out);
}

static bool inner_pass(Decomposition *work, size_t first_phase) {
    size_t period = work->stl->period, count = work->count;
    if (!vm_poll(work->vm) || !smooth_phases(work, first_phase)) {
        return false;
    }
    moving_mean(work->cycles, count + 2 * period, period, work->smoothed);
    moving_mean(work->smoothed, count + period + 1, period, work->smoothed);
    moving_mean(work->smoothed, count + 2, 3, work->smoothed);
    Scatter drift = {work->numbers + 1, work->smoothed, NULL, count};
    if (!smooth_buckets(work, work->stl->low_pass, drift, work->seasonal)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        work->seasonal[i] = work->cycles[period + i] - work->seasonal[i];
    }
    gather(work, 0, 1, work->seasonal);
    return smooth_buckets(work, work->stl->trend, work->gathered, work->trend);
}

static bool discount_outliers(const Decomposition *work, Scatter points) {
    double *residuals = work->smoothed;
    for (size_t i = 0; i < points.size; i++) {
        size_t bucket = (size_t)points.x[i];
        residuals[i] = points.y[i] - work->seasonal[bucket] - work->trend[bucket];
    }
    if (!weigh_residuals(residuals, points.size)) {
        return false;
    }
    for (size_t i = 0; i < points.size; i++) {
        work->weights[(size_t)points.x[i]] = residuals[i];
    }
    return true;
}

static bool run_passes(Decomposition *work, Scatter points) {
    const Stl *stl = work->stl;
    bool ok = true;
    for (int64_t outer = 0; ok && outer <= stl->robust_passes; outer++) {
        ok = outer == 0 || discount_outliers(work, points);
        for (int64_t inner = 0; ok && inner < stl->inner_passes; inner++) {
            ok = inner_pass(work, (size_t)points.x[0] % stl->period);
        }
    }
    if (!ok || stl->finish.neighbours == 0) {
        return ok;
    }
    memcpy(work->smoothed, work->seasonal, work->count * sizeof(double));
    Scatter rough = {work->numbers + 1, work->smoothed, NULL, work->count};
    return smooth_buckets(work, stl->finish, rough, work->seasonal);
}

bool stl_decompose(Vm *vm, const Stl *stl, Scatter points, size_t count, double *seasonal,
                   double *trend) {
    if (stl->period > count) {
        return fail(vm, "needs at least one whole period of %zu buckets", stl->period);
    }
    Decomposition work = {.vm = vm, .stl = stl, .count = count};
    double **arrays[] = {
        &work.values,   &work.weights,    &work.numbers,    &work.cycles,
        &work.smoothed, &work.gathered.x, &work.gathered.y, &work.gathered.robustness};
    size_t room = count + 2 * stl->period;
    SCRATCH double *memory = calloc(room, COUNT_OF(arrays) * sizeof *memory);
    if (!memory) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        *arrays[i] = memory + i * room;
    }
    for (size_t i = 0; i < room; i++) {
        work.numbers[i] = (double)i;
    }
    for (size_t i = 0; i < points.size; i++) {
        work.values[(size_t)points.x[i]] = points.y[i];
        work.weights[(size_t)points.x[i]] = 1;
    }
    work.seasonal = seasonal;
    work.trend = memset(trend, 0, count * sizeof *trend);
    return run_passes(&work, points);
}

// Series

static bool number_buckets(Vm *vm, const Series *series, double *numbers) {
    Buckets buckets = series->buckets;
    for (size_t i = 0; i < series->size; i++) {
        uint64_t age = (uint64_t)buckets.last - (uint64_t)series->ticks[i];
        uint64_t back = age / (uint64_t)buckets.span;
        if (series->ticks[i] > buckets.last || age % (uint64_t)buckets.span != 0 ||
            back >= (uint64_t)buckets.count ||
            (i > 0 && series->ticks[i] == series->ticks[i - 1])) {
            return fail(vm, "needs each point to have a bucket of its own: use BUCKETIZE");
        }
        numbers[i] = (double)((uint64_t)buckets.count - 1 - back);
    }
    return true;
}

double *bucket_numbers(Vm *vm, Series *series) {
    bool ok = require_bucketized(vm, series) && require_few_gaps(vm, series) &&
              series_sort(series, false);
    double *numbers = ok ? allocate(series->size, sizeof *numbers) : NULL;
    if (numbers && !number_buckets(vm, series, numbers)) {
        free(numbers);
        return NULL;
    }
    return numbers;
}

static bool name_part(Vm *vm, Value part, const char *suffix) {
    if (is_absent(part)) {
        return false;
    }
    OWNED_BUFFER Buffer text = {0};
    buffer_add_string(&text, part.series->name);
    buffer_printf(&text, "%s%s", text.size > 0 ? "_" : "", suffix);
    assign(&part.series->name, buffer_string(vm->heap, &text));
    return !is_absent(part.series->name);
}

static Value decompose(Vm *vm, Value gts, const Value *args) {
    Series *series = gts.series;
    Stl stl;
    if (!require_options(vm, args[1].map) || !require_numeric(vm, series) ||
        !stl_configure(vm, args[1], option(args[1], "PERIOD", 0), DEFAULT_SEASONAL_NEIGHBOURS,
                       &stl)) {
        return ABSENT;
    }
    SCRATCH double *x = bucket_numbers(vm, series), *y = copy_samples(series);
    OWNED Value seasonal = x && y ? with_blank_buckets(series) : ABSENT;
    OWNED Value trend = is_absent(seasonal) ? ABSENT : with_blank_values(seasonal.series);
    bool ok = name_part(vm, trend, "trend") && name_part(vm, seasonal, "seasonal") &&
              stl_decompose(vm, &stl, (Scatter){x, y, NULL, series->size}, trend.series->size,
                            doubles_of(seasonal.series), doubles_of(trend.series));
    return ok ? list_of(vm->heap, (Value[]){seasonal, trend}, 2) : ABSENT;
}

FOR_EACH_GTS(decompose, "STL", "series:GTS|LIST options:MAP -> LIST",
             "Splits bucketized series into [ seasonal trend ], given a PERIOD in buckets.")
