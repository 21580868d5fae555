// The arithmetic operators on numbers, and `+` on strings.
#include "library/library.h"

FUNCTION_BODY(calculate) {
    Value result = number_arithmetic(*(const Arithmetic *)form->data, args[0], args[1]);
    return is_absent(result) ? fail(vm, "cannot divide a LONG by 0") : push(vm, result);
}

#define OPERATOR(name, operation, help)                                                            \
    FAMILY_MEMBER(calculate, &PASTE(operation, _DATA), name, "a:NUMBER b:NUMBER -> NUMBER", help)

static const Arithmetic ADD_DATA = ADD, SUBTRACT_DATA = SUBTRACT, MULTIPLY_DATA = MULTIPLY,
                        DIVIDE_DATA = DIVIDE, REMAINDER_DATA = REMAINDER;

OPERATOR("+", ADD, "Adds. Two LONGs give a LONG, which wraps around.")
OPERATOR("-", SUBTRACT, "Subtracts b from a.")
OPERATOR("*", MULTIPLY, "Multiplies.")
OPERATOR("/", DIVIDE, "Divides a by b. Two LONGs give a LONG, rounded towards 0.")
OPERATOR("%", REMAINDER, "The remainder of a divided by b, with the sign of a.")

FUNCTION(concatenate, "+", "a:STRING b:STRING -> STRING", "Joins two strings.") {
    return push(vm, string_concat(vm->heap, args[0], args[1]));
}

FUNCTION(not_a_number, "NaN", "-> DOUBLE", "The DOUBLE that is not a number.") {
    return push_double(vm, NAN);
}
