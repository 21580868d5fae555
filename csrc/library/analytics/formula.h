// The functions that functions make, such as interpolators and densities. EVAL calls one on the
// stack, and some serve as mappers or reducers too.
#pragma once

#include "library/analytics/samples.h"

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
    // Replaces `argument`, which has been popped, with the result.
    bool (*call)(Vm *vm, Value state, Value argument);
    bool (*call_alone)(Vm *vm, Value state); // instead, if it takes no argument
} Formula;

// For a table: of one number, and of a list of numbers.
extern const Formula OF_NUMBER, OF_POINT;

// Pushes a FUNCTION. It borrows `state`, and copies the arguments of the call for SNAPSHOT.
MUST_CHECK bool push_formula(Vm *vm, const Value *args, const Form *form, const Formula *formula,
                             Value state);
