// Encoders to series of one type.
#pragma once

#include "library/series/building.h"

// The type of value that LONG, DOUBLE, BOOLEAN, STRING or BINARY names, or ABSENT.
Type value_type_named(Value name);

// Replaces a series' labels or attributes with a copy that has the name of a type under `key`.
MUST_CHECK bool put_type_label(Value *labels, Value key, Type type);

// A MAP from the name of each type that a series holds, as they first occur, to those points.
Value split_by_type(Vm *vm, const Series *series);

// A GTS of the same points. Their values are converted to `type`, or if that is ABSENT to the type
// of the first, which strict mode refuses.
Value gts_of_type(Vm *vm, Series *series, Type type);
