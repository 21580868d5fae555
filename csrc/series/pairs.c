#include "series/pairs.h"

static bool have_same_ticks(const Series *a, const Series *b) {
    return a->size == b->size && (a->size == 0 || a->ticks == b->ticks ||
                                  memcmp(a->ticks, b->ticks, a->size * sizeof *a->ticks) == 0);
}

bool series_align(Series *a, Series *b, Pair *aligned) {
    if (!series_sort(a, false) || !series_sort(b, false)) {
        return false;
    }
    if (have_same_ticks(a, b)) {
        aligned->a = series_clone(a);
        aligned->b = series_clone(b);
        return !is_absent(aligned->a) && !is_absent(aligned->b);
    }
    size_t most = MIN(a->size, b->size), count = 0;
    SCRATCH uint32_t *in_a = allocate(2 * most, sizeof *in_a);
    if (!in_a) {
        return false;
    }
    uint32_t *in_b = in_a + most;
    for (uint32_t i = 0, j = 0; i < a->size && j < b->size;) {
        int64_t tick_a = a->ticks[i], tick_b = b->ticks[j];
        in_a[count] = i;
        in_b[count] = j;
        count += tick_a == tick_b;
        i += tick_a <= tick_b;
        j += tick_b <= tick_a;
    }
    aligned->a = series_select(a, in_a, count);
    aligned->b = series_select(b, in_b, count);
    return !is_absent(aligned->a) && !is_absent(aligned->b);
}

// A column, or with a step of 0 one cell that stands for all.
typedef struct Operand {
    const Cell *cells;
    size_t step;
    bool real;
} Operand;

static Operand operand_of(Value value, Cell *spare) {
    if (is_gts(value)) {
        return (Operand){value.series->values, 1, value.series->type == TYPE_DOUBLE};
    }
    spare->integer = value.integer;
    return (Operand){spare, 0, is_double(value)};
}

INLINE double real_at(Operand operand, size_t index) {
    Cell cell = operand.cells[index * operand.step];
    return operand.real ? cell.real : (double)cell.integer;
}

INLINE int64_t long_operation(Operation operation, int64_t a, int64_t b) {
    switch (operation) {
    case OPERATION_AND:
        return a & b;
    case OPERATION_OR:
        return a | b;
    case OPERATION_XOR:
        return a ^ b;
    case OPERATION_SHIFT_LEFT:
        return (int64_t)((uint64_t)a << (b & 63));
    case OPERATION_SHIFT_RIGHT:
        return a >> (b & 63);
    case OPERATION_SHIFT_UNSIGNED:
        return (int64_t)((uint64_t)a >> (b & 63));
    default:
        return long_arithmetic((Arithmetic)operation, a, b);
    }
}

INLINE void calculate(Operation operation, Operand a, Operand b, Series *result) {
    Cell *cells = result->values;
    size_t size = result->size;
    if (result->type == TYPE_DOUBLE) {
        for (size_t i = 0; i < size; i++) {
            cells[i].real = double_arithmetic((Arithmetic)operation, real_at(a, i), real_at(b, i));
        }
        return;
    }
    for (size_t i = 0; i < size; i++) {
        cells[i].integer =
            long_operation(operation, a.cells[i * a.step].integer, b.cells[i * b.step].integer);
    }
}

Value series_calculate(Operation operation, Type type, Value a, Value b) {
    Series *model = is_gts(a) ? a.series : b.series;
    if (model->size == 0) {
        return series_like(model, TYPE_GTS);
    }
    Value result = series_with_new_values(model, type);
    if (is_absent(result)) {
        return ABSENT;
    }
    Cell spare[2];
    Operand first = operand_of(a, &spare[0]), second = operand_of(b, &spare[1]);
    // The usual operations get loops of their own.
    if (operation == OPERATION_ADD) {
        calculate(OPERATION_ADD, first, second, result.series);
    } else if (operation == OPERATION_SUBTRACT) {
        calculate(OPERATION_SUBTRACT, first, second, result.series);
    } else if (operation == OPERATION_MULTIPLY) {
        calculate(OPERATION_MULTIPLY, first, second, result.series);
    } else {
        calculate(operation, first, second, result.series);
    }
    return result;
}

void series_drop_places(Series *series) {
    column_release(series->locations);
    column_release(series->elevations);
    series->locations = series->elevations = NULL;
}
