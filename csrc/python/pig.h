// Python's stand-ins for Pig's values: a tuple is a tuple, a bag a list, and a map a dict.
#pragma once

#include "python/binding.h"

// A list becomes a VLIST, and a datetime or an int past 64 bits stays as it is. ABSENT, with an
// exception, on failure.
Value from_pig_field(Heap *heap, PyObject *field);

// The stack as a tuple, the top first. NULL, with an exception or else a failure in `vm`.
PyObject *to_pig_tuple(Vm *vm);

extern PyTypeObject ExecutorType, DispatcherType;
