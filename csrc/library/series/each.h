// Most series functions take one series or a list of them, and give one result or a list of them.
#pragma once

#include "library/library.h"
#include "series/series.h"

// Returns the result for one series, or fails and returns ABSENT. `args` are the function's own.
typedef Value SeriesOperation(Vm *vm, Value series, const Value *args);

// Pushes the result for `args[0]`, or a new list of the results for its items, which must have one
// of `types`.
MUST_CHECK bool push_for_each(Vm *vm, const Value *args, TypeSet types, SeriesOperation *operation);

// (SeriesOperation, WarpScript names, signature, one line of help), for one series or a list of
// them.
#define FOR_EACH_GTS(operation, ...) FAMILY_MEMBER(apply_to_each_gts, operation, __VA_ARGS__)
#define FOR_EACH_SERIES(operation, ...) FAMILY_MEMBER(apply_to_each_series, operation, __VA_ARGS__)
Body apply_to_each_gts, apply_to_each_series;

// As push_for_each, but an item may be a list in its turn. The result has the same shape.
MUST_CHECK bool push_for_each_nested(Vm *vm, const Value *args, TypeSet types,
                                     SeriesOperation *operation);

// Fails unless every item of a list has one of `types`.
MUST_CHECK bool require_items(Vm *vm, const List *list, TypeSet types);

enum {
    ONLY_GTS = TYPE_BIT(TYPE_GTS),
    GTS_OR_ENCODER = ONLY_GTS | TYPE_BIT(TYPE_ENCODER),
    WRAPPERS = TYPE_BIT(TYPE_STRING) | TYPE_BIT(TYPE_BYTES),
};
