// Templates that move values: between slots, and from the stack, loops and the feed.
#include "native/templates.h"
#include "vm/feed.h"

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
    compute(as, SLJIT_SUB, R0, FIELD(VM, Vm, top), FIELD(VM, Vm, base));
    compute(as, SLJIT_OR | SLJIT_SET_Z, R0, R0, FIELD(VM, Vm, held));
    return sljit_emit_jump(as->code, SLJIT_NOT_ZERO);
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
    compute(as, SLJIT_MUL, R0, position, NUMBER(sizeof(Value)));
    compute(as, SLJIT_ADD, R0, R0, FIELD(R2, List, items));
    Place item = AT(R0, 0);
    Type type = bet_on_result(as, item);
    compute(as, SLJIT_ADD, position, position, NUMBER(1));
    set_value(as, in->result, item, type, SHARED);
    return true;
}

// These two are for LMAP. In a long list, the handler prefetches.

static void load_mapping_loop(Assembler *as) {
    move(as, CURSOR, FIELD(VM, Vm, loop));
    move_as(as, SLJIT_MOV_U32, R0, FIELD(CURSOR, Loop, gather));
    leave_to_handler(as, jump_if(as, R0, SLJIT_NOT_EQUAL, NUMBER(GATHER_VALUES)));
}

bool write_next_first_item(Assembler *as, const Instruction *in) {
    enum { MOST_ITEMS = 64 };
    Place position = FIELD(CURSOR, Loop, position), counter = FIELD(CURSOR, Loop, counter.integer);
    load_mapping_loop(as);
    move(as, R0, position);
    detour(as, DETOUR_OTHERWISE, jump_if(as, R0, SLJIT_GREATER_EQUAL, FIELD(CURSOR, Loop, size)));
    move(as, R2, FIELD(CURSOR, Loop, subject.list));
    move_as(as, SLJIT_MOV_U32, R1, FIELD(R2, List, size));
    miss_if(as, R0, SLJIT_GREATER_EQUAL, R1);
    leave_to_handler(as, jump_if(as, R1, SLJIT_GREATER, NUMBER(MOST_ITEMS)));
    compute(as, SLJIT_ADD, position, R0, NUMBER(1));
    compute(as, SLJIT_MUL, R0, R0, NUMBER(sizeof(Value)));
    compute(as, SLJIT_ADD, R0, R0, FIELD(R2, List, items));
    set_value(as, in->results[0], AT(R0, 0), UNKNOWN, SHARED);
    move(as, R0, counter);
    compute(as, SLJIT_ADD, counter, R0, NUMBER(1));
    set_word(as, in->results[1], TYPE_LONG, R0);
    return true;
}

bool write_gather(Assembler *as, const Instruction *in) {
    load_mapping_loop(as);
    add_item(as, FIELD(CURSOR, Loop, gathered.list), in->a);
    return true;
}

// The feed

// Puts the feed in R2, and `next` in R0, if there is nothing to emit and `next` is not at `end`.
static void open_feed(Assembler *as, Place next, Place end) {
    leave_to_handler(as, jump_unless_bare(as));
    move(as, R2, FIELD(VM, Vm, feed));
    move(as, R0, next);
    leave_to_handler(as, jump_if(as, R0, SLJIT_EQUAL, end));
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

bool write_hold(Assembler *as, const Instruction *in) {
    miss_if_mark(as, in->a);
    miss_if_mark(as, in->b);
    leave_to_handler(as, jump_if(as, FIELD(VM, Vm, top), SLJIT_NOT_EQUAL, FIELD(VM, Vm, base)));
    move(as, CURSOR, FIELD(VM, Vm, feed));
    leave_to_handler(as, jump_if(as, CURSOR, SLJIT_EQUAL, NUMBER(NULL)));
    leave_to_handler(as, jump_if(as, FIELD(CURSOR, Feed, row), SLJIT_NOT_EQUAL, NUMBER(NULL)));
    move(as, R0, FIELD(VM, Vm, held));
    leave_to_handler(as, jump_if(as, R0, SLJIT_EQUAL, NUMBER(MOST_HELD)));
    compute(as, SLJIT_ADD, FIELD(VM, Vm, held), R0, NUMBER(1));
    compute(as, SLJIT_SHL, R0, R0, NUMBER(__builtin_ctz(sizeof(Value[2]))));
    compute(as, SLJIT_ADD, CURSOR, CURSOR, R0);
    copy_slot(as, FIELD(CURSOR, Feed, held[0][0]), in->a, SHARED);
    copy_slot(as, FIELD(CURSOR, Feed, held[0][1]), in->b, SHARED);
    return true;
}
