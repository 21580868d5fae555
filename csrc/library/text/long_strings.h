// Counting UTF-16 units takes time unless a string is known to be ASCII. So an interpreter keeps
// its place in the last long one, and a script can walk along it.
#pragma once

#include "vm/vm.h"

INLINE bool is_slow_to_index(Value sequence) {
    enum { LEAST_SIZE = 128 };
    return size_of(sequence) >= LEAST_SIZE && is_string(sequence) && !is_ascii(sequence);
}

size_t long_string_length(Vm *vm, Value string);
Value long_string_slice(Vm *vm, Value string, size_t start, size_t end);

// As sequence_length.
INLINE size_t vm_sequence_length(Vm *vm, Value sequence) {
    return is_slow_to_index(sequence) ? long_string_length(vm, sequence)
                                      : sequence_length(sequence);
}

// As string_slice_units.
INLINE Value vm_slice_units(Vm *vm, Value string, size_t start, size_t end) {
    return is_slow_to_index(string) ? long_string_slice(vm, string, start, end)
                                    : string_slice_units(vm->heap, string, start, end);
}
