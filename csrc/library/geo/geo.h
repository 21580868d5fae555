// What the geo functions share.
#pragma once

#include "geo/shape.h"
#include "library/library.h"

enum { HHCODE_DIGITS = 16 };

// The cell that a LONG is, or that a STRING or BYTES gives the digits of.
MUST_CHECK bool require_cell(Vm *vm, Value value, GeoCell *cell);

// The level of a resolution, which must be even and from 2 to 30.
MUST_CHECK bool require_level(Vm *vm, int64_t resolution, unsigned *level);

// Adds to cells that may be far more than a function's input, and fails past MAXGEOCELLS.
MUST_CHECK bool add_cell_within_limit(Vm *vm, Buffer *cells, GeoCell cell);

INLINE char hhcode_digit(int64_t hhcode, size_t place) {
    return "0123456789abcdef"[(uint64_t)hhcode >> (60 - 4 * place) & 15];
}

// The first hexadecimal digits of an HHCode.
Value hhcode_text(Heap *heap, int64_t hhcode, size_t digits);

MUST_CHECK INLINE bool push_coordinates(Vm *vm, Coordinates place) {
    return push_double(vm, place.latitude) && push_double(vm, place.longitude);
}
