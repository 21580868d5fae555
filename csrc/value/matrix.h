// A MATRIX or VECTOR so small that a call of the host, which holds the others, would take longer
// than any work on it. One that can be small always is, so equal values are of one class.
#pragma once

#include "value/value.h"

enum { LONGEST_SMALL_SIDE = 16 };

typedef struct SmallMatrix {
    Native native;
    size_t rows, columns; // a VECTOR is one column
    double cells[];       // row by row
} SmallMatrix;

INLINE size_t cell_count(const SmallMatrix *matrix) { return matrix->rows * matrix->columns; }

INLINE bool is_small_side(size_t size) { return size >= 1 && size <= LONGEST_SMALL_SIDE; }

// A copy of `cells`. ABSENT too if it is not small.
Value small_matrix_new(Heap *heap, Type type, size_t rows, size_t columns, const double *cells);

// NULL for any other value.
const SmallMatrix *small_matrix_in(Value value);
