// Work on small matrices and vectors, as a filter does for each record. The functions are declared
// in warpscript_if/_host/functions/matrices.py.
#include "library/numbers/shortcuts.h"
#include "value/list.h"
#include "value/matrix.h"
#include "value/number.h"

#include <float.h>

typedef double Cells[LONGEST_SMALL_SIDE * LONGEST_SMALL_SIDE];

// Lists

static bool read_row(Value row, size_t size, double *cells) {
    bool fits = is_list(row) && row.list->size == size && is_small_side(size);
    for (size_t i = 0; fits && i < size; i++) {
        fits = is_number(row.list->items[i]);
        cells[i] = fits ? as_double(row.list->items[i]) : 0;
    }
    return fits;
}

// To a MATRIX or a VECTOR, from a list or from the other.
static Value convert(Heap *heap, const Value *args, int type) {
    const SmallMatrix *given = small_matrix_in(args[0]);
    if (!is_list(args[0])) {
        return given && given->columns == 1
                   ? small_matrix_new(heap, (Type)type, given->rows, 1, given->cells)
                   : ABSENT;
    }
    Cells cells;
    const Value *items = args[0].list->items;
    size_t rows = args[0].list->size;
    if (type == TYPE_VECTOR) {
        return read_row(args[0], rows, cells) ? small_matrix_new(heap, TYPE_VECTOR, rows, 1, cells)
                                              : ABSENT;
    }
    bool fits = is_small_side(rows) && is_list(items[0]);
    size_t columns = fits ? items[0].list->size : 0;
    for (size_t row = 0; fits && row < rows; row++) {
        fits = read_row(items[row], columns, cells + row * columns);
    }
    return fits ? small_matrix_new(heap, TYPE_MATRIX, rows, columns, cells) : ABSENT;
}

static Value list_of_numbers(Heap *heap, const double *numbers, size_t count) {
    Value items[LONGEST_SMALL_SIDE];
    for (size_t i = 0; i < count; i++) {
        items[i] = double_value(numbers[i]);
    }
    return list_of(heap, items, count);
}

static Value to_list(Heap *heap, const Value *args, MAYBE_UNUSED int variant) {
    const SmallMatrix *a = small_matrix_in(args[0]);
    if (!a || type_of(args[0]) == TYPE_VECTOR) {
        return a ? list_of_numbers(heap, a->cells, a->rows) : ABSENT;
    }
    OWNED Value rows = list_new(heap, a->rows);
    bool ok = !is_absent(rows);
    for (size_t row = 0; ok && row < a->rows; row++) {
        ok = list_push(rows.list, list_of_numbers(heap, a->cells + row * a->columns, a->columns));
    }
    return ok ? take(&rows) : ABSENT;
}

// Arithmetic

static Value transpose(Heap *heap, const Value *args, MAYBE_UNUSED int variant) {
    const SmallMatrix *a = small_matrix_in(args[0]);
    Cells cells;
    for (size_t row = 0; a && row < a->rows; row++) {
        for (size_t column = 0; column < a->columns; column++) {
            cells[column * a->rows + row] = a->cells[row * a->columns + column];
        }
    }
    return a ? small_matrix_new(heap, TYPE_MATRIX, a->columns, a->rows, cells) : ABSENT;
}

// Either may be a number.
static Value item_by_item(Heap *heap, const Value *args, int operation) {
    const SmallMatrix *a = small_matrix_in(args[0]), *b = small_matrix_in(args[1]);
    const SmallMatrix *shape = a ? a : b;
    if (!shape ||
        !(a && b ? a->rows == b->rows && a->columns == b->columns : is_number(args[a ? 1 : 0]))) {
        return ABSENT;
    }
    Cells cells;
    for (size_t i = 0; i < cell_count(shape); i++) {
        cells[i] = double_arithmetic((Arithmetic)operation, a ? a->cells[i] : as_double(args[0]),
                                     b ? b->cells[i] : as_double(args[1]));
    }
    return small_matrix_new(heap, type_of(args[a ? 0 : 1]), shape->rows, shape->columns, cells);
}

// A VECTOR on the left counts as a row.
static Value product(Heap *heap, const Value *args, MAYBE_UNUSED int variant) {
    const SmallMatrix *a = small_matrix_in(args[0]), *b = small_matrix_in(args[1]);
    bool is_row = type_of(args[0]) == TYPE_VECTOR;
    if (!a || !b || (is_row ? a->rows : a->columns) != b->rows) {
        return ABSENT;
    }
    Cells cells;
    size_t rows = is_row ? 1 : a->rows, columns = b->columns;
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            double sum = 0;
            for (size_t i = 0; i < b->rows; i++) {
                sum += a->cells[row * b->rows + i] * b->cells[i * columns + column];
            }
            cells[row * columns + column] = sum;
        }
    }
    return is_row ? small_matrix_new(heap, TYPE_VECTOR, columns, 1, cells)
                  : small_matrix_new(heap, type_of(args[1]), rows, columns, cells);
}

// Gaussian elimination with partial pivoting, on a square matrix with the identity to its right

typedef struct Tableau {
    size_t size;
    double sign; // of the exchanges of rows
    double rows[LONGEST_SMALL_SIDE][2 * LONGEST_SMALL_SIDE];
} Tableau;

static void subtract_row(Tableau *tableau, size_t from, size_t row, double times) {
    for (size_t i = row + 1; i < 2 * tableau->size; i++) {
        tableau->rows[from][i] -= times * tableau->rows[row][i];
    }
}

static void raise_pivot(Tableau *tableau, size_t column) {
    size_t best = column;
    for (size_t row = column + 1; row < tableau->size; row++) {
        best = fabs(tableau->rows[row][column]) > fabs(tableau->rows[best][column]) ? row : best;
    }
    for (size_t i = 0; best != column && i < 2 * tableau->size; i++) {
        double held = tableau->rows[best][i];
        tableau->rows[best][i] = tableau->rows[column][i];
        tableau->rows[column][i] = held;
    }
    tableau->sign *= best != column ? -1 : 1;
}

// False unless the value is small and square, and has an ordinary number for each pivot.
static bool eliminate(Value value, Tableau *tableau) {
    const SmallMatrix *a = small_matrix_in(value);
    if (!a || a->rows != a->columns) {
        return false;
    }
    size_t size = tableau->size = a->rows;
    tableau->sign = 1;
    for (size_t row = 0; row < size; row++) {
        for (size_t column = 0; column < size; column++) {
            tableau->rows[row][column] = a->cells[row * size + column];
            tableau->rows[row][size + column] = row == column;
        }
    }
    for (size_t column = 0; column < size; column++) {
        raise_pivot(tableau, column);
        double pivot = tableau->rows[column][column];
        if (!isnormal(pivot)) {
            return false;
        }
        for (size_t row = column + 1; row < size; row++) {
            subtract_row(tableau, row, column, tableau->rows[row][column] / pivot);
        }
    }
    return true;
}

static Value determinant(MAYBE_UNUSED Heap *heap, const Value *args, MAYBE_UNUSED int variant) {
    Tableau tableau;
    if (!eliminate(args[0], &tableau)) {
        return ABSENT;
    }
    double result = tableau.sign;
    for (size_t i = 0; i < tableau.size; i++) {
        result *= tableau.rows[i][i];
    }
    return isnormal(result) ? double_value(result) : ABSENT;
}

// By Skeel's condition number, and with room to spare: the host judges the doubtful ones.
static bool is_far_from_singular(const SmallMatrix *a, const double *inverse) {
    size_t size = a->rows;
    double weights[LONGEST_SMALL_SIDE] = {0}, total = 0;
    for (size_t row = 0; row < size; row++) {
        for (size_t column = 0; column < size; column++) {
            weights[row] += fabs(a->cells[row * size + column]);
        }
    }
    for (size_t row = 0; row < size; row++) {
        for (size_t column = 0; column < size; column++) {
            total += fabs(inverse[row * size + column]) * weights[column];
        }
    }
    return total * DBL_EPSILON < 1e-3;
}

static Value invert(Heap *heap, const Value *args, MAYBE_UNUSED int variant) {
    Tableau tableau;
    if (!eliminate(args[0], &tableau)) {
        return ABSENT;
    }
    Cells cells = {0};
    size_t size = tableau.size;
    for (size_t row = size; row-- > 0;) {
        for (size_t column = 0; column < size; column++) {
            double rest = tableau.rows[row][size + column];
            for (size_t below = size - 1; below > row; below--) {
                rest -= tableau.rows[row][below] * cells[below * size + column];
            }
            cells[row * size + column] = rest / tableau.rows[row][row];
        }
    }
    return is_far_from_singular(args[0].object, cells)
               ? small_matrix_new(heap, TYPE_MATRIX, size, size, cells)
               : ABSENT;
}

static Value trace(MAYBE_UNUSED Heap *heap, const Value *args, MAYBE_UNUSED int variant) {
    const SmallMatrix *a = small_matrix_in(args[0]);
    double sum = 0;
    for (size_t i = 0; a && i < cell_count(a); i += a->columns + 1) {
        sum += a->cells[i];
    }
    return a && a->rows == a->columns ? double_value(sum) : ABSENT;
}

const Shortcut MATRIX_SHORTCUTS[] = {
    {"->MAT", convert, TYPE_MATRIX},
    {"->VEC", convert, TYPE_VECTOR},
    {"MAT->", to_list, 0},
    {"TRANSPOSE", transpose, 0},
    {"TR", trace, 0},
    {"DET", determinant, 0},
    {"INV", invert, 0},
    {"add", item_by_item, ADD},
    {"sub", item_by_item, SUBTRACT},
    {"mul", item_by_item, MULTIPLY},
    {"truediv", item_by_item, DIVIDE},
    {"matmul", product, 0},
    {0},
};
