// The arithmetic operators on numbers, `+` on strings and bytes, and constants.
#include "library/library.h"
#include "vm/reuse.h"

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

FUNCTION(concatenate_bytes, "+", "a:BYTES b:BYTES -> BYTES; reuses a", "Joins two byte arrays.") {
    return push(vm, sequence_join(vm->heap, args[0], args[1], may_reuse(form, args)));
}

FUNCTION_BODY(push_constant) { return push(vm, *(const Value *)form->data); }

#define CONSTANT(id, names, type, field, number, help)                                             \
    static const Value id = {.tag = TYPE_##type, .field = (number)};                               \
    FAMILY_MEMBER(push_constant, &(id), names, "-> " #type, help)

CONSTANT(not_a_number, "NaN", DOUBLE, real, NAN, "The DOUBLE that is not a number.")
CONSTANT(euler, "E e", DOUBLE, real, M_E, "The base of natural logarithms.")
CONSTANT(pi, "PI pi", DOUBLE, real, M_PI, "Half a turn, in radians.")
CONSTANT(greatest, "MAXLONG", LONG, integer, INT64_MAX, "The greatest LONG, 2^63 - 1.")
CONSTANT(least, "MINLONG", LONG, integer, INT64_MIN, "The least LONG, -2^63.")
