#include "library/series/strict.h"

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
            series->size = start;
            return false;
        }
    }
    return true;
}
