// Values as JSON.
#pragma once

#include "library/library.h"

// Appends what ->JSON gives: one line of ASCII, in which NaN and the infinities are bare words.
// Fails where that writes null for a value that is not NULL, past MAX_NESTING, or if the text would
// be longer than MAXJSON allows. It may call other functions, so it is for a MACRO_RUNNING_FUNCTION
// or for use between calls.
MUST_CHECK bool buffer_add_whole_json(Vm *vm, Buffer *buffer, Value value);
