// Fourier and wavelet transforms. NumPy does the first, and PyWavelets gives the filters of the
// second: see warpscript_if/_services/spectra.py.
#include "library/analytics/samples.h"

// A series with the name and labels of `model`, ticks that count from 0, and values to be written.
static Value indexed_series(Vm *vm, const Series *model) {
    OWNED Value result = blank_series(model, model->size);
    if (is_absent(result)) {
        return ABSENT;
    }
    Series *series = result.series;
    series->buckets = (Buckets){0};
    assign(&series->attributes, map_shared_empty(vm->heap));
    for (size_t i = 0; i < series->size; i++) {
        series->ticks[i] = (int64_t)i;
    }
    return is_absent(series->attributes) ? ABSENT : take(&result);
}

static Value spectrum(Vm *vm, Value gts, bool polar) {
    Value request[] = {gts, boolean_value(polar)};
    OWNED Value half = require_consecutive(vm, gts.series)
                           ? vm_call_host(vm, "half_spectrum", request, 2)
                           : ABSENT;
    OWNED Value even = is_absent(half) ? ABSENT : indexed_series(vm, gts.series);
    OWNED Value odd = is_absent(even) ? ABSENT : with_blank_values(even.series);
    if (is_absent(odd)) {
        return ABSENT;
    }
    // The values are real, so the second half of the spectrum is the conjugate of the first.
    const double *pairs = (const double *)half.bytes;
    size_t size = gts.series->size;
    for (size_t i = 0; i < size; i++) {
        size_t source = MIN(i, size - i);
        doubles_of(even.series)[i] = pairs[2 * source];
        doubles_of(odd.series)[i] = source == i ? pairs[2 * source + 1] : -pairs[2 * source + 1];
    }
    double duration = (double)size * (double)gts.series->buckets.span;
    Value parts[] = {even, odd, double_value((double)vm->settings.ticks_per_second / duration)};
    return list_of(vm->heap, parts, COUNT_OF(parts));
}

static Value cartesian_spectrum(Vm *vm, Value gts, MAYBE_UNUSED const Value *args) {
    return spectrum(vm, gts, false);
}

FOR_EACH_GTS(cartesian_spectrum, "FFT", "series:GTS|LIST -> LIST",
             "The Fourier transform of bucketized series: [ real imaginary hertz_per_tick ].")

static Value polar_spectrum(Vm *vm, Value gts, MAYBE_UNUSED const Value *args) {
    return spectrum(vm, gts, true);
}

FOR_EACH_GTS(polar_spectrum, "FFTAP", "series:GTS|LIST -> LIST",
             "The Fourier transform of bucketized series: [ amplitude phase hertz_per_tick ].")

FUNCTION(inverse_spectrum, "IFFT", "real:GTS imaginary:GTS -> GTS",
         "The real part of the inverse Fourier transform, at ticks that count from 0.") {
    Series *real = args[0].series, *imaginary = args[1].series;
    if (!require_doubles(vm, real) || !require_doubles(vm, imaginary) ||
        !series_sort(real, false) || !series_sort(imaginary, false)) {
        return false;
    }
    if (real->size != imaginary->size) {
        return fail(vm, "needs two series of one size");
    }
    OWNED Value values = vm_call_host(vm, "inverse_spectrum", args, 2);
    Value result = is_absent(values) ? ABSENT : indexed_series(vm, real);
    if (!is_absent(result)) {
        memcpy(result.series->values, values.bytes, real->size * sizeof(double));
    }
    return push(vm, result);
}

// Windows

typedef struct Taper {
    const char *name;
    double (*weight)(const struct Taper *taper, double offset, double size); // from the middle
    double cosines[5];
} Taper;

// Chebyshev's recurrence gives the harmonics for the price of one cosine.
static double cosine_sum(const Taper *taper, double offset, double size) {
    double first = cos(2 * M_PI * offset / (size - 1)), previous = first, current = 1, sum = 0;
    for (size_t i = 0; i < COUNT_OF(taper->cosines); i++) {
        double next = 2 * first * current - previous;
        sum += taper->cosines[i] * current;
        previous = current;
        current = next;
    }
    return sum;
}

static double sine(MAYBE_UNUSED const Taper *taper, double offset, double size) {
    return sin(M_PI * (0.5 - offset / (size - 1)));
}

static double triangle(MAYBE_UNUSED const Taper *taper, double offset, double size) {
    return 1 - 2 * offset / size;
}

static double welch(MAYBE_UNUSED const Taper *taper, double offset, double size) {
    double u = 2 * offset / (size - 1);
    return 1 - u * u;
}

static double parzen(MAYBE_UNUSED const Taper *taper, double offset, double size) {
    double u = 2 * offset / size;
    return u <= 0.5 ? 1 - 6 * u * u * (1 - u) : 2 * (1 - u) * (1 - u) * (1 - u);
}

static const Taper TAPERS[] = {
    {"rectangular", cosine_sum, {1}},
    {"hann", cosine_sum, {0.5, 0.5}},
    {"hamming", cosine_sum, {0.54, 0.46}},
    {"blackman", cosine_sum, {0.42, 0.5, 0.08}},
    {"nuttall", cosine_sum, {0.355768, 0.487396, 0.144232, 0.012604}},
    {"blackman-nuttall", cosine_sum, {0.3635819, 0.4891775, 0.1365995, 0.0106411}},
    {"blackman-harris", cosine_sum, {0.35875, 0.48829, 0.14128, 0.01168}},
    {"flattop", cosine_sum, {1, 1.93, 1.29, 0.388, 0.028}},
    {"sine", sine, {0}},
    {"triangular", triangle, {0}},
    {"welch", welch, {0}},
    {"parzen", parzen, {0}},
};

static const Taper *find_taper(Vm *vm, Value name) {
    for (size_t i = 0; i < COUNT_OF(TAPERS); i++) {
        if (text_is_in_any_case(text_of(name), TAPERS[i].name)) {
            return &TAPERS[i];
        }
    }
    vm_record_error(vm, "knows no window called '%.*s'", SHOWN(name));
    return NULL;
}

static Value apply_taper(Vm *vm, Value gts, const Value *args) {
    Series *series = gts.series;
    const Taper *taper = find_taper(vm, args[1]);
    OWNED Value result = taper && require_numeric(vm, series) && series_sort(series, false)
                             ? series_new(vm->heap, TYPE_GTS)
                             : ABSENT;
    OWNED Value points = is_absent(result) ? ABSENT : with_blank_values(series);
    if (is_absent(points)) {
        return ABSENT;
    }
    double size = (double)series->size, *tapered = doubles_of(points.series);
    for (size_t i = 0; 2 * i < series->size; i++) {
        size_t mirror = series->size - 1 - i;
        double weight = size == 1 ? 1 : taper->weight(taper, (size - 1) / 2 - (double)i, size);
        tapered[i] = weight * series_real(series, i);
        tapered[mirror] = weight * series_real(series, mirror);
    }
    series_swap_points(result.series, points.series);
    result.series->buckets = series->buckets;
    return take(&result);
}

FOR_EACH_GTS(apply_taper, "FFTWINDOW", "series:GTS|LIST window:STRING -> GTS|LIST",
             "Multiplies values by a window such as hann or blackman, in series with no name.")

// Wavelets

typedef struct Filters {
    const double *low, *high;
    size_t size; // which is even
} Filters;

// One level of a transform, in place. `scratch` has room for the size of a filter as well.
static void analyse(Filters filters, double *values, size_t size, double *scratch) {
    for (size_t i = 0; i < size + filters.size; i++) {
        scratch[i] = values[i & (size - 1)];
    }
    for (size_t i = 0; i < size / 2; i++) {
        double smooth = 0, detail = 0;
        for (size_t j = 0; j < filters.size; j++) {
            smooth += scratch[2 * i + j] * filters.low[j];
            detail += scratch[2 * i + j] * filters.high[j];
        }
        values[i] = smooth;
        values[size / 2 + i] = detail;
    }
}

static void synthesise(Filters filters, double *values, size_t size, double *scratch) {
    size_t half = size / 2;
    for (size_t i = 0; i < half; i++) {
        double even = 0, odd = 0;
        for (size_t j = 0; j < filters.size; j += 2) {
            size_t source = (i - j / 2) & (half - 1);
            double smooth = values[source], detail = values[half + source];
            even += smooth * filters.low[j] + detail * filters.high[j];
            odd += smooth * filters.low[j + 1] + detail * filters.high[j + 1];
        }
        scratch[2 * i] = even;
        scratch[2 * i + 1] = odd;
    }
    memcpy(values, scratch, size * sizeof *values);
}

static bool require_power_of_two(Vm *vm, const Series *series) {
    return (series->size & (series->size - 1)) == 0 ||
           fail(vm, "needs a number of values that is a power of 2, not %zu", series->size);
}

static Value fetch_filters(Vm *vm, Value name) {
    return vm_call_host(vm, "wavelet_filters", &name, 1);
}

static Value transform(Vm *vm, Series *series, Value wavelet, bool inverse) {
    Value bank =
        require_power_of_two(vm, series) ? vm_remember(vm, wavelet, fetch_filters) : ABSENT;
    OWNED Value result = is_absent(bank) ? ABSENT : with_blank_values(series);
    size_t taps = size_of(bank) / (4 * sizeof(double));
    SCRATCH double *scratch = allocate(series->size + taps, sizeof *scratch);
    if (is_absent(result) || !scratch) {
        return ABSENT;
    }
    const double *low = (const double *)bank.bytes + (inverse ? 2 * taps : 0);
    Filters filters = {low, low + taps, taps};
    double *values = doubles_of(result.series);
    for (size_t i = 0; i < series->size; i++) {
        values[i] = series_real(series, i);
    }
    for (size_t size = 2; size <= series->size; size *= 2) {
        if (inverse) {
            synthesise(filters, values, size, scratch);
        } else {
            analyse(filters, values, 2 * series->size / size, scratch);
        }
    }
    return take(&result);
}

static Value forward_wavelets(Vm *vm, Value gts, const Value *args) {
    return require_numeric(vm, gts.series) && series_sort(gts.series, false)
               ? transform(vm, gts.series, args[1], false)
               : ABSENT;
}

FOR_EACH_GTS(forward_wavelets, "FDWT", "series:GTS|LIST wavelet:STRING -> GTS|LIST",
             "The periodic wavelet transform of 2^n values, coarsest coefficient first.")

static Value inverse_wavelets(Vm *vm, Value gts, const Value *args) {
    return require_doubles(vm, gts.series) ? transform(vm, gts.series, args[1], true) : ABSENT;
}

FOR_EACH_GTS(inverse_wavelets, "IDWT", "series:GTS|LIST wavelet:STRING -> GTS|LIST",
             "Undoes FDWT, taking the coefficients in the order that they are in.")

// The `size` coefficients that follow those of the smaller levels.
static Value level_of(Series *series, size_t size, Value label) {
    Value level = series_slice(series, size - 1, size);
    if (is_absent(level)) {
        return ABSENT;
    }
    level.series->buckets = (Buckets){0};
    return series_labelled(level, label, long_value(__builtin_ctzll(series->size / size)));
}

static Value split_levels(Vm *vm, Value gts, const Value *args) {
    Series *series = gts.series;
    bool ok = require_doubles(vm, series) && require_power_of_two(vm, series) &&
              (!map_find(series->labels.map, args[1]) ||
               fail(vm, "needs a label that the series lacks, not '%.*s'", SHOWN(args[1]))) &&
              series_sort(series, false);
    OWNED Value levels = ok ? list_new(vm->heap, 0) : ABSENT;
    for (size_t size = 1; !is_absent(levels) && size < series->size; size *= 2) {
        if (!list_push(levels.list, level_of(series, size, args[1]))) {
            return ABSENT;
        }
    }
    return take(&levels);
}

FOR_EACH_GTS(split_levels, "DWTSPLIT", "series:GTS|LIST label:STRING -> LIST",
             "Cuts the result of FDWT into series of 1, 2, 4... points, labelled by level.")
