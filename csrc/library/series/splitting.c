// Cutting a series into several, which a label tells apart.
#include "library/series/arguments.h"

static Value split_at_silences(Vm *vm, Value gts, const Value *args) {
    Series *series = gts.series;
    int64_t silence = args[1].integer, fewest = args[2].integer;
    OWNED Value parts = list_new(vm->heap, 1);
    if (is_absent(parts)) {
        return ABSENT;
    }
    if (series->size == 0 || map_find(series->labels.map, args[3])) {
        return list_push(parts.list, series_clone(series)) ? take(&parts) : ABSENT;
    }
    bool ok = series_sort(series, false);
    int64_t number = silence > 0 ? 1 : 2; // with no silence needed, an empty part comes first
    for (size_t start = 0, end = 1; ok && start < series->size; start = end++, number++) {
        while (end < series->size && series->ticks[end] - series->ticks[end - 1] < silence) {
            end++;
        }
        if ((int64_t)(end - start) >= fewest) {
            Value part = series_slice(series, start, end - start);
            ok = list_push(parts.list, series_labelled(part, args[3], long_value(number)));
        }
    }
    return ok ? take(&parts) : ABSENT;
}

FOR_EACH_GTS(split_at_silences, "TIMESPLIT",
             "series:GTS|LIST silence:LONG fewest:LONG label:STRING -> LIST",
             "Splits at each silence, numbers the parts, and keeps those that have enough points.")

// Takes the points of one period, and counts their ticks from its start.
static Value within_period(Value part, int64_t start) {
    if (!is_absent(part)) {
        part.series->buckets = (Buckets){0};
        for (size_t i = 0; i < part.series->size; i++) {
            part.series->ticks[i] -= start;
        }
    }
    return part;
}

static Value split_by_period(Vm *vm, Value gts, const Value *args) {
    const Series *series = gts.series;
    int64_t period = args[1].integer;
    if (period == 0 && series->size > 0) {
        vm_record_error(vm, "needs a period that is not 0");
        return ABSENT;
    }
    SCRATCH int64_t *quotients = allocate(series->size, sizeof *quotients);
    SCRATCH uint32_t *order = allocate(series->size, sizeof *order);
    OWNED Value parts = list_new(vm->heap, 0);
    for (size_t i = 0; quotients && i < series->size; i++) {
        quotients[i] = long_arithmetic(DIVIDE, series->ticks[i], period);
    }
    bool ok = quotients && order && !is_absent(parts) &&
              rank_keys(heap_of(series), quotients, series->size, false, order);
    for (size_t start = 0, end = 1; ok && start < series->size; start = end++) {
        int64_t quotient = quotients[order[start]];
        while (end < series->size && quotients[order[end]] == quotient) {
            end++;
        }
        Value part =
            within_period(series_select(series, order + start, end - start), quotient * period);
        ok = list_push(parts.list, series_labelled(part, args[2], long_value(quotient)));
    }
    return ok ? take(&parts) : ABSENT;
}

FOR_EACH_GTS(
    split_by_period, "TIMEMODULO", "series:GTS|LIST period:LONG label:STRING -> LIST",
    "Divides ticks by a period: the quotient labels a series, and the remainder is the tick.")

static bool has_truth(const Series *series, size_t index, void *context) {
    return series->values[index].integer == *(const int64_t *)context;
}

// Unlike other values, these leave the series in its order.
static bool split_by_truth(Series *series, Value label, List *parts) {
    for (int64_t truth = 0; truth < 2; truth++) {
        OWNED Value part = series_where(series, has_truth, &truth);
        if ((is_absent(part) || part.series->size > 0) &&
            !list_push(parts, series_labelled(take(&part), label, boolean_value(truth)))) {
            return false;
        }
    }
    return true;
}

static Value split_by_value(Vm *vm, Value gts, const Value *args) {
    Series *series = gts.series;
    OWNED Value parts = list_new(vm->heap, 2);
    if (!is_absent(parts) && series->type == TYPE_BOOLEAN) {
        return split_by_truth(series, args[1], parts.list) ? take(&parts) : ABSENT;
    }
    bool ok = !is_absent(parts) && series_sort_by_value(series, false);
    for (size_t start = 0, end; ok && start < series->size; start = end) {
        end = series_run_end(series, start);
        Value part = series_slice(series, start, end - start);
        ok = list_push(parts.list, series_labelled(part, args[1], series_peek(series, start)));
    }
    return ok ? take(&parts) : ABSENT;
}

FOR_EACH_GTS(split_by_value, "VALUESPLIT", "series:GTS|LIST label:STRING -> LIST",
             "A series for each distinct value, which labels it.")
