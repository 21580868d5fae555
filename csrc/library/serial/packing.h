// Points packed as Warp 10's encoders pack them: for each, a byte or two of flags, then whichever
// of its tick, location, elevation and value cannot be told from those of the point before.
#pragma once

#include "series/series.h"
#include "vm/vm.h"

// With `decimals`, every DOUBLE that has few digits is written as those digits.
void buffer_add_packed_points(Buffer *buffer, const Series *series, bool decimals);

// Appends the points to a series. Their ticks may be relative to `base`.
MUST_CHECK bool unpack_points(Vm *vm, Series *series, Text packed, int64_t base);
