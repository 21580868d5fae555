// A GTS converts values to its own type without a word. In strict mode, these make that an error.
#pragma once

#include "series/series.h"
#include "vm/vm.h"

MUST_CHECK bool require_storable(Vm *vm, const Series *series, Type type);

// As series_add.
MUST_CHECK INLINE bool append_point(Vm *vm, Series *series, Point point) {
    return series_add_in_place(series, point) ||
           (require_storable(vm, series, type_of(point.value)) &&
            series_set(series, series->size, point));
}

// As series_add_range, for all of `source`.
MUST_CHECK bool append_series(Vm *vm, Series *series, const Series *source);
