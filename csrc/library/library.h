// What every file of functions includes. vm/function.h says how to declare one.
#pragma once

#include "vm/vm.h"

// Fails if IMMUTABLE made this list, map or set.
MUST_CHECK INLINE bool require_mutable(Vm *vm, Value collection) {
    return !header_of(collection.object)->frozen ||
           fail(vm, "cannot change a %s that is IMMUTABLE", type_name(type_of(collection)));
}

// As resolve_index, but it fails with a message.
MUST_CHECK INLINE bool require_index(Vm *vm, int64_t index, size_t size, size_t *place) {
    return resolve_index(index, size, place) ||
           fail(vm, "finds no index %" PRId64 " in a size of %zu", index, size);
}

// An optional BOOLEAN argument.
INLINE bool flag_or(Value argument, bool otherwise) {
    return is_absent(argument) ? otherwise : argument.integer;
}
