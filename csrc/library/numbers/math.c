// Mathematical functions, each of which also applies to the numbers in a list or a GTS.
#include "library/library.h"
#include "library/numbers/decimals.h"
#include "series/series.h"
#include "vm/formula.h"

#include <float.h>

// A formula with one argument left open.
typedef struct Partial {
    const Formula *formula;
    Value other; // a LONG that is ignored, for a function of one number
    bool other_is_first;
} Partial;

INLINE bool uses_doubles(const Formula *formula, bool given_double) {
    return (formula->real_unary || formula->real_binary) &&
           (given_double || !(formula->whole_unary || formula->whole_binary));
}

static bool make_whole(Vm *vm, const Formula *formula, Value *a, Value *b) {
    if (formula->rounds_down && is_double(*a) && a->real > 0 && as_double(*b) > 0) {
        a->real = floor(a->real);
    }
    int64_t first, second;
    if (!number_as_long(vm, *a, &first) || !number_as_long(vm, *b, &second)) {
        return false;
    }
    *a = long_value(first);
    *b = long_value(second);
    return true;
}

INLINE Value evaluate(Vm *vm, const Formula *formula, Value a, Value b) {
    if (uses_doubles(formula, is_double(a) || is_double(b))) {
        double real = formula->real_unary ? formula->real_unary(as_double(a))
                                          : formula->real_binary(as_double(a), as_double(b));
        return !formula->gives_long                        ? double_value(real)
               : require_fits_long(vm, double_value(real)) ? long_value(double_to_long(real))
                                                           : ABSENT;
    }
    if (UNLIKELY(is_double(a) || is_double(b)) && !make_whole(vm, formula, &a, &b)) {
        return ABSENT;
    }
    int64_t whole;
    if (formula->whole_unary ? formula->whole_unary(a.integer, &whole)
                             : formula->whole_binary(a.integer, b.integer, &whole)) {
        bool ok = !formula->verify || !vm->settings.strict ||
                  formula->verify(vm, a.integer, b.integer, whole);
        return ok ? long_value(whole) : ABSENT;
    }
    bool by_zero = formula->whole_binary && b.integer == 0;
    vm_record_error(vm, by_zero ? "cannot divide a LONG by 0" : "overflows");
    return ABSENT;
}

INLINE Value evaluate_partial(Vm *vm, const Partial *partial, Value number) {
    return partial->other_is_first ? evaluate(vm, partial->formula, partial->other, number)
                                   : evaluate(vm, partial->formula, number, partial->other);
}

// A LONG or DOUBLE as it is, and a BIGDECIMAL as a DOUBLE, unless the formula takes only LONGs.
static Value require_number(Vm *vm, const Formula *formula, Value value) {
    if (LIKELY(is_number(value))) {
        return value;
    }
    if (is_big_decimal(value)) {
        bool real = !formula || uses_doubles(formula, true);
        return real ? big_decimal_as_double(vm, value) : big_decimal_as_long(vm, value);
    }
    vm_record_error(vm, "needs numbers, but found a %s", misfit(vm, value));
    return ABSENT;
}

static bool require_numeric_values(Vm *vm, const Series *gts) {
    return gts->type == TYPE_LONG || gts->type == TYPE_DOUBLE || gts->type == TYPE_ABSENT ||
           fail(vm, "needs a GTS of numbers, not of %s values", type_name(gts->type));
}

INLINE Value number_at(const Series *gts, size_t index) {
    return (Value){.tag = gts->type, .integer = gts->values[index].integer};
}

// The result shares every column but the values.
static Value map_gts(Vm *vm, Partial partial, Series *gts) {
    if (!require_numeric_values(vm, gts)) {
        return ABSENT;
    }
    if (gts->size == 0) {
        return series_like(gts, TYPE_GTS);
    }
    bool real = uses_doubles(partial.formula, gts->type == TYPE_DOUBLE || is_double(partial.other));
    OWNED Value result =
        series_with_new_values(gts, real && !partial.formula->gives_long ? TYPE_DOUBLE : TYPE_LONG);
    for (size_t i = 0; !is_absent(result) && i < gts->size; i++) {
        Value number = evaluate_partial(vm, &partial, number_at(gts, i));
        if (is_absent(number)) {
            return ABSENT;
        }
        result.series->values[i].integer = number.integer;
    }
    return take(&result);
}

// Goes into lists and series as far as `depth`.
static Value map_value(Vm *vm, const Partial *partial, Value value, int depth) {
    if (depth > 0 && is_gts(value)) {
        return map_gts(vm, *partial, value.series);
    }
    if (depth == 0 || !is_list(value)) {
        Value number = require_number(vm, partial->formula, value);
        return is_absent(number) ? ABSENT : evaluate_partial(vm, partial, number);
    }
    OWNED Value results = vm_may_descend(vm, 0) ? list_new(vm->heap, value.list->size) : ABSENT;
    for (size_t i = 0; !is_absent(results) && i < value.list->size; i++) {
        Value item = value.list->items[i];
        if (!list_push(results.list, is_number(item) ? evaluate_partial(vm, partial, item)
                                                     : map_value(vm, partial, item, depth - 1))) {
            return ABSENT;
        }
    }
    return take(&results);
}

FUNCTION_BODY(apply_unary) {
    Partial partial = {form->data, long_value(0), false};
    return push(vm, is_number(args[0]) ? evaluate_partial(vm, &partial, args[0])
                                       : map_value(vm, &partial, args[0], MAX_NESTING));
}

FUNCTION_BODY(apply_binary) {
    if (is_number(args[0]) && is_number(args[1])) {
        return push(vm, evaluate(vm, form->data, args[0], args[1]));
    }
    bool many_on_top = is_list(args[1]) || is_gts(args[1]);
    Partial partial = {form->data, require_number(vm, form->data, args[!many_on_top]), many_on_top};
    return !is_absent(partial.other) && push(vm, map_value(vm, &partial, args[many_on_top], 1));
}

FUNCTION_BODY(fold) {
    const Series *gts = is_gts(args[0]) ? args[0].series : NULL;
    if (gts && !require_numeric_values(vm, gts)) {
        return false;
    }
    Value result = NULL_VALUE;
    for (size_t i = 0; !is_absent(result) && i < (gts ? gts->size : args[0].list->size); i++) {
        Value number =
            gts ? number_at(gts, i) : require_number(vm, form->data, args[0].list->items[i]);
        if (is_absent(number)) {
            return false;
        }
        if (i > 0) {
            result = evaluate(vm, form->data, result, number);
        } else if (uses_doubles(form->data, true)) {
            result = number;
        } else {
            int64_t whole;
            result = number_as_long(vm, number, &whole) ? long_value(whole) : ABSENT;
        }
    }
    return push(vm, result);
}

// The formulas that the C library lacks, or defines differently from Java

static double sign_of(double a) { return a == 0 || isnan(a) ? a : copysign(1, a); }
static double next_up(double a) { return nextafter(a, INFINITY); }
static double next_down(double a) { return nextafter(a, -INFINITY); }
static double to_degrees(double a) { return a * (180 / M_PI); }
static double to_radians(double a) { return a * (M_PI / 180); }

// glibc's cbrt misses exact roots, such as that of 27.
static double cube_root(double a) { return (double)cbrtl(a); }

static int exponent_of(double a) { return (int)(double_bits(fabs(a)) >> 52) - 1023; }

static double unit_in_last_place(double a) {
    return isfinite(a) ? MAX(ldexp(DBL_EPSILON, exponent_of(a)), DBL_TRUE_MIN) : fabs(a);
}

#define WHOLE_UNARY(id, defined)                                                                   \
    static bool id(int64_t a, int64_t *result) { return defined; }
#define WHOLE_BINARY(id, defined)                                                                  \
    static bool id(int64_t a, int64_t b, int64_t *result) { return defined; }
#define ALWAYS(expression) (*result = (expression), true)

WHOLE_UNARY(unchanged, ALWAYS(a))
WHOLE_UNARY(absolute, ALWAYS(a < 0 ? -a : a))
WHOLE_UNARY(increment, !__builtin_add_overflow(a, 1, result))
WHOLE_UNARY(decrement, !__builtin_sub_overflow(a, 1, result))
WHOLE_UNARY(negate, !__builtin_sub_overflow(0, a, result))
WHOLE_UNARY(narrow, a == (int32_t)a && ALWAYS(a))
WHOLE_BINARY(least, ALWAYS(MIN(a, b)))
WHOLE_BINARY(greatest, ALWAYS(MAX(a, b)))
WHOLE_BINARY(power, ALWAYS(double_to_long(double_power((double)a, (double)b))))
WHOLE_BINARY(add, !__builtin_add_overflow(a, b, result))
WHOLE_BINARY(subtract, !__builtin_sub_overflow(a, b, result))
WHOLE_BINARY(multiply, !__builtin_mul_overflow(a, b, result))
WHOLE_BINARY(divide_down, b != 0 && ALWAYS(long_arithmetic(DIVIDE, a, b) -
                                           ((a ^ b) < 0 && long_arithmetic(REMAINDER, a, b) != 0)))
WHOLE_BINARY(modulo, divide_down(a, b, result) && ALWAYS(a - *result * b))

// Powers go through DOUBLEs, which round past 2^53.
static bool verify_power(Vm *vm, int64_t a, int64_t b, int64_t result) {
    if (long_magnitude(result) < (uint64_t)1 << 53) {
        return true;
    }
    int64_t exact = 1;
    bool fits = b > 0; // or else it is 0 to a negative power
    for (int64_t i = 0; fits && i < b; i++) {
        fits = !__builtin_mul_overflow(exact, a, &exact);
    }
    return (fits && exact == result) ||
           fail(vm, "would give %" PRId64 ", which is not exact: use BDPOW, or a DOUBLE", result);
}

#define ONE "NUMBER|BIGDECIMAL"
#define MANY "LIST|GTS"
#define FORMULA PASTE(formula_, __LINE__)

#define UNARY(names, help, ...)                                                                    \
    static const Formula FORMULA = {__VA_ARGS__};                                                  \
    FAMILY_MEMBER(apply_unary, &FORMULA, names, "x:" ONE "|" MANY " -> NUMBER|" MANY, help)

#define NUMBER_ON_TOP(names, help, ...)                                                            \
    static const Formula FORMULA = {__VA_ARGS__};                                                  \
    FAMILY_MEMBER(apply_binary, &FORMULA, names, "a:" ONE "|" MANY " b:" ONE " -> NUMBER|" MANY,   \
                  help)

#define BINARY(names, help, ...)                                                                   \
    NUMBER_ON_TOP(names, help, __VA_ARGS__)                                                        \
    FAMILY_MEMBER(apply_binary, &FORMULA, names, "a:" ONE " b:" MANY " -> " MANY,                  \
                  "The same, for each b.")

#define FOLDING(names, help, ...)                                                                  \
    NUMBER_ON_TOP(names, help, __VA_ARGS__)                                                        \
    FAMILY_MEMBER(fold, &FORMULA, names, "numbers:" MANY " -> NUMBER",                             \
                  "The same, from the first number to the last. NULL if there are none.")

UNARY("ABS", "The magnitude.", .real_unary = fabs, .whole_unary = absolute)
UNARY("SIGNUM", "-1.0, 0.0 or 1.0, by the sign.", .real_unary = sign_of)
UNARY("FLOOR", "Rounds down, to a DOUBLE.", .real_unary = floor)
UNARY("CEIL", "Rounds up, to a DOUBLE.", .real_unary = ceil)
UNARY("RINT", "Rounds to the nearest whole DOUBLE, and a half to the even one.", .real_unary = rint)
UNARY("ROUND", "Rounds to the nearest LONG, and a half upwards.", .real_unary = round_half_up,
      .whole_unary = unchanged, .gives_long = true)
UNARY("SQRT", "The square root.", .real_unary = sqrt)
UNARY("CBRT", "The cube root.", .real_unary = cube_root)
UNARY("EXP", "e to the power x.", .real_unary = exp)
UNARY("EXPM1", "e to the power x, less 1, accurate near 0.", .real_unary = expm1)
UNARY("LOG", "The natural logarithm.", .real_unary = log)
UNARY("LOG10", "The logarithm in base 10.", .real_unary = log10)
UNARY("LOG1P", "The natural logarithm of 1 + x, accurate near 0.", .real_unary = log1p)
UNARY("SIN", "The sine of an angle in radians.", .real_unary = sin)
UNARY("COS", "The cosine of an angle in radians.", .real_unary = cos)
UNARY("TAN", "The tangent of an angle in radians.", .real_unary = tan)
UNARY("ASIN", "The angle in radians that has this sine.", .real_unary = asin)
UNARY("ACOS", "The angle in radians that has this cosine.", .real_unary = acos)
UNARY("ATAN", "The angle in radians that has this tangent.", .real_unary = atan)
UNARY("SINH", "The hyperbolic sine.", .real_unary = sinh)
UNARY("COSH", "The hyperbolic cosine.", .real_unary = cosh)
UNARY("TANH", "The hyperbolic tangent.", .real_unary = tanh)
UNARY("TODEGREES", "Turns radians into degrees.", .real_unary = to_degrees)
UNARY("TORADIANS", "Turns degrees into radians.", .real_unary = to_radians)
UNARY("NEXTUP", "The least DOUBLE above x.", .real_unary = next_up)
UNARY("NEXTDOWN", "The greatest DOUBLE below x.", .real_unary = next_down)
UNARY("ULP", "The gap to the next DOUBLE away from 0.", .real_unary = unit_in_last_place)
UNARY("INCREMENTEXACT", "Adds 1 to a LONG, and fails on overflow.", .whole_unary = increment)
UNARY("DECREMENTEXACT", "Takes 1 from a LONG, and fails on overflow.", .whole_unary = decrement)
UNARY("NEGATEEXACT", "Negates a LONG, and fails on overflow.", .whole_unary = negate)
UNARY("TOINTEXACT", "A LONG, which must fit in 32 bits.", .whole_unary = narrow)

BINARY("**", "a to the power b. Two LONGs give a LONG.", .real_binary = double_power,
       .whole_binary = power, .verify = verify_power)
BINARY("ATAN2", "The angle in radians of the point with y = a and x = b.", .real_binary = atan2)
BINARY("HYPOT", "The distance from the origin to the point (a, b).", .real_binary = hypot)
BINARY("COPYSIGN", "The magnitude of a with the sign of b.", .real_binary = copysign)
BINARY("NEXTAFTER", "The DOUBLE next to a, towards b.", .real_binary = nextafter)
BINARY("IEEEREMAINDER", "a less the nearest multiple of b.", .real_binary = remainder)
BINARY("FLOORDIV", "Divides LONGs, rounding down.", .whole_binary = divide_down,
       .rounds_down = true)
BINARY("FLOORMOD", "The remainder of dividing LONGs, with the sign of b.", .whole_binary = modulo)

FOLDING("MIN", "The lesser number.", .real_binary = double_min, .whole_binary = least)
FOLDING("MAX", "The greater number.", .real_binary = double_max, .whole_binary = greatest)
FOLDING("ADDEXACT", "Adds LONGs, and fails on overflow.", .whole_binary = add)
FOLDING("SUBTRACTEXACT", "Subtracts LONGs, and fails on overflow.", .whole_binary = subtract)
FOLDING("MULTIPLYEXACT", "Multiplies LONGs, and fails on overflow.", .whole_binary = multiply)

FUNCTION(get_exponent, "GETEXPONENT", "x:" ONE " -> LONG",
         "The power of two in a DOUBLE: from -1023 for 0 to 1024 for infinity.") {
    Value number = require_number(vm, NULL, args[0]);
    return !is_absent(number) && push_long(vm, exponent_of(as_double(number)));
}

FUNCTION(scale_binary, "SCALB", "x:" ONE " exponent:LONG -> DOUBLE", "x times a power of two.") {
    Value number = require_number(vm, NULL, args[0]);
    return !is_absent(number) && push_double(vm, scalbln(as_double(number), args[1].integer));
}
