// Points as scripts give them, checked on their way into a series.
#pragma once

#include "library/series/each.h"

// Reads [ value ], [ tick value ], [ tick elevation value ], [ tick latitude longitude value ] or
// all five. The point borrows the value, whose type is not checked.
MUST_CHECK bool point_from_list(Vm *vm, const List *list, Point *point);

// In strict mode, fails if a GTS would change a value of this type to store it.
MUST_CHECK bool require_storable(Vm *vm, const Series *series, Type type);

// As series_set, for a value of any type: a series is stored as its wrapper, NULL is no point, and
// what a series cannot hold is an error.
MUST_CHECK bool store_point(Vm *vm, Series *series, size_t index, Point point);

// As series_add_range for all of `source`, with the check of require_storable.
MUST_CHECK bool append_series(Vm *vm, Series *series, const Series *source);
