// The order that order_by= gives to rows, which is that of buffer_add_sort_key.
#pragma once

#include "groups/chunk.h"

// Hands over the value that a row is sorted by. `column` is the number of a cell, or else a name in
// the MAP that is the second cell.
MUST_CHECK bool order_value(Vm *vm, const Chunk *chunk, size_t row, Value column, Value *value);

// As buffer_add_sort_key, with an error for the user.
MUST_CHECK bool add_order_key(Vm *vm, Buffer *key, Value value);

// Sorts some rows, stably, by that many columns of their chunk. Any sort keys are made in `heap`,
// so that no group is weighed with them.
MUST_CHECK bool sort_rows(Vm *vm, Heap *heap, const Chunk *chunk, const size_t *columns,
                          size_t column_count, uint32_t *rows, size_t count);
