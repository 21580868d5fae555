// BIGDECIMALs from input, and as other numbers. Each of these returns ABSENT if it fails.
#pragma once

#include "value/decimal.h"
#include "vm/vm.h"

// For a number that is short.
Value big_decimal_new(Vm *vm, ShortDecimal number);

// As ->BD reads it.
Value big_decimal_from_text(Vm *vm, Text text);

// As TODOUBLE and TOLONG.
Value big_decimal_as_double(Vm *vm, Value decimal);
Value big_decimal_as_long(Vm *vm, Value decimal);
