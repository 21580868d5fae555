// Templates that move values: between slots, and from the stack, lists, loops and the feed.
#include "native/templates.h"
#include "vm/feed.h"

// The type of the value at a place, which is to be the result: UNKNOWN, or a number or the like if
// that is what it has always been.
static Type bet_on_result(Assembler *as, Place value) {
    Type type = usual_type(as, ROLE_RESULT);
    if (!is_uncounted(type)) {
        return UNKNOWN;
    }
    detour(as, DETOUR_MISS, jump_unless_type(as, value, type));
    return type;
}

bool write_move(Assembler *as, const Instruction *in) {
    if (is_uncounted(likely_type(as, in->a, ROLE_A))) {
        guard(as, in->a, likely_type(as, in->a, ROLE_A));
    }
    Type type = known_type(as, in->a);
    if (type == TYPE_DOUBLE) {
        set_real(as, in->result, real_of(as, in->a, F0));
    } else if (is_uncounted(type)) {
        set_word(as, in->result, type, word_of(as, in->a));
    } else {
        set_value(as, in->result, place_of(as, in->a), type, SHARED);
    }
    return true;
}

bool write_pop(Assembler *as, const Instruction *in) {
    move(as, R0, FIELD(VM, Vm, top));
    miss_if(as, R0, SLJIT_LESS_EQUAL, FIELD(VM, Vm, base));
    compute(as, SLJIT_SUB, R0, R0, NUMBER(sizeof(Value)));
    Type type = bet_on_result(as, AT(R0, 0));
    move(as, FIELD(VM, Vm, top), R0);
    set_value(as, in->result, AT(R0, 0), type, TAKEN);
    return true;
}

static Jump *jump_unless_bare(Assembler *as) {
    return jump_if(as, FIELD(VM, Vm, top), SLJIT_NOT_EQUAL, FIELD(VM, Vm, base));
}

bool write_bare(Assembler *as, MAYBE_UNUSED const Instruction *in) {
    detour(as, DETOUR_MISS, jump_unless_bare(as));
    return true;
}

bool write_defined(Assembler *as, const Instruction *in) {
    Type type = known_type(as, in->a);
    if (type == UNKNOWN || type == TYPE_ABSENT) {
        miss_if(as, place_of(as, in->a), SLJIT_EQUAL, NUMBER(TYPE_ABSENT));
    }
    return true;
}

// Lists

// Puts the list in R2, and its size in R1.
static bool load_list(Assembler *as, const Instruction *in) {
    if (likely_type(as, in->a, ROLE_A) != TYPE_LIST) {
        return false;
    }
    guard(as, in->a, TYPE_LIST);
    move(as, R2, word_of(as, in->a));
    move_as(as, SLJIT_MOV_U32, R1, FIELD(R2, List, size));
    return true;
}

// Of the list in R2, at an index that is in range. It changes R0 and R1.
static Place item_at(Assembler *as, Place index) {
    move(as, R0, FIELD(R2, List, items));
    if (index.mode == SLJIT_IMM) {
        return AT(R0, index.value * sizeof(Value));
    }
    compute(as, SLJIT_SHL, R1, index, NUMBER(__builtin_ctz(sizeof(Value))));
    compute(as, SLJIT_ADD, R0, R0, R1);
    return AT(R0, 0);
}

// Only a constant may count from the end.
static bool find_item(Assembler *as, const Instruction *in, Place *item) {
    if (likely_type(as, in->b, ROLE_B) != TYPE_LONG || !load_list(as, in)) {
        return false;
    }
    guard(as, in->b, TYPE_LONG);
    Place index = word_of(as, in->b);
    if (index.mode == SLJIT_IMM && index.value < 0) {
        compute(as, SLJIT_ADD, R3, R1, index);
        index = R3;
    }
    miss_if(as, R1, SLJIT_LESS_EQUAL, index);
    *item = item_at(as, index);
    return true;
}

bool write_list_get(Assembler *as, const Instruction *in) {
    Place item;
    if (!find_item(as, in, &item)) {
        return false;
    }
    set_value(as, in->result, item, bet_on_result(as, item), SHARED);
    return true;
}

// For a number or the like in the place of another of its type.
bool write_list_set(Assembler *as, const Instruction *in) {
    static const Header fixed = {.frozen = true, .lent = true};
    Type type = likely_type(as, in->c, ROLE_C);
    Place item;
    if (!is_uncounted(type) || !find_item(as, in, &item)) {
        return false;
    }
    guard(as, in->c, type);
    move_as(as, SLJIT_MOV_U32, R1, AT(R2, -sizeof(uint32_t)));
    detour(as, DETOUR_MISS, jump_if_bits(as, R1, load64(&fixed) >> 32, SLJIT_NOT_ZERO));
    detour(as, DETOUR_MISS, jump_unless_type(as, item, type));
    if (type == TYPE_DOUBLE) {
        move_real(as, payload_of(item), real_of(as, in->c, F0));
    } else {
        move(as, payload_of(item), word_of(as, in->c));
    }
    return true;
}

bool write_list_size(Assembler *as, const Instruction *in) {
    if (!load_list(as, in)) {
        return false;
    }
    set_word(as, in->result, TYPE_LONG, R1);
    return true;
}

// Loops

static void load_loop(Assembler *as, LoopKind kind) {
    move(as, CURSOR, FIELD(VM, Vm, loop));
    move_as(as, SLJIT_MOV_U32, R0, FIELD(CURSOR, Loop, kind));
    miss_if(as, R0, SLJIT_NOT_EQUAL, NUMBER(kind));
}

bool write_next_long(Assembler *as, const Instruction *in) {
    load_loop(as, LOOP_LONGS);
    move_as(as, SLJIT_MOV_U8, R0, FIELD(CURSOR, Loop, finished));
    detour(as, DETOUR_OTHERWISE, jump_if(as, R0, SLJIT_NOT_EQUAL, NUMBER(false)));
    move(as, R0, FIELD(CURSOR, Loop, counter.integer));
    compute(as, SLJIT_SUB | SLJIT_SET_Z, R1, R0, FIELD(CURSOR, Loop, last.integer));
    sljit_emit_op_flags(as->code, SLJIT_MOV, SPREAD(R1), SLJIT_ZERO);
    move_as(as, SLJIT_MOV_U8, FIELD(CURSOR, Loop, finished), R1);
    compute(as, SLJIT_ADD, FIELD(CURSOR, Loop, counter.integer), R0, NUMBER(1));
    set_word(as, in->result, TYPE_LONG, R0);
    return true;
}

bool write_next_item(Assembler *as, const Instruction *in) {
    Place position = FIELD(CURSOR, Loop, position);
    load_loop(as, LOOP_LIST);
    move(as, R2, FIELD(CURSOR, Loop, subject.list));
    move_as(as, SLJIT_MOV_U32, R1, FIELD(R2, List, size));
    miss_if(as, R1, SLJIT_NOT_EQUAL, FIELD(CURSOR, Loop, size));
    detour(as, DETOUR_OTHERWISE, jump_if(as, R1, SLJIT_LESS_EQUAL, position));
    Place item = item_at(as, position);
    Type type = bet_on_result(as, item);
    compute(as, SLJIT_ADD, position, position, NUMBER(1));
    set_value(as, in->result, item, type, SHARED);
    return true;
}

// The feed

// Puts the feed in R2, and `next` in R0, if there is nothing to emit and `next` is not at `end`.
static void open_feed(Assembler *as, Place next, Place end) {
    detour(as, DETOUR_HANDLER, jump_unless_bare(as));
    move(as, R2, FIELD(VM, Vm, feed));
    move(as, R0, next);
    detour(as, DETOUR_HANDLER, jump_if(as, R0, SLJIT_EQUAL, end));
}

bool write_record(Assembler *as, const Instruction *in) {
    open_feed(as, FIELD(R2, Feed, next), FIELD(R2, Feed, end));
    move(as, CURSOR, R0);
    compute(as, SLJIT_ADD, FIELD(R2, Feed, next), R0, NUMBER(sizeof(Record)));
    set_value(as, in->results[0], FIELD(CURSOR, Record, key), UNKNOWN, SHARED);
    set_value(as, in->results[1], FIELD(CURSOR, Record, value), UNKNOWN, SHARED);
    return true;
}

// What is known of other variables holds until the handler has to ask for more rows.
bool write_row(Assembler *as, const Instruction *in) {
    if (!in->results) {
        return false;
    }
    open_feed(as, FIELD(R2, Feed, rows.next), FIELD(R2, Feed, rows.end));
    compute(as, SLJIT_ADD, FIELD(R2, Feed, rows.next), R0, NUMBER(1));
    compute(as, SLJIT_MUL, R0, R0, NUMBER(in->count * sizeof(Value)));
    compute(as, SLJIT_ADD, CURSOR, R0, FIELD(R2, Feed, rows.cells));
    for (size_t i = 0; i < in->count; i++) {
        set_value(as, in->results[i], AT(CURSOR, i * sizeof(Value)), UNKNOWN, TAKEN);
    }
    return true;
}
