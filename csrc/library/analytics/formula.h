// The functions that functions make, such as interpolators and densities. EVAL calls one on the
// stack, and some serve as mappers or reducers too.
#pragma once

#include "library/analytics/samples.h"
#include "library/series/aggregator.h"

// The BYTES that a numeric formula works from start with this.
typedef struct Table {
    size_t dimensions; // how many numbers the formula takes
    double (*evaluate)(const struct Table *table, const double *inputs);
} Table;

INLINE const Table *table_in(Value state) { return (const Table *)state.bytes; }

// BYTES for a `header` of `size` bytes that starts with a Table, then `count` items for the caller
// to write. ABSENT if memory runs out.
Value table_new(Heap *heap, const Table *header, size_t size, size_t count, size_t item_size);

typedef struct Formula {
    AggregatorKind kind; // which has no roles if only EVAL can call it
    // Pushes the result for `argument`, which has been popped.
    bool (*call)(Vm *vm, Value state, Value argument);
    bool (*call_alone)(Vm *vm, Value state); // instead, if it takes no argument
} Formula;

// These work from a table. A mapper gives it one value, and a reducer one from each series.
bool call_on_number(Vm *vm, Value state, Value argument);
bool call_on_point(Vm *vm, Value state, Value argument);
Aggregate map_by_table, reduce_by_table;

// Pushes a FUNCTION for the Formula that `form->data` starts with. It borrows `state`.
MUST_CHECK bool push_formula(Vm *vm, const Value *args, const Form *form, Value state);
