#pragma once

#include "library/library.h"

// Any value as a STRING for people to read. Fails and returns ABSENT if it is nested too deep.
Value readable_text(Vm *vm, Value value);

// For the types that are written as a simpler value: the functions that make it and turn it back.
typedef struct Simplification {
    const char *to, *from;
} Simplification;

extern const Simplification simplifications[TYPE_COUNT];
