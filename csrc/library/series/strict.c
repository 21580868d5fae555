#include "library/series/strict.h"

#include "series/selection.h"

#include <float.h>

bool is_scaled_exactly(int64_t tick, double factor, int64_t scaled) {
    if (is_whole(double_value(factor))) {
        return (__int128_t)tick * (int64_t)factor == scaled;
    }
    int64_t divisor = round_to_long(1 / factor);
    if (1 / (double)divisor == factor) {
        return (__int128_t)scaled * divisor == tick;
    }
    return tick == 0 || (double)scaled / (double)tick == factor;
}

bool require_kept_whole(Vm *vm, double result, int64_t kept) {
    double rounding_error = 1e-9 + DBL_EPSILON * fabs((double)kept);
    return !vm->settings.strict || fabs(result - (double)kept) <= rounding_error ||
           fail(vm,
                "would turn %s into %" PRId64 ", as the series holds LONGs: make them DOUBLEs "
                "first, with mapper.todouble",
                numeral_of(double_value(result)).text, kept);
}

bool refuse_location(Vm *vm, double latitude, double longitude) {
    Numeral north = numeral_of(double_value(latitude)), east = numeral_of(double_value(longitude));
    if (fabs(latitude) > 90) {
        return fail(
            vm, "would move the latitude %s back within 90 degrees: it comes before the longitude",
            north.text);
    }
    return fail(vm,
                "would lose the location with the latitude %s and the longitude %s: give a finite "
                "number for both, or NaN for both",
                north.text, east.text);
}

bool refuse_as_number(Vm *vm, Type type) {
    return fail(vm,
                "would pass over %s values where it needs numbers: convert them first, as with "
                "mapper.todouble",
                type_name(type));
}

bool require_truth(Vm *vm, Type type) {
    return type == TYPE_BOOLEAN || !vm->settings.strict ||
           fail(vm,
                "would pass over %s values where it needs BOOLEANs: convert them first, as with "
                "mapper.toboolean",
                type_name(type));
}

bool require_numbers_if_strict(Vm *vm, const Series *series) {
    return !vm->settings.strict || series->size == 0 || series_has_numbers(series) ||
           refuse_as_number(vm, series->type);
}

bool require_storable(Vm *vm, const Series *series, Type type) {
    Type held = series->type, given = type == TYPE_BYTES ? TYPE_STRING : type;
    if (!vm->settings.strict || held == TYPE_ABSENT || held == given ||
        (held == TYPE_DOUBLE && given == TYPE_LONG)) {
        return true;
    }
    return fail(vm,
                "would convert a %s to %s, the type of the series' first value: give every value "
                "one type, as with TODOUBLE",
                type_name(given), type_name(held));
}

bool append_series(Vm *vm, Series *series, const Series *source) {
    size_t start = series->size;
    if (!series_add_range(series, source, 0, source->size)) {
        return false;
    }
    size_t types = source->types && vm->settings.strict ? source->size : MIN(source->size, 1);
    for (size_t i = 0; i < types; i++) {
        if (!require_storable(vm, series, series_type_at(source, i))) {
            series_truncate(series, start);
            return false;
        }
    }
    return true;
}
