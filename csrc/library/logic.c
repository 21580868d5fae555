// Comparisons and truth.
#include "library/library.h"

static const Relation EQUAL = RELATION_EQ, UNEQUAL = RELATION_NE, LESS = RELATION_LT,
                      AT_MOST = RELATION_LE, GREATER = RELATION_GT, AT_LEAST = RELATION_GE;

static Order order_of(Value a, Value b) {
    if (is_number(a) && is_number(b)) {
        return order_numbers(a, b);
    }
    if (is_string(a) && is_string(b)) {
        return order_longs(string_compare(a, b), 0);
    }
    return is_bytes(a) && is_bytes(b) ? order_longs(bytes_compare(a, b), 0) : ORDER_NONE;
}

FUNCTION_BODY(equate) {
    bool equal = is_number(args[0]) && is_number(args[1])
                     ? order_numbers(args[0], args[1]) == ORDER_EQUAL
                     : values_equal(args[0], args[1]);
    return push_boolean(vm, equal == (form->data == &EQUAL));
}
FAMILY_MEMBER(equate, &EQUAL, "==", "a b -> BOOLEAN",
              "Whether two values are equal. 1 equals 1.0, and NaN equals NaN.")
FAMILY_MEMBER(equate, &UNEQUAL, "!=", "a b -> BOOLEAN", "Whether two values differ.")

static bool is_nan(Value value) { return is_double(value) && isnan(value.real); }

FUNCTION_BODY(compare) {
    Order order = order_of(args[0], args[1]);
    if (order == ORDER_NONE && !is_nan(args[0]) && !is_nan(args[1])) {
        return fail(vm, "compares two numbers, two strings or two byte arrays");
    }
    return push_boolean(vm, relation_holds(*(const Relation *)form->data, order));
}
FAMILY_MEMBER(compare, &LESS, "<", "a b -> BOOLEAN",
              "Whether a number, string or byte array comes before another.")
FAMILY_MEMBER(compare, &AT_MOST, "<=", "a b -> BOOLEAN", "Whether a comes before b or equals it.")
FAMILY_MEMBER(compare, &GREATER, ">", "a b -> BOOLEAN", "Whether a comes after b.")
FAMILY_MEMBER(compare, &AT_LEAST, ">=", "a b -> BOOLEAN", "Whether a comes after b or equals it.")

FUNCTION(negate, "NOT !", "truth:BOOLEAN -> BOOLEAN", "The opposite.") {
    return push_boolean(vm, !args[0].integer);
}

FUNCTION(test_null, "ISNULL", "value -> BOOLEAN", "Whether a value is NULL.") {
    return push_boolean(vm, is_null(args[0]));
}
