// Two series, or a series and a number, worked on a column at a time.
#pragma once

#include "series/selection.h"

typedef struct Pair {
    Value a, b;
} Pair;

INLINE void pair_release(const Pair *pair) {
    release(pair->a);
    release(pair->b);
}
#define OWNED_PAIR __attribute__((cleanup(pair_release)))

// Sorts two GTS, and gives the points of each that have a partner at the same tick in the other.
MUST_CHECK bool series_align(Series *a, Series *b, Pair *aligned);

// It extends Arithmetic, with operations that take only LONGs or BOOLEANs.
typedef enum Operation {
    OPERATION_ADD = ADD,
    OPERATION_SUBTRACT = SUBTRACT,
    OPERATION_MULTIPLY = MULTIPLY,
    OPERATION_DIVIDE = DIVIDE,
    OPERATION_AND = REMAINDER + 1,
    OPERATION_OR,
    OPERATION_XOR,
    OPERATION_SHIFT_LEFT,
    OPERATION_SHIFT_RIGHT,
    OPERATION_SHIFT_UNSIGNED,
} Operation;

// A GTS like the first of the operands that is one, with values of `type`. Each operand is a scalar
// or a GTS without text, two GTS are aligned, and no LONG is divided by 0.
Value series_calculate(Operation operation, Type type, Value a, Value b);

// Removes every location and elevation.
void series_drop_places(Series *series);
