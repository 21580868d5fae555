#pragma once

#include "library/library.h"

// Any value as a STRING for people to read. Fails and returns ABSENT if it is nested too deep.
Value readable_text(Vm *vm, Value value);
