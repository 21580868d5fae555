// What every file of functions includes. vm/function.h says how to declare one.
#pragma once

#include "vm/vm.h"

INLINE bool is_frozen(Value collection) { return header_of(collection.object)->frozen; }

// Fails if IMMUTABLE made this list, map or set.
MUST_CHECK INLINE bool require_mutable(Vm *vm, Value collection) {
    return !is_frozen(collection) ||
           fail(vm, "cannot change a %s that is IMMUTABLE", type_name(type_of(collection)));
}

// As resolve_index, but it fails with a message.
MUST_CHECK INLINE bool require_index(Vm *vm, int64_t index, size_t size, size_t *place) {
    return resolve_index(index, size, place) ||
           fail(vm, "finds no index %" PRId64 " in a size of %zu", index, size);
}

// Fails unless every item has one type. `what` names them, as in "indices".
MUST_CHECK bool require_all(Vm *vm, const List *list, Type type, const char *what);

// Pushes each item of a list.
MUST_CHECK bool push_items(Vm *vm, const List *list);

// An optional BOOLEAN argument.
INLINE bool flag_or(Value argument, bool otherwise) {
    return is_absent(argument) ? otherwise : argument.integer;
}
