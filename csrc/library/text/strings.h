// What the functions on strings share.
#pragma once

#include "library/library.h"

// A value as readable_text gives it. Fails and returns ABSENT for NULL, which would pass for a
// word.
Value other_as_text(Vm *vm, Value value);
INLINE Value text_argument(Vm *vm, Value value) {
    return LIKELY(is_string(value)) ? share(value) : other_as_text(vm, value);
}

// Adds a value as readable_text gives it, and NULL as "null".
MUST_CHECK bool add_as_text(Vm *vm, Buffer *out, Value value);

// By the rules of Unicode that hold in every language.
Value string_to_lower(Heap *heap, Value text);
Value string_to_upper(Heap *heap, Value text);
