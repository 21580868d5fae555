#include "value/matrix.h"

#include "value/compare.h"

static void finalize(MAYBE_UNUSED Native *native) {}

static Value copy(Heap *heap, Value value) {
    const SmallMatrix *matrix = value.object;
    return small_matrix_new(heap, type_of(value), matrix->rows, matrix->columns, matrix->cells);
}

static bool equal(Value a, Value b) {
    const SmallMatrix *x = a.object, *y = small_matrix_in(b);
    return y && x->rows == y->rows && x->columns == y->columns &&
           memcmp((const char *)x->cells, y->cells, cell_count(x) * sizeof(double)) == 0;
}

static uint64_t hash(Value value) {
    const SmallMatrix *matrix = value.object;
    uint64_t code = matrix->rows;
    for (size_t i = 0; i < cell_count(matrix); i++) {
        code = word_hash(load64(&matrix->cells[i]), code);
    }
    return code;
}

static const NativeClass small_class = {finalize, copy, equal, hash};

Value small_matrix_new(Heap *heap, Type type, size_t rows, size_t columns, const double *cells) {
    size_t size = rows * columns * sizeof *cells;
    SmallMatrix *matrix = is_small_side(rows) && is_small_side(columns)
                              ? native_new(heap, type, sizeof *matrix + size)
                              : NULL;
    if (matrix) {
        *matrix = (SmallMatrix){{&small_class}, rows, columns};
        memcpy(matrix->cells, cells, size);
    }
    return object_value(matrix);
}

const SmallMatrix *small_matrix_in(Value value) {
    return is_native(value) && value.native->class == &small_class ? value.object : NULL;
}
