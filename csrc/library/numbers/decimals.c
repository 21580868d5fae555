// Arithmetic on short BIGDECIMALs. What it must give is in
// warpscript_if/_host/functions/decimals.py.
#include "library/numbers/decimals.h"

#include "library/library.h"
#include "library/numbers/shortcuts.h"

#include <stdatomic.h>

// The functions that return a bool here give false, with no message, if the answer is not short.

// A DOUBLE counts as the digits that it prints as.
static bool read_operand(Value value, ShortDecimal *number) {
    const ShortDecimal *held = short_decimal_in(value);
    if (held || is_long(value)) {
        *number = held ? *held : (ShortDecimal){value.integer, 0};
        return true;
    }
    if (!is_double(value)) {
        return is_string(value) && parse_short_decimal(text_of(value), number);
    }
    OWNED_BUFFER Buffer text = {0};
    buffer_add_double(&text, value.real);
    return !text.failed && parse_short_decimal((Text){text.bytes, text.size}, number);
}

// Adds zeros to the digits, if the scale is less than this.
static bool widen(ShortDecimal *number, int scale) {
    int zeros = scale - number->scale;
    if (zeros <= 0) {
        return true;
    }
    Unscaled magnitude = MAX(number->unscaled, -number->unscaled);
    if (zeros > MOST_SHORT_DIGITS || magnitude >= exact_power_of_ten(MOST_SHORT_DIGITS - zeros)) {
        return false;
    }
    *number = (ShortDecimal){number->unscaled * exact_power_of_ten(zeros), scale};
    return true;
}

// Drops zeros from the digits, down to a scale.
static void narrow(ShortDecimal *number, int scale) {
    while (number->unscaled != 0 && number->scale > scale && number->unscaled % 10 == 0) {
        *number = (ShortDecimal){number->unscaled / 10, number->scale - 1};
    }
    number->scale = number->unscaled == 0 ? MIN(number->scale, scale) : number->scale;
}

static bool align(ShortDecimal *a, ShortDecimal *b) {
    return widen(a, b->scale) && widen(b, a->scale);
}

// Each leaves its result in `a`.

static bool add(ShortDecimal *a, ShortDecimal b) {
    return align(a, &b) && !__builtin_add_overflow(a->unscaled, b.unscaled, &a->unscaled);
}

static bool subtract(ShortDecimal *a, ShortDecimal b) {
    return add(a, (ShortDecimal){-b.unscaled, b.scale});
}

// Not by __builtin_mul_overflow, for which Clang needs a run-time library of its own.
static bool multiply(ShortDecimal *a, ShortDecimal b) {
    bool fits = (a->unscaled == (int64_t)a->unscaled && b.unscaled == (int64_t)b.unscaled) ||
                fabs((double)a->unscaled * (double)b.unscaled) < 0x1p126;
    *a = (ShortDecimal){a->unscaled * b.unscaled, a->scale + b.scale};
    return fits && is_short(*a);
}

static bool divide(ShortDecimal *a, ShortDecimal b) {
    while (b.unscaled != 0 && a->unscaled % b.unscaled != 0) {
        if (!widen(a, a->scale + 1)) {
            return false;
        }
    }
    *a = (ShortDecimal){b.unscaled ? a->unscaled / b.unscaled : 0, a->scale - b.scale};
    return b.unscaled != 0;
}

static bool divide_whole(ShortDecimal *a, ShortDecimal b) {
    int preferred = a->scale - b.scale;
    if (b.unscaled == 0 || !align(a, &b)) {
        return false;
    }
    *a = (ShortDecimal){a->unscaled / b.unscaled, 0};
    narrow(a, preferred);
    return widen(a, preferred);
}

static bool take_remainder(ShortDecimal *a, ShortDecimal b) {
    ShortDecimal taken = *a;
    return divide_whole(&taken, b) && multiply(&taken, b) && subtract(a, taken);
}

static bool order_of(ShortDecimal a, ShortDecimal b, Order *order) {
    bool aligned = align(&a, &b);
    *order = a.unscaled < b.unscaled   ? ORDER_LESS
             : a.unscaled > b.unscaled ? ORDER_GREATER
                                       : ORDER_EQUAL;
    return aligned;
}

enum { DIVIDE_WHOLE = REMAINDER + 1 }; // after those of Arithmetic

static Value calculate(Heap *heap, const Value *args, int operation) {
    static bool (*const operations[])(ShortDecimal *, ShortDecimal) = {
        [ADD] = add,       [SUBTRACT] = subtract,        [MULTIPLY] = multiply,
        [DIVIDE] = divide, [REMAINDER] = take_remainder, [DIVIDE_WHOLE] = divide_whole};
    ShortDecimal a, b;
    return read_operand(args[0], &a) && read_operand(args[1], &b) && operations[operation](&a, b)
               ? short_decimal_new(heap, a)
               : ABSENT;
}

// `a` if it is in this Order to `b`, and else `b`.
static Value choose(Heap *heap, const Value *args, int wanted) {
    ShortDecimal a, b;
    Order order;
    return read_operand(args[0], &a) && read_operand(args[1], &b) && order_of(a, b, &order)
               ? short_decimal_new(heap, order == (Order)wanted ? a : b)
               : ABSENT;
}

static Value compare(MAYBE_UNUSED Heap *heap, const Value *args, MAYBE_UNUSED int variant) {
    ShortDecimal a, b;
    Order order;
    return read_operand(args[0], &a) && read_operand(args[1], &b) && order_of(a, b, &order)
               ? long_value((int64_t)order - ORDER_EQUAL)
               : ABSENT;
}

// Rounding a number to a DOUBLE keeps its order with another DOUBLE, unless it makes them equal.
static bool order_by_rounding(Value a, Value b, Order *order) {
    const ShortDecimal *decimal = short_decimal_in(is_double(a) ? b : a);
    double rounded = decimal ? short_decimal_as_double(*decimal) : NAN;
    double x = is_double(a) ? a.real : rounded, y = is_double(a) ? rounded : b.real;
    *order = x < y ? ORDER_LESS : ORDER_GREATER;
    return x < y || x > y;
}

static Value long_if_whole(Value value) {
    return is_double(value) && is_whole(value) ? long_value(as_long(value)) : value;
}

// Here a DOUBLE counts exactly.
static Value relate(MAYBE_UNUSED Heap *heap, const Value *args, int relation) {
    Value a = long_if_whole(args[0]), b = long_if_whole(args[1]);
    ShortDecimal x, y;
    Order order;
    bool known = is_double(a) || is_double(b)
                     ? order_by_rounding(a, b, &order)
                     : read_operand(a, &x) && read_operand(b, &y) && order_of(x, y, &order);
    return known ? boolean_value(relation_holds((Relation)relation, order)) : ABSENT;
}

typedef enum Change { KEEP, MAGNITUDE, NEGATE, STRIP, CEILING, FLOOR, TRUNCATE, NEAREST } Change;

static bool round_to_whole(ShortDecimal *number, Change way) {
    if (number->scale <= 0 || number->scale > MOST_SHORT_DIGITS) {
        return number->scale <= 0 && widen(number, 0);
    }
    Unscaled one = exact_power_of_ten(number->scale), rest = number->unscaled % one;
    bool up = way == CEILING ? rest > 0 : way == NEAREST && rest >= one / 2;
    bool down = way == FLOOR ? rest < 0 : way == NEAREST && rest < -one / 2;
    *number = (ShortDecimal){number->unscaled / one + up - down, 0};
    return true;
}

static Value change(Heap *heap, const Value *args, int way) {
    ShortDecimal x;
    if (!read_operand(args[0], &x) || (way >= CEILING && !round_to_whole(&x, (Change)way))) {
        return ABSENT;
    }
    if (way == NEGATE || (way == MAGNITUDE && x.unscaled < 0)) {
        x.unscaled = -x.unscaled;
    } else if (way == STRIP) {
        narrow(&x, INT32_MIN);
        x.scale = x.unscaled == 0 ? 0 : x.scale;
    }
    return short_decimal_new(heap, x);
}

static Value rescale(Heap *heap, const Value *args, MAYBE_UNUSED int variant) {
    ShortDecimal x;
    if (!read_operand(args[0], &x) || long_magnitude(args[1].integer) > GREATEST_SHORT_SCALE) {
        return ABSENT;
    }
    int scale = (int)args[1].integer;
    narrow(&x, scale);
    return widen(&x, scale) && x.scale == scale ? short_decimal_new(heap, x) : ABSENT;
}

typedef enum Aspect { SIGN, SCALE, AS_LONG, AS_DOUBLE, AS_TEXT, AS_PLAIN_TEXT } Aspect;

static Value describe(Heap *heap, const Value *args, int aspect) {
    ShortDecimal x;
    if (!read_operand(args[0], &x)) {
        return ABSENT;
    }
    switch (aspect) {
    case SIGN:
        return long_value((x.unscaled > 0) - (x.unscaled < 0));
    case SCALE:
        return long_value(x.scale);
    case AS_LONG:
        return round_to_whole(&x, TRUNCATE) && x.unscaled == (int64_t)x.unscaled
                   ? long_value((int64_t)x.unscaled)
                   : ABSENT;
    case AS_DOUBLE:
        return double_value(short_decimal_as_double(x));
    default: {
        DecimalText text = short_decimal_text(x);
        bool will_do =
            aspect == AS_TEXT || (!flag_or(args[1], false) && !memchr(text.bytes, 'E', text.size));
        return will_do ? string_new(heap, text.bytes, text.size) : ABSENT;
    }
    }
}

const Shortcut DECIMAL_SHORTCUTS[] = {
    {"BDADD", calculate, ADD},
    {"BDSUB", calculate, SUBTRACT},
    {"BDMUL", calculate, MULTIPLY},
    {"BDDIV", calculate, DIVIDE},
    {"BDREM", calculate, REMAINDER},
    {"BDDIVINT", calculate, DIVIDE_WHOLE},
    {"BDMIN", choose, ORDER_LESS},
    {"BDMAX", choose, ORDER_GREATER},
    {"BDCOMP", compare, 0},
    {"==", relate, RELATION_EQ},
    {"!=", relate, RELATION_NE},
    {"<", relate, RELATION_LT},
    {"<=", relate, RELATION_LE},
    {">", relate, RELATION_GT},
    {">=", relate, RELATION_GE},
    {"->BD", change, KEEP},
    {"BDABS", change, MAGNITUDE},
    {"BDNEG", change, NEGATE},
    {"BDSTRIP", change, STRIP},
    {"BDCEIL", change, CEILING},
    {"BDFLOOR", change, FLOOR},
    {"BDCLEAR", change, TRUNCATE},
    {"BDROUND", change, NEAREST},
    {"rescale", rescale, 0},
    {"BDSIGNUM", describe, SIGN},
    {"BDSCALE", describe, SCALE},
    {"TOLONG", describe, AS_LONG},
    {"TODOUBLE", describe, AS_DOUBLE},
    {"TOSTRING", describe, AS_TEXT},
    {"BD->", describe, AS_PLAIN_TEXT},
    {0},
};

// The operators get their forms for BIGDECIMALs only when there is one.
Value big_decimal_new(Vm *vm, ShortDecimal number) {
    static atomic_bool has_forms;
    if (UNLIKELY(!has_forms)) {
        if (is_absent(vm_call_host(vm, "declare_decimal_forms", NULL, 0))) {
            return ABSENT;
        }
        has_forms = true;
    }
    return short_decimal_new(vm->heap, number);
}

Value big_decimal_from_text(Vm *vm, Text text) {
    ShortDecimal number;
    if (parse_short_decimal(text, &number)) {
        return big_decimal_new(vm, number);
    }
    OWNED Value string = string_decode(vm->heap, text.bytes, text.size);
    return is_absent(string) ? ABSENT : vm_call_host(vm, "decimal_from_text", &string, 1);
}

static Value convert(Vm *vm, Value decimal, Aspect aspect, const char *service) {
    Value number = describe(vm->heap, &decimal, (int)aspect);
    return is_absent(number) ? vm_call_host(vm, service, &decimal, 1) : number;
}

Value big_decimal_as_double(Vm *vm, Value decimal) {
    return convert(vm, decimal, AS_DOUBLE, "decimal_to_double");
}

Value big_decimal_as_long(Vm *vm, Value decimal) {
    return convert(vm, decimal, AS_LONG, "decimal_to_long");
}
