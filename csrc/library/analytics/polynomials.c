// POLYFUNC. POLYFIT, which finds the coefficients, is in warpscript_if/_builtins/matrices.py.
#include "library/analytics/formula.h"
#include "library/analytics/loess.h"

typedef struct Polynomial {
    Table table;
    size_t count;
    double coefficients[];
} Polynomial;

static double evaluate_polynomial(const Table *table, const double *x) {
    const Polynomial *polynomial = (const Polynomial *)table;
    double sum = polynomial->coefficients[polynomial->count - 1];
    for (size_t i = polynomial->count - 1; i-- > 0;) {
        sum = sum * *x + polynomial->coefficients[i];
    }
    return sum;
}

static Value height_at(const Table *table, double x) {
    return double_value(evaluate_polynomial(table, &x));
}

static Value heights_for_list(Vm *vm, const Table *table, Value list) {
    SCRATCH double *numbers = copy_numbers(vm, list);
    OWNED Value heights = numbers ? list_new(vm->heap, list.list->size) : ABSENT;
    for (size_t i = 0; !is_absent(heights) && i < list.list->size; i++) {
        if (!list_push(heights.list, height_at(table, numbers[i])) ||
            !vm_pace(vm, ((const Polynomial *)table)->count)) {
            return ABSENT;
        }
    }
    return take(&heights);
}

// Buckets come newest first. A GTS loses its name and labels, and an encoder keeps them.
static Value heights_for_series(Vm *vm, const Table *table, Value source, bool by_number) {
    Series *series = source.series;
    bool bucketized = series_is_bucketized(series);
    if (bucketized && !(require_few_gaps(vm, series) && series_sort(series, false))) {
        return ABSENT;
    }
    OWNED Value places = bucketized ? with_blank_buckets(series) : share(source);
    OWNED Value result =
        is_gts(source) ? series_new(vm->heap, TYPE_GTS) : series_like(series, TYPE_ENCODER);
    bool ok = !is_absent(places) && !is_absent(result);
    for (size_t i = 0; ok && i < places.series->size; i++) {
        size_t at = bucketized ? places.series->size - 1 - i : i;
        int64_t tick = by_number ? (int64_t)at : places.series->ticks[at];
        ok = series_add(result.series, (Point){tick, series_location(places.series, at),
                                               series_elevation(places.series, at),
                                               height_at(table, (double)tick)}) &&
             vm_pace(vm, ((const Polynomial *)table)->count);
    }
    return ok ? take(&result) : ABSENT;
}

// A BOOLEAN above the argument says whether to number the buckets of a series from 0.
static bool call_polynomial(Vm *vm, Value state, Value top) {
    bool by_number = is_boolean(top) && top.integer;
    OWNED Value x = is_boolean(top) ? pop(vm) : share(top);
    if (is_absent(x)) {
        return false;
    }
    if (by_number && !(is_gts(x) && series_is_bucketized(x.series))) {
        return fail(vm, "can number the buckets only of a bucketized series");
    }
    if (is_series(x)) {
        return push(vm, heights_for_series(vm, table_in(state), x, by_number));
    }
    return is_list(x) ? push(vm, heights_for_list(vm, table_in(state), x))
                      : call_on_number(vm, state, x);
}

AGGREGATE(map_tick) {
    if (window_size(window) > 1) {
        return fail(vm, "needs at most one point at a time for %s", self->name);
    }
    place_at(window, window_size(window) > 0 ? window->start : NO_INDEX, result);
    result->value = height_at(table_in(aggregator_derived(self)), (double)window->tick);
    return true;
}

FUNCTION_BODY(polynomial_function) {
    Polynomial header = {{1, evaluate_polynomial}, args[0].list->size};
    if (header.count == 0) {
        return fail(vm, "needs at least one coefficient");
    }
    OWNED Value state =
        table_new(vm->heap, &header.table, sizeof header, header.count, sizeof(double));
    return !is_absent(state) &&
           read_numbers(vm, args[0], header.count, ((Polynomial *)state.object)->coefficients) &&
           push_formula(vm, args, form, state);
}

static const Formula POLYNOMIAL = {{map_tick, MAPPER, .takes = ANY_POINTS},
                                   .call = call_polynomial};
FAMILY_MEMBER(
    polynomial_function, &POLYNOMIAL, "POLYFUNC", "coefficients:LIST -> FUNCTION",
    "A polynomial, lowest coefficient first, of a number, a list, or ticks in MAP or EVAL.")
