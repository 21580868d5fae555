// Templates for numbers and truth. NaN, the two zeros and division by 0 or -1 are missed, so that
// their rules stay in value/number.h and value/compare.h.
#include "native/templates.h"
#include "value/digits.h"

#define NUMBERS (TYPE_BIT(TYPE_LONG) | TYPE_BIT(TYPE_DOUBLE))

// Makes it known which number a slot holds. Where both have been met, the code forks.
static bool know_number(Assembler *as, const Value *slot, Role role) {
    Type type = likely_type(as, slot, role);
    if (type == UNKNOWN && as->in->profile.types[role] == NUMBERS) {
        detour(as, DETOUR_LONG, jump_unless_type(as, place_of(as, slot), TYPE_DOUBLE))->slot = slot;
        facts_learn(&as->facts, slot, TYPE_DOUBLE);
        return true;
    }
    if (type != TYPE_LONG && type != TYPE_DOUBLE) {
        return false;
    }
    guard(as, slot, type);
    return true;
}

static bool know_numbers(Assembler *as, const Instruction *in) {
    return know_number(as, in->a, ROLE_A) && know_number(as, in->b, ROLE_B);
}

static bool are_longs(const Assembler *as, const Instruction *in) {
    return known_type(as, in->a) == TYPE_LONG && known_type(as, in->b) == TYPE_LONG;
}

// Arithmetic

static void divide_longs(Assembler *as, const Instruction *in) {
    move(as, R1, word_of(as, in->b));
    compute(as, SLJIT_ADD, R0, R1, NUMBER(1));
    miss_if(as, R0, SLJIT_LESS_EQUAL, NUMBER(1));
    move(as, R0, word_of(as, in->a));
    sljit_emit_op0(as->code, SLJIT_DIVMOD_SW);
    set_word(as, in->result, TYPE_LONG, in->opcode == OP_DIVIDE ? R0 : R1);
}

bool write_arithmetic(Assembler *as, const Instruction *in) {
    static const int on_longs[] = {SLJIT_ADD, SLJIT_SUB, SLJIT_MUL};
    static const int on_doubles[] = {SLJIT_ADD_F64, SLJIT_SUB_F64, SLJIT_MUL_F64, SLJIT_DIV_F64};
    Arithmetic operation = in->opcode - OP_ADD;
    if (!know_numbers(as, in) || (operation == REMAINDER && !are_longs(as, in))) {
        return false;
    }
    if (!are_longs(as, in)) {
        Place a = real_of(as, in->a, F0), b = real_of(as, in->b, F1);
        Place result = real_register(as, in->result);
        sljit_emit_fop2(as->code, on_doubles[operation], SPREAD(result), SPREAD(a), SPREAD(b));
        set_real(as, in->result, result);
    } else if (operation < DIVIDE) {
        Place a = word_of(as, in->a), b = word_of(as, in->b);
        Place result = word_register(as, in->result);
        compute(as, on_longs[operation], result, a, b);
        set_word(as, in->result, TYPE_LONG, result);
    } else {
        divide_longs(as, in);
    }
    return true;
}

static void miss_if_reals(Assembler *as, Place a, int condition, Place b) {
    detour(as, DETOUR_MISS, sljit_emit_fcmp(as->code, condition, SPREAD(a), SPREAD(b)));
}

bool write_conversion(Assembler *as, const Instruction *in) {
    if (!know_number(as, in->a, ROLE_A)) {
        return false;
    }
    if (in->opcode == OP_AS_DOUBLE) {
        set_real(as, in->result, real_of(as, in->a, F0));
    } else if (known_type(as, in->a) == TYPE_LONG) {
        set_word(as, in->result, TYPE_LONG, word_of(as, in->a));
    } else {
        Place real = real_of(as, in->a, F0);
        sljit_emit_fop1(as->code, SLJIT_ABS_F64, SPREAD(F0), SPREAD(real));
        sljit_emit_fset64(as->code, F1.mode, 0x1p63);
        miss_if_reals(as, F0, SLJIT_UNORDERED_OR_GREATER_EQUAL, F1);
        sljit_emit_fop1(as->code, SLJIT_CONV_SW_FROM_F64, SPREAD(R0), SPREAD(real));
        set_word(as, in->result, TYPE_LONG, R0);
    }
    return true;
}

bool write_apply(Assembler *as, const Instruction *in) {
    if (!bet_on(as, in->a, ROLE_A, TYPE_DOUBLE)) {
        return false;
    }
    Place operand = real_of(as, in->a, F0);
    if (in->apply == fabs) {
        sljit_emit_fop1(as->code, SLJIT_ABS_F64, SPREAD(F0), SPREAD(operand));
    } else {
        move_real(as, F0, operand);
        call_function(as, SLJIT_ARGS1(F64, F64), (sljit_sw)in->apply);
    }
    set_real(as, in->result, F0);
    return true;
}

NOINLINE static double any_double_or_nan(const char *text, size_t size) {
    double number;
    return parse_plain_double(text, size, &number) ? number : NAN;
}

static double double_or_nan(const char *text, size_t size) {
    return size <= 8 ? short_decimal_value(text, size, '.') : any_double_or_nan(text, size);
}

bool write_parse(Assembler *as, const Instruction *in) {
    if (!bet_on(as, in->a, ROLE_A, TYPE_STRING)) {
        return false;
    }
    move(as, R0, word_of(as, in->a));
    load_size(as, R1, place_of(as, in->a));
    if (in->opcode == OP_TO_DOUBLE) {
        call_function(as, SLJIT_ARGS2(F64, P, W), (sljit_sw)double_or_nan);
        miss_if_reals(as, F0, SLJIT_UNORDERED, F0);
        set_real(as, in->result, F0);
        return true;
    }
    sljit_get_local_base(as->code, SPREAD(R2), offsetof(Locals, args[0].integer));
    call_function(as, SLJIT_ARGS3(W, P, W, P), (sljit_sw)parse_plain_long);
    detour(as, DETOUR_MISS, jump_if_false(as));
    set_value(as, in->result, LOCAL(args), TYPE_LONG, TAKEN);
    return true;
}

// Order

static void take_bits(Assembler *as, Place to, Place real) {
    if (SLJIT_IS_MEM(real.mode)) {
        move(as, to, real);
    } else {
        sljit_emit_fcopy(as->code, SLJIT_COPY_FROM_F64, real.mode, to.mode);
    }
}

static bool is_nonzero_constant(const Assembler *as, const Value *slot) {
    return is_constant(as->vm->traces, slot) && as_double(*slot) != 0;
}

// Misses unless the processor orders the operands, at these places, as Java does.
static void require_plain_order(Assembler *as, const Instruction *in, Place a, Place b) {
    if (is_nonzero_constant(as, in->a) || is_nonzero_constant(as, in->b)) {
        miss_if_reals(as, a, SLJIT_UNORDERED, b);
        return;
    }
    Jump *differ = sljit_emit_fcmp(as->code, SLJIT_ORDERED_NOT_EQUAL, SPREAD(a), SPREAD(b));
    miss_if_reals(as, a, SLJIT_UNORDERED, b);
    take_bits(as, R0, a);
    take_bits(as, R1, b);
    miss_if(as, R0, SLJIT_NOT_EQUAL, R1);
    land(as, differ);
}

// Each of these sets the flags for a condition, and returns it.

static int compare_words(Assembler *as, Place a, int condition, Place b) {
    int flags = condition <= SLJIT_NOT_EQUAL ? SLJIT_SET_Z : SLJIT_SET(condition & ~1);
    sljit_emit_op2u(as->code, SLJIT_SUB | flags, SPREAD(a), SPREAD(b));
    return condition;
}

static int compare_reals(Assembler *as, Place a, int condition, Place b) {
    sljit_emit_fop1(as->code, SLJIT_CMP_F64 | SLJIT_SET(condition & ~1), SPREAD(a), SPREAD(b));
    return condition;
}

bool write_extreme(Assembler *as, const Instruction *in) {
    bool least = in->opcode == OP_LEAST;
    if (!know_numbers(as, in)) {
        return false;
    }
    if (are_longs(as, in)) {
        Place b = word_of(as, in->b);
        move(as, R0, word_of(as, in->a));
        int takes_b = compare_words(as, R0, least ? SLJIT_SIG_GREATER : SLJIT_SIG_LESS, b);
        sljit_emit_select(as->code, takes_b, R0.mode, SPREAD(b), R0.mode);
        set_word(as, in->result, TYPE_LONG, R0);
        return true;
    }
    Place a = real_of(as, in->a, F0), b = real_of(as, in->b, F1);
    move_real(as, F0, a);
    int keeps_a = least ? SLJIT_ORDERED_LESS : SLJIT_ORDERED_GREATER;
    Jump *kept = sljit_emit_fcmp(as->code, keeps_a, SPREAD(F0), SPREAD(b));
    require_plain_order(as, in, F0, b);
    move_real(as, F0, b);
    land(as, kept);
    set_real(as, in->result, F0);
    return true;
}

// Tests

// In sljit, a condition's opposite differs in one bit.
bool write_answer(Assembler *as, const Instruction *in, int condition) {
    if (other_way(in)) {
        detour(as, DETOUR_OTHERWISE, sljit_emit_jump(as->code, condition ^ in->expected));
    } else {
        sljit_emit_op_flags(as->code, SLJIT_MOV, SPREAD(R0), condition);
        set_word(as, in->result, TYPE_BOOLEAN, R0);
    }
    return true;
}

// A LONG that is compared with a DOUBLE must have a DOUBLE of its own.
static Place exact_real_of(Assembler *as, const Value *slot, Place scratch) {
    const int64_t limit = (int64_t)1 << 53;
    bool is_small =
        is_constant(as->vm->traces, slot) && long_magnitude(slot->integer) <= (uint64_t)limit;
    if (known_type(as, slot) == TYPE_LONG && !is_small) {
        compute(as, SLJIT_ADD, R0, word_of(as, slot), NUMBER(limit));
        miss_if(as, R0, SLJIT_GREATER, NUMBER(2 * limit));
    }
    return real_of(as, slot, scratch);
}

bool write_comparison(Assembler *as, const Instruction *in) {
    static const struct {
        int longs, doubles;
    } conditions[] = {
        [RELATION_LT] = {SLJIT_SIG_LESS, SLJIT_F_LESS},
        [RELATION_LE] = {SLJIT_SIG_LESS_EQUAL, SLJIT_F_LESS_EQUAL},
        [RELATION_EQ] = {SLJIT_EQUAL, SLJIT_F_EQUAL},
        [RELATION_NE] = {SLJIT_NOT_EQUAL, SLJIT_F_NOT_EQUAL},
        [RELATION_GE] = {SLJIT_SIG_GREATER_EQUAL, SLJIT_F_GREATER_EQUAL},
        [RELATION_GT] = {SLJIT_SIG_GREATER, SLJIT_F_GREATER},
    };
    if (!know_numbers(as, in)) {
        return false;
    }
    if (are_longs(as, in)) {
        Place a = word_of(as, in->a), b = word_of(as, in->b);
        return write_answer(as, in, compare_words(as, a, conditions[in->count].longs, b));
    }
    Place a = exact_real_of(as, in->a, F0), b = exact_real_of(as, in->b, F1);
    require_plain_order(as, in, a, b);
    return write_answer(as, in, compare_reals(as, a, conditions[in->count].doubles, b));
}

bool write_logic(Assembler *as, const Instruction *in) {
    Opcode test = other_way(in) ? in->opcode - (OP_EXPECT_COMPARE - OP_COMPARE) : in->opcode;
    if (!bet_on(as, in->a, ROLE_A, TYPE_BOOLEAN) ||
        (test != OP_NOT && !bet_on(as, in->b, ROLE_B, TYPE_BOOLEAN))) {
        return false;
    }
    if (test == OP_NOT) {
        return write_answer(as, in, compare_words(as, word_of(as, in->a), SLJIT_EQUAL, NUMBER(0)));
    }
    compute(as, (test == OP_AND ? SLJIT_AND : SLJIT_OR) | SLJIT_SET_Z, R0, word_of(as, in->a),
            word_of(as, in->b));
    return write_answer(as, in, SLJIT_NOT_ZERO);
}

bool write_is_null(Assembler *as, const Instruction *in) {
    return write_answer(as, in,
                        compare_words(as, place_of(as, in->a), SLJIT_EQUAL, NUMBER(TYPE_NULL)));
}

bool write_is_nan(Assembler *as, const Instruction *in) {
    if (!know_number(as, in->a, ROLE_A)) {
        return false;
    }
    Place real = real_of(as, in->a, F0);
    return write_answer(as, in, compare_reals(as, real, SLJIT_UNORDERED, real));
}
