// What the functions that look inside macros share.
#pragma once

#include "library/library.h"
#include "vm/macro.h"

// Fails if MSEC has hidden the macro's code.
MUST_CHECK bool require_readable(Vm *vm, Value macro);

// A SET of a macro and of every macro inside it, outermost first.
Value macros_within(Heap *heap, Value macro);
